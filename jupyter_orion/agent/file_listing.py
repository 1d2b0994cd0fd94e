"""Lists the files that a model may know of, in a time that does not grow with the workspace."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from jupyter_orion.utils.secret_files import is_visible_name

_NOT_THE_USERS = ("__pycache__", "node_modules", "site-packages", "venv")


def entries_of(folder: Path, most: int) -> list[os.DirEntry[str]]:
    """Up to `most` of a folder's entries by name, apart from hidden and secret ones. Raises OSError."""
    with os.scandir(folder) as entries:
        return sorted((entry for entry in islice(entries, most) if is_visible_name(entry.name)), key=lambda e: e.name)


def files_below(folder: Path, *, most_folders: int, most_entries: int) -> Iterator[str]:
    """The files in `folder` and below it, nearest first. Links to folders are not followed."""
    queue = deque([folder])
    for _ in range(most_folders):
        with suppress(OSError):
            for entry in entries_of(queue.popleft(), most_entries) if queue else ():
                if not entry.is_dir(follow_symlinks=False):
                    yield entry.path
                elif entry.name not in _NOT_THE_USERS:
                    queue.append(Path(entry.path))
