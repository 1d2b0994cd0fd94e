"""A table's shape and first rows, at the cost of reading little of it."""

import csv
import io
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

_SAMPLE_CHARACTERS = 500_000
_LARGEST_WORKBOOK = 200_000
_ROWS = 3


def preview(path: Path) -> tuple[str, list[str]]:
    """The table's shape in words, and its header and first rows as lines. Both are empty if they cannot be had."""
    readers = {".parquet": _parquet, ".pq": _parquet, ".xlsx": _workbook, ".xls": _workbook, ".ods": _workbook}
    reader = {**readers, ".csv": _delimited, ".tsv": _delimited}.get(path.suffix.lower())
    try:
        return reader(path) if reader else ("", [])
    except Exception:  # Each library has its own errors, and the model meets the fault when it reads the file.
        return "", []


def _delimited(path: Path) -> tuple[str, list[str]]:
    """The lines are given as they are, so that the model sees the delimiter and any notes above the header."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text, is_whole = file.read(_SAMPLE_CHARACTERS), not file.read(1)
    if "\0" in text:
        return "", []
    lines = text[:20_000].splitlines()
    shapes = [_widths("\n".join(lines[:50]), mark).most_common(1)[0] + (mark,) for mark in ",;\t|"]
    columns, _, delimiter = max(shapes, key=lambda shape: (shape[0] > 1, shape[1], shape[0]))
    widths = _widths(text, delimiter)
    if is_whole and len(widths) == 1:
        return f"{widths[columns] - 1:,} rows, {columns} columns", lines[: _ROWS + 1]
    rows = widths[columns] * (1 if is_whole else path.stat().st_size / len(text.encode()))
    return f"about {float(f'{rows:.2g}'):,.0f} rows, {columns} columns", lines[: _ROWS + 1]


def _widths(text: str, delimiter: str) -> Counter[int]:
    return Counter(filter(None, map(len, csv.reader(io.StringIO(text), delimiter=delimiter))))


def _parquet(path: Path) -> tuple[str, list[str]]:
    from pyarrow import parquet

    with parquet.ParquetFile(path, buffer_size=65_536) as file:
        names, first = file.schema_arrow.names, next(file.iter_batches(_ROWS), None)
        rows = [row.values() for row in first.to_pylist()] if first else []
        return f"{file.metadata.num_rows:,} rows, {len(names)} columns", _as_lines([names, *rows])


def _workbook(path: Path) -> tuple[str, list[str]]:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as workbook:
        sheets = f"sheets {', '.join(workbook.sheet_names)}"
        if path.stat().st_size > _LARGEST_WORKBOOK:
            return sheets, []
        sheet = workbook.get_sheet_by_index(0, load_merged_cells=False)
        shape = f"{sheets}; the first has {sheet.height - 1:,} rows below its top row, {sheet.width} columns"
        return shape, _as_lines(list(islice(sheet.iter_rows(), _ROWS + 1)))


def _as_lines(rows: list[Any]) -> list[str]:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().splitlines()[: _ROWS + 1]
