"""Splits a message or a delegate line into its words and its `name=value` pairs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_QUOTED = r""""[^"\n]*"|'[^'\n]*'|“[^“”\n]*”|`[^`\n]*`"""
# A list or a dict, which may hold spaces. `{name}` is neither.
_BRACKETED = r"\[[^=\n]*\]|\{(?!\{?[^\W\d][\w.-]*\})[^=\n]*\}"
_WORD = re.compile(
    rf"(?:(?:--)?(?P<name>[^\W\d][\w.-]*+)=(?!=))?(?:(?P<quoted>{_QUOTED})[.,;:!?]?(?!\S)|(?P<bare>(?<==)(?:{_BRACKETED})(?!\S)|(?<==)(?!\S)|\S+))"
)


class Word(NamedTuple):
    name: str | None
    """What stands before the equals sign, if there is one."""
    text: str
    """The word or the value, without its quotes."""
    is_quoted: bool
    source: str


def words_of(message: str) -> Iterator[Word]:
    for word in _WORD.finditer(message):
        yield Word(
            word["name"], word["quoted"][1:-1] if word["quoted"] else word["bare"], bool(word["quoted"]), word[0]
        )
