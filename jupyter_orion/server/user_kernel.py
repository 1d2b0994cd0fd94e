"""A user's live kernel. Copying a variable out of it leaves no name, output or history there."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from jupyter_core.utils import ensure_async
from jupyter_server.gateway.managers import GatewayKernelManager

from jupyter_orion import limits
from jupyter_orion.errors import Conflict, KernelError, NotFound, WrongCall
from jupyter_orion.events import UserCell, Variable
from jupyter_orion.kernels import variable_copies
from jupyter_orion.kernels.copy_formats import convert_copy
from jupyter_orion.kernels.evaluate import result_of, send_call
from jupyter_orion.utils.text import nearest
from jupyter_orion.workspace import Workspace

_SECONDS = 120
_BUSY_SECONDS = 3


class UserKernel:
    """The kernel of a user's open notebook, from which variables are copied and on which its cells are run."""

    def __init__(self, kernels: Any, kernel_id: str) -> None:
        if kernel_id not in kernels or kernels.get_kernel(kernel_id).execution_state == "dead":
            raise NotFound("The notebook's kernel is not running. Restart it, and run the cells that you need again.")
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

    async def run(self, cells: list[UserCell], seconds: float) -> list[UserCell]:
        """Run cells up to the first that fails, and return those with their outputs. Cancelling this interrupts."""
        await self._until_idle()
        ran: list[UserCell] = []
        with self._client(iopub=True) as client:
            await client.wait_for_ready(_SECONDS)
            for cell in cells:
                ran.append(cell.model_copy(update={"outputs": []}))
                if await self._execute(client, ran[-1], seconds) != "ok":
                    break
        return ran

    async def _execute(self, client: Any, cell: UserCell, seconds: float) -> str:
        def keep(message: dict[str, Any]) -> None:
            if len(cell.outputs) < limits.CELL_OUTPUTS:
                cell.outputs.append({**message["content"], "output_type": message["msg_type"]})

        execution = asyncio.create_task(client.execute_interactive(cell.source, output_hook=keep, allow_stdin=False))
        try:
            async with asyncio.timeout(seconds):
                while not (await asyncio.wait([execution], timeout=0.1))[0]:
                    if self._manager.execution_state in ("restarting", "dead") or not await ensure_async(
                        self._manager.is_alive()
                    ):
                        raise Conflict("The notebook's kernel died, so its variables are gone. Run its cells again.")
        except TimeoutError:
            raise Conflict(
                f"The cell has not finished after {seconds:g} s. It goes on in the notebook's kernel."
            ) from None
        except asyncio.CancelledError:
            await ensure_async(self._manager.interrupt_kernel())
            raise
        finally:
            execution.cancel()
        return str(execution.result()["content"]["status"])

    async def _copy(self, name: str, stem: Path) -> Variable:
        copied = await self._call(f"@{name} cannot be copied.", variable_copies.copy_named_variable, name, str(stem))
        if copied["needs_converting"] and (fault := await convert_copy(stem, "parquet")):
            raise WrongCall(f"@{name} cannot be copied as a table: {fault}. Install pyarrow in the notebook's kernel.")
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
                "The notebook's kernel is busy. Try again once its cell has finished, or interrupt it."
            ) from None

    async def _call(self, failure: str, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            with self._client(iopub=False) as client:
                async with asyncio.timeout(_SECONDS):
                    request = send_call(client, function, *arguments)
                    return await result_of(client, request, lambda: ensure_async(self._manager.is_alive()))
        except TimeoutError:
            raise WrongCall(f"{failure} The kernel did not answer.") from None
        except KernelError as error:
            raise WrongCall(f"{failure} {error}") from None

    @contextmanager
    def _client(self, *, iopub: bool) -> Iterator[Any]:
        if isinstance(self._manager, GatewayKernelManager):
            raise Conflict("The notebook's kernel is on a gateway, where only its browser tab can reach it.")
        client = self._manager.client()
        client.session = client.session.clone()
        client.session.session = uuid4().hex  # Replies are routed by it, and JupyterLab's must not come here.
        client.start_channels(iopub=iopub, stdin=False, hb=False, control=False)
        try:
            yield client
        finally:
            client.stop_channels()
