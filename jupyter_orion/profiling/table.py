"""A data file as a typed table in DuckDB."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import duckdb

from jupyter_orion.profiling.source import identifier
from jupyter_orion.profiling.type_inference import ColumnType, Kind

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Field:
    """A column of a `Table`: its name in the file, its name in SQL, and its type."""

    name: str
    sql: str
    column_type: ColumnType
    is_parsed: bool
    """True if it was parsed from text. Values that failed to parse are kept in the column `invalid_{sql}`."""
    invalid_count: int = 0
    examples: list[str] = field(default_factory=list)

    @property
    def kind(self) -> Kind:
        return self.column_type.kind


@dataclass
class Table:
    """A loaded file. Its rows are in the table `data` of `database`."""

    name: str
    database: duckdb.DuckDBPyConnection
    fields: list[Field]
    rows: int
    notes: list[str]
    left_out: list[int]

    def df(self) -> pd.DataFrame:
        """The table as a pandas DataFrame."""
        columns = ", ".join(f"{field.sql} AS {identifier(field.name)}" for field in self.fields)
        frame: pd.DataFrame = self.database.sql(f"SELECT {columns} FROM data").df()
        floats = frame.select_dtypes("float")
        return frame.astype(
            {name: "int64" for name, values in floats.items() if ((values % 1 == 0) & (values.abs() < 2**53)).all()}
        )

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return self.database.sql(sql).fetchall()
