"""Settles a kernel in the workspace; or, where it shares no disk, in a folder with copies of the run's files."""

from pathlib import Path

from jupyter_orion.errors import KernelError
from jupyter_orion.execution.copies import Copies
from jupyter_orion.execution.kernel_process import KernelProcess

_ENTER = """import asyncio, os, pathlib, sys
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
    shell.starting_dir, shell.history_manager.dir_hist[:] = os.getcwd(), [pathlib.Path.cwd()]
    def system(command, usual=zmqshell.system):
        if code := usual(command):
            shell.payload_manager.write_payload(dict(source='exit_code', code=code, command=command), single=False)
        return code
    zmqshell.system = system
    def after_cell(_, loop=asyncio.get_event_loop()):
        if shell.exit_now or getattr(loop, '_stopping', False):
            shell.ask_exit()
    shell.events.register('post_run_cell', after_cell)
"""

_FOLDER_UNLESS_SEEN = """import atexit, os, shutil, tempfile
found = None
if not os.path.exists({landmark!r}):
    atexit.register(shutil.rmtree, found := tempfile.mkdtemp(prefix='orion-'), True)
"""


class Footing:
    def __init__(self, process: KernelProcess) -> None:
        self._process = process
        self.copies: Copies | None = None

    async def enter(self, workspace: Path, landmark: Path) -> str | None:
        """`landmark` is a new file in the workspace, by which a kernel can tell that it sees it. Returns a notice."""
        chosen, folder = self._process.chosen, str(workspace)
        if not chosen.is_python:
            elsewhere = "The kernel works in the gateway's folder. Only Python kernels are moved or sent attachments."
            return elsewhere if chosen.is_on_gateway else None
        if chosen.may_be_remote and (
            own := await self._process.evaluate(_FOLDER_UNLESS_SEEN.format(landmark=str(landmark)))
        ):
            folder = own
            self.copies = Copies(self._process, workspace, folder)
        enter = _ENTER.format(folder=folder, may_import=chosen.imports_from_workspace)
        if said := await self._process.run_silently(enter + _TELL_MORE):
            raise KernelError(f"The kernel cannot work in {workspace}: {said}")
        return (
            "The kernel does not see the workspace, so it works on copies of the run's files." if self.copies else None
        )
