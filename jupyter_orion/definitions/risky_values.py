"""Tells when a value that a model chose could do what its author did not mean to allow."""

import re
from collections.abc import Iterator
from typing import Any

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.parsing import is_parameters_cell
from jupyter_orion.definitions.workspace import Workspace

_SHELL_ESCAPE = re.compile(
    # Most magics expand {name}, and many are shell aliases.
    r"(?:^|[=:;])\s*(?:!(?!=)|%%?(?!(?:time|timeit|capture|matplotlib|load_ext|autoreload|config)\b)[a-z])"
    r"|\b(?:system2?|popen|Popen|getoutput|subprocess|eval|exec|get_ipython)\s*[.(]|shell\s*=\s*True",
    re.MULTILINE,
)
_BOUND_NAMES = re.compile(
    r"^\s*([\w\s,()]+?)(?:[.\[:][^=\n]*)?(?:\+?=(?!=)|<-)|\b(?:def|class|as)\s+(\w+)|\bfor\s+(.+?)\s+in\b|(\w+)\.\w+\(",
    re.M,
)


def risk_of(agent: Definition, workspace: Workspace, name: str, value: Any) -> str | None:
    texts = list(_texts(value))
    if not all(workspace.is_plainly_inside(text) for text in texts):
        return f"{name} is a hidden path or lies outside the workspace"
    parameter = next(parameter for parameter in agent.parameters if parameter.name == name)
    if parameter.is_output and any(map(workspace.find_file, texts)):
        return f"{name} names a file that exists, and may be overwritten"
    if parameter.is_input_path and any(re.search(r"://|[*?]", text) for text in texts):
        return f"{name} is an address or a pattern, not a file in the workspace"
    workflow = [cell for cell in agent.cells if cell["cell_type"] == "code" and not is_parameters_cell(cell)]
    if texts and (agent.language == "bash" or _reaches_shell(name, [cell["source"] for cell in workflow])):
        return f"{name} reaches a shell command"
    return None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(item)


def _reaches_shell(name: str, cells: list[str]) -> bool:
    """Errs towards yes: whatever a cell sets is taken to depend on everything that the cell reads."""
    read = [set(re.findall(r"\w+", source)) for source in cells]
    bound = [set(re.findall(r"\w+", " ".join(map(" ".join, _BOUND_NAMES.findall(source))))) for source in cells]
    carriers = {name}
    # A function may be defined above the value that it reads, so cell order does not count.
    while more := {new for names, sets in zip(read, bound, strict=True) if names & carriers for new in sets} - carriers:
        carriers |= more
    shells = [source for source in cells if _SHELL_ESCAPE.search(source)]
    helpers = {helper for source in shells for helper in re.findall(r"\b(?:def|class)\s+(\w+)", source)}
    return any(
        names & carriers and (source in shells or names & helpers) for source, names in zip(cells, read, strict=True)
    )
