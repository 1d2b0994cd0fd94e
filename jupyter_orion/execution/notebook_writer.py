"""Keeps a run notebook on disk, whole at every moment."""

import asyncio
import json
import os
from pathlib import Path

from jupyter_orion.background import Saver
from jupyter_orion.definitions.workspace import make_scratch_folder
from jupyter_orion.errors import StorageError
from jupyter_orion.execution.cell import Cell
from jupyter_orion.execution.run_notebook import RunNotebook


class NotebookWriter:
    def __init__(self, notebook: RunNotebook, path: Path) -> None:
        self.path = path
        self._notebook = notebook
        self._saver = Saver(self._save)
        # Only changed cells are encoded again, so a long notebook is not paid for at every cell.
        self._encoded: dict[Cell, bytes] = {}

    def changed(self, cell: Cell) -> None:
        self._encoded.pop(cell, None)
        self._saver.changed()

    async def flush(self) -> None:
        await self._saver.flush()

    async def _save(self) -> None:
        for cell in self._notebook.cells:
            if cell not in self._encoded:
                self._encoded[cell] = _encode(cell.to_json())
        cells = [self._encoded[cell] for cell in self._notebook.cells]
        try:
            await asyncio.to_thread(self._write, cells, _encode(self._notebook.metadata))
        except OSError as error:
            raise StorageError(f"The run notebook cannot be saved in {self.path.parent}: {error.strerror}.") from error

    def _write(self, cells: list[bytes], metadata: bytes) -> None:
        make_scratch_folder(self.path.parent, self.path.parent.parent)
        partial = self.path.with_suffix(".partial")
        try:
            with partial.open("wb") as file:
                file.writelines([b'{"cells": [\n', b",\n".join(cells), b'\n],\n"metadata": ', metadata])
                file.write(b',\n"nbformat": 4, "nbformat_minor": 5}\n')
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path)
        finally:
            partial.unlink(missing_ok=True)


def _encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")
