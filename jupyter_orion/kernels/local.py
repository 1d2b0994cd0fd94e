"""A kernel that is started from this machine, by its kernelspec's provisioner."""

import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import zmq.asyncio
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.channels import AsyncZMQSocketChannel
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning.local_provisioner import LocalProvisioner

from jupyter_orion.errors import KernelError, SandboxError
from jupyter_orion.kernels import in_kernel
from jupyter_orion.kernels.environments import runs_in_project
from jupyter_orion.kernels.evaluate import send_call
from jupyter_orion.kernels.prewarm.forkserver import MARK, ForkServer
from jupyter_orion.kernels.process import KernelProcess
from jupyter_orion.kernels.provisioner import OwnProvisioner
from jupyter_orion.kernels.reaper import start_reaper
from jupyter_orion.kernels.sandbox import KernelSandbox
from jupyter_orion.kernels.specs import KernelLaunchSpec
from jupyter_orion.settings import OrionSettings
from jupyter_orion.utils.text import without_terminal_codes

_SHUTDOWN_SECONDS = 10
_BRIEF_SHUTDOWN_SECONDS = 2  # Some kernels, bash_kernel among them, agree to shut down and then stay.
_LONGEST_SOCKET_FOLDER = 80
_STDERR_SECONDS = 2


class _Channel(AsyncZMQSocketChannel):
    """jupyter_client's channel, changed so that it neither starves the event loop nor misses a reply."""

    async def get_msg(self, timeout: float | None = None) -> dict[str, Any]:  # type: ignore[override]
        # A ready message is returned without yielding, so a print loop would hold up everything else.
        await asyncio.sleep(0)
        return await super().get_msg(timeout)

    def send(self, msg: dict[str, Any]) -> None:
        # A send, as for an Output widget, can consume ZeroMQ's signal that a reply has come. Reading EVENTS wakes the
        # reader again.
        super().send(msg)
        assert self.socket is not None
        self.socket.get(zmq.EVENTS)


@cache
def _context() -> zmq.asyncio.Context:
    context = zmq.asyncio.Context()
    # A kernel that is not listening yet would otherwise be tried again only after 100 ms.
    context.setsockopt(zmq.RECONNECT_IVL, 5)
    return context


class LocalProcess(KernelProcess):
    """A kernel that jupyter_client's manager starts: by its provisioner, or by forking if there is a `fork_server`."""

    def __init__(self, spec: KernelLaunchSpec, fork_server: ForkServer | None, settings: OrionSettings) -> None:
        super().__init__(spec)
        self.folder = Path(tempfile.mkdtemp(prefix="orion-"))
        config, connection_folder = settings.config, self.folder
        if spec.is_sandboxed:
            self.sandbox = self._make_sandbox(settings)
            connection_folder = self.sandbox.connection_folder
        self._reaper: subprocess.Popen[bytes] | None = None
        self._trimming: asyncio.TimerHandle | None = None
        self.manager = manager = AsyncKernelManager(
            kernel_name=spec.name,
            config=config,
            context=_context(),
            client_factory=AsyncKernelClient,
            connection_file=str(connection_folder / "kernel.json"),
        )
        manager._kernel_spec = kernelspec = spec.kernelspec()
        if fork_server or self.sandbox:
            provisioner = manager.provisioner = OwnProvisioner(kernel_id="", kernel_spec=kernelspec, parent=manager)
            provisioner.fork_server, provisioner.sandbox = fork_server, self.sandbox
        # IPC sockets avoid races for TCP ports, but only ipykernel is known to support them.
        sockets = spec.is_plain_ipykernel and os.name == "posix" and len(str(self.folder)) < _LONGEST_SOCKET_FOLDER
        configured = {key for section in manager.section_names() for key in config.get(section, {})}
        # A sandbox has no network at all.
        if self.sandbox or (sockets and configured.isdisjoint({"transport", "ip", "transport_encryption"})):
            manager.transport, manager.ip = "ipc", str(connection_folder / "socket")

    async def start(self, seconds: float) -> dict[str, Any]:
        language_info = await super().start(seconds)
        if self.sandbox and not self.sandbox.supervisor.processes:
            raise SandboxError("the kernel started outside it")
        return language_info

    def _make_sandbox(self, settings: OrionSettings) -> KernelSandbox:
        try:
            return KernelSandbox(self.spec, self.folder, settings)
        except OSError as error:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise SandboxError(f"its rules cannot be made ({error})") from error

    async def is_alive(self) -> bool:
        return bool(await self.manager.is_alive())

    async def interrupt(self) -> None:
        await self.manager.interrupt_kernel()

    async def kill(self) -> None:
        assert self.manager.provisioner is not None
        if self.sandbox and (processes := self.sandbox.supervisor.processes):
            processes.kill()  # Those in a session of their own can be found only while the kernel lives.
        await self.manager.provisioner.kill()

    async def _launch(self) -> None:
        """Start the process. Python starts in an empty folder, where no file of a repository can shadow its modules."""
        environment = dict(self.spec.environment)
        arguments = ["--HistoryManager.hist_file=:memory:"] if self.spec.is_plain_ipykernel else []
        if self.spec.language == "r" and not self.spec.imports_from_workspace:
            environment = {"R_PROFILE_USER": str(Path.home() / ".Rprofile"), **environment}  # Not the workspace's.
        starts_apart = self.spec.is_python and not runs_in_project(self.spec.kernelspec().argv)
        with (self.folder / "stderr").open("ab") as stderr:
            try:
                await self.manager.start_kernel(
                    cwd=str(Path(self.manager.connection_file).parent if starts_apart else self.spec.workspace),
                    env=environment | {MARK: str(self.folder)},
                    extra_arguments=arguments,
                    stdout=subprocess.DEVNULL,
                    stderr=stderr,
                )
            except Exception as error:  # A provisioner may raise anything.
                raise KernelError(f"The kernel {self.spec.name} cannot start: {error}") from error
        if isinstance(provisioner := self.manager.provisioner, LocalProvisioner):
            waiting = self.sandbox.waiting_folder if self.sandbox else None
            self._reaper = start_reaper(provisioner.pgid, self.folder, waiting)
        self.client = self.manager.client(
            shell_channel_class=_Channel, iopub_channel_class=_Channel, context=_context()
        )
        self.client.allow_stdin = False
        self.client.start_channels(stdin=False, hb=False)
        self._trim_stderr()

    def _trim_stderr(self) -> None:
        """Empty the kernel's stderr file whenever it grows large.

        The file is only needed to explain a failed start, and a cell could fill the disk through it.
        """
        with suppress(OSError):
            if (self.folder / "stderr").stat().st_size > 2**20:
                os.truncate(self.folder / "stderr", 0)
        self._trimming = asyncio.get_running_loop().call_later(_STDERR_SECONDS, self._trim_stderr)

    async def exit_reason(self) -> str:
        code = await self.manager.provisioner.poll() if self.manager.provisioner else None
        if code is None or code >= 0:
            return "exited" if code is None else f"exited with code {code}"
        memory = ", as happens when memory runs out" if -code == 9 else ""
        return f"was ended by signal {-code} ({signal.strsignal(-code)}){memory}"

    async def shutdown(self, *, now: bool) -> None:
        if not now and await self.is_alive():
            with suppress(TimeoutError):
                async with asyncio.timeout(_SHUTDOWN_SECONDS if self.spec.is_python else _BRIEF_SHUTDOWN_SECONDS):
                    if self.spec.is_plain_ipykernel:
                        send_call(self.client, in_kernel.shut_down)
                    else:
                        await self.manager.request_shutdown()
                    while await self.is_alive():
                        await asyncio.sleep(0.01)
        if self._trimming:
            self._trimming.cancel()
            self.client.stop_channels()
        if self.sandbox:
            await self.sandbox.close()
        if self.manager.has_kernel:
            await self.kill()
            while await self.is_alive():
                await asyncio.sleep(0.005)
        await self.manager.cleanup_resources()
        if self._reaper:
            await asyncio.to_thread(self._reaper.communicate)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _stderr_tail(self) -> str:
        return without_terminal_codes((self.folder / "stderr").read_text(errors="replace"))[-1500:].strip()
