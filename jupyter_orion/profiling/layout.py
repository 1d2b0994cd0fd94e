"""Finds the table among the first rows of a sheet, below any title and above any units."""

import re
import statistics
from dataclasses import dataclass
from itertools import pairwise

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.findings import code
from jupyter_orion.profiling.type_inference import NO_NUMBER
from jupyter_orion.utils.text import plural

Row = list[str]

_NUMBER = re.compile(r"[-+−$€£]*[\d.,]*\d[\d\s.,/:eE+-]*%?")
_DATE = re.compile(r"\d+([-/])\d+(\1\d+)?")
_LONGEST_PREAMBLE = 30


@dataclass(frozen=True)
class Layout:
    """The column names of a table and the row where its data starts, with notes on what was skipped."""

    names: list[str]
    first_data_row: int
    notes: list[str]


def find_layout(head: list[Row], header_row: int | None) -> Layout:
    """Find the header and the first data row. If `header_row` is given, it counts from 1, and 0 means no header."""
    rows = [[cell.strip() for cell in row] for row in head]
    if not any(map(any, rows)):
        raise UnreadableFile("The file is empty, or its table does not start near the top.")
    if header_row is not None:
        if not 0 <= header_row <= len(rows):
            raise UnreadableFile(f"header must be the number of one of the first {len(rows)} rows, or 0 for none.")
        names = rows[header_row - 1] if header_row else []
        return Layout(names + [""] * (_usual_width(rows) - len(names)), header_row, [])
    index = _header_index(rows)
    header, body = rows[index], [row for row in rows[index + 1 :] if any(row)]
    above = [row for row in rows[:index] if any(row)]
    is_headless = bool(body) and _is_data(header, body)
    if is_headless and index and _filled(rows[index - 1]) > 1:
        index, header, body, is_headless = index - 1, above.pop(), [header, *body], False
    notes = [f"Left out {plural(len(above), 'line')} above the table, from {code(_text(above[0]))}."] if above else []
    width = max(len(header), _usual_width([header, *body]))
    if is_headless:
        return Layout(
            [""] * width,
            index,
            [*notes, "The first row looks like data, so the columns are numbered. If not, add `header=1`."],
        )
    # R leaves the column of row names out of the header.
    has_row_names = len(header) == width - 1 and any(len(row) == width and row[-1] for row in body)
    names = ([""] * has_row_names + header + [""] * width)[:width]
    if len(body) > 2 and rows[index + 1] is body[0] and _is_units(body[0], body[1:]):
        return Layout(names, index + 2, [*notes, f"Left out a row of units below the header: {code(_text(body[0]))}."])
    return Layout(names, index + 1, notes)


def _header_index(rows: list[Row]) -> int:
    width = _usual_width(rows)
    used = len({column for row in rows for column, cell in enumerate(row[:width]) if cell})
    # A preamble may be as wide as the table, so look for a blank row, a full row of words, and then numbers.
    for index in range(1, min(len(rows) - 1, _LONGEST_PREAMBLE)):
        row = rows[index]
        is_words = not any(_numbers(row)) and not any(cell.lower() in NO_NUMBER for cell in row if cell)
        if not any(rows[index - 1]) and _filled(row) >= used and is_words and any(_numbers(rows[index + 1])):
            return index
    wide_enough = (index for index, row in enumerate(rows) if _filled(row) > used / 2 and len(row) >= used - 1)
    return next(wide_enough, next(index for index, row in enumerate(rows) if any(row)))


def _usual_width(rows: list[Row]) -> int:
    widths = [len(row) for row in rows if any(row)]
    return max(statistics.multimode(widths), key=lambda width: (width > 1, -widths.index(width)))


def _is_data(row: Row, body: list[Row]) -> bool:
    """Whether a row looks like data and not like a header.

    Years, a series of dates, and rising whole numbers after a label are taken to be column names.
    """
    numbers = [cell for cell in row if _NUMBER.fullmatch(cell)]
    whole = [int(cell) for cell in numbers if cell.isdecimal()]
    is_led_by_name = not _NUMBER.fullmatch(row[0]) and all(below[0] != row[0] for below in body)
    is_rising = len(whole) == len(numbers) > 2 and all(a < b for a, b in pairwise(whole))
    are_years = len(whole) == len(numbers) and all(1800 <= year <= 2200 for year in whole)
    are_dates = all(_DATE.fullmatch(cell) for cell in numbers) and not any(map(_DATE.fullmatch, body[0]))
    are_names = are_years or are_dates or (is_rising and (is_led_by_name or whole[0] == 0))
    return not are_names and _numbers(row) == _numbers(body[0])


def _is_units(row: Row, body: list[Row]) -> bool:
    """Whether a row holds units: it has words where the rows below have numbers, and is otherwise empty."""
    numeric = {
        column
        for column in range(len(row))
        if sum(column < len(below) and bool(_NUMBER.fullmatch(below[column])) for below in body) > len(body) / 2
    }
    words = [row[column] for column in numeric if row[column].lower() not in NO_NUMBER]
    is_rest_bare = all(cell.lower() in NO_NUMBER for column, cell in enumerate(row) if column not in numeric)
    return bool(words) and not any(_numbers(row)) and is_rest_bare and len(row) > 1


def _numbers(row: Row) -> list[bool]:
    return [bool(_NUMBER.fullmatch(cell)) for cell in row]


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _text(row: Row) -> str:
    return ", ".join(filter(None, row))
