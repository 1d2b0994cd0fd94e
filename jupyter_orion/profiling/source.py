"""A file opened as SQL, before its text is given types, and the options that it is opened with."""

import glob
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.utils.text import did_you_mean, listed

Database = duckdb.DuckDBPyConnection

_CHOICES = {"decimal": (".", ","), "dates": ("day-first", "month-first"), "quotes": ("standard", "backslash", "none")}


@dataclass(frozen=True)
class Options:
    """The agent's parameters, which its notebook describes. One that is left empty is worked out from the file."""

    sheet: str = ""
    encoding: str = ""
    decimal: str = ""
    dates: str = ""
    header: int | None = None
    header_rows: int | None = None
    footer: int | None = None
    row_names: bool | None = None
    delimiter: str = ""
    quotes: str = ""
    numbers: str = ""

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) and value not in choices:
                raise UnreadableFile(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


@dataclass
class TableSource:
    """A SQL query that reads a file's rows, with what is known about its columns."""

    query: str
    """The query names its columns c0, c1 and so on, whatever the file calls them."""
    names: list[str]
    types: list[str]
    has_markers: bool = False
    """True if words such as NA stand for missing values. It is False for formats that have real nulls."""
    is_typed: bool = False
    """True if the file declares its column types, so that text is never parsed as numbers or dates."""
    declared_text: list[str] = field(default_factory=list)
    """The columns that SQLite declares as text. They may hold dates, for which it has no type, but not numbers."""
    delimiter: str = ""
    """It has several characters if a folder's files differ in theirs."""
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """What was guessed or left out, each with the parameter that settles it."""
    contents: list[str] = field(default_factory=list)
    """A line on each table of a database."""


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """Quote a path for SQL, escaping the characters that DuckDB would treat as a glob pattern."""
    return literal(glob.escape(str(path.resolve())))


def check_name(name: str, names: list[str], missing: str) -> None:
    """Raise if a sheet, table or column is asked for that is not among `names`."""
    if name and name not in names:
        hint = did_you_mean(name, names) or f" It has {listed(names, 20)}."
        raise UnreadableFile(f"{missing} {name}.{hint}")
