"""Gives an opened file's columns their types."""

import re
from collections import Counter
from dataclasses import replace

from jupyter_orion.findings import code
from jupyter_orion.profiling.source import Database, Options, TableSource, literal
from jupyter_orion.profiling.table import Field, Table
from jupyter_orion.profiling.totals import doubts_about_totals
from jupyter_orion.profiling.type_inference import NO_NUMBER, ColumnType, TypeInferrer, applied

_FIRST_ROWS = 1000
_VALUES_WHEN_IN_DOUBT = 20_000
_NUMERIC_TYPES = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")
_INVALID = f"""CASE WHEN typed_{{0}} IS NULL THEN
    CASE WHEN lower(trim({{0}})) NOT IN ({", ".join(map(literal, NO_NUMBER))}) THEN trim({{0}}) END
    END AS invalid_{{0}}"""


def load(name: str, source: TableSource, database: Database, options: Options) -> Table:
    """Load `source` into a table with typed columns.

    Types are inferred from the first rows. A column whose type is then in doubt is sampled from the whole file.
    """
    texts = [f"c{number}" for number, kind in enumerate(source.types) if kind == "VARCHAR" and not source.is_typed]
    head = database.sql(f"SELECT {', '.join([*texts, 'NULL'])} FROM ({source.query}) LIMIT {_FIRST_ROWS}").fetchall()
    first = {column: Counter(row[n].strip() for row in head if row[n]) for n, column in enumerate(texts)}
    inferrer = TypeInferrer(database, options, source)
    column_types = inferrer.choose(first)
    table = _typed(name, source, database, column_types)
    if table.rows > _FIRST_ROWS:
        blank = [column for column, values in first.items() if all(value.lower() in NO_NUMBER for value in values)]
        doubtful = [f for f in table.fields if f.sql in blank or f.column_type.doubt or f.invalid_count]
        second = inferrer.choose(
            {f.sql: _spread_values(source, f.sql, database) + Counter(f.examples) for f in doubtful}
        )
        if any(column_types[column] != column_type for column, column_type in second.items()):
            table = _typed(name, source, database, column_types | second)
    if source.has_markers and options.footer is None:
        source.doubts += doubts_about_totals(table)
    return table


def _spread_values(source: TableSource, column: str, database: Database) -> Counter[str]:
    counted = f"SELECT trim({column}) AS value, count(*) FROM ({source.query}) WHERE value <> '' GROUP BY value"
    return Counter(dict(database.sql(f"{counted} ORDER BY hash(value) LIMIT {_VALUES_WHEN_IN_DOUBT}").fetchall()))


def _typed(name: str, source: TableSource, database: Database, column_types: dict[str, ColumnType]) -> Table:
    fields = []
    for number, (title, kind) in enumerate(zip(source.names, source.types, strict=True)):
        column_type = column_types.get(sql := f"c{number}") or _native(kind)
        if column_type.kind == "text" and sql in column_types and not source.has_markers:
            column_type = replace(column_type, sql="nullif(trim({0}), '')")
        fields.append(Field(title, sql, column_type, is_parsed=kind == "VARCHAR" and column_type.kind != "text"))
    read = ", ".join(f"{applied(f.column_type.sql, f.sql)} AS typed_{f.sql}" for f in fields)
    kept = [f"typed_{f.sql} AS {f.sql}" for f in fields] + [applied(_INVALID, f.sql) for f in fields if f.is_parsed]
    inner = f"SELECT raw.*, {read} FROM ({source.query}) AS raw"
    database.sql(f"CREATE OR REPLACE TABLE data AS SELECT {', '.join(kept)} FROM ({inner})")
    table = Table(name, database, fields, 0, list(source.notes), source)
    for f, kind in zip(fields, source.types, strict=True):
        largest = f"SELECT max(abs({f.sql}::DOUBLE)) > 1e15 FROM data"
        if kind.endswith(("BIGINT", "HUGEINT")) and table.query(largest)[0][0]:
            f.column_type = ColumnType("text", "{0}")  # As floats, such large ids would lose digits.
    _count_and_name_columns(table)
    return table


def _native(kind: str) -> ColumnType:
    if _NUMERIC_TYPES.fullmatch(kind):
        return ColumnType("number", "{0}::DOUBLE" if kind.startswith("DECIMAL") else "{0}")
    if kind == "DATE" or (kind.startswith("TIMESTAMP") and "[" not in kind):
        return ColumnType("date", "{0}::TIMESTAMP")
    return ColumnType("text", "{0}" if kind == "BOOLEAN" else "{0}::VARCHAR")


def _count_and_name_columns(table: Table) -> None:
    """Count the rows and invalid values, drop empty columns that have no name, and give the rest unique names."""
    parsed = [f for f in table.fields if f.is_parsed]
    counts = ["count(*)", *(f"count(invalid_{f.sql})" for f in parsed)]
    table.rows, *invalid_count = table.query(f"SELECT {', '.join(counts)} FROM data")[0]
    for f, count in zip(parsed, invalid_count, strict=True):
        f.invalid_count = count
        examples = f"SELECT invalid_{f.sql} AS v FROM data WHERE v NOTNULL GROUP BY v ORDER BY count(*) DESC, v LIMIT 3"
        f.examples = [value for (value,) in table.query(examples)] if count else []
    table.fields = [f for f in table.fields if f.name or table.query(f"SELECT count({f.sql}) FROM data") != [(0,)]]
    seen: Counter[str] = Counter()
    for number, f in enumerate(table.fields, 1):
        f.name = " ".join(f.name.split()) or f"column {number}"
        seen[f.name.lower()] += 1
        if (repeat := seen[f.name.lower()]) > 1:
            table.notes.append(f"Several columns are called {code(f.name)}, so the later ones are numbered.")
            f.name = f"{f.name} ({repeat})"
