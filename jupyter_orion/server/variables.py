"""Copies variables out of a user's live kernel, leaving no name, output or history in it."""

import ast
import asyncio
import json
import subprocess
import sys
from pathlib import Path
from typing import Any
from uuid import uuid4

from jupyter_core.utils import ensure_async
from jupyter_server.gateway.managers import GatewayKernelManager

from jupyter_orion.errors import Conflict, NotFound, WrongCall
from jupyter_orion.events import Variable
from jupyter_orion.utils.text import nearest
from jupyter_orion.workspace import Workspace

_NAMES = """{name: type(value).__name__ for name, value in list(get_ipython().user_ns.items())
    if not name.startswith('_') and name not in get_ipython().user_ns_hidden
    and not callable(value) and type(value).__name__ != 'module'}"""

_COPYING = Path(__file__).with_name("variable_copies.py")
_SECONDS = 120
_BUSY_SECONDS = 3


class UserKernel:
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
        found: dict[str, str] = json.loads(
            ast.literal_eval(await self._evaluate(f"__import__('json').dumps({_NAMES})"))
        )
        return found

    async def copy(self, wanted: list[str], workspace: Workspace, *, refuse_typos: bool) -> list[Variable]:
        """A word that names no variable is left to be prose."""
        known = await self.names()
        variables = []
        for name in wanted:
            if name in known:
                variables.append(await self._copy(name, workspace.new_attachments_folder() / name))
            elif refuse_typos and (match := nearest(name, known, cutoff=0.75)):
                raise WrongCall(f"The notebook has no variable {name}. Did you mean @{match}?")
        return variables

    async def _copy(self, name: str, stem: Path) -> Variable:
        call = f"names['copy_variable'](get_ipython().user_ns[{name!r}], {str(stem)!r})"
        source = _COPYING.read_text(encoding="utf-8")
        expression = f"(lambda names: exec({source!r}, names) or __import__('json').dumps({call}))({{}})"
        copied = json.loads(ast.literal_eval(await self._evaluate(expression, f"@{name} cannot be copied.")))
        if copied["needs_converting"]:
            command = [sys.executable, "-P", str(_COPYING), str(stem)]
            if (await asyncio.to_thread(subprocess.run, command, capture_output=True)).returncode:
                raise WrongCall(f"@{name} cannot be copied as a table. Install pyarrow in the notebook's kernel.")
        pickle, table = (
            f"{stem}{end}" if Path(f"{stem}{end}").exists() else None for end in (".pickle", ".variable.parquet")
        )
        return Variable(name=name, pickle=pickle, table=table, library=copied["library"], kernel_id=self._id)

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
