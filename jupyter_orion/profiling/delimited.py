"""Opens CSV and similar text files."""

import csv
import gzip
import re
from collections import deque
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from chardet import EncodingEra, detect

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.profiling.layout import Row, find_end, find_layout, is_number, usual_width
from jupyter_orion.profiling.sheets import HEAD_ROWS, csv_source, from_rows
from jupyter_orion.profiling.source import Options, TableSource, literal
from jupyter_orion.utils.text import listed

_SAMPLE = 2**23
_NO_DELIMITER = "\x1f"
_QUOTES: dict[str, Any] = {"standard": {}, "backslash": {"escapechar": "\\"}, "none": {"quoting": csv.QUOTE_NONE}}


class DelimitedFile:
    """A text file of rows, whose encoding and delimiter are worked out from its start."""

    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._options = path, options
        self._open: Any = gzip.open if path.suffix.lower() == ".gz" else open
        self._doubts, self._stray_quotes = list[str](), list[str]()
        csv.field_size_limit(2**24)  # It bounds what a quote that is never closed can hold in memory.
        with self._open(path, "rb") as file:
            found = detect(file.read(_SAMPLE), max_bytes=_SAMPLE, encoding_era=EncodingEra.MODERN_WEB)
        self._encoding = options.encoding or (found["encoding"] or "ascii").replace("ascii", "utf-8")
        if not (options.encoding or self._encoding.lower().startswith("utf")):
            self._doubts.append(f"Encoding {self._encoding} is a guess. If letters look wrong, add `encoding=NAME`.")
        head = [line for line in islice(self._lines(), HEAD_ROWS) if line.strip()]
        if not head or "\0\0" in "".join(head):
            raise UnreadableFile(f"{path.name} is {f'not {self._encoding} text' if head else 'empty'}.")
        head = [line for line in head if not line.startswith(("#", "```"))][:200] or head
        self._is_quoted = all(line.startswith('"') for line in head)
        named = {"none": _NO_DELIMITER, "tab": "\t", "\\t": "\t", "space": " "}
        self._delimiter = named.get(options.delimiter, options.delimiter) or self._find_delimiter(head)
        if len(self._delimiter) != 1 or self._delimiter in '"\\\n':
            raise UnreadableFile(f"delimiter must be one character, tab, space or none, not {options.delimiter!r}.")
        self._width = usual_width(list(csv.reader(head, delimiter=self._delimiter, skipinitialspace=True)))

    def in_place(self) -> TableSource | None:
        """Return a source that DuckDB reads in place, which is fastest, or None if the file is not suitable.

        Querying the source raises if the file turns out to be irregular.
        """
        if self._encoding.lower() not in ("utf-8", "utf8", "utf-8-sig") or self._options.quotes:
            return None
        head = list(islice(self._rows(), HEAD_ROWS))
        layout = find_layout([row for _, row in head], self._options, self._is_quoted)
        width, delimiter = len(layout.names), literal(self._delimiter)
        # DuckDB's `skip` is reliable only if each skipped row is one line, and
        # in a single column it cannot tell a blank line from a missing value.
        if len(head) < HEAD_ROWS or [line for line, _ in head[layout.start :][:1]] != [layout.start + 1] or width == 1:
            return None
        with self._open(self._path, "rb") as file:
            file.seek(max(0, file.seek(0, 2) - 2**15))
            tail = [_split(line.decode(errors="replace"), self._delimiter) for line in file.read().splitlines()[1:]]
        if find_end(tail, layout, self._options.footer)[0] < len(tail):
            return None
        columns = [f"c{number}" for number in range(width)]
        swallows = (f"if(contains({c}, chr(10)), len(split({c}, {delimiter})) >= {width}, false)" for c in columns)
        repeats = [f"c0 = {literal(row[0])}" for _, row in head[: layout.start][-1:] if row and row[0]]
        source = csv_source(self._path, layout.names, f"delim = {delimiter}, skip = {layout.start}")
        source.query += f" WHERE if({' OR '.join([*repeats, *swallows])}, error('irregular'),"
        source.query += f" coalesce({', '.join(columns)}) IS NOT NULL)"
        source.doubts = layout.doubts
        return self._described(source)

    def row_by_row(self, scratch: Path) -> TableSource:
        return self._described(from_rows(self._rows(), self._options, scratch, self._is_quoted))

    def _described(self, source: TableSource) -> TableSource:
        source.delimiter = self._delimiter
        source.notes.append(f"The text is read as {self._encoding}.")
        source.doubts += self._doubts
        if lines := listed(list(dict.fromkeys(self._stray_quotes))):
            source.doubts.append(f"A stray quote is read as text, on line {lines}. If not, add `quotes=standard`.")
        return source

    def _find_delimiter(self, lines: list[str]) -> str:
        """Choose the mark that gives the most rows of one width, or none if the file looks like a single column."""
        if re.fullmatch(r'("[^"]*" )+"[^"]*"\s*', lines[0]):  # As R's write.table writes names.
            return " "
        split = {mark: [_split(line, mark) for line in lines] for mark in "\t;|,"}
        widths = {mark: usual_width([row for row in rows if len(row) > 1]) for mark, rows in split.items()}
        fits = {mark: [len(row) == widths[mark] and any(row[1:]) for row in rows] for mark, rows in split.items()}
        mark = max(fits, key=lambda mark: (sum(fits[mark]) * (1 + fits[mark][0] / 2), len(split[mark][0]) > 1))
        block = max((list(rows) for width, rows in groupby(split[mark], len) if width > 1), key=len, default=[])
        has_numbers = len(block) > 2 and any(map(is_number, block[-1])) and not "".join(block[0]).isdecimal()
        if not block or has_numbers or (len(block) >= max(2, len(lines) / 2) and len(block[0]) > 2):
            return mark
        if in_header := [one for one in (mark, *split) if len(split[one][0]) > 1]:
            return in_header[0]
        self._doubts.append(f"It is read as one column. If it has several, add `delimiter={mark!r}`.")
        return _NO_DELIMITER

    def _rows(self) -> Iterator[tuple[int, Row]]:
        """Yield each row with its line number. A row that standard quoting does not fit is tried in other ways."""
        lines, unread, taken, number = self._lines(), deque[str](), list[str](), 1

        def take() -> Iterator[str]:
            while line := unread.popleft() if unread else next(lines, ""):
                taken.append(line)
                yield line

        def read(quotes: str, strict: bool = True) -> Row:
            unread.extendleft(reversed(taken))
            taken.clear()
            try:
                dialect = {"delimiter": self._delimiter, "skipinitialspace": True, **_QUOTES[quotes]}
                return next(csv.reader(take(), strict=strict, **dialect))
            except csv.Error:
                return []

        for line in take():
            if self._options.quotes:
                row = read(self._options.quotes, strict=False)
            elif '"' in line or "\\" in line or self._delimiter == " ":
                row = read("standard")
                if len(row) != self._width and "\\" in "".join(taken):
                    row = escaped if len(escaped := read("backslash")) == self._width else read("standard")
                if not row or self._are_rows(taken, row):
                    self._stray_quotes.append(str(number))
                    if len(row := read("standard", strict=False)) != self._width or self._are_rows(taken, row):
                        row = plain if len(plain := read("none")) == self._width else _split(line, self._delimiter)
            else:
                row = line.rstrip("\n").split(self._delimiter) if line != "\n" else []
            yield number, [] if len(row) <= 2 and re.fullmatch(r"```\w*|sep=.?", line.strip()) else row
            number += len(taken)
            taken.clear()

    def _are_rows(self, lines: list[str], joined: Row) -> bool:
        """Whether the lines that a pair of quotes has `joined` are whole rows themselves."""
        if len(lines) < 2 or self._width < 2:
            return False
        rows = [line.strip("\n").split(self._delimiter) for line in lines]
        first, last = ([bool(is_number(cell)) for cell in row] for row in (rows[0], rows[-1]))
        whole = sum(len(row) == self._width for row in rows)
        # In a narrow table, a real value of two lines can have the shape of two rows by chance.
        is_telling = whole > 2 or self._width > 3 or len(joined) != self._width or (first == last and any(first))
        return len(first) == self._width and whole > len(rows) * 0.6 and is_telling

    def _lines(self) -> Iterator[str]:
        try:
            with self._open(self._path, "rt", encoding=self._encoding) as file:
                yield file.readline().removeprefix("\ufeff")
                yield from file
        except UnicodeError:
            fix = "Name its encoding. `encoding=latin-1` reads any bytes, though some letters may be wrong."
            raise UnreadableFile(f"{self._path.name} is not {self._encoding} text. {fix}") from None
        except LookupError:
            raise UnreadableFile(f"There is no encoding called {self._encoding}.") from None


def _split(line: str, delimiter: str) -> Row:
    return next(csv.reader([line.rstrip("\n")], delimiter=delimiter, skipinitialspace=True))
