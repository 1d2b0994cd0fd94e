"""Opens workbooks, and any other rows of cells, by way of a regular CSV file."""

import csv
import re
import uuid
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, time
from itertools import chain, islice
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.findings import code
from jupyter_orion.profiling.layout import Row, find_end, find_layout, padded
from jupyter_orion.profiling.source import Options, TableSource, check_name, file_literal
from jupyter_orion.utils.text import listed, plural

Numbered = Iterator[tuple[int, Row]]
HEAD_ROWS = 1000
_TAIL_ROWS = 200


def open_workbook(path: Path, options: Options, scratch: Path) -> TableSource:
    try:
        workbook = CalamineWorkbook.from_path(path)
        check_name(options.sheet, workbook.sheet_names, f"{path.name} has no sheet")
        names = [options.sheet] if options.sheet else workbook.sheet_names
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise UnreadableFile(f"{path.name} cannot be opened as a workbook: {error}") from None
    chosen = max(sheets, key=lambda found: found.height * found.width)
    rows = (list(map(cell_text, row)) for row in chosen.to_python(skip_empty_area=False))
    source = from_rows(enumerate(rows, 1), options, scratch)
    if others := ", ".join(code(found.name) for found in sheets if found is not chosen and found.height):
        source.notes.append(f"This is the largest sheet, {code(chosen.name)}. For {others}, add `sheet=NAME`.")
    return source


def from_rows(numbered: Numbered, options: Options, scratch: Path, is_quoted: bool = False) -> TableSource:
    """Find the table among numbered rows, and return a source that reads it."""
    head = list(islice(numbered, HEAD_ROWS))
    layout = find_layout([row for _, row in head], options, is_quoted)
    width, header = len(layout.names), [row for _, row in head[: layout.start]]
    left_out: dict[str, list[str]] = {}

    def above_notes() -> Numbered:
        rows = chain(head[layout.start :], numbered)
        tail = deque(islice(rows, _TAIL_ROWS + max(0, options.footer or 0)))
        for row in rows:
            tail.append(row)
            yield tail.popleft()
        end, doubts = find_end([row for _, row in tail], layout, options.footer)
        layout.doubts += doubts
        yield from islice(tail, end)

    def data() -> Iterator[Row]:
        for line, row in above_notes():
            if not ("".join(row).strip() or (width == 1 and row)):
                continue
            if width > 1 and row in header:
                left_out.setdefault("with the header again", []).append(str(line))
            elif len(row) != width and row[0].startswith("# "):
                left_out.setdefault("of comment", []).append(str(line))
            elif "".join(row[width:]).strip():
                left_out.setdefault("with more fields than the header", []).append(str(line))
            else:
                yield row if len(row) == width else padded(row, width)

    source = written(layout.names, data(), scratch)
    lost = [f"Left out {plural(len(lines), 'line')} {why}: {listed(lines)}." for why, lines in left_out.items()]
    return replace(source, doubts=lost + layout.doubts)


def written(names: Row, rows: Iterable[Iterable[str]], scratch: Path) -> TableSource:
    """Write rows to a regular CSV file in `scratch`, and return a source that reads it."""
    with (path := scratch / f"{uuid.uuid4()}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return csv_source(path, names, r"delim = ',', new_line = '\r\n'")


def csv_source(path: Path, names: Row, dialect: str) -> TableSource:
    columns = ", ".join(f"c{number}: 'VARCHAR'" for number in range(len(names)))
    query = f"""FROM read_csv({file_literal(path)}, columns = {{{columns}}}, {dialect},
        quote = '"', escape = '"', header = false, auto_detect = false, hive_partitioning = false)"""
    return TableSource(query, names, ["VARCHAR"] * len(names), has_markers=True)


def cell_text(cell: object) -> str:
    if isinstance(cell, float):  # 1.1250 cannot be taken for thousands.
        return str(int(cell)) if cell.is_integer() else re.sub(r"\.\d{3}$", r"\g<0>0", str(cell))
    if isinstance(cell, bool) or cell is None:
        return {True: "true", False: "false", None: ""}[cell]
    if isinstance(cell, bytes):
        return f"blob {zlib.crc32(cell):08x} of {len(cell):,} bytes"
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)
