"""Has a model rewrite an agent's description, so that routing picks it when it should."""

from collections.abc import Callable, Sequence

from jupyter_orion.agent.compaction import size
from jupyter_orion.agent.model_client import usage_of
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.search import shortlist
from jupyter_orion.errors import ModelError
from jupyter_orion.events import Usage
from jupyter_orion.models.base import Message, Model, NullStreamHandler
from jupyter_orion.utils.text import head_and_tail, shorten

_WORDS = range(75, 151)
_ATTEMPTS = 2
_PROMPT = (
    "Rewrite an agent's description. A router reads only descriptions to pick an agent. In one paragraph of 75 to 150 "
    "words, give its expertise, when to use it, and what it is not for, set apart from the other agents. "
    "Claim nothing that its prompt and code do not show. Reply with the description only."
)


async def better_description(
    definition: Definition, others: Sequence[Definition], model: Model, spent: Callable[[Usage], None]
) -> str:
    rivals = "\n".join(
        f"- {other.name}: {shorten(other.description, 400)}" for other in shortlist(others, definition.description, 12)
    )
    cells = head_and_tail("\n\n".join(cell["source"] for cell in definition.cells), 8000)
    messages = [
        Message(role="system", text=_PROMPT),
        Message(role="user", text=f"The other agents:\n{rivals or 'none'}\n\nThe agent {definition.name}:\n{cells}"),
    ]
    for _ in range(_ATTEMPTS):
        reply = await model.reply(messages, [], NullStreamHandler())
        spent(usage_of(model, reply, size(messages)))
        words = reply.message.text_without_thinking.split()
        if len(words) in _WORDS:
            return " ".join(words)
        again = Message(role="user", text=f"That has {len(words)} words. Write it again in 75 to 150.")
        messages += [reply.message, again] if words else [again]
    raise ModelError(f"The model wrote {len(words)} words where 75 to 150 were asked for. Try again.")
