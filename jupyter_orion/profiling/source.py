"""A file opened as SQL, before its text is given types."""

import glob
from dataclasses import dataclass, field
from pathlib import Path


class UnreadableFile(Exception):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, which would only bury the cause."""
        return [f"{type(self).__name__}: {self}"]


@dataclass
class Source:
    query: str
    """Its columns are c0, c1 and so on, whatever the file calls them."""
    names: list[str]
    types: list[str]
    is_sheet: bool = False
    """Laid out by a person, so blank rows and a row of totals are not data."""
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


def code(value: object, length: int = 40) -> str:
    """A name or value from the file, as Markdown that stays text."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(value)).replace("`", "'").split()) or " "
    return f"`{text if len(text) <= length else text[: length - 1] + '…'}`"
