"""Measures a table. All figures are exact, except correlations on very many rows."""

import re
import tempfile
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jupyter_orion.profiling.table import Field, Table

Floats = NDArray[np.float64]

_MOST_CORRELATED_ROWS = 100_000
_MOST_CORRELATED_CELLS = 4_000_000
_ROWS_IN_MEMORY = 2**20
_BINS = 24
_TOP = 8
_MOST_LABELS_COMPARED = 2000


class Spread:
    """Summary statistics and a histogram of a column's finite numbers, or of its dates as seconds."""

    def __init__(self, ordered: Floats, parts: list[tuple[int, Any, Any, bool]], infinite: int) -> None:
        """`parts` has the count, mean and variance of each part of `ordered`, and whether its numbers are whole."""
        count, (sizes, means, variances, wholes) = len(ordered), np.array(parts).T

        def quantile(share: float) -> float:
            index, part = divmod((count - 1) * share, 1)
            return float(ordered[int(index)] * (1 - part) + ordered[min(int(index) + 1, count - 1)] * part)

        def between(lower: float, upper: float) -> int:
            return int(np.searchsorted(ordered, upper, "right") - np.searchsorted(ordered, lower))

        self.low, self.q1, self.median, self.q3, self.high = map(quantile, (0, 0.25, 0.5, 0.75, 1))
        self.mean, self.is_whole, self.infinite = float((sizes / count) @ means), bool(wholes.all()), infinite
        self.deviation = float(np.sqrt(sizes @ (variances + (means - self.mean) ** 2) / max(1, count - 1)))
        # Where over half the values are one number, the quartiles say nothing about what is unusual.
        self.reach = self.q3 - self.q1 or quantile(0.99) - quantile(0.01) or np.inf
        self.outliers = count - between(self.q1 - 1.5 * self.reach, self.q3 + 1.5 * self.reach)
        self.far_outliers = count - between(self.q1 - 3 * self.reach, self.q3 + 3 * self.reach)
        self.at_low, self.at_high = between(self.low, self.low), between(self.high, self.high)
        first, last = max(self.low, self.q1 - 6 * self.reach), min(self.high, self.q3 + 6 * self.reach)
        self.edges: Floats = np.linspace(first, last, _BINS + 1)
        if self.is_whole and max(-first, last) < 1e15:
            # Bins that held unequal numbers of integers would show spikes that are not there.
            step = np.ceil((last - first + 1) / _BINS)
            self.edges = np.arange(np.floor(first) - 0.5, last + step, step)
        self.counts = np.diff([0, *(between(self.edges[0], edge) for edge in self.edges[1:])])


@dataclass(frozen=True)
class Column:
    """The statistics of one column."""

    field: Field
    present: int
    missing: int
    distinct: int
    spread: Spread | None = None
    top: tuple[tuple[str, int], ...] = ()
    spellings: tuple[tuple[str, ...], ...] = ()
    """Groups of labels that differ only in case, spacing or punctuation."""

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def type(self) -> str:
        if not self.present:
            return "empty"
        if self.spread:
            return "date" if self.field.kind == "date" else "integer" if self.spread.is_whole else "number"
        if self.distinct <= 2 and {label.lower() for label, _ in self.top} <= {"true", "false", "yes", "no"}:
            return "boolean"
        return "category" if self.distinct <= min(1000, max(1, self.present / 2)) else "text"

    @property
    def is_identifier(self) -> bool:
        """Whether the column identifies rows, as an id or a row number does, and is not a measurement."""
        is_named_so = re.search(r"(?i:(?:^|[\W_])(?:id|key|uuid))$|[a-z]I[dD]$", self.name) is not None
        counts_rows = self.type == "integer" and self.spread and self.spread.high - self.spread.low + 1 == self.present
        return is_named_so or bool(counts_rows and self.distinct == self.present >= 20)


@dataclass(frozen=True)
class Profile:
    """The statistics of a whole table: its columns, duplicate rows and correlations."""

    table: Table
    columns: list[Column]
    duplicates: int
    correlated: list[str]
    correlations: Floats
    correlated_rows: int


def profile(table: Table) -> Profile:
    columns = [(_labels if field.kind == "text" else _numbers)(table, field) for field in table.fields]
    measures = [c.field for c in columns if c.field.kind == "number" and c.distinct > 1 and not c.is_identifier]
    size = min(_MOST_CORRELATED_ROWS, max(1000, _MOST_CORRELATED_CELLS // max(1, len(measures))))
    selected = ", ".join([*(f"coalesce({field.sql}::DOUBLE, 'NaN')" for field in measures), "rowid"])
    *sample, rows = _fetch(table, f"SELECT {selected} FROM data WHERE hash(rowid) % {table.rows} < {size}")
    duplicates = 0 if any(column.distinct == table.rows for column in columns) else _duplicates(table)
    return Profile(table, columns, duplicates, [field.name for field in measures], _correlations(sample), len(rows))


def _fetch(table: Table, query: str) -> list[Floats]:
    return [np.asarray(values, dtype=np.float64) for values in table.database.sql(query).fetchnumpy().values()]


@np.errstate(over="ignore", invalid="ignore")
def _numbers(table: Table, field: Field) -> Column:
    """Measure a column of numbers or dates. One sort gives the quantiles, distinct values, outliers and histogram.

    The sorted values pass through memory in parts, to a file in which the later searches touch only a few pages.
    """
    values = f"SELECT {f'epoch({field.sql})' if field.kind == 'date' else f'{field.sql}::DOUBLE'} AS v FROM data"
    queries = [f"{values} WHERE NOT isnan(v)"]
    if table.rows > _ROWS_IN_MEMORY:
        table.database.sql(f"CREATE OR REPLACE TABLE ordered AS {queries[0]} ORDER BY v")
        starts = range(0, table.rows, _ROWS_IN_MEMORY)
        queries = [f"FROM ordered WHERE rowid >= {start} AND rowid < {start + _ROWS_IN_MEMORY}" for start in starts]
    present, distinct, last, parts = 0, 0, np.nan, []
    with tempfile.TemporaryFile() as file:
        for part in filter(len, (np.sort(_fetch(table, query)[0]) for query in queries)):
            distinct += int(np.count_nonzero(part[1:] != part[:-1]) + (part[0] != last))
            present, last = present + len(part), part[-1]
            if len(finite := part[np.searchsorted(part, -np.inf, "right") : np.searchsorted(part, np.inf)]):
                parts.append((len(finite), finite.mean(), finite.var(), bool((finite == np.rint(finite)).all())))
                finite.tofile(file)
        ordered = np.asarray(np.memmap(file, np.float64, "r") if parts else [])
        spread = Spread(ordered, parts, infinite=present - len(ordered)) if parts else None
    return Column(field, present, table.rows - present - field.invalid_count, distinct, spread)


def _labels(table: Table, field: Field) -> Column:
    counted = f"SELECT {field.sql}::VARCHAR AS label, count(*) AS n FROM data WHERE label IS NOT NULL GROUP BY label"
    table.database.sql(f"CREATE OR REPLACE TEMP TABLE labels AS {counted}")
    distinct, present = table.query("SELECT count(*), coalesce(sum(n), 0) FROM labels")[0]
    if distinct > _MOST_LABELS_COMPARED:
        top = table.query(f"FROM labels ORDER BY n DESC, label LIMIT {_TOP}")
        return Column(field, present, table.rows - present, distinct, top=tuple(top))
    labels = table.query("SELECT nfc_normalize(label) AS l, sum(n) AS n FROM labels GROUP BY l ORDER BY n DESC, l")
    return Column(field, present, table.rows - present, len(labels), None, tuple(labels[:_TOP]), _spellings(labels))


def _spellings(labels: list[tuple[Any, ...]]) -> tuple[tuple[str, ...], ...]:
    groups: dict[str, list[str]] = {}
    for label, _ in labels:
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
        groups.setdefault(plain, []).append(label)
    return tuple(tuple(group) for group in groups.values() if len(group) > 1)


def _duplicates(table: Table) -> int:
    columns = ", ".join([f.sql for f in table.fields] + [f"invalid_{f.sql}" for f in table.fields if f.invalid_count])
    # Only rows that share a hash can be equal, and comparing just those takes far less memory.
    shared = f"SELECT hash({columns}) AS h FROM data GROUP BY h HAVING count(*) > 1"
    equal = f"SELECT count(*) AS n FROM data WHERE hash({columns}) IN ({shared}) GROUP BY {columns}"
    return int(table.query(f"SELECT coalesce(sum(n - 1), 0) FROM ({equal})")[0][0])


def _correlations(columns: list[Floats]) -> Floats:
    """Pearson's r for each pair, over the rows that have both."""
    if len(columns) < 2:
        return np.empty((0, 0))
    values = np.array(columns)
    is_known = np.isfinite(values)
    known = is_known.astype(np.float64)
    values[~is_known] = 0
    with np.errstate(all="ignore"):
        values -= values.sum(axis=1, keepdims=True) / np.maximum(1, known.sum(axis=1, keepdims=True))
        values *= known
        pairs, sums = known @ known.T, values @ known.T
        variances = (values**2) @ known.T - sums**2 / pairs
        r = (values @ values.T - sums * sums.T / pairs) / np.sqrt(variances * variances.T)
    return np.asarray(np.where((pairs >= 3) & np.isfinite(r), r, np.nan))
