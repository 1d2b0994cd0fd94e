"""Writes a new definition that runs as it is."""

import json
from pathlib import Path
from typing import Any

from jupyter_orion.definitions.catalog import definition_files, name_of_file
from jupyter_orion.definitions.definition import SUFFIX, agent_name
from jupyter_orion.definitions.workspace import Workspace
from jupyter_orion.errors import Conflict, StorageError, WrongCall

_PROMPT = "Read the outputs of the workflow and answer the task in a few sentences. Report only what a cell printed."


def scaffold(workspace: Workspace, title: str, description: str = "") -> Path:
    name = name_of_file(title) or agent_name(title)
    if not name:
        raise WrongCall("An agent's name needs a letter or a digit, as in paper-reviewer.")
    folder = workspace.agent_folders()["agents"]
    if existing := definition_files(folder).get(name):
        raise Conflict(f"/{name} already exists: {existing[0]}")
    heading = name.replace("-", " ").capitalize()
    description = description or f"{heading}. Say here what this agent does, and when to delegate to it."
    cells = [
        _markdown("title", f"# {heading}"),
        _markdown("description", f"## Description\n\n{description}"),
        _markdown("system-prompt", f"## System Prompt\n\n{_PROMPT}"),
        _code("parameters", 'task = ""  # The message that the agent was sent'),
        _code("summary", f'print("/{name} was asked:", task or "nothing")'),
    ]
    kernelspec = {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}
    metadata = {"kernelspec": kernelspec, "orion": {"subagent": {"run": "all"}}}
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    path = folder / f"{name}{SUFFIX}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            print(json.dumps(notebook, indent=1, ensure_ascii=False), file=file)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error
    return path


def _markdown(cell_id: str, source: str) -> dict[str, Any]:
    return {"cell_type": "markdown", "id": cell_id, "metadata": {}, "source": source}


def _code(tag: str, source: str) -> dict[str, Any]:
    code: dict[str, Any] = {"cell_type": "code", "metadata": {"tags": [tag]}, "execution_count": None, "outputs": []}
    return _markdown(tag, source) | code
