"""The HTTP handlers that export a run or a chat, and compare two runs."""

from jupyter_server.auth.decorator import authorized
from tornado import web

from jupyter_orion.errors import WrongCall
from jupyter_orion.server.base import RUNS, OrionHandler
from jupyter_orion.server.transcript import transcript
from jupyter_orion.utils.text import redact


class _ExportHandler(OrionHandler):
    auth_resource = RUNS

    @property
    def content_security_policy(self) -> str:
        return "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"

    def reply_with_page(self, page: str, name: str) -> None:
        self.set_attachment_header(f"{name}.html")
        self.finish(page.encode(errors="replace"), set_content_type="text/html; charset=utf-8")


class RunExportHandler(_ExportHandler):
    @web.authenticated
    @authorized
    async def get(self, run_id: str) -> None:
        self.reply_with_page(await self.orion.export(run_id), f"{(await self.orion.result(run_id)).agent}-{run_id}")


class ChatExportHandler(_ExportHandler):
    @web.authenticated
    @authorized
    async def get(self, chat_id: str) -> None:
        store, wanted = self.orion.store, self.get_query_argument("format", "markdown")
        if wanted == "html":
            self.reply_with_page(await self.orion.export_chat(chat_id), f"chat-{chat_id}")
        elif wanted == "markdown":
            markdown = transcript(await store.chat(chat_id), await store.runs_in_chat(chat_id))
            self.reply({"markdown": redact(markdown, self.orion.secrets)})
        else:
            raise WrongCall(f"format must be html or markdown, not {wanted!r}.")


class DiffHandler(OrionHandler):
    auth_resource = RUNS

    @web.authenticated
    @authorized
    async def get(self, run_id: str) -> None:
        earlier = self.get_query_argument("since", None)
        self.reply(await (self.orion.diff(earlier, run_id) if earlier else self.orion.diff(run_id)))


ROUTES = [
    ("runs/([^/]+)/export", RunExportHandler),
    ("runs/([^/]+)/diff", DiffHandler),
    ("chats/([^/]+)/export", ChatExportHandler),
]
