"""Gives an opened file's columns their types."""

import re
from collections import Counter
from dataclasses import replace

import duckdb

from jupyter_orion.findings import code
from jupyter_orion.profiling.source import TableSource, literal
from jupyter_orion.profiling.table import Field, Table
from jupyter_orion.profiling.type_inference import NO_NUMBER, ColumnType, TypeInferrer, applied

_FIRST_ROWS = 1000
_MOST_FOOTNOTES = 8
_VALUES_WHEN_IN_DOUBT = 20_000
_NUMERIC_TYPES = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")
_INVALID = f"""CASE WHEN typed_{{0}} IS NULL THEN
    CASE WHEN lower(trim({{0}})) NOT IN ({", ".join(map(literal, NO_NUMBER))}) THEN trim({{0}}) END
    END AS invalid_{{0}}"""
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


def load(name: str, source: TableSource, database: duckdb.DuckDBPyConnection, inferrer: TypeInferrer) -> Table:
    """Load `source` into a table with typed columns.

    Types are inferred from the first rows. A column whose type is then in doubt is sampled from the whole file.
    """
    texts = [f"c{number}" for number, kind in enumerate(source.types) if kind == "VARCHAR" and not source.is_typed]
    first = _first_values(source, texts, database)
    column_types = inferrer.choose(first, source.delimiter)
    table = _typed(name, source, database, column_types)
    if table.rows > _FIRST_ROWS:
        doubtful = [f.sql for f in table.fields if f.sql in first and _is_doubtful(f, first[f.sql])]
        second = inferrer.choose(
            {column: _spread_values(source, column, database) for column in doubtful}, source.delimiter
        )
        if any(column_types[column] != column_type for column, column_type in second.items()):
            table = _typed(name, source, database, column_types | second)
    return table


def _is_doubtful(field: Field, first_values: Counter[str]) -> bool:
    was_blank = all(value.lower() in NO_NUMBER for value in first_values)
    return was_blank or bool(field.column_type.doubt) or field.invalid_count > 0


def _first_values(
    source: TableSource, columns: list[str], database: duckdb.DuckDBPyConnection
) -> dict[str, Counter[str]]:
    selected = ", ".join([*columns, "NULL"])
    rows = database.sql(f"SELECT {selected} FROM ({source.query}) LIMIT {_FIRST_ROWS}").fetchall()
    return {column: Counter(row[index].strip() for row in rows if row[index]) for index, column in enumerate(columns)}


def _spread_values(source: TableSource, column: str, database: duckdb.DuckDBPyConnection) -> Counter[str]:
    counted = f"SELECT trim({column}) AS value, count(*) FROM ({source.query}) WHERE value <> '' GROUP BY value"
    return Counter(dict(database.sql(f"{counted} ORDER BY hash(value) LIMIT {_VALUES_WHEN_IN_DOUBT}").fetchall()))


def _typed(
    name: str, source: TableSource, database: duckdb.DuckDBPyConnection, column_types: dict[str, ColumnType]
) -> Table:
    fields = [
        Field(title, f"c{number}", column_type, is_parsed=kind == "VARCHAR" and column_type.kind != "text")
        for number, (title, kind) in enumerate(zip(source.names, source.types, strict=True))
        for column_type in [column_types.get(f"c{number}") or _native(kind)]
    ]
    for f in fields:
        if f.kind == "text" and f.sql in column_types and not source.has_markers:
            f.column_type = replace(f.column_type, sql="nullif(trim({0}), '')")
    read = ", ".join(f"{applied(f.column_type.sql, f.sql)} AS typed_{f.sql}" for f in fields)
    kept = [f"typed_{f.sql} AS {f.sql}" for f in fields] + [applied(_INVALID, f.sql) for f in fields if f.is_parsed]
    has_content = " OR ".join(f"{f.sql} IS NOT NULL" for f in fields) if source.is_sheet and len(fields) > 1 else "true"
    inner = f"SELECT raw.*, {read} FROM ({source.query}) AS raw WHERE {has_content}"
    database.sql(f"CREATE OR REPLACE TABLE data AS SELECT {', '.join(kept)} FROM ({inner})")
    table = Table(name, database, fields, 0, list(source.notes), source.left_out)
    if source.is_sheet:
        _drop_totals(table)
    for f, kind in zip(fields, source.types, strict=True):
        if (
            kind.endswith(("BIGINT", "HUGEINT"))
            and table.query(f"SELECT max(abs({f.sql}::DOUBLE)) > 1e15 FROM data")[0][0]
        ):
            f.column_type = ColumnType("text", "{0}")  # As floats, such large ids would lose digits.
    _count_and_name_columns(table)
    return table


def _native(kind: str) -> ColumnType:
    if _NUMERIC_TYPES.fullmatch(kind):
        return ColumnType("number", "{0}::DOUBLE" if kind.startswith("DECIMAL") else "{0}")
    if kind == "DATE" or (kind.startswith("TIMESTAMP") and "[" not in kind):
        return ColumnType("date", "{0}::TIMESTAMP")
    return ColumnType("text", "{0}" if kind == "BOOLEAN" else "{0}::VARCHAR")


def _drop_totals(table: Table) -> None:
    """Delete a final row of totals, and any footnotes below it. A footnote is a row with only one cell filled."""
    labels = [f"invalid_{f.sql}" if f.is_parsed else f.sql for f in table.fields]
    sums = " OR ".join([f"{f.sql} IS NOT NULL" for f in table.fields if f.kind == "number"] or ["false"])
    last_rows = f"SELECT rowid, {sums}, {', '.join(labels)} FROM data ORDER BY rowid DESC LIMIT {_MOST_FOOTNOTES}"
    for row_id, has_numbers, *row in table.query(last_rows):
        column, label = next(((column, value) for column, value in zip(labels, row, strict=True) if value), ("", ""))
        if has_numbers:
            if _TOTAL.fullmatch(label) and table.query(
                f"SELECT count(*) FROM data WHERE {column} = {literal(label)}"
            ) == [(1,)]:
                table.database.sql(f"DELETE FROM data WHERE rowid >= {row_id}")
                table.notes.append(f"Left out the row of totals, {code(label)}, and any notes below it.")
            return
        if sum(map(bool, row)) > 1:
            return


def _count_and_name_columns(table: Table) -> None:
    """Count the rows and invalid values, drop empty columns that have no name, and give the rest unique names."""
    parsed = [f for f in table.fields if f.is_parsed]
    counts = ["count(*)", *(f"count(invalid_{f.sql})" for f in parsed)]
    table.rows, *invalid_count = table.query(f"SELECT {', '.join(counts)} FROM data")[0]
    for f, count in zip(parsed, invalid_count, strict=True):
        f.invalid_count = count
        examples = (
            f"SELECT invalid_{f.sql} AS v FROM data WHERE v IS NOT NULL GROUP BY v ORDER BY count(*) DESC, v LIMIT 3"
        )
        f.examples = [value for (value,) in table.query(examples)] if count else []
    table.fields = [f for f in table.fields if f.name or table.query(f"SELECT count({f.sql}) FROM data") != [(0,)]]
    seen: Counter[str] = Counter()
    for number, f in enumerate(table.fields, 1):
        f.name = " ".join(f.name.split()) or f"column {number}"
        seen[f.name.lower()] += 1
        if (repeat := seen[f.name.lower()]) > 1:
            table.notes.append(f"Several columns are called {code(f.name)}, so the later ones are numbered.")
            f.name = f"{f.name} ({repeat})"
