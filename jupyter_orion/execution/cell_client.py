"""nbclient, given one cell at a time on a kernel that it does not own."""

import json
import logging
import re
from collections.abc import Callable, Sequence
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionComplete, DeadKernelError
from nbformat import NotebookNode, from_dict

from jupyter_orion.execution import outputs
from jupyter_orion.execution.cell import Cell
from jupyter_orion.execution.streams import Streams
from jupyter_orion.text import redact

_JSON_TYPE = re.compile(r"application/(.*\+)?json")
_FIELDS = {
    "stream": ("name", "text"),
    "display_data": ("data", "metadata"),
    "execute_result": ("data", "metadata", "execution_count"),
    "error": ("ename", "evalue", "traceback"),
}
# What nbclient would log, such as a dead kernel, is reported on the run instead.
_QUIET = logging.Logger("jupyter_orion.nbclient", logging.CRITICAL)


class CellClient(NotebookClient):
    """Its notebook only ever grows at the end, as nbclient tracks display handles by cell index."""

    def __init__(self, manager: AsyncKernelManager, client: AsyncKernelClient, secrets: Sequence[str]) -> None:
        super().__init__(from_dict({"cells": [], "metadata": {}}), manager, allow_errors=True, log=_QUIET)
        self.kc = client
        self.iopub_timeout = 60
        self.on_cell_executed = self._keep_reply
        self._secrets = secrets
        self._cells: list[Cell] = []
        self._streams = Streams()
        self._on_output: Callable[[Cell], None] = lambda cell: None
        self._reply: dict[str, Any] | None = None

    async def run(self, cell: Cell, on_output: Callable[[Cell], None]) -> dict[str, Any] | None:
        """The content of the kernel's reply, or None if the kernel died."""
        node = from_dict({"cell_type": "code", "source": cell.source, "metadata": {}, "outputs": []})
        self.nb.cells.append(node)
        self._cells.append(cell)
        self._streams, self._on_output, self._reply = Streams(), on_output, None
        try:
            await self.async_execute_cell(node, len(self._cells) - 1)
        except DeadKernelError:
            return None
        finally:
            cell.outputs = node.outputs
            cell.execution_count = node.get("execution_count")
            cell.metadata["execution"] = node.metadata.get("execution", {})
        return self._reply

    def widgets(self) -> dict[str, Any] | None:
        self.set_widgets_metadata()
        state: dict[str, Any] | None = self.nb.metadata.get("widgets")
        return state

    def _keep_reply(self, execute_reply: dict[str, Any], **_: Any) -> None:
        self._reply = self._redacted(execute_reply["content"])

    def process_message(self, msg: dict[str, Any], cell: NotebookNode, cell_index: int) -> None:
        self._cells[cell_index].outputs = cell.outputs
        try:
            content = _well_formed(msg["msg_type"], self._redacted(msg["content"]))
            super().process_message({**msg, "content": content}, cell, cell_index)
        except CellExecutionComplete:
            raise
        except Exception as error:
            note = f"[The kernel sent a {msg['msg_type']} message that cannot be read: {error!r}]\n"
            cell.outputs.append(from_dict(outputs.stream("stderr", note)))
            content = {}
        display_id = (content.get("transient") or {}).get("display_id", "")
        for index in {cell_index, *self._display_id_map.get(display_id, ())}:
            self._on_output(self._cells[index])

    def output(
        self, outs: list[NotebookNode], msg: dict[str, Any], display_id: str | None, cell_index: int
    ) -> NotebookNode | None:
        kind, content = msg["msg_type"], msg["content"]
        in_widget = self.output_hook_stack.get(msg["parent_header"].get("msg_id"))
        if kind not in _FIELDS:
            return None
        if kind == "error" and in_widget:
            # An Output widget swallows the error, and the reply says that all went well.
            outs.append(from_dict({"output_type": "error", **content}))
        if in_widget or display_id:
            return super().output(outs, msg, display_id, cell_index)
        if self.clear_before_next_output:
            self.clear_before_next_output = False
            self.clear_output(outs, {**msg, "content": {}}, cell_index)
        # nbclient would check each output against the schema, which takes longer than running a small cell.
        output: Any = {"output_type": kind, **{name: content[name] for name in _FIELDS[kind]}}
        if kind != "stream":
            outs.append(from_dict(output))
        elif earlier := self._streams.output_to_extend(outs, content["name"]):
            self._streams.extend(earlier, content["text"])
        else:
            outs.append(from_dict({**output, "text": ""}))
            self._streams.extend(outs[-1], content["text"])
        return None

    def _redacted(self, value: Any) -> Any:
        if not self._secrets:
            return value
        if isinstance(value, dict):
            return {key: self._redacted(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._redacted(item) for item in value]
        return redact(value, self._secrets) if isinstance(value, str) else value


def _well_formed(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    """JupyterLab shows outputs that nbformat's schema refuses, so bend them to fit it."""
    if kind == "stream":
        return {"name": str(content.get("name", "stdout")), "text": _string(content.get("text", ""))}
    if kind == "error":
        traceback = content.get("traceback") or []
        return {
            "ename": str(content.get("ename", "Error")),
            "evalue": str(content.get("evalue", "")),
            "traceback": [str(line) for line in traceback] if isinstance(traceback, list) else [str(traceback)],
        }
    if kind in ("display_data", "execute_result", "update_display_data"):
        bundle = content.get("data") or {}
        data = {key: value if _JSON_TYPE.fullmatch(key) else _string(value) for key, value in bundle.items()}
        metadata = content.get("metadata")
        count = {"execution_count": content.get("execution_count")} if kind == "execute_result" else {}
        return {**content, **count, "data": data, "metadata": metadata if isinstance(metadata, dict) else {}}
    return content


def _string(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "".join(value)
    return value if isinstance(value, str) else json.dumps(value)
