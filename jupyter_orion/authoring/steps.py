"""A run's record as the cells of an agent: what Save as sub-agent and Apply to definition both start from."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from jupyter_orion.notebook.cell import INJECTED, RESTART, SKIP, Cell, gaps_in
from jupyter_orion.notebook.run_notebook import NOTE, SUMMARY
from jupyter_orion.notebook.statements import Statement, join, split
from jupyter_orion.parameters.translators import LANGUAGES


def steps_of(cells: Sequence[Cell], language: str) -> tuple[list[Cell], list[str]]:
    """Everything that ran, in order, with the text and what the workflow has yet to get through; and any caveats."""
    steps: list[Cell] = []
    for cell in filter(_is_step, cells):
        if steps and cell.already_ran and steps[-1].is_head and steps[-1].whole_source == cell.already_ran:
            head = steps.pop()  # Nothing ran between a failure and its repair, so the cell is whole again.
            author = "model" if "model" in (head.author, cell.author) else cell.author
            cell = replace(cell, source=f"{head.source}\n{cell.source}", already_ran=head.already_ran, author=author)
        steps.append(replace(cell))
    caveats = gaps_in(cells)
    declaration = next((step for step in steps if "parameters" in step.tags), None)
    if declaration and language in LANGUAGES:
        written = [cell.source for cell in cells if cell.author == "author" and "parameters" not in cell.tags]
        caveats += _protect_parameters(declaration, steps[steps.index(declaration) + 1 :], written, language)
    return [step for step in steps if step.source.strip() or step.kind != "code"], caveats


def _is_step(cell: Cell) -> bool:
    is_this_runs_values = INJECTED in cell.tags and cell.author != "model"
    if is_this_runs_values or not {NOTE, SUMMARY}.isdisjoint(cell.tags):
        return False
    is_unused_part = cell.state == "pending" and not cell.retired and not {"parameters", SKIP}.isdisjoint(cell.tags)
    return cell.kind != "code" or cell.is_users or cell.took_effect or cell.required or is_unused_part


def _protect_parameters(declaration: Cell, later: list[Cell], by_author: list[str], language: str) -> list[str]:
    """Change the steps so that none overrides a value that the user passes. Returns what could not be changed."""
    try:
        names = {parameter.name for parameter in LANGUAGES[language].parameters(declaration.source)}
    except (SyntaxError, ValueError, RecursionError):
        return []
    authors = {statement.key for source in by_author for statement in split(source)}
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
                assigned = statement.binds & names if may_override and statement.key not in authors else set()
                if assigned and _is_plain_assignment(statement):
                    kept += _as_default(statement, declaration, is_used=bool(assigned & used))
                else:
                    overridden |= assigned
                    kept.append(statement)
                used |= statement.reads | statement.updates
            step.source = step.source if kept == statements else join(kept)
        caveats += [f"{step.name} sets the parameter {name}, whatever value is passed." for name in sorted(overridden)]
    return caveats


def _is_plain_assignment(statement: Statement) -> bool:
    match statement.node:
        case ast.Assign(targets=[ast.Name()]) | ast.AnnAssign(target=ast.Name(), value=ast.expr()):
            return True
    return False


def _as_default(statement: Statement, declaration: Cell, *, is_used: bool) -> list[Statement]:
    """Make the assigned value the parameter's default; or, where that would change an earlier step, a fallback."""
    (name,) = statement.binds
    declared = split(declaration.source)
    index = max(i for i, other in enumerate(declared) if name in other.binds and _is_plain_assignment(other))
    old, new = (ast.unparse(getattr(one.node, "value")) for one in (declared[index], statement))  # noqa: B009
    if old == new:
        return []
    if is_used or statement.reads or statement.is_magic:
        return [replace(statement, code=f"if {name} == {old}:  # No other value was passed\n    {statement.code}")]
    declared[index] = replace(declared[index], code=f"{declared[index].code.partition('=')[0].rstrip()} = {new}")
    declaration.source, declaration.author = join(declared), "model"
    return []
