"""A file opened as SQL, before its text is given types."""

import glob
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class TableSource:
    """A SQL query that reads a file's rows, with what is known about its columns."""

    query: str
    """The query names its columns c0, c1 and so on, whatever the file calls them."""
    names: list[str]
    types: list[str]
    is_sheet: bool = False
    """True if a person may have laid it out, so that blank rows and a row of totals are not data."""
    has_markers: bool = False
    """True if words such as NA stand for missing values. It is False for formats that have real nulls."""
    is_typed: bool = False
    """True if the file declares its column types, so that text is never parsed as numbers or dates."""
    delimiter: str = ""
    notes: list[str] = field(default_factory=list)
    left_out: list[int] = field(default_factory=list)
    """The lines that had more fields than the header."""


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """Quote a path for SQL, escaping the characters that DuckDB would treat as a glob pattern."""
    return literal(glob.escape(str(path.resolve())))
