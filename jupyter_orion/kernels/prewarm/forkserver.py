"""Starts kernels by forking a server process that has their imports loaded."""

import asyncio
import json
import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from jupyter_orion.kernels.sandbox import KernelSandbox

MARK = "JUPYTER_ORION_KERNEL"
"""The environment variable that identifies a kernel's processes. Only it and a sandbox's differ between forks."""

_MAIN = Path(__file__).with_name("forkserver_main.py")


class ForkServerFailed(OSError):
    pass


class ForkedProcess:
    """The part of `Popen` that the provisioner uses, for a process that is the fork server's child and not ours."""

    stdin = stdout = stderr = None

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.returncode: int | None = None

    def poll(self) -> int | None:
        return self.returncode

    wait = poll

    def send_signal(self, number: int) -> None:
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)


class ForkServer:
    """Manages the process that kernels are forked from, which runs `forkserver_main.py`.

    The process starts at the first fork, and ends once `retire` has been called and its last kernel has ended.
    """

    def __init__(self, imports: Sequence[str]) -> None:
        self._imports = imports
        self._process: subprocess.Popen[bytes] | None = None
        self._ids = count()
        self._asked: dict[int, asyncio.Future[ForkedProcess]] = {}
        self._children: dict[int, ForkedProcess] = {}
        self._received = b""
        self._is_retired = False
        self.has_ended = False

    async def fork(
        self, command: list[str], environment: dict[str, str], cwd: str, stderr: str, sandbox: KernelSandbox | None
    ) -> ForkedProcess:
        if self.has_ended:
            raise ForkServerFailed
        module = command.index("-m")
        process = self._process or self._start(command[:module], environment)
        assert process.stdin is not None
        number = next(self._ids)
        self._asked[number] = asyncio.get_running_loop().create_future()
        with suppress(BrokenPipeError):  # The server has died; `_read` will notice and fail this request.
            process.stdin.write(
                json.dumps(
                    {
                        "id": number,
                        "arguments": command[module + 2 :],
                        "cwd": cwd,
                        "stderr": stderr,
                        "env": {MARK: environment[MARK], **(sandbox.variables if sandbox else {})},
                        "sandbox": str(sandbox.supervisor.address) if sandbox else None,
                    }
                ).encode()
                + b"\n"
            )
        return await self._asked[number]

    def retire(self) -> None:
        self._is_retired = True
        if not self._children and all(asked.done() for asked in self._asked.values()):
            self._end()

    def _start(self, python: list[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
        command = [*python, str(_MAIN), json.dumps(list(self._imports))]
        self._process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={name: value for name, value in environment.items() if name != MARK},
            cwd=os.sep,
            start_new_session=True,
        )
        assert self._process.stdout is not None
        asyncio.get_running_loop().add_reader(self._process.stdout, self._read, self._process.stdout.fileno())
        return self._process

    def _read(self, descriptor: int) -> None:
        if not (more := os.read(descriptor, 65536)):
            self._end()
            return
        *lines, self._received = (self._received + more).split(b"\n")
        for status in (json.loads(line) for line in lines if line.startswith(b'{"')):
            if "id" in status:
                child = self._children[status["pid"]] = ForkedProcess(status["pid"])
                if (asked := self._asked.pop(status["id"])).cancelled():
                    child.send_signal(signal.SIGKILL)
                else:
                    asked.set_result(child)
            elif status["pid"] in self._children:
                self._children.pop(status["pid"]).returncode = status["exit"]
        if self._is_retired:
            self.retire()

    def _end(self) -> None:
        process, self._process, self.has_ended = self._process, None, True
        if process:
            assert process.stdout is not None
            asyncio.get_running_loop().remove_reader(process.stdout)
            process.kill()
            asyncio.get_running_loop().run_in_executor(None, process.communicate)
        for child in self._children.values():
            child.send_signal(signal.SIGKILL)
            child.returncode = -signal.SIGKILL
        for asked in self._asked.values():
            if not asked.done():
                asked.set_exception(ForkServerFailed())
