"""Confines the calling process, which must have only one thread, and proves that it worked.

This runs in the kernel's own Python, so it imports only the standard library. The rules come from the host, over a
socket. As a script, it takes that socket's path and a command, which it then becomes.
"""

import ctypes
import json
import os
import resource
import socket
import struct
import sys
from collections.abc import Callable

FAILED = "The sandbox could not be set up: "

_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_CAPABILITY_VERSION_3 = 0x20080522
_LANDLOCK_RESTRICT_SELF = 446
_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE_RECV = 1, 8, 32

_libc = ctypes.CDLL(None, use_errno=True)


def confine(address: str) -> None:
    """Return only if the process is confined. Otherwise say why on stderr, and exit."""
    try:
        with socket.socket(socket.AF_UNIX) as host:
            host.connect(address)
            _apply(host)
        _probe(address)
    except Exception as error:
        os.write(2, f"{FAILED}{error}\n".encode())
        os._exit(1)


def _apply(host: socket.socket) -> None:
    _, (ruleset,), _, _ = socket.recv_fds(host, 1, 1)
    with host.makefile("rb") as lines:
        given = json.loads(lines.readline())
    hard_limit = resource.getrlimit(resource.RLIMIT_DATA)[1]
    memory = given["memory"] if hard_limit < 0 else min(given["memory"], hard_limit)
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Orphans stay below this process, where the host finds them.
    for option in (_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS):
        _call("prctl", _libc.prctl, option, 1, 0, 0, 0)

    header, held = struct.pack("Ii", _CAPABILITY_VERSION_3, 0), ctypes.create_string_buffer(24)
    _call("capget", _libc.capget, header, held)
    kept = struct.unpack("6I", held.raw)[1] & given["capabilities"]
    _call("capset", _libc.capset, header, struct.pack("6I", kept, kept, 0, 0, 0, 0))

    _call("Landlock", _libc.syscall, _LANDLOCK_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    code = ctypes.create_string_buffer(bytes.fromhex(given["filter"]))
    load = "seccomp", _libc.syscall, given["seccomp"], _SET_MODE_FILTER
    program = struct.pack("HP", len(given["filter"]) // 16, ctypes.addressof(code))
    try:
        listener = _call(*load, _NEW_LISTENER | _WAIT_KILLABLE_RECV, program)
    except OSError:  # Before Linux 5.19, a signal can interrupt a call that the supervisor is carrying out.
        listener = _call(*load, _NEW_LISTENER, program)
    socket.send_fds(host, [b"."], [listener])
    os.close(listener)


def _call(name: str, function: "ctypes._NamedFuncPointer", *arguments: object) -> int:
    result: int = function(*(ctypes.c_long(one) if isinstance(one, int) else one for one in arguments))
    if result < 0:
        raise OSError(f"{name} was refused: {os.strerror(ctypes.get_errno())}")
    return result


def _probe(address: str) -> None:
    """Try what must be refused, on the host's own socket and on files that it made for this."""
    with socket.socket(socket.AF_UNIX) as local:
        attempts: dict[str, Callable[[], object]] = {
            "a write": lambda: os.open(f"{address}.new", os.O_WRONLY | os.O_CREAT),
            "a read": lambda: os.open(f"{address}.denied", os.O_RDONLY),
            "a connection": lambda: local.connect(address),
            "a network socket": socket.socket,
        }
        for name, attempt in attempts.items():
            try:
                attempt()
            except PermissionError:
                continue
            raise OSError(f"{name} that should be refused was not")
    try:
        os.close(os.open(f"{address}.allowed", os.O_RDONLY))
    except OSError as error:
        raise OSError(f"the host cannot open files for the kernel: {error.strerror}") from None


if __name__ == "__main__":
    confine(sys.argv[1])
    if sys.argv[2:]:
        os.execvp(sys.argv[2], sys.argv[2:])
