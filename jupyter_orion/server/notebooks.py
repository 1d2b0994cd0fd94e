"""Carries a run's requests to the browser tab that has the user's notebook open.

A request is announced through Jupyter's event system, to which every JupyterLab tab listens. Tabs offer to carry it
out, exactly one is given it, and that one sends the reply.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import authorized
from tornado import web

from jupyter_orion.errors import Conflict, TabClosed, ToolError
from jupyter_orion.events import BaseSchema, NotebookReply, NotebookRequest, UserCell
from jupyter_orion.server.base import RUNS, OrionHandler
from jupyter_orion.server.paths import PathResolver
from jupyter_orion.server.user_kernel import UserKernel

EVENT_SCHEMA = {
    "$id": "urn:jupyter-orion:notebook-request",
    "version": "1",
    "title": "A run has a request for an open notebook",
    "type": "object",
    "properties": {name: {"title": name} for name in ("id", "path", "tab", "only_reads", "is_cancelled")},
}
_ANY_TAB_SECONDS = 0.5
_KNOWN_TAB_SECONDS = 5
_BETTER_OFFER_SECONDS = 0.2
_REMINDER_SECONDS = 1


class Offer(BaseSchema):
    tab: str
    rank: int
    """0 from the tab that the run came from, if it has the notebook open. The lowest is chosen."""


class TabReply(NotebookReply):
    tab: str
    is_open: bool = True
    """False if it was asked only to read, and the notebook is open in no tab."""


@dataclass
class PendingRequest:
    """A request on its way: the tabs' offers, the one that was chosen, and its reply."""

    request: NotebookRequest
    offers: dict[str, int] = field(default_factory=dict)
    offered: asyncio.Event = field(default_factory=asyncio.Event)
    tab: asyncio.Future[str | None] = field(default_factory=asyncio.Future)
    reply: asyncio.Future[TabReply] = field(default_factory=asyncio.Future)


@dataclass
class BrowserNotebooks:
    """The `OpenNotebooks` of one message."""

    server: Any
    paths: PathResolver
    pending: dict[str, PendingRequest]
    tab: str | None
    """The tab that sent the message, or that last carried out a request."""
    may_use_kernels: bool
    seconds: float

    async def request(self, path: Path, request: NotebookRequest) -> NotebookReply | None:
        if (served := self.paths.folder_of(path)) is None:
            return None
        pending = self.pending[request.id] = PendingRequest(request)

        def announce(*, is_cancelled: bool = False) -> None:
            data = {"id": request.id, "path": served, "tab": self.tab, "only_reads": request.only_reads}
            self.server.event_logger.emit(
                schema_id=str(EVENT_SCHEMA["$id"]), data=data | {"is_cancelled": is_cancelled}
            )

        try:
            pending.tab.set_result(tab := await _choose_tab(pending, announce, await self._seconds_for_offers(path)))
            if tab:
                self.tab = tab
                async with asyncio.timeout(self.seconds):
                    if reply := await _reply_while_alive(pending, announce):
                        return reply if reply.is_open else None
        except asyncio.CancelledError:
            announce(is_cancelled=True)
            raise
        except TimeoutError:
            raise ToolError(f"{path.name} has not finished after {self.seconds:g} s. It goes on in its tab.") from None
        finally:
            pending.tab.cancel()
            del self.pending[request.id]
        if not self.tab:
            return None
        self.tab = None
        started = " Its cells may still be running." if tab and request.run else ""
        raise TabClosed(f"The browser tab with {path.name} has closed or lost its connection.{started}")

    async def run_without_tab(self, path: Path, cells: list[UserCell]) -> list[UserCell]:
        if not self.may_use_kernels:
            raise Conflict("You are not allowed to run code in the server's kernels.")
        if kernel := await self._kernel_of(path):
            return await UserKernel(self.server.kernel_manager, kernel["id"]).run(cells, self.seconds)
        raise Conflict(f"{path.name} has no running kernel. Open it in JupyterLab to start one.")

    async def _seconds_for_offers(self, path: Path) -> float:
        """Wait long for a tab that is known to be there, as it may be busy or reloading."""
        is_expected = self.tab or (await self._kernel_of(path)).get("connections")
        return _KNOWN_TAB_SECONDS if is_expected else _ANY_TAB_SECONDS

    async def _kernel_of(self, path: Path) -> dict[str, Any]:
        sessions, served = await self.server.session_manager.list_sessions(), self.paths.folder_of(path)
        return next((session["kernel"] for session in sessions if session["path"] == served), {})


async def _choose_tab(pending: PendingRequest, announce: Callable[[], None], seconds: float) -> str | None:
    for _ in range(round(seconds / _ANY_TAB_SECONDS)):
        announce()
        if await _happens(pending.offered.wait(), _ANY_TAB_SECONDS):
            await asyncio.sleep(_BETTER_OFFER_SECONDS if min(pending.offers.values()) else 0)
            return min(pending.offers, key=pending.offers.__getitem__)
    return None


async def _reply_while_alive(pending: PendingRequest, announce: Callable[[], None]) -> TabReply | None:
    """Wait for the reply, or return None once the chosen tab no longer renews its offer."""
    silent = 0
    while not await _happens(asyncio.shield(pending.reply), _REMINDER_SECONDS):
        silent = 0 if pending.tab.result() in pending.offers else silent + _REMINDER_SECONDS
        if silent >= _KNOWN_TAB_SECONDS:
            return None
        pending.offers.clear()
        announce()
    return pending.reply.result()


async def _happens(event: Awaitable[object], seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event
            return True
    return False


class NotebookRequestHandler(OrionHandler):
    auth_resource = RUNS

    def _pending(self, request_id: str) -> PendingRequest | None:
        extension: Any = self.extensionapp
        found: PendingRequest | None = extension.notebook_requests.get(request_id)
        return found

    @web.authenticated
    @authorized(action="execute")
    async def post(self, request_id: str) -> None:
        """Take a tab's offer. The tab that is chosen gets the request, and any other null."""
        offer, pending = self.body(Offer), self._pending(request_id)
        if pending:
            pending.offers[offer.tab] = offer.rank
            pending.offered.set()
            await asyncio.wait([pending.tab])
        is_chosen = pending and not pending.tab.cancelled() and pending.tab.result() == offer.tab
        self.reply({"request": pending.request if pending and is_chosen else None})

    @web.authenticated
    @authorized(action="execute")
    async def put(self, request_id: str) -> None:
        reply, pending = self.body(TabReply), self._pending(request_id)
        if pending and pending.tab.done() and pending.tab.result() == reply.tab and not pending.reply.done():
            pending.reply.set_result(reply)
        self.reply({})


ROUTES = [("notebook-requests/([^/]+)", NotebookRequestHandler)]
