"""Collects the outputs of one cell in bounded memory."""

import re
from collections.abc import Sequence

from jupyter_orion import limits
from jupyter_orion.notebook.outputs import Output, data_size, display
from jupyter_orion.utils.text import omission, plural, redact

KEPT_AT_EACH_END = 1_000_000
_MAX_SEPARATE_OUTPUTS = 500


class OutputBuffer:
    """Keeps a flood of output within the limits.

    Printed text is merged as a terminal shows it, and keeps its start and its end. Of other outputs, the first ones
    and the latest are kept, with a note between them.
    """

    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = secrets
        self._printed = 0
        self._omitted: dict[str, int] = {}
        self._characters = 0
        self._left_out = 0
        self._updates: dict[str, int] = {}
        self._note_at: int | None = None

    def output_to_extend(self, outputs: Sequence[Output], name: str) -> Output | None:
        """Return the output that new text of the stream `name` is appended to, or None to start a new one.

        That is the last output, if it is of this stream. After very much output, it is this stream's latest one.
        """
        flooded = self._printed > KEPT_AT_EACH_END or len(outputs) > _MAX_SEPARATE_OUTPUTS
        candidates = reversed(outputs) if flooded else outputs[-1:]
        return next((output for output in candidates if output.get("name") == name), None)

    def extend(self, output: Output, text: str) -> None:
        self._printed += len(text)
        earlier, newline, last_line = output["text"].rpartition("\n")
        if "\r" in text or "\b" in text or last_line.endswith("\r"):
            merged = earlier + newline + "\n".join(map(_overwritten, (last_line + text).split("\n")))
            merged = merged[: len(earlier)] + merged[len(earlier) :].replace("\r\n", "\n")
        else:
            merged = output["text"] + text
        # Each message has been redacted already, but a secret may be split between messages.
        if any(secret in merged[-len(text) - len(secret) :] for secret in self._secrets):
            merged = redact(merged, self._secrets)
        output["text"] = self._capped(output["name"], merged)

    def has_room(self, outputs: list[Output], output: Output) -> bool:
        if not outputs:  # They were cleared.
            self._characters, self._left_out, self._note_at = 0, 0, None
        if len(outputs) >= limits.CELL_OUTPUTS or self._characters >= limits.CELL_OUTPUT_CHARACTERS:
            return False
        self._characters += data_size(output)
        return True

    def may_update(self, display_id: str, output: Output) -> bool:
        if display_id not in self._updates and self._characters >= limits.CELL_OUTPUT_CHARACTERS:
            return False
        before, self._updates[display_id] = self._updates.get(display_id, 0), data_size(output)
        self._characters += self._updates[display_id] - before
        return True

    def keep_as_latest(self, outputs: list[Output], output: Output) -> None:
        if self._note_at is None:
            self._note_at = len(outputs)
            outputs.append(output)
            return
        self._left_out += 1
        note = display({"text/plain": f"[… {plural(self._left_out, 'output')} left out …]"})
        outputs[self._note_at : self._note_at + min(2, self._left_out)] = [note, output]

    def _capped(self, name: str, text: str) -> str:
        if len(text) <= 3 * KEPT_AT_EACH_END:
            return text
        before = self._omitted.get(name, 0)
        old_note = len(omission(before)) if before else 0
        self._omitted[name] = before + len(text) - old_note - 2 * KEPT_AT_EACH_END
        return text[:KEPT_AT_EACH_END] + omission(self._omitted[name]) + text[-KEPT_AT_EACH_END:]


def _overwritten(line: str) -> str:
    """Apply carriage returns and backspaces as a terminal would.

    A trailing carriage return is kept, because the next message may start with a newline.
    """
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
