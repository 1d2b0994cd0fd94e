"""Code that runs inside a Python kernel.

Its source is sent to the kernel, whose Python may be older than ours and may not have jupyter_orion. So it imports
only the standard library, and nothing at the top that is slow.
"""

from __future__ import annotations

import asyncio
import os
import pathlib
import sys
import traceback
import types
from typing import Any


def enter_workspace(folder: str, may_import: bool) -> None:
    """Change to `folder`, and decide whether its modules can be imported."""
    os.chdir(folder)
    os.environ["PWD"] = folder
    if "multiprocessing.process" in sys.modules:  # It noted the folder at import, for the processes that it spawns.
        vars(sys.modules["multiprocessing.process"])["ORIGINAL_DIR"] = str(pathlib.Path.cwd())
    if may_import:
        entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        sys.path[:0] = [os.path.normpath(pathlib.Path.cwd() / e) for e in entries if e and not e.startswith(os.sep)]
    else:
        sys.path[:] = filter(None, sys.path)
    if "ipykernel.zmqshell" in sys.modules:
        shell = sys.modules["IPython"].get_ipython()
        shell.starting_dir, shell.history_manager.dir_hist[:] = str(pathlib.Path.cwd()), [pathlib.Path.cwd()]
        _report_failed_commands(shell)
        _report_shutdown(shell)
        _report_progress(shell)


def _report_failed_commands(shell: Any) -> None:
    """ipykernel reports a cell as ok when a `!command` in it failed, so add the exit code to its reply."""
    zmqshell: Any = sys.modules["ipykernel.zmqshell"]
    usual = zmqshell.system

    def system(command: str) -> Any:
        if code := usual(command):
            shell.payload_manager.write_payload({"source": "exit_code", "code": code, "command": command}, single=False)
        return code

    zmqshell.system = system


def _report_shutdown(shell: Any) -> None:
    """ipykernel reports a cell as ok when it has told the kernel to shut down, so add that to its reply."""
    loop = asyncio.get_event_loop()

    def after_cell(_: Any) -> None:
        if shell.exit_now or getattr(loop, "_stopping", False):
            shell.ask_exit()

    shell.events.register("post_run_cell", after_cell)


def _report_progress(shell: Any) -> None:
    """Add to a failed cell's reply how many of its statements finished. IPython gives each to `run_code` in turn."""
    usual = shell.run_code
    depth = finished = 0
    last_code = None

    async def run_code(code: types.CodeType, *arguments: Any, **options: Any) -> Any:
        nonlocal depth, finished, last_code
        depth += 1  # A magic such as %%capture runs a cell within the cell.
        try:
            has_failed = await usual(code, *arguments, **options)
        finally:
            depth -= 1
        if not depth:
            finished, last_code = finished + (not has_failed), code
        return has_failed

    def before_cell(_: Any) -> None:
        nonlocal finished, last_code
        if not depth:
            finished, last_code = 0, None

    def after_cell(result: Any) -> None:
        if not depth and result is not None and not result.success:
            error = result.error_in_exec
            in_own_code = bool(error and last_code and _calls_own_code(last_code, error, shell))
            progress = {"finished": finished, "has_begun": error is not None, "in_own_code": in_own_code}
            shell.payload_manager.write_payload({"source": "progress", **progress})

    shell.run_code = run_code
    shell.events.register("pre_run_cell", before_cell)
    shell.events.register("post_run_cell", after_cell)


def _calls_own_code(code: types.CodeType, error: BaseException, shell: Any) -> bool:
    """Whether a failed statement used code from the notebook or the workspace, which may have changed anything."""
    used = (shell.user_ns.get(name) for name in code.co_names)
    owners = (value if type(value) in (type, types.FunctionType) else type(value) for value in used)
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(owner.__module__ == "__main__" for owner in owners) or any(
        file.startswith(shell.starting_dir + os.sep) and "-packages" not in file for file in files
    )
