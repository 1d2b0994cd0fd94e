"""The tools with which the parent lists, reads and compares the workspace's earlier runs."""

from pathlib import Path

from pydantic import Field

from jupyter_orion.agent import prompts
from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.tools.base import Arguments, Tool, ToolResult, typed_tool
from jupyter_orion.definitions.names import agent_name
from jupyter_orion.errors import NotFound, ToolError
from jupyter_orion.events import Result
from jupyter_orion.reports.comparison import compare_runs
from jupyter_orion.utils.text import as_text, head_and_tail, shorten

_LISTED_RUNS = 25
_LONGEST_REPLY = 16_000


class ListRuns(Arguments):
    """List the workspace's earlier runs, newest first."""

    tool_name = "list_runs"
    agent: str = ""


class ReadRun(Arguments):
    """Read an earlier run's result."""

    tool_name = "read_run"
    run_id: str
    compare_with: str = Field(default="", description="An older run's id, to see what changed since")


def earlier_run_tools(context: RunContext) -> list[Tool]:
    store, root = context.store, context.spec.workspace.root

    async def list_runs(arguments: ListRuns) -> ToolResult:
        name = agent_name(arguments.agent)
        runs = await (
            store.runs_of_agent(root, name, _LISTED_RUNS) if name else store.runs_in_workspace(root, _LISTED_RUNS)
        )
        lines = [_listed(run) for run in runs if not run.live]
        return ToolResult("\n".join(lines) or f"There is no earlier run{f' of {name}' * bool(name)}.")

    async def find(run_id: str) -> Result:
        try:
            run = (await store.run(run_id)).run.find(run_id)
        except NotFound as error:
            raise ToolError(f"{error} list_runs gives the ids.") from None
        if Path(run.workspace).resolve() != root.resolve():
            raise ToolError(f"Run {run_id} belongs to another workspace.")
        context.file_read(f"run {run_id}")
        return run

    async def read_run(arguments: ReadRun) -> ToolResult:
        run = await find(arguments.run_id)
        parts = [_listed(run), *map(prompts.report, run.tree())]
        if arguments.compare_with:
            earlier, later = sorted([await find(arguments.compare_with), run], key=lambda one: one.started)
            parts = [(await compare_runs(store, earlier, later)).as_text()]
        return ToolResult(head_and_tail("\n\n".join(parts), _LONGEST_REPLY))

    return [typed_tool(ListRuns, list_runs), typed_tool(ReadRun, read_run)] if context.leads_chat else []


def _listed(run: Result) -> str:
    values = {name: value for name, value in run.parameters.items() if name != "task"}
    details = [
        shorten(run.message, 80),
        values and shorten(as_text(values), 150),
        run.outputs and f"outputs: {shorten(as_text(run.outputs), 200)}",
    ]
    heading = f"{run.run_id}, {run.started.astimezone():%a %Y-%m-%d %H:%M}, /{run.agent}, {run.status}"
    return " | ".join(str(part) for part in (heading, *details) if part)
