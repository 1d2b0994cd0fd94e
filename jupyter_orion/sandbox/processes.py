"""The processes of one sandbox, and the limits on their number and memory."""

from contextlib import suppress
from pathlib import Path

import psutil


class ProcessTree:
    """A confined process and all below it. It adopts orphans, so none can leave while it lives."""

    def __init__(self, pid: int, most_processes: int, most_bytes: int) -> None:
        self._root = psutil.Process(pid)
        self._most_processes = most_processes
        self._most_bytes = most_bytes
        self._children: list[psutil.Process] = []
        self._forks = 0
        """Since the last count. They may not have happened by then, so some are carried over."""
        self.limit_met: str | None = None

    def process_of(self, thread: int) -> int:
        return _status(thread, "Tgid")

    def holds(self, pid: int) -> bool:
        """Whether a process or a thread is in the sandbox."""
        with suppress(OSError):
            pid = self.process_of(pid)
            while pid > 1 and pid != self._root.pid:
                pid = _status(pid, "PPid")
        return pid == self._root.pid

    def allow_fork(self) -> bool:
        if len(self._children) + self._forks >= self._most_processes:
            self._count()
        if len(self._children) >= self._most_processes:
            self.limit_met = f"the limit of {self._most_processes:,} processes (the setting sandbox_processes)"
            return False
        self._forks += 1
        return True

    def enforce_memory_limit(self) -> None:
        """Kill them all if together they use too much. Each one alone is held by RLIMIT_DATA, but for shared memory."""
        if self._forks or self._children:
            self._count()
        processes = [self._root, *self._children]
        # The first measure is quick, but counts a page once for each fork that shares it.
        is_suspect = _sum(processes, "memory_info", "rss") > self._most_bytes
        if is_suspect and _sum(processes, "memory_full_info", "pss") > self._most_bytes:
            self.limit_met = self.memory_limit
            self.kill()

    @property
    def memory_limit(self) -> str:
        return f"the limit of {self._most_bytes // 2**20:,} MB of memory (the setting sandbox_memory_mb)"

    def kill(self) -> None:
        known = self._children
        if self._forks or known:
            self._count()
        for process in {*known, *self._children, self._root}:
            with suppress(psutil.Error):
                process.kill()

    def _count(self) -> None:
        with suppress(psutil.Error):
            self._children, self._forks = self._root.children(recursive=True), self._forks // 2


def _status(pid: int, field: str) -> int:
    return int(Path(f"/proc/{pid}/status").read_bytes().partition(f"\n{field}:".encode())[2].split()[0])


def _sum(processes: list[psutil.Process], method: str, field: str) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += getattr(getattr(process, method)(), field)
    return total
