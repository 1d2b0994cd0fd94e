"""What a run's cells are given: values, the user's variables, and files."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jupyter_orion.agent.caller import Caller
from jupyter_orion.agent.chosen_values import approve_values, values_in_prose
from jupyter_orion.agent.host import Host
from jupyter_orion.definitions.binding import Binding
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.workspace import Workspace
from jupyter_orion.events import Variable
from jupyter_orion.text import as_list, shorten


@dataclass(frozen=True)
class Inputs:
    agent: Definition
    workspace: Workspace
    task: str
    binding: Binding
    variables: list[Variable]

    async def values(self, call_model: Caller | None, host: Host) -> dict[str, Any]:
        """Those that were given, and those that a model reads from the prose."""
        values, prose = self.binding.values, self.binding.prose
        chosen = {name: values[name] for name in self.binding.chosen_by_model}
        settled = {*values, *self.agent.options.never_inferred}
        unset = [parameter for parameter in self.agent.parameters if parameter.name not in settled]
        if prose and unset and call_model:
            chosen |= await values_in_prose(self.agent, self.workspace, unset, self.task, call_model, host)
        elif prose and not call_model and "task" not in values:
            host.notice(f"With no model connected, these words were unused: “{shorten(prose, 200)}”")
        await approve_values(self.agent, self.workspace, chosen, host)
        return values | chosen

    def variables_to_load(self, values: dict[str, Any]) -> list[Variable]:
        """A table that came in as the input file is not loaded a second time."""
        named = self._paths(values)
        return [v for v in self.variables if v.name not in values and not (v.table and Path(v.table) in named)]

    def unread_attachments(self, values: dict[str, Any]) -> list[str]:
        read = self._paths(values) | {Path(variable.table) for variable in self.variables if variable.table}
        return [Path(name).name for name in self.binding.attachments if self.workspace.root / name not in read]

    def files(self, values: dict[str, Any]) -> list[str]:
        """The attachments, and the workspace's files and folders that a parameter names."""
        found = list(self.binding.attachments)
        for parameter in (parameter for parameter in self.agent.parameters if not parameter.is_output):
            exists = os.path.exists if re.search("path|dir|folder", parameter.name.lower()) else os.path.isfile
            names = (name for name in as_list(values.get(parameter.name)) if isinstance(name, str))
            paths = (Path(os.path.normpath(path)) for name in names if exists(path := self.workspace.root / name))
            relative = (self.workspace.relative(path) for path in paths if path != self.workspace.root)
            found += filter(self.workspace.is_plainly_inside, relative)
        return found

    def _paths(self, values: dict[str, Any]) -> set[Path]:
        return {self.workspace.root / value for value in values.values() if isinstance(value, str)}
