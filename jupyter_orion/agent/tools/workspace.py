"""The tools that reach outside the notebook: to the user's skills, and to the user."""

from collections.abc import Mapping
from dataclasses import replace

from jupyter_orion.agent import prompts
from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.tools.base import Arguments, Tool, ToolResult, typed_tool
from jupyter_orion.definitions.skills import Skill
from jupyter_orion.errors import ToolError
from jupyter_orion.events import Question
from jupyter_orion.models.base import object_schema
from jupyter_orion.utils.text import did_you_mean, shorten

_LONGEST_DESCRIPTION = 1024  # What the Agent Skills specification allows.


class AskUser(Arguments):
    """Ask the user, when you cannot go on without the answer."""

    tool_name = "ask_user"
    question: str


class LoadSkill(Arguments):
    """Load a skill's instructions when its description fits the task."""

    tool_name = "load_skill"
    name: str


def workspace_tools(context: RunContext, skills: Mapping[str, Skill]) -> list[Tool]:
    loadable = {name: skill for name, skill in skills.items() if skill.model_invocable}
    tools = [_ask_user_tool(context)]
    return [*tools, _load_skill_tool(context, loadable)] if loadable else tools


def _load_skill_tool(context: RunContext, skills: Mapping[str, Skill]) -> Tool:
    async def load_skill(arguments: LoadSkill) -> ToolResult:
        if arguments.name not in skills:
            raise ToolError(f"There is no skill {arguments.name}.{did_you_mean(arguments.name, skills)}")
        context.result.skills.append(arguments.name)
        return ToolResult(prompts.skill(skills[arguments.name]))

    tool = typed_tool(LoadSkill, load_skill)
    listing = "".join(
        f"\n- {name}: {shorten(skill.description, _LONGEST_DESCRIPTION)}" for name, skill in skills.items()
    )
    # Some providers take only 1,024 characters in the description of the tool itself.
    name = {"type": "string", "description": f"One of these skills:{listing}"}
    return replace(tool, spec=replace(tool.spec, parameters=object_schema({"name": name}, ["name"])))


def _ask_user_tool(context: RunContext) -> Tool:
    async def ask_user(arguments: AskUser) -> ToolResult:
        answer = await context.ask(Question(kind="words", text=arguments.question))
        if answer.decision == "deny" or not answer.text.strip():
            return ToolResult("The user gave no answer. Go on without it, and say what you assumed.")
        return ToolResult(answer.text)

    return typed_tool(AskUser, ask_user)
