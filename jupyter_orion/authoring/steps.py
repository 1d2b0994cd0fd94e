"""A run's record as the cells of an agent: what Save as sub-agent and Apply to definition both start from."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from jupyter_orion.definitions.tags import SKIP
from jupyter_orion.notebook.cell import INJECTED, OUTSIDE, RESTART, STEP_OUTPUTS, Cell, gaps_in
from jupyter_orion.notebook.effects import draws
from jupyter_orion.notebook.run_notebook import NOTE, SUMMARY
from jupyter_orion.notebook.statements import Statement, join, split
from jupyter_orion.parameters.translators import LANGUAGES
from jupyter_orion.utils.text import REDACTED


def steps_of(cells: Sequence[Cell], language: str) -> tuple[list[Cell], list[str]]:
    """Everything that ran, in order, with the text and what the workflow has yet to get through; and any caveats."""
    steps: list[Cell] = []
    for cell in filter(_is_step, cells):
        if steps and _is_continued(steps[-1], cell):
            head = steps.pop()  # Nothing ran between a failure and its repair, so the cell is whole again.
            author = "model" if "model" in (head.author, cell.author) else cell.author
            cell = replace(cell, source=f"{head.source}\n{cell.source}", already_ran=head.already_ran, author=author)
        steps.append(replace(cell))
    caveats = gaps_in(cells)
    caveats += [f"{step.name} has {REDACTED} where a secret stood." for step in steps if REDACTED in step.source]
    outside = (step for step in steps if OUTSIDE in step.tags)
    caveats += [f"{step.name} ran outside the sandbox, and would be refused in it. Leave it out." for step in outside]
    declaration = next((step for step in steps if "parameters" in step.tags), None)
    if declaration and language in LANGUAGES:
        caveats += _protect_parameters(declaration, steps[steps.index(declaration) + 1 :], cells, language)
    return [step for step in steps if step.source.strip() or step.kind != "code"], caveats


def _is_continued(head: Cell, cell: Cell) -> bool:
    """Whether the two halves of a failed cell can be joined. The second draws a figure afresh, so not after one."""
    is_rest = head.is_head and head.whole_source == cell.already_ran
    return is_rest and not any(draws(statement.node) for statement in split(head.source))


def _is_step(cell: Cell) -> bool:
    is_this_runs_values = (INJECTED in cell.tags and cell.author != "model") or STEP_OUTPUTS in cell.tags
    if is_this_runs_values or not {NOTE, SUMMARY}.isdisjoint(cell.tags):
        return False
    is_unused_part = cell.state == "pending" and not cell.retired and not {"parameters", SKIP}.isdisjoint(cell.tags)
    return cell.kind != "code" or cell.is_users or cell.took_effect or cell.required or is_unused_part


def _protect_parameters(declaration: Cell, later: list[Cell], cells: Sequence[Cell], language: str) -> list[str]:
    """Change the steps so that none overrides a value that the user passes. Returns what could not be changed."""
    try:
        names = {parameter.name for parameter in LANGUAGES[language].parameters(declaration.source)}
    except SyntaxError, ValueError, RecursionError:
        return []
    by_author = (cell for cell in cells if cell.author == "author" and "parameters" not in cell.tags)
    authors = {statement.key for cell in by_author for statement in split(cell.source)}
    injected = [one for cell in cells if INJECTED in cell.tags and cell.author != "model" for one in split(cell.source)]
    used: set[str] = set()
    caveats = []
    for step in (step for step in later if step.kind == "code"):
        may_override = step.author == "model" or "parameters" in step.tags
        step.metadata = {"tags": [tag for tag in step.tags if tag not in ("parameters", INJECTED)]}
        overridden: set[str] = set()
        if language != "python":
            overridden = names & {p.name for p in LANGUAGES[language].parameters(step.source) if may_override}
        elif RESTART in step.tags:
            step.source = step.source.replace("%reset -f", f"%reset_selective -f ^(?!({'|'.join(sorted(names))})$)")
        else:
            statements, kept = split(step.source), []
            for statement in statements:
                assigned = statement.effects.binds & names if may_override and statement.key not in authors else set()
                if assigned and _is_plain_assignment(statement):
                    kept += _as_default(statement, declaration, injected, is_used=bool(assigned & used))
                else:
                    overridden |= assigned
                    kept.append(statement)
                used |= statement.effects.reads | statement.effects.updates
            step.source = step.source if kept == statements else join(kept)
        caveats += [f"{step.name} sets the parameter {name}, whatever value is passed." for name in sorted(overridden)]
    return caveats


def _is_plain_assignment(statement: Statement) -> bool:
    match statement.node:
        case ast.Assign(targets=[ast.Name()]) | ast.AnnAssign(target=ast.Name(), value=ast.expr()):
            return True
    return False


def _as_default(
    statement: Statement, declaration: Cell, injected: list[Statement], *, is_used: bool
) -> list[Statement]:
    """Make the assigned value the parameter's default, and return the statements that stay in its place.

    Where it corrected a value that was passed, or an earlier step used the old one, it replaces only that value.
    """
    (name,) = statement.effects.binds
    declared = split(declaration.source)
    index = max(i for i, other in enumerate(declared) if name in other.effects.binds and _is_plain_assignment(other))
    passed = next((other for other in injected if name in other.effects.binds and _is_plain_assignment(other)), None)
    old, new = (ast.unparse(getattr(one.node, "value")) for one in (passed or declared[index], statement))  # noqa: B009
    if old == new:
        return []
    if passed or is_used or statement.effects.reads or statement.is_magic:
        return [replace(statement, code=f"if {name} == {old}:  # Any other value is kept\n    {statement.code}")]
    declared[index] = replace(declared[index], code=f"{declared[index].code.partition('=')[0].rstrip()} = {new}")
    declaration.source, declaration.author = join(declared), "model"
    return []
