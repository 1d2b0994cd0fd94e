"""Takes out of a repair the statements that the failed cell had already run."""

import ast
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import product

from jupyter_orion.errors import ToolError
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.notebook.effects import draws, overlap
from jupyter_orion.notebook.statements import Statement, join, split
from jupyter_orion.utils.text import shorten

_ALIKE = 0.75


def remaining(source: str, failed: Cell, on_kernel: Sequence[Cell], *, is_new_cell: bool = False) -> str:
    """The part of `source` that still has to run. `on_kernel` are the cells that have run, `failed` among them.

    A statement does run again where its result is out of date or gone. Raises ToolError if that would apply a change
    twice.
    """
    done, unrun, new = split(failed.already_ran), split(failed.source), split(source)
    repeated = _repeated(new, done, unrun)
    resent = {new[index].key for index in repeated}
    # The new code was written as if these changes had not been made.
    unexpected = [statement for statement in done if statement.key not in resent]
    if len(new) > 1 or not is_new_cell:
        _refuse_reworded(new, unexpected, done, unrun)
    if not repeated or (is_new_cell and not _is_second_attempt(new, repeated, done)):
        return source
    since = on_kernel[on_kernel.index(failed) + 1 :]
    between = [statement for cell in since if cell.state == "ok" for statement in split(cell.source)]
    unexpected += (between if is_new_cell else []) + (unrun[:1] if failed.is_partial else [])
    stale = {name for statement in unexpected for name in statement.effects.updates | statement.effects.binds}
    changed = {name for statement in done for name in statement.effects.updates}
    _add_reads_of_functions(
        new, [*(one for cell in on_kernel if "def" in cell.source for one in split(cell.source)), *new]
    )
    kept = _to_run(new, repeated, between, changed, stale)
    return source if len(kept) == len(new) else join(kept)


def _to_run(
    new: list[Statement], repeated: set[int], between: list[Statement], changed: set[str], stale: set[str]
) -> list[Statement]:
    """The statements of `new` that have to run.

    `changed` are the variables that the failed cell updated. Those in `stale` are set again, where `new` sets them.
    """
    written = {place for statement in between for place in statement.effects.written}
    fresh = {name for one in between if not one.effects.reads & changed for name in one.effects.binds}
    kept: list[Statement] = []
    for index, statement in enumerate(new):
        effects = statement.effects
        if index in repeated:
            inputs = {place for place in effects.read if not overlap([place], effects.written)}
            if not (
                effects.binds & stale or effects.updates & fresh or overlap(inputs, written) or draws(statement.node)
            ):
                continue
            later = [new[other].effects for other in repeated if other > index]
            later_changes = (place for one in later for place in one.written if place[0] in one.accumulates)
            if twice := (effects.accumulates | overlap(inputs, later_changes)) - fresh:
                if twice - stale:
                    return _to_run(new, repeated, between, changed, stale | twice)
                raise _changes_twice(statement, twice)
        kept.append(statement)
        written |= effects.written
        is_alias = isinstance(getattr(statement.node, "value", None), ast.Name)
        if (index in repeated and not is_alias) or not (effects.reads | (effects.binds if is_alias else set())) & (
            changed - fresh
        ):
            fresh |= effects.binds
    return kept


def _add_reads_of_functions(statements: list[Statement], earlier: list[Statement]) -> None:
    """Count what the notebook's own functions read as read by the statements that call them."""
    functions = {one.node.name: one.effects for one in earlier if isinstance(one.node, ast.FunctionDef)}
    for effects in (statement.effects for statement in statements):
        seen: set[str] = set()
        while called := ({name for name, _ in effects.read} & functions.keys()) - seen:
            effects.read = effects.read.union(*(functions[name].read for name in called))
            seen |= called


def _refuse_reworded(
    new: list[Statement], left_out: list[Statement], done: list[Statement], unrun: list[Statement]
) -> None:
    """Raise ToolError if `new` has another version of a change that has been made, and so would build on its result."""
    set_afresh = {name for statement in new for name in statement.effects.binds}
    known = {statement.key for statement in (*done, *unrun)}
    for statement, old in product((one for one in new if one.key not in known), left_out):
        if twice := overlap(statement.effects.read, old.effects.written) & old.effects.accumulates - set_afresh:
            has_same_numbers = twice & statement.effects.accumulates and _numbers(old) == _numbers(statement) != set()
            if has_same_numbers or _likeness(statement, old) > max(
                [_ALIKE, *(_likeness(statement, one) for one in unrun)]
            ):
                raise _changes_twice(old, twice)


def _likeness(one: Statement, other: Statement) -> float:
    return SequenceMatcher(None, one.code[:500], other.code[:500], autojunk=False).ratio()


def _numbers(statement: Statement) -> set[object]:
    """The numbers in a statement, apart from 0 and 1, which unrelated statements share."""
    values = (node.value for node in ast.walk(statement.node) if isinstance(node, ast.Constant))
    return {value for value in values if type(value) in (int, float) and value not in (0, 1)}


def _changes_twice(statement: Statement, names: set[str]) -> ToolError:
    return ToolError(
        f"Nothing ran. `{shorten(statement.code, 80)}` has run already, and starting again from there would change "
        f"{', '.join(sorted(names))} a second time. Send code that goes on from the failure, or restart_notebook."
    )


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
    return len(repeated) < len(new) and (repeats_all or any(new[index].effects.updates for index in repeated))
