"""`@name` in a message: a file to attach, or a variable of the user's kernel."""

import re

from jupyter_orion.workspace import Workspace

_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n]+)"|(\S*[^\s.,;:!?)]))')


def mentions(text: str) -> list[str]:
    return list(dict.fromkeys(quoted or bare for quoted, bare in _MENTION.findall(text)))


def mentioned_files(text: str, workspace: Workspace) -> list[str]:
    return [name for name in mentions(text) if workspace.find_file(name)]


def without_mentions_of(names: list[str], text: str) -> str:
    return _MENTION.sub(lambda match: "" if (match[1] or match[2]) in names else match[0], text)
