"""Opens a table of a SQLite or DuckDB file, and lists the others."""

import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.findings import code
from jupyter_orion.profiling.records import flattened
from jupyter_orion.profiling.sheets import cell_text, written
from jupyter_orion.profiling.source import Database, TableSource, check_name, identifier, literal
from jupyter_orion.utils.text import listed, plural

Schema = dict[str, tuple[int | None, list[tuple[str, str]]]]
"""Each table's number of rows, which is None for a view, and its columns' names and types."""


def open_duckdb(path: Path, name: str, database: Database) -> TableSource:
    database.sql(f"ATTACH IF NOT EXISTS {literal(str(path.resolve()))} AS file (TYPE duckdb, READ_ONLY)")
    tables = """SELECT table_schema, table_name, table_type = 'VIEW',
        list((column_name, data_type) ORDER BY ordinal_position) FROM information_schema.tables
        NATURAL JOIN information_schema.columns WHERE table_catalog = 'file' GROUP BY ALL"""
    schema, sql = Schema(), {}
    for group, table, is_view, columns in sorted(database.sql(tables).fetchall()):
        sql[key := f"{group}.{table}".removeprefix("main.")] = f"file.{identifier(group)}.{identifier(table)}"
        schema[key] = None if is_view else database.sql(f"SELECT count(*) FROM {sql[key]}").fetchall()[0][0], columns
    name, contents = _choose(path, name, schema)
    return replace(flattened(sql[name], database), is_typed=True, contents=contents)


def open_sqlite(path: Path, name: str, scratch: Path) -> TableSource:
    # SQLite writes beside a file even to read its log of recent changes, so such a file is read from a copy.
    schema, address = Schema(), f"{path.resolve().as_uri()}?immutable=1"
    if (log := Path(f"{path.resolve()}-wal")).exists():
        shutil.copyfile(log, scratch / "copy-wal")
        address = shutil.copyfile(path, scratch / "copy").as_uri()
    with closing(sqlite3.connect(address, uri=True)) as file:
        file.text_factory = lambda text: text.decode(errors="replace")
        for _, table, kind, *_ in sorted(file.execute("PRAGMA main.table_list")):
            if kind != "shadow" and not table.startswith("sqlite_"):
                is_table, sql = kind == "table", identifier(table)  # The others may need an extension to be read.
                columns = [row[1:3] for row in file.execute(f"PRAGMA table_xinfo({sql})")] if is_table else []
                schema[table] = file.execute(f"SELECT count(*) FROM {sql}").fetchone()[0] if is_table else None, columns
        name, contents = _choose(path, name, schema)
        rows = file.execute(f"SELECT * FROM {identifier(name)}")
        source = written([column[0] for column in rows.description], (map(cell_text, row) for row in rows), scratch)
        declared = file.execute(f"PRAGMA table_xinfo({identifier(name)})")
        texts = [column for _, column, kind, *_ in declared if re.search("(?i)CHAR|CLOB|TEXT", kind)]
    return replace(source, has_markers=False, declared_text=texts, contents=contents)


def _choose(path: Path, name: str, schema: Schema) -> tuple[str, list[str]]:
    """Return the name of the table to profile, and lines that list them all."""
    if not schema:
        raise UnreadableFile(f"{path.name} has no tables.")
    check_name(name, list(schema), f"{path.name} has no table")
    by_size = sorted(schema, key=lambda table: (schema[table][0] is None, -(schema[table][0] or 0)))
    chosen = code(name) if name else f"the largest table, {code(by_size[0])}"
    lines = [f"This is {chosen}. For another, add `db_table=NAME`.\n"]
    for table in by_size:
        rows, columns = schema[table]
        typed = listed([code(f"{column} {kind}", 80) for column, kind in columns], 40)
        lines.append(f"- {code(table, 80)} ({'a view' if rows is None else plural(rows, 'row')}) {typed}".rstrip())
    return name or by_size[0], lines
