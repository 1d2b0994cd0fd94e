"""Copies variables out of a user's live kernel, leaving no name, output or history in it."""

import ast
import asyncio
import json
from pathlib import Path
from typing import Any
from uuid import uuid4

from jupyter_core.utils import ensure_async
from jupyter_server.gateway.managers import GatewayKernelManager

from jupyter_orion.errors import Conflict, NotFound, WrongCall
from jupyter_orion.events import Variable
from jupyter_orion.text import nearest

_NAMES = """{name: type(value).__name__ for name, value in list(get_ipython().user_ns.items())
    if not name.startswith('_') and name not in get_ipython().user_ns_hidden
    and not callable(value) and type(value).__name__ != 'module'}"""

_COPY = """
import pathlib, pickle, sys
value = get_ipython().user_ns[name]
if type(value).__module__ == "__main__":
    raise TypeError("its class is defined in the notebook, so no other kernel knows it")
pathlib.Path(stem + ".pickle").write_bytes(pickle.dumps(value, protocol=4))
pandas = sys.modules.get("pandas")
if pandas and isinstance(value, (pandas.DataFrame, pandas.Series)):
    is_row_number = value.index.names == [None] and value.index.dtype.kind == "i"
    value.to_csv(stem + ".variable.csv", index=not is_row_number)
elif type(value).__module__.startswith("polars") and hasattr(value, "write_csv"):
    value.write_csv(stem + ".variable.csv")
"""
_SECONDS = 120
_BUSY_SECONDS = 3


class UserKernel:
    def __init__(self, kernels: Any, kernel_id: str) -> None:
        if kernel_id not in kernels:
            raise NotFound("The notebook's kernel is not running.")
        self._manager = kernels.get_kernel(kernel_id)

    async def names(self) -> dict[str, str]:
        """The user's variables, with their types."""
        if isinstance(self._manager, GatewayKernelManager):
            raise Conflict("The notebook's kernel is on a gateway, so its variables cannot be copied.")
        if self._manager.kernel_spec.language != "python":
            return {}
        await self._until_idle()
        found: dict[str, str] = json.loads(
            ast.literal_eval(await self._evaluate(f"__import__('json').dumps({_NAMES})"))
        )
        return found

    async def copy(self, wanted: list[str], folder: Path, *, refuse_typos: bool) -> list[Variable]:
        """A word that names no variable is left to be prose."""
        known = await self.names()
        variables = []
        for name in wanted:
            if name in known:
                stem = folder / name
                await self._evaluate(
                    f"exec({_COPY!r}, {{'name': {name!r}, 'stem': {str(stem)!r}, 'get_ipython': get_ipython}})",
                    f"@{name} cannot be copied.",
                )
                table = stem.with_suffix(".variable.csv")
                variables.append(
                    Variable(name=name, pickle=f"{stem}.pickle", table=str(table) if table.exists() else None)
                )
            elif refuse_typos and (match := nearest(name, known, cutoff=0.75)):
                raise WrongCall(f"The notebook has no variable {name}. Did you mean @{match}?")
        return variables

    async def _until_idle(self) -> None:
        """A kernel says that it is idle only after it has answered, so it may still read as busy with our last call."""
        try:
            async with asyncio.timeout(_BUSY_SECONDS):
                while self._manager.execution_state == "busy":
                    await asyncio.sleep(0.02)
        except TimeoutError:
            raise Conflict(
                "The notebook's kernel is busy, so its variables cannot be read. Try again when it is idle."
            ) from None

    async def _evaluate(self, expression: str, failure: str = "The kernel's variables cannot be read.") -> str:
        client = self._manager.client()
        client.session = client.session.clone()
        client.session.session = uuid4().hex  # Replies are routed by it, and JupyterLab's must not come here.
        client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        try:
            asked = client.execute("", silent=True, user_expressions={"it": expression}, reply=True, timeout=_SECONDS)
            answer = (await ensure_async(asked))["content"].get("user_expressions", {}).get("it", {})
        except TimeoutError:
            raise WrongCall(f"{failure} The kernel did not answer.") from None
        finally:
            client.stop_channels()
        if answer.get("status") != "ok":
            raise WrongCall(f"{failure} {answer.get('ename', '')}: {answer.get('evalue', '')}")
        return str(answer["data"]["text/plain"])
