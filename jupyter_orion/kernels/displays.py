"""Collects a cell's rich outputs in bounded memory."""

from jupyter_orion import limits
from jupyter_orion.notebook.outputs import Output, data_size, display
from jupyter_orion.utils.text import plural


class Displays:
    """Past the limits, a cell keeps its first outputs, a note, and its latest output."""

    def __init__(self) -> None:
        self._characters = 0
        self._left_out = 0
        self._updates: dict[str, int] = {}
        self._note_at: int | None = None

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
