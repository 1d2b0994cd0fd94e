"""Finds the headings over each line of a text, whether its tables are padded with spaces or have delimiters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from jupyter_orion.evidence.numbers import numbers_in
from jupyter_orion.evidence.words import Span

_RULE = re.compile(r"[\s|:=+\-─═┌┬┐╞╪╡└┴┘│┆]*")
_MOST_HEADINGS = 4


@dataclass(frozen=True)
class Row:
    """A line, with the lines that head it."""

    text: str
    labelled: str
    """`text` with the outer labels that a table prints only in the first row of a group."""
    headings: tuple[str, ...]
    is_delimited: bool
    block: int
    """The same for all the lines under one heading, or of one paragraph."""


def delimited_cells(line: str) -> list[Span]:
    """The cells of a row of Markdown, polars, CSV or TSV. Any other line has one."""
    delimiter = r"(?<!\\)[|│┆]" if line.lstrip().startswith(("|", "│")) else "\t" if "\t" in line else ",(?! )"
    cuts = [-1, *(found.start() for found in re.finditer(delimiter, line)), len(line)]
    cells = [(left + 1, right) for left, right in pairwise(cuts)]
    return cells[1:] if "|" in delimiter else cells


def rows_of(text: str) -> Iterator[Row]:
    lines = text.split("\n")
    headings: list[str] = []
    previous, block, has_body = "", 0, False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if _RULE.fullmatch(line):
            if not line.strip() and has_body and not following.startswith(" "):
                headings, block = [], block + 1
            previous = previous if line.strip() else ""
            continue
        cells = len(delimited_cells(line))
        is_delimited = bool(headings) and 1 < cells == len(delimited_cells(headings[0]))
        continues = has_body and len(line) == len(previous) and "  " in line
        if not (is_delimited or continues) and _is_heading(line, following):
            yield Row(line, line, (), False, block)
            starts_afresh = has_body or (cells > 1 and ", " not in line)
            headings, block, has_body = [*([] if starts_afresh else headings), line][-_MOST_HEADINGS:], block + 1, False
            previous = ""
            continue
        indent = len(line) - len(line.lstrip())
        outer = previous[:indent] if continues and not previous[indent - 1 : indent].strip() else ""
        previous, has_body = outer + line[len(outer) :], True
        yield Row(line, previous, tuple(headings), is_delimited, block)


def _is_heading(line: str, following: str) -> bool:
    """A line of headings has no numbers, unless they are the names of columns."""
    if not numbers_in(line):
        return not line.lstrip().startswith(("- ", "* "))
    if line.lstrip().startswith("|"):
        return "--" in following and bool(_RULE.fullmatch(following))
    is_as_wide = abs(len(line) - len(following)) <= 1 and "  " in line
    return is_as_wide and (not numbers_in(following) or (line.startswith(" ") and not following.startswith(" ")))
