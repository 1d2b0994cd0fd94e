"""`@name` in a message: a file to attach, or a variable of the user's kernel."""

import re
from collections.abc import Mapping

from jupyter_orion.workspace import Workspace

_MENTION = re.compile(r'(?<![^\s(=])@(?:"([^"\n]+)"|(\S*[^\s.,;:!?)]))')


def mentions(text: str) -> list[str]:
    return list(dict.fromkeys(quoted or bare for quoted, bare in _MENTION.findall(text)))


def mentioned_files(text: str, workspace: Workspace) -> list[str]:
    return [name for name in mentions(text) if workspace.find_file(name)]


def without_mentions_of(files: Mapping[str, str], text: str) -> str:
    """Take out the mentions that `files` maps to a file. One that is a value, as in `path=@a.csv`, becomes its file."""

    def replacement(match: re.Match[str]) -> str:
        file = files.get(match[1] or match[2])
        if not text.endswith("=", 0, match.start()):
            return match[0] if file is None else ""
        return f'"{file}"' if file else match[0]

    return _MENTION.sub(replacement, text)
