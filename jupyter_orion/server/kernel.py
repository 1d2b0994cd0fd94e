"""The HTTP handler for a workspace's kernel."""

from jupyter_server.auth.decorator import authorized
from tornado import web

from jupyter_orion import limits
from jupyter_orion.events import BaseSchema
from jupyter_orion.server.base import RUNS, OrionHandler


class KernelChoice(BaseSchema):
    kernel: str | None
    """A kernelspec's name or a Python's path, or null to decide automatically."""


class KernelHandler(OrionHandler):
    auth_resource = RUNS

    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self._reply_with_state()

    @web.authenticated
    @authorized(action="execute")
    async def put(self) -> None:
        await self.orion.workspace_kernel(self.workspace()).choose(self.body(KernelChoice).kernel)
        await self._reply_with_state()

    async def _reply_with_state(self) -> None:
        from jupyter_orion.runs.workspace_kernel import last_notebook_kernel  # The runtime is imported at first use.

        of_notebook = self.get_query_argument("notebook_kernel", "")
        if not of_notebook and (chat_id := self.get_query_argument("chat_id", "")):
            of_notebook = last_notebook_kernel(await self.orion.store.runs_in_chat(chat_id, limits.CHAT_TURNS)) or ""
        self.reply(await self.orion.workspace_kernel(self.workspace()).state(of_notebook))


ROUTES = [("kernel", KernelHandler)]
