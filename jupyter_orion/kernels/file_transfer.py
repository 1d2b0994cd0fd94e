"""Carries files to and from a Python kernel that shares no disk with the workspace."""

import asyncio
import base64
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from jupyter_orion import limits
from jupyter_orion.errors import KernelError
from jupyter_orion.kernels import in_kernel
from jupyter_orion.kernels.process import KernelProcess

_PIECE_BYTES = 2**20  # Well under the 10 MB that a gateway takes in one message.


class FileTransfer:
    """Copies a run's files into `folder` on the kernel's disk, and copies back what its cells write there."""

    def __init__(self, process: KernelProcess, folder: str) -> None:
        self._process = process
        self._workspace = process.spec.workspace
        self.folder = folder
        self._known: dict[str, int] = {}
        """The files that both sides have, each with the modification time of the kernel's copy."""

    async def send(self, names: Sequence[str]) -> None:
        """Send the files, and the visible files of the folders, that the kernel does not have yet."""
        files = [name for name in self._files(names) if name not in self._known]
        limits.TRANSFERRED_FILES.check(len(files), "The run")
        for name in files:
            try:
                await self._send(name)
            except OSError as error:
                raise KernelError(f"{name} cannot be sent to the kernel: {error.strerror}.") from error

    async def fetch(self, destination: Path) -> list[str]:
        """Copy the files that cells wrote into `destination`, and return their names.

        `destination` is a folder for this run alone, so that no file of the user's is overwritten.
        """
        listed = await self._call("The kernel's files cannot be listed", in_kernel.list_files, self.folder)
        written = {name: facts for name, facts in listed.items() if facts[0] != self._known.get(name)}
        limits.TRANSFERRED_FILES.check(len(written), "What the run wrote")
        for name, (changed, size) in written.items():
            limits.TRANSFERRED_BYTES.check(size, name)
            if PurePosixPath(name).is_absolute() or not (destination / name).resolve().is_relative_to(
                destination.resolve()
            ):
                raise KernelError(f"The kernel named a file outside its folder: {name}")
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            with (destination / name).open("wb") as file:
                for start in range(0, size, _PIECE_BYTES):
                    piece = f"{self.folder}/{name}", start, _PIECE_BYTES
                    file.write(
                        base64.b64decode(await self._call(f"{name} cannot be fetched", in_kernel.read_piece, *piece))
                    )
            self._known[name] = changed
        return list(written)

    def _files(self, names: Sequence[str]) -> Iterator[str]:
        for name in dict.fromkeys(names):
            if Path(name).is_absolute():
                raise KernelError(
                    f"{name} lies outside the workspace, so it cannot be sent to a kernel with its own disk."
                )
            if (folder := self._workspace / name).is_dir():
                inside = (
                    path.relative_to(self._workspace)
                    for path in folder.rglob("*")
                    if path.is_file() and not path.is_symlink()
                )
                yield from (path.as_posix() for path in inside if not any(part.startswith(".") for part in path.parts))
            else:
                yield name

    async def _send(self, name: str) -> None:
        limits.TRANSFERRED_BYTES.check((self._workspace / name).stat().st_size, name)
        with (self._workspace / name).open("rb") as file:
            is_last = name in self._known
            while not is_last:
                piece = await asyncio.to_thread(file.read, _PIECE_BYTES)
                is_last = len(piece) < _PIECE_BYTES
                arguments = f"{self.folder}/{name}", file.tell() - len(piece), base64.b64encode(piece)
                written = await self._call(f"{name} cannot be sent to the kernel", in_kernel.write_piece, *arguments)
                if is_last:  # A file that arrived only in part has to be sent again.
                    self._known[name] = written

    async def _call(self, failure: str, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return await self._process.call(function, *arguments)
        except KernelError as error:
            raise KernelError(f"{failure}: {error}") from None
