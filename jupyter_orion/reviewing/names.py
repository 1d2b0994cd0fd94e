"""Follows a notebook's names from cell to cell, with pyflakes."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pyflakes import checker, messages

from jupyter_orion.findings import Finding, code
from jupyter_orion.reviewing.flow import GIVEN_BY_IPYTHON, as_python


@dataclass(frozen=True)
class CodeCell:
    number: int
    source: str
    count: int | None
    outputs: list[dict[str, Any]]


def name_findings(cells: list[CodeCell]) -> Iterator[Finding]:
    script, starts, parsed = ast.Module([], []), [], []
    defined: dict[int, set[str]] = {}
    line = 1
    for cell in cells:
        python = as_python(cell.source)
        try:
            tree = ast.parse(python)
        except (SyntaxError, ValueError) as error:
            yield Finding(92, f"Cell {cell.number} is not valid Python: {getattr(error, 'msg', error)}.")
            continue
        script.body += ast.increment_lineno(tree, line - 1).body
        defined[cell.number] = set(checker.Checker(tree, builtins=()).deadScopes[-1])
        starts.append(line)
        parsed.append(cell)
        line += python.count("\n") + 1

    def cell_at(line_number: int) -> CodeCell:
        return parsed[bisect_right(starts, line_number) - 1]

    checked = checker.Checker(script, builtins=GIVEN_BY_IPYTHON)
    bindings: dict[str, Any] = dict(checked.deadScopes[-1])
    # pyflakes cannot see the names that a shell escape or a magic uses, or that %run defines.
    magics = " ".join(re.findall(r"^\s*(?:\w+\s*=\s*)?[%!].*", "\n".join(c.source for c in cells), re.MULTILINE))
    in_magics = set(re.findall(r"\w+", " ".join([magics, *(c.source for c in cells if c.source.startswith("%%"))])))
    in_magics |= set(re.findall(r"@(\w+)", " ".join(c.source for c in cells)))  # As in pandas' query.
    used = {node.id for node in ast.walk(script) if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store)}
    reported = set()
    unused_imports = []
    for message in sorted(checked.messages, key=lambda message: message.lineno):
        cell = cell_at(message.lineno)
        if isinstance(message, messages.UndefinedName) and (name := message.message_args[0]) not in reported:
            reported.add(name)
            later = next(
                (other for other in parsed if other.number > cell.number and name in defined[other.number]), None
            )
            yield _undefined(
                name, cell, later, may_be_run=bool(re.search(rf"%(run|store|pylab)\b|%%.*\b{name}\b", magics))
            )
        elif isinstance(message, messages.ImportStarUsed):
            yield Finding(
                42,
                f"Cell {cell.number} imports `*` from {code(message.message_args[0])}, hiding its names.",
            )
        elif isinstance(message, messages.UnusedImport) and not message.message_args[0].endswith("*"):
            unused_imports.append((message.message_args[0].split()[-1], cell))
    unused_names = [
        (name, cell_at(bindings[name].source.lineno))
        for name, binding in bindings.items()
        if isinstance(binding, checker.Assignment | checker.Definition)
        and not isinstance(binding, checker.Importation | checker.Builtin)
        and not (name in used or name.startswith("_"))
    ]
    for what, found in (("Imported", unused_imports), ("Defined", unused_names)):
        if listed := [f"{code(name)} (cell {cell.number})" for name, cell in found if name not in in_magics]:
            yield Finding(25, f"{what} but never used: {', '.join(listed)}.")


def _undefined(name: str, cell: CodeCell, later: CodeCell | None, *, may_be_run: bool) -> Finding:
    uses = f"Cell {cell.number} uses {code(name)}"
    if later:
        return Finding(90, f"{uses} before cell {later.number} defines it, so the notebook fails from top to bottom.")
    if may_be_run:
        return Finding(45, f"{uses}, which is undefined unless a magic defines it.")
    has_worked = cell.count is not None and not any(output.get("output_type") == "error" for output in cell.outputs)
    hidden_state = " It ran all the same, on hidden state from a cell since changed or deleted." if has_worked else ""
    return Finding(90, f"{uses}, which is undefined there.{hidden_state}")
