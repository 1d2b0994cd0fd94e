"""Keeps an agent's conversation, so that a finished run can be continued."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from jupyter_orion.errors import Conflict
from jupyter_orion.events import Result, root_id
from jupyter_orion.models.base import Message
from jupyter_orion.runs.event_log import EventLog
from jupyter_orion.runs.spec import Conversation
from jupyter_orion.store.store import Store
from jupyter_orion.utils.redaction import redacted

_MESSAGES = TypeAdapter(list[Message], config={"defer_build": True})


class Threads:
    def __init__(self, store: Store, live: dict[str, EventLog], secrets: Sequence[str] = ()) -> None:
        self._secrets = secrets
        self._store = store
        self._live = live

    async def result(self, run_id: str) -> Result:
        """Any run, at any depth, whether this process has it or the store."""
        event_log = self._live.get(root_id(run_id))
        return (event_log.result if event_log else (await self._store.run(run_id)).run).find(run_id)

    async def open(self, run_id: str) -> Conversation:
        """The conversation that `run_id` is part of, as far as it has got."""
        named = await self.result(run_id)
        thread_id = named.follows or named.run_id
        latest_id, messages = await self._store.thread(thread_id)
        latest = await self.result(latest_id)
        if latest.live:
            raise Conflict(f"Run {latest_id} is still at work. Wait for it, or stop it, and then follow up.")
        return Conversation(thread_id, latest, _MESSAGES.validate_json(messages))

    async def claim(self, thread: Conversation, run_id: str) -> None:
        """A notebook has one writer."""
        if not await self._store.continue_thread(thread.id, thread.latest.run_id, run_id):
            raise Conflict(f"Another follow-up to run {thread.id} has just started.")

    async def save(self, run: Result, messages: list[Message]) -> None:
        """Save the conversation's own messages. Plots stay in the notebook, where the model can ask for them again."""
        own = [message.model_copy(update={"images": []}) for message in messages if not message.is_background]
        texts = redacted(own, self._secrets)
        await self._store.save_thread(run.follows or run.run_id, run.run_id, _MESSAGES.dump_json(texts).decode())
