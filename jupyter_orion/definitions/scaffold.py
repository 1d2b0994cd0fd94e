"""Creates new agent notebooks that can run without editing."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jupyter_orion.definitions.catalog import name_of_file, scan
from jupyter_orion.definitions.definition import SUFFIX, Definition
from jupyter_orion.definitions.drafts import parse_draft
from jupyter_orion.definitions.names import agent_name
from jupyter_orion.definitions.parser import PLACEHOLDER
from jupyter_orion.definitions.tags import DELEGATE
from jupyter_orion.errors import Conflict, StorageError, WrongCall
from jupyter_orion.utils.files import atomic_write
from jupyter_orion.workspace import Workspace

PYTHON_KERNEL = {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}
_PROMPT = "Read the outputs of the workflow and answer the task in a few sentences. Report only what a cell printed."


def starter(title: str, description: str = "") -> dict[str, Any]:
    name = _name(title)
    parameters = 'task = ""  # The message that the agent was sent'
    workflow = [(f'print("/{name} was asked:", task or "nothing")', ["summary"])]
    return new_notebook(name, description, _PROMPT, parameters, workflow)


def new_notebook(
    title: str,
    description: str,
    system_prompt: str,
    parameters: str,
    workflow: Sequence[tuple[str, list[str]]],
    collaborators: Sequence[str] = (),
    kernelspec: dict[str, str] = PYTHON_KERNEL,
) -> dict[str, Any]:
    """Build an agent notebook from the source and the tags of each workflow cell."""
    cells = [
        *header_cells(title, description, system_prompt),
        *([code_cell("parameters", parameters, ["parameters"])] if parameters.strip() else []),
    ]
    for number, (source, tags) in enumerate(workflow, 1):
        raw = _markdown(f"step-{number}", source) | {"cell_type": "raw", "metadata": {"tags": tags}}
        cells.append(raw if DELEGATE in tags else code_cell(f"step-{number}", source, tags))
    options = {"run": "all", **({"collaborators": list(collaborators)} if collaborators else {})}
    metadata = {"kernelspec": dict(kernelspec), "orion": {"subagent": options}}
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def header_cells(title: str, description: str, system_prompt: str | None) -> list[dict[str, Any]]:
    heading = _heading(_name(title))
    return [
        _markdown("title", f"# {heading}"),
        _markdown("description", f"## Description\n\n{description or f'{heading}. {PLACEHOLDER}'}"),
        _markdown("system-prompt", f"## System Prompt\n\n{system_prompt or _PROMPT}"),
    ]


def require_unused(workspace: Workspace, title: str, folder: Path, *, is_override: bool = False) -> None:
    """Raise Conflict if the name is taken: in `folder`, or, unless this is an override, by any agent."""
    name = _name(title)
    existing = next((str(path) for path in folder.glob("*") if name_of_file(path.name) == name), None)
    other = None if is_override else scan(workspace).agents.get(name)
    if existing or other:
        how = " To change that agent, choose Edit in the Agents view." if other and not other.is_from_workspace else ""
        raise Conflict(f"/{name} already exists: {other.path if other else existing}. Choose another name.{how}")


def unused_path(workspace: Workspace, title: str, *, is_override: bool = False) -> Path:
    """Return the path for a new agent of that name. Raises Conflict if the name is in use."""
    folder = workspace.agent_folders()["agents"]
    require_unused(workspace, title, folder, is_override=is_override)
    return folder / f"{_name(title)}{SUFFIX}"


def create_definition(
    workspace: Workspace, title: str, notebook: dict[str, Any], *, is_override: bool = False
) -> Definition:
    """Write `notebook` into the workspace as a new agent."""
    path = unused_path(workspace, title, is_override=is_override)
    definition, _ = parse_draft(path, notebook)
    rewrite_definition(path, notebook)
    return definition


def rewrite_definition(path: Path, notebook: dict[str, Any]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        atomic_write(path, [json.dumps(notebook, indent=1, ensure_ascii=False).encode(errors="replace"), b"\n"])
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error


def _name(title: str) -> str:
    name = name_of_file(title) or agent_name(title)
    if not name:
        raise WrongCall("An agent's name needs a letter or a digit, as in paper-reviewer.")
    return name


def _heading(name: str) -> str:
    return name.replace("-", " ").capitalize()


def _markdown(cell_id: str, source: str | list[str]) -> dict[str, Any]:
    return {"cell_type": "markdown", "id": cell_id, "metadata": {}, "source": source}


def code_cell(cell_id: str, source: str | list[str], tags: list[str]) -> dict[str, Any]:
    code: dict[str, Any] = {"cell_type": "code", "metadata": {"tags": tags}, "execution_count": None, "outputs": []}
    return _markdown(cell_id, source) | code
