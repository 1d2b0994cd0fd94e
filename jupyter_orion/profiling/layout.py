"""Finds the table among the rows of a sheet: below any title, under its header rows and above any notes."""

import re
import statistics
from dataclasses import dataclass
from itertools import pairwise, takewhile

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.findings import code
from jupyter_orion.profiling.source import Options
from jupyter_orion.profiling.type_inference import NO_NUMBER
from jupyter_orion.utils.text import plural

Row = list[str]

is_number = re.compile(r"[-+−$€£(]*[\d.,]*\d[\d\s.,/:eET+-]*[%)Z]?").fullmatch
_DATE = re.compile(r"\d+([-/])\d+(\1\d+)?|\d\d?\.\d\d?\.\d{4}")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
_NOTE = re.compile(r"[*†#©]|[(\[]\w[)\]]|\(\d+ rows|(foot)?notes?\b|sources?\b|[\w ]+:( |$)", re.IGNORECASE)
_MOST_HEADER_ROWS = 4
_SAMPLE = 50


@dataclass
class Layout:
    """The column names of a table, the row where its data starts, a sample of that data, and what was guessed."""

    names: Row
    start: int
    body: list[Row]
    doubts: list[str]


def find_layout(head: list[Row], options: Options, is_quoted: bool) -> Layout:
    """Find the header and the first data row among a sheet's first rows."""
    if not any(map(_filled, head)):
        raise UnreadableFile("The file is empty, or its table does not start near the top.")
    if not 0 <= (options.header or 0) <= len(head):
        raise UnreadableFile(f"header must be the number of one of the first {len(head)} rows, or 0 for none.")
    first = max(0, options.header - 1) if options.header is not None else _header_index(head)
    sample = [row for row in head[first : first + _SAMPLE] if _filled(row)] or [[""]]
    width = max(len(head[first]), usual_width(sample[1:] or sample))
    rows = [padded(row, width) for row in head[: first + _SAMPLE]]
    if options.header is None and options.header_rows is None:
        first, start, doubts = _header_span(rows, first)
    else:
        start, doubts = min(len(rows), first + (options.header != 0) * max(1, options.header_rows or 1)), []
    names, body = _names(rows[first:start]) or [""] * width, list(filter(any, rows[start:]))
    if options.header is None and (above := [row for row in head[:first] if _filled(row)]):
        left_out = f"Left out {plural(len(above), 'line')} above the table, from {_text(above[0])}."
        doubts.insert(0, f"{left_out} If the names are not in row {first + 1}, add `header=ROW`.")
    if start > first and len(head[start - 1]) < width and any(row[-1] for row in body):
        # R leaves the column of row names out of the header. It quotes them, or they count the rows.
        labels = [row[0] for row in body]
        counts = labels == [str(n + 1) for n in range(len(body))] and not re.search(r"(?i)id\b|^n[or]?\b|#", names[0])
        if (is_shifted := options.row_names) is None:
            is_shifted = counts or (is_quoted and len(set(labels)) == len(labels))
            guess = f"The header is short, so the {'first' if is_shifted else 'last'} column has no name."
            doubts.append(f"{guess} If the names are on the wrong columns, add `row_names={not is_shifted}`.")
        names = ["", *names[:-1]] if is_shifted else names
    return Layout(names, start, body, doubts)


def find_end(tail: list[Row], layout: Layout, footer: int | None) -> tuple[int, list[str]]:
    """Return how many of a sheet's last rows belong to the table, and a doubt about any totals and notes below."""
    rows = [padded(row, len(layout.names)) for row in tail]
    filled = [index for index, row in enumerate(rows) if any(row)]
    if footer is not None:
        return [*filled, len(rows)][max(0, len(filled) - max(0, footer))], []
    if len(layout.names) == 1 or not (filled and layout.body):
        return len(rows), []
    numeric, usual = _numeric(layout.body), max(map(_filled, layout.body[:10]))

    def starts_notes(index: int) -> bool:
        column, cell = next((column, cell) for column, cell in enumerate(rows[index]) if cell)
        above, size = [row[column] for row in rows[: last + 1]], _filled(rows[index])
        is_sentence = cell.count(" ") > 6 or (cell.count(" ") > 1 and not cell.split()[-1].istitle())
        is_prose = is_sentence and len(cell) > max(map(len, above)) and size <= usual / 2
        # A label whose values are all blank is data, unless more than that sets it apart.
        leads_note = sparsest > 3 and any(_NOTE.match(row[0]) for row in takewhile(any, rows[index + 1 :]))
        is_lone = size == 1 and _is_word(cell) and (column in numeric or len(tail[index]) < shortest or leads_note)
        is_marked = _NOTE.match(cell) and not any(map(_NOTE.match, above))
        return bool(is_prose or is_lone or is_marked or not any(rows[index - 1]))

    full = [index for index in filled if _filled(rows[index]) > (1 if numeric else usual / 2)]
    last = max((i for i in full if not numeric or any(is_number(rows[i][c]) for c in numeric)), default=len(rows) - 1)
    sparsest = min((_filled(rows[index]) for index in filled if index <= last), default=0)
    shortest = min((len(tail[index]) for index in filled if index <= last), default=0)
    end = next((index for index in filled if index > last and starts_notes(index)), len(rows))
    label = next(filter(None, rows[last]), "")
    if _TOTAL.fullmatch(label) and sum(label in row for row in rows) == 1:
        end = last
    below = [tail[index] for index in filled if index >= end]
    left_out = f"Left out {plural(len(below), 'line')} of totals or notes below the table"
    return end, [f"{left_out}, from {_text(below[0])}. If that is data, add `footer=0`."] if below else []


def usual_width(rows: list[Row]) -> int:
    widths = [len(row) for row in rows if any(row)] or [1]
    return max(statistics.multimode(widths), key=lambda width: (width > 1, -widths.index(width)))


def padded(row: Row, width: int) -> Row:
    return [cell.strip() for cell in row[:width]] + [""] * (width - len(row))


def _header_index(head: list[Row]) -> int:
    """Return the index of the first row of the table's block of rows, which is past any `#` comments and notes."""
    top = next((index for index, row in enumerate(head) if _filled(row) and not row[0].startswith("#")), 0)
    width = usual_width(head[top:])
    rows = [padded(row, width) for row in head[top : top + 4 * _SAMPLE]]
    if top and len(head[top - 1]) == width and _filled(head[top - 1]) > width / 2:
        is_comment = _numeric(rows[1:]) or (width < 4 and head[top - 1][0].startswith("# "))
        if not is_comment or any(map(is_number, rows[0])):
            return top - 1  # The names themselves start with a #.
    sizes, used = [_filled(row) for row in rows], sum(map(any, zip(*rows, strict=True)))
    wide = [index for index, size in enumerate(sizes) if size > used / 2] or [sizes.index(max(sizes))]
    # Notes may be as wide as the table, so look for a full row of words that starts a larger block with numbers.
    for index, below in pairwise(wide[: len(wide) // 2 + 2]):
        stands_out = not index or not sizes[index - 1] or max(sizes[:index]) < sizes[index]
        if stands_out and sum(map(_is_word, rows[index])) >= used and any(map(is_number, rows[below])):
            return top + index
    return top + wide[0]


def _header_span(rows: list[Row], index: int) -> tuple[int, int, list[str]]:
    """Return the indexes of the first header row and the first data row, given a row at the top of the table."""
    body = list(filter(any, rows[index + 1 :]))
    if body and _is_data(rows[index], body):
        if not index or _filled(rows[index - 1]) < 2 or rows[index - 1][0].startswith("# "):
            return index, index, ["The first row looks like data, so the columns are numbered. If not, add `header=1`."]
        index -= 1
    first, start, doubts = index, index + 1, []
    while first and start - first < _MOST_HEADER_ROWS and _is_above(rows[first - 1], rows[first:start], body):
        first -= 1
    while start - first < _MOST_HEADER_ROWS and (body := list(filter(any, rows[start + 1 :]))):
        row, numeric, unnamed = rows[start], _numeric(body), _unnamed(_names(rows[first:start]), body)
        has_numbers = any(is_number(row[column]) for column in numeric)
        words = {row[c] for c in numeric if _is_word(row[c]) and all(row[c] != below[c] for below in body)}
        is_suspect = words and not has_numbers and len(row) > 1
        is_bare = not any(_is_word(cell) for column, cell in enumerate(row) if column not in numeric)
        is_units = is_suspect and (is_bare or unnamed or re.search(r"[(\[{#]", "".join(words)))
        has_gap = any(not cell and all(below[column] for below in body[1:10]) for column, cell in enumerate(row))
        completes = unnamed and all(row[column] for column in unnamed) and has_gap
        if not (is_units or (completes and not (has_numbers and (row[0] or _is_data(row, body))))):
            doubt = f"Row {start + 1}, {_text(row)}, is counted as data. If not, add `header_rows={start - first + 1}`."
            doubts += [doubt] if is_suspect else []
            break
        start += 1
    if start - first > 1:
        span = f"Rows {first + 1} to {start} are read as the header, down to {_text(rows[start - 1])}."
        doubts.append(f"{span} If it is one row, add `header=ROW`.")
    return first, start, doubts


def _is_above(row: Row, header: list[Row], body: list[Row]) -> bool:
    """Whether a row names groups of the header's columns, and is not a title."""
    labels = [column for column, cell in enumerate(row) if cell]
    left = next((column for column, cell in enumerate(body[0] if body else row) if cell), 0)
    if not labels or labels == [left] or row[0].startswith("#") or row[labels[0]].endswith(":"):
        return False
    is_spaced = len(labels) > 1 and labels[0] > left and labels[-1] - labels[0] >= len(labels)
    return is_spaced or bool(set(_unnamed(_names(header), body)) - ({left} - {*labels}))


def _names(header: list[Row]) -> Row:
    """Join header rows into names. A label spans the blank cells to its right, and rows of units add nothing."""
    names = [""] * len(header[0]) if header else []
    for depth, row in enumerate(header):
        label = ""
        for column, cells in enumerate(zip(*header, strict=True) if _unnamed(names, header[depth:]) else ()):
            label = row[column] or (label if any(cells[depth:]) and not any(cells[:depth]) else "")
            names[column] = f"{names[column]} {label}".strip() if label != names[column] else label
    return names


def _unnamed(names: Row, body: list[Row]) -> list[int]:
    """The columns that have values but no name of their own."""
    used = (column for column in range(len(names)) if any(row[column] for row in body))
    first = {name: column for column, name in reversed(list(enumerate(names))) if name}
    return [column for column in used if first.get(names[column]) != column]


def _is_data(row: Row, body: list[Row]) -> bool:
    """Whether a row looks like data. Years, dates, and rising whole numbers after a label are taken for names."""
    numbers = list(filter(is_number, row))
    whole = [int(cell) for cell in numbers if cell.isdecimal()]
    is_led_by_name = not is_number(row[0]) and all(below[0] != row[0] for below in body)
    is_rising = len(whole) == len(numbers) > 2 and all(a < b for a, b in pairwise(whole))
    are_years = len(whole) == len(numbers) and all(1800 <= year <= 2200 for year in whole)
    are_dates = all(_DATE.fullmatch(cell) for cell in numbers) and not any(map(_DATE.fullmatch, body[0]))
    are_names = are_years or are_dates or (is_rising and (is_led_by_name or whole[0] == 0))
    return not are_names and not any(_is_word(row[column]) for column in _numeric(body))


def _numeric(rows: list[Row]) -> list[int]:
    """The columns that hold more numbers or dates than words."""
    columns = enumerate(zip(*rows[:20], strict=True))
    return [column for column, cells in columns if sum(map(bool, map(is_number, cells))) > sum(map(_is_word, cells))]


def _is_word(cell: str) -> bool:
    return cell.lower() not in NO_NUMBER and not is_number(cell)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _text(row: Row) -> str:
    return code(", ".join(filter(None, map(str.strip, row))))
