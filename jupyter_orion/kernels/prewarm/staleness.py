"""Tells when a kernel that was started earlier differs from one that would be started now."""

import os
import re
import sys
from pathlib import Path

from jupyter_orion.kernels import in_kernel
from jupyter_orion.kernels.process import KernelProcess

# Packages that every kernel loads. They are not watched, as checking their hundreds of files would slow each run.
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


async def loaded_files(process: KernelProcess, imports: str) -> tuple[list[str], set[str]]:
    """The files that a kernel depends on after running `imports`, and the names of the packages that it has loaded."""
    packages = set(re.findall(r"(?m)^(?:import|from) (\w+)", imports)) - sys.stdlib_module_names
    files, modules = await process.call(
        in_kernel.loaded_files, bool(packages), [*_KERNELS_OWN, *sys.stdlib_module_names]
    )
    return files, set(modules)


def versions_of(paths: list[str]) -> list[int]:
    """When each file last changed, or 0 for one that is missing."""
    return list(map(_version, paths))


def _version(path: str) -> int:
    try:
        status = os.stat(path)  # noqa: PTH116 - hundreds of these are on the path of every run
    except OSError:
        return 0
    return max(status.st_ctime_ns, status.st_mtime_ns)  # On Windows, st_ctime is when it was created.


def profile_files() -> list[str]:
    """The settings and start-up scripts of the user's IPython profile."""
    profile = Path(os.environ.get("IPYTHONDIR") or Path.home() / ".ipython", "profile_default")
    configs = [profile / f"ipython{part}_config.{kind}" for part in ("", "_kernel") for kind in ("py", "json")]
    return [str(path) for path in (*configs, *sorted(profile.glob("startup/*py"))) if path.exists()]
