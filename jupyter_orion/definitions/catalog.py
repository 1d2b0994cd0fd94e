"""Finds the definitions that a workspace can use."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from jupyter_orion.definitions.definition import SUFFIX, Definition, Problem
from jupyter_orion.definitions.names import agent_name
from jupyter_orion.definitions.parser import parse_definition
from jupyter_orion.definitions.reader import read_notebook
from jupyter_orion.errors import DefinitionError, NotFound, WrongCall
from jupyter_orion.utils.text import nearest
from jupyter_orion.workspace import DefinitionScope, Workspace


@dataclass(eq=False)
class Catalog:
    """The agents that a workspace can use, and the problems found while loading them.

    Do not modify it: `scan` returns the same object to every caller until a file changes.
    """

    agents: dict[str, Definition] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def get(self, name: str) -> Definition:
        key = agent_name(name)
        if key in self.agents:
            return self.agents[key]
        errors = {problem.name: problem for problem in self.problems if problem.severity == "error"}
        if key in errors:
            raise WrongCall(f"/{key} cannot load from {errors[key].path}. {errors[key].message}")
        match = nearest(key, [*self.agents, *errors])
        hint = f"Did you mean /{match}?" if match else "To see them, type / in the panel or run: jupyter orion list"
        raise NotFound(f"There is no agent called /{name.lstrip('/')}. {hint}")


# The name, size and timestamp of each definition in a folder, or a message saying why the folder cannot be read.
_Contents = tuple[tuple[str, int, int], ...] | str


def scan(workspace: Workspace) -> Catalog:
    """Load the agents from all of the workspace's agent folders. The result is cached until a file changes."""
    sources = {folder.resolve(): (source, folder) for source, folder in reversed(workspace.agent_folders().items())}
    lowest_first = [pair for pair in workspace.agent_folders().items() if pair in sources.values()]
    return _catalog(tuple((source, folder, _contents(folder)) for source, folder in lowest_first))


def _contents(folder: Path) -> _Contents:
    try:
        with os.scandir(folder) as entries:
            return tuple(
                [_versioned(entry) for entry in entries if name_of_file(entry.name) is not None and not entry.is_dir()]
            )
    except FileNotFoundError, NotADirectoryError:
        return ()
    except OSError as error:
        return f"The folder cannot be read: {error.strerror}."


def _versioned(entry: os.DirEntry[str]) -> tuple[str, int, int]:
    try:
        status = entry.stat()
    except OSError:
        return entry.name, 0, 0
    return entry.name, status.st_size, status.st_ctime_ns + status.st_mtime_ns


@lru_cache(maxsize=8)
def _catalog(folders: tuple[tuple[DefinitionScope, Path, _Contents], ...]) -> Catalog:
    catalog = Catalog()
    for source, folder, contents in folders:
        if isinstance(contents, str):
            catalog.problems.append(_error("", str(folder), contents))
        else:
            _add_folder(catalog, source, {str(folder / name): tuple(version) for name, *version in contents})
    catalog.agents = dict(sorted(catalog.agents.items()))
    return catalog


def _add_folder(catalog: Catalog, source: DefinitionScope, versions: dict[str, tuple[object, ...]]) -> None:
    for name, paths in _by_name(versions).items():
        # An override that fails to load still hides the agent that it overrides, which must not run in its place.
        lower = catalog.agents.pop(name, None)
        if not name:
            message = f"The file name has no letter or digit. Rename it like my-agent{SUFFIX}."
            catalog.problems += [_error(name, path, message) for path in paths]
        elif len(paths) > 1:
            clash = " and ".join(Path(path).name for path in paths)
            message = f"{clash} are both /{name}. Rename or remove one."
            catalog.problems += [_error(name, path, message) for path in paths]
        else:
            definition, problems = _load(name, paths[0], source, versions[paths[0]])
            catalog.problems += problems
            if definition:
                catalog.agents[name] = definition.model_copy(update={"overrides": lower}) if lower else definition


def _by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    files = defaultdict(list)
    for path in sorted(paths):
        files[name_of_file(Path(path).name) or ""].append(path)
    return files


@lru_cache(maxsize=8192)
def name_of_file(file_name: str) -> str | None:
    """Return the agent name for a file name, or None if the file is not a definition.

    Dot files, such as `._a.agent.ipynb`, are left behind by editors and archivers, and do not count.
    """
    is_definition = file_name.lower().endswith(SUFFIX) and not file_name.startswith(".") and "/" not in file_name
    return agent_name(file_name[: -len(SUFFIX)]) if is_definition else None


@lru_cache(maxsize=8192)
def _load(
    name: str, path: str, source: DefinitionScope, version: tuple[object, ...]
) -> tuple[Definition | None, list[Problem]]:
    """Parse one definition, with caching. `version` is only there for the cache key, so that an edit is seen."""
    try:
        definition, warnings = parse_definition(name, Path(path), source, read_notebook(Path(path)))
    except DefinitionError as error:
        return None, [_error(name, path, str(error))]
    return definition, [Problem(name=name, path=path, severity="warning", message=text) for text in warnings]


def _error(name: str, path: str, message: str) -> Problem:
    return Problem(name=name, path=path, severity="error", message=message)
