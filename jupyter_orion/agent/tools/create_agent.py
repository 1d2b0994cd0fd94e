"""The tool that the built-in skill create-agent unlocks."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import Field

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.tools.base import Arguments, Tool, ToolResult, typed_tool
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.drafts import report_on
from jupyter_orion.definitions.scaffold import PYTHON_KERNEL, create_definition, new_notebook, unused_path
from jupyter_orion.definitions.skills import Skill
from jupyter_orion.definitions.steps import LINE
from jupyter_orion.definitions.tags import CHECK, DELEGATE, OUTPUTS
from jupyter_orion.errors import ToolError, WrongCall
from jupyter_orion.events import Question

SKILL = "create-agent"
_TAGS = re.compile(r"\s*# *tags?:(.*)\n?", re.IGNORECASE)


class CreateAgent(Arguments):
    """Check a new agent, show it to the user, and save it if they agree."""

    tool_name = "create_agent"
    name: str = Field(description="Lower-case words joined by hyphens")
    description: str = Field(pattern=r"\S")
    system_prompt: str = Field(pattern=r"\S")
    parameters: str = Field(default="", description="Assignments, one a line")
    cells: list[str] = Field(
        default_factory=list,
        description="Each cell's code, or its `/agent` lines. A first line such as `# tags: check` tags it",
    )
    collaborators: list[str] = Field(default_factory=list, description="Agents that its model may call")
    kernel: str = Field(default="", description="A kernelspec's name, if not the workspace's Python")


def create_agent_tools(context: RunContext, skills: Mapping[str, Skill]) -> list[Tool]:
    """The create_agent tool, which is offered only once its skill has been loaded."""
    workspace = context.spec.workspace

    async def create_agent(arguments: CreateAgent) -> ToolResult:
        workflow, kernel = _tagged(arguments.cells), await _kernel(context, arguments.kernel)
        for source in (arguments.parameters, *(source for source, tags in workflow if DELEGATE not in tags)):
            if kernel["language"] == "python":
                _require_python(source)
        try:
            path = unused_path(workspace, arguments.name)
        except WrongCall as error:
            raise ToolError(str(error)) from None
        notebook = new_notebook(
            arguments.name,
            arguments.description,
            arguments.system_prompt,
            arguments.parameters,
            workflow,
            arguments.collaborators,
            kernel,
        )
        report = report_on(scan(workspace), path, notebook, context.settings.max_depth)
        problems = " ".join(problem.message for problem in report.problems)
        if report.agent is None or any(problem.severity == "error" for problem in report.problems):
            raise ToolError(problems)
        links = f" Its model may call {', '.join(arguments.collaborators)}." * bool(arguments.collaborators)
        text = f"Save this as {workspace.relative(path)}?{links} {problems}".strip()
        question = Question(kind="save", text=text, code=report.agent.as_script(), language=kernel["language"])
        await context.require_approval(question, "The user said no, so nothing was saved.")
        await context.store.permissions.trust(create_definition(workspace, arguments.name, notebook))
        return ToolResult(f"Saved. The user can run it as /{report.agent.name}. {problems}".strip())

    tool = replace(typed_tool(CreateAgent, create_agent), is_offered=lambda: SKILL in context.result.skills)
    return [tool] if SKILL in skills else []


def _tagged(cells: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Each cell's source and tags. If none is the summary, the last plain cell is."""
    workflow = []
    for cell in cells:
        marker = _TAGS.match(cell)
        source, tags = (cell[marker.end() :], re.findall(r"[\w-]+", marker[1])) if marker else (cell, [])
        if unknown := set(tags) - {CHECK, DELEGATE, OUTPUTS, "summary"}:
            raise ToolError(f"{', '.join(sorted(unknown))} is no tag. Use check, outputs, summary or delegate.")
        workflow.append((source, [DELEGATE] if not tags and LINE.search(source) and _are_steps(source) else tags))
    plain = [tags for _, tags in workflow if not tags]
    if plain and not any("summary" in tags for _, tags in workflow):
        plain[-1].append("summary")
    return workflow


def _are_steps(source: str) -> bool:
    return all(LINE.fullmatch(line) or line.strip()[:1] in "#" for line in source.splitlines())


async def _kernel(context: RunContext, name: str) -> dict[str, str]:
    if not name:
        return PYTHON_KERNEL
    if name not in (specs := await context.kernels.kernelspecs()):
        raise ToolError(f"There is no kernel {name}. Installed kernels: {', '.join(sorted(specs))}.")
    return {"name": name, "display_name": specs[name].display_name, "language": specs[name].language.lower()}


def _require_python(source: str) -> None:
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        ast.parse(TransformerManager().transform_cell(source))
    except SyntaxError as error:
        raise ToolError(f"This is not valid Python: {error.msg} in {(error.text or '').strip()!r}.") from None
