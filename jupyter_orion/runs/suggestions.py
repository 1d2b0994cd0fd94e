"""The answer to a plain message when no model is connected."""

from jupyter_orion.definitions.catalog import Catalog
from jupyter_orion.definitions.definition import GENERAL, Definition
from jupyter_orion.definitions.search import rank
from jupyter_orion.errors import NeedsModel
from jupyter_orion.utils.text import escape_markdown, shorten

_MOST = 3


def matching(catalog: Catalog, text: str) -> list[Definition]:
    return rank(_for_people(catalog), text)


def suggest(catalog: Catalog, text: str) -> tuple[str, list[str]]:
    """A reply that names the agents which best match the message, and a list of their names."""
    matches = matching(catalog, text)
    agents = (matches or _for_people(catalog))[:_MOST]
    lead = "These agents match your message" if matches else "No agent's description matches it. You could try"
    listing = "\n".join(
        f"- `/{definition.name}`: {escape_markdown(shorten(definition.description, 160))}" for definition in agents
    )
    offer = f" {lead}:\n\n{listing}" if agents else ""
    summary = f"No model is connected, so nothing can answer this in words.{offer}\n\n{escape_markdown(NeedsModel.HOW)}"
    return summary, [definition.name for definition in agents]


def _for_people(catalog: Catalog) -> list[Definition]:
    return [
        definition for definition in catalog.agents.values() if definition.user_invocable and definition.name != GENERAL
    ]
