"""Collects printed text as a terminal would show it, in bounded memory."""

import re
from collections.abc import Sequence

from jupyter_orion.notebook.outputs import Output
from jupyter_orion.utils.text import omission, redact

KEPT_AT_EACH_END = 1_000_000
_MAX_SEPARATE_OUTPUTS = 500


class Streams:
    """The printed text of one cell."""

    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = secrets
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
        # Each message has been searched for keys, but one may have come in pieces.
        if any(secret in merged[-len(text) - len(secret) :] for secret in self._secrets):
            merged = redact(merged, self._secrets)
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
    for piece in reversed(line.split("\r")):
        shown += _backspaced(piece)[len(shown) :]
    return shown + "\r" if line.endswith("\r") else shown


def _backspaced(text: str) -> str:
    if "\b" not in text:
        return text
    shown: list[str] = []
    for piece in re.split("(\b+)", text):
        if piece.startswith("\b"):
            del shown[-len(piece) :]
        else:
            shown += piece
    return "".join(shown)
