"""Runs cells on one kernel, with deadlines and interrupts that hold."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jupyter_orion.errors import KernelError
from jupyter_orion.execution import outputs
from jupyter_orion.execution.cell import Cell
from jupyter_orion.execution.cell_client import CellClient
from jupyter_orion.execution.kernel_process import KernelProcess
from jupyter_orion.text import head_and_tail, without_terminal_codes

INTERRUPT_GRACE_SECONDS = 3

_ENTER_WORKSPACE = """import os, sys
os.chdir({workspace!r})
os.environ['PWD'] = {workspace!r}
if 'multiprocessing.process' in sys.modules:  # It noted the folder when it was imported, for the processes it spawns.
    sys.modules['multiprocessing.process'].ORIGINAL_DIR = os.getcwd()
if {may_import}:
    entries = os.environ.get('PYTHONPATH', '').split(os.pathsep)
    sys.path[:0] = [os.path.abspath(entry) for entry in entries if entry and not os.path.isabs(entry)]
else:
    sys.path[:] = filter(None, sys.path)
"""

Reply = dict[str, Any] | None


class Kernel:
    def __init__(self, process: KernelProcess, language_info: dict[str, Any], secrets: Sequence[str]) -> None:
        self.process = process
        self.alive = True
        self._language_info = language_info
        self._client = CellClient(process.manager, process.client, secrets)

    async def enter(self, workspace: Path) -> None:
        chosen = self.process.chosen
        if not chosen.is_python:
            return
        code = _ENTER_WORKSPACE.format(workspace=str(workspace), may_import=chosen.imports_from_workspace)
        if said := await self.process.run_silently(code):
            raise KernelError(f"The kernel cannot work in {workspace}: {said}")

    def notebook_metadata(self) -> dict[str, Any]:
        chosen = self.process.chosen
        kernelspec = {
            "name": chosen.name,
            "display_name": chosen.spec.display_name,
            "language": chosen.spec.language,
        }
        found = {
            "kernelspec": kernelspec,
            "language_info": self._language_info,
            "widgets": self._client.widgets(),
        }
        return {key: value for key, value in found.items() if value}

    async def run(self, cell: Cell, seconds: float | None, on_output: Callable[[Cell], None]) -> None:
        """Run `cell` and set its state. Cancelling this interrupts the cell for real."""
        # nbclient takes a cancellation for a dead kernel, so it gets a task that is never cancelled by chance.
        execution = asyncio.create_task(self._client.run(cell, on_output))
        try:
            finished, _ = await asyncio.wait([execution], timeout=seconds)
            if not finished:
                await self._interrupt(execution)
        except asyncio.CancelledError:
            cell.state = "stopped"
            await self._interrupt(execution)
            raise
        if finished:
            await self._judge(cell, execution.result())
        else:
            killed = "" if self.alive else " It ignored the interrupt, so its kernel was killed."
            _fail(cell, "TimeoutError", f"The cell timed out after {seconds:g} s and was interrupted.{killed}")

    async def _interrupt(self, execution: asyncio.Task[Reply]) -> None:
        if not execution.done():
            await self.process.manager.interrupt_kernel()
            await asyncio.wait([execution], timeout=INTERRUPT_GRACE_SECONDS)
        if not execution.done():
            assert self.process.manager.provisioner is not None
            await self.process.manager.provisioner.kill()
        self.alive = await asyncio.shield(execution) is not None

    async def _judge(self, cell: Cell, reply: Reply) -> None:
        if reply is None:
            self.alive = False
            _fail(cell, "KernelDied", f"The kernel {await self.process.ending()}.")
        elif any(item.get("source") == "ask_exit" for item in reply.get("payload", [])):
            self.alive = False
            _fail(cell, "KernelDied", "The cell told its kernel to exit.")
        elif reply["status"] == "ok" or "raises-exception" in cell.tags:
            cell.state = "ok"
        else:
            _fail(cell, str(reply.get("ename", reply["status"])), str(reply.get("evalue", "")))


def _fail(cell: Cell, name: str, value: str) -> None:
    cell.state = "failed"
    cell.error = f"{name}: {head_and_tail(without_terminal_codes(value), 1500)}".removesuffix(": ")
    if not any(output.get("ename") == name for output in cell.outputs):
        cell.outputs.append(outputs.error(name, value))
