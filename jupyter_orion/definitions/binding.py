"""Gives parameters their values from a request, and refuses what looks like a typo."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jupyter_orion import limits
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.mentions import without_mentions_of
from jupyter_orion.definitions.parameters import Parameter
from jupyter_orion.definitions.workspace import Workspace
from jupyter_orion.errors import WrongCall
from jupyter_orion.text import did_you_mean, nearest

_QUOTED = r""""[^"\n]*"|'[^'\n]*'|“[^“”\n]*”|`[^`\n]*`"""
_BRACKETED = r"\[[^=\n]*\]|\{[^=\n]*\}"
_WORD = re.compile(
    rf"(?:(?:--)?(?P<name>[^\W\d][\w.-]*+)=(?!=))?(?:(?P<quoted>{_QUOTED})[.,;:!?]?(?!\S)|(?P<bare>(?<==)(?:{_BRACKETED})(?!\S)|(?<==)(?!\S)|\S+))"
)
_SPACED_VALUE = re.compile(r"(?<!\S)([\w.]+) += *(?!=)")
_FILE_LIKE = re.compile(r"(?!(?:\w\.)+\w$).*[^.]\.[A-Za-z][A-Za-z0-9]{0,7}")
_WORDS_IN_A_FILE_NAME = 8


@dataclass(frozen=True)
class Binding:
    values: dict[str, Any]
    attachments: list[str]
    prose: str
    """What is left of the message once values and file names are taken out."""
    chosen_by_model: tuple[str, ...] = ()


def bind(
    agent: Definition,
    workspace: Workspace,
    message: str,
    given: Mapping[str, Any],
    attachments: Sequence[str],
    variables: Sequence[str] = (),
) -> Binding:
    parameters = {parameter.name: parameter for parameter in agent.parameters}
    values: dict[str, Any] = {}
    words: list[str] = []
    tightened = _SPACED_VALUE.sub(lambda match: f"{match[1]}=" if match[1] in parameters else match[0], message)
    for word in _WORD.finditer(without_mentions_of([*attachments, *variables], tightened)):
        text = word["quoted"][1:-1] if word["quoted"] else word["bare"]
        if word["name"] and nearest(word["name"], parameters, cutoff=0.7):
            is_listed = word["bare"] and len(text) > 1 and text[-1] in ",;"
            values[word["name"]] = convert(agent, workspace, word["name"], text[:-1] if is_listed else text)
        else:
            words.append(word[0] if word["name"] else text)
    values |= {name: convert(agent, workspace, name, value) for name, value in given.items()}

    for given_file in (value for name, value in values.items() if parameters[name].is_input_path):
        words = _without_file(words, given_file, workspace)

    attached = find_attachments(attachments, workspace)
    files = [file for file in attached if file not in values.values()]
    for parameter in agent.parameters:
        if parameter.is_input_path and parameter.name not in values:
            found = files.pop(0) if files else _take_file(words, workspace)
            if found:
                values[parameter.name] = found
                words = _without_file(words, found, workspace)
    if "task" in parameters and message.strip():
        values.setdefault("task", message)
    return Binding(values, attached, " ".join(words))


def bind_delegated(
    agent: Definition, workspace: Workspace, task: str, given: Mapping[str, Any], attachments: Sequence[str]
) -> Binding:
    """The caller's typed values need no second reading, so nothing is left as prose."""
    stated = {name: value for name, value in given.items() if value not in (None, "")}
    # The caller knows files by their place in the workspace, wherever the user was looking.
    bound = bind(agent, Workspace.at(workspace.root), task, stated, attachments)
    chosen = tuple(name for name, value in bound.values.items() if value not in bound.attachments)
    return Binding(bound.values, bound.attachments, "", chosen)


def brought_inside(binding: Binding, agent: Definition, workspace: Workspace) -> Binding:
    """Links outside files into the workspace, since a kernel with its own disk gets copies at the same places."""
    inputs = [binding.values.get(parameter.name) for parameter in agent.parameters if parameter.is_input_path]
    files = [name for name in (*binding.attachments, *inputs) if isinstance(name, str) and workspace.find_file(name)]
    links = {}
    for name in filter(os.path.isabs, dict.fromkeys(files)):
        (link := workspace.new_attachments_folder() / Path(name).name).symlink_to(name)
        links[name] = workspace.relative(link)
    values = {
        key: links.get(value, value) if isinstance(value, str) else value for key, value in binding.values.items()
    }
    attachments = list(dict.fromkeys([*(links.get(name, name) for name in binding.attachments), *links.values()]))
    return replace(binding, values=values, attachments=attachments)


def find_attachments(names: Sequence[str], workspace: Workspace) -> list[str]:
    limits.ATTACHMENTS.check(len(names), "The message")
    return list(dict.fromkeys(workspace.find_file(name) or _refuse_missing(name, workspace) for name in names))


def _without_file(words: list[str], file: str, workspace: Workspace) -> list[str]:
    return [word for word in words if not (_FILE_LIKE.fullmatch(word) and workspace.find_file(word) == file)]


def convert(agent: Definition, workspace: Workspace, name: str, given: Any) -> Any:
    parameter = _parameter(agent, name)
    if parameter.is_input_path and isinstance(given, str):
        return workspace.find_file(given) or given
    return parameter.convert(given)


def _parameter(agent: Definition, name: str) -> Parameter:
    parameters = {parameter.name: parameter for parameter in agent.parameters}
    if name not in parameters:
        known = f" It takes {', '.join(parameters)}." if parameters else " It takes none."
        raise WrongCall(f"/{agent.name} has no parameter {name}.{did_you_mean(name, parameters) or known}")
    return parameters[name]


def _take_file(words: list[str], workspace: Workspace) -> str | None:
    """Remove the first file name from `words`. It may span several, as people rarely quote."""
    for start in range(len(words)):
        for end in range(min(len(words), start + _WORDS_IN_A_FILE_NAME), start, -1):
            name = " ".join(words[start:end])
            if end - start > 1 and "." not in words[end - 1]:
                continue
            if found := workspace.find_file(name) or workspace.find_file(_unpunctuated(name)):
                del words[start:end]
                return found
        if start == 0 and re.fullmatch(r"@\w+", words[0]):
            raise WrongCall(f"{words[0]} is neither a file here nor a variable of the active notebook.")
        if _FILE_LIKE.fullmatch(word := _unpunctuated(words[start])):
            _refuse_missing(word, workspace)
    return None


def _unpunctuated(word: str) -> str:
    return word.lstrip("(@").rstrip(".,;:!?)")


def _refuse_missing(name: str, workspace: Workspace) -> str:
    folders = {Path(name).parent, Path()}
    nearby = [
        (folder / entry).as_posix()
        for base in {workspace.current, workspace.root}
        for folder in folders
        for _, _, entries in [next(os.walk(base / folder), ("", [], []))]
        for entry in entries
    ]
    raise WrongCall(f"There is no file {name} in {workspace.current}.{did_you_mean(name, nearby)}")
