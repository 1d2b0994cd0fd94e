"""Hands the copy of a user's table to an agent in a format that its code reads."""

import re
from pathlib import Path
from typing import Any

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.workspace import Workspace

_TYPED = ".variable.parquet"
_READS_PARQUET = re.compile(r"(?:read|scan)_parquet|\b(?:pq|parquet)\.(?:read|Parquet)|jupyter_orion\.profiling")


def without_format(path: Path) -> Path:
    """The path without its ending, if it is a table's copy or the CSV file that is made of one."""
    return path.with_suffix("") if path.stem.endswith(".variable") else path


def with_readable_tables(
    values: dict[str, Any], definition: Definition, workspace: Workspace
) -> tuple[dict[str, Any], list[str]]:
    """The values, with a CSV file for each table's copy that the code does not read as Parquet; and any notices."""
    values, notices = dict(values), []
    for name, value in values.items():
        if isinstance(value, str) and value.endswith(_TYPED) and not _reads_parquet(definition, name):
            values[name] = value.removesuffix(".parquet") + ".csv"
            notices += _write_csv(workspace.root / value, definition.name)
    return values, notices


def _reads_parquet(definition: Definition, name: str) -> bool:
    code = definition.code()
    formats = set(re.findall(rf"(?:read|scan)_(csv|parquet)\(\s*{re.escape(name)}\b", code))
    return "parquet" in formats if formats else _READS_PARQUET.search(code) is not None


def _write_csv(table: Path, agent: str) -> list[str]:
    """Write a CSV file beside `table`, and return a notice for what that may lose."""
    import duckdb  # Slow to import, and few runs need them.

    from jupyter_orion.profiling.records import open_parquet
    from jupyter_orion.profiling.source import identifier

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        source = open_parquet(table, database)
        columns = ", ".join(f"c{number} AS {identifier(name)}" for number, name in enumerate(source.names))
        database.sql(f"SELECT {columns} FROM ({source.query})").write_csv(str(table.with_suffix(".csv")))
        texts = {f"c{number}": name for number, name in enumerate(source.names) if source.types[number] == "VARCHAR"}
        is_numeric = "SELECT count({0}) = count(try_cast({0} AS DOUBLE)) AND count({0}) > 0 FROM rows"
        database.sql(source.query).create_view("rows")
        numeric = [name for column, name in texts.items() if database.sql(is_numeric.format(column)).fetchall()[0][0]]
    notice = (
        f"/{agent} got the table as CSV, where the text in {', '.join(numeric)} looks like numbers. "
        "To keep the types, use the variable by its name in the agent, or read_parquet."
    )
    return [*source.notes, notice] if numeric else source.notes
