"""Makes a conversation smaller while its prompt and task stay whole."""

from jupyter_orion.models.base import Message
from jupyter_orion.utils.text import head_and_tail

CHARACTERS_PER_TOKEN = 4
_SHORTEST_TEXT = 300


def size(messages: list[Message]) -> int:
    """The length of the messages, in characters."""
    return sum(len(message.text) + sum(len(str(call.arguments)) for call in message.calls) for message in messages)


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
