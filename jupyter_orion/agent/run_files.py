"""The files of one run: those in its own folder, and those of the workspace that the runner lets it change."""

import asyncio
import os
import stat
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.file_changes import back_up, digest
from jupyter_orion.events import FileChange
from jupyter_orion.utils.files import atomic_write

_MOST_SEEN = 5000
_MOST_LISTED = 500


class RunFiles:
    """Keeps the result's `files` up to date. A chat's runs share one folder, and each lists what it changed there."""

    def __init__(self, context: RunContext, folder: Path) -> None:
        self.folder = folder
        self._context = context
        self._workspace = context.spec.workspace
        self._at_start = self._versions()
        self._changes: dict[Path, FileChange] = {}
        self._lock = threading.Lock()  # A sandbox's supervisor has a thread of its own.

    def before_write(self, file: Path) -> None:
        """Back up a file before the run first changes it."""
        file = self._as_named(file)
        with self._lock:
            if file not in self._changes:
                self._changes[file] = back_up(self._workspace, self._context.result.run_id, file)

    def write(self, file: Path, pieces: Iterable[bytes]) -> None:
        file = self._as_named(file)
        with self._lock:
            # If someone else has changed it since the run did, undoing must go back only as far as their version.
            if (earlier := self._changes.get(file)) and earlier.sha256 and earlier.sha256 != digest(file):
                del self._changes[file]
        self.before_write(file)
        file.parent.mkdir(parents=True, exist_ok=True)
        atomic_write(file, pieces)
        self._changes[file].sha256 = digest(file)

    async def finish(self) -> None:
        """Publish the files as the run leaves them, and remove its folder if that is empty."""
        if self._changes:
            await asyncio.to_thread(self._take_digests)
        self.publish()
        with suppress(OSError):
            self.folder.rmdir()

    def publish(self) -> None:
        changed = [path for path, version in self._versions().items() if self._at_start.get(path) != version]
        if changed[_MOST_LISTED:]:
            self._context.notice(f"Only some of its files are listed. See {self._workspace.relative(self.folder)}.")
        result = self._context.result
        known = {change.path: change for change in result.files}
        names = [self._workspace.relative(path) for path in sorted(changed)[:_MOST_LISTED]]
        own = [known.get(name) or FileChange(path=name, change="in_run_folder") for name in names]
        result.files = [*(change.model_copy() for change in [*self._changes.values()]), *own]

    def _take_digests(self) -> None:
        """Note how the kernel left the output files, and forget any that is as it was."""
        with self._lock:
            for file, change in [*self._changes.items()]:
                change.sha256 = change.sha256 or digest(file)
                if change.sha256 == (change.backup and digest(self._workspace.root / change.backup)):
                    del self._changes[file]

    def _versions(self) -> dict[Path, tuple[int, int]]:
        return {
            path: (status.st_size, status.st_mtime_ns)
            for path, status in islice(_regular_files(self.folder), _MOST_SEEN)
        }

    def _as_named(self, file: Path) -> Path:
        """The file's real path, but under the workspace's own name if that is reached through a link."""
        real, root = Path(os.path.realpath(file)), os.path.realpath(self._workspace.root)
        return self._workspace.root / real.relative_to(root) if real.is_relative_to(root) else real


def _regular_files(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for parent, _, names in () if folder.is_symlink() else os.walk(folder):
        for path in (Path(parent, name) for name in names if name.isprintable()):
            with suppress(OSError):
                if stat.S_ISREG((status := path.lstat()).st_mode):
                    yield path, status
