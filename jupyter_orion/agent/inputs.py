"""What a run's cells are given: values, the user's variables, and files."""

import asyncio
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jupyter_orion.agent.chosen_values import approve_values, values_in_prose
from jupyter_orion.agent.context import Host
from jupyter_orion.agent.model_client import ModelClient
from jupyter_orion.agent.table_copies import with_readable_tables, without_format
from jupyter_orion.definitions.binding import Binding, is_table
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.events import Result, Variable
from jupyter_orion.utils.text import as_list, shorten
from jupyter_orion.workspace import Workspace


@dataclass(frozen=True)
class Inputs:
    agent: Definition
    workspace: Workspace
    task: str
    binding: Binding
    variables: list[Variable]
    users_words: str
    """The message, if a person wrote it."""

    async def values(self, call_model: ModelClient | None, host: Host) -> tuple[dict[str, Any], bool]:
        """Those that were given and those that a model reads from the prose; and whether any needed approval."""
        values, prose = self.binding.values, self.binding.prose
        chosen = {name: values[name] for name in self.binding.chosen_by_model}
        settled = {*values, *self.agent.options.never_inferred}
        unset = [parameter for parameter in self.agent.parameters if parameter.name not in settled]
        if prose and unset and call_model:
            chosen |= await values_in_prose(self.agent, self.workspace, unset, self.task, call_model, host)
        elif prose and not call_model and "task" not in values:
            host.notice(f"With no model connected, these words were unused: “{shorten(prose, 200)}”")
        workspace = self.workspace.seen_by_model(self.binding.attachments)
        was_approved = await approve_values(self.agent, workspace, chosen, self.users_words, host)
        return await asyncio.to_thread(with_readable_tables, values | chosen, self.agent, self.workspace), was_approved

    def variables_to_load(self, values: dict[str, Any]) -> list[Variable]:
        """A table that came in as the input file is not loaded a second time."""
        named = {without_format(path) for path in self._paths(values)}
        unset = (variable for variable in self.variables if variable.name not in values)
        return [v for v in unset if not (v.table and without_format(Path(v.table)) in named)]

    def unread_files(self, run: Result, sources: Sequence[str], *, has_model: bool) -> list[str]:
        """The attachments that nothing in the run has touched. A model may pass over all but a second table."""
        if has_model and (run.route == "delegated" or not any(p.is_input_path for p in self.agent.parameters)):
            return []
        touched = str([run.reads, *(node.parameters for node in run.tree()), *sources])
        copies = {Path(variable.table).name: variable.name for variable in self.variables if variable.table}
        files = (Path(name) for name in self.binding.attachments if is_table(name) or not has_model)
        unread = (file.name for file in files if repr(without_format(file).name)[1:-1] not in touched)
        code = "\n".join(sources)
        return [
            f"@{copies[name]}" if name in copies else name
            for name in unread
            if not (name in copies and re.search(rf"\b{copies[name]}\b", code))
        ]

    def files(self, values: dict[str, Any]) -> list[str]:
        """The attachments, and the workspace's files and folders that a parameter names."""
        found = list(self.binding.attachments)
        for parameter in (parameter for parameter in self.agent.parameters if not parameter.is_output):
            exists = os.path.exists if re.search("path|dir|folder", parameter.name.lower()) else os.path.isfile
            names = (name for name in as_list(values.get(parameter.name)) if isinstance(name, str))
            paths = (Path(os.path.normpath(path)) for name in names if exists(path := self.workspace.root / name))
            relative = (self.workspace.relative(path) for path in paths if path != self.workspace.root)
            found += filter(self.workspace.is_visible_workspace_path, relative)
        return found

    def _paths(self, values: dict[str, Any]) -> set[Path]:
        return {self.workspace.root / value for value in values.values() if isinstance(value, str)}
