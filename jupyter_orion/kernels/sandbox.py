"""Fits the sandbox to a kernel: its private folders, its environment's files and its command."""

import asyncio
import os
import re
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from jupyter_core.paths import jupyter_config_dir, jupyter_data_dir, jupyter_runtime_dir

from jupyter_orion.events import new_id
from jupyter_orion.kernels.environments import base_prefix, prefix_of, python_of, source_folders
from jupyter_orion.kernels.specs import KernelLaunchSpec
from jupyter_orion.sandbox.policy import IN_AN_ENVIRONMENT, Access
from jupyter_orion.sandbox.support import default_memory_limit
from jupyter_orion.settings import OrionSettings
from jupyter_orion.workspace import WAITING

_PACKAGE = Path(__file__).parents[1]
_CONFINE = _PACKAGE / "sandbox/confine.py"
FAILED = "The sandbox could not be set up: "
"""How `confine.py` starts its message. That module cannot be imported on every system."""


class KernelSandbox:
    """The sandbox of one kernel. `folder` is the kernel's private one, of which it gets two parts."""

    def __init__(self, spec: KernelLaunchSpec, folder: Path, settings: OrionSettings) -> None:
        from jupyter_orion.sandbox.supervisor import Supervisor  # It needs Linux.

        self.connection_folder, scratch = folder / "ipc", folder / "tmp"
        # A rule holds for a folder under any name, so a waiting kernel's is renamed once it has a run. That needs the
        # workspace's file system, but a workspace that has had no run is not written to.
        is_used = spec.runs_folder.is_dir() and os.access(spec.runs_folder, os.W_OK)
        self.files = spec.runs_folder / WAITING / new_id() if is_used else folder / "files"
        self.waiting_folder = self.files
        for own in (self.files, self.connection_folder, scratch):
            own.mkdir(parents=True)
        self.variables = _private_variables(scratch)
        """What the kernel's environment needs in addition."""
        read_only, sources = _environment_of(spec)
        protected = [settings.data_dir, jupyter_data_dir(), jupyter_runtime_dir(), jupyter_config_dir()]
        self.access = Access(
            workspace=os.path.realpath(spec.workspace),
            protected=[*map(os.path.realpath, protected)],
            sources=[*map(os.path.realpath, sources)],
            own=[*map(os.path.realpath, (self.files, self.connection_folder, scratch))],
        )
        most_bytes = settings.sandbox_memory_mb * 2**20 or default_memory_limit()
        self.supervisor = Supervisor(folder / "host", self.access, read_only, settings.sandbox_processes, most_bytes)

    def command(self, command: list[str]) -> list[str]:
        """`command`, to be run confined."""
        return [sys.executable, "-I", "-S", str(_CONFINE), str(self.supervisor.address), *command]

    def move_files(self, folder: Path) -> None:
        """Make `folder`, with whatever an earlier kernel left in it, the one that this kernel writes to.

        Raises OSError if it is on another file system.
        """
        if self.files != folder:
            self._rename_files(folder.with_name(f"{folder.name}-{new_id()}"))
            for earlier in folder.iterdir() if folder.is_dir() and not folder.is_symlink() else ():
                earlier.rename(self.files / earlier.name)
            self._rename_files(folder)

    def withdraw_files(self) -> None:
        """Take the folder out of the user's sight while it is empty, and keep it for this kernel's next run."""
        with suppress(OSError):
            if self.files != self.waiting_folder and not any(self.files.iterdir()):
                self.waiting_folder.parent.mkdir(exist_ok=True)
                self._rename_files(self.waiting_folder)

    def _rename_files(self, folder: Path) -> None:
        self.files = self.files.rename(folder)
        self.access.own[0] = os.path.realpath(folder)

    def limit_met(self, error: str) -> str | None:
        """The limit that a cell has just met, if any. `error` is what it printed."""
        if not (processes := self.supervisor.processes):
            return None
        met, processes.limit_met = processes.limit_met, None
        is_out_of_memory = re.search(
            r"MemoryError|Cannot allocate memory|bad_alloc|cannot allocate vector|memory allocation of", error
        )
        return met or (processes.memory_limit if is_out_of_memory else None)

    async def close(self) -> None:
        await asyncio.to_thread(self.supervisor.close)
        for folder in (self.waiting_folder, self.waiting_folder.parent):
            with suppress(OSError):
                folder.rmdir()


async def probe(spec: KernelLaunchSpec, settings: OrionSettings) -> str | None:
    """Confine a process that does nothing else. Returns the cause if that, or its probe, fails."""
    with tempfile.TemporaryDirectory(prefix="orion-") as folder:
        try:
            sandbox = KernelSandbox(spec, Path(folder), settings)
        except OSError as error:
            return f"its rules cannot be made ({error})"
        try:
            process = await asyncio.create_subprocess_exec(*sandbox.command([]), stderr=asyncio.subprocess.PIPE)
            said = (await process.communicate())[1].decode(errors="replace").strip()
        finally:
            await sandbox.close()
    return said.removeprefix(FAILED) or "its probe ended early" if process.returncode else None


def _environment_of(spec: KernelLaunchSpec) -> tuple[list[str], list[str]]:
    """The paths that the kernel's program is installed in, and the folders of editable packages."""
    kernelspec, variables = spec.kernelspec(), dict(spec.environment)
    variables |= kernelspec.env
    program = python_of(kernelspec) or Path(shutil.which(kernelspec.argv[0], path=variables.get("PATH")) or "/bin/sh")
    prefixes = {prefix_of(program), prefix_of(program.resolve()), base_prefix(prefix_of(program))}
    read_only = [prefix / part for prefix in prefixes for part in IN_AN_ENVIRONMENT]
    read_only += [*Path.home().glob(".local/lib/python*"), _PACKAGE]
    listed = (variables.get(name, "") for name in ("PYTHONPATH", "R_LIBS", "R_LIBS_USER", "LD_LIBRARY_PATH"))
    added = [*source_folders(program), *(Path(entry) for value in listed for entry in value.split(os.pathsep))]
    added = [path for path in added if path.is_absolute() and not Path.home().is_relative_to(path)]
    read_only += [path for path in added if path.name.endswith("-packages") or path.name in ("lib", "lib64")]
    read_only += [Path(kernelspec.resource_dir)] if kernelspec.resource_dir else []
    return list(map(str, read_only)), list(map(str, added))


def _private_variables(scratch: Path) -> dict[str, str]:
    """Point programs' caches at `scratch`. matplotlib's gets a copy of the user's settings and list of fonts."""
    (matplotlib := scratch / ".matplotlib").mkdir()
    for variable, default in (("XDG_CONFIG_HOME", "~/.config"), ("XDG_CACHE_HOME", "~/.cache")):
        usual = Path(os.environ.get(variable) or default, "matplotlib")
        folder = Path(os.environ.get("MPLCONFIGDIR") or usual).expanduser()
        for file in (file for name in ("matplotlibrc", "fontlist-*.json", "stylelib/*") for file in folder.glob(name)):
            with suppress(OSError):
                (copy := matplotlib / file.relative_to(folder)).parent.mkdir(exist_ok=True)
                shutil.copyfile(file, copy)
    return {
        **dict.fromkeys(("TMPDIR", "JOBLIB_TEMP_FOLDER", "POLARS_TEMP_DIR"), str(scratch)),
        "XDG_CACHE_HOME": f"{scratch}/.cache",
        "IPYTHONDIR": f"{scratch}/.ipython",
        "NUMBA_CACHE_DIR": f"{scratch}/.numba",
        "MPLCONFIGDIR": str(matplotlib),
    }
