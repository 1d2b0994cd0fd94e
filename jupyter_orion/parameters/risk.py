"""Tells when a value that a model chose needs the user's approval.

An author's code can pass a value to a shell, to SQL or to `eval` in ways that no reading of it finds, so it is the
value that is judged.
"""

import os
import re
from collections.abc import Iterator
from typing import Any

from jupyter_orion.parameters.parameter import Parameter
from jupyter_orion.workspace import Workspace

# No quote, bracket or operator, and no word that starts like a command's option.
_PLAIN_WORDS = re.compile(r"(?:[\w.,?%+/ ]|:(?!/)|(?<=\w)-(?!-)|-(?=\d))*")
_SQL = re.compile(
    r"\b(?:(?:drop|create|alter|truncate) +(?:or|temp\w*|table|view|schema|database|index|macro|secret)|delete +from"
    r"|insert +into|update +\S+ +set|copy +\S+ +(?:to|from)|(?:export|import) +database|union +(?:all|select))\b",
    re.IGNORECASE,
)
_COMMAND = re.compile(
    r"\s*(?:(?:rm|rmdir|mv|cp|dd|ln|tee|touch|mkdir|chmod|chown|truncate|shred|kill|pkill|killall|sudo|curl|wget|ssh"
    r"|scp|rsync|nc|git|pip\d?|conda|python[\d.]*|Rscript|perl|node|sh|bash|zsh|cat|tar|docker)\s+\S"
    r"|(?:reboot|shutdown|poweroff)\s*\Z)"
)
# A unit, as in "mass (g)", and a colour.
_HARMLESS = re.compile(r"(?<=\w )\([\w %/]{1,12}\)(?= |\Z)|\A#[0-9A-Fa-f]{3,8}\Z")
_APOSTROPHE = re.compile(r"(?<=\w)['\u2019](?=\w)")
_INPUT_NAME = re.compile(r"(?:(?:in|input|data|source|src|csv)s?_?)?(?:path|file|filename)?s?", re.IGNORECASE)


def risk_of(parameter: Parameter, value: Any, workspace: Workspace, users_words: str) -> str | None:
    """Why `value` needs approval; None for a number, plain words, a visible file or the user's own words."""
    if value == parameter.default and not parameter.computed:
        return None
    for text in _texts(value):
        file = workspace.find_file(text)
        if file and _may_write(parameter):
            return f"{parameter.name} names a file that exists, and may be overwritten"
        if file in workspace.picked or _is_quoted_from(users_words, text):
            continue
        if not all(map(workspace.is_visible_workspace_path, (text, *filter(_is_like_a_path, text.split())))):
            return f"{parameter.name} is a secret or hidden path, or lies outside the workspace"
        if not (os.path.exists(workspace.root / text) or _is_plain_words(text)):  # noqa: PTH110 - it takes any text
            return f"{parameter.name} is text that could run as code"
    return None


def _may_write(parameter: Parameter) -> bool:
    if parameter.is_output or parameter.use == "both":
        return True
    return parameter.use == "unknown" and not _INPUT_NAME.fullmatch(parameter.name)


def _is_quoted_from(message: str, text: str) -> bool:
    before, after = r"""(?<![^\s"'`“(=@])""", r"""(?=[.,;:!?"'`”)]*(?:\s|\Z))"""
    return text in message and re.search(before + re.escape(text) + after, message) is not None


def _is_like_a_path(word: str) -> bool:
    return "/" in word or "." in word.rstrip(".")


def _is_plain_words(text: str) -> bool:
    # One apostrophe can end a quote in the author's code, but that leaves another open, and so nothing runs.
    rest = _APOSTROPHE.sub("", _HARMLESS.sub("", text), count=1)
    return bool(_PLAIN_WORDS.fullmatch(rest)) and not _SQL.search(text) and not _COMMAND.match(text)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | set | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(item)
