"""Adapts nbclient to run one cell at a time on a kernel that it does not own."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_core.utils import ensure_async
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionComplete, DeadKernelError
from nbformat import NotebookNode, from_dict

from jupyter_orion.kernels.output_buffer import OutputBuffer
from jupyter_orion.kernels.process import reports_restart
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.notebook.outputs import well_formed
from jupyter_orion.utils.redaction import without_connection_passwords
from jupyter_orion.utils.text import as_object, sanitize_json

_FIELDS = {
    "stream": ("name", "text"),
    "display_data": ("data", "metadata"),
    "execute_result": ("data", "metadata", "execution_count"),
    "error": ("ename", "evalue", "traceback"),
}
# What nbclient would log, such as a dead kernel, is reported on the run instead.
_QUIET = logging.Logger("jupyter_orion.nbclient", logging.CRITICAL)


class _Running(NamedTuple):
    cell: Cell
    buffer: OutputBuffer


class CellClient(NotebookClient):
    """Runs cells one at a time and collects their outputs.

    Cells are only ever appended to its notebook, because nbclient tracks display handles by cell index.
    """

    def __init__(self, client: AsyncKernelClient, secrets: Sequence[str]) -> None:
        super().__init__(from_dict({"cells": [], "metadata": {}}), allow_errors=True, log=_QUIET)
        self.kc = client
        self.iopub_timeout = 60
        self.on_cell_executed = self._keep_reply
        self._secrets = secrets
        self.saw_restart = False
        self._running: list[_Running] = []
        self._by_request: dict[str, int] = {}
        self._on_output: Callable[[Cell], None] = lambda cell: None
        self._reply: dict[str, Any] | None = None

    async def run(self, cell: Cell, on_output: Callable[[Cell], None]) -> dict[str, Any] | None:
        """Run `cell`, and return the content of the kernel's reply, or None if the kernel died."""
        node = from_dict({"cell_type": "code", "source": cell.source, "metadata": {}, "outputs": []})
        self.nb.cells.append(node)
        self._running.append(_Running(cell, OutputBuffer(self._secrets)))
        self._on_output, self._reply = on_output, None
        try:
            await self.async_execute_cell(node, len(self._running) - 1)
        except DeadKernelError:
            return None
        finally:
            cell.outputs = node.outputs
            cell.execution_count = node.get("execution_count")
            cell.metadata["execution"] = node.metadata.get("execution", {})
        return self._reply

    @property
    def has_replied(self) -> bool:
        return bool(self.nb.cells) and "shell.execute_reply" in self.nb.cells[-1].metadata.get("execution", {})

    def widgets(self) -> dict[str, Any] | None:
        self.set_widgets_metadata()
        state: dict[str, Any] | None = self.nb.metadata.get("widgets")
        return state

    def _keep_reply(self, execute_reply: dict[str, Any], **_: Any) -> None:
        self._reply = as_object(without_connection_passwords(sanitize_json(execute_reply["content"], self._secrets)))

    async def _async_check_alive(self) -> None:
        if self.saw_restart:
            raise DeadKernelError("Kernel restarted")
        await super()._async_check_alive()

    async def _async_poll_output_msg(self, parent_msg_id: str, cell: NotebookNode, cell_index: int) -> None:
        """Read outputs as nbclient does, but give late output from an earlier cell's thread to that cell.

        JupyterLab does the same.
        """
        assert self.kc is not None
        self._by_request[parent_msg_id] = cell_index
        self._running[cell_index].cell.outputs = cell.outputs
        while True:
            index: int | None = cell_index
            try:
                msg = await ensure_async(self.kc.iopub_channel.get_msg(timeout=None))
                index = self._by_request.get(msg["parent_header"].get("msg_id"))
                if reports_restart(msg):
                    self.saw_restart = True
                elif index == cell_index or (index is not None and msg["msg_type"] != "status"):
                    self._take(msg, index)
            except CellExecutionComplete:
                return
            except Exception as error:
                self._unreadable(cell_index if index is None else index, error)

    def _take(self, msg: dict[str, Any], cell_index: int) -> None:
        content = well_formed(
            msg["msg_type"], without_connection_passwords(sanitize_json(msg["content"], self._secrets))
        )
        display_id = (content.get("transient") or {}).get("display_id", "")
        if msg["msg_type"] == "update_display_data" and not self._running[cell_index].buffer.may_update(
            display_id, content
        ):
            return
        self.process_message({**msg, "content": content}, self.nb.cells[cell_index], cell_index)
        for index in {cell_index, *self._display_id_map.get(display_id, ())}:
            self._on_output(self._running[index].cell)

    def output(
        self, outs: list[NotebookNode], msg: dict[str, Any], display_id: str | None, cell_index: int
    ) -> NotebookNode | None:
        kind, content = msg["msg_type"], msg["content"]
        in_widget = self.output_hook_stack.get(msg["parent_header"].get("msg_id"))
        if kind not in _FIELDS:
            return None
        # nbclient would check each output against the schema, which takes longer than running a small cell.
        output = from_dict({"output_type": kind, **{name: content[name] for name in _FIELDS[kind]}})
        if in_widget:
            if kind == "error":  # An Output widget hides the error, and the kernel still replies "ok".
                outs.append(output)
            return super().output(outs, msg, display_id, cell_index)
        if self.clear_before_next_output:
            self.clear_before_next_output = False
            self.clear_output(outs, {**msg, "content": {}}, cell_index)
        buffer = self._running[cell_index].buffer
        kept: list[Any] = outs
        if kind == "stream":
            if not (earlier := buffer.output_to_extend(outs, content["name"])):
                outs.append(earlier := from_dict({**output, "text": ""}))
            buffer.extend(earlier, content["text"])
        elif not buffer.has_room(kept, output):
            buffer.keep_as_latest(kept, output)
        elif display_id:
            return super().output(outs, msg, display_id, cell_index)
        else:
            outs.append(output)
        return None

    def _unreadable(self, cell_index: int, error: Exception) -> None:
        note = {"name": "stderr", "text": f"[The kernel sent a message that cannot be read: {error!r}]\n"}
        message = {"msg_type": "stream", "content": note, "parent_header": {}}
        self.output(self.nb.cells[cell_index].outputs, message, None, cell_index)
