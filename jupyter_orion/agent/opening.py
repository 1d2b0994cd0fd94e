"""What a model is told about its surroundings before its first call, within a small budget."""

import asyncio
import os
import re
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import groupby
from pathlib import Path

from jupyter_orion.agent import prompts
from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.file_listing import files_below
from jupyter_orion.agent.spec import RunSpec
from jupyter_orion.agent.table_preview import preview
from jupyter_orion.definitions.binding import is_table, named_files
from jupyter_orion.kernels.environments import installed_packages
from jupyter_orion.kernels.install import DATA_PACKAGES
from jupyter_orion.kernels.specs import KernelLaunchSpec
from jupyter_orion.models.base import Message
from jupyter_orion.utils.text import shorten
from jupyter_orion.workspace import ATTACHMENTS

_TODAY = "Today is"
_MOST_TOKENS = 480
_TOKENS_FOR_FILES = 120
_MOST_TABLES = 4
_FILES_PER_FOLDER = 12
# Tokenizers differ. These pieces are as small as most of them make, so counting them errs on the high side.
_TOKEN = re.compile(r"[A-Za-z]{1,4}|[^ ]")


async def opening_messages(
    context: RunContext, kernel: KernelLaunchSpec | None, earlier: Sequence[Message]
) -> list[Message]:
    """The date, the kernel, the active notebook and the files, if those are news; then the tables that are named.

    They stay in the conversation, since a provider's cache serves only a prompt that begins as an earlier one did.
    """
    surroundings, tables = await asyncio.to_thread(describe, context.spec, kernel)
    for name in tables:
        context.file_read(name)
    told = [message.text for message in earlier if message.role == "user" and message.text.startswith(_TODAY)]
    # Only the tables are `essential`, which also makes them a source for the figures in the answer.
    messages = [
        Message(role="user", text="" if told[-1:] == [surroundings] else surroundings),
        Message(role="user", text="\n".join(tables.values()), essential=True),
    ]
    return [message for message in messages if message.text]


def describe(spec: RunSpec, kernel: KernelLaunchSpec | None) -> tuple[str, dict[str, str]]:
    """The surroundings as text, and the preview of each named table by its path."""
    workspace = spec.workspace
    lines = [f"{_TODAY} {date.today():%A %Y-%m-%d}."]
    if kernel:
        installed = installed_packages(kernel.python) if kernel.python else {}
        # Only pandas's version changes what code a model should write.
        names = [
            f"{name} {installed[name]}" if name == "pandas" else name for name in DATA_PACKAGES if name in installed
        ]
        lines.append(
            f"Kernel: {shorten(kernel.kernelspec().display_name, 40)}" + f", with {', '.join(names)}" * bool(names)
        )
    if spec.active_notebook:
        lines.append(prompts.active_notebook(spec.request.notebook))
    starts = dict.fromkeys(
        [workspace.current, workspace.root]
        if workspace.is_visible_workspace_path(str(workspace.current))
        else [workspace.root]
    )
    found = (path for start in starts for path in files_below(start, most_folders=25, most_entries=100))
    files = list(dict.fromkeys(path.removeprefix(f"{workspace.root}{os.sep}").replace(os.sep, "/") for path in found))
    for_files = min(_TOKENS_FOR_FILES, _tokens(", ".join(files[:50])) + 20)
    tables = _previews(_named_tables(spec, files), workspace.root, _MOST_TOKENS - _tokens("".join(lines)) - for_files)
    room = _MOST_TOKENS - _tokens("\n".join([*lines, *tables.values()]))
    return "\n".join([*lines, _file_list(files, room)]), tables


def _named_tables(spec: RunSpec, files: Sequence[str]) -> list[str]:
    """The tables that are attached, or that the message names by their path, their file name or its stem."""
    workspace, text = spec.workspace, spec.task[:4000]
    words = set(re.findall(r"[\w-]+", text.lower()))
    tables = list(filter(is_table, files))
    by_path = named_files(text, workspace.seen_by_model(spec.binding.attachments))
    stems = {Path(name).stem for name in (*spec.binding.attachments, *by_path)}
    by_stem = [name for name in tables if (stem := Path(name).stem).lower() in words - {"data"} and stem not in stems]
    named = [*spec.binding.attachments, *filter(workspace.is_visible_workspace_path, [*by_path, *by_stem])]
    return list(dict.fromkeys(filter(is_table, named)))[:_MOST_TABLES]


def _previews(names: Sequence[str], root: Path, room: int) -> dict[str, str]:
    """Each table's shape and header, cut if they are too wide for their share; then rows, in turns, while they fit."""
    found = {name: seen for name in names if any(seen := preview(root / name))}
    previews = {}
    for index, (name, (shape, lines)) in enumerate(sorted(found.items(), key=lambda item: len(str(item[1][1][:1])))):
        heading = f"{Path(name).name if f'/{ATTACHMENTS}/' in name else name}: {shape}"
        previews[name] = _cut("\n".join([heading, *lines[:1]]), room // (len(found) - index))
        room -= _tokens(previews[name]) + 1
    for number in range(1, max((len(lines) for _, lines in found.values()), default=0)):
        for name, (_, lines) in found.items():
            is_next = previews[name].count("\n") == number and not previews[name].endswith("…")
            for row in _within(lines[number : number + 1], room) if is_next else ():
                previews[name] += f"\n{row}"
                room -= _tokens(row) + 1
    return {name: previews[name] for name in found}


def _file_list(files: Sequence[str], room: int) -> str:
    """Tables and notebooks come first, and no one folder takes all the room."""
    by_folder = (list(group) for _, group in groupby(files, key=lambda name: name.rpartition("/")[0]))
    some = [name for group in by_folder for name in sorted(group, key=_rank)[:_FILES_PER_FOLDER]]
    shown = _within(sorted(some, key=_rank), room - 20)
    more = ", and more: see list_files" if len(shown) < len(files) else ""
    return f"Files: {', '.join(sorted(shown)) or 'none'}{more}" if shown or not files else "Files: see list_files"


def _rank(name: str) -> bool:
    return not (is_table(name) or name.endswith(".ipynb"))


def _within(texts: Iterable[str], room: int) -> list[str]:
    kept = []
    for text in texts:
        if (room := room - _tokens(text[:10_000]) - 1) < 0:
            break
        kept.append(text)
    return kept


def _cut(text: str, room: int) -> str:
    ends = [token.end() for token in _TOKEN.finditer(text[:10_000])]
    return text if len(ends) <= room else text[: ends[max(room - 2, 0)]] + "…"


def _tokens(text: str) -> int:
    return len(_TOKEN.findall(text))
