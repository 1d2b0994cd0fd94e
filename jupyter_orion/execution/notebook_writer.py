"""Keeps a run notebook on disk, whole at every moment."""

import asyncio
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jupyter_orion.background import Saver
from jupyter_orion.definitions.workspace import make_scratch_folder
from jupyter_orion.errors import StorageError
from jupyter_orion.execution.cell import Cell
from jupyter_orion.execution.replay import SETUP, setup_cell
from jupyter_orion.execution.run_notebook import RunNotebook

_LARGE = 100_000
_QUICKLY_SAVED_BYTES = 300_000


class NotebookWriter:
    def __init__(self, notebook: RunNotebook, path: Path) -> None:
        self.path = path
        self._notebook = notebook
        self._saver = Saver(self._save, patience=0.02)
        self._size = 0
        self._is_final = False
        # Only changed cells are encoded again, so a long notebook is not paid for at every cell.
        self._encoded: dict[Cell, list[bytes]] = {}

    def changed(self, cell: Cell) -> None:
        self._encoded.pop(cell, None)
        self._saver.changed()

    async def flush(self) -> None:
        await self._saver.flush()

    async def checkpoint(self, seconds_of_work: float) -> None:
        """Save before the next cell, unless that would cost more than a tenth of the work that it keeps."""
        if self._size < _QUICKLY_SAVED_BYTES or seconds_of_work > 10 * self._saver.took:
            await self.flush()

    async def close(self) -> None:
        """Earlier saves outlive this process. The last one outlives the machine."""
        self._is_final = True
        self._encoded = {cell: encoded for cell, encoded in self._encoded.items() if cell.state != "pending"}
        await self.flush()

    async def _save(self) -> None:
        cells: list[bytes] = []
        is_final = self._is_final
        for cell in self._with_setup(list(self._notebook.cells)):
            if (encoded := self._encoded.get(cell)) is None:
                encoded = self._encoded[cell] = []
                for piece in _pieces(cell.to_json(run_has_ended=is_final and cell.id != SETUP)):
                    encoded.append(piece)
                    if len(piece) > _LARGE:
                        await asyncio.sleep(0)  # A cell with large outputs must not hold up the event loop.
            cells += [b",\n", *encoded] if cells else encoded
        try:
            await asyncio.to_thread(self._write, cells, _encode(self._notebook.metadata))
        except OSError as error:
            raise StorageError(f"The run notebook cannot be saved in {self.path.parent}: {error.strerror}.") from error

    def _with_setup(self, cells: list[Cell]) -> list[Cell]:
        has_skips = self._is_final and any(cell.is_skipped(run_has_ended=True) for cell in cells)
        if setup := setup_cell(self._notebook.language, has_skips=has_skips):
            cells.insert(next((index for index, cell in enumerate(cells) if cell.kind == "code"), len(cells)), setup)
        return cells

    def _write(self, cells: list[bytes], metadata: bytes) -> None:
        make_scratch_folder(self.path.parent, self.path.parent.parent)
        partial = self.path.with_suffix(".partial")
        try:
            with partial.open("wb") as file:
                file.writelines([b'{"cells": [\n', *cells, b'\n],\n"metadata": ', metadata])
                file.write(b',\n"nbformat": 4, "nbformat_minor": 5}\n')
                self._size = file.tell()
                if self._is_final:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(self.path)
        finally:
            partial.unlink(missing_ok=True)


def _pieces(cell: dict[str, Any]) -> Iterator[bytes]:
    if not (outputs := list(cell.get("outputs", ()))):
        yield _encode(cell)
        return
    yield _encode({key: value for key, value in cell.items() if key != "outputs"})[:-1] + b', "outputs": ['
    yield from (b"," * bool(number) + _encode(output) for number, output in enumerate(outputs))
    yield b"]}"


def _encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")
