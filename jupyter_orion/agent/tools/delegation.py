"""An agent's collaborators, each as a typed tool."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from jupyter_orion.agent import prompts
from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.agent.tools.base import Arguments, Tool, ToolResult, typed_tool
from jupyter_orion.agent.values import parameter_schemas
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.search import rank, shortlist
from jupyter_orion.events import Result
from jupyter_orion.models.base import ToolSpec, object_schema
from jupyter_orion.models.portable import portable_name
from jupyter_orion.utils.text import head_and_tail, shorten

SHORTLIST = 24
_SEARCH_RESULTS = 6
_BEST_MATCHES = 3
_LONGEST_DESCRIPTION = 1000
_LONGEST_REPORT = 16_000


class SearchAgents(Arguments):
    """Search all agents, when none of the agent_ tools fits. The matches become tools."""

    tool_name = "search_agents"
    query: str = Field(description="Words for what the agent should do")


class FollowUpRun(Arguments):
    """Continue an agent's finished run, with its notebook and variables."""

    tool_name = "follow_up"
    run_id: str
    task: str


def tool_name(agent: str) -> str:
    return portable_name(f"agent_{agent.replace('-', '_')}")


def delegation_spec(definition: Definition) -> ToolSpec:
    task = {"type": "string", "description": "What to do, with all the context it needs"}
    parameters = parameter_schemas([parameter for parameter in definition.parameters if parameter.name != "task"])
    schema = object_schema({"task": task, **parameters}, ["task"])
    return ToolSpec(tool_name(definition.name), shorten(definition.description, _LONGEST_DESCRIPTION), schema)


def split_arguments(arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A delegation's task, and its values."""
    return str(arguments.get("task") or ""), {name: value for name, value in arguments.items() if name != "task"}


class DelegationToolset:
    """A tool for each collaborator, or for the best matches and a search if there are many.

    A call to an agent that is not on offer also goes to `context.delegator.delegate`, which says why it is refused.
    """

    def __init__(self, context: RunContext, session: NotebookSession) -> None:
        self._context = context
        self._session = session
        self._on_offer = on_offer = context.delegator.collaborators()
        tasks = [*(turn.message for turn in context.chat if turn.agent == context.result.agent), context.spec.task]
        self._tools = {one.name: self._tool(one) for one in _shortlist_in_chat(on_offer, tasks)}
        self._helpers = [typed_tool(FollowUpRun, self._continue, parallel=True)] if on_offer else []
        if len(on_offer) > SHORTLIST:
            self._helpers.append(typed_tool(SearchAgents, self._search))

    def offered(self) -> list[Tool]:
        return [*self._tools.values(), *self._helpers]

    def unlisted(self, name: str) -> Tool | None:
        return next(
            (
                self._tool(definition)
                for definition in scan(self._context.spec.workspace).agents.values()
                if tool_name(definition.name) == name
            ),
            None,
        )

    def _tool(self, definition: Definition) -> Tool:
        async def call(arguments: dict[str, Any]) -> ToolResult:
            with self._session.kernel.waiting():
                return _reported(await self._context.delegator.delegate(definition.name, *split_arguments(arguments)))

        return Tool(delegation_spec(definition), call, parallel=True)

    async def _continue(self, arguments: FollowUpRun) -> ToolResult:
        with self._session.kernel.waiting():
            return _reported(await self._context.delegator.follow_up(arguments.run_id, arguments.task))

    async def _search(self, arguments: SearchAgents) -> ToolResult:
        found = rank(self._on_offer, arguments.query)[:_SEARCH_RESULTS]
        self._tools |= {definition.name: self._tool(definition) for definition in found}
        lines = [f"{tool_name(definition.name)}: {shorten(definition.description, 200)}" for definition in found]
        return ToolResult("\n".join(lines) or "No agent matches those words.")


def _shortlist_in_chat(agents: Sequence[Definition], tasks: Sequence[str]) -> list[Definition]:
    """The shortlist changes only for a task whose best matches it lacks, since a change empties a provider's cache."""
    listed = shortlist(agents, tasks[0], SHORTLIST)
    for task in tasks[1:] if len(agents) > SHORTLIST else ():
        if not {one.name for one in rank(agents, task)[:_BEST_MATCHES]} <= {one.name for one in listed}:
            listed = shortlist(agents, task, SHORTLIST)
    return listed


def _reported(run: Result) -> ToolResult:
    return ToolResult(head_and_tail(prompts.report(run), _LONGEST_REPORT))
