"""Which modules an agent's cells ask for, and whether its workspace or its kernel has them."""

import ast
import os
import re
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.reader import tags_of
from jupyter_orion.definitions.tags import SKIP
from jupyter_orion.kernels.install import run_program
from jupyter_orion.kernels.specs import KernelLaunchSpec
from jupyter_orion.notebook.statements import split

_IMPORT = re.compile(r"(?:^|[;:])[ \t]*(?:from +(\w+)|import +([\w., ]+))", re.MULTILINE)
_R_LIBRARY = re.compile(r"""^(?:suppress\w+\()*library\(["']?([\w.]+)["']?\)""", re.MULTILINE)
_CHANGES_PACKAGES = re.compile(r"sys\.path|\b(?:pip|conda|mamba)\b.*\binstall|install\.packages|\.libPaths|chdir|%cd")
_FIND_PYTHON = "import importlib.util as u, sys; print(*('missing:' + n for n in sys.argv[1:] if not u.find_spec(n)))"
_FIND_R = "cat(paste0('missing:', setdiff(commandArgs(TRUE), .packages(TRUE))))"
_FIND_SECONDS = 60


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


async def missing_imports(definition: Definition, spec: KernelLaunchSpec) -> list[str]:
    """The packages that the agent cannot run without, and that its kernel lacks. None of them is loaded for this."""
    program = spec.python if spec.is_python else spec.kernelspec().argv[0] if spec.language == "r" else None
    names = _required(definition)
    if spec.is_python and spec.imports_from_workspace:
        names = [
            name for name in names if not any(spec.workspace.glob(f"{name}.*")) and not (spec.workspace / name).is_dir()
        ]
    if not (program and names) or spec.may_be_remote:
        return []
    options = ("-c", _FIND_PYTHON) if spec.is_python else ("--slave", "-e", _FIND_R, "--args")
    environment = dict(spec.environment) | spec.kernelspec().env
    if spec.imports_from_workspace and (entries := environment.get("PYTHONPATH")):
        environment["PYTHONPATH"] = os.pathsep.join(str(spec.workspace / entry) for entry in entries.split(os.pathsep))
    said = await run_program([str(program), *options, *names], environment, _FIND_SECONDS)
    return [name for name in names if f"missing:{name}" in said.split()]


def _required(definition: Definition) -> list[str]:
    """The imports outside any `try` or `if`, up to the first cell that installs packages or changes the path."""
    cells = (cell for cell in definition.cells if cell["cell_type"] == "code" and SKIP not in tags_of(cell))
    sources = takewhile(lambda source: not _CHANGES_PACKAGES.search(source), (cell["source"] for cell in cells))
    if definition.language == "r":
        return list(dict.fromkeys(name for source in sources for name in _R_LIBRARY.findall(source)))
    names: list[str] = []
    for statement in (statement for source in sources for statement in split(source)):
        match statement.node:
            case ast.Import(names=aliases):
                names += (alias.name for alias in aliases)
            case ast.ImportFrom(module=str(module), level=0):
                names.append(module)
    return list(dict.fromkeys(name.partition(".")[0] for name in names))
