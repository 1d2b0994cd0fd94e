"""Keeps a run notebook on disk, whole at every moment."""

import asyncio
import json
import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from jupyter_orion.errors import StorageError
from jupyter_orion.notebook.cell import RECORD, SETUP, Cell
from jupyter_orion.notebook.replay import way_to_files, way_to_workspace, with_setup_cell
from jupyter_orion.notebook.run_notebook import EDITED, RunNotebook
from jupyter_orion.utils.debounce import DebouncedWriter
from jupyter_orion.utils.files import atomic_write
from jupyter_orion.utils.redaction import redacted
from jupyter_orion.workspace import FILES_VARIABLE, make_scratch_folder

_OPENING = b'{"cells": [\n'
# A run's notebook is saved just before its end is noted. A file server's clock may differ a little from ours.
_SAVE_SLACK_SECONDS = 2
_LARGE = 100_000
_QUICKLY_SAVED_BYTES = 300_000


class NotebookWriter:
    """Saves a run notebook shortly after each change, by replacing the file."""

    def __init__(self, notebook: RunNotebook, path: Path, workspace: Path, secrets: Sequence[str]) -> None:
        self._secrets = secrets
        self.path = path
        self._way_to_workspace = way_to_workspace(path, workspace, notebook.language)
        self._way_to_files = way_to_files(
            Path(os.path.relpath(path, workspace)).with_suffix(".files").as_posix(), notebook.language
        )
        self._notebook = notebook
        self._debounced = DebouncedWriter(self._save, delay=0.02)
        self._size = path.stat().st_size if path.exists() else 0
        self._is_final = False
        # Only changed cells are encoded again, and the pieces are joined by hand. Encoding 20 MB of plots takes 50 ms,
        # which would otherwise be added to every cell, and would hold the server's event loop.
        self._encoded: dict[Cell, list[bytes]] = {}

    def changed(self, cell: Cell) -> None:
        self._encoded.pop(cell, None)
        self._debounced.changed()

    async def flush(self) -> None:
        await self._debounced.flush()

    async def checkpoint(self, seconds_of_work: float) -> None:
        """Save now, unless the notebook is large and saving would take over a tenth of `seconds_of_work`.

        A large notebook's first save has to encode every cell, so that one is left to follow a moment later.
        """
        if self._size < _QUICKLY_SAVED_BYTES or (self._encoded and seconds_of_work > 10 * self._debounced.took):
            await self.flush()

    async def close(self) -> None:
        self._is_final = True
        await self.flush()

    async def _save(self) -> None:
        cells: list[bytes] = []
        if is_final := self._is_final:  # Cells that never ran, or were undone, are now tagged to be skipped.
            self._encoded = {cell: encoded for cell, encoded in self._encoded.items() if cell.took_effect}
        language = self._notebook.language
        uses_files = any(FILES_VARIABLE in cell.source for cell in self._notebook.cells)
        setup = self._way_to_workspace + self._way_to_files * uses_files
        for cell in with_setup_cell(self._notebook.cells, setup, language, run_has_ended=is_final):
            if (encoded := self._encoded.get(cell)) is None:
                encoded = self._encoded[cell] = []
                for piece in _pieces(cell.to_json(run_has_ended=is_final), () if cell.id == SETUP else self._secrets):
                    encoded.append(piece)
                    if len(piece) > _LARGE:
                        await asyncio.sleep(0)  # A cell with large outputs must not hold up the event loop.
            cells += [b",\n", *encoded] if cells else encoded
        try:
            await asyncio.to_thread(self._write, cells, _encode(redacted(self._notebook.metadata, self._secrets)))
        except OSError as error:
            raise StorageError(f"The run notebook cannot be saved in {self.path.parent}: {error.strerror}.") from error

    def _write(self, cells: list[bytes], metadata: bytes) -> None:
        make_scratch_folder(self.path.parent, self.path.parent.parent)
        pieces = [_OPENING, *cells, b'\n],\n"metadata": ', metadata, b',\n"nbformat": 4, "nbformat_minor": 5}\n']
        atomic_write(self.path, pieces)
        self._size = sum(map(len, pieces))


def is_edited(path: Path, ended: datetime | None) -> bool:
    """Whether a run notebook was changed after its run ended, or before a follow-up saved it again."""
    if ended and path.stat().st_mtime > ended.timestamp() + _SAVE_SLACK_SECONDS:
        return True
    return read_unedited(path) is None  # An interrupted run has no end to compare with.


def read_unedited(path: Path) -> dict[str, Any] | None:
    """A run notebook, or None if an editor has saved it. Editors indent the file, and this writer does not."""
    saved = path.read_bytes()
    notebook: dict[str, Any] | None = json.loads(saved) if saved.startswith(_OPENING) else None
    return None if notebook and EDITED in notebook["metadata"].get(RECORD, {}) else notebook


def _pieces(cell: dict[str, Any], secrets: Sequence[str]) -> Iterator[bytes]:
    """A cell's JSON, one output to a piece. Outputs were redacted as they came from the kernel."""
    rest = redacted({key: value for key, value in cell.items() if key != "outputs"}, secrets)
    if "outputs" not in cell:
        yield _encode(rest)
        return
    outputs = list(cell["outputs"])
    yield _encode(rest)[:-1] + b', "outputs": ['
    yield from (b"," * bool(number) + _encode(output) for number, output in enumerate(outputs))
    yield b"]}"


def _encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")
