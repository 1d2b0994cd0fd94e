"""The rules for one agent calling another. They are checked when the call is made."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jupyter_orion.agent.secrets import typed_secrets
from jupyter_orion.agent.spec import Conversation, RunSpec
from jupyter_orion.definitions.binding import Binding, bind_delegated, bind_step
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import GENERAL, Definition
from jupyter_orion.definitions.links import chain, collaborators, cycle_through, named_collaborators, team_of
from jupyter_orion.definitions.step_faults import step_faults
from jupyter_orion.definitions.steps import WorkflowStep, filled, references_in
from jupyter_orion.errors import DelegationError, StepFailed, ToolError, WrongCall
from jupyter_orion.utils.text import as_text
from jupyter_orion.workspace import Workspace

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
    callers: Callers,
    name: str,
    task: str,
    values: dict[str, Any],
    max_depth: int,
    conversation: Conversation | None,
    made: Sequence[str],
) -> RunSpec:
    """The spec of a new run of `name`, or of a follow-up to `conversation`. `made` are the files it may be handed."""
    caller, attachments = (
        callers[-1],
        [*callers[0].binding.attachments, *_handed(callers[-1].workspace, made, [task, values])],
    )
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
        definition,
        "delegated",
        "model",
        task,
        binding,
        caller.request,
        caller.workspace,
        conversation=conversation,
        model_values=frozenset(binding.values),
    )


def step_spec(
    callers: Callers,
    step: WorkflowStep,
    references: dict[str, Any],
    max_depth: int,
    made: Sequence[str],
    *,
    after_model: bool,
) -> RunSpec:
    """The spec of a delegate line's run. `after_model` says that a model may have had a hand in its references."""
    caller = callers[-1]
    if all(other.agent != step.agent for other in caller.definition.steps):
        raise WrongCall(f"It is not a step of /{caller.definition.name}.")
    if fault := _chain_fault(callers, step.agent, max_depth):
        raise DelegationError(fault)
    definition = scan(caller.workspace).get(step.agent)
    given = {word.name: filled(word, references) for word in step.words if word.name}
    words = [as_text(filled(word, references)) for word in step.words if not word.name]
    if "task" in given and all(parameter.name != "task" for parameter in definition.parameters):
        words.append(as_text(given.pop("task")))
    binding = bind_step(definition, caller.workspace, words, given, _handed(caller.workspace, made, [words, given]))
    written = {word.name for word in step.words if not references_in(word.text)}
    return RunSpec(
        definition,
        "delegated",
        "workflow",
        binding.values.get("task") or binding.prose,
        binding,
        caller.request,
        caller.workspace,
        model_values=frozenset(binding.values.keys() - written if after_model and step.references else ()),
        outputs_name=step.variable,
        is_step_of_named=caller.is_by_name or caller.is_step_of_named,
    )


def require_sound_team(spec: RunSpec) -> list[Definition]:
    """The agents that a run's delegate cells lead to. Raises if a line of any of them is wrong."""
    catalog = scan(spec.workspace)
    team = team_of(spec.definition, catalog.agents)
    for member in team:
        for fault in step_faults(member, catalog):
            raise StepFailed(f"Nothing ran, as /{member.name} has a fault. {fault}")
    steps = {member.name: [step.agent for step in member.steps] for member in team}
    for cycle in filter(None, (cycle_through(name, steps) for name in steps)):
        raise DelegationError(f"Nothing ran, as the steps lead in a circle: {chain(cycle)}.")
    return team[1:]


def _handed(workspace: Workspace, made: Sequence[str], told: object) -> list[str]:
    """The files in runs' own folders that a caller hands on, by naming them in the task or in a value."""
    text = json.dumps(told, ensure_ascii=False, default=str)
    by_path = [path for path in made if path in text]
    # A bare name means the workspace's own file, or else the latest one of that name.
    by_name = {Path(path).name: workspace.seen_by_model([]).find_file(Path(path).name) or path for path in made}
    named = (path for name, path in by_name.items() if re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w-])", text))
    return list(dict.fromkeys([*by_path, *named]))


def _chain_fault(callers: Callers, name: str, max_depth: int) -> str | None:
    above = [spec.definition.name for spec in callers]
    if name in above:
        return f"The delegation returns to an agent that is already on its chain: {chain([*above, name])}."
    if len(above) > max_depth:
        return f"The delegation goes deeper than max_depth, {max_depth}: {chain([*above, name])}."
    return None
