"""Whether this machine can have a sandbox, as far as that shows before one is tried."""

import platform
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def why_unsupported() -> str | None:
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        return "it needs Linux on x86-64 or ARM64"
    import landlockpy

    if not landlockpy.supported():
        return "Landlock is missing or switched off here (it needs Linux 5.13)"
    try:
        from jupyter_orion.sandbox import rules

        rules.seccomp_filter()
    except (RuntimeError, OSError) as error:
        return f"it needs libseccomp 2.5 ({error})"
    return None


@cache
def default_memory_limit() -> int:
    """Four fifths of the memory that the machine, or the container, has."""
    import psutil

    sizes = [psutil.virtual_memory().total]
    for file in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            sizes.append(int(Path(file).read_text()))
    return min(sizes) * 4 // 5
