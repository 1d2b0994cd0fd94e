"""Settles a run's parameter values: those that were given, and those that a model reads from the message."""

import asyncio
from collections.abc import Sequence
from typing import Any

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.model_client import ModelClient
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.agent.table_copies import with_readable_tables
from jupyter_orion.definitions.binding import convert
from jupyter_orion.errors import ModelError, WrongCall
from jupyter_orion.events import Question
from jupyter_orion.models.base import Message, ToolSpec, object_schema
from jupyter_orion.parameters.parameter import Parameter
from jupyter_orion.parameters.risk import risk_of
from jupyter_orion.parameters.translators import assignments
from jupyter_orion.parameters.written_paths import written_paths
from jupyter_orion.utils.text import shorten

_JSON_TYPES = {"int": "integer", "float": "number", "bool": "boolean"}
_FILL = (
    "Does the user's message state a value for a parameter of set_parameters? Most messages do not: then reply "
    "with the word none. If it does, call set_parameters with those values only. Never guess a value."
)


async def resolve_values(context: RunContext, session: NotebookSession, model: ModelClient | None) -> dict[str, Any]:
    """The run's values. Raises Denied if a model's need the user's approval, and do not get it."""
    spec = context.spec
    values, prose = spec.binding.values, spec.binding.prose
    chosen = {name: value for name, value in values.items() if name in spec.model_values}
    fixed = {*values, *spec.definition.options.never_inferred}
    unset = [
        parameter for parameter in spec.definition.parameters if not (parameter.name in fixed or parameter.is_secret)
    ]
    if spec.started_by == "workflow":
        if prose and not spec.needs_summary and "task" not in values:
            context.notice(f"It has no parameter for these words, so they were unused: “{shorten(prose, 200)}”")
    elif prose and unset and model:
        chosen |= await _values_in_prose(context, unset, model)
    elif prose and not model and "task" not in values:
        context.notice(f"With no model connected, these words were unused: “{shorten(prose, 200)}”")
    is_sandboxed = bool(chosen) and await session.is_sandboxed()
    session.has_approved_values = not is_sandboxed and await _approve(context, chosen)
    await session.kernel.access.set_values(values | chosen, chosen if is_sandboxed else {})
    values, notices = await asyncio.to_thread(with_readable_tables, values | chosen, spec.definition, spec.workspace)
    for notice in notices:
        context.notice(notice)
    return values


def parameter_schemas(parameters: Sequence[Parameter]) -> dict[str, Any]:
    """The parameters as JSON Schema. Lists and objects travel as text, since several providers take only flat ones."""
    return {
        parameter.name: {
            "type": "number"
            if parameter.type == "int" and not parameter.is_strict
            else _JSON_TYPES.get(parameter.type, "string"),
            "description": " ".join(
                filter(None, [parameter.help, _as_json(parameter), f"(default: {parameter.default!r})"])
            ),
        }
        for parameter in parameters
        if not parameter.is_secret
    }


def _as_json(parameter: Parameter) -> str:
    return f"(a JSON {'list' if parameter.type == 'list' else 'object'})" if parameter.type in ("list", "dict") else ""


async def _values_in_prose(context: RunContext, unset: Sequence[Parameter], model: ModelClient) -> dict[str, Any]:
    """Ask the model, in one call, for values that the message states. It often finds none."""
    text = context.spec.task
    tool = ToolSpec("set_parameters", "Set the agent's parameters.", object_schema(parameter_schemas(unset), []))
    prompt = Message(role="system", text=_FILL, essential=True)
    reply = await model.reply([prompt, Message(role="user", text=text, essential=True)], [tool])
    context.reset_stream()
    proposed = next((call.arguments or {} for call in reply.calls if call.name == tool.name), {})
    values = {}
    for parameter in unset:
        value = proposed.get(parameter.name)
        is_guessed_output = parameter.is_output and isinstance(value, str) and "." in value and value not in text
        if value not in (None, "", parameter.default) and not is_guessed_output:
            try:
                values[parameter.name] = convert(context.spec.definition, context.spec.workspace, parameter.name, value)
            except WrongCall as error:
                raise ModelError(f"The model misread the message. {error} Give it as {parameter.name}=VALUE.") from None
    return values


async def _approve(context: RunContext, values: dict[str, Any]) -> bool:
    """Ask the user about a model's values if any is risky. Returns whether one was."""
    definition, workspace = (
        context.spec.definition,
        context.spec.workspace.seen_by_model(context.spec.binding.attachments),
    )
    chosen = (parameter for parameter in definition.parameters if parameter.name in values and not parameter.is_secret)
    risks = [risk for one in chosen if (risk := risk_of(one, values[one.name], workspace, context.users_words))]
    risks = risks or [f"with them the agent would overwrite {file}" for file in _overwritten_files(context, values)]
    if risks:
        text = f"The model chose these values, and {' and '.join(risks)}. Use them?"
        question = Question(
            kind="approval", text=text, code=assignments(values, definition.language), language=definition.language
        )
        denial = f"The values that the model chose were denied, so nothing ran: {' and '.join(risks)}."
        await context.require_approval(question, denial)
    return bool(risks)


def _overwritten_files(context: RunContext, chosen: dict[str, Any]) -> list[str]:
    """The existing files that the agent writes with a model's values, and would not write without them."""
    spec = context.spec
    if not any(isinstance(value, str) for value in chosen.values()):
        return []
    given = {name: value for name, value in spec.binding.values.items() if name not in chosen}
    files = written_paths(spec.definition.cells, given | chosen) - written_paths(spec.definition.cells, given)
    return sorted(filter(spec.workspace.seen_by_model([]).find_file, files))
