"""The numbers in an output, each with the words that say what it is: those of its row and column, or of its line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from jupyter_orion.evidence.numbers import Number, numbers_in
from jupyter_orion.evidence.tables import Row, delimited_cells, rows_of
from jupyter_orion.evidence.words import STATISTICS, Span, Words, clauses, without, words_of

_QUOTED = re.compile(r"`([^`]+)`")
_LONGEST_LEAD = 300
_KEY = re.compile(r"\s*(?:[-*] )?(\d[\d%-]*(?=: |  )|[\w ]+(?=: +[^\W\d]))")
_NOT_A_NUMBER = re.compile(r"\bNaN\b|<NA>")
_SCALED = re.compile(r"pct|percent|%|thousand|million|billion|_[km]\b", re.IGNORECASE)
_QUANTILES = {"25%": "lower first quartile q1 25th", "50%": "median", "75%": "upper third quartile q3 75th"}


@dataclass(frozen=True)
class Printed:
    """A number in an output. Its span is within `row.text`."""

    number: Number
    row: Row
    names: Words
    """The column, group or statistic that it belongs to."""
    words: Words
    """All the words that stand with it."""
    may_be_scaled: bool = False
    """True if its heading suggests that 11 means 11%, or 11 million."""


def printed_in(text: str) -> list[Printed]:
    found = []
    for row in rows_of(text):
        is_scaled = bool(_SCALED.search(re.sub(r"\d ?%", "", "\n".join([*row.headings, row.text]))))
        found += [replace(one, may_be_scaled=True) if is_scaled else one for one in _in_row(row)]
    return found


def _in_row(row: Row) -> Iterator[Printed]:
    if row.is_delimited:
        cells, headings = delimited_cells(row.text), [row.headings[0][a:b] for a, b in delimited_cells(row.headings[0])]
        texts = [text for text in (row.text[a:b] for a, b in cells) if not numbers_in(text)]
        for cell, heading in zip(cells, headings, strict=False):
            key = row.text[slice(*cells[0])] if cell != cells[0] else ""
            yield from _in_line(row, cell, words_of(f"{key} {heading}"), words_of(" ".join(texts)))
        return
    numbers = numbers_in(row.text)
    columns = [_column_heading(row, number) for number in numbers]
    if any(columns):
        key = row.labelled.split()[0]
        label = f"{without(row.labelled, [number.span for number in numbers])} {_QUANTILES.get(key, key)}"
        for number, column in zip(numbers, columns, strict=True):
            heading = f"{column} {_QUANTILES.get(column.split()[-1], '')}" if column else ""
            names = words_of(_NOT_A_NUMBER.sub("", label)) | words_of(heading)
            yield Printed(number, row, names, names)
    else:
        yield from _in_line(row, (0, len(row.text)), Words(), words_of(" ".join(row.headings)))


def _column_heading(row: Row, number: Number) -> str:
    """What stands over a number in a table of padded columns, whose headings end where their numbers do."""
    start, end = number.span
    end += row.text[end : end + 1] == "%"
    if not any(heading[end - 1 : end].strip() and not heading[end : end + 1].strip() for heading in row.headings):
        return ""
    left = len(row.text[:start].rstrip())
    parts = []
    for heading in row.headings:
        words = [word for word in re.finditer(r"\S+", heading) if word.start() < end]
        # A heading over several columns is printed once, over the first of them.
        parts += [word[0] for word in words if word.start() >= left] or [word[0] for word in words[-1:]]
    return " ".join(parts)


def _in_line(row: Row, part: Span, outer: Words, nearby: Words) -> Iterator[Printed]:
    """The numbers in a line of words, or in one cell of a table. The names `outer` hold for all of them."""
    offset, text = part[0], row.labelled[slice(*part)]
    numbers = numbers_in(text)
    spans = [number.span for number in numbers]
    # The last word before the first number is that number's own, as "mean" is in "Adelie: mean 3, sd 1".
    lead = re.sub(r"(?:`[^`]*`|\b\w+)\W*$", "", text[: spans[0][0]][-_LONGEST_LEAD:]) if spans else ""
    key = found[1] if (found := _KEY.match(text)) else ""
    own = ""
    for index, (number, clause) in enumerate(zip(numbers, clauses(text, spans), strict=True)):
        own = clause if words_of(clause) else own
        said = f"{lead} {own} {_end_of_range(text, spans, index)} {_QUANTILES.get(key, key)}"
        words, quoted = words_of(said), words_of(" ".join(_QUOTED.findall(said)))
        names = quoted | (words & STATISTICS) if "`" in text else words
        moved = replace(number, span=(offset + number.span[0], offset + number.span[1]))
        yield Printed(moved, row, names | outer, words | outer | nearby)


def _end_of_range(text: str, spans: Sequence[Span], index: int) -> str:
    if index + 1 < len(spans) and text[spans[index][1] : spans[index + 1][0]] == " to ":
        return "min"
    return "max" if index and text[spans[index - 1][1] : spans[index][0]] == " to " else ""
