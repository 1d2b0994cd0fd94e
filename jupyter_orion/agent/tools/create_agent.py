"""The tool that the built-in skill create-agent unlocks."""

import ast
from collections.abc import Mapping
from dataclasses import replace

from pydantic import Field
lazy from IPython.core.inputtransformer2 import TransformerManager

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.tools.base import Arguments, Tool, ToolResult, typed_tool
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.drafts import report_on
from jupyter_orion.definitions.scaffold import create_definition, new_notebook, unused_path
from jupyter_orion.definitions.skills import Skill
from jupyter_orion.errors import ToolError, WrongCall
from jupyter_orion.events import Question

SKILL = "create-agent"


class CreateAgent(Arguments):
    """Check a new agent, show it to the user, and save it if they agree."""

    tool_name = "create_agent"
    name: str = Field(description="Lower-case words joined by hyphens")
    description: str = Field(pattern=r"\S")
    system_prompt: str = Field(pattern=r"\S")
    parameters: str = Field(default="", description="Python assignments, one a line")
    cells: list[str] = Field(default_factory=list, description="The Python code of each workflow cell")


def create_agent_tools(context: RunContext, skills: Mapping[str, Skill]) -> list[Tool]:
    """The create_agent tool, which is offered only once its skill has been loaded."""
    workspace = context.spec.workspace

    async def create_agent(arguments: CreateAgent) -> ToolResult:
        for source in (arguments.parameters, *arguments.cells):
            _require_python(source)
        try:
            path = unused_path(workspace, arguments.name)
        except WrongCall as error:
            raise ToolError(str(error)) from None
        notebook = new_notebook(
            arguments.name, arguments.description, arguments.system_prompt, arguments.parameters, arguments.cells
        )
        report = report_on(scan(workspace), path, notebook, context.settings.max_depth)
        problems = " ".join(problem.message for problem in report.problems)
        if report.agent is None:
            raise ToolError(problems)
        text = f"Save this as {workspace.relative(path)}? {problems}".strip()
        question = Question(kind="save", text=text, code=report.agent.as_script(), language="python")
        await context.require_approval(question, "The user said no, so nothing was saved.")
        await context.store.permissions.trust(create_definition(workspace, arguments.name, notebook))
        return ToolResult(f"Saved. The user can run it as /{report.agent.name}. {problems}".strip())

    tool = replace(typed_tool(CreateAgent, create_agent), is_offered=lambda: SKILL in context.result.skills)
    return [tool] if SKILL in skills else []


def _require_python(source: str) -> None:
    try:
        ast.parse(TransformerManager().transform_cell(source))
    except SyntaxError as error:
        raise ToolError(f"This is not valid Python: {error.msg} in {(error.text or '').strip()!r}.") from None
