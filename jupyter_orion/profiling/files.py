"""Reads a data file, a folder or a glob, by the kind that its name or its first bytes give."""

import sqlite3
import sys
import tempfile
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import psutil

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.profiling.databases import open_duckdb, open_sqlite
from jupyter_orion.profiling.delimited import DelimitedFile
from jupyter_orion.profiling.folders import combined, find_parts
from jupyter_orion.profiling.loading import load
from jupyter_orion.profiling.records import open_json, open_parquet
from jupyter_orion.profiling.sheets import open_workbook
from jupyter_orion.profiling.source import Database, Options, TableSource, literal
from jupyter_orion.profiling.table import Table

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON = (".json", ".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
_DELIMITED = (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data", "")
_LARGE_FILE, _MEMORY_OF_A_THREAD = 900 * 10**6, 150 * 10**6


def read_table(path: str, *settings: Any, **named_settings: Any) -> Table:
    """Read a file, or the files of a folder or glob, into a typed table. The settings are those of `Options`."""
    options, given = Options(*settings, **named_settings), Path(path).expanduser()
    if not (files := [given] if given.is_file() else find_parts(given) if path else []):
        raise UnreadableFile(_no_file(path))
    name = given.name.removesuffix(".variable.parquet").removesuffix(".variable.csv") if given.is_file() else path
    database = _connect(sum(file.stat().st_size for file in files))

    def read(in_place: bool) -> Table:
        with tempfile.TemporaryDirectory() as scratch:
            parts = {file: _open(file, options, database, Path(scratch), in_place) for file in files}
            return load(name, parts.get(given) or combined(parts, database), database, options)

    try:
        with suppress(duckdb.InvalidInputException, duckdb.ConversionException):
            return read(in_place=True)
        return read(in_place=False)
    except (duckdb.Error, sqlite3.Error, OSError, EOFError) as error:
        raise UnreadableFile(f"{name} cannot be read: {str(error).splitlines()[0]}") from None


def _connect(size: int) -> Database:
    """Open a database that spills to disk, to stay well within the process's memory and a large file's `size`."""
    limits = [psutil.virtual_memory().total, *([size] if size > _LARGE_FILE else [])]
    if sys.platform == "linux":  # The sandbox's limit also counts what libraries and threads have reserved.
        limits.append((process := psutil.Process()).rlimit(psutil.RLIMIT_DATA)[0] - process.memory_info().data)
    memory = min(limit for limit in limits if limit > 0) // 3
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "memory_limit": f"{memory}B"})
    database.sql(f"SET threads = least(current_setting('threads'), {max(1, memory // _MEMORY_OF_A_THREAD)})")
    # DuckDB names its spill files alike in every process, so each database needs its own folder.
    database.sql(f"SET temp_directory = {literal(f'{tempfile.gettempdir()}/orion-{uuid.uuid4()}')}")
    # Shared subexpressions are computed for every row, even from branches that few rows take: 8 times slower.
    database.sql("SET TimeZone = 'UTC'; SET disabled_optimizers = 'common_subexpressions'")
    with suppress(duckdb.InvalidInputException):  # Without ipywidgets there is no bar, and no setting for it.
        database.sql("SET enable_progress_bar = false")
    return database


def _no_file(path: str) -> str:
    if path and Path(path).is_dir():
        return f"The folder {path} has no Parquet or CSV files."
    known = (*_WORKBOOKS, *_JSON, *_PARQUET, ".csv", ".tsv", ".db", ".sqlite", ".duckdb")
    nearby = sorted(file.name for file in Path().glob("[!.]*") if file.suffix.lower() in known)
    cause = f"There is no file {path}." if path else "Name the file to profile, as in /data-profiler sales.csv."
    return cause + (f" This workspace has {', '.join(nearby[:8])}." if nearby else "")


def _open(file: Path, options: Options, database: Database, scratch: Path, in_place: bool) -> TableSource:
    with file.open("rb") as opened:
        mark, suffix = opened.read(16), file.suffix.lower()
    if mark == b"SQLite format 3\0":
        return open_sqlite(file, options.sheet, scratch)
    if mark[8:12] == b"DUCK" and b"\0" in mark:
        return open_duckdb(file, options.sheet, database)
    if suffix in _WORKBOOKS:
        return open_workbook(file, options, scratch)
    if suffix in _JSON:
        return open_json(file, options, database, scratch)
    if suffix in _PARQUET:
        return open_parquet(file, database)
    if Path(file.name.lower().removesuffix(".gz")).suffix not in _DELIMITED:
        raise UnreadableFile(f"{file.name} is not a CSV, TSV, Parquet, JSON, Excel, SQLite or DuckDB file.")
    # Earlier runs' notebooks read DataFrames from such copies. A library wrote them, so the layout needs no guessing.
    is_copy = file.name.endswith(".variable.csv")
    text = DelimitedFile(file, replace(options, header=1, footer=0) if is_copy else options)
    return replace((in_place and text.in_place()) or text.row_by_row(scratch), has_markers=not is_copy)
