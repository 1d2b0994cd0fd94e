"""Parameter values that a model chooses."""

from collections.abc import Sequence
from typing import Any

from jupyter_orion.agent.context import Host
from jupyter_orion.agent.model_client import ModelClient
from jupyter_orion.agent.tools.base import object_schema
from jupyter_orion.definitions.binding import convert
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.errors import Denied, ModelError, WrongCall
from jupyter_orion.events import Question
from jupyter_orion.models.base import Message, ToolSpec
from jupyter_orion.parameters.parameter import Parameter
from jupyter_orion.parameters.risk import risk_of
from jupyter_orion.parameters.translators import assignments
from jupyter_orion.workspace import Workspace

_JSON_TYPES = {"int": "integer", "float": "number", "bool": "boolean"}
_FILL = (
    "Does the user's message state a value for a parameter of set_parameters? Most messages do not: then reply "
    "with the word none. If it does, call set_parameters with those values only. Never guess a value."
)


def parameter_schemas(parameters: Sequence[Parameter]) -> dict[str, Any]:
    """Lists and objects travel as JSON text, since several providers take flat schemas only."""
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
    }


def _as_json(parameter: Parameter) -> str:
    return f"(a JSON {'list' if parameter.type == 'list' else 'object'})" if parameter.type in ("list", "dict") else ""


async def values_in_prose(
    definition: Definition,
    workspace: Workspace,
    unset: Sequence[Parameter],
    text: str,
    call_model: ModelClient,
    host: Host,
) -> dict[str, Any]:
    """One model call, which may well find nothing."""
    spec = ToolSpec("set_parameters", "Set the agent's parameters.", object_schema(parameter_schemas(unset), []))
    prompt = Message(role="system", text=_FILL, essential=True)
    reply = await call_model([prompt, Message(role="user", text=text, essential=True)], [spec])
    host.reset_stream()
    proposed = next((call.arguments or {} for call in reply.calls if call.name == spec.name), {})
    values = {}
    for parameter in unset:
        value = proposed.get(parameter.name)
        is_guessed_output = parameter.is_output and isinstance(value, str) and "." in value and value not in text
        if value not in (None, "", parameter.default) and not is_guessed_output:
            try:
                values[parameter.name] = convert(definition, workspace, parameter.name, value)
            except WrongCall as error:
                raise ModelError(f"The model misread the message. {error} Give it as {parameter.name}=VALUE.") from None
    return values


async def approve_values(
    definition: Definition, workspace: Workspace, values: dict[str, Any], users_words: str, host: Host
) -> bool:
    """Returns whether they needed approval. Raises Denied if they did not get it."""
    chosen = (parameter for parameter in definition.parameters if parameter.name in values)
    risks = [risk for one in chosen if (risk := risk_of(one, values[one.name], workspace, users_words))]
    if risks:
        text = f"The model chose these values, and {' and '.join(risks)}. Use them?"
        code = assignments(values, definition.language)
        answer = await host.ask(Question(kind="approval", text=text, code=code, language=definition.language))
        if answer.decision == "deny":
            raise Denied(f"The values that the model chose were denied, so nothing ran. {answer.text}".strip())
    return bool(risks)
