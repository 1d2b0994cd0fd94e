"""Offers each agent as a tool to an MCP client, on standard input and output."""

import asyncio
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from jupyter_orion.agent.prompts import report
from jupyter_orion.agent.tools.delegation import delegation_spec, split_arguments, tool_name
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.errors import NotFound, OrionError
from jupyter_orion.events import Answer, Question, Request, Result, RunChanged
from jupyter_orion.models.portable import own_arguments, portable_tool
from jupyter_orion.orion import Orion
from jupyter_orion.runs.routing import route_from_model
from jupyter_orion.utils.redaction import redacted
from jupyter_orion.utils.text import did_you_mean, escape_control_characters, fenced

Context = ServerRequestContext[Any]

_UNANSWERED_SECONDS = 3600


class AgentTools:
    """An MCP server that lists the agents as tools, and starts a run for each tool call."""

    def __init__(self, orion: Orion) -> None:
        self._orion = orion
        self._handed_back: dict[str, asyncio.Task[None]] = {}

    async def serve(self) -> None:
        server = Server("orion", version=version("jupyter_orion"), on_list_tools=self._list, on_call_tool=self._call)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    async def _list(self, context: Context, _: object) -> types.ListToolsResult:
        agents = [
            definition for definition in scan(self._orion.workspace).agents.values() if definition.model_invocable
        ]
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=spec.name,
                    title=definition.title,
                    description=redacted(spec.description, self._orion.secrets),
                    input_schema=redacted(spec.parameters, self._orion.secrets) | {"required": []},
                    output_schema=_output_schema(definition),
                )
                for definition, spec in zip(agents, map(portable_tool, map(delegation_spec, agents)), strict=True)
            ]
        )

    async def _call(
        self, context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            run_id = await (self._resume(call) if call.request_state else self._start(context, call))
            try:
                return await self._follow(context, run_id)
            except asyncio.CancelledError:
                self._orion.runs.stop_soon(run_id)
                raise
        except OrionError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)

    async def _start(self, context: Context, call: types.CallToolRequestParams) -> str:
        agents = scan(self._orion.workspace).agents
        names = {tool_name(name): name for name in agents}
        if call.name not in names:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {call.name}.{did_you_mean(call.name, names)}")
        task, values = split_arguments(own_arguments(call.arguments or {}, [delegation_spec(agents[names[call.name]])]))
        request = Request(text=task, agent=names[call.name], parameters=values)
        can_ask = getattr(context.session.client_capabilities, "elicitation", None) is not None
        spec = route_from_model(request, self._orion.workspace, self._orion.runs)
        return (await self._orion.runs.start(spec, interactive=can_ask, yes=False)).run_id

    async def _resume(self, call: types.CallToolRequestParams) -> str:
        run_id = str(call.request_state)
        if not (waiting := self._handed_back.pop(run_id, None)):
            raise NotFound(f"Run {run_id} is not waiting for an answer.")
        waiting.cancel()
        if (question := (await self._orion.result(run_id)).question) and question.id in (call.input_responses or {}):
            await self._orion.answer(run_id, question.id, _answer((call.input_responses or {})[question.id]))
        return run_id

    async def _follow(self, context: Context, run_id: str) -> types.CallToolResult | types.InputRequiredResult:
        async for event in self._orion.watch(run_id):
            if isinstance(event, RunChanged) and (run := event.run).live:
                await context.session.report_progress(event.seq, message=[n for n in run.tree() if n.live][-1].progress)
                if question := run.question:
                    if not context.session.can_send_request:
                        return self._hand_back(run_id, question)
                    await self._orion.answer(run_id, question.id, await _elicit(context, question))
        return _result(await self._orion.result(run_id))

    def _hand_back(self, run_id: str, question: Question) -> types.InputRequiredResult:
        """Return a run's question to the client, and stop the run if no answer comes in time.

        Since protocol version 2026-07-28, the client asks the user and then repeats its call with the answer.
        """

        async def give_up() -> None:
            await asyncio.sleep(_UNANSWERED_SECONDS)
            del self._handed_back[run_id]
            self._orion.runs.stop_soon(run_id)

        self._handed_back[run_id] = asyncio.create_task(give_up())
        requests: Any = {question.id: types.ElicitRequest(params=_form(question))}
        return types.InputRequiredResult(input_requests=requests, request_state=run_id)


def _output_schema(definition: Definition) -> dict[str, Any] | None:
    """Describes the structured result of an agent that has outputs. A run that failed may lack them."""
    outputs = {"type": "object", "properties": {name: {"description": "Any JSON value"} for name in definition.outputs}}
    properties = {"status": {"type": "string"}, "summary": {"type": "string"}, "outputs": outputs}
    return {"type": "object", "properties": properties, "required": [*properties]} if definition.outputs else None


def _form(question: Question) -> types.ElicitRequestFormParams:
    message = f"/{question.agent}: {question.text}" + (
        f"\n\n{fenced(question.code, question.language)}" * bool(question.code)
    )
    fields = {"answer": {"type": "string", "title": "Your answer"}} if question.kind == "words" else {}
    return types.ElicitRequestFormParams(
        message=escape_control_characters(message), requested_schema={"type": "object", "properties": fields}
    )


async def _elicit(context: Context, question: Question) -> Answer:
    form = _form(question)
    try:
        return _answer(await context.session.elicit_form(form.message, form.requested_schema, context.request_id))
    except (MCPError, ValidationError) as error:
        return Answer(decision="deny", text=f"The client could not ask: {error}")


def _answer(response: object) -> Answer:
    if isinstance(response, types.ElicitResult) and response.action == "accept":
        return Answer(decision="once", text=str((response.content or {}).get("answer", "")))
    return Answer(decision="deny")


def _result(run: Result) -> types.CallToolResult:
    where = f"\n\nNotebook: {run.workspace}/{run.notebook}" if run.notebook else ""
    images = [types.ImageContent(data=data, mime_type=kind) for kind, data in run.plots()]
    whole = run.model_dump(mode="json")
    # Some clients drop `content`, and so the plots, if there is structured content. An output schema requires it.
    is_structured = bool(run.outputs) or not images
    return types.CallToolResult(
        content=[types.TextContent(text=report(run) + where), *images],
        structured_content=whole if is_structured else None,
        _meta=None if is_structured else {"jupyter-orion/result": whole},
        is_error=run.status != "done",
    )
