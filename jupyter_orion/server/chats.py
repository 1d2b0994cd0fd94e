"""The HTTP handlers for chats."""

from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import authorized
from tornado import web

from jupyter_orion.errors import NotFound
from jupyter_orion.events import BaseSchema, Chat, Result
from jupyter_orion.server.base import RUNS, OrionHandler

EVENT_SCHEMA = {
    "$id": "urn:jupyter-orion:chat-changed",
    "version": "1",
    "title": "A chat has a new turn or a new title, or was deleted",
    "type": "object",
    "properties": {name: {"title": name} for name in ("chat_id", "tab", "is_deleted")},
}


def announce_chat(server: Any, chat_id: str, tab: str | None = None, *, is_deleted: bool = False) -> None:
    """Tell every browser tab that a chat has changed. `tab` is the one that changed it."""
    data = {"chat_id": chat_id, "tab": tab, "is_deleted": is_deleted}
    server.event_logger.emit(schema_id=EVENT_SCHEMA["$id"], data=data)


class NewChat(BaseSchema):
    title: str
    folder: str = ""


class ChatContents(BaseSchema):
    chat: Chat
    folder: str
    """The path of the chat's workspace in the file browser."""
    runs: list[Result]
    has_earlier: bool = False


class ChatsHandler(OrionHandler):
    auth_resource = RUNS

    @web.authenticated
    @authorized
    async def get(self) -> None:
        limit, search = int(self.number("limit", 100)), self.get_query_argument("search", "")
        self.reply({"chats": await self.orion.store.chats(self.paths.root, limit, search)})

    @web.authenticated
    @authorized(action="execute")
    async def post(self) -> None:
        request = self.body(NewChat)
        workspace = self.paths.workspace(request.folder)
        chat = await self.orion.new_chat(request.title, workspace)
        self.reply(ChatContents(chat=chat, folder=self.paths.folder_of(workspace.root) or request.folder, runs=[]))


class ChatHandler(OrionHandler):
    auth_resource = RUNS

    @web.authenticated
    @authorized
    async def get(self, chat_id: str) -> None:
        chat = await self.orion.store.chat(chat_id)
        folder = self.paths.folder_of(Path(chat.workspace))
        if folder is None:
            raise NotFound(f"That chat belongs to {chat.workspace}, which this server does not serve.")
        limit = max(1, int(self.number("limit", 2**31)))
        runs = await self.orion.store.runs_in_chat(chat_id, limit + 1, self.get_query_argument("before", None))
        self.reply(ChatContents(chat=chat, folder=folder, runs=runs[-limit:], has_earlier=len(runs) > limit))

    @web.authenticated
    @authorized(action="execute")
    async def patch(self, chat_id: str) -> None:
        chat = await self.orion.store.chat(chat_id)
        chat.title = self.body(NewChat).title.strip() or chat.title
        await self.orion.store.save_chat(chat)
        announce_chat(self.serverapp, chat_id)
        self.reply(chat)

    @web.authenticated
    @authorized
    async def delete(self, chat_id: str) -> None:
        chat = await self.orion.store.chat(chat_id)
        await self.orion.delete_chat(chat_id)
        announce_chat(self.serverapp, chat_id, is_deleted=True)
        self.reply(chat)


ROUTES = [("chats", ChatsHandler), ("chats/([^/]+)", ChatHandler)]
