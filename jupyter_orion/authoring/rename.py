"""Renames an agent, and the links that other agents have to it."""

import re
from pathlib import Path
from typing import Any

from jupyter_orion.definitions.catalog import name_of_file, scan
from jupyter_orion.definitions.definition import SUFFIX, Definition
from jupyter_orion.definitions.links import linked_agents
from jupyter_orion.definitions.names import agent_name, variable_name
from jupyter_orion.definitions.reader import read_saved
from jupyter_orion.definitions.scaffold import require_unused, rewrite_definition
from jupyter_orion.definitions.steps import LINE
from jupyter_orion.errors import Conflict, StorageError, WrongCall
from jupyter_orion.store.store import Store
from jupyter_orion.workspace import BUILT_IN, Workspace


def new_name(typed: str) -> str:
    """The agent's name in what a person typed, with or without a file's ending."""
    name = agent_name(typed.lower().removesuffix(".ipynb").removesuffix(".agent"))
    if not name:
        raise WrongCall("An agent's name needs a letter or a digit, as in paper-reviewer.")
    return name


def linking_to(path: Path, workspace: Workspace) -> list[Definition]:
    """The agents that link to the definition at `path`. Home agents serve other workspaces too."""
    name, is_local = name_of_file(path.name), path.parent.parent.parent == workspace.root
    agents = (definition for definition in scan(workspace).agents.values() if name in linked_agents(definition))
    return [definition for definition in agents if definition.is_from_workspace or not is_local]


async def rename_agent(path: Path, typed: str, workspace: Workspace, store: Store) -> Path:
    """Rename the definition at `path`, and return its new path. Each file keeps the trust that it had."""
    if path.is_relative_to(BUILT_IN):
        raise Conflict("A built-in agent cannot be renamed. Save a copy of it under the new name.")
    old, name = name_of_file(path.name) or "", new_name(typed)
    target = path.with_name(name + SUFFIX)
    if name != old:
        require_unused(workspace, name, path.parent)
    elif target.exists() and not target.samefile(path):
        raise Conflict(f"{target} is /{name} too. Choose another name.")
    linking = linking_to(path, workspace)
    async with store.permissions.preserve_trust(path, target):
        try:
            path.rename(target)
        except OSError as error:
            raise StorageError(f"{path.name} cannot be renamed: {error.strerror}.") from error
    await store.rename_agent(old, path, name, target)
    for definition in linking:
        saved = read_saved(file := target if Path(definition.path) == path else Path(definition.path))
        _relink(saved, definition, old, name)
        async with store.permissions.preserve_trust(file):
            rewrite_definition(file, saved)
    return target


def _relink(saved: dict[str, Any], definition: Definition, old: str, new: str) -> None:
    """Change the collaborators and the delegate lines of `saved`, which is `definition` as it lies on disk."""
    if collaborators := definition.options.collaborators:
        renamed = [new if agent_name(other) == old else other for other in collaborators]
        saved["metadata"]["orion"]["subagent"]["collaborators"] = renamed
    sources = {step.cell - 1: definition.cells[step.cell - 1]["source"] for step in definition.steps}
    references = (reference for step in definition.steps for reference in step.references)
    variable = variable_name(old)
    # Code and references go on using the old name for its outputs.
    is_used = re.search(rf"\b{variable}\b", "\n".join([definition.code(), *references])) is not None

    def relinked(line: re.Match[str]) -> str:
        alias = line["alias"] or (variable if is_used and old != new else "")
        return f"{alias}{' = ' * bool(alias)}/{new}{line['arguments']}" if agent_name(line["agent"]) == old else line[0]

    for index, source in sources.items():
        saved["cells"][index]["source"] = LINE.sub(relinked, source).splitlines(keepends=True)
