"""Gives parameters their values from a request, and refuses what looks like a typo."""

import glob
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

from jupyter_orion import limits
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.mentions import without_mentions_of
from jupyter_orion.definitions.words import words_of
from jupyter_orion.errors import WrongCall
from jupyter_orion.utils.text import did_you_mean, nearest, plural
from jupyter_orion.workspace import Workspace

_SPACED_VALUE = re.compile(r"(?<!\S)([\w.]+) += *(?!=)")
_FILE_LIKE = re.compile(r"(?!(?:\w\.)+\w$).*[^.]\.[A-Za-z][A-Za-z0-9]{0,7}")
_TABLE = re.compile(r"\.(?:csv|tsv|parquet|pq|xls[xmb]?|ods|jsonl|ndjson|feather)(?:\.gz)?\Z", re.IGNORECASE)
_WORDS_IN_A_FILE_NAME = 8
_LONGEST_NAME = 1000


@dataclass(frozen=True)
class Binding:
    """The parameter values and attachments that were found in a request."""

    values: dict[str, Any]
    attachments: list[str]
    prose: str
    """What is left of the message once values and file names are taken out."""


def bind(
    definition: Definition,
    workspace: Workspace,
    message: str,
    given: Mapping[str, Any],
    attachments: Sequence[str],
    variables: Sequence[str] = (),
    *,
    by_model: bool = False,
) -> Binding:
    """Fill the definition's parameters from `name=value` words, `given` values, attachments and named files."""
    parameters = {parameter.name: parameter for parameter in definition.parameters}
    values: dict[str, Any] = {}
    words: list[str] = []
    tightened = _SPACED_VALUE.sub(lambda match: f"{match[1]}=" if match[1] in parameters else match[0], message)
    tables = {Path(file).name.removesuffix(".variable.parquet"): file for file in attachments}
    mentioned = {name: tables.get(name, "") for name in variables} | {file: file for file in attachments}
    for word in words_of(without_mentions_of(mentioned, tightened)):
        if word.name and nearest(word.name, parameters, cutoff=0.7):
            is_listed = not word.is_quoted and len(word.text) > 1 and word.text[-1] in ",;"
            values[word.name] = convert(definition, workspace, word.name, word.text[:-1] if is_listed else word.text)
        else:
            words.append(word.source if word.name else word.text)
    values |= {name: convert(definition, workspace, name, value) for name, value in given.items()}

    inputs = [parameter.name for parameter in definition.parameters if parameter.is_input_path]
    for given_file in (values[name] for name in inputs if name in values):
        words = _without_file(words, given_file, workspace)

    attached = find_attachments(attachments, workspace)
    named = named_files(" ".join(words), replace(workspace, picked=(*workspace.picked, *attached)))
    # An attachment that the message also names comes first.
    files = sorted((file for file in attached if file not in values.values()), key=lambda file: file not in named)
    unfilled = [name for name in inputs if name not in values]
    if by_model and unfilled:
        files = _meant_by_model(definition, unfilled, files, named)
    for name in unfilled:
        # A folder's plain name may be only the first word of a sentence, so it gives way to a file or a default.
        first = words[0] if words and not (by_model or files or workspace.find_file(words[0])) else ""
        if ("*" in first or not (named or parameters[name].default)) and (folder := _find_folder(first, workspace)):
            values[name], words = folder, words[1:]
        elif found := files.pop(0) if files else _take_file(words, workspace):
            values[name] = found
            words = _without_file(words, found, workspace)

    # Any other table that the message names becomes an attachment, so that it is used or reported as unused.
    further = [file for file in named if inputs and is_table(file) and file not in (*values.values(), *attached)]
    if not by_model:
        for file in further:
            words = _without_file(words, file, workspace)
        attached += further
        if not words:
            _refuse_second_table(definition, [values.get(name) for name in inputs], [*files, *further])
    if "task" in parameters and message.strip():
        values.setdefault("task", message)
    return Binding(values, attached, " ".join(words))


def bind_delegated(
    definition: Definition, workspace: Workspace, task: str, given: Mapping[str, Any], attachments: Sequence[str]
) -> Binding:
    """Bind the arguments of a model's delegation call.

    The model gave its values as tool arguments, so no prose is returned for another model to extract values from.
    """
    stated = {name: value for name, value in given.items() if value not in (None, "")}
    bound = bind(definition, workspace.seen_by_model(attachments), task, stated, attachments, by_model=True)
    return Binding(bound.values, bound.attachments, "")


def bind_step(
    definition: Definition, workspace: Workspace, words: Sequence[str], given: Mapping[str, Any], handed: Sequence[str]
) -> Binding:
    """Bind a delegate line, whose references have been filled in. Their values are never read as words again.

    `handed` are the files from runs' own folders that the line names.
    """
    workspace = workspace.seen_by_model(handed)
    values = {name: convert(definition, workspace, name, value) for name, value in given.items()}
    unfilled = [one.name for one in definition.parameters if one.is_input_path and one.name not in values]
    files: list[str] = []
    prose: list[str] = []
    for word in words:
        if unfilled and (workspace.find_file(word) or _FILE_LIKE.fullmatch(word)):
            values[unfilled.pop(0)] = workspace.find_file(word) or _refuse_missing(word, workspace)
        else:
            files += filter(None, [workspace.find_file(word)])
            prose.append(word)
    if prose and any(parameter.name == "task" for parameter in definition.parameters):
        values.setdefault("task", " ".join(prose))
    return Binding(values, list(dict.fromkeys([*handed, *files])), " ".join(prose))


def is_table(name: str) -> bool:
    return _TABLE.search(name) is not None


def named_files(text: str, workspace: Workspace) -> list[str]:
    """Return the existing files that `text` names."""
    words = (word.text for word in words_of(text))
    names = dict.fromkeys(_unpunctuated(word) for word in words if "." in word and len(word) < _LONGEST_NAME)
    return list(dict.fromkeys(filter(None, map(workspace.find_file, filter(_FILE_LIKE.fullmatch, names)))))


def _meant_by_model(definition: Definition, unfilled: list[str], attached: list[str], named: list[str]) -> list[str]:
    """Choose the files for a delegated agent's inputs. Raises WrongCall if there are more tables than inputs."""
    files = [file for file in attached if file in named] or [*attached, *filter(is_table, named)]
    if len(tables := list(filter(is_table, files))) > len(unfilled):
        raise WrongCall(
            f"Give {' and '.join(unfilled)}, as {definition.name} could be meant to read any of {', '.join(tables)}."
        )
    return list(dict.fromkeys([*files, *attached]))


def _refuse_second_table(definition: Definition, taken: list[Any], left: list[str]) -> None:
    """Raise WrongCall if the message gives more tables than the agent reads, since the rest would be ignored."""
    code = "\n".join(cell["source"] for cell in definition.cells)
    unread = [file for file in left if is_table(file) and Path(file).name not in code and not _is_variable(file, code)]
    if unread and any(isinstance(file, str) and is_table(file) for file in taken):
        names = ", ".join(Path(file).name.replace(".variable.parquet", "") for file in unread)
        raise WrongCall(
            f"/{definition.name} reads {plural(len(taken), 'file')} at a time, so {names} would go unread. "
            "Send a message for each, or use --each in a shell."
        )


def _is_variable(file: str, code: str) -> bool:
    name, is_copy, _ = Path(file).name.partition(".variable.")
    return bool(is_copy and re.search(rf"\b{re.escape(name)}\b", code))


def link_external_files(binding: Binding, definition: Definition, workspace: Workspace) -> Binding:
    """Link files from outside the workspace into it, and return a binding that uses the links.

    A kernel with its own disk is sent copies by their workspace paths, so every input needs such a path.
    """
    inputs = [binding.values.get(parameter.name) for parameter in definition.parameters if parameter.is_input_path]
    files = [name for name in (*binding.attachments, *inputs) if isinstance(name, str) and workspace.find_file(name)]
    links = {}
    for name in filter(os.path.isabs, dict.fromkeys(files)):
        link = workspace.new_attachments_folder() / Path(name).name
        try:
            link.symlink_to(name)
        except OSError:  # Windows needs a privilege for links, and some file systems have none.
            shutil.copyfile(name, link)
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


def convert(definition: Definition, workspace: Workspace, name: str, given: Any) -> Any:
    parameter = definition.parameter(name)
    if parameter.is_input_path and isinstance(given, str | os.PathLike):
        name = os.fspath(given)
        return workspace.find_file(name) or _find_folder(name, workspace) or _unless_picked(name, workspace)
    return parameter.convert(given)


def _find_folder(name: str, workspace: Workspace) -> str | None:
    """Find the folder, or the glob with matches, that the user means, as a kernel in the workspace must name it."""
    path = os.path.expanduser(name)  # noqa: PTH111 - pathlib raises for a name like `~nobody`.
    for base in (workspace.current, workspace.root) if name and "\0" not in name else ():
        if os.path.isdir(base / path) or ("*" in path and any(glob.iglob(path, root_dir=base, recursive=True))):  # noqa: PTH112, PTH207
            return path if base == workspace.root else workspace.relative(Path(os.path.normpath(base / path)))
    return None


def _unless_picked(name: str, workspace: Workspace) -> str:
    """Return a name that matches no file unchanged, since it may be a URL.

    Raises WrongCall if it is a mention, or names a picked file that is now missing, so that no other file of that
    name is used.
    """
    if name.startswith("@"):
        _refuse_mention(name)
    is_gone = any(file.endswith(f"/{name}") for file in workspace.picked)
    return _refuse_missing(name, workspace) if is_gone else name


def _take_file(words: list[str], workspace: Workspace) -> str | None:
    """Remove the first file name from `words` and return its path. An unquoted name may span several words."""
    for start in range(len(words)):
        for end in range(min(len(words), start + _WORDS_IN_A_FILE_NAME), start, -1):
            name = " ".join(words[start:end])
            if end - start > 1 and "." not in words[end - 1]:
                continue
            if found := workspace.find_file(name) or workspace.find_file(_unpunctuated(name)):
                del words[start:end]
                return found
        if start == 0 and re.fullmatch(r"@\w+", words[0]):
            _refuse_mention(words[0])
        if _FILE_LIKE.fullmatch(word := _unpunctuated(words[start])):
            _refuse_missing(word, workspace)
    return None


def _unpunctuated(word: str) -> str:
    return word.lstrip("(@").rstrip(".,;:!?)")


def _refuse_mention(mention: str) -> NoReturn:
    raise WrongCall(f"{mention} is neither a file here nor a variable of the active notebook.")


def _refuse_missing(name: str, workspace: Workspace) -> NoReturn:
    folders = {Path(name).parent, Path()}
    nearby = [
        (folder / entry).as_posix()
        for base in {workspace.current, workspace.root}
        for folder in folders
        for _, _, entries in [next(os.walk(base / folder), ("", [], []))]
        for entry in entries
    ]
    raise WrongCall(f"There is no file {name} in {workspace.current}.{did_you_mean(name, nearby)}")
