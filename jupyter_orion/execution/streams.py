"""Collects printed text as a terminal would show it, in bounded memory."""

import re
from collections.abc import Sequence

from jupyter_orion.execution.outputs import Output
from jupyter_orion.text import omission

KEPT_AT_EACH_END = 1_000_000
_MAX_SEPARATE_OUTPUTS = 500


class Streams:
    """The printed text of one cell."""

    def __init__(self) -> None:
        self._characters = 0
        self._omitted: dict[str, int] = {}

    def output_to_extend(self, outputs: Sequence[Output], name: str) -> Output | None:
        """The last output if it is this stream's. In a flood, streams no longer interleave."""
        flooded = self._characters > KEPT_AT_EACH_END or len(outputs) > _MAX_SEPARATE_OUTPUTS
        candidates = reversed(outputs) if flooded else outputs[-1:]
        return next((output for output in candidates if output.get("name") == name), None)

    def extend(self, output: Output, text: str) -> None:
        self._characters += len(text)
        earlier, newline, last_line = output["text"].rpartition("\n")
        if "\r" in text or "\b" in text or last_line.endswith("\r"):
            merged = earlier + newline + "\n".join(map(_overwritten, (last_line + text).split("\n")))
            merged = merged[: len(earlier)] + merged[len(earlier) :].replace("\r\n", "\n")
        else:
            merged = output["text"] + text
        output["text"] = self._capped(output["name"], merged)

    def _capped(self, name: str, text: str) -> str:
        if len(text) <= 3 * KEPT_AT_EACH_END:
            return text
        before = self._omitted.get(name, 0)
        old_note = len(omission(before)) if before else 0
        self._omitted[name] = before + len(text) - old_note - 2 * KEPT_AT_EACH_END
        return text[:KEPT_AT_EACH_END] + omission(self._omitted[name]) + text[-KEPT_AT_EACH_END:]


def _overwritten(line: str) -> str:
    """A trailing carriage return is kept, because the next message decides what it means."""
    shown = ""
    for piece in line.split("\r"):
        if "\b" in piece:
            piece = _backspaced(piece)
        shown = piece + shown[len(piece) :]
    return shown + "\r" if line.endswith("\r") else shown


def _backspaced(text: str) -> str:
    shown = ""
    for piece in re.split("(\b+)", text):
        shown = shown[: -len(piece)] if piece.startswith("\b") else shown + piece
    return shown
