"""Declares tools, and carries out a model's calls to them."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from typing import Any, ClassVar, Protocol

from pydantic import BaseModel, ConfigDict, ValidationError

from jupyter_orion.agent.context import RunContext
from jupyter_orion.errors import Denied, LimitReached, ToolError
from jupyter_orion.events import Usage
from jupyter_orion.models.base import Message, ToolCall, ToolSpec, object_schema
from jupyter_orion.utils.text import did_you_mean
from jupyter_orion.workspace import Workspace

# Servers that build a grammar from a schema, such as llama.cpp, refuse much else.
_PORTABLE_KEYS = ("type", "description", "items", "enum")


@dataclass(frozen=True)
class ToolResult:
    """What a tool call returns to the model."""

    text: str
    images: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Tool:
    """A tool's schema, with the function that carries out a call."""

    spec: ToolSpec
    call: Callable[[dict[str, Any]], Awaitable[ToolResult]]
    """Raises ToolError to tell the model what it got wrong."""
    parallel: bool = False
    is_offered: Callable[[], bool] = lambda: True


class Arguments(BaseModel):
    """A subclass declares a tool: its docstring and fields are what the model reads."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)
    tool_name: ClassVar[str]


def typed_tool(
    shape: type[Arguments], handler: Callable[[Any], Awaitable[ToolResult]], *, parallel: bool = False
) -> Tool:
    async def call(arguments: dict[str, Any]) -> ToolResult:
        try:
            parsed = shape.model_validate({key: value for key, value in arguments.items() if value is not None})
        except ValidationError as error:
            wrong = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
            raise ToolError(f"Wrong arguments. {wrong}.") from None
        return await handler(parsed)

    return Tool(_spec(shape), call, parallel)


@cache
def _spec(shape: type[Arguments]) -> ToolSpec:
    schema = shape.model_json_schema()
    properties = {
        name: {key: value for key, value in described.items() if key in _PORTABLE_KEYS}
        for name, described in schema["properties"].items()
    }
    return ToolSpec(shape.tool_name, schema["description"], object_schema(properties, schema.get("required", [])))


def page(text: str, offset: int, length: int) -> str:
    end = offset + length
    more = f"\n[More follows: read on from offset {end}.]" if end < len(text) else ""
    return (text[offset:end] or "There is no text here.") + more


def readable_path(workspace: Workspace, path: str) -> str:
    """A path that a model gave, from the workspace's root. Raises ToolError unless it is visible or attached."""
    found = workspace.find_file(path)
    if found not in workspace.picked and not workspace.is_visible_workspace_path(path):
        raise ToolError(f"{path} is secret, hidden or outside the workspace, and was not attached.")
    return found or path


class Toolset(Protocol):
    """Tools that may change as the run goes on."""

    def offered(self) -> list[Tool]: ...
    def unlisted(self, name: str) -> Tool | None: ...


class ToolManager:
    """Lists a run's tools for the model, and carries out its calls."""

    def __init__(self, context: RunContext, tools: Sequence[Tool], toolset: Toolset | None) -> None:
        self._context = context
        self._fixed = tools
        self._toolset = toolset

    @property
    def specs(self) -> list[ToolSpec]:
        return [tool.spec for tool in self._tools()]

    async def execute(self, calls: Sequence[ToolCall], messages: list[Message]) -> None:
        """Carry out the calls, and append each result to `messages`.

        Providers require a result for every call, so each has one even if the run ends here.
        """
        replies = [Message(role="tool", call_id=call.id, text="The run ended before this finished.") for call in calls]
        messages += replies
        steps = [(self._find(call.name), call, reply) for call, reply in zip(calls, replies, strict=True)]
        for parallel, group in groupby(steps, key=lambda step: bool(step[0] and step[0].parallel)):
            if parallel:
                await _together([self._execute_one(*step) for step in group])
            else:
                for step in group:
                    await self._execute_one(*step)

    def _tools(self) -> list[Tool]:
        return [
            *(self._toolset.offered() if self._toolset else []),
            *(tool for tool in self._fixed if tool.is_offered()),
        ]

    def _find(self, name: str) -> Tool | None:
        listed = next((tool for tool in self._tools() if tool.spec.name == name), None)
        return listed or (self._toolset.unlisted(name) if self._toolset else None)

    async def _execute_one(self, tool: Tool | None, call: ToolCall, reply: Message) -> None:
        self._context.limiter.take_tool_call()
        self._context.add_usage(Usage(tool_calls=1))
        try:
            if tool is None:
                hint = did_you_mean(call.name, [spec.name for spec in self.specs])
                raise ToolError(f"There is no tool {call.name}.{hint}")
            if call.arguments is None:
                raise ToolError("The arguments were cut off or are not a JSON object. Nothing ran. Send them again.")
            result = await tool.call(call.arguments)
        except (ToolError, Denied) as error:
            result = ToolResult(f"Error: {error}")
        reply.text, reply.images = result.text, result.images


async def _together(steps: list[Coroutine[Any, Any, None]]) -> None:
    """Run the steps concurrently. One that meets a limit lets the others finish; any other error cancels them."""
    limits: list[LimitReached] = []

    async def within_limits(step: Coroutine[Any, Any, None]) -> None:
        try:
            await step
        except LimitReached as limit:
            limits.append(limit)

    try:
        async with asyncio.TaskGroup() as group:
            for step in steps:
                group.create_task(within_limits(step))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    if limits:
        raise limits[0]
