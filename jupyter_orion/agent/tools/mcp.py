"""The tools of the MCP servers that an agent names. Each call waits for approval."""

import json
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.agent.tools.base import Tool, ToolResult
from jupyter_orion.agent.tools.mcp_connection import McpConnection
from jupyter_orion.events import Question
from jupyter_orion.models.base import ToolSpec
from jupyter_orion.models.portable import portable_name
from jupyter_orion.utils.rendering import IMAGE_TYPES
from jupyter_orion.utils.text import escape_markdown, fenced, head_and_tail, shorten

_LONGEST_DESCRIPTION = 1000
_UNUSED = "_unused"


async def mcp_tools(context: RunContext, session: NotebookSession, resources: AsyncExitStack) -> list[Tool]:
    """Connect to each server that the agent names, and return their tools. `resources` closes the connections."""
    tools = []
    for name in dict.fromkeys(context.spec.definition.options.mcp_servers):
        connection = McpConnection(name, context.settings, context.models.secrets)
        resources.push_async_callback(connection.close)
        context.step(f"Connecting to {name}")
        await connection.open()
        tools += _tools_of(connection, context, session)
    return tools


def _tools_of(connection: McpConnection, context: RunContext, session: NotebookSession) -> list[Tool]:
    async def call(tool: str, arguments: dict[str, Any]) -> ToolResult:
        arguments = {name: value for name, value in arguments.items() if name != _UNUSED}
        text = f"Call {tool} on the MCP server {connection.name} with these arguments?"
        shown = json.dumps(arguments, indent=2, ensure_ascii=False)
        question = Question(kind="approval", text=text, code=shown, language="json")
        await context.require_approval(question, "The user denied this, so it was not called.")
        context.step(f"Calling {tool} on {connection.name}")
        result = _read(await connection.call(tool, arguments), 4 * context.settings.output_characters)
        record = [
            f"Called {escape_markdown(f'{tool} on {connection.name}')} with",
            fenced(shown, "json"),
            fenced(result.text),
        ]
        await session.add_note("\n\n".join(record))
        return result

    return [Tool(_spec(connection.name, tool), partial(call, tool["name"])) for tool in connection.tools]


def _spec(server: str, tool: dict[str, Any]) -> ToolSpec:
    schema = {key: value for key, value in tool["inputSchema"].items() if key != "$schema"}
    # Some providers refuse a tool with no properties.
    schema["properties"] = schema.get("properties") or {_UNUSED: {"type": "string", "description": "Leave out"}}
    description = shorten(tool.get("description") or tool["name"], _LONGEST_DESCRIPTION)
    return ToolSpec(portable_name(f"mcp_{server}_{tool['name']}"), description, schema)


def _read(result: dict[str, Any], budget: int) -> ToolResult:
    parts = result.get("content") or []
    images = [
        f"data:{part['mimeType']};base64,{part['data']}"
        for part in parts
        if part.get("mimeType") in IMAGE_TYPES and "data" in part
    ]
    texts = [
        part.get("text") or part.get("resource", {}).get("text") or f"[{part.get('uri') or part['type']}]"
        for part in parts
    ]
    text = "\n".join(texts) or json.dumps(result.get("structuredContent") or "The tool gave no output.")
    return ToolResult("Error: " * bool(result.get("isError")) + head_and_tail(text, budget), images)
