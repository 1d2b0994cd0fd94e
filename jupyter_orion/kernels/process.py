"""A kernel's process, wherever it runs: from its launch to the end of everything that it started."""

import ast
import asyncio
import json
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient

from jupyter_orion.errors import KernelError
from jupyter_orion.kernels.specs import KernelLaunchSpec


class KernelProcess(ABC):
    client: AsyncKernelClient

    def __init__(self, chosen: KernelLaunchSpec) -> None:
        self.chosen = chosen

    async def start(self, environment: dict[str, str], workspace: Path, seconds: float) -> dict[str, Any]:
        """Returns the kernel's language_info."""
        try:
            async with asyncio.timeout(seconds):
                await self._launch(environment, workspace)
                return await self._ready()
        except TimeoutError:
            raise self._start_error(f"did not answer within {seconds:g} s") from None

    async def run_silently(self, python: str) -> str:
        """Leaves no name or history behind. Returns what it printed, or how it failed; so nothing, if all went well."""
        request = self.client.execute(f"exec({python!r}, {{'__name__': '__main__'}})", silent=True, stop_on_error=False)
        said = ""
        while await self.is_alive():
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

    async def evaluate(self, python: str) -> Any:
        """What it assigns to `found`. That comes back in the reply, since a gateway limits the rate of printed text."""
        expression = f"(lambda names: exec({python!r}, names) or __import__('json').dumps(names['found']))({{}})"
        request = self.client.execute("", silent=True, user_expressions={"it": expression})
        while await self.is_alive():
            with suppress(Empty):
                reply = await self.client.get_shell_msg(timeout=0.2)
                if reply["parent_header"].get("msg_id") == request:
                    answer = reply["content"].get("user_expressions", {}).get("it", {})
                    if answer.get("status") != "ok":
                        raise KernelError(f"{answer.get('ename')}: {answer.get('evalue')}")
                    return json.loads(ast.literal_eval(answer["data"]["text/plain"]))
        raise KernelError(f"The kernel {await self.ending()}.")

    @abstractmethod
    async def is_alive(self) -> bool: ...

    @abstractmethod
    async def interrupt(self) -> None: ...

    @abstractmethod
    async def kill(self) -> None: ...

    @abstractmethod
    async def ending(self) -> str:
        """How the process ended, to follow "The kernel"."""

    @abstractmethod
    async def end(self, *, gently: bool) -> None:
        """A gentle end lets the kernel flush the files that its cells left open."""

    @abstractmethod
    async def _launch(self, environment: dict[str, str], workspace: Path) -> None: ...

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
        raise self._start_error(await self.ending())

    def _start_error(self, what: str) -> KernelError:
        said = self._stderr_tail()
        return KernelError(
            f"The kernel {self.chosen.name} {what} at start-up." + (f" It said:\n{said}" if said else "")
        )
