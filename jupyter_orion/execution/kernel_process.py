"""One kernel process, from its launch to the end of everything that it started."""

import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import Empty
from typing import Any

import zmq.asyncio
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.channels import AsyncZMQSocketChannel
from jupyter_client.manager import AsyncKernelManager

from jupyter_orion.errors import KernelError
from jupyter_orion.execution.kernel_specs import ChosenSpec
from jupyter_orion.execution.template import ForkProvisioner, Template
from jupyter_orion.text import without_terminal_codes

_SHUTDOWN_SECONDS = 10
_LONGEST_SOCKET_FOLDER = 80
# ipykernel kills its children as it shuts down, and then waits half a minute for their zombies to go.
_BEFORE_SHUTDOWN = """import os, signal
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
while os.waitpid(-1, os.WNOHANG)[0]: pass"""
# Waits for the end of its input, which comes even if this process is killed.
_REAPER = 'read _; kill -s KILL -- "-$1"; rm -rf -- "$2"'


class _FairChannel(AsyncZMQSocketChannel):
    async def get_msg(self, timeout: float | None = None) -> dict[str, Any]:  # type: ignore[override]
        # A ready message is returned without yielding, so a print loop would starve the event loop.
        await asyncio.sleep(0)
        return await super().get_msg(timeout)


class _Manager(AsyncKernelManager):
    def __init__(self, chosen: ChosenSpec, template: Template | None, **traits: Any) -> None:
        super().__init__(kernel_name=chosen.name, context=_context(), **traits)
        self._kernel_spec = chosen.spec
        if template:
            provisioner = self.provisioner = ForkProvisioner(kernel_id="", kernel_spec=chosen.spec, parent=self)
            provisioner.template = template


@cache
def _context() -> zmq.asyncio.Context:
    context = zmq.asyncio.Context()
    # A kernel that is not listening yet would otherwise be tried again only after 100 ms.
    context.setsockopt(zmq.RECONNECT_IVL, 5)
    return context


class KernelProcess:
    client: AsyncKernelClient

    def __init__(self, chosen: ChosenSpec, template: Template | None) -> None:
        self.chosen = chosen
        self.folder = Path(tempfile.mkdtemp(prefix="orion-"))
        self._reaper: subprocess.Popen[bytes] | None = None
        # Socket files cannot race for a port, but only ipykernel is known to take them.
        sockets = chosen.is_plain_ipykernel and os.name == "posix" and len(str(self.folder)) < _LONGEST_SOCKET_FOLDER
        transport = {"transport": "ipc", "ip": str(self.folder / "socket")} if sockets else {}
        self.manager = _Manager(chosen, template, connection_file=str(self.folder / "kernel.json"), **transport)

    async def start(self, environment: dict[str, str], workspace: Path, seconds: float) -> dict[str, Any]:
        """Returns the kernel's language_info."""
        try:
            async with asyncio.timeout(seconds):
                await self._launch(environment, workspace)
                return await self._ready()
        except TimeoutError:
            raise self._start_error(f"did not answer within {seconds:g} s") from None

    async def _launch(self, environment: dict[str, str], workspace: Path) -> None:
        """Python starts in an empty folder, where no file of a repository can shadow its modules."""
        arguments = ["--HistoryManager.hist_file=:memory:"] if self.chosen.is_plain_ipykernel else []
        with (self.folder / "stderr").open("wb") as stderr:
            try:
                await self.manager.start_kernel(
                    cwd=str(self.folder if self.chosen.is_python else workspace),
                    env=environment,
                    extra_arguments=arguments,
                    stdout=subprocess.DEVNULL,
                    stderr=stderr,
                )
            except OSError as error:
                raise KernelError(f"The kernel {self.chosen.name} cannot start: {error}") from error
        if group := getattr(self.manager.provisioner, "pgid", None):
            command = ["/bin/sh", "-c", _REAPER, "orion-reaper", str(group), str(self.folder)]
            quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": {"PATH": os.defpath}}
            self._reaper = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **quiet)
        self.client = self.manager.client(iopub_channel_class=_FairChannel, context=_context())
        self.client.allow_stdin = False
        self.client.start_channels(stdin=False, hb=False)

    async def _ready(self) -> dict[str, Any]:
        """Wait until both requests and outputs get through, and return the kernel's language_info."""
        info = None
        self.client.kernel_info()
        while await self.manager.is_alive():
            try:
                info = info or (await self.client.get_shell_msg(timeout=0.1))["content"]
                await self.client.get_iopub_msg(timeout=0.05)
                return dict(info.get("language_info", {}))
            except Empty:
                if info:
                    self.client.kernel_info()
        raise self._start_error(await self.ending())

    async def run_silently(self, python: str) -> str:
        """Leaves no name or history behind. Returns what it printed, or how it failed; so nothing, if all went well."""
        request = self.client.execute(f"exec({python!r}, {{'__name__': '__main__'}})", silent=True, stop_on_error=False)
        said = ""
        while await self.manager.is_alive():
            with suppress(Empty):
                message = await self.client.get_iopub_msg(timeout=0.2)
                if message["parent_header"].get("msg_id") == request:
                    content = message["content"]
                    if content.get("execution_state") == "idle":
                        return said
                    said += content.get("text") or (
                        f"{content['ename']}: {content['evalue']}" if "ename" in content else ""
                    )
        return f"It {await self.ending()}."

    async def ending(self) -> str:
        """How the process ended, to follow "The kernel"."""
        code = await self.manager.provisioner.poll() if self.manager.provisioner else None
        if code is None or code >= 0:
            return "exited" if code is None else f"exited with code {code}"
        memory = ", as happens when memory runs out" if -code == 9 else ""
        return f"was ended by signal {-code} ({signal.strsignal(-code)}){memory}"

    async def end(self, *, gently: bool) -> None:
        """A gentle end lets the kernel flush the files that its cells left open."""
        if gently and await self.manager.is_alive():
            with suppress(TimeoutError):
                async with asyncio.timeout(_SHUTDOWN_SECONDS):
                    if self.chosen.is_plain_ipykernel:
                        await self.run_silently(_BEFORE_SHUTDOWN)
                    await self.manager.request_shutdown()
                    while await self.manager.is_alive():
                        await asyncio.sleep(0.01)
        if hasattr(self, "client"):
            self.client.stop_channels()
        if self.manager.has_kernel:
            assert self.manager.provisioner is not None
            await self.manager.provisioner.kill()
            while await self.manager.is_alive():
                await asyncio.sleep(0.005)
        await self.manager.cleanup_resources()
        if self._reaper:
            await asyncio.to_thread(self._reaper.communicate)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _start_error(self, what: str) -> KernelError:
        said = without_terminal_codes((self.folder / "stderr").read_text(errors="replace"))[-1500:].strip()
        return KernelError(
            f"The kernel {self.chosen.name} {what} at start-up." + (f" It said:\n{said}" if said else "")
        )
