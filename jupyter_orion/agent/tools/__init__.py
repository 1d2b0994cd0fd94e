"""The tools that a model can call."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.agent.tools.base import ToolManager
from jupyter_orion.agent.tools.create_agent import create_agent_tools
from jupyter_orion.agent.tools.delegation import DelegationToolset
from jupyter_orion.agent.tools.earlier_runs import earlier_run_tools
from jupyter_orion.agent.tools.files import FileToolset
from jupyter_orion.agent.tools.mcp import mcp_tools
from jupyter_orion.agent.tools.notebook import NotebookToolset
from jupyter_orion.agent.tools.save_file import save_file_tools
from jupyter_orion.agent.tools.user_notebook import UserNotebookToolset
from jupyter_orion.agent.tools.workspace import workspace_tools
from jupyter_orion.definitions.skills import Skill
from jupyter_orion.models.base import Message


async def build_toolsets(
    context: RunContext,
    session: NotebookSession,
    skills: Mapping[str, Skill],
    resources: AsyncExitStack,
    messages: Sequence[Message],
) -> ToolManager:
    """Every tool of one run. A new tool joins one of these lists."""
    notebooks = UserNotebookToolset(context, session.files, messages)
    tools = [
        *NotebookToolset(context, session).tools(),
        *FileToolset(context, skills, notebooks).tools(),
        *save_file_tools(context, session.files),
        *notebooks.tools(),
        *workspace_tools(context, skills),
        *earlier_run_tools(context),
        *create_agent_tools(context, skills),
        *await mcp_tools(context, session, resources),
    ]
    delegation = DelegationToolset(context, session) if context.spec.definition.options.collaborators else None
    return ToolManager(context, tools, delegation)
