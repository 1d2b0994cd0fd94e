"""Measures a table. All figures are exact, except correlations on very many rows."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jupyter_orion.profiling.table import Field, Table

Floats = NDArray[np.float64]

MOST_CORRELATED_ROWS = 100_000
_MOST_CORRELATED_CELLS = 10_000_000
_BINS = 24
_TOP = 8
_MOST_LABELS_COMPARED = 2000


@dataclass(frozen=True)
class Spread:
    """Summary statistics and a histogram of a column's finite numbers, or of its dates as seconds."""

    low: float
    q1: float
    median: float
    q3: float
    high: float
    mean: float
    deviation: float
    is_whole: bool
    infinite: int
    reach: float
    """The interquartile range, or a wider one where that is zero."""
    outliers: int
    """The number of values more than 1.5 times `reach` outside the quartiles."""
    far_outliers: int
    """The number of values more than 3 times `reach` outside the quartiles."""
    at_low: int
    at_high: int
    counts: NDArray[np.intp]
    edges: Floats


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
    measures = sum(field.kind == "number" for field in table.fields)
    sample_size = min(table.rows, MOST_CORRELATED_ROWS, max(1000, _MOST_CORRELATED_CELLS // max(1, measures)))
    sample = np.random.default_rng(0).choice(table.rows, sample_size, replace=False, shuffle=False)
    columns, samples = [], {}
    for field in table.fields:
        if field.kind == "text":
            columns.append(_labels(table, field))
            continue
        values = _values(table, field)
        columns.append(column := _numbers(field, values))
        if field.kind == "number" and column.distinct > 1 and not column.is_identifier:
            samples[field.name] = values[sample]
    has_key = any(column.distinct == table.rows for column in columns)
    duplicates = 0 if has_key else _duplicates(table)
    return Profile(table, columns, duplicates, list(samples), _correlations(list(samples.values())), sample_size)


def _values(table: Table, field: Field) -> Floats:
    number = f"epoch({field.sql})" if field.kind == "date" else f"{field.sql}::DOUBLE"
    fetched = table.database.sql(f"SELECT coalesce({number}, 'NaN'::DOUBLE) AS v FROM data").fetchnumpy()
    return np.asarray(fetched["v"], dtype=np.float64)


def _numbers(field: Field, values: Floats) -> Column:
    """Measure a column of numbers or dates. One sort gives the quantiles, distinct values, outliers and histogram."""
    ordered = np.sort(values)
    present = int(np.searchsorted(ordered, np.inf, "right"))
    ordered = ordered[:present]
    distinct = int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(present)
    finite = ordered[np.searchsorted(ordered, -np.inf, "right") : np.searchsorted(ordered, np.inf)]
    spread = _spread(finite, infinite=present - len(finite)) if len(finite) else None
    return Column(field, present, len(values) - present - field.invalid_count, distinct, spread)


@np.errstate(over="ignore")
def _spread(ordered: Floats, infinite: int) -> Spread:
    count, low, high = len(ordered), float(ordered[0]), float(ordered[-1])

    def quantile(share: float) -> float:
        index, part = divmod((count - 1) * share, 1)
        return float(ordered[int(index)] * (1 - part) + ordered[min(int(index) + 1, count - 1)] * part)

    def beyond(lower: float, upper: float) -> int:
        return int(np.searchsorted(ordered, lower) + count - np.searchsorted(ordered, upper, "right"))

    q1, q3 = quantile(0.25), quantile(0.75)
    # Where over half the values are one number, the quartiles say nothing about what is unusual.
    reach = q3 - q1 or quantile(0.99) - quantile(0.01) or np.inf
    is_whole = all((part == np.rint(part)).all() for part in (ordered[::1000], ordered))
    first, last = max(low, q1 - 6 * reach), min(high, q3 + 6 * reach)
    if is_whole and max(-first, last) < 1e15:
        # Bins that held unequal numbers of integers would show spikes that are not there.
        step = np.ceil((last - first + 1) / _BINS)
        edges = np.arange(np.floor(first) - 0.5, last + step, step)
    else:
        edges = np.linspace(first, last, _BINS + 1)
    cuts = np.append(np.searchsorted(ordered, edges[:-1]), np.searchsorted(ordered, edges[-1], "right"))
    return Spread(
        low=low,
        q1=q1,
        median=quantile(0.5),
        q3=q3,
        high=high,
        mean=float(ordered.mean()),
        deviation=float(ordered.std(ddof=1)) if count > 1 else 0.0,
        is_whole=is_whole,
        infinite=infinite,
        reach=reach,
        outliers=beyond(q1 - 1.5 * reach, q3 + 1.5 * reach),
        far_outliers=beyond(q1 - 3 * reach, q3 + 3 * reach),
        at_low=count - beyond(low, low),
        at_high=count - beyond(high, high),
        counts=np.diff(cuts),
        edges=edges,
    )


def _labels(table: Table, field: Field) -> Column:
    counted = f"SELECT {field.sql}::VARCHAR AS label, count(*) AS n FROM data WHERE label IS NOT NULL GROUP BY label"
    table.database.sql(f"CREATE OR REPLACE TEMP TABLE labels AS {counted}")
    distinct, present = table.query("SELECT count(*), coalesce(sum(n), 0) FROM labels")[0]
    if distinct > _MOST_LABELS_COMPARED:
        top = table.query(f"FROM labels ORDER BY n DESC, label LIMIT {_TOP}")
        return Column(field, present, table.rows - present, distinct, top=tuple(top))
    labels = table.query("SELECT nfc_normalize(label) AS l, sum(n) AS n FROM labels GROUP BY l ORDER BY n DESC, l")
    return Column(
        field, present, table.rows - present, len(labels), top=tuple(labels[:_TOP]), spellings=_spellings(labels)
    )


def _spellings(labels: list[tuple[Any, ...]]) -> tuple[tuple[str, ...], ...]:
    groups: dict[str, list[str]] = {}
    for label, _ in labels:
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
        groups.setdefault(plain, []).append(label)
    return tuple(tuple(group) for group in groups.values() if len(group) > 1)


def _duplicates(table: Table) -> int:
    columns = ", ".join([f.sql for f in table.fields] + [f"invalid_{f.sql}" for f in table.fields if f.invalid_count])
    distinct: int = table.query(f"SELECT count(*) FROM (SELECT DISTINCT {columns} FROM data)")[0][0]
    return table.rows - distinct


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
