"""What an agent, its notebook session and its tools get from the run that they work in."""

from collections import deque
from collections.abc import Awaitable, Sequence
from pathlib import Path
from typing import Any, Protocol

from jupyter_orion.agent.limits import UsageLimiter
from jupyter_orion.agent.open_notebooks import OpenNotebooks
from jupyter_orion.agent.spec import RunSpec
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.steps import WorkflowStep
from jupyter_orion.events import Answer, Figure, Question, Request, Result, Usage
from jupyter_orion.kernels.pool import KernelPool
from jupyter_orion.models.base import Message, StreamHandler
from jupyter_orion.models.registry import ModelRegistry
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.settings import OrionSettings
from jupyter_orion.store.store import Store
from jupyter_orion.workspace import Workspace


class Delegator(Protocol):
    """Runs other agents for one run."""

    def collaborators(self) -> list[Definition]:
        """The agents to offer to the model."""

    async def delegate(self, name: str, task: str, values: dict[str, Any]) -> Result:
        """Run another agent to its end. Raises ToolError if that is not allowed, or the values are wrong."""

    async def follow_up(self, run_id: str, task: str) -> Result:
        """Continue a run that this one, or its chat, started earlier."""

    def start_steps(self, steps: Sequence[WorkflowStep], references: dict[str, Any]) -> list[Awaitable[Result]]:
        """The runs of a delegate cell's lines, to await together. Raises StepFailed, with none run, if one is wrong."""

    async def warm_steps(self, steps: Sequence[WorkflowStep]) -> None:
        """Get kernels ready for steps that are about to run."""


class RunContext(StreamHandler, Protocol):
    """Shared services, and the ways to report progress and ask the user. `runs.run.Run` implements it."""

    spec: RunSpec
    result: Result
    settings: OrionSettings
    models: ModelRegistry
    kernels: KernelPool
    store: Store
    chat: Sequence[Result]
    """The earlier turns of the chat. Empty for every agent but the one that leads it."""
    leads_chat: bool
    users_words: str
    """The message at the top, if a person wrote it."""
    has_yes: bool
    """Whether `--yes` answers its questions. What that allows is never remembered."""
    inbox: deque[Request]
    """The messages that the user has sent to this run, and that its model has yet to see."""
    open_notebooks: OpenNotebooks | None
    """The way to notebooks that are open in a browser, for a run that a Jupyter server started."""

    @property
    def delegator(self) -> Delegator: ...

    @property
    def limiter(self) -> UsageLimiter: ...

    @property
    def readable(self) -> Workspace:
        """The workspace as the model sees it, with all that the user has attached or has active in this chat."""

    @property
    def streamed(self) -> Message:
        """The model's latest reply, as far as it has arrived."""

    def notice(self, text: str) -> None:
        """Add a remark to the result, unless it is there already."""

    def parameters_set(self, values: dict[str, Any], cells_planned: int) -> None: ...
    def notebook_saved(self, path: Path) -> None: ...
    def cell_changed(self, cell: Cell) -> None: ...
    def file_read(self, path: str) -> None: ...
    def add_usage(self, usage: Usage, model: str | None = None) -> None: ...

    async def evidence_for(self, answer: str, messages: Sequence[Message]) -> list[Figure]:
        """The figures in an answer, each with its origin if it has one."""

    async def ask(self, question: Question) -> Answer:
        """Get an answer from the user, or from what they have allowed beforehand."""

    async def require_approval(self, question: Question, denial: str) -> None:
        """Return once the user allows it. Otherwise raise Denied, with `denial` and the user's reason."""
