"""The files and variables that a run's cells are given, and which of them went unused."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jupyter_orion.agent.spec import RunSpec
from jupyter_orion.agent.table_copies import without_format
from jupyter_orion.definitions.binding import is_table
from jupyter_orion.events import Result, Variable
from jupyter_orion.utils.text import as_list


def variables_to_load(spec: RunSpec, values: dict[str, Any]) -> list[Variable]:
    """The user's variables, less those that a parameter overrides and tables that came in as an input file."""
    named = {without_format(spec.workspace.root / value) for value in values.values() if isinstance(value, str)}
    unset = (variable for variable in spec.request.variables if variable.name not in values)
    return [variable for variable in unset if not (variable.table and without_format(Path(variable.table)) in named)]


def files_to_send(spec: RunSpec, values: dict[str, Any]) -> list[str]:
    """What a kernel with its own disk needs: the attachments, and the files and folders that a parameter names."""
    workspace, found = spec.workspace, list(spec.binding.attachments)
    for parameter in (parameter for parameter in spec.definition.parameters if not parameter.is_output):
        exists = os.path.exists if re.search("path|dir|folder", parameter.name.lower()) else os.path.isfile
        names = (name for name in as_list(values.get(parameter.name)) if isinstance(name, str))
        paths = (Path(os.path.normpath(path)) for name in names if exists(path := workspace.root / name))
        relative = (workspace.relative(path) for path in paths if path != workspace.root)
        found += filter(workspace.is_visible_workspace_path, relative)
    return found


def unread_files(spec: RunSpec, run: Result, sources: Sequence[str], *, has_model: bool) -> list[str]:
    """The attachments that no parameter, read or cell in `sources` touched. A model may pass over all but a table."""
    if has_model and (spec.route == "delegated" or not any(p.is_input_path for p in spec.definition.parameters)):
        return []
    touched = str([run.reads, *(node.parameters for node in run.tree()), *sources])
    copies = {Path(variable.table).name: variable.name for variable in spec.request.variables if variable.table}
    files = (Path(name) for name in spec.binding.attachments if is_table(name) or not has_model)
    unread = (file.name for file in files if repr(without_format(file).name)[1:-1] not in touched)
    code = "\n".join(sources)
    return [
        f"@{copies[name]}" if name in copies else name
        for name in unread
        if not (name in copies and re.search(rf"\b{copies[name]}\b", code))
    ]
