"""The base class for a kernel's process, whether it is local or on a gateway."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from queue import Empty
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient

from jupyter_orion.errors import KernelError
from jupyter_orion.kernels import in_kernel
from jupyter_orion.kernels.evaluate import result_of, send_call
from jupyter_orion.kernels.sandbox import KernelSandbox
from jupyter_orion.kernels.specs import KernelLaunchSpec


class KernelProcess(ABC):
    """Starts, interrupts and ends one kernel, and holds the client that talks to it."""

    client: AsyncKernelClient
    sandbox: KernelSandbox | None = None

    def __init__(self, spec: KernelLaunchSpec) -> None:
        self.spec = spec

    async def start(self, seconds: float) -> dict[str, Any]:
        """Launch the kernel, wait up to `seconds` until it answers, and return its language_info."""
        try:
            async with asyncio.timeout(seconds):
                await self._launch()
                return await self._ready()
        except TimeoutError:
            raise self._start_error(f"did not answer within {seconds:g} s") from None

    async def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Call a function of `in_kernel` in the kernel, and return its result. Raises KernelError if it fails."""
        try:
            return await result_of(self.client, send_call(self.client, function, *arguments), self.is_alive)
        except KernelError:
            if await self.is_alive():
                raise
            raise KernelError(f"The kernel {await self.exit_reason()}.") from None

    async def preload(self, imports: str) -> bool:
        """Run import statements. Returns False if one printed, warned or failed."""
        request, has_printed = send_call(self.client, in_kernel.run_imports, imports), False
        try:
            await result_of(self.client, request, self.is_alive)
        except KernelError:
            return False
        while await self.is_alive():
            with suppress(Empty):
                message = await self.client.get_iopub_msg(timeout=0.2)
                if message["parent_header"].get("msg_id") == request:
                    if message["content"].get("execution_state") == "idle":
                        return not has_printed
                    has_printed = has_printed or bool(message["content"].get("text"))
        return False

    @abstractmethod
    async def is_alive(self) -> bool: ...

    @abstractmethod
    async def interrupt(self) -> None: ...

    @abstractmethod
    async def kill(self) -> None: ...

    @abstractmethod
    async def exit_reason(self) -> str:
        """Describe how the process ended, in words that complete "The kernel ...", such as "exited with code 1"."""

    @abstractmethod
    async def shutdown(self, *, now: bool) -> None:
        """End the kernel and all that it started. Unless `now`, it may first flush the files that cells left open."""

    @abstractmethod
    async def _launch(self) -> None: ...

    def _stderr_tail(self) -> str:
        return ""

    async def _ready(self) -> dict[str, Any]:
        """Wait until both requests and outputs get through, and return the kernel's language_info."""
        info = None
        self.client.kernel_info()
        while await self.is_alive():
            try:
                info = info or (await self.client.get_shell_msg(timeout=0.1))["content"]
                await self.client.get_iopub_msg(timeout=0.05)
                return dict(info.get("language_info", {}))
            except Empty:
                if info:
                    self.client.kernel_info()
        raise self._start_error(await self.exit_reason())

    def _start_error(self, what: str) -> KernelError:
        said = self._stderr_tail()
        return KernelError(f"The kernel {self.spec.name} {what} at start-up." + (f" It said:\n{said}" if said else ""))


def reports_restart(message: dict[str, Any]) -> bool:
    """Whether a message says that the kernel has died, or is being replaced by one without the run's variables."""
    return message["msg_type"] == "status" and message["content"].get("execution_state") in ("restarting", "dead")
