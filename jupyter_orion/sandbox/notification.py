"""One system call that waits for the supervisor. See seccomp_unotify(2)."""

import errno
import fcntl
import os
import struct
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

AT_FDCWD = -100

_RECEIVE, _SEND, _ADD_FD, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
_IS_VALID = 0x40082102
_CONTINUE = _SET_FD = _SYNC_WAKE_UP = 1
_LAYOUT = struct.Struct("QIIiIQ6Q")
_PATH_MAX = 4096


def wake_quickly(listener: int) -> None:
    """Have Linux 6.6 or later switch straight between the caller and the supervisor."""
    with suppress(OSError):
        fcntl.ioctl(listener, _SET_FLAGS, _SYNC_WAKE_UP)


@dataclass
class Notification:
    """Its arguments are fixed, but the memory that they point to is the caller's to change at any moment."""

    listener: int
    id: int
    thread: int
    number: int
    arguments: list[int]

    @classmethod
    def receive(cls, listener: int) -> Self:
        fcntl.ioctl(listener, _RECEIVE, received := bytearray(_LAYOUT.size))
        identity, thread, _, number, _, _, *arguments = _LAYOUT.unpack(received)
        return cls(listener, identity, thread, number, arguments)

    def integer(self, index: int) -> int:
        """An argument that Linux reads as a C int."""
        return (self.arguments[index] + 2**31) % 2**32 - 2**31

    def memory(self, index: int, length: int) -> bytes:
        descriptor = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            data = os.pread(descriptor, length, self.arguments[index] % 2**63)
        finally:
            os.close(descriptor)
        self._require_waiting()
        return data

    def path(self, index: int, folder_index: int | None = None) -> str:
        """A path argument, made absolute from the caller's folder or from the descriptor in another argument."""
        name = self.memory(index, _PATH_MAX).partition(b"\0")[0] if self.arguments[index] else b""
        return self.absolute(os.fsdecode(name), AT_FDCWD if folder_index is None else self.integer(folder_index))

    def absolute(self, name: str, descriptor: int = AT_FDCWD) -> str:
        if name.startswith("/"):
            return name
        base = os.readlink(f"/proc/{self.thread}/{'cwd' if descriptor == AT_FDCWD else f'fd/{descriptor}'}")  # noqa: PTH115
        self._require_waiting()
        if not base.startswith("/"):  # A pipe or the like.
            raise OSError(errno.ENOTDIR, "Not a folder")
        return f"{base.rstrip('/')}/{name}" if name else base

    def let_through(self) -> None:
        """Have Linux carry out the call, under Landlock's rules."""
        self._send(0, 0, _CONTINUE)

    def succeed(self, value: int = 0) -> None:
        self._send(value, 0, 0)

    def fail(self, error: int) -> None:
        self._send(0, -error, 0)

    def give(self, descriptor: int, flags: int, *, replacing: int | None = None) -> None:
        """Move an open descriptor to the caller, as the call's result or in place of one that it has."""
        try:
            request = struct.pack(
                "QIIII", self.id, _SET_FD * (replacing is not None), descriptor, replacing or 0, flags & os.O_CLOEXEC
            )
            given = fcntl.ioctl(self.listener, _ADD_FD, bytearray(request))
        finally:
            os.close(descriptor)
        self.succeed(given if replacing is None else 0)

    def _require_waiting(self) -> None:
        """Raise FileNotFoundError if the caller has gone. What was read under its id may then be another process's."""
        fcntl.ioctl(self.listener, _IS_VALID, struct.pack("Q", self.id))

    def _send(self, value: int, error: int, flags: int) -> None:
        with suppress(FileNotFoundError):  # The caller was interrupted or killed.
            fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", self.id, value, error, flags))
