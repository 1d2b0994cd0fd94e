"""Chats over HTTP."""

from pathlib import Path

from jupyter_server.auth.decorator import authorized
from tornado import web

from jupyter_orion.errors import NotFound
from jupyter_orion.events import Chat, Record, Result
from jupyter_orion.server.base import RUNS, OrionHandler
from jupyter_orion.text import shorten


class NewChat(Record):
    title: str
    folder: str = ""


class ChatContents(Record):
    chat: Chat
    folder: str
    """Its workspace, as the file browser names it."""
    runs: list[Result]


class ChatsHandler(OrionHandler):
    auth_resource = RUNS

    @web.authenticated
    @authorized
    async def get(self) -> None:
        self.reply({"chats": await self.orion.store.chats(self.places.root, int(self.number("limit", 100)))})

    @web.authenticated
    @authorized(action="execute")
    async def post(self) -> None:
        request = self.body(NewChat)
        workspace = self.places.workspace(request.folder)
        chat = await self.orion.new_chat(shorten(request.title, 80), workspace)
        self.reply(ChatContents(chat=chat, folder=self.places.folder_of(workspace.root) or request.folder, runs=[]))


class ChatHandler(OrionHandler):
    auth_resource = RUNS

    @web.authenticated
    @authorized
    async def get(self, chat_id: str) -> None:
        chat = await self.orion.store.chat(chat_id)
        folder = self.places.folder_of(Path(chat.workspace))
        if folder is None:
            raise NotFound(f"That chat belongs to {chat.workspace}, which this server does not serve.")
        self.reply(ChatContents(chat=chat, folder=folder, runs=await self.orion.store.runs_in_chat(chat_id)))


ROUTES = [("chats", ChatsHandler), ("chats/([^/]+)", ChatHandler)]
