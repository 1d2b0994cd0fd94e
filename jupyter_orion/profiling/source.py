"""A file opened as SQL, before its text is given types."""

import glob
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class TableSource:
    query: str
    """Its columns are c0, c1 and so on, whatever the file calls them."""
    names: list[str]
    types: list[str]
    is_sheet: bool = False
    """Laid out by a person, so blank rows and a row of totals are not data."""
    has_markers: bool = False
    """Words such as NA stand for missing values. A format with nulls of its own needs none."""
    is_typed: bool = False
    """Its columns have declared types, so text is text whatever it looks like."""
    delimiter: str = ""
    notes: list[str] = field(default_factory=list)
    left_out: list[int] = field(default_factory=list)
    """The lines that had more fields than the header."""


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """DuckDB takes every path as a pattern."""
    return literal(glob.escape(str(path.resolve())))
