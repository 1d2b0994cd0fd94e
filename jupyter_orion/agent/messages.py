"""The messages that a run's conversation starts with. What an agent may see of the chat is decided here."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile

from jupyter_orion.agent import prompts
from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.images import image_url, is_image
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.agent.spec import Conversation
from jupyter_orion.definitions.skills import Skill
from jupyter_orion.errors import ToolError
from jupyter_orion.events import Request, Result, Snippet
from jupyter_orion.models.base import Message

_MOST_IMAGES = 8


def first_messages(context: RunContext, session: NotebookSession, skills: Sequence[Skill]) -> list[Message]:
    """The system prompt, the chat so far, the conversation that this run continues, and the task."""
    spec, conversation = context.spec, context.spec.conversation
    began = _began(conversation, context.chat) if conversation else context.result.started
    chat = [turn for turn in context.chat if turn.started < began]
    earlier = _continued(context, conversation, session, context.chat[len(chat) :]) if conversation else []
    users_words = spec.request.text if spec.started_by == "model" else ""
    task = user_message(spec.task, spec.binding.attachments, spec.request, users_words)
    if earlier and earlier[0].role == "system":  # Format 1 stored a conversation with its prompt and the chat.
        return [*earlier, task]
    return [prompts.system(spec.definition, spec.workspace, skills), *prompts.chat_history(chat), *earlier, task]


def user_message(text: str, attachments: Sequence[str], request: Request, users_words: str = "") -> Message:
    names = ", ".join(variable.name for variable in request.variables)
    variables = [Snippet(label="Copies of the user's variables, ready for your cells", text=names)] if names else []
    return prompts.task(
        "\n\n".join([text, *(f"[{notice}]" for notice in request.notices)]),
        attachments,
        [*request.context, *variables],
        users_words,
    )


async def add_images(message: Message, attachments: Sequence[str], context: RunContext) -> None:
    """Put the attached images into the message. One that cannot be shown gets a notice."""
    names = list(filter(is_image, attachments)) if context.settings.send_images else []
    for name in names[:_MOST_IMAGES]:
        try:
            message.images.append(await asyncio.to_thread(image_url, context.spec.workspace.root / name))
        except ToolError as error:
            context.notice(f"The model was not shown an image. {error}")
    if names[_MOST_IMAGES:]:
        message.text += f"\n\nOnly the first {_MOST_IMAGES} images are shown. read_file shows any other."


def _began(conversation: Conversation, chat: Sequence[Result]) -> datetime:
    own = (turn.started for turn in chat if conversation.id in (turn.run_id, turn.follows))
    return min(own, default=conversation.latest.started)


def _continued(
    context: RunContext, conversation: Conversation, session: NotebookSession, later_turns: Sequence[Result]
) -> list[Message]:
    """The stored messages, or an account of the run if it had no model, and what has happened since."""
    latest = conversation.latest
    messages = conversation.messages or prompts.chat_history([latest])
    if not conversation.messages and latest.notebook:
        messages.append(prompts.notebook(session.notebook.workflow, context.settings.output_characters))
    elif messages[-1].role != "assistant":
        messages.append(Message(role="assistant", text=f"[The run ended as {latest.status}.]"))
    messages += prompts.chat_history([turn for turn in later_turns if _is_news(turn, conversation)])
    for message in messages:
        message.essential, message.is_background = message.role == "system", False
    since_last_call = takewhile(lambda message: not message.calls, reversed(messages))
    was_told = any(message.text.startswith(prompts.VARIABLES_GONE) for message in since_last_call)
    if latest.notebook and not session.has_kernel and not was_told:
        has_changed = latest.kernel and context.spec.kernel not in (None, latest.kernel)
        context.notice(f"The kernel is now {context.spec.kernel}. " * bool(has_changed) + prompts.VARIABLES_GONE)
        messages.append(prompts.variables_gone(session.notebook.code))
    return messages


def _is_news(turn: Result, conversation: Conversation) -> bool:
    """Whether it is another run of the chat, such as a `/name`, whose end the conversation has yet to hear of."""
    is_own = conversation.id in (turn.run_id, turn.follows)
    return not is_own and (turn.live or (turn.ended or turn.started) > conversation.latest.started)
