"""Hands the copy of a user's table to an agent in a format that its code reads."""

import re
from pathlib import Path
from typing import Any

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.workspace import Workspace

_TYPED = ".variable.parquet"
_READS_PARQUET = re.compile(r"parquet|jupyter_orion\.profiling", re.IGNORECASE)


def without_format(path: Path) -> Path:
    """The same for a table's copy and for the CSV file that is made of it."""
    return path.with_suffix("") if path.stem.endswith(".variable") else path


def with_readable_tables(values: dict[str, Any], definition: Definition, workspace: Workspace) -> dict[str, Any]:
    """An agent whose code shows no sign of reading Parquet gets a CSV file."""
    copies = {name: value for name, value in values.items() if isinstance(value, str) and value.endswith(_TYPED)}
    if not copies or any(
        _READS_PARQUET.search(cell["source"]) for cell in definition.cells if cell["cell_type"] == "code"
    ):
        return values
    return values | {name: workspace.relative(_as_csv(workspace.root / file)) for name, file in copies.items()}


def _as_csv(table: Path) -> Path:
    import duckdb  # Slow to import, and few runs need them.

    from jupyter_orion.profiling.records import open_parquet
    from jupyter_orion.profiling.source import identifier

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        source = open_parquet(table, database)
        columns = ", ".join(f"c{number} AS {identifier(name)}" for number, name in enumerate(source.names))
        database.sql(f"SELECT {columns} FROM ({source.query})").write_csv(str(table.with_suffix(".csv")))
    return table.with_suffix(".csv")
