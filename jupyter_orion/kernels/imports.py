"""Which modules a workspace holds, and which of them an agent's cells ask for."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from jupyter_orion.definitions.definition import Definition

_IMPORT = re.compile(r"(?:^|[;:])[ \t]*(?:from +(\w+)|import +([\w., ]+))", re.MULTILINE)


def importable_names(workspace: Path) -> set[str]:
    """Return the names of the modules and packages in the workspace root, or none if it cannot be read."""
    _, folders, files = next(os.walk(workspace), ("", [], []))
    packages = {name for name in folders if os.path.exists(workspace / name / "__init__.py")}  # noqa: PTH110
    return packages | {name.partition(".")[0] for name in files if name.endswith((".py", ".so", ".pyd"))}


def wanted_modules(definition: Definition, workspace: Path) -> list[str]:
    """Return the modules that the agent's cells import which are in the workspace and are not installed."""
    code = definition.code()
    listed = (item for found in _IMPORT.findall(code) for item in "".join(found).split(","))
    names = {re.split(r"[. ]", item.strip())[0] for item in listed} - {""}
    present = (name for name in names if any(os.path.exists(workspace / f"{name}{end}") for end in ("", ".py")))  # noqa: PTH110
    return sorted(name for name in present if not _is_installed(name, workspace))


def _is_installed(name: str, workspace: Path) -> bool:
    spec = find_spec(name)
    # This process may have the workspace on its own path.
    return bool(spec and spec.origin) and workspace not in Path(str(spec and spec.origin)).parents[:2]
