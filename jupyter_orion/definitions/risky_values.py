"""Tells when a value that a model chose could do what its author did not mean to allow."""

import re
from collections.abc import Iterator
from typing import Any

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.parsing import is_parameters_cell
from jupyter_orion.definitions.workspace import Workspace

_SHELL_ESCAPE = re.compile(
    r"^\s*(?:[\w, ]+=\s*)?(?:!|%%?(?:sx|system|run|pip|conda|uv|cd|bash|sh|script)\b)"
    r"|\b(?:system|popen|Popen|getoutput|subprocess|eval|exec)\s*[.(]|shell\s*=\s*True",
    re.MULTILINE,
)
_BOUND_NAMES = re.compile(
    r"^\s*([\w\s,()]+?)(?:[.\[:][^=\n]*)?\+?=(?!=)|\b(?:def|class|as)\s+(\w+)|\bfor\s+(.+?)\s+in\b|(\w+)\.\w+\(",
    re.M,
)


def risk_of(agent: Definition, workspace: Workspace, name: str, value: Any) -> str | None:
    texts = list(_texts(value))
    if not all(workspace.is_plainly_inside(text) for text in texts):
        return f"{name} is a hidden path or lies outside the workspace"
    if _is_path(agent, name) and any(re.search(r"://|[*?]", text) for text in texts):
        return f"{name} is an address or a pattern, not a file in the workspace"
    workflow = [cell for cell in agent.cells if cell["cell_type"] == "code" and not is_parameters_cell(cell)]
    if texts and _reaches_shell(name, [cell["source"] for cell in workflow]):
        return f"{name} reaches a shell command"
    return None


def _is_path(agent: Definition, name: str) -> bool:
    return any(parameter.name == name and parameter.is_input_path for parameter in agent.parameters)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(item)


def _reaches_shell(name: str, cells: list[str]) -> bool:
    """Errs towards yes: whatever a cell sets is taken to depend on everything that the cell reads."""
    carriers = {name}
    shell_helpers: set[str] = set()
    for source in cells:
        names = set(re.findall(r"\w+", source))
        bound = set(re.findall(r"\w+", " ".join(map(" ".join, _BOUND_NAMES.findall(source)))))
        uses_shell = bool(_SHELL_ESCAPE.search(source) or names & shell_helpers)
        if uses_shell and names & carriers:
            return True
        if uses_shell:
            shell_helpers |= set(re.findall(r"\b(?:def|class)\s+(\w+)", source))
        if names & carriers:
            carriers |= bound
    return False
