"""Settles a kernel in the workspace; or, where it shares no disk, in a folder with copies of the run's files."""

import asyncio
import base64
from collections.abc import Sequence
from pathlib import Path

from jupyter_orion import limits
from jupyter_orion.errors import KernelError
from jupyter_orion.execution.kernel_process import KernelProcess

_ENTER = """import os, sys
os.chdir({folder!r})
os.environ['PWD'] = {folder!r}
if 'multiprocessing.process' in sys.modules:  # It noted the folder when it was imported, for the processes it spawns.
    sys.modules['multiprocessing.process'].ORIGINAL_DIR = os.getcwd()
if {may_import}:
    entries = os.environ.get('PYTHONPATH', '').split(os.pathsep)
    sys.path[:0] = [os.path.abspath(entry) for entry in entries if entry and not os.path.isabs(entry)]
else:
    sys.path[:] = filter(None, sys.path)
"""

# ipykernel reports a cell as ok when a `!command` in it failed, and when it has told the kernel to shut down.
_TELL_MORE = """
if zmqshell := sys.modules.get('ipykernel.zmqshell'):
    shell = get_ipython()
    def system(command, usual=zmqshell.system):
        if code := usual(command):
            shell.payload_manager.write_payload(dict(source='exit_code', code=code, command=command), single=False)
        return code
    zmqshell.system = system
    shell.events.register('post_run_cell', lambda _: shell.exit_now and shell.ask_exit())
"""

_FOLDER_UNLESS_SEEN = """import atexit, os, shutil, tempfile
if not os.path.exists({landmark!r}):
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix='orion-'), True)
    print('folder', folder, end='')
"""

_APPEND = """import base64, os
os.makedirs(os.path.dirname({path!r}), exist_ok=True)
with open({path!r}, 'ab') as file:
    file.write(base64.b64decode({piece!r}))
"""
_PIECE_BYTES = 2**20  # Well under the 10 MB that a gateway takes in one message.


class Footing:
    def __init__(self, process: KernelProcess) -> None:
        self._process = process
        self._own_folder: str | None = None
        self._sent: set[str] = set()

    async def enter(self, workspace: Path, landmark: Path) -> str | None:
        """`landmark` is a new file in the workspace, by which a kernel can tell that it sees it. Returns a notice."""
        chosen = self._process.chosen
        if not chosen.is_python:
            elsewhere = "The kernel works in the gateway's folder. Only Python kernels are moved or sent attachments."
            return elsewhere if chosen.is_on_gateway else None
        if chosen.may_be_remote:
            said = await self._process.run_silently(_FOLDER_UNLESS_SEEN.format(landmark=str(landmark)))
            self._own_folder = said.removeprefix("folder ") or None
        enter = _ENTER.format(folder=self._own_folder or str(workspace), may_import=chosen.imports_from_workspace)
        if said := await self._process.run_silently(enter + _TELL_MORE):
            raise KernelError(f"The kernel cannot work in {workspace}: {said}")
        apart = "The kernel does not see the workspace. It gets copies of attachments, and what it writes stays there."
        return apart if self._own_folder else None

    async def bring(self, workspace: Path, files: Sequence[str]) -> None:
        for name in files if self._own_folder else ():
            if name not in self._sent:
                try:
                    await self._send(workspace / name, name)
                except OSError as error:
                    raise KernelError(f"{name} cannot be sent to the kernel: {error.strerror}.") from error
                self._sent.add(name)

    async def _send(self, source: Path, name: str) -> None:
        if Path(name).is_absolute():
            raise KernelError(f"{name} lies outside the workspace, so it cannot be sent to a kernel with its own disk.")
        limits.ATTACHMENT_BYTES.check(source.stat().st_size, name)
        with source.open("rb") as file:
            is_last = False
            while not is_last:
                piece = await asyncio.to_thread(file.read, _PIECE_BYTES)
                is_last = len(piece) < _PIECE_BYTES
                code = _APPEND.format(path=f"{self._own_folder}/{name}", piece=base64.b64encode(piece))
                if said := await self._process.run_silently(code):
                    raise KernelError(f"{name} cannot be sent to the kernel: {said}")
