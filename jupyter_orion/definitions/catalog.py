"""Finds the definitions that a workspace can use."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from jupyter_orion.definitions.definition import SUFFIX, Definition, Problem, agent_name
from jupyter_orion.definitions.notebook_file import read_notebook
from jupyter_orion.definitions.parsing import parse_definition
from jupyter_orion.definitions.workspace import Source, Workspace
from jupyter_orion.errors import NotFound, WrongCall
from jupyter_orion.text import nearest


@dataclass
class Catalog:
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
        hint = f"Did you mean /{match}?" if match else "Type / in the panel, or run `jupyter orion list`."
        raise NotFound(f"There is no agent called /{name.lstrip('/')}. {hint}")


def scan(workspace: Workspace) -> Catalog:
    catalog = Catalog()
    seen: set[Path] = set()
    for source, folder in workspace.agent_folders().items():
        if folder.resolve() not in seen:
            seen.add(folder.resolve())
            _scan_folder(catalog, folder, source)
    catalog.agents = dict(sorted(catalog.agents.items()))
    return catalog


def _scan_folder(catalog: Catalog, folder: Path, source: Source) -> None:
    try:
        files = definition_files(folder)
    except OSError as error:
        catalog.problems.append(_error("", str(folder), f"The folder cannot be read: {error.strerror}."))
        return
    for name, paths in files.items():
        # A broken override blocks its name: the lower definition must not run in its place.
        lower = catalog.agents.pop(name, None)
        if not name:
            message = f"The file name has no letter or digit. Rename it like my-agent{SUFFIX}."
            catalog.problems += [_error(name, path, message) for path in paths]
        elif len(paths) > 1:
            clash = " and ".join(Path(path).name for path in paths)
            message = f"{clash} are both /{name}. Rename or remove one."
            catalog.problems += [_error(name, path, message) for path in paths]
        else:
            definition, problems = _load(name, paths[0], source, _version(paths[0]))
            catalog.problems += problems
            if definition:
                catalog.agents[name] = definition.model_copy(update={"overrides": lower}) if lower else definition


def definition_files(folder: Path) -> dict[str, list[str]]:
    """The paths of a folder's definitions, by the name that they give."""
    files = defaultdict(list)
    if folder.is_dir():
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            name = name_of_file(entry.name)
            if name is not None and not entry.is_dir():
                files[name].append(entry.path)
    return files


@lru_cache(maxsize=8192)
def name_of_file(file_name: str) -> str | None:
    """None if it is no definition. Dot files are editors' and archivers' leftovers, such as `._a.agent.ipynb`."""
    is_definition = file_name.lower().endswith(SUFFIX) and not file_name.startswith(".") and "/" not in file_name
    return agent_name(file_name[: -len(SUFFIX)]) if is_definition else None


def _version(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path for each file would double the time of a scan
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=8192)
def _load(name: str, path: str, source: Source, version: tuple[int, ...]) -> tuple[Definition | None, list[Problem]]:
    """`version` is only part of the cache key, so that an edit counts at once."""
    try:
        definition, warnings = parse_definition(name, Path(path), source, read_notebook(Path(path)))
    except WrongCall as error:
        return None, [_error(name, path, str(error))]
    return definition, [Problem(name=name, path=path, severity="warning", message=text) for text in warnings]


def _error(name: str, path: str, message: str) -> Problem:
    return Problem(name=name, path=path, severity="error", message=message)
