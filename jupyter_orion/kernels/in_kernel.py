"""Code that runs inside a run's Python kernel, through `evaluate.send_call`.

The kernel's Python may be older than ours and may not have jupyter_orion, so this imports only the standard library.
"""

from __future__ import annotations

import asyncio
import atexit
import base64
import os
import pathlib
import shutil
import signal
import site
import sys
import tempfile
import traceback
import types
from typing import Any

INLINE_BACKEND = "module://matplotlib_inline.backend_inline"


def run_imports(statements: str) -> None:
    exec(statements, {"__name__": "__main__"})


def loaded_files(with_modules: bool, unwatched: list[str]) -> list[list[str]]:
    """Return the files whose change would make this kernel out of date, and the names of its loaded packages."""
    modules = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    # Installing a package changes a folder on sys.path. The user's site-packages is on it only once it exists.
    files = [*filter(None, sys.path), site.getusersitepackages()]
    if with_modules:
        files += [file for name, file in modules.items() if file and name.partition(".")[0] not in unwatched]
    if matplotlib := sys.modules.get("matplotlib"):
        config = pathlib.Path(matplotlib.get_configdir())
        files += map(str, [config / "matplotlibrc", config / "stylelib", *config.glob("stylelib/*")])
        files.append(matplotlib.matplotlib_fname())
    return [files, sorted({name.partition(".")[0] for name in modules})]


def shut_down() -> None:
    """End the kernel and its children.

    Asked to shut down in the usual way, ipykernel waits half a minute for zombies, and about one time in a hundred its
    threads deadlock.
    """
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGTERM)
    loop = sys.modules["IPython"].get_ipython().kernel.io_loop
    loop.add_callback(loop.stop)


def temporary_folder_unless_seen(marker_file: str) -> str | None:
    """Create and return a temporary working folder, or return None if this kernel can see `marker_file`."""
    if os.path.exists(marker_file):  # noqa: PTH110 - it does not raise for a folder that cannot be read
        return None
    folder = tempfile.mkdtemp(prefix="orion-")
    atexit.register(shutil.rmtree, folder, True)
    return folder


def write_piece(name: str, start: int, piece: bytes) -> int:
    """Append a base64 piece to a file, or start the file afresh at 0. Returns its modification time."""
    path = pathlib.Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab" if start else "wb") as file:
        file.write(base64.b64decode(piece))
    return path.stat().st_mtime_ns


def read_piece(name: str, start: int, length: int) -> str:
    with pathlib.Path(name).open("rb") as file:
        file.seek(start)
        return base64.b64encode(file.read(length)).decode()


def list_files(folder: str) -> dict[str, list[int]]:
    """Return the modification time and the size of each file below `folder`."""
    files = (path for path in pathlib.Path(folder).rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): [path.stat().st_mtime_ns, path.stat().st_size] for path in files}


def enter_workspace(folder: str, may_import: bool, variables: dict[str, str]) -> None:
    """Change to `folder`, decide whether its modules can be imported, and set the run's environment variables."""
    os.chdir(folder)
    os.environ.update(variables, PWD=folder)
    if os.environ.get("MPLBACKEND") == INLINE_BACKEND:
        # A child's Python may lack that back end. `putenv` leaves `os.environ`, which this kernel's matplotlib reads.
        os.putenv("MPLBACKEND", "agg")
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
        _forward_output_of_forks(getattr(shell.kernel, "iopub_thread", None))
        _report_failed_commands(shell)
        _report_shutdown(shell)
        _report_progress(shell)


def _forward_output_of_forks(thread: Any) -> None:
    """ipykernel gets the output of forked children over TCP. In a sandbox, which has none, use a socket file."""
    if getattr(thread, "_pipe_flag", True):
        return
    zmq, address = sys.modules["zmq"], f"ipc://{tempfile.gettempdir()}/.iopub"

    def listen() -> None:
        pipe = thread.socket.context.socket(zmq.PULL)
        pipe.linger = 0
        pipe.bind(address)
        thread._pipe_in = sys.modules["zmq.eventloop.zmqstream"].ZMQStream(pipe, thread.io_loop)
        thread._pipe_in.on_recv(thread._handle_pipe_msg)

    def connect() -> tuple[Any, Any]:
        context = zmq.Context()
        pipe = context.socket(zmq.PUSH)
        pipe.linger = 3000
        pipe.connect(address)
        return context, pipe

    thread._setup_pipe_out, thread._pipe_flag = connect, True
    thread.schedule(listen)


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
