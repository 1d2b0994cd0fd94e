"""Copies variables out of a user's live kernel, leaving no name, output or history in it."""

import asyncio
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

from jupyter_core.utils import ensure_async
from jupyter_server.gateway.managers import GatewayKernelManager

from jupyter_orion.errors import Conflict, KernelError, NotFound, WrongCall
from jupyter_orion.events import Variable
from jupyter_orion.kernels.evaluate import result_of, send_call
from jupyter_orion.server import variable_copies
from jupyter_orion.utils.text import nearest
from jupyter_orion.workspace import Workspace

_SECONDS = 120
_BUSY_SECONDS = 3


class UserKernel:
    """The kernel of a user's open notebook, from which variables are listed and copied."""

    def __init__(self, kernels: Any, kernel_id: str) -> None:
        if kernel_id not in kernels:
            raise NotFound("The notebook's kernel is not running.")
        self._id = kernel_id
        self._manager = kernels.get_kernel(kernel_id)

    async def names(self) -> dict[str, str]:
        """The user's variables, with their types."""
        if isinstance(self._manager, GatewayKernelManager):
            raise Conflict("The notebook's kernel is on a gateway, so its variables cannot be copied.")
        if self._manager.kernel_spec.language != "python":
            return {}
        await self._until_idle()
        found: dict[str, str] = await self._call(
            "The kernel's variables cannot be read.", variable_copies.list_variables
        )
        return found

    async def copy(self, wanted: list[str], workspace: Workspace, *, refuse_typos: bool) -> list[Variable]:
        """Copy the wanted variables to files. Unknown names are skipped, unless `refuse_typos` finds a near match."""
        known = await self.names()
        variables = []
        for name in wanted:
            if name in known:
                variables.append(await self._copy(name, workspace.new_attachments_folder() / name))
            elif refuse_typos and (match := nearest(name, known, cutoff=0.75)):
                raise WrongCall(f"The notebook has no variable {name}. Did you mean @{match}?")
        return variables

    async def _copy(self, name: str, stem: Path) -> Variable:
        copied = await self._call(f"@{name} cannot be copied.", variable_copies.copy_named_variable, name, str(stem))
        if copied["needs_converting"]:
            command = [sys.executable, "-P", variable_copies.__file__, str(stem)]
            if (await asyncio.to_thread(subprocess.run, command, capture_output=True)).returncode:
                raise WrongCall(f"@{name} cannot be copied as a table. Install pyarrow in the notebook's kernel.")
        pickle, table = (
            f"{stem}{end}" if Path(f"{stem}{end}").exists() else None for end in (".pickle", ".variable.parquet")
        )
        return Variable(name=name, pickle=pickle, table=table, library=copied["library"], kernel_id=self._id)

    async def _until_idle(self) -> None:
        """Wait briefly for the kernel to be idle, and raise Conflict if it stays busy.

        A kernel reports idle only after it has replied, so it may still look busy with our previous call.
        """
        try:
            async with asyncio.timeout(_BUSY_SECONDS):
                while self._manager.execution_state == "busy":
                    await asyncio.sleep(0.02)
        except TimeoutError:
            raise Conflict(
                "The notebook's kernel is busy, so its variables cannot be read. Try again when it is idle."
            ) from None

    async def _call(self, failure: str, function: Callable[..., Any], *arguments: object) -> Any:
        client = self._manager.client()
        client.session = client.session.clone()
        client.session.session = uuid4().hex  # Replies are routed by it, and JupyterLab's must not come here.
        client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        try:
            async with asyncio.timeout(_SECONDS):
                request = send_call(client, function, *arguments)
                return await result_of(client, request, lambda: ensure_async(self._manager.is_alive()))
        except TimeoutError:
            raise WrongCall(f"{failure} The kernel did not answer.") from None
        except KernelError as error:
            raise WrongCall(f"{failure} {error}") from None
        finally:
            client.stop_channels()
