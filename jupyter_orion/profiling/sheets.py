"""Opens delimited text and workbooks."""

import csv
import gzip
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, time
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import duckdb
from python_calamine import CalamineError, CalamineWorkbook

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.findings import code
from jupyter_orion.profiling.layout import Layout, Row, find_layout
from jupyter_orion.profiling.source import TableSource, file_literal, literal
from jupyter_orion.utils.text import did_you_mean

_HEAD_ROWS = 200
_LONGEST_FIELD = 2**31 - 1


class DelimitedFile:
    """A CSV or similar text file, whose delimiter is detected from its first lines."""

    def __init__(
        self, path: Path, encoding: str, header: int | None, database: duckdb.DuckDBPyConnection, scratch: Path
    ) -> None:
        self._path, self._encoding, self._header, self._scratch = path, encoding, header, scratch
        head = "".join(islice(self._lines(), _HEAD_ROWS))
        if not head.strip():
            raise UnreadableFile(f"{path.name} is empty.")
        if "\0\0" in head or head.count("\0") > len(head) / 4:
            raise UnreadableFile(f"{path.name} is not {encoding} text. If it is UTF-16, add encoding=utf-16.")
        sample = scratch / "head.csv"
        # A title would tip the choice towards a separator that the header does not have.
        sample.write_text("".join(re.findall(r"(?m)^.*[,;\t|].*\n?", head)) or head, encoding="utf-8")
        sniff = f"SELECT Delimiter FROM sniff_csv({file_literal(sample)}, all_varchar = true, ignore_errors = true)"
        self._delimiter = str(database.sql(sniff).fetchall()[0][0])

    def as_it_is(self) -> TableSource | None:
        """Return a source that DuckDB reads in place, which is fastest, or None if the file is not suitable.

        Querying the source raises if the file turns out to be irregular.
        """
        if self._encoding.lower().replace("-", "") != "utf8":
            return None
        head = list(islice(self._rows(), _HEAD_ROWS))
        layout = find_layout([row for _, row in head], self._header)
        lines_before = [line - 1 for line, _ in head]
        # DuckDB's `skip` is reliable only if each skipped row is one line, and
        # in a single column it cannot tell a blank line from a missing value.
        if lines_before[layout.first_data_row :][:1] != [layout.first_data_row] or len(layout.names) == 1:
            return None
        return _source(self._path, layout, self._delimiter, skip=layout.first_data_row)

    def row_by_row(self) -> TableSource:
        return replace(from_rows(self._rows(), self._header, self._scratch), delimiter=self._delimiter)

    def _rows(self) -> Iterator[tuple[int, Row]]:
        csv.field_size_limit(_LONGEST_FIELD)
        has_ended = False

        def lines() -> Iterator[str]:
            nonlocal has_ended
            yield from self._lines()
            has_ended = True

        reader = csv.reader(lines(), delimiter=self._delimiter, skipinitialspace=True)
        line = 1
        for row in reader:
            if has_ended:
                raise UnreadableFile(f"A quote that opens on line {line} of {self._path.name} is never closed.")
            is_wrapper = len(row) <= 2 and re.fullmatch(r"```\w*|sep=.?", "".join(row))
            yield line, [] if is_wrapper else row
            line = reader.line_num + 1

    def _lines(self) -> Iterator[str]:
        opener: Any = gzip.open if self._path.suffix.lower() == ".gz" else open
        try:
            file: TextIO
            with opener(self._path, "rt", encoding=self._encoding) as file:
                yield file.readline().removeprefix("\ufeff")
                yield from file
        except UnicodeError:
            raise UnreadableFile(
                f"{self._path.name} is not {self._encoding} text. Save it as UTF-8, or name its encoding: "
                "encoding=cp1252 for a CSV from a Western Excel, or encoding=utf-16 for its Unicode text."
            ) from None
        except LookupError:
            raise UnreadableFile(f"There is no encoding called {self._encoding}.") from None


def open_workbook(path: Path, sheet: str, header: int | None, scratch: Path) -> TableSource:
    try:
        workbook = CalamineWorkbook.from_path(path)
        if sheet and sheet not in workbook.sheet_names:
            hint = did_you_mean(sheet, workbook.sheet_names) or f" It has {', '.join(workbook.sheet_names)}."
            raise UnreadableFile(f"{path.name} has no sheet {sheet}.{hint}")
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in ([sheet] if sheet else workbook.sheet_names)
        ]
    except CalamineError as error:
        raise UnreadableFile(f"{path.name} cannot be opened as a workbook: {error}") from None
    chosen = max(sheets, key=lambda found: found.height * found.width)
    source = from_rows(
        enumerate(([_cell_text(cell) for cell in row] for row in chosen.to_python(skip_empty_area=False)), 1),
        header,
        scratch,
    )
    if others := [code(found.name) for found in sheets if found is not chosen and found.height]:
        source.notes.append(
            f"This is the largest sheet, {code(chosen.name)}. For {', '.join(others)}, add `sheet=NAME`."
        )
    return source


def from_rows(numbered: Iterable[tuple[int, Row]], header: int | None, scratch: Path) -> TableSource:
    """Write the table's rows to a regular CSV file in `scratch`, and return a source that reads it."""
    rows = iter(numbered)
    head = list(islice(rows, _HEAD_ROWS))
    layout = find_layout([row for _, row in head], header)
    width = len(layout.names)
    source = _source(scratch / "rows.csv", layout, ",", skip=0)
    with (scratch / "rows.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for line, row in chain(head[layout.first_data_row :], rows):
            if len(row) > width and "".join(row[width:]).strip():
                source.left_out.append(line)
            elif "".join(row).strip() or (width == 1 and row):
                writer.writerow(row[:width] + [""] * (width - len(row)))
    return source


def _source(path: Path, layout: Layout, delimiter: str, skip: int) -> TableSource:
    columns = ", ".join(f"c{number}: 'VARCHAR'" for number in range(len(layout.names)))
    query = f"""FROM read_csv({file_literal(path)}, columns = {{{columns}}}, delim = {literal(delimiter)},
        skip = {skip}, quote = '"', escape = '"', header = false, auto_detect = false, hive_partitioning = false)"""
    return TableSource(
        query,
        layout.names,
        ["VARCHAR"] * len(layout.names),
        is_sheet=True,
        has_markers=True,
        delimiter=delimiter,
        notes=list(layout.notes),
    )


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, float):
        return re.sub(r"\.\d{3}$", r"\g<0>0", str(cell))  # 1.1250 cannot be taken for thousands.
    if isinstance(cell, bool):
        return str(cell).lower()
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)
