"""Carries files to and from a Python kernel that shares no disk with the workspace."""

import asyncio
import base64
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from jupyter_orion import limits
from jupyter_orion.errors import KernelError
from jupyter_orion.kernels.process import KernelProcess

_PIECE_BYTES = 2**20  # Well under the 10 MB that a gateway takes in one message.

_APPEND = """import base64, os
os.makedirs(os.path.dirname({path!r}), exist_ok=True)
with open({path!r}, 'ab') as file:
    file.write(base64.b64decode({piece!r}))
found = os.stat({path!r}).st_mtime_ns
"""
_READ = """import base64
with open({path!r}, 'rb') as file:
    file.seek({start})
    found = base64.b64encode(file.read({length})).decode()
"""
_LIST = """import pathlib
files = (path for path in pathlib.Path({folder!r}).rglob('*') if path.is_file() and '__pycache__' not in path.parts)
found = {{path.relative_to({folder!r}).as_posix(): [path.stat().st_mtime_ns, path.stat().st_size] for path in files}}
"""


class FileTransfer:
    def __init__(self, process: KernelProcess, workspace: Path, folder: str) -> None:
        self._process = process
        self._workspace = workspace
        self._folder = folder
        self._known: dict[str, int] = {}
        """The files that both sides have, each with when the kernel's copy was written."""

    async def send(self, names: Sequence[str]) -> None:
        files = [name for name in self._files(names) if name not in self._known]
        limits.ATTACHMENTS.check(len(files), "The run")
        for name in files:
            try:
                await self._send(name)
            except OSError as error:
                raise KernelError(f"{name} cannot be sent to the kernel: {error.strerror}.") from error

    async def fetch(self, destination: Path) -> list[str]:
        """Bring back what the cells wrote. It gets a folder of its own, where it can overwrite nothing."""
        listed = await self._ask(_LIST.format(folder=self._folder), "The kernel's files cannot be listed")
        written = {name: facts for name, facts in listed.items() if facts[0] != self._known.get(name)}
        limits.ATTACHMENTS.check(len(written), "What the run wrote")
        for name, (changed, size) in written.items():
            limits.ATTACHMENT_BYTES.check(size, name)
            if PurePosixPath(name).is_absolute() or not (destination / name).resolve().is_relative_to(
                destination.resolve()
            ):
                raise KernelError(f"The kernel named a file outside its folder: {name}")
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            with (destination / name).open("wb") as file:
                for start in range(0, size, _PIECE_BYTES):
                    code = _READ.format(path=f"{self._folder}/{name}", start=start, length=_PIECE_BYTES)
                    file.write(base64.b64decode(await self._ask(code, f"{name} cannot be fetched")))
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
        limits.ATTACHMENT_BYTES.check((self._workspace / name).stat().st_size, name)
        with (self._workspace / name).open("rb") as file:
            is_last = name in self._known
            while not is_last:
                piece = await asyncio.to_thread(file.read, _PIECE_BYTES)
                is_last = len(piece) < _PIECE_BYTES
                code = _APPEND.format(path=f"{self._folder}/{name}", piece=base64.b64encode(piece))
                self._known[name] = await self._ask(code, f"{name} cannot be sent to the kernel")

    async def _ask(self, python: str, failure: str) -> Any:
        try:
            return await self._process.evaluate(python)
        except KernelError as error:
            raise KernelError(f"{failure}: {error}") from None
