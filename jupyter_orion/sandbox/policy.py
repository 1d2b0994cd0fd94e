"""What a sandboxed kernel may do. The other modules here only carry this out.

Three mechanisms share the work.

1. Landlock denies all access to files, but for `READ_ONLY`, `DEVICES`, the kernel's environment and its own folders.
2. seccomp denies the calls in `DENIED`, which Landlock does not see, or sees only on new versions of Linux.
3. seccomp hands the calls in `SUPERVISED` to a thread of the host. Landlock can only allow whole folders, so it cannot
   give a workspace without its `.env`. That thread therefore opens the workspace's files, where `Access` agrees.

The supervisor never trusts a path that it then leaves to Linux, as the caller could change it in between. It either
does the work itself, or leaves the call to Landlock.
"""

import errno
import os
import re
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from jupyter_orion.utils.secret_files import is_data_file, is_result_file, is_visible_name

READ_ONLY = (
    *("/usr", "/bin", "/sbin", "/lib*", "/nix/store", "/gnu/store", "/var/cache/fontconfig", "/var/lib/texmf"),
    *("/etc/ld.so.*", "/etc/localtime", "/etc/timezone", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf"),
    *("/etc/fonts", "/etc/mime.types", "/etc/os-release", "/etc/locale.alias", "/etc/terminfo", "/etc/inputrc"),
    *("/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust", "/etc/crypto-policies", "/etc/bash.bashrc"),
    *("/etc/R", "/etc/python3*", "/etc/matplotlibrc", "/etc/java*", "/etc/texmf", "/etc/papersize"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime", "/proc/version"),
    *("/proc/filesystems", "/proc/sys/vm", "/sys/devices/system", "/sys/fs/cgroup", "/sys/kernel/mm"),
    *("~/.fonts", "~/.local/share/fonts", "~/.duckdb/extensions", "~/R/*-library"),
)
IN_AN_ENVIRONMENT = ("bin", "lib", "lib64", "libexec", "share", "include", "fonts", "etc/fonts", "ssl", "pyvenv.cfg")
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/ptmx", "/dev/tty")
OWN_PROCESS_FILES = re.compile(
    r"/proc/(self|\d+)/((?:task/\d+/)?(?:auxv|cgroup|cmdline|comm|environ|io|limits|maps|mounts|mountinfo|smaps\w*|stat\w*))"
)
"""What it may read about its own processes. Of others it sees only the ids, as their command lines can hold tokens."""

DUCKDB_SPILL = re.compile(r"\.tmp(/duckdb_temp_[\w-]+(?:\.tmp|\.block)?)?")
"""Where in the workspace DuckDB puts what does not fit in memory. The kernel may use only files that it made there."""
# A database keeps a journal beside its file, and DuckDB replaces a file by renaming tmp_NAME.
_BESIDE_AN_OUTPUT = re.compile(r"\Atmp_|(?:-journal|-wal|-shm|\.wal)\Z")

KEPT_CAPABILITIES = 1 << 1
"""Of root's powers only CAP_DAC_OVERRIDE stays, for a workspace that another user owns. Landlock still applies."""

DENIED = {
    errno.EPERM: (
        # Other processes, and what they share.
        *("ptrace", "process_vm_readv", "process_vm_writev", "process_madvise", "pidfd_getfd", "kcmp", "move_pages"),
        *("migrate_pages", "ioprio_set", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "add_key", "keyctl", "request_key"),
        *(
            "shmget",
            "shmat",
            "shmctl",
            "semget",
            "semop",
            "semtimedop",
            "semctl",
            "msgget",
            "msgsnd",
            "msgrcv",
            "msgctl",
        ),
        *("mq_open", "mq_unlink"),
        # Ways round Landlock or this filter, and parts of Linux that analysis never needs.
        *("io_uring_setup", "io_uring_enter", "io_uring_register", "open_by_handle_at", "unshare", "setns", "bpf"),
        *("perf_event_open", "userfaultfd", "fanotify_init", "syslog", "utime", "utimes", "futimesat"),
    ),
    # Callers fall back to an older call, whose arguments a filter can see.
    errno.ENOSYS: ("openat2", "clone3", "pidfd_send_signal"),
    errno.EOPNOTSUPP: ("setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"),
}
NEWER_CALLS = range(451, 512)
"""Calls that were added after Linux 6.1, or have yet to be. They fail as they would there."""

AF_NETLINK = 16
CLONE_NEWUSER = 0x10000000
_INT = 0xFFFFFFFF
DENIED_WITH: tuple[tuple[str, int, *tuple[tuple[int, int, int], ...]], ...] = (
    # Each row is a call, an error, and conditions: an argument's number, a mask, and the masked value that is denied.
    # Of sockets, only streams of AF_UNIX remain. A datagram would need no `connect`.
    *((call, errno.EACCES, (0, _INT, 1), (1, 0xE, 2)) for call in ("socket", "socketpair")),
    *(("socket", errno.EACCES, (0, _INT, family)) for family in range(2, AF_NETLINK)),
    ("socket", errno.EOPNOTSUPP, (0, _INT, AF_NETLINK)),  # ZeroMQ aborts at any other error. All above it are denied.
    ("clone", errno.EPERM, (0, CLONE_NEWUSER, CLONE_NEWUSER)),
    *(("fcntl", errno.EPERM, (1, _INT, command)) for command in (8, 15)),  # F_SETOWN and F_SETOWN_EX aim signals.
    # Only terminals' ioctls, of type 0x54, remain. Others change a file's flags through a read-only descriptor.
    *(("ioctl", errno.ENOTTY, (1, bit, ~0x5400 & bit)) for bit in (0x100 << n for n in range(8))),
    ("ioctl", errno.EINVAL, (1, _INT, 0x5441)),  # Without TIOCGPTPEER, a terminal is opened by its path.
)

SUPERVISED = (
    *("open", "openat", "connect", "unlink", "unlinkat", "rename", "renameat", "renameat2", "truncate"),
    *("mkdir", "mkdirat"),
    *("chmod", "fchmod", "fchmodat", "chown", "fchown", "lchown", "fchownat", "utimensat"),
    *("kill", "tkill", "tgkill", "setpriority", "fork", "vfork"),
)
SUPERVISED_UNLESS_ON_ITSELF = (
    "prlimit64",
    "sched_setaffinity",
    "sched_setattr",
    "sched_setparam",
    "sched_setscheduler",
)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _is_visible(path: str, folder: str) -> bool:
    return is_within(path, folder) and all(map(is_visible_name, filter(None, path[len(folder) :].split("/"))))


@dataclass
class Access:
    """What the supervisor does for one kernel. Paths are real ones, with no link in them. A run adds to the sets."""

    workspace: str
    protected: list[str]
    """Jupyter's own folders, which hold keys and tokens."""
    sources: list[str]
    """The folders of packages that are installed as editable."""
    own: list[str]
    """The run's folder and the kernel's private ones. Landlock lets it write there, but make no symbolic link."""
    attached: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    """Folders outside the workspace that the user has named."""
    linked: set[str] = field(default_factory=set)
    """Folders outside the workspace that the user has allowed a link to."""
    outputs: set[str] = field(default_factory=set)
    """The files and folders that output parameters name."""
    before_write: Callable[[Path], None] = lambda path: None
    ask_about_link: Callable[[Path, Path], Future[None]] | None = None

    def may_read(self, path: str) -> bool:
        if path in self.attached or self.may_write(path):
            return True
        if self._is_off_limits(path):
            return False
        if is_within(path, self.workspace):
            return _is_visible(path, self.workspace)
        is_code = path.endswith((".py", ".pyc", ".so"))  # A library's credentials.py is no secret.
        in_sources = (is_within(path, one) if is_code else _is_visible(path, one) for one in self.sources)
        return any(in_sources) or any(_is_visible(path, folder) for folder in (*self.folders, *self.linked))

    def may_write(self, path: str) -> bool:
        folder, name = os.path.split(path)
        name = _BESIDE_AN_OUTPUT.sub("", name)
        if path in self.outputs or os.path.join(folder, name) in self.outputs:  # noqa: PTH118
            return True
        if folder == self.workspace:  # As an output folder, it takes only new files.
            return folder in self.outputs and is_data_file(Path(name)) and not os.path.lexists(path)
        return self.is_in_output_folder(folder) and is_result_file(name)

    def is_in_output_folder(self, folder: str) -> bool:
        return any(_is_visible(folder, output) for output in self.outputs - {self.workspace} if os.path.isdir(output))  # noqa: PTH112

    def is_own(self, path: str) -> bool:
        return any(is_within(path, folder) for folder in self.own)

    def may_ask_about(self, target: str) -> bool:
        """Whether the user is asked about a link in the workspace that leads to `target`, which is outside it."""
        holds_too_much = any(is_within(inner, target) for inner in (self.workspace, os.path.realpath(Path.home())))
        return is_visible_name(Path(target).name) and not (holds_too_much or self._is_off_limits(target))

    def _is_off_limits(self, path: str) -> bool:
        protected = (folder for folder in self.protected if not is_within(self.workspace, folder))
        return any(is_within(path, folder) for folder in ("/proc", "/sys", *protected))
