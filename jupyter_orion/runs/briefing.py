"""The messages that a run opens with. An agent's isolation is decided here."""

from collections.abc import Sequence
from itertools import takewhile

from jupyter_orion.agent import prompts
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.definitions.skills import Skill
from jupyter_orion.events import Result, Snippet
from jupyter_orion.models.base import Message
from jupyter_orion.runs.run import Run
from jupyter_orion.runs.spec import Conversation


def opening(run: Run, chat: Sequence[Result], skills: Sequence[Skill]) -> list[Message]:
    return [
        prompts.system(run.spec.agent, run.tree.workspace, skills),
        *prompts.chat_history(chat),
        _task(run),
    ]


def continuation(
    run: Run,
    thread: Conversation,
    chat: Sequence[Result],
    skills: Sequence[Skill],
    session: NotebookSession,
    budget: int,
) -> list[Message]:
    own = thread.messages or prompts.chat_history([thread.latest])
    for earlier in own:
        earlier.essential, earlier.is_background = earlier.role == "system", False
    before = list(takewhile(lambda turn: turn.run_id != thread.id, chat))
    # A conversation that format 1 stored has its background with it.
    messages = own if own[0].role == "system" else [*opening(run, before, skills)[:-1], *own]
    if not thread.messages and thread.latest.notebook:
        messages.append(prompts.notebook(session.notebook.workflow, budget))
    if messages[-1].role != "assistant" and thread.messages:
        messages.append(Message(role="assistant", text=f"[The run ended as {thread.latest.status}.]"))
    if thread.latest.notebook and not session.has_kernel:
        run.notice(prompts.VARIABLES_GONE)
        messages.append(Message(role="user", text=prompts.VARIABLES_GONE, essential=True))
    return [*messages, _task(run)]


def _task(run: Run) -> Message:
    users_words = run.tree.request.text if run.parent else ""
    names = ", ".join(variable.name for variable in run.tree.request.variables)
    variables = [Snippet(label="Copies of the user's variables, ready for your cells", text=names)] if names else []
    return prompts.task(
        run.spec.task, run.spec.binding.attachments, [*run.tree.request.context, *variables], users_words
    )
