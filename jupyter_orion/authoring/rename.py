"""Renames an agent, and the links that other agents have to it."""

from pathlib import Path

from jupyter_orion.definitions.catalog import name_of_file, scan
from jupyter_orion.definitions.definition import SUFFIX, Definition, agent_name
from jupyter_orion.definitions.links import named_collaborators
from jupyter_orion.definitions.reader import read_saved
from jupyter_orion.definitions.scaffold import require_unused, rewrite_definition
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
    """The agents that name the definition at `path` as a collaborator. Home agents serve other workspaces too."""
    name, is_local = name_of_file(path.name), path.parent.parent.parent == workspace.root
    agents = (
        definition for definition in scan(workspace).agents.values() if name in named_collaborators(definition.options)
    )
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
    links = [(Path(definition.path), definition.options.collaborators) for definition in linking_to(path, workspace)]
    async with store.permissions.preserve_trust(path, target):
        try:
            path.rename(target)
        except OSError as error:
            raise StorageError(f"{path.name} cannot be renamed: {error.strerror}.") from error
    await store.rename_agent(old, path, name, target)
    for file, collaborators in links:
        saved = read_saved(file := target if file == path else file)
        renamed = [name if agent_name(other) == old else other for other in collaborators]
        saved["metadata"]["orion"]["subagent"]["collaborators"] = renamed
        async with store.permissions.preserve_trust(file):
            rewrite_definition(file, saved)
    return target
