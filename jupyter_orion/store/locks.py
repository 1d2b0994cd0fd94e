"""Tells whether the process that owns a run is still alive."""

from pathlib import Path

from filelock import FileLock, Timeout

from jupyter_orion.events import new_id


class ProcessLocks:
    """Gives each process a file lock. The system releases it when the process ends, which other processes can test."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "owners"
        self._id = new_id()
        self._lock = self._lock_of(self._id)

    def claim(self) -> str:
        """Take this process's lock and return its id, so that other processes see it as alive."""
        if not self._lock.is_locked:
            self._lock.acquire()
        return self._id

    def is_alive(self, owner: str) -> bool:
        if owner == self._id:
            return True
        lock = self._lock_of(owner)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return True
        _discard(lock)
        return False

    def release(self) -> None:
        if self._lock.is_locked:
            _discard(self._lock)

    def _lock_of(self, owner: str) -> FileLock:
        return FileLock(self._folder / f"{owner}.lock", thread_local=False)


def _discard(lock: FileLock) -> None:
    lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)
