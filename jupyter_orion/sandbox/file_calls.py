"""Carries out a sandboxed kernel's calls on files, where the policy allows more than Landlock can express.

A path is first opened without access, and the decision is made on where that descriptor really leads.
"""

import ctypes
import errno
import os
import re
import shutil
import socket
import stat
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path

from jupyter_orion.sandbox.notification import AT_FDCWD, Notification
from jupyter_orion.sandbox.policy import DUCKDB_SPILL, OWN_PROCESS_FILES, Access, is_within
from jupyter_orion.sandbox.processes import ProcessTree
from jupyter_orion.utils.secret_files import PRIVATE_KEY

_PASSED_ON = os.O_ACCMODE | os.O_APPEND | os.O_CREAT | os.O_EXCL | os.O_TRUNC | os.O_DIRECTORY | os.O_NONBLOCK
_SHARED_MEMORY = re.compile(r"/dev/shm/[^/]+")
_LARGEST_KEY_FILE = 16_384
_libc = ctypes.CDLL(None, use_errno=True)


class FileCalls:
    """Each public method answers the system call of its name, or raises OSError for the call to fail with."""

    def __init__(self, access: Access, read_only: Sequence[str], processes: ProcessTree) -> None:
        self._access = access
        self._processes = processes
        self._left_to_landlock = tuple(f"{path}/" for path in read_only if not is_within(path, access.workspace))
        self._made: set[tuple[int, int]] = set()
        """The devices and inodes of what it has made in /dev/shm and `.tmp`, where other programs have files too."""
        self._asked: dict[str, Future[None]] = {}

    def open(self, call: Notification, path: str, flags: int, mode: int) -> Future[None] | None:
        """Returns a future if the user has to be asked first. The call is then to be tried again."""
        is_read = flags & os.O_ACCMODE == os.O_RDONLY
        # Older versions of Landlock ask for no right to write in either case, though both can change a file.
        if flags & os.O_ACCMODE == os.O_ACCMODE or (is_read and flags & os.O_TRUNC):
            raise OSError(errno.EACCES, path)
        if flags & os.O_PATH or path.startswith(self._left_to_landlock):
            descriptor = None
        elif path.startswith(("/proc/", "/dev/")) and not is_within(path, self._access.workspace):
            descriptor = self._open_special(call, path, flags, mode)
        elif "duckdb_temp_" in path and self._is_scratch(path := _in_real_folder(path)):
            descriptor = self._open_scratch(path, flags, mode)
        elif not is_read or flags & os.O_CREAT:
            descriptor = self._open_output(path, flags, mode)
        elif (descriptor := self._open_to_read(path, flags)) is None:
            if question := self._ask_about_link(path):
                return question
            if self._asked:  # A standing answer may have come since the first try.
                descriptor = self._open_to_read(path, flags)
        if descriptor is None:
            call.let_through()
        else:
            call.give(descriptor, flags)
        return None

    def connect(self, call: Notification) -> None:
        """Connect only to a socket in the kernel's own folders, as `multiprocessing` and ipykernel make."""
        name = os.fsdecode(call.memory(1, min(max(call.integer(2), 2), 110))[2:].partition(b"\0")[0])
        details = Path(f"/proc/{call.thread}/fdinfo/{call.integer(0)}").read_text()
        flags = int(details.partition("flags:")[2].split()[0], 8)
        with self._own(call.absolute(name) if name else "/") as target, socket.socket(socket.AF_UNIX) as connection:
            connection.setblocking(False)
            connection.connect(target)
            connection.setblocking(not flags & os.O_NONBLOCK)
            call.give(connection.detach(), flags, replacing=call.integer(0))

    def chmod(self, call: Notification, path: str, mode: int) -> None:
        with self._own(path) as target:
            # The host has to be able to list and delete what is left.
            Path(target).chmod(mode & 0o777 | (0o700 if Path(target).is_dir() else 0o400))
        call.succeed()

    def chown(self, call: Notification, path: str) -> None:
        """Change nothing. As root, tar and cp try this on what they write, and would report a refusal as a failure."""
        with self._own(path):
            call.succeed()

    def utimensat(self, call: Notification) -> None:
        times = call.memory(2, 32).ljust(32, b"\0") if call.arguments[2] else None
        with self._own(call.path(1, 0)) as target:
            if _libc.utimensat(AT_FDCWD, target.encode(), times, 0):
                raise OSError(ctypes.get_errno(), "utimensat")
        call.succeed()

    def truncate(self, call: Notification) -> None:
        with self._own(call.path(0)) as target:
            os.truncate(target, call.arguments[1] % 2**63)
        call.succeed()

    def unlink(self, call: Notification, path: str) -> None:
        if not (self._has_made(path := _in_real_folder(path)) or self._prepare_output(path)):
            call.let_through()
            return
        Path(path).unlink()
        call.succeed()

    def mkdir(self, call: Notification, path: str) -> None:
        path = _in_real_folder(path.rstrip("/"))
        is_spill = path == f"{self._access.workspace}/.tmp"
        if not (is_spill or self._access.is_in_output_folder(path)):
            call.let_through()
            return
        Path(path).mkdir()
        self._made |= {_identity(os.lstat(path))} if is_spill else set()
        call.succeed()

    def rename(self, call: Notification, source: str, target: str) -> None:
        source, target = _in_real_folder(source), _in_real_folder(target)
        if self._access.is_own(source) and os.path.isfile(source) and self._prepare_output(target):  # noqa: PTH113
            with self._own(source) as pinned:  # The kernel could put a folder in its place before a rename.
                shutil.copyfile(pinned, target)
            Path(source).unlink()
        elif self._access.may_write(target) and self._prepare_output(source) and self._prepare_output(target):
            Path(source).rename(target)
        else:
            call.let_through()
            return
        call.succeed()

    def remove_scratch_files(self) -> None:
        spill = Path(self._access.workspace, ".tmp")
        for path in (*Path("/dev/shm").iterdir(), *spill.glob("duckdb_temp_*"), spill) if self._made else ():
            with suppress(OSError):
                if self._has_made(str(path)):
                    path.rmdir() if path == spill else path.unlink()

    def _open_to_read(self, path: str, flags: int) -> int | None:
        try:
            with _resolved(path, flags & os.O_NOFOLLOW) as (target, real):
                status = Path(target).stat()
                is_plain = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
                if not (is_plain and self._access.may_read(real)):
                    return None
                may_be_a_key = stat.S_ISREG(status.st_mode) and status.st_size < _LARGEST_KEY_FILE
                if may_be_a_key and real not in self._access.attached and _holds_private_key(target):
                    return None
                return os.open(target, flags & _PASSED_ON)
        except OSError:
            return None  # Linux gives the caller its own error.

    def _open_output(self, path: str, flags: int, mode: int) -> int | None:
        if not (self._access.outputs and self._prepare_output(real := os.path.realpath(path))):
            return None
        return os.open(real, flags & _PASSED_ON | os.O_NOFOLLOW, mode & 0o666)

    def _prepare_output(self, real: str) -> bool:
        """Whether it is an output file. If so, it has been backed up."""
        if not self._access.may_write(real) or (os.path.lexists(real) and not stat.S_ISREG(os.lstat(real).st_mode)):
            return False
        self._access.before_write(Path(real))
        return True

    def _open_special(self, call: Notification, path: str, flags: int, mode: int) -> int | None:
        if found := OWN_PROCESS_FILES.fullmatch(path.replace("/proc/mounts", "/proc/self/mounts")):
            process = self._processes.process_of(call.thread) if found[1] == "self" else int(found[1])
            if not self._processes.holds(process):
                raise OSError(errno.ENOENT, path)
            return os.open(f"/proc/{process}/{found[2]}", os.O_RDONLY)
        if (terminal := re.fullmatch(r"/dev/pts/(\d+)", path)) and _holds_terminal(call.thread, terminal[1]):
            return os.open(path, flags & os.O_ACCMODE | os.O_NOCTTY)
        return self._open_scratch(path, flags, mode) if self._is_scratch(path) else None

    def _open_scratch(self, path: str, flags: int, mode: int) -> int | None:
        if not (flags & os.O_CREAT or self._has_made(path)):
            return None
        creation = 0 if self._has_made(path) else os.O_EXCL
        descriptor = os.open(path, flags & _PASSED_ON | creation | os.O_NOFOLLOW, mode & 0o600)
        self._made.add(_identity(os.fstat(descriptor)))
        return descriptor

    def _is_scratch(self, path: str) -> bool:
        return bool(
            _SHARED_MEMORY.fullmatch(path) or DUCKDB_SPILL.fullmatch(path.removeprefix(f"{self._access.workspace}/"))
        )

    def _has_made(self, path: str) -> bool:
        with suppress(OSError):
            return self._is_scratch(path) and _identity(os.lstat(path)) in self._made
        return False

    def _ask_about_link(self, path: str) -> Future[None] | None:
        """If the path leaves the workspace through a visible link, the question about that, until it is answered."""
        access, root = self._access, Path(self._access.workspace)
        written = Path(os.path.normpath(path))
        steps = (
            step for step in reversed([written, *written.parents]) if root in Path(_in_real_folder(str(step))).parents
        )
        for link in steps if access.ask_about_link and os.path.exists(path) else ():  # noqa: PTH110
            if not is_within(target := os.path.realpath(link), access.workspace):
                is_open = access.may_read(_in_real_folder(str(link))) and access.may_ask_about(target)
                if is_open and access.ask_about_link and target not in self._asked and not access.may_read(target):
                    self._asked[target] = access.ask_about_link(link, Path(target))
                question = self._asked.get(target)
                return question if question and not question.done() else None
        return None

    def forget_answers(self) -> None:
        self._asked = {}

    @contextmanager
    def _own(self, path: str) -> Iterator[str]:
        """A path that stays on the same file, if that is the kernel's own or an output."""
        with _resolved(path) as (target, real):
            if not (self._access.is_own(real) or self._prepare_output(real)):
                raise OSError(errno.EACCES, path)
            yield target


@contextmanager
def _resolved(path: str, flags: int = 0) -> Iterator[tuple[str, str]]:
    """Pin the file at `path`. Yields a name for that very file, and its real path."""
    descriptor = os.open(path, os.O_PATH | flags)
    try:
        yield f"/proc/self/fd/{descriptor}", os.readlink(f"/proc/self/fd/{descriptor}")  # noqa: PTH115
    finally:
        os.close(descriptor)


def _in_real_folder(path: str) -> str:
    """The path with the links on the way to it resolved, but not a link that it is itself."""
    folder, name = os.path.split(path)
    return os.path.normpath(f"{os.path.realpath(folder).rstrip('/')}/{name}")


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _holds_private_key(path: str) -> bool:
    return PRIVATE_KEY.search(Path(path).read_bytes().decode("latin-1")) is not None


def _holds_terminal(thread: int, number: str) -> bool:
    """Whether the process has the other end of that terminal, which is so only if it made it."""
    for details in Path(f"/proc/{thread}/fdinfo").iterdir():
        with suppress(OSError):
            if f"\ntty-index:\t{number}\n" in details.read_text():
                return True
    return False
