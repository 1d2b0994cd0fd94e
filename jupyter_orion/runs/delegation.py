"""The rules for one agent calling another. They are checked when the call is made."""

from collections.abc import Sequence
from typing import Any

from jupyter_orion.agent.secrets import typed_secrets
from jupyter_orion.agent.spec import Conversation, RunSpec
from jupyter_orion.definitions.binding import Binding, bind_delegated
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import GENERAL, Definition
from jupyter_orion.definitions.links import chain, collaborators, named_collaborators
from jupyter_orion.errors import DelegationError, ToolError

Callers = Sequence[RunSpec]
"""The runs from the one that the message reached down to the one that delegates."""


def offered_collaborators(callers: Callers, max_depth: int) -> list[Definition]:
    """The agents that the last caller's model is offered."""
    caller = callers[-1].definition
    # A named link stays on offer even where it would fail, as that is the author's mistake to see.
    named = set(named_collaborators(caller.options)) - {caller.name}
    return [
        other
        for other in collaborators(caller, scan(callers[-1].workspace).agents)
        if other.model_invocable and (other.name in named or not _chain_fault(callers, other.name, max_depth))
    ]


def delegated_spec(
    callers: Callers, name: str, task: str, values: dict[str, Any], max_depth: int, conversation: Conversation | None
) -> RunSpec:
    """The spec of a new run of `name`, or of a follow-up to `conversation`."""
    caller, attachments = callers[-1], callers[0].binding.attachments
    catalog = scan(caller.workspace)
    definition = catalog.get(name)
    if name == caller.definition.name == GENERAL:
        raise ToolError("That is you. Your earlier work is in this conversation, so go on with it yourself.")
    if all(other.name != name for other in collaborators(caller.definition, catalog.agents)):
        raise ToolError(f"{name} is not one of your collaborators.")
    if fault := _chain_fault(callers, name, max_depth):
        raise DelegationError(fault)
    definition.require_open_to_models()
    if conversation:
        binding = Binding({}, attachments, "")
    else:
        # A model never sees a secret, so that value comes straight from the user's message.
        secret = {parameter.name for parameter in definition.parameters if parameter.is_secret}
        typed = {name: value for name, value in typed_secrets(caller.request.text).items() if name in secret}
        values = {name: value for name, value in values.items() if name not in secret} | typed
        binding = bind_delegated(definition, caller.workspace, task, values, attachments)
    return RunSpec(
        definition, "delegated", "model", task, binding, caller.request, caller.workspace, conversation=conversation
    )


def _chain_fault(callers: Callers, name: str, max_depth: int) -> str | None:
    above = [spec.definition.name for spec in callers]
    if name in above:
        return f"The delegation returns to an agent that is already on its chain: {chain([*above, name])}."
    if len(above) > max_depth:
        return f"The delegation goes deeper than max_depth, {max_depth}: {chain([*above, name])}."
    return None
