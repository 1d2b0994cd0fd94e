"""Writing a file so that neither a crash nor a power cut can leave half of it."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_WAITS_FOR_A_READER = (0.01, 0.05, 0.2, 0)


def atomic_write(path: Path, pieces: Iterable[bytes], *, mode: int = 0o666) -> None:
    """Replace the file at `path`. A link to it stays a link, and it keeps its permissions unless `mode` is private."""
    target = Path(os.path.realpath(path))
    partial = partial_file(target)
    try:
        partial.unlink(missing_ok=True)
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())  # Or the rename could reach the disk before the contents do.
        if mode & 0o077 and target.exists():
            shutil.copymode(target, partial)
        is_renamed = _rename(partial, target)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise
    if not is_renamed:
        shutil.copyfile(partial, target)  # If this fails, the whole of the new contents stays in `partial`.
        partial.unlink()


def _rename(partial: Path, target: Path) -> bool:
    """Windows refuses to rename over a file that is open, as in a virus scanner briefly, or in an editor for long."""
    for seconds in _WAITS_FOR_A_READER:
        try:
            partial.replace(target)
            return True
        except PermissionError as error:
            if not getattr(error, "winerror", None):
                raise
            time.sleep(seconds)
    return False


def partial_file(path: Path) -> Path:
    """Where `path` is written before it is renamed."""
    return path.with_suffix(".partial")


def pieces_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(2**20), b"")
