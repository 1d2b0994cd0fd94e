"""What the providers' wire formats have in common."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from types import ModuleType
from typing import Any, Protocol

from jupyter_orion.events import new_id
from jupyter_orion.models.base import Message, Reply, ReplyOptions, ToolCall, ToolSpec

Json = dict[str, Any]

CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


class Reader(Protocol):
    """Builds a reply from the chunks of one response."""

    finished: bool

    def read(self, chunk: Json) -> str:
        """Take in a chunk, and return the text that it adds."""

    def reply(self, model: str) -> Reply: ...


class Format(Protocol):
    """A wire format: how to build a request, and how to read the response."""

    path: str

    def request(self, messages: Sequence[Message], tools: Sequence[ToolSpec], options: ReplyOptions) -> Json: ...
    def reader(self) -> Reader: ...


@dataclass
class Api:
    """A client from a provider's official SDK, and the format that it is called in."""

    sdk: ModuleType
    client: Any
    format: Format
    omitted_headers: Sequence[str]
    """Those that the SDK fills from the environment, and that are not meant for this provider."""
    models_path: str | None = "/models"
    """None if the provider lists no models."""
    edits_body: bool = False
    """True if the client changes a request's JSON, and so cannot be given it as bytes."""


class ErrorInStream(Exception):
    """The server reported an error in the body of a response whose HTTP status was 200."""


class UnusableReply(Exception):
    """The response is no reply, and asking again would not help."""


@dataclass
class PartialCall:
    """A tool call that is being assembled from streamed chunks."""

    id: str = ""
    name: str = ""
    arguments: str = ""
    index: int | None = None
    echo: Json = field(default_factory=dict)
    sent_id: str | None = None
    """The id that the server sent. Some servers use the same id for several calls."""
    may_be_a_repeat: bool = False
    """True if it repeats the name of the previous call, which some servers do to mark the end of that call."""

    def parsed_arguments(self) -> Json | None:
        try:
            parsed = json.loads(self.arguments or "{}")
        except ValueError, RecursionError:
            return None
        return parsed if isinstance(parsed, dict) else None

    def finish(self) -> ToolCall:
        call_id = self.id or f"call_{new_id()}"
        return ToolCall(id=call_id, name=self.name, arguments=self.parsed_arguments(), echo=self.echo)


def token_count(usage: Json, *keys: str) -> int:
    """Read the token count under the nested `keys`. Returns 0 if it is missing or implausible."""
    found: Any = usage
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return int(found) if isinstance(found, int | float) and 0 < found < 2**40 else 0


def arguments_text(call: ToolCall) -> str:
    """Return a call's arguments as JSON. Invalid ones become `{}`, as some servers would reject the whole request."""
    return json.dumps(call.arguments or {}, ensure_ascii=False)


def custom_headers(variable: str) -> list[str]:
    """The names of the headers that an SDK reads from this environment variable."""
    return [name for line in os.environ.get(variable, "").splitlines() if (name := line.partition(":")[0].strip())]


def without_blanks(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}


def well_formed_turns(messages: Sequence[Message]) -> Iterator[Message]:
    """Merge consecutive user messages, since some chat templates require roles to alternate."""
    for role, group in groupby(_images_after_tools(messages), key=lambda message: message.role):
        if role == "user":
            parts = list(group)
            images = [image for part in parts for image in part.images]
            yield Message(role="user", text="\n\n".join(part.text for part in parts), images=images)
        else:
            yield from group


def _images_after_tools(messages: Sequence[Message]) -> Iterator[Message]:
    """Add a user message with the images of tool results, after the last result of each turn.

    Providers accept images only from the user, and no message may come between a turn's tool results.
    """
    images: list[str] = []
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        yield message
        if message.role == "tool":
            images += message.images
            if images and (following is None or following.role != "tool"):
                yield Message(role="user", text="These are the images from those calls.", images=images)
                images = []
