"""The tools that reach outside the notebook: to the user's files and skills, and to the user."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from jupyter_orion.agent import prompts
from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.tools.base import Arguments, Tool, ToolResult, page, typed_tool
from jupyter_orion.definitions.skills import Skill
from jupyter_orion.errors import ToolError
from jupyter_orion.events import Question
from jupyter_orion.utils.secret_files import PRIVATE_KEY
from jupyter_orion.utils.text import did_you_mean, redact, shorten

_FURTHEST_OFFSET = 20_000_000


class ReadFile(Arguments):
    """Read a text file in the workspace, from a character offset."""

    tool_name = "read_file"
    path: str
    offset: int = Field(0, ge=0)


class AskUser(Arguments):
    """Ask the user, when you cannot go on without the answer."""

    tool_name = "ask_user"
    question: str


class LoadSkill(Arguments):
    """Load a skill's instructions when its description fits the task. Skills:"""

    tool_name = "load_skill"
    name: str


def workspace_tools(context: RunContext, skills: Mapping[str, Skill]) -> list[Tool]:
    loadable = {name: skill for name, skill in skills.items() if skill.model_invocable}
    tools = [_read_file_tool(context, skills), _ask_user_tool(context)]
    return [*tools, _load_skill_tool(context, loadable)] if loadable else tools


def _read_file_tool(context: RunContext, skills: Mapping[str, Skill]) -> Tool:
    workspace = context.spec.workspace.seen_by_model(context.spec.binding.attachments)
    page_size = context.settings.output_characters

    def is_in_loaded_skill(path: str) -> bool:
        return any(skills[name].holds(workspace.root / path) for name in context.result.skills)

    async def read_file(arguments: ReadFile) -> ToolResult:
        path = arguments.path
        if (found := workspace.find_file(path)) in workspace.picked:
            path = found
        elif not (workspace.is_visible_workspace_path(path) or is_in_loaded_skill(path)):
            raise ToolError(f"{path} is secret, hidden or outside the workspace, and was not attached.")
        if arguments.offset > _FURTHEST_OFFSET:
            raise ToolError("That is too far into the file. Read it with code instead.")
        try:
            text = await asyncio.to_thread(_start_of, workspace.root / path, arguments.offset + 2 * page_size)
        except OSError as error:
            raise ToolError(f"{path} cannot be read: {error.strerror}.") from None
        if "\0" in text:
            raise ToolError(f"{path} is not a UTF-8 text file. Read it with code instead.")
        if PRIVATE_KEY.search(text) and path not in workspace.picked:
            raise ToolError(f"{path} holds a private key, and was not attached.")
        context.file_read(path)
        return ToolResult(page(redact(text, context.models.secrets), arguments.offset, page_size))

    return typed_tool(ReadFile, read_file)


def _start_of(path: Path, characters: int) -> str:
    if not path.is_file():
        raise ToolError(f"There is no file {path.name} there.")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(characters)


def _load_skill_tool(context: RunContext, skills: Mapping[str, Skill]) -> Tool:
    async def load_skill(arguments: LoadSkill) -> ToolResult:
        if arguments.name not in skills:
            raise ToolError(f"There is no skill {arguments.name}.{did_you_mean(arguments.name, skills)}")
        context.result.skills.append(arguments.name)
        return ToolResult(prompts.skill(skills[arguments.name]))

    tool = typed_tool(LoadSkill, load_skill)
    listing = "".join(f"\n- {name}: {shorten(skill.description, 400)}" for name, skill in skills.items())
    return replace(tool, spec=replace(tool.spec, description=tool.spec.description + listing))


def _ask_user_tool(context: RunContext) -> Tool:
    async def ask_user(arguments: AskUser) -> ToolResult:
        answer = await context.ask(Question(kind="words", text=arguments.question))
        if answer.decision == "deny" or not answer.text.strip():
            return ToolResult("The user gave no answer. Go on without it, and say what you assumed.")
        return ToolResult(answer.text)

    return typed_tool(AskUser, ask_user)
