"""Reads a data file, by the kind that its name gives."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import duckdb

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.profiling.loading import load
from jupyter_orion.profiling.records import open_json, open_parquet
from jupyter_orion.profiling.sheets import DelimitedFile, open_workbook
from jupyter_orion.profiling.source import TableSource
from jupyter_orion.profiling.table import Table
from jupyter_orion.profiling.type_inference import TypeInferrer

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON = (".json", ".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
_DELIMITED = (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data", "")


def read_table(
    path: str, sheet: str = "", encoding: str = "", decimal: str = "", dates: str = "", header: int | None = None
) -> Table:
    file = Path(path).expanduser()
    if not path or not file.is_file():
        raise UnreadableFile(_no_file(path))
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": tempfile.gettempdir()})
    database.sql("SET TimeZone = 'UTC'")
    with suppress(duckdb.InvalidInputException):  # Without ipywidgets there is no bar, and no setting for it.
        database.sql("SET enable_progress_bar = false")
    # Shared subexpressions are computed for every row, even from branches that few rows take: 8 times slower.
    database.sql("SET disabled_optimizers = 'common_subexpressions'")
    inferrer = TypeInferrer(database, decimal, dates)
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    with tempfile.TemporaryDirectory() as folder:
        try:
            if suffix in _DELIMITED:
                return _delimited(file, encoding or "utf-8", header, database, inferrer, Path(folder))
            name = file.name.removesuffix(".variable.parquet")
            return load(name, _open(file, sheet, header, database, Path(folder)), database, inferrer)
        except (duckdb.Error, OSError, EOFError) as error:
            raise UnreadableFile(f"{file.name} cannot be read: {str(error).splitlines()[0]}") from None


def _delimited(
    file: Path,
    encoding: str,
    header: int | None,
    database: duckdb.DuckDBPyConnection,
    inferrer: TypeInferrer,
    scratch: Path,
) -> Table:
    # Earlier runs' notebooks read DataFrames from such copies. A library wrote them, so the layout needs no guessing.
    is_copy = file.name.endswith(".variable.csv")
    text = DelimitedFile(file, encoding, 1 if is_copy else header, database, scratch)

    def loaded(source: TableSource) -> Table:
        exact = replace(source, is_sheet=False, has_markers=False)
        return load(file.name.removesuffix(".variable.csv"), exact if is_copy else source, database, inferrer)

    with suppress(duckdb.InvalidInputException, duckdb.ConversionException):
        if regular := text.as_it_is():
            return loaded(regular)
    return loaded(text.row_by_row())


def _no_file(path: str) -> str:
    known = (*_WORKBOOKS, *_JSON, *_PARQUET, ".csv", ".tsv")
    nearby = sorted(
        file.name for file in Path().iterdir() if file.suffix.lower() in known and not file.name.startswith(".")
    )
    cause = f"There is no file {path}." if path else "Name the file to profile, as in /data-profiler sales.csv."
    return cause + (f" This workspace has {', '.join(nearby[:8])}." if nearby else "")


def _open(
    file: Path, sheet: str, header: int | None, database: duckdb.DuckDBPyConnection, scratch: Path
) -> TableSource:
    suffix = file.suffix.lower()
    if suffix in _WORKBOOKS:
        return open_workbook(file, sheet, header, scratch)
    if suffix in _JSON:
        return open_json(file, database, scratch)
    if suffix in _PARQUET:
        return open_parquet(file, database)
    raise UnreadableFile(f"{file.name} is not a CSV, TSV, Parquet, JSON or Excel file, going by its name.")
