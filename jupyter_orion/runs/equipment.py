"""The tools that a run's model is given."""

import asyncio
from dataclasses import replace
from functools import partial

from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.agent.tools import create_agent
from jupyter_orion.agent.tools.base import Tool
from jupyter_orion.agent.tools.mcp import mcp_tools
from jupyter_orion.agent.tools.mcp_connection import McpConnection
from jupyter_orion.agent.tools.notebook import NotebookTools
from jupyter_orion.agent.tools.workspace import ask_user_tool, load_skill_tool, read_file_tool
from jupyter_orion.agent.workflow import Workflow
from jupyter_orion.definitions.skills import Skill
from jupyter_orion.runs.run import Run
from jupyter_orion.runs.services import Services


class Equipment:
    def __init__(self, services: Services, run: Run) -> None:
        self._services = services
        self._settings = services.settings
        self._run = run
        self._connections: list[McpConnection] = []

    async def tools(self, workflow: Workflow, skills: dict[str, Skill]) -> list[Tool]:
        return [*self._own_tools(workflow, skills), *await self._mcp_tools(workflow.session)]

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections))

    def _own_tools(self, workflow: Workflow, skills: dict[str, Skill]) -> list[Tool]:
        run, page_size = self._run, self._settings.output_characters

        def is_granted(path: str) -> bool:
            return any(skills[name].holds(run.tree.workspace.root / path) for name in run.result.skills)

        workspace = run.tree.workspace.seen_by_model(run.spec.binding.attachments)
        tools = NotebookTools(workflow, run.spec.agent.language, page_size).tools()
        tools += [
            read_file_tool(workspace, is_granted, run.file_read, self._services.models.secrets, page_size),
            ask_user_tool(run),
        ]
        if open_skills := {name: skill for name, skill in skills.items() if skill.model_invocable}:
            tools.append(load_skill_tool(open_skills, lambda skill: run.result.skills.append(skill.name)))
        if create_agent.SKILL in skills:
            save = partial(self._services.authoring.create, run.tree.workspace)
            tool = create_agent.create_agent_tool(run.tree.workspace, self._settings.max_depth, run, save)
            tools.append(replace(tool, is_offered=lambda: create_agent.SKILL in run.result.skills))
        return tools

    async def _mcp_tools(self, session: NotebookSession) -> list[Tool]:
        run, tools = self._run, []
        for name in dict.fromkeys(run.spec.agent.options.mcp_servers):
            self._connections.append(connection := McpConnection(name, self._settings, self._services.models.secrets))
            run.step(f"Connecting to {name}")
            await connection.open()
            tools += mcp_tools(connection, run, session, 4 * self._settings.output_characters)
        return tools
