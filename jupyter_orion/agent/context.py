"""What an agent needs from the run that it works in."""

from typing import Any, Protocol

from jupyter_orion.agent.session import Observer
from jupyter_orion.events import Answer, Question
from jupyter_orion.models.base import StreamHandler


class Host(Observer, StreamHandler, Protocol):
    async def ask(self, question: Question) -> Answer: ...
    def planned(self, values: dict[str, Any], cells: int) -> None: ...
