"""Tells one folder from another, whatever path leads to it, and finds a folder that was renamed."""

import ctypes
import os
import struct
import sys
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_MOST_FOLDERS_SEARCHED = 5000
_SECONDS_BETWEEN_SEARCHES = 5
# From statx(2). Python's own `stat` has no birth time on Linux.
_statx = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None
_AT_FDCWD, _STATX_BTIME, _STATX_SIZE, _BTIME_OFFSET = -100, 0x800, 256, 80


def folder_id(path: str | Path) -> str:
    """Return an id for a folder that survives links and renames, and differs for a new folder at the same path.

    Inode numbers are used again, so the birth time goes with it. Where the file system keeps none, the real path
    does. A folder that is missing goes by its path.
    """
    try:
        status = Path(path).stat()
    except OSError, ValueError:
        return str(path)
    return f"{status.st_ino}:{getattr(status, 'st_birthtime', None) or _birth_time(path) or os.path.realpath(path)}"


def _birth_time(path: str | Path) -> str | None:
    found = ctypes.create_string_buffer(_STATX_SIZE)
    if not _statx or _statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, found):
        return None
    seconds, nanoseconds = struct.unpack_from("qI", found, _BTIME_OFFSET)
    return f"{seconds}.{nanoseconds:09}" if struct.unpack_from("I", found)[0] & _STATX_BTIME and seconds else None


def definition_id(path: str | Path) -> str:
    """Identify a workspace's definition by the workspace's folder id and its path, such as `.agents/subagents/FILE`."""
    file = Path(path)
    return "/".join([folder_id(file.parent.parent.parent), *file.parts[-3:]])


class FolderLocator:
    """Finds where a folder is now, given its id and where it once was."""

    def __init__(self) -> None:
        self._seen: dict[str, str] = {}
        self._searched: dict[str, float] = {}

    def see(self, path: str | Path) -> str:
        """Note a folder that is in use, and return its id."""
        self._seen[identity := folder_id(path)] = str(path)
        return identity

    def locate(self, identity: str, recorded: str, *, may_search: bool = True) -> str:
        """Return the folder's current path. That is `recorded` if it has not moved, or cannot be found."""
        if folder_id(recorded) == identity:
            return recorded
        parts = Path(recorded).parts
        # If a parent folder was renamed, this one has the same relative path under a folder that is in use.
        below = (str(Path(seen, *parts[start:])) for seen in self._seen.values() for start in range(1, len(parts)))
        found = _first_with_id(identity, [self._seen.get(identity, recorded), *below])
        if not found and may_search and time.monotonic() > self._searched.get(identity, 0):
            self._searched[identity] = time.monotonic() + _SECONDS_BETWEEN_SEARCHES
            nearest = next((str(above) for above in Path(recorded).parents if above.is_dir()), recorded)
            found = _search(identity, [nearest, *self._seen.values()])
        if found:
            self._seen[identity] = found
        return found or recorded


def _first_with_id(identity: str, paths: Iterable[str]) -> str | None:
    return next((path for path in paths if folder_id(path) == identity), None)


def _search(identity: str, starts: Iterable[str]) -> str | None:
    """Look through the nearest visible folders below `starts`."""
    inode, queue = identity.partition(":")[0], deque(starts)
    for _ in range(_MOST_FOLDERS_SEARCHED if inode.isdecimal() else 0):
        if not queue:
            break
        with suppress(OSError), os.scandir(queue.popleft()) as entries:
            folders = [e for e in entries if e.is_dir(follow_symlinks=False) and not e.name.startswith(".")]
            if found := _first_with_id(identity, (entry.path for entry in folders if entry.inode() == int(inode))):
                return found
            queue += (entry.path for entry in folders)
    return None
