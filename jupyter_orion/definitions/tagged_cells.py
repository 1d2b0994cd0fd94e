"""Reads the cells that make agents compose: those tagged `delegate`, `outputs` and `check`."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jupyter_orion.definitions.reader import tags_of
from jupyter_orion.definitions.steps import LINE, WorkflowStep, read_steps
from jupyter_orion.definitions.tags import CHECK, DELEGATE, OUTPUTS, SKIP
from jupyter_orion.errors import DefinitionError
from jupyter_orion.parameters.assigned_names import assigned_names
from jupyter_orion.parameters.translators import LANGUAGES

Cells = list[dict[str, Any]]


def steps_in(cells: Cells) -> list[WorkflowStep]:
    return [step for number, source in _tagged(cells, DELEGATE, "raw") for step in read_steps(source, number)]


def outputs_in(cells: Cells, language: str) -> list[str]:
    names: list[str] = []
    for number, source in _tagged(cells, OUTPUTS, "code"):
        if language not in LANGUAGES:
            raise DefinitionError(f"Cell {number} is tagged outputs, but only Python, R and bash agents have them.")
        try:
            names += assigned_names(source, language)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise DefinitionError(f"Cell {number} is tagged outputs, but is not plain Python: {error}.") from None
    return list(dict.fromkeys(names))


def tag_warnings(cells: Cells, language: str) -> Iterator[str]:
    """What looks like a gate, an output or a step, and would not work as one."""
    for number, source in _tagged(cells, CHECK, "code"):
        with suppress(SyntaxError, ValueError, RecursionError):
            body = ast.parse(source).body if language == "python" else []
            if any(isinstance(one, ast.Expr) and isinstance(one.value, ast.Compare | ast.BoolOp) for one in body[:-1]):
                yield f"Cell {number} is a check, but a comparison above its last line never fails. Assert it."
    for number, source in _tagged(cells, OUTPUTS, "code"):
        if not assigned_names(source, language):
            yield f"Cell {number} is tagged outputs, but assigns no name. Write a line such as rows = len(df)."
    for number, cell in enumerate(cells, 1):
        if cell["cell_type"] == "raw" and not tags_of(cell) and LINE.match(cell["source"].strip()):
            yield f"Cell {number} names an agent, but runs it only if the cell is tagged delegate."


def _tagged(cells: Cells, tag: str, kind: str) -> Iterator[tuple[int, str]]:
    for number, cell in enumerate(cells, 1):
        if tag in tags_of(cell) and SKIP not in tags_of(cell) and cell["source"].strip():
            if cell["cell_type"] == kind:
                yield number, cell["source"]
            elif tag == DELEGATE or cell["cell_type"] == "raw":  # Text may have such a tag as a label.
                raise DefinitionError(f"Cell {number} is tagged {tag}, so it must be a {kind} cell. Change its type.")
