"""Makes a conversation smaller while its prompt and task stay whole."""

import re
from collections.abc import Sequence

from jupyter_orion.models.base import Message, ToolSpec
from jupyter_orion.utils.text import head_and_tail

CHARACTERS_PER_TOKEN = 4
_SHORTEST_TEXT = 300
_TOKEN = re.compile(r"[A-Za-z]{1,8}|[^\w\s]{1,3}|\S| {2,16}")
_TOKENS_AROUND_A_MESSAGE = 5


def size(messages: list[Message]) -> int:
    """The length of the messages, in characters."""
    return sum(len(message.text) + sum(len(str(call.arguments)) for call in message.calls) for message in messages)


def estimated_tokens(messages: list[Message], tools: Sequence[ToolSpec]) -> int:
    """A cautious count, in which each digit is a token, as it is for most local models."""
    texts = [
        *(f"{one.text} {[call.arguments for call in one.calls]}" for one in messages),
        *(str(vars(t)) for t in tools),
    ]
    return sum(len(_TOKEN.findall(text)) + _TOKENS_AROUND_A_MESSAGE for text in texts)


def compact(messages: list[Message], target: int) -> None:
    """Shorten the oldest messages first, then drop whole exchanges, then shorten the latest."""
    latest = max((index for index, message in enumerate(messages) if message.role == "assistant"), default=0)
    kept = len(messages) - latest
    _shorten(messages[:latest], size(messages) - target)
    while size(messages) > target and (exchange := _oldest_exchange(messages[: len(messages) - kept])):
        del messages[exchange]
    _shorten(messages, size(messages) - target)


def _shorten(messages: list[Message], excess: int) -> None:
    for message in messages:
        if excess > 0 and not message.essential:
            message.images = []
            shorter = head_and_tail(message.text, max(_SHORTEST_TEXT, len(message.text) - excess))
            if len(shorter) < len(message.text):
                excess -= len(message.text) - len(shorter)
                message.text = shorter


def _oldest_exchange(messages: list[Message]) -> slice | None:
    """The oldest messages that must be dropped together: calls with their results, or a message with its reply."""
    for start, message in enumerate(messages):
        following = messages[start + 1 : start + 2]
        if message.calls:
            return slice(start, start + 1 + len(message.calls))
        is_answered = following and following[0].role == "assistant" and not following[0].calls
        if message.role == "user" and not message.essential and is_answered:
            return slice(start, start + 2)
    return None
