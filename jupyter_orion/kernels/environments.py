"""What can be told about a Python environment from its files, without running any of it."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from jupyter_client.kernelspec import KernelSpec

_PROJECT_FOLDERS = (".venv", "venv", ".pixi/envs/default")
_INTERPRETERS = ("bin/python", "Scripts/python.exe", "python.exe")

_PROJECT_RUNNERS = ("uv", "pixi", "poetry", "pdm", "pipenv", "hatch")
# As `python -m`, but a module in the current folder, such as a repository's ipykernel_launcher.py, is not found.
_RUN_MODULE = (
    "import sys; sys.path[:] = filter(None, sys.path); import runpy; "
    "runpy.run_module({!r}, run_name='__main__', alter_sys=True)"
)


def interpreter_in(environment: Path) -> Path | None:
    """The environment's Python. It is a link that must not be followed, as its place decides its packages."""
    return next((environment / name for name in _INTERPRETERS if os.path.isfile(environment / name)), None)  # noqa: PTH113


def project_python(workspace: Path) -> Path | None:
    """The Python of the project's own environment, if it has one."""
    return next(filter(None, (interpreter_in(workspace / folder) for folder in _PROJECT_FOLDERS)), None)


def prefix_of(python: Path) -> Path:
    """The folder of the environment that `python` belongs to."""
    return python.parent.parent if python.parent.name in ("bin", "Scripts") else python.parent


def python_of(kernelspec: KernelSpec) -> Path | None:
    """The Python that a local kernelspec starts, or None if it starts something else, such as a wrapper."""
    program = Path(kernelspec.argv[0] if kernelspec.argv else "")
    if str(program) in ("python", "python3", "python{}.{}".format(*sys.version_info)):
        return Path(sys.executable)  # As jupyter_client reads it.
    return program if program.is_absolute() and program.name.startswith("python") else None


def runs_in_project(argv: Sequence[str]) -> bool:
    """Whether a kernel's command finds its environment by the folder that it starts in, as `uv run` does."""
    return bool(argv) and Path(argv[0]).stem in _PROJECT_RUNNERS


def command_in(workspace: Path, argv: Sequence[str]) -> list[str]:
    """A kernel's command with the meaning that it has in `workspace`, though it may start in another folder."""
    command = list(argv)
    if command and Path(command[0]).parent.name and not command[0].startswith(("~", "{")):
        command[0] = str(workspace / command[0])
    if runs_in_project(command) and "-m" in command[:-1]:
        at = command.index("-m")
        has_python = any(Path(word).name.startswith("python") for word in command[1:at])
        command[at : at + 2] = [*(() if has_python else ["python"]), "-c", _RUN_MODULE.format(command[at + 1])]
    return command


def activated(variables: Mapping[str, str], python: Path) -> dict[str, str]:
    """Environment variables under which a shell's `python` and `pip` are those of `python`'s environment."""
    prefix, changed = prefix_of(python), dict(variables)
    for name, marker in (("VIRTUAL_ENV", "pyvenv.cfg"), ("CONDA_PREFIX", "conda-meta")):
        if (prefix / marker).exists():
            changed |= {name: str(prefix), "PATH": f"{python.parent}{os.pathsep}{variables.get('PATH', os.defpath)}"}
    return changed


def installed_packages(python: Path) -> dict[str, str]:
    """The version of each package in the environment, by its name in lower case with hyphens."""
    found: dict[str, str] = {}
    for folder in _package_folders(prefix_of(python)):
        for name, _, version in (path.stem.partition("-") for path in folder.glob("*.dist-info")):
            found.setdefault(name.lower().replace("_", "-"), version)
    return found


def source_folders(python: Path) -> list[Path]:
    """The folders that the environment's packages are imported from, with those of editable installs."""
    folders = list(_package_folders(prefix_of(python)))
    finders = (file for folder in folders for file in folder.glob("_*editable*.py"))
    mapped = (Path(path) for file in finders for line in _lines(file) for path in re.findall(r"'(/[^']+)'", line))
    return [*folders, *(path if path.is_dir() else path.with_suffix(".py") for path in mapped)]


def base_prefix(prefix: Path) -> Path:
    """The installation that a virtual environment was made from, or else the environment itself."""
    home = _venv_config(prefix).get("home")
    return prefix_of(Path(home, "python")) if home else prefix


def _package_folders(prefix: Path) -> Iterator[Path]:
    for folder in (*prefix.glob("lib/python*/site-packages"), prefix / "Lib/site-packages"):
        yield folder
        added = (line for file in folder.glob("*.pth") for line in _lines(file))
        yield from (Path(line) for line in added if os.path.isabs(line))  # noqa: PTH117
    if _venv_config(prefix).get("include-system-site-packages") == "true":
        yield from base_prefix(prefix).glob("lib/python*/site-packages")


def _venv_config(prefix: Path) -> dict[str, str]:
    pairs = (line.partition("=") for line in _lines(prefix / "pyvenv.cfg"))
    return {key.strip(): value.strip() for key, _, value in pairs}


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        return path.read_text(errors="replace").splitlines() if path.is_file() else []
    return []
