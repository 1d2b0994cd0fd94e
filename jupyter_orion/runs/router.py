"""Chooses the agent for a message that names none."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from jupyter_orion.agent.compaction import size
from jupyter_orion.agent.limits import check_daily_tokens
from jupyter_orion.agent.model_client import usage_of
from jupyter_orion.agent.tools.delegation import SHORTLIST
from jupyter_orion.definitions.catalog import Catalog
from jupyter_orion.definitions.definition import GENERAL, Definition
from jupyter_orion.definitions.names import agent_name
from jupyter_orion.definitions.search import shortlist
from jupyter_orion.errors import LimitReached, ModelError
from jupyter_orion.events import Route, Usage
from jupyter_orion.models.base import Message, NullStreamHandler, ReplyOptions
from jupyter_orion.models.providers import Endpoint
from jupyter_orion.runs.manager import RunManager
from jupyter_orion.utils.text import head_and_tail, shorten

# There is no run yet that a user could stop.
_MOST_SECONDS = 30
_PROMPT = """Pick the agent for the user's message. Reply with its name only.

{agents}
- {general}: Anything else, and messages that are unclear or need several agents.

Today is {today}."""


@dataclass(frozen=True)
class Choice:
    definition: Definition | None
    """None stands for the parent agent."""
    route: Route
    usage: Usage | None = None
    notices: tuple[str, ...] = ()


async def choose_agent(text: str, catalog: Catalog, runs: RunManager, *, use_router: bool) -> Choice:
    """A keyword decides first; then one call to the router's model, if that is wanted and there is a model."""
    if definition := _keyword_owner(catalog, text):
        return Choice(definition, "keyword")
    if not (use_router and runs.models.default):
        return Choice(None, "parent")
    return await _ask_router(agents, text, runs) if (agents := routable(catalog)) else Choice(None, "router")


def routable(catalog: Catalog) -> list[Definition]:
    """The agents that the router may choose on a person's behalf."""
    return [one for one in catalog.agents.values() if one.model_invocable and one.user_invocable]


def router_endpoint(runs: RunManager) -> Endpoint:
    return runs.models.providers.endpoint(runs.settings.router_model or runs.models.default)


async def _ask_router(agents: Sequence[Definition], text: str, runs: RunManager) -> Choice:
    """A reply that names no one agent clearly, or a call that fails, leaves the message to the parent."""
    offered = {definition.name: definition for definition in shortlist(agents, text, SHORTLIST)}
    listing = "\n".join(f"- {name}: {shorten(definition.description, 1000)}" for name, definition in offered.items())
    prompt = _PROMPT.format(agents=listing, general=GENERAL, today=date.today().isoformat())
    messages = [Message(role="system", text=prompt), Message(role="user", text=head_and_tail(text, 8000))]
    endpoint = router_endpoint(runs)
    try:
        await check_daily_tokens(runs.settings, runs.store.usage)
    except LimitReached:
        return Choice(None, "router")  # The parent's run meets the same limit, and says so.
    model, usage = await runs.models.get(endpoint), Usage(model_calls=1)
    try:
        async with asyncio.timeout(_MOST_SECONDS):
            reply = await model.reply(messages, [], NullStreamHandler(), ReplyOptions(temperature=0))
        usage = usage_of(model, reply, size(messages))
    except (ModelError, TimeoutError) as error:
        cause = str(error) or f"It did not reply within {_MOST_SECONDS} seconds."
        return Choice(None, "router", usage, (f"The router failed, so /{GENERAL} answered. {cause}",))
    finally:
        runs.store.usage.add("router", endpoint.name, usage)
    said = reply.message.text_without_thinking
    named = {agent_name(word) for word in (said, *re.findall(r"[\w-]+", said))} & {*offered, GENERAL}
    return Choice(offered.get(named.pop()) if len(named) == 1 else None, "router", usage)


def _keyword_owner(catalog: Catalog, text: str) -> Definition | None:
    """The agent with the longest keyword that `text` holds as whole words."""
    folded = " ".join(text.casefold().split())
    matches = [
        (len(phrase), definition)
        for definition in catalog.agents.values()
        if definition.user_invocable
        for phrase in (" ".join(keyword.casefold().split()) for keyword in definition.options.keywords)
        if phrase and phrase in folded and re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", folded)
    ]
    return max(matches, key=lambda match: match[0])[1] if matches else None
