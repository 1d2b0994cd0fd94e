"""Makes a new definition of a run or of any notebook."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from jupyter_orion.authoring.steps import steps_of
from jupyter_orion.definitions.definition import GENERAL, Definition
from jupyter_orion.definitions.header import read_header
from jupyter_orion.definitions.parser import is_parameters_cell
from jupyter_orion.definitions.reader import NotebookFile
from jupyter_orion.definitions.scaffold import code_cell, header_cells
from jupyter_orion.errors import WrongCall
from jupyter_orion.events import BaseSchema
from jupyter_orion.notebook.cell import RECORD, RESTART, Cell, cells_from_json
from jupyter_orion.parameters.parameter import Parameter
from jupyter_orion.utils.text import as_object

# These would compete with the agent that they came from.
_NOT_INHERITED = ("keywords", "examples", "archived")
# This becomes a cell of the new agent, which its author reads and edits.
_ORIGINAL_FOLDER = """# Work where the notebook was
import os

_workspace = os.getcwd()
os.chdir({folder!r})


def _located(path, folder):
    is_local = isinstance(path, (str, os.PathLike)) and path and "://" not in str(path)
    return type(path)(os.path.join(folder, os.path.expanduser(path))) if is_local else path"""


class Step(BaseSchema):
    id: str
    label: str
    source: str


class SavePreview(BaseSchema):
    """The code that an agent saved from a run would have."""

    language: str
    steps: list[Step]
    caveats: list[str]


def as_definition(
    notebook: NotebookFile, name: str, description: str, *, is_agent: bool, leave_out: Collection[str] = ()
) -> dict[str, Any]:
    """A new definition with the notebook's steps, apart from the ids in `leave_out`.

    `is_agent` says that the notebook opens with a definition's header. A run's notebook records that itself.
    """
    ran_as = as_object(notebook.metadata.get(RECORD)).get("agent")
    steps, _ = steps_of(cells_from_json(notebook.cells), notebook.language)
    options = as_object(as_object(notebook.metadata.get("orion")).get("subagent"))
    for unknown in set(leave_out) - {step.id for step in steps}:
        raise WrongCall(f"There is no cell {unknown} to leave out.")
    prompt = None
    if is_agent or ran_as:
        header = read_header(notebook.cells)
        leave_out = {*leave_out, *(cell["id"] for cell in notebook.cells[: header.cells[-1] + 1])}
        if ran_as == GENERAL:
            options = {}
        else:
            description, prompt = description or header.description, header.system_prompt
    kept = [_saved(step) for step in steps if step.id not in leave_out]
    inherited = {key: value for key, value in options.items() if key not in _NOT_INHERITED}
    if as_object(notebook.metadata.get(RECORD)).get("sandbox"):
        inherited["sandbox"] = True
    metadata = {key: notebook.metadata[key] for key in ("kernelspec", "language_info") if key in notebook.metadata}
    for cell in (cell for cell in kept if cell["id"] in ("title", "description", "system-prompt")):
        cell["id"] += "-2"
    return {
        "cells": [*header_cells(name, description, prompt), *kept],
        "metadata": metadata | {"orion": {"subagent": inherited | {"run": "all"}}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def _saved(cell: Cell) -> dict[str, Any]:
    if cell.kind == "code":
        return code_cell(cell.id, cell.source, [tag for tag in cell.tags if tag != RESTART])
    return cell.to_json() | {"metadata": {"tags": cell.tags} if cell.is_delegate else {}}


def preview_of(notebook: NotebookFile) -> SavePreview:
    steps, caveats = steps_of(cells_from_json(notebook.cells), notebook.language)
    code = [
        Step(id=step.id, label=step.label, source=step.source) for step in steps if step.runnable or step.is_delegate
    ]
    return SavePreview(language=notebook.language, steps=code, caveats=caveats)


def keep_folder(definition: dict[str, Any], workspace: Path, folder: str, agent: Definition) -> None:
    """Add the cells that make the notebook's own paths start from its folder, and given ones from the workspace."""
    if folder == "." or agent.language != "python":
        return
    cells = definition["cells"]
    if names := [parameter.name for parameter in agent.parameters if _names_an_input(parameter, workspace / folder)]:
        place = next(index for index, cell in enumerate(cells) if is_parameters_cell(cell))
        # The defaults are made absolute before a run's values replace them. `update` keeps that from being a default.
        defaults = ", ".join(f"{name}=_located({name}, os.getcwd())" for name in names)
        cells[place]["source"] += f"\nglobals().update({defaults})  # The defaults lie beside the notebook"
        given = "\n".join(f"{name} = _located({name}, _workspace)" for name in names)
        cells.insert(place + 1, code_cell("given-paths", f"# Find the files that were given\n{given}", []))
    cells.insert(agent.workflow_start, code_cell("original-folder", _ORIGINAL_FOLDER.format(folder=folder), []))


def _names_an_input(parameter: Parameter, folder: Path) -> bool:
    """Whether it is an input path by its name, or has a file beside the notebook for its default."""
    default = re.sub(r"\A[\w.]*Path\('(.*)'\)\Z", r"\1", str(parameter.default))
    return parameter.is_input_path or (not parameter.is_output and os.path.isfile(folder / default))  # noqa: PTH113
