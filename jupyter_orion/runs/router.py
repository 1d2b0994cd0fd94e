"""The one cheap call that picks an agent."""

import re
from collections.abc import Sequence
from datetime import date

from jupyter_orion.agent.model_client import ModelClient
from jupyter_orion.agent.tools.delegation import SHORTLIST
from jupyter_orion.definitions.definition import GENERAL, Definition, agent_name
from jupyter_orion.definitions.search import shortlist
from jupyter_orion.models.base import Message
from jupyter_orion.utils.text import head_and_tail, shorten

_PROMPT = """Pick the agent for the user's message. Reply with its name only.

{agents}
- {general}: Anything else, and messages that are unclear or need several agents.

Today is {today}."""


async def pick(agents: Sequence[Definition], text: str, call_model: ModelClient) -> Definition | None:
    """None stands for the general agent, which also gets any reply that names no one clearly."""
    offered = {definition.name: definition for definition in shortlist(agents, text, SHORTLIST)}
    listing = "\n".join(f"- {name}: {shorten(definition.description, 1000)}" for name, definition in offered.items())
    prompt = _PROMPT.format(agents=listing, general=GENERAL, today=date.today().isoformat())
    messages = [
        Message(role="system", text=prompt, essential=True),
        Message(role="user", text=head_and_tail(text, 8000)),
    ]
    reply = await call_model(messages, [], steady=True)
    said = reply.text_without_thinking
    named = {agent_name(word) for word in (said, *re.findall(r"[\w-]+", said))} & {*offered, GENERAL}
    return offered.get(named.pop()) if len(named) == 1 else None
