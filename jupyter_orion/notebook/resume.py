"""Takes out of a repair the statements that the failed cell had already run."""

from collections.abc import Sequence

from jupyter_orion.errors import ToolError
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.notebook.statements import Statement, join, split
from jupyter_orion.utils.text import shorten


def remaining(source: str, failed: Cell, since: Sequence[Cell], *, is_new_cell: bool = False) -> str:
    """The part of `source` that still has to run. `since` are the cells that have succeeded after `failed`.

    A statement does run again where its inputs have been given new values, or its result would be out of date.
    Raises ToolError if that would apply a change twice.
    """
    done, new = split(failed.already_ran), split(source)
    repeated = _repeated(new, done, split(failed.source))
    if not repeated or (is_new_cell and not _is_second_attempt(new, repeated, done)):
        return source
    between = [statement for cell in since for statement in split(cell.source)]
    keys = {new[index].key for index in repeated}
    # The new code was written as if these changes had not been made.
    unexpected = [statement for statement in done if statement.key not in keys] + (between if is_new_cell else [])
    stale = {name for statement in unexpected for name in statement.updates}
    changed = {name for statement in done for name in statement.updates}
    fresh = {name for statement in between if not statement.reads & changed for name in statement.binds}
    kept = []
    for index, statement in enumerate(new):
        if index in repeated:
            if not (statement.binds & stale or (statement.reads | statement.updates) & fresh):
                continue
            if twice := statement.updates - fresh:
                raise ToolError(
                    f"Nothing ran. `{shorten(statement.code, 80)}` has run already, and would change "
                    f"{', '.join(sorted(twice))} a second time. Send code that goes on from there, or restart_notebook."
                )
        kept.append(statement)
        if index in repeated or not statement.reads & (changed - fresh):
            fresh |= statement.binds
    return source if len(kept) == len(new) else join(kept)


def _repeated(new: list[Statement], done: list[Statement], unrun: list[Statement]) -> set[int]:
    """The positions in `new` of statements that have run, each matched at most once."""
    keys: list[object] = [statement.key for statement in new]
    if keys[: len(done)] != [statement.key for statement in done]:
        # A line may stand both above and below the failure, and the one below has not run.
        while keys and unrun and keys[-1] == unrun[-1].key:
            keys, unrun = keys[:-1], unrun[:-1]
    found = set()
    for statement in done:
        if statement.key in keys:
            found.add(index := keys.index(statement.key))
            keys[index] = None
    return found


def _is_second_attempt(new: list[Statement], repeated: set[int], done: list[Statement]) -> bool:
    """Whether a new cell is the failed one mended, and not another that merely shares a line with it."""
    repeats_all = sum(not new[index].is_import for index in repeated) == sum(not one.is_import for one in done)
    return len(repeated) < len(new) and (repeats_all or any(new[index].updates for index in repeated))
