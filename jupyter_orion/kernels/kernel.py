"""Runs cells on one kernel, and enforces timeouts and interrupts."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jupyter_orion.definitions.tags import CHECK
from jupyter_orion.errors import KernelError
from jupyter_orion.kernels import in_kernel
from jupyter_orion.kernels.client import CellClient
from jupyter_orion.kernels.file_transfer import FileTransfer
from jupyter_orion.kernels.process import KernelProcess
from jupyter_orion.notebook import outputs
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.utils.text import head_and_tail, shorten, without_terminal_codes
from jupyter_orion.workspace import FILES_VARIABLE

INTERRUPT_GRACE_SECONDS = 3
_BACKLOG_SECONDS = 20
_NOT_BEGUN = {"finished": 0, "has_begun": False, "in_own_code": False}

Reply = dict[str, Any] | None


class Kernel:
    """A started kernel that belongs to one run. It runs cells and decides how each one ended."""

    def __init__(self, process: KernelProcess, language_info: dict[str, Any], secrets: Sequence[str]) -> None:
        self.process = process
        self.alive = True
        self.transfer: FileTransfer | None = None
        """Set if the kernel has a disk of its own."""
        self._language_info = language_info
        self._client = CellClient(process.client, secrets)

    async def enter_workspace(self, marker_file: Path, variables: dict[str, str]) -> str | None:
        """Move the kernel to the workspace, or to a temporary folder if it cannot see `marker_file` there.

        Returns a notice for the user if the kernel does not work in the workspace.
        """
        spec, folder = self.process.spec, str(self.process.spec.workspace)
        if not spec.is_python:
            elsewhere = "The kernel works in the gateway's folder. Only Python kernels are moved or sent attachments."
            return elsewhere if spec.is_on_gateway else None
        try:
            if spec.may_be_remote and (
                own := await self.process.call(in_kernel.temporary_folder_unless_seen, str(marker_file))
            ):
                folder, self.transfer = own, FileTransfer(self.process, own)
                variables = variables | {FILES_VARIABLE: own}
            await self.process.call(in_kernel.enter_workspace, folder, spec.imports_from_workspace, variables)
        except KernelError as error:
            raise KernelError(f"The kernel cannot work in {spec.workspace}: {error}") from None
        on_copies = "The kernel does not see the workspace, so it works on copies of the run's files."
        return on_copies if self.transfer else None

    def notebook_metadata(self) -> dict[str, Any]:
        """What a notebook records about its kernel: the kernelspec, the language and the state of widgets."""
        spec = self.process.spec.kernelspec()
        kernelspec = {"name": self.process.spec.name, "display_name": spec.display_name, "language": spec.language}
        found = {
            "kernelspec": kernelspec,
            "language_info": self._language_info,
            "widgets": self._client.widgets(),
        }
        return {key: value for key, value in found.items() if value}

    async def run(self, cell: Cell, seconds: float | None, on_output: Callable[[Cell], None]) -> None:
        """Run `cell` and set its state. Cancelling this call interrupts the kernel."""
        if not await self.process.is_alive():
            self.alive = False
            ending = await self.process.exit_reason()
            cell.progress = _NOT_BEGUN
            _fail(cell, "KernelDied", f"This cell did not run: after the one before it, the kernel {ending}.")
            return
        # nbclient treats a cancellation as a dead kernel, so it runs in a separate task that is not cancelled.
        execution = asyncio.create_task(self._client.run(cell, on_output))
        try:
            finished, _ = await asyncio.wait([execution], timeout=seconds)
            if not finished:
                await self._interrupt(execution)
        except asyncio.CancelledError:
            cell.state = "stopped"
            await self._interrupt(execution)
            raise
        finally:
            if execution.done() and not execution.cancelled() and not execution.exception():
                cell.progress = next(iter(_payloads(execution.result() or {}, "progress")), None)
        if finished:
            await self._set_cell_state(cell, execution.result())
        else:
            killed = "" if self.alive else " It ignored the interrupt, so its kernel was killed."
            _fail(cell, "TimeoutError", f"The cell timed out after {seconds:g} s and was interrupted.{killed}")

    async def _interrupt(self, execution: asyncio.Task[Reply]) -> None:
        if not execution.done():
            await self.process.interrupt()
            await asyncio.wait([execution], timeout=INTERRUPT_GRACE_SECONDS)
        if self._client.has_replied:  # The interrupt worked, but the cell's output is still arriving.
            await asyncio.wait([execution], timeout=_BACKLOG_SECONDS)
        if not execution.done():
            await self.process.kill()
        self.alive = await asyncio.shield(execution) is not None

    async def _set_cell_state(self, cell: Cell, reply: Reply) -> None:
        if reply is None:
            self.alive = False
            ending = "was restarted" if self._client.saw_restart else await self.process.exit_reason()
            _fail(cell, "KernelDied", f"The kernel {ending}.")
        elif any(not asked.get("keepkernel") for asked in _payloads(reply, "ask_exit")):
            self.alive = False
            _fail(cell, "KernelDied", "The cell told its kernel to exit.")
        elif self.process.spec.language == "bash" and "Restarting Bash" in outputs.as_text(cell.outputs)[-99:]:
            self.alive = False  # bash_kernel carries on in a new shell, which has none of the run's variables.
            _fail(cell, "KernelDied", "The shell exited, as it does at `exit`, or at a failure after `set -e`.")
        elif "raises-exception" in cell.tags and CHECK not in cell.tags:
            cell.state = "ok"
        elif reply.get("status") == "ok":
            cell.state, cell.caveat = "ok", _caveat(cell, reply)
            if CHECK in cell.tags and (why := cell.caveat or _shows_false(cell)):
                _fail(cell, "CheckFailed", why)
                cell.caveat, cell.progress = None, _NOT_BEGUN
        else:
            shown = [output for output in cell.outputs if "ename" in output]
            error = shown[-1] if shown and reply.get("ename") in (None, "", "NoneType") else reply
            _fail(cell, str(error.get("ename") or error.get("status") or "Error"), str(error.get("evalue", "")))
        if reply:
            cell.outputs += [outputs.display(page.get("data")) for page in _payloads(reply, "page")]
            cell.outputs += [outputs.stream("stderr", f"[{text}]\n") for text in _failed_commands(reply)]


def _payloads(reply: dict[str, Any], source: str) -> list[dict[str, Any]]:
    payloads = reply.get("payload")
    found = payloads if isinstance(payloads, list) else []
    return [payload for payload in found if isinstance(payload, dict) and payload.get("source") == source]


def _failed_commands(reply: dict[str, Any]) -> list[str]:
    return [
        f"The command `{shorten(str(failed.get('command')), 80)}` ended with exit code {failed.get('code')}"
        for failed in _payloads(reply, "exit_code")
    ]


def _caveat(cell: Cell, reply: dict[str, Any]) -> str | None:
    shown = (
        f"It showed {output['ename']}: {shorten(output['evalue'], 200)}" for output in cell.outputs if "ename" in output
    )
    return next(shown, None) or next(iter(_failed_commands(reply)), None)


def _shows_false(cell: Cell) -> str | None:
    shown = (str(output.get("data", {}).get("text/plain", "")).strip() for output in cell.outputs)
    return "Its result is false" if any(text in ("False", "np.False_", "[1] FALSE") for text in shown) else None


def _fail(cell: Cell, name: str, value: str) -> None:
    cell.state = "failed"
    cell.error = f"{name}: {head_and_tail(without_terminal_codes(value), 1500)}".removesuffix(": ")
    if not any(output.get("ename") == name for output in cell.outputs):
        cell.outputs.append(outputs.error(name, value))
