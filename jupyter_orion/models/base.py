"""The `Model` protocol, and the message types that the agent exchanges with a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from jupyter_orion.events import BaseSchema

CutOff = Literal["length", "filter"]
"""Why a provider ended a reply early."""


class ToolCall(BaseSchema):
    """A model's request to call a tool."""

    id: str
    name: str
    arguments: dict[str, Any] | None
    """None if the arguments were not valid JSON, as when the reply was cut off."""
    echo: dict[str, Any] = {}


class Message(BaseSchema):
    """One message of a conversation with a model, in a form that does not depend on the provider."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    images: list[str] = []
    calls: list[ToolCall] = []
    call_id: str = ""
    essential: bool = False
    """True for a prompt or a task, which compaction never shortens."""
    is_background: bool = False
    """True for the system prompt and earlier chat turns, which are rebuilt for a follow-up and so are not stored."""
    model: str = ""
    echo: dict[str, Any] = {}
    """Provider data, such as reasoning, to send back in later requests. It is sent only to the model in `model`."""

    @property
    def text_without_thinking(self) -> str:
        """The text without any leading `<think>` block."""
        thinking, end, rest = self.text.partition("</think>")
        if thinking.lstrip().startswith("<think>"):
            return rest
        # Some chat templates add the opening tag themselves. A closing tag after a backtick is only a quotation.
        return rest if end and "<think>" not in thinking and "`" not in thinking else self.text


@dataclass(frozen=True)
class ToolSpec:
    """A tool as it is described to a model. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


def object_schema(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
    """The JSON Schema of a tool's arguments."""
    return {"type": "object", "properties": properties, "required": required}


@dataclass(frozen=True)
class ReplyOptions:
    """How a model should reply. What is left blank is up to the user's settings, or else to the provider."""

    reasoning_effort: str = ""
    max_tokens: int = 0
    temperature: float | None = None
    retries: bool = True
    """False if a rate limit or a server's error should be reported at once."""


@dataclass(frozen=True)
class Reply:
    """A model's message, with the tokens that it used."""

    message: Message
    input_tokens: int
    """0 if the provider did not report it."""
    output_tokens: int
    cached_tokens: int = 0
    """Those of `input_tokens` that were read from the provider's cache."""
    cut_off: CutOff | None = None
    cache_write_tokens: int = 0
    cost: float | None = None
    """In US dollars, if the provider states it."""
    notices: Sequence[str] = ()


class StreamHandler(Protocol):
    """Receives the text of a model's reply as it streams in."""

    def reset_stream(self) -> None:
        """Discard the text received so far, as when a broken stream is retried."""

    def text_added(self, text: str) -> None: ...

    def step(self, text: str) -> None:
        """Say what is happening now, such as a wait for a rate limit."""


class NullStreamHandler:
    """A `StreamHandler` that ignores the text."""

    def reset_stream(self) -> None:
        pass

    def text_added(self, text: str) -> None:
        pass

    def step(self, text: str) -> None:
        pass


class Model(Protocol):
    """A language model, as the agent uses it. Each provider API has an adapter that implements this."""

    async def reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        handler: StreamHandler,
        options: ReplyOptions = ReplyOptions(),
    ) -> Reply:
        """Ask for one reply, streaming its text to `handler`. Options that the server refuses are left out."""

    async def list_models(self) -> list[str]:
        """The ids of the models that its provider offers."""

    async def context_length(self) -> int | None:
        """Its context in tokens, if its server would drop messages rather than refuse more, and tells the length."""

    def price(self, reply: Reply) -> float | None: ...

    async def close(self) -> None:
        """Close its connections."""
