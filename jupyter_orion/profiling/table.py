"""A data file as a typed table in DuckDB."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from jupyter_orion.profiling.source import Database, TableSource, identifier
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
    database: Database
    fields: list[Field]
    rows: int
    notes: list[str]
    source: TableSource

    def df(self) -> pd.DataFrame:
        """The table as a pandas DataFrame."""
        columns = ", ".join(f"{field.sql} AS {identifier(field.name)}" for field in self.fields)
        frame: pd.DataFrame = self.database.sql(f"SELECT {columns} FROM data").df()
        floats = frame.select_dtypes("float")
        whole = ((floats % 1 == 0) & (floats.abs() < 2**53)).all()
        return frame.astype(dict.fromkeys(floats.columns[whole], "int64"))

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return self.database.sql(sql).fetchall()
