"""Turns the policy into a Landlock ruleset and a seccomp filter."""

import errno
import glob
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import pyseccomp as seccomp
from landlockpy import AccessFS, Ruleset, Scope

from jupyter_orion.sandbox import policy

_READ = AccessFS.READ_FILE | AccessFS.READ_DIR | AccessFS.EXECUTE
_WRITE = AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REFER
_OWN = _READ | _WRITE | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR | AccessFS.MAKE_SOCK | AccessFS.MAKE_FIFO
_CLONE_THREAD = 0x10000


def read_only_paths(environment: Iterable[str], kept_out: Sequence[str]) -> list[str]:
    """The system's paths and `environment`, less any part of them that is one of `kept_out`."""
    system = (path for pattern in policy.READ_ONLY for path in glob.glob(os.path.expanduser(pattern)))  # noqa: PTH111, PTH207
    real = dict.fromkeys(os.path.realpath(path) for path in (*system, *environment))
    return [part for path in real for part in _without(path, kept_out)]


def _without(path: str, kept_out: Sequence[str]) -> Iterator[str]:
    """`path`, or its parts if it holds a folder that must stay out, as /usr does for a workspace in /usr/src/app."""
    if not any(policy.is_within(folder, path) for folder in kept_out):
        yield path
    elif path not in kept_out:
        with suppress(OSError), os.scandir(path) as entries:
            for entry in (entry for entry in entries if not entry.is_symlink()):
                yield from _without(entry.path, kept_out)


def ruleset(read_only: Sequence[str], access: policy.Access) -> Ruleset:
    """It handles every right that this version of Landlock knows, the network's too, so all else is denied."""
    rules = Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
    allowed = [
        *((path, _READ if Path(path).is_dir() else AccessFS.READ_FILE | AccessFS.EXECUTE) for path in read_only),
        *((path, AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.IOCTL_DEV) for path in policy.DEVICES),
        *((path, AccessFS.READ_DIR) for path in (access.workspace, "/proc")),
        ("/dev/shm", AccessFS.MAKE_REG),  # A semaphore is linked into place. The supervisor opens and removes it.
        *((path, _OWN) for path in access.own),
    ]
    for path, rights in allowed:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            rules.allow_path(path, rights)
    return rules


@cache
def call_numbers() -> dict[str, int]:
    """The numbers of the calls that this architecture has, of those that the supervisor and `confine` need."""
    names = (*policy.SUPERVISED, *policy.SUPERVISED_UNLESS_ON_ITSELF, "clone", "seccomp")
    return {name: number for name in names if (number := seccomp.resolve_syscall(seccomp.Arch.NATIVE, name)) >= 0}


@cache
def seccomp_filter() -> bytes:
    """The filter as BPF. A call of another architecture, which would have other numbers, kills the process."""
    rules, arg = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.Arg
    rules.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)
    for error, names in policy.DENIED.items():
        for name in names:
            rules.add_rule(seccomp.ERRNO(error), name)
    for number in policy.NEWER_CALLS:
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), number)
    for name, error, *conditions in policy.DENIED_WITH:
        rules.add_rule(
            seccomp.ERRNO(error), name, *(arg(index, seccomp.MASKED_EQ, *bits) for index, *bits in conditions)
        )
    for name in ("socket", "socketpair"):
        rules.add_rule(seccomp.ERRNO(errno.EACCES), name, arg(0, seccomp.GT, policy.AF_NETLINK))
    for name in policy.SUPERVISED:
        rules.add_rule(seccomp.NOTIFY, name)
    for name in policy.SUPERVISED_UNLESS_ON_ITSELF:
        rules.add_rule(seccomp.NOTIFY, name, arg(0, seccomp.NE, 0))
    # A new process, and not a thread, counts against the limit.
    rules.add_rule(seccomp.NOTIFY, "clone", arg(0, seccomp.MASKED_EQ, _CLONE_THREAD | policy.CLONE_NEWUSER, 0))
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
