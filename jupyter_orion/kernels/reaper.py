"""A helper process that ends a local kernel and all that it started.

It acts when its stdin closes, which happens even if this process is killed. A kernel's descendants may have left its
process group, and Windows has none, so they are found by a variable in their environment.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from jupyter_orion.kernels.prewarm.forkserver import MARK

_HAS_PROC = sys.platform == "linux"

# Each waiting kernel has a reaper, and a shell takes a tenth of Python's memory.
_IN_SHELL = f"""read _; kill -s KILL -- "-$1"
for file in $(grep -lsxzF "{MARK}=$2" /proc/[0-9]*/environ); do file=${{file#/proc/}}; kill -s KILL "${{file%/*}}"; done
rm -rf -- "$2"; [ -z "$3" ] || rmdir -- "$3" "${{3%/*}}" """

_IN_PYTHON = f"""import contextlib, os, psutil, shutil, sys
sys.stdin.read()
if sys.argv[2]:
    with contextlib.suppress(OSError):
        os.killpg(int(sys.argv[2]), 9)
for process in psutil.process_iter(["environ"]):
    if (process.info["environ"] or {{}}).get("{MARK}") == sys.argv[1]:
        with contextlib.suppress(psutil.Error):
            process.kill()
shutil.rmtree(sys.argv[1], ignore_errors=True)"""


def start_reaper(group: int | None, folder: Path, waiting_folder: Path | None) -> subprocess.Popen[bytes]:
    """It also removes the kernel's private `folder`, and the sandbox's `waiting_folder` if that is empty."""
    options: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    if _HAS_PROC and group:
        command = ["/bin/sh", "-c", _IN_SHELL, "orion-reaper", str(group), str(folder), str(waiting_folder or "")]
        options["env"] = {"PATH": os.defpath}
    else:
        command = [sys.executable, "-P", "-c", _IN_PYTHON, str(folder), str(group or "")]
        options["creationflags"] = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)  # Ctrl-C must not end it first.
    return subprocess.Popen(command, stdin=subprocess.PIPE, **options)
