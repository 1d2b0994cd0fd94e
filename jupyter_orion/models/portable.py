"""Names of tools and of their parameters that every provider takes."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from jupyter_orion.models.base import Message, ToolSpec
from jupyter_orion.utils.text import as_object

Arguments = dict[str, Any]


def portable_name(name: str) -> str:
    """A name that every provider takes, and that stays distinct."""
    if re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
        return name
    return f"{re.sub('[^A-Za-z0-9_]', '', name)[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def portable_tool(tool: ToolSpec) -> ToolSpec:
    """The tool with portable parameter names. One that is renamed has its own name in its description."""
    properties = {}
    for name, schema in tool.parameters["properties"].items():
        if (portable := portable_name(name)) != name:
            schema = as_object(schema) | {"description": f"{name}: {as_object(schema).get('description', '')}"}
        properties[portable] = schema
    required = [portable_name(name) for name in tool.parameters.get("required", [])]
    return replace(tool, parameters=tool.parameters | {"properties": properties, "required": required})


def own_arguments(arguments: Arguments, tools: Sequence[ToolSpec]) -> Arguments:
    """A call's arguments, under the names that the tools know."""
    own = {portable_name(name): name for tool in tools for name in tool.parameters["properties"]}
    return {own.get(name, name): value for name, value in arguments.items()}


def with_own_arguments(message: Message, tools: Sequence[ToolSpec]) -> Message:
    return _with_arguments(message, lambda arguments: own_arguments(arguments, tools))


def with_portable_arguments(message: Message) -> Message:
    return _with_arguments(message, lambda arguments: {portable_name(name): one for name, one in arguments.items()})


def _with_arguments(message: Message, change: Callable[[Arguments], Arguments]) -> Message:
    calls = [call.model_copy(update={"arguments": call.arguments and change(call.arguments)}) for call in message.calls]
    return message.model_copy(update={"calls": calls}) if calls else message
