"""Kernels of one kind that are started ahead of need, each for a single use."""

import asyncio
import json
import os
import re
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from jupyter_orion.errors import KernelError
from jupyter_orion.kernels.imports import importable_names
from jupyter_orion.kernels.local import LocalProcess
from jupyter_orion.kernels.prewarm.forkserver import ForkServer
from jupyter_orion.kernels.prewarm.preload import Preloads
from jupyter_orion.kernels.process import KernelProcess
from jupyter_orion.kernels.specs import KernelLaunchSpec
from jupyter_orion.settings import OrionSettings

if TYPE_CHECKING:
    from jupyter_orion.kernels.kernel import Kernel

# Installing or removing a package touches its folder on the path. A file can also be edited where it lies.
_INVENTORY = """
import json, os, site, sys
modules = {{name: getattr(module, '__dict__', {{}}).get('__file__') for name, module in list(sys.modules.items())}}
files = [*filter(None, sys.path), site.getusersitepackages()]  # That one joins the path only once it exists.
if {has_libraries}:
    files += [file for name, file in modules.items() if file and name.partition('.')[0] not in {unwatched!r}]
if matplotlib := sys.modules.get('matplotlib'):
    styles = os.path.join(matplotlib.get_configdir(), 'stylelib')
    files += [os.path.join(matplotlib.get_configdir(), 'matplotlibrc'), matplotlib.matplotlib_fname(), styles]
    files += [entry.path for entry in os.scandir(styles)] if os.path.isdir(styles) else []
with open('inventory.json', 'w') as out:
    json.dump([files, sorted({{name.partition('.')[0] for name in modules}})], out)
"""
_KERNELS_OWN = {
    "IPython",
    "debugpy",
    "_pydevd_bundle",
    "ipykernel",
    "jedi",
    "parso",
    "prompt_toolkit",
    "tornado",
    "zmq",
}


@dataclass(frozen=True)
class Recipe:
    """All that a waiting kernel depends on and that can be known beforehand."""

    spec: str
    environment: tuple[tuple[str, str], ...]
    preloads: Preloads


class Stock:
    def __init__(
        self,
        chosen: KernelLaunchSpec,
        recipe: Recipe,
        settings: OrionSettings,
        secrets: Sequence[str],
        end: Callable[[KernelProcess], None],
    ) -> None:
        self._chosen = chosen
        self._recipe = recipe
        self._start_seconds = settings.kernel_start_seconds
        self._secrets = secrets
        self._config = settings.config
        self._end = end
        self._waiting: deque[asyncio.Task[Kernel]] = deque()
        self._born = time.time_ns()
        self._profile = _profile_files()
        self._watched: list[str] = []
        self._versions: list[int] | None = None
        self._modules: set[str] = set()
        preloads = recipe.preloads
        # A profile's start-up code has to run before any library is imported.
        shared = () if self._profile else preloads.shared
        can_fork = settings.fork_kernels and sys.platform == "linux" and chosen.is_plain_ipykernel
        self._template = ForkServer(shared) if can_fork else None
        self._own_imports = "\n".join((*preloads.shared, *preloads.own))

    def fill(self, count: int, workspace: Path) -> None:
        while len(self._waiting) < count:
            self._waiting.append(asyncio.create_task(self._start(workspace)))

    @property
    def is_empty(self) -> bool:
        return not self._waiting

    async def take(self, workspace: Path) -> "Kernel":
        while self._waiting:
            with suppress(KernelError):  # One that failed a while ago may work now.
                kernel = await self._waiting.popleft()
                if await kernel.process.is_alive():
                    return kernel
                self._end(kernel.process)
        return await self._start(workspace)

    def is_stale(self) -> bool:
        if (self._template and self._template.has_ended) or _profile_files() != self._profile:
            return True
        return self._versions is not None and self._versions != _versions(self._watched)

    def hides_a_module_of(self, workspace: Path) -> bool:
        """Whether a file in the workspace would have been imported in place of a preloaded module."""
        return not self._modules.isdisjoint(importable_names(workspace))

    async def close(self) -> None:
        waiting, self._waiting = self._waiting, deque()
        for task in waiting:
            task.cancel()
        for kernel in await asyncio.gather(*waiting, return_exceptions=True):
            if not isinstance(kernel, BaseException):
                self._end(kernel.process)
        if self._template:
            self._template.retire()

    async def _start(self, workspace: Path, attempts: int = 3) -> "Kernel":
        process = self._new_process()
        # nbclient is slow to import, so that happens while the kernel boots.
        importing = asyncio.ensure_future(asyncio.to_thread(import_module, "jupyter_orion.kernels.kernel"))
        try:
            language_info = await process.start(dict(self._recipe.environment), workspace, self._start_seconds)
            if not (isinstance(process, LocalProcess) and self._chosen.is_plain_ipykernel) or await self._preload(
                process
            ):
                kernel: Kernel = (await importing).Kernel(process, language_info, self._secrets)
                return kernel
        except BaseException as error:
            self._end(process)
            # Another process can take a port between its being chosen and the kernel's binding it.
            if attempts > 1 and "address already in use" in str(error).lower():
                return await self._start(workspace, attempts - 1)
            raise
        self._end(process)
        return await self._start(workspace)

    def _new_process(self) -> KernelProcess:
        if self._chosen.is_on_gateway:
            from jupyter_orion.kernels.gateway import GatewayProcess

            return GatewayProcess(self._chosen)
        return LocalProcess(self._chosen, self._template, self._config)

    async def _preload(self, process: LocalProcess) -> bool:
        """False if an import printed, warned or failed. That is the run's own cell's to show, so preloading stops."""
        if (imports := self._own_imports) and await process.run_silently(imports):
            if self._template:
                self._template.retire()
            self._own_imports, self._template = "", None
            return False
        if self._versions is None:
            packages = set(re.findall(r"(?m)^(?:import|from) (\w+)", self._own_imports)) - sys.stdlib_module_names
            unwatched = _KERNELS_OWN | set(sys.stdlib_module_names)
            if said := await process.run_silently(_INVENTORY.format(has_libraries=bool(packages), unwatched=unwatched)):
                raise KernelError(f"The kernel {self._chosen.name} failed at start-up. {said}")
            files, modules = json.loads((process.folder / "inventory.json").read_bytes())
            self._watched, self._modules = [*self._profile, *files], set(modules)
            # What changed while this kernel was loading may have been read before or after.
            self._versions = [version if version < self._born else -1 for version in _versions(self._watched)]
        return True


def _versions(paths: list[str]) -> list[int]:
    return list(map(_version, paths))


def _version(path: str) -> int:
    try:
        return os.stat(path).st_ctime_ns  # noqa: PTH116 - hundreds of these are on the path of every run
    except OSError:
        return 0


def _profile_files() -> list[str]:
    profile = Path(os.environ.get("IPYTHONDIR") or Path.home() / ".ipython", "profile_default")
    configs = [profile / f"ipython{part}_config.{kind}" for part in ("", "_kernel") for kind in ("py", "json")]
    return [str(path) for path in (*configs, *sorted(profile.glob("startup/*py"))) if path.exists()]
