"""Tells whether the process that owns a run is still alive."""

import hashlib
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from jupyter_orion.events import new_id

_TOUCH_SECONDS = 15
_STALE_SECONDS = 120  # NFS caches a file's times for up to a minute.


class ProcessLocks:
    """Gives each process a file lock. The system releases it when the process ends, which other processes can test.

    On NFS a lock may hold on one host only. So each process also keeps touching its file, which other hosts can see.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "owners"
        self._host = hashlib.sha256(socket.gethostname().encode()).hexdigest()[:8]
        self._id = f"{new_id()}@{self._host}"
        self._lock = self._lock_of(self._id)
        self._released = threading.Event()

    def claim(self) -> str:
        """Take this process's lock and return its id, so that other processes see it as alive."""
        if not self._lock.is_locked:
            self._lock.acquire()
            threading.Thread(target=self._keep_touching, name="orion-owner", daemon=True).start()
        return self._id

    def is_alive(self, owner: str) -> bool:
        lock, is_elsewhere = self._lock_of(owner), owner.partition("@")[2] not in ("", self._host)
        if owner == self._id or (is_elsewhere and _was_touched_lately(lock)):
            return True
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return True
        _discard(lock)
        return False

    def release(self) -> None:
        self._released.set()
        if self._lock.is_locked:
            _discard(self._lock)

    def _keep_touching(self) -> None:
        while not self._released.wait(_TOUCH_SECONDS):
            with suppress(OSError):
                Path(self._lock.lock_file).touch()

    def _lock_of(self, owner: str) -> FileLock:
        return FileLock(self._folder / f"{owner}.lock", thread_local=False)


def _was_touched_lately(lock: FileLock) -> bool:
    try:
        return time.time() - Path(lock.lock_file).stat().st_mtime < _STALE_SECONDS
    except OSError:
        return False


def _discard(lock: FileLock) -> None:
    lock.release()
    with suppress(OSError):  # Windows refuses while another process is testing it.
        Path(lock.lock_file).unlink()
