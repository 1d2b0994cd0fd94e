"""What a run is to do. All of it is settled before the agent starts."""

from dataclasses import dataclass, field
from typing import Literal

from jupyter_orion.definitions.binding import Binding
from jupyter_orion.definitions.definition import GENERAL, Definition
from jupyter_orion.events import Request, Result, Route, Usage
from jupyter_orion.models.base import Message
from jupyter_orion.workspace import Workspace

Initiator = Literal["person", "model", "workflow", "script"]
"""Who started a run. A workflow does so in a delegate cell. A script is one that goes through many agents, as
`jupyter orion test` with no names does."""


@dataclass(frozen=True)
class Conversation:
    """The exchange with one agent that a follow-up continues."""

    id: str
    """The id of its first run."""
    latest: Result
    messages: list[Message]


@dataclass(frozen=True)
class RunSpec:
    """An agent, its task and its values, and how the run came about."""

    definition: Definition
    route: Route
    started_by: Initiator
    task: str
    binding: Binding
    request: Request
    """The message that this run, or the one at the top of its delegations, answers."""
    workspace: Workspace
    skills: tuple[str, ...] = ()
    conversation: Conversation | None = None
    """Set for a follow-up."""
    routing_usage: Usage | None = None
    """What the router's model call took, if there was one."""
    notices: tuple[str, ...] = ()
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    """The environment variables that the agent declares."""
    may_import: bool = False
    """The user has let an agent from outside the workspace import its modules."""
    kernel: str | None = None
    """The workspace's kernel, if the agent runs on that in place of its own."""
    model_values: frozenset[str] = frozenset()
    """The parameters whose values a model chose, or may have had a hand in."""
    outputs_name: str | None = None
    is_step_of_named: bool = False
    """It is a step of a workflow that a person ran by name."""

    @property
    def active_notebook(self) -> str | None:
        """Its path, which only the parent is told."""
        notebook = self.request.notebook
        return notebook.path if notebook and self.definition.name == GENERAL else None

    @property
    def is_by_name(self) -> bool:
        """Whether a person chose this very agent. A follow-up chooses a run, whatever its definition has become."""
        return self.started_by == "person" and self.route in ("slash", "picker") and not self.conversation

    @property
    def needs_summary(self) -> bool:
        """Whether its model writes one. A step with a workflow leaves that to the agent at the top."""
        return not (self.started_by == "workflow" and self.definition.runs_without_model)
