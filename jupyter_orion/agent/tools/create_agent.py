"""The tool that the built-in skill create-agent unlocks."""

import ast
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from pydantic import Field

from jupyter_orion.agent.context import Host
from jupyter_orion.agent.tools.base import Arguments, Tool, ToolResult, typed_tool
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.drafts import report_on
from jupyter_orion.definitions.scaffold import free_path, new_notebook
from jupyter_orion.errors import ToolError
from jupyter_orion.events import Question
from jupyter_orion.workspace import Workspace

SKILL = "create-agent"


class CreateAgent(Arguments):
    """Check a new agent, show it to the user, and save it if they agree."""

    tool_name = "create_agent"
    name: str = Field(description="Lower-case words joined by hyphens")
    description: str = Field(pattern=r"\S")
    system_prompt: str = Field(pattern=r"\S")
    parameters: str = Field(default="", description="Python assignments, one a line")
    cells: list[str] = Field(default_factory=list, description="The Python code of each workflow cell")


def create_agent_tool(
    workspace: Workspace, max_depth: int, host: Host, save: Callable[[str, dict[str, Any]], Awaitable[Path]]
) -> Tool:
    async def create_agent(arguments: CreateAgent) -> ToolResult:
        path = free_path(workspace, arguments.name)
        for source in (arguments.parameters, *arguments.cells):
            _require_python(source)
        notebook = new_notebook(
            arguments.name, arguments.description, arguments.system_prompt, arguments.parameters, arguments.cells
        )
        catalog = scan(workspace)
        report = report_on(catalog, path, notebook, max_depth)
        problems = " ".join(problem.message for problem in report.problems)
        if report.agent is None:
            raise ToolError(problems)
        if report.agent.name in catalog.agents:
            raise ToolError(f"/{report.agent.name} exists already. Choose another name.")
        text = f"Save this as {workspace.relative(path)}? {problems}".strip()
        answer = await host.ask(Question(kind="save", text=text, code=report.agent.as_script(), language="python"))
        if answer.decision == "deny":
            raise ToolError(f"The user said no, so nothing was saved. {answer.text}".strip())
        await save(arguments.name, notebook)
        return ToolResult(f"Saved. The user can run it as /{report.agent.name}. {problems}".strip())

    return typed_tool(CreateAgent, create_agent)


def _require_python(source: str) -> None:
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        ast.parse(TransformerManager().transform_cell(source))
    except SyntaxError as error:
        raise ToolError(f"This is not valid Python: {error.msg} in {(error.text or '').strip()!r}.") from None
