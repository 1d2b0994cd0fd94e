"""Orion as a persona in Jupyter AI's chat. Only Jupyter AI imports this, through its entry point."""

import asyncio
import hashlib
from pathlib import Path
from typing import Any

from jupyter_ai_persona_manager import BasePersona, PersonaDefaults
from jupyter_ai_persona_manager.awareness_models import CommandOption
from jupyter_server.auth import AllowAllAuthorizer

from jupyter_orion.definitions.listing import listing
from jupyter_orion.errors import Denied, NotFound, OrionError
from jupyter_orion.events import Answer, Chat, Event, Question, Request, RunChanged
from jupyter_orion.server.chat_markdown import for_jupyter_ai
from jupyter_orion.server.chats import announce_chat
from jupyter_orion.server.extension import OrionExtension
from jupyter_orion.utils.text import escape_control_characters, escape_markdown, fenced, shorten, without_remote_loads
from jupyter_orion.workspace import Workspace


class OrionPersona(BasePersona):  # type: ignore[misc]
    """Runs each Jupyter AI chat message through Orion, and posts the run's questions and result as replies."""

    _run_id: str | None = None
    _reply: asyncio.Future[str] | None = None

    @property
    def defaults(self) -> PersonaDefaults:
        avatar = str(Path(__file__).with_name("orion.svg"))
        return PersonaDefaults(
            name="Orion", description="Runs sub-agents that are notebooks.", avatar_path=avatar, system_prompt=""
        )

    async def prepare(self) -> None:
        await self._extension.imported
        await self._offer_commands()

    async def on_message(self, message: Any) -> None:
        """Pass a message to the run that is waiting for an answer, or else queue it as usual.

        Jupyter AI processes one message at a time, so a queued answer would never reach the run.
        """
        if self._reply and not self._reply.done():
            self._reply.set_result(message.body)
        else:
            await super().on_message(message)

    async def process_message(self, message: Any) -> None:
        try:
            await self._execute(message)
        except OrionError as error:
            self._say(escape_markdown(str(error)))
        finally:
            self._run_id = None
            self.clear_status()
        await self._offer_commands()

    async def cancel_response(self) -> None:
        if self._run_id:
            await self._extension.orion.stop(self._run_id)

    async def _execute(self, message: Any) -> None:

        authorizer = type(self.parent.parent.serverapp.authorizer)
        if authorizer is not AllowAllAuthorizer and not authorizer.__module__.startswith("jupyterhub."):
            raise Denied("This server has roles, and this chat cannot tell who is asking. Use the Orion panel.")
        orion, paths, workspace = self._extension.orion, self._extension.paths, self._workspace()
        attached = self.chat.get_attachments()
        files = [str(paths.root / attached[key].value) for key in message.attachments or []]
        request = Request(text=message.body, attachments=files, chat_id=await self._chat_id(workspace))
        paths.require_inside(request, workspace)
        started = await orion.start(
            request, workspace, open_notebooks=self._extension.open_notebooks(None, may_use_kernels=True)
        )
        self._run_id = started.run_id
        announce_chat(self._extension.serverapp, str(started.chat_id))
        result = await orion.runs.wait(started, self._ask, self._show)
        images = (f"\n\n![A plot](data:{kind};base64,{data})" for kind, data in result.plots())
        self._say(without_remote_loads(result.as_markdown()) + "".join(images))

    async def _ask(self, question: Question) -> Answer:
        code = fenced(escape_control_characters(question.code), question.language) if question.code else ""
        how = "Reply with your answer." if question.kind == "words" else "Reply **yes**, or **no**, or say why not."
        self._say("\n\n".join(filter(None, [escape_markdown(f"/{question.agent}: {question.text}"), code, how])))
        self._reply = asyncio.get_running_loop().create_future()
        return Answer.typed(question, await self._reply)

    def _say(self, markdown: str) -> None:
        self.send_message(for_jupyter_ai(markdown))

    def _show(self, event: Event) -> None:
        if isinstance(event, RunChanged) and event.run.live:
            self.set_status(f"is running {event.run.progress}")

    async def _offer_commands(self) -> None:
        found = await asyncio.to_thread(listing, self._workspace())
        offered: list[Any] = [*(definition for definition in found.agents if definition.user_invocable), *found.skills]
        self.report_slash_commands(
            [CommandOption(name=f"/{it.name}", description=shorten(it.description, 160)) for it in offered]
        )

    async def _chat_id(self, workspace: Workspace) -> str:
        """Return the id of the Orion chat for this Jupyter AI chat, creating it so that its runs show in the panel."""
        orion = self._extension.orion
        chat_id = hashlib.sha256(f"{workspace.root}/{self.chat.get_id()}".encode()).hexdigest()[:12]
        try:
            await orion.store.chat(chat_id)
        except NotFound:
            title = f"Jupyter AI: {Path(self.get_chat_path()).stem}"
            await orion.store.save_chat(Chat(id=chat_id, title=title, workspace=str(workspace.root)))
        return chat_id

    def _workspace(self) -> Workspace:
        return self._extension.paths.workspace(Path(self.get_chat_path(relative=True)).parent.as_posix())

    @property
    def _extension(self) -> OrionExtension:
        (extension,) = self.parent.parent.serverapp.extension_manager.extension_apps["jupyter_orion"]
        assert isinstance(extension, OrionExtension)
        return extension
