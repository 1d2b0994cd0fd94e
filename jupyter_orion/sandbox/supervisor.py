"""The host's side of one sandbox: it sends the rules, and then answers the supervised calls on a thread."""

import errno
import json
import os
import select
import selectors
import socket
import struct
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from jupyter_orion.sandbox import policy, rules
from jupyter_orion.sandbox.file_calls import FileCalls
from jupyter_orion.sandbox.notification import Notification, wake_quickly
from jupyter_orion.sandbox.processes import ProcessTree
from jupyter_orion.utils.log import get_logger

_WATCH_SECONDS = 0.2


class Supervisor:
    """Serves the one process that connects to `address`, and its children. Without it, their supervised calls fail."""

    def __init__(
        self, address: Path, access: policy.Access, environment: Sequence[str], most_processes: int, most_bytes: int
    ) -> None:
        self.address, self.access = address, access
        self.processes: ProcessTree | None = None
        """Set once the process is confined."""
        self.files: FileCalls | None = None
        self._limits = most_processes, most_bytes
        home = os.path.realpath(Path.home())
        self._read_only = rules.read_only_paths(
            environment, [access.workspace, home, f"{home}/.local/share", *access.protected]
        )
        self._names = {number: name for name, number in rules.call_numbers().items()}
        self._held: list[tuple[Notification, Future[None]]] = []
        for ending in (".denied", ".allowed"):  # For the probe.
            Path(f"{address}{ending}").touch()
        access.attached.add(os.path.realpath(f"{address}.allowed"))
        with ExitStack() as resources:
            self._ruleset = resources.enter_context(rules.ruleset(self._read_only, access))
            self._server = resources.enter_context(socket.create_server(str(address), family=socket.AF_UNIX))
            self._woken, self._wake = map(resources.enter_context, socket.socketpair())
            self._resources = resources.pop_all()
        self._thread = threading.Thread(target=self._run, name="orion-sandbox", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Kill what is left of the sandbox, and wait for the thread."""
        with suppress(OSError):
            self._wake.shutdown(socket.SHUT_WR)
        self._thread.join()
        self._resources.close()

    def _run(self) -> None:
        try:
            if (
                self._server in _first_ready([self._server, self._woken])
                and (listener := self._hand_over()) is not None
            ):
                try:
                    self._serve(listener)
                finally:
                    os.close(listener)
        except ConnectionError, psutil.NoSuchProcess:
            pass  # The process ended as it started, and says why itself.
        except Exception as error:
            get_logger().error("jupyter_orion failed in supervising a sandbox", exc_info=error)
        finally:
            if self.processes and self.files:
                self.processes.kill()
                self.files.remove_scratch_files()

    def _hand_over(self) -> int | None:
        """Send the rules, and return the descriptor on which the process's calls arrive."""
        given = {
            "filter": rules.seccomp_filter().hex(),
            "seccomp": rules.call_numbers()["seccomp"],
            "capabilities": policy.KEPT_CAPABILITIES,
            "memory": self._limits[1],
        }
        with self._server.accept()[0] as connection, self._ruleset:
            (pid,) = struct.unpack_from("i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            socket.send_fds(connection, [b"."], [self._ruleset.fileno()])
            connection.sendall(json.dumps(given).encode() + b"\n")
            processes = ProcessTree(pid, *self._limits)
            for listener in socket.recv_fds(connection, 1, 1)[1]:
                os.set_inheritable(listener, False)
                self.processes, self.files = processes, FileCalls(self.access, self._read_only, processes)
                return listener
        return None

    def _serve(self, listener: int) -> None:
        assert self.processes is not None
        wake_quickly(listener)
        poll, watched = select.poll(), time.monotonic()
        poll.register(listener, select.POLLIN)
        poll.register(self._woken, select.POLLIN)
        while (events := poll.poll(1000 * _WATCH_SECONDS)) in ([], [(listener, select.POLLIN)]):
            with suppress(FileNotFoundError, InterruptedError):  # The call was withdrawn.
                if events:
                    self._answer(Notification.receive(listener))
            if time.monotonic() > watched + _WATCH_SECONDS:
                self.processes.enforce_memory_limit()
                watched = time.monotonic()
            for held in [held for held in self._held if held[1].done()]:
                self._held.remove(held)
                self._answer(held[0])

    def _answer(self, call: Notification) -> None:
        try:
            self._carry_out(self._names[call.number], call)
        except OSError as error:
            call.fail(error.errno or errno.EACCES)
        except ValueError, IndexError, OverflowError:
            call.fail(errno.EINVAL)

    def _carry_out(self, name: str, call: Notification) -> None:
        files, processes, number = self.files, self.processes, call.integer
        assert files is not None
        assert processes is not None
        match name:
            case "openat" | "open":
                at = name == "openat"
                if question := files.open(call, call.path(at, 0 if at else None), number(at + 1), number(at + 2)):
                    self._held.append((call, question))
            case "connect":
                files.connect(call)
            case "unlink" | "unlinkat":
                files.unlink(call, call.path(0) if name == "unlink" else call.path(1, 0))
            case "mkdir" | "mkdirat":
                files.mkdir(call, call.path(0) if name == "mkdir" else call.path(1, 0))
            case "rename":
                files.rename(call, call.path(0), call.path(1))
            case "renameat2" if number(4):
                call.let_through()
            case "renameat" | "renameat2":
                files.rename(call, call.path(1, 0), call.path(3, 2))
            case "truncate":
                files.truncate(call)
            case "utimensat":
                files.utimensat(call)
            case "chmod" | "fchmod" | "fchmodat":
                files.chmod(call, _subject(name, call), number(2 if name == "fchmodat" else 1))
            case "chown" | "lchown" | "fchown" | "fchownat":
                files.chown(call, _subject(name, call))
            case "clone" | "fork" | "vfork":
                _let_through_if(call, processes.allow_fork(), errno.EAGAIN)
            case "kill":  # 0 is its own group, and a negative number is another's.
                _let_through_if(call, number(0) == 0 or (number(0) != -1 and processes.holds(abs(number(0)))))
            case "setpriority":
                _let_through_if(call, number(0) == os.PRIO_PROCESS and (number(1) == 0 or processes.holds(number(1))))
            case _:  # The rest have a process for their first argument.
                _let_through_if(call, processes.holds(number(0)))


def _subject(name: str, call: Notification) -> str:
    """The file that a call of the chmod or chown family is about."""
    if name.endswith("at"):
        return call.path(1, 0)
    return call.absolute("", call.integer(0)) if name.startswith("f") else call.path(0)


def _let_through_if(call: Notification, is_allowed: bool, error: int = errno.EPERM) -> None:
    if not is_allowed:
        raise OSError(error, os.strerror(error))
    call.let_through()


def _first_ready(sockets: list[socket.socket]) -> list[socket.socket]:
    with selectors.DefaultSelector() as selector:
        for one in sockets:
            selector.register(one, selectors.EVENT_READ, one)
        return [key.data for key, _ in selector.select()]
