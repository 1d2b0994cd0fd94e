"""What a run is to do."""

from dataclasses import dataclass, field

from jupyter_orion.definitions.binding import Binding
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.events import Result, Route
from jupyter_orion.models.base import Message


@dataclass(frozen=True)
class Conversation:
    """The conversation with one agent that a follow-up continues."""

    id: str
    latest: Result
    messages: list[Message]


@dataclass(frozen=True)
class RunSpec:
    agent: Definition
    route: Route
    task: str
    binding: Binding
    skills: list[str] = field(default_factory=list)
    thread: Conversation | None = None
    is_one_of_many: bool = False
    """It runs because all agents are being tested."""

    @property
    def by_name(self) -> bool:
        """Whether a person picked the agent. A follow-up picks a run, whatever its definition has become."""
        return self.route in ("slash", "picker") and not (self.thread or self.is_one_of_many)
