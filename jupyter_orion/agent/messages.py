"""The messages that a run's conversation starts with. What an agent may see of the chat is decided here."""

from collections.abc import Sequence
from itertools import takewhile

from jupyter_orion.agent import prompts
from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.agent.spec import Conversation
from jupyter_orion.definitions.skills import Skill
from jupyter_orion.events import Snippet
from jupyter_orion.models.base import Message


def first_messages(context: RunContext, session: NotebookSession, skills: Sequence[Skill]) -> list[Message]:
    """The system prompt, the chat so far, the conversation that a follow-up continues, and the task."""
    spec, conversation = context.spec, context.spec.conversation
    chat = list(takewhile(lambda turn: not conversation or turn.run_id != conversation.id, context.chat))
    earlier = _continued(context, conversation, session) if conversation else []
    if earlier and earlier[0].role == "system":  # Format 1 stored a conversation with its prompt and the chat.
        return [*earlier, _task(context)]
    system = prompts.system(spec.definition, spec.workspace, skills)
    return [system, *prompts.chat_history(chat), *earlier, _task(context)]


def _continued(context: RunContext, conversation: Conversation, session: NotebookSession) -> list[Message]:
    """The stored messages, or an account of the run if it had no model, and what has changed since."""
    latest = conversation.latest
    messages = conversation.messages or prompts.chat_history([latest])
    for message in messages:
        message.essential, message.is_background = message.role == "system", False
    if not conversation.messages and latest.notebook:
        messages.append(prompts.notebook(session.notebook.workflow, context.settings.output_characters))
    elif messages[-1].role != "assistant":
        messages.append(Message(role="assistant", text=f"[The run ended as {latest.status}.]"))
    if latest.notebook and not session.has_kernel:
        context.notice(prompts.VARIABLES_GONE)
        messages.append(Message(role="user", text=prompts.VARIABLES_GONE, essential=True))
    return messages


def _task(context: RunContext) -> Message:
    spec, request = context.spec, context.spec.request
    names = ", ".join(variable.name for variable in request.variables)
    variables = [Snippet(label="Copies of the user's variables, ready for your cells", text=names)] if names else []
    users_words = request.text if spec.started_by == "model" else ""
    return prompts.task(spec.task, spec.binding.attachments, [*request.context, *variables], users_words)
