"""Opens Parquet and JSON, whose values come with their types."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.findings import code
from jupyter_orion.profiling.sheets import cell_text, from_rows
from jupyter_orion.profiling.source import Database, Options, TableSource, file_literal, identifier


def open_parquet(path: Path, database: Database) -> TableSource:
    source = flattened(f"read_parquet({file_literal(path)}, hive_partitioning = false)", database)
    # pandas stores an index that has no name as a column. If it holds whole numbers, they only count the rows.
    is_row_number = ("__index_level_0__", "BIGINT") in zip(source.names, source.types, strict=True)
    if is_row_number and "__index_level_1__" not in source.names and source.names[-1] == "__index_level_0__":
        del source.names[-1], source.types[-1]
        index = f"c{len(source.names)}"
        ((first, last),) = database.sql(f"SELECT min({index}), max({index}) FROM ({source.query})").fetchall()
        if first:
            source.notes.append(f"The index, {first} to {last}, was taken for row numbers. Give it a name to keep it.")
    # It writes a column with a name of several levels as ('mass', 'mean').
    names = [re.sub(r"\A__index_level_\d+__\Z", "index", name) for name in source.names]
    names = [" ".join(re.findall("'([^']+)'", name)) if re.fullmatch(r"\('.*'\)", name) else name for name in names]
    return replace(source, names=names, is_typed=True)


def open_json(path: Path, options: Options, database: Database, scratch: Path) -> TableSource:
    notes: list[str] = []
    with path.open("rb") as file:
        opening = b"".join(file.read(200).split())
    is_lines = path.suffix.lower() != ".json" and opening.startswith(b"{")
    if not (is_lines or opening.startswith(b"[{")):
        records, notes = _records(_parse(path))
        if not records:
            raise UnreadableFile(f"{path.name} holds no rows.")
        if all(isinstance(record, list) for record in records):
            return from_rows(enumerate((list(map(cell_text, record)) for record in records), 1), options, scratch)
        path = scratch / "records.json"
        path.write_text(json.dumps(records), encoding="utf-8")
    # Left to itself, the reader would guess whether 01-02-2024 is in January.
    exact = "sample_size = -1, dateformat = 'iso', timestampformat = 'iso', hive_partitioning = false"
    return replace(flattened(f"read_json({file_literal(path)}, {exact})", database), notes=notes)


def _parse(path: Path) -> Any:
    try:
        try:
            return json.loads(path.read_bytes())
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            return [json.loads(line) for line in error.doc.split("\n") if line.strip()]
    except ValueError as error:
        raise UnreadableFile(f"{path.name} is not valid JSON: {error}") from None


def _records(document: Any) -> tuple[list[Any], list[str]]:
    """Extract the rows, and notes on them, from a JSON list, an object that wraps one, or any pandas layout."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [], []
    if {"columns", "data"} <= document.keys() and all(isinstance(row, list) for row in document["data"]):
        return [dict(zip(map(str, document["columns"]), row, strict=False)) for row in document["data"]], []
    if tables := dict(_tables(document)):
        key = max(tables, key=lambda key: len(tables[key]))
        return tables[key], [f"The rows are those under {code(key)}."]
    parts = {key: dict(enumerate(value)) if isinstance(value, list) else value for key, value in document.items()}
    if not all(isinstance(part, dict) for part in parts.values()):
        return [document], []
    inner = dict.fromkeys(key for part in parts.values() for key in part)
    if all(str(key).isdecimal() for key in inner) or (len(inner) > len(parts) and not all(map(str.isdecimal, parts))):
        return [{name: part.get(key) for name, part in parts.items()} for key in inner], []
    return list(parts.values()), []


def _tables(document: dict[str, Any], above: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield above + key, value
        elif isinstance(value, dict) and not key.isdecimal():
            yield from _tables(value, f"{above}{key}.")


def flattened(reader: str, database: Database) -> TableSource:
    relation = database.sql(f"FROM {reader}")
    columns = zip(relation.columns, relation.types, strict=True)
    leaves = (leaf for name, kind in columns for leaf in _leaves(name, identifier(name), kind))
    names, expressions, types = map(list, zip(*leaves, strict=True))
    selected = ", ".join(f"{sql} AS c{number}" for number, sql in enumerate(expressions))
    return TableSource(f"SELECT {selected} FROM {reader}", names, types)


def _leaves(name: str, sql: str, kind: Any) -> Iterator[tuple[str, str, str]]:
    """Flatten a nested record, yielding the name, SQL expression and type of a column for each of its fields."""
    if kind.id == "struct":
        for child, child_kind in kind.children:
            yield from _leaves(f"{name}.{child}", f"{sql}.{identifier(child)}", child_kind)
    elif str(kind) == "JSON":
        yield name, f"({sql} ->> '$')", "VARCHAR"
    else:
        yield name, sql, str(kind)
