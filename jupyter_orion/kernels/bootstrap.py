"""Settles a kernel in the workspace; or, where it shares no disk, in a folder with copies of the run's files."""

from pathlib import Path

from jupyter_orion.errors import KernelError
from jupyter_orion.kernels.file_transfer import FileTransfer
from jupyter_orion.kernels.process import KernelProcess

_IN_KERNEL = Path(__file__).with_name("in_kernel.py").read_text(encoding="utf-8")

_FOLDER_UNLESS_SEEN = """import atexit, os, shutil, tempfile
found = None
if not os.path.exists({landmark!r}):
    atexit.register(shutil.rmtree, found := tempfile.mkdtemp(prefix='orion-'), True)
"""


class Footing:
    def __init__(self, process: KernelProcess) -> None:
        self._process = process
        self.copies: FileTransfer | None = None

    async def enter(self, workspace: Path, marker_file: Path) -> str | None:
        """`marker_file` is a new file in the workspace, by which a kernel can tell that it sees it. Returns a notice."""
        chosen, folder = self._process.chosen, str(workspace)
        if not chosen.is_python:
            elsewhere = "The kernel works in the gateway's folder. Only Python kernels are moved or sent attachments."
            return elsewhere if chosen.is_on_gateway else None
        if chosen.may_be_remote and (
            own := await self._process.evaluate(_FOLDER_UNLESS_SEEN.format(marker_file=str(marker_file)))
        ):
            folder = own
            self.copies = FileTransfer(self._process, workspace, folder)
        enter = f"{_IN_KERNEL}\nenter_workspace({folder!r}, {chosen.imports_from_workspace})"
        if said := await self._process.run_silently(enter):
            raise KernelError(f"The kernel cannot work in {workspace}: {said}")
        return (
            "The kernel does not see the workspace, so it works on copies of the run's files." if self.copies else None
        )
