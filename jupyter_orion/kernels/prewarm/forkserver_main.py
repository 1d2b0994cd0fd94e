"""A process that has ipykernel and some libraries loaded, and forks a new kernel for each request.

It runs as a script in the kernel's own Python, where jupyter_orion may not be installed. Its argument is a list of
import statements. Requests and status messages are lines of JSON on standard input and output.
"""

import builtins
import gc
import json
import os
import runpy
import select
import signal
import sys
import tempfile
import types
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# What a kernel would otherwise import as it starts, or at its first cell.
_KERNEL_MODULES = (
    "ipykernel.kernelapp",
    "ipykernel.debugger",
    "IPython.core.completerlib",
    "IPython.core.debugger",
    "IPython.core.oinspect",
    "IPython.core.pylabtools",
    "IPython.extensions.storemagic",
    "psutil",
    "sqlite3",
    "tornado.platform.asyncio",
)


def load(imports: list[str]) -> None:
    import_module("ipykernel")  # Without it this process ends, and a plain start then shows the cause.
    for module in _KERNEL_MODULES:
        with suppress(ImportError):
            import_module(module)
    # Libraries must find what they would in a kernel: pandas picks its display width, and matplotlib its back end.
    os.environ["MPLBACKEND"] = os.environ.get("MPLBACKEND") or "module://matplotlib_inline.backend_inline"
    vars(builtins)["get_ipython"] = lambda: types.SimpleNamespace(kernel=None)
    # Output or an error from an import must appear in the run's own cell, so exit if an import causes any.
    with tempfile.TemporaryFile() as said:
        for number in (1, 2):
            os.dup2(said.fileno(), number)
        exec("\n".join(imports), {"__name__": "__main__"})
        sys.stdout.flush()
        if os.fstat(said.fileno()).st_size:
            os._exit(1)
    tempfile.tempdir = None  # A kernel may get another TMPDIR.
    del vars(builtins)["get_ipython"]
    # The garbage collector would write to every memory page, which defeats copy-on-write sharing after a fork.
    gc.freeze()


def serve(status_pipe: int) -> Any:
    """Fork for each request on stdin. Returns only in a forked child, with that child's request."""
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    received = b""
    while True:
        readable, _, _ = select.select([0, woken], [], [])
        if woken in readable:
            os.read(woken, 4096)
            report_exits(status_pipe)
        if 0 in readable:
            if not (more := os.read(0, 65536)):
                os._exit(0)
            *lines, received = (received + more).split(b"\n")
            for line in lines:
                if os.fork() == 0:
                    signal.set_wakeup_fd(-1)
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    os.close(woken)
                    os.close(wake)
                    return json.loads(line)


def report_exits(status_pipe: int) -> None:
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            write_status(status_pipe, pid=ended[0], exit=os.waitstatus_to_exitcode(ended[1]))


def become_kernel(request: Any, status_pipe: int) -> None:
    os.setsid()
    for number, path in ((0, os.devnull), (1, os.devnull), (2, request["stderr"])):
        with open(path, "a+b") as file:  # noqa: PTH123
            os.dup2(file.fileno(), number)
    os.chdir(request["cwd"])
    os.environ.update(request["env"])
    write_status(status_pipe, id=request["id"], pid=os.getpid())
    os.close(status_pipe)
    if request["sandbox"]:
        runpy.run_path(str(Path(__file__).parents[2] / "sandbox/confine.py"))["confine"](request["sandbox"])
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()  # Or every child would draw the same numbers.
    launcher: Any = find_spec("ipykernel_launcher")
    sys.argv = [launcher.origin, *request["arguments"]]
    import_module("ipykernel.kernelapp").launch_new_instance()


def write_status(status_pipe: int, **fields: object) -> None:
    os.write(status_pipe, json.dumps(fields).encode() + b"\n")


def main() -> None:
    status_pipe = os.dup(1)
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 1)
    os.environ["JPY_PARENT_PID"] = str(os.getpid())
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]  # This file's folder.
    load(json.loads(sys.argv[1]))
    become_kernel(serve(status_pipe), status_pipe)


if __name__ == "__main__":
    main()
