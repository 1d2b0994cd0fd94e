"""What the agent loop knows about a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from jupyter_orion.events import BaseSchema


class ToolCall(BaseSchema):
    id: str
    name: str
    arguments: dict[str, Any] | None
    """None where they were not valid JSON, as when the reply was cut off."""
    echo: dict[str, Any] = {}


class Message(BaseSchema):
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    images: list[str] = []
    calls: list[ToolCall] = []
    call_id: str = ""
    essential: bool = False
    """A prompt or a task, which is never shortened to make room."""
    is_background: bool = False
    """The system prompt or an earlier turn of the chat. These are built again for a follow-up, and so not stored."""
    model: str = ""
    echo: dict[str, Any] = {}
    """Reasoning that the provider wants back. Only `model` is ever sent it."""

    @property
    def text_without_thinking(self) -> str:
        """Its text after any thinking aloud."""
        thinking, end, rest = self.text.partition("</think>")
        if thinking.lstrip().startswith("<think>"):
            return rest
        # Some chat templates open the tag themselves. After a backtick, it is only being talked about.
        return rest if end and "<think>" not in thinking and "`" not in thinking else self.text


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


def object_schema(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
    """The JSON Schema of a tool's arguments."""
    return {"type": "object", "properties": properties, "required": required}


@dataclass(frozen=True)
class Reply:
    message: Message
    input_tokens: int
    """0 where the provider did not say."""
    output_tokens: int
    cached_tokens: int = 0
    cut_off: bool = False


class StreamHandler(Protocol):
    def reset_stream(self) -> None:
        """Text from before this call is void, as when a broken stream is asked for again."""

    def text_added(self, text: str) -> None: ...


class NullStreamHandler:
    """A listener for replies that nobody watches."""

    def reset_stream(self) -> None:
        pass

    def text_added(self, text: str) -> None:
        pass


class Model(Protocol):
    async def reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        handler: StreamHandler,
        *,
        temperature: float | None = None,
    ) -> Reply:
        """Ask for one reply, streaming its text to `handler`. `temperature` is left out if the server refuses it."""

    async def list_models(self) -> list[str]:
        """The ids of the models that its provider offers."""

    def price(self, reply: Reply) -> float | None: ...
