"""Finds the names that checks and steps rely on, which a model's code may therefore not set."""

import ast
import builtins
import re
from collections.abc import Sequence

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.tags import CHECK, SKIP
from jupyter_orion.errors import ToolError
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.notebook.run_notebook import RunNotebook
from jupyter_orion.notebook.statements import Statement, split
from jupyter_orion.parameters.assigned_names import assigned_names
from jupyter_orion.parameters.translators import LANGUAGES

_SETS_ANY_NAME = re.compile(
    r"\b(?:globals|locals|vars|exec|assign)\(|\b(?:global|user_ns|__main__)\b|\bimport \*|<<-|%(?:time|capture|run)"
)
_SETS_A_NUMBER = re.compile(r"^([A-Za-z][\w.]*) *(?:<-|=) *-?[\d.]+L? *(?:#.*)?$", re.MULTILINE)
_PURE = set(dir(builtins)) - {"open", "input", "eval", "exec", "__import__"}


def require_same_thresholds(source: str, replaced: Cell | None, notebook: RunNotebook, definition: Definition) -> None:
    """Raise ToolError if a model's code sets a threshold, or changes data that has passed a check."""
    gates = [cell for cell in notebook.cells if SKIP not in cell.tags and (CHECK in cell.tags or cell.is_delegate)]
    is_under_way = notebook.outstanding() or any(gate.state == "pending" for gate in gates)
    if not (gates and is_under_way and definition.language in LANGUAGES):
        return
    language = definition.language
    by_author = [cell for cell in notebook.code if cell.author == "author" and CHECK not in cell.tags]
    parsed = {cell: split(cell.source) for cell in by_author if language == "python"}
    statements = [one for ones in parsed.values() for one in ones]
    given = {*(one.name for one in definition.parameters), *(step.variable for step in definition.steps)}
    fixed = _read_by(gates, statements) & (given | _constants(by_author, given, language))
    # A check that has passed runs again only if a cell above it does.
    passed = [gate for gate in gates if CHECK in gate.tags and gate.state == "ok" and not _is_above(replaced, gate)]
    checked = {name for cell in by_author if cell.state == "ok" for name in _set_by(cell.source, language)}
    to_mend = {name for cell in by_author if cell.state == "failed" for name in _set_by(cell.source, language)}
    fixed |= (_read_by(passed, []) & checked) - to_mend

    unchanged = [one for cell, ones in parsed.items() if "parameters" not in cell.tags for one in ones]
    new = _without(source, unchanged) if language == "python" else source
    if names := sorted(fixed if _SETS_ANY_NAME.search(new) else fixed & _set_by(new, language)):
        raise ToolError(
            f"Nothing ran. A check or a step relies on {', '.join(names)}, so you may not change that. "
            "Mend the statement that failed, with names of your own for anything else."
        )


def _read_by(gates: Sequence[Cell], statements: Sequence[Statement]) -> set[str]:
    """The names in the gates, and in the statements that lead to those."""
    read = {name for gate in gates for name in _words(gate.source)}
    while more := {name for one in statements if _written(one) & read for name in _words(one.code)} - read:
        read |= more
    return read


def _constants(cells: Sequence[Cell], given: set[str], language: str) -> set[str]:
    """The functions, and the names that get their values from literals and parameters alone."""
    if language != "python":
        return {name for cell in cells for name in _SETS_A_NUMBER.findall(cell.source)}
    constants, others = set(given), set[str]()
    for cell in cells:
        for index, one in enumerate(split(cell.source)):
            is_definition = isinstance(one.node, ast.FunctionDef | ast.ClassDef)
            is_constant = is_definition or one.effects.reads <= (constants - others) | _PURE
            has_failed = cell.state == "failed" and index == 0
            (constants if is_constant and not has_failed else others).update(_written(one))
    return constants - others


def _set_by(source: str, language: str) -> set[str]:
    if language == "python":
        return {name for one in split(source) for name in _written(one)}
    return set(assigned_names(source, language))


def _without(source: str, known: Sequence[Statement]) -> str:
    keys = {one.key for one in known}
    return "\n".join(one.code for one in split(source) if one.key not in keys)


def _written(statement: Statement) -> set[str]:
    return statement.effects.binds | statement.effects.updates


def _words(source: str) -> set[str]:
    return {*re.findall(r"\w+", source), *re.findall(r"[\w.]+", source)}  # A name in R may hold dots.


def _is_above(cell: Cell | None, other: Cell) -> bool:
    return cell is not None and 0 < (cell.number or 0) < (other.number or 0)
