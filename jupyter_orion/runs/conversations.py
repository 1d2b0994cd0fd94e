"""Stores and loads an agent's conversation, so that a finished run can be continued."""

from collections.abc import Awaitable, Callable, Sequence

from pydantic import TypeAdapter

from jupyter_orion.agent.spec import Conversation
from jupyter_orion.definitions.definition import GENERAL
from jupyter_orion.errors import Conflict
from jupyter_orion.events import Result
from jupyter_orion.models.base import Message
from jupyter_orion.store.store import Store
from jupyter_orion.utils.redaction import redacted

_MESSAGES = TypeAdapter(list[Message], config={"defer_build": True})


async def load_conversation(store: Store, run_id: str, result_of: Callable[[str], Awaitable[Result]]) -> Conversation:
    """The conversation that the run is part of. Raises Conflict if its latest run is still at work."""
    named = await result_of(run_id)
    conversation_id = named.follows or named.run_id
    latest_id, messages = await store.conversation(conversation_id)
    latest = await result_of(latest_id)
    if latest.live:
        raise Conflict(f"Run {latest_id} is still at work. Wait for it, or stop it, and then follow up.")
    return Conversation(conversation_id, latest, _MESSAGES.validate_json(messages))


async def chat_conversation(
    store: Store, chat: Sequence[Result], result_of: Callable[[str], Awaitable[Result]]
) -> Conversation | None:
    """The parent's conversation in a chat, or None if it has none yet. Raises Conflict if it is still at work."""
    latest = None
    for turn in (turn for turn in chat if turn.agent == GENERAL and (turn.model or turn.follows or turn.live)):
        # A second run that was started beside a live one has a conversation of its own.
        if not latest or turn.follows or not (latest.live or turn.started < (latest.ended or latest.started)):
            latest = turn
    conversation = await load_conversation(store, latest.run_id, result_of) if latest else None
    # Format 1 stored each turn with its own copy of the prompt and the chat, and those would go stale.
    is_format_1 = conversation and any(message.role == "system" for message in conversation.messages)
    return None if is_format_1 else conversation


async def claim_conversation(store: Store, conversation: Conversation, run_id: str) -> None:
    """Make `run_id` the latest run. Raises Conflict if another has got there first, as a notebook has one writer."""
    if not await store.continue_conversation(conversation.id, conversation.latest.run_id, run_id):
        raise Conflict(f"Another follow-up to run {conversation.id} has just started.")


async def save_conversation(store: Store, run: Result, messages: Sequence[Message], secrets: Sequence[str]) -> None:
    """Store the conversation's own messages. Plots stay in the notebook, where the model can ask for them again."""
    own = [message.model_copy(update={"images": []}) for message in messages if not message.is_background]
    await store.save_conversation(
        run.follows or run.run_id, run.run_id, _MESSAGES.dump_json(redacted(own, secrets)).decode()
    )
