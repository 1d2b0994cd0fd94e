"""Frees a workspace's old runs, on request. Only what a run wrote is deleted."""

import asyncio
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from jupyter_orion.errors import StorageError
from jupyter_orion.events import BaseSchema, Result, now
from jupyter_orion.notebook.writer import is_edited
from jupyter_orion.store.store import Store
from jupyter_orion.utils.files import partial_file
from jupyter_orion.utils.text import as_list
from jupyter_orion.workspace import ATTACHMENTS, BACKUPS, Workspace

_LONGEST_UPLOAD = timedelta(days=1)
_KERNEL_END = timedelta(seconds=15)


class CleanupReport(BaseSchema):
    runs: int
    notebooks: int
    bytes: int
    edited: list[str]
    """Run notebooks that were changed after their run, and so are the user's."""


async def clean(store: Store, workspace: Workspace, days: float, *, dry_run: bool) -> CleanupReport:
    cutoff = now() - timedelta(days=days)
    old, kept = await store.runs_split_at(workspace.root, cutoff)
    notebooks, edited = await asyncio.to_thread(_notebooks, workspace, old)
    leftovers: list[Path] = await asyncio.to_thread(list, _leftovers(workspace, old, kept, edited, cutoff))
    needed = await asyncio.to_thread(_uploads_in_notebooks, workspace, set(notebooks)) if leftovers else set()
    made: list[Path] = await asyncio.to_thread(list, _made_by_runs(notebooks, old))
    doomed = [*made, *notebooks, *(path for path in leftovers if path.parent.name not in needed)]
    size = sum(path.lstat().st_size for path in doomed)
    if not dry_run:
        await asyncio.to_thread(_delete, doomed)
        await store.forget_runs([run.run_id for run in old])
    return CleanupReport(
        runs=len(old), notebooks=len(notebooks), bytes=size, edited=list(map(workspace.relative, edited))
    )


def _notebooks(workspace: Workspace, old: Sequence[Result]) -> tuple[list[Path], list[Path]]:
    """The runs' notebooks in two lists: those that are unchanged, and those that a user has edited."""
    last_written: dict[str, datetime | None] = {}
    for run in (run for root in old for run in root.tree() if run.notebook):
        last_written[str(run.notebook)] = run.ended
    untouched: list[Path] = []
    edited: list[Path] = []
    for name, ended in last_written.items():
        if (path := workspace.root / name).is_file():
            (edited if is_edited(path, ended) else untouched).append(path)
    return untouched, edited


def _leftovers(
    workspace: Workspace, old: Sequence[Result], kept: Sequence[Result], edited: Sequence[Path], cutoff: datetime
) -> Iterator[Path]:
    """Uploads and copies of variables that no remaining run has, backups, and saves that a crash cut short."""
    for run in (run for root in old for run in root.tree() if run.notebook):
        if (partial := partial_file(workspace.root / str(run.notebook))).exists():
            yield partial
    for run in (run for root in old for run in root.tree() if run.files):
        yield from (workspace.runs_folder("agents") / BACKUPS / run.run_id).glob("*")
    with_edits = [root for root in old if any(workspace.root / str(run.notebook) in edited for run in root.tree())]
    in_use, used = _given([*kept, *with_edits]), _given(old, only_attached=True)
    # One that no run has may be waiting in a message box.
    abandoned_before = min(cutoff, now() - _LONGEST_UPLOAD).timestamp()
    for folder in (workspace.runs_folder("agents") / ATTACHMENTS).glob("*"):
        files = [] if folder.is_symlink() else [file for file in folder.glob("*") if not file.is_dir()]
        # Beside an upload there may be what an agent made of it.
        is_abandoned = len(files) == 1 and _is_untouched_upload(files[0], abandoned_before)
        yield from (
            file for file in files if (file.parts[-2:] in used or is_abandoned) and file.parts[-2:] not in in_use
        )


def _made_by_runs(notebooks: Sequence[Path], old: Sequence[Result]) -> Iterator[Path]:
    """What is in the folders of the notebooks that go, each folder after its contents. No link is followed.

    A file that was changed after the last run ended is the user's, and stays.
    """
    ended = {Path(run.workspace, str(run.notebook)): run.ended for root in old for run in root.tree()}
    for notebook in notebooks:
        folder, last = notebook.with_suffix(".files"), (ended.get(notebook) or now()) + _KERNEL_END
        for parent, folders, files in () if folder.is_symlink() else os.walk(folder, topdown=False):
            links = (name for name in folders if Path(parent, name).is_symlink())
            paths = (Path(parent, name) for name in (*files, *links))
            yield from (path for path in paths if path.is_symlink() or path.lstat().st_mtime <= last.timestamp())
            yield Path(parent)


def _uploads_in_notebooks(workspace: Workspace, doomed: set[Path]) -> set[str]:
    """The folders of the uploads that the remaining notebooks name, whether or not the store knows them."""
    folders = (workspace.agent_folders()[source] for source in ("agents", "orion"))
    notebooks = (
        path for folder in folders for pattern in ("*.ipynb", "tmp/*/*.ipynb") for path in folder.glob(pattern)
    )
    texts = (path.read_bytes() for path in notebooks if path not in doomed and path.is_file())
    return {name.decode() for text in texts for name in re.findall(rf"{ATTACHMENTS}[/\\]+(\w+)".encode(), text)}


def _is_untouched_upload(file: Path, before: float) -> bool:
    """Whether nothing has been added to or removed from an upload's folder since it was written."""
    written, folder_changed = file.lstat().st_mtime, file.parent.lstat().st_mtime
    return folder_changed <= written < before


def _given(roots: Sequence[Result], *, only_attached: bool = False) -> set[tuple[str, ...]]:
    """The files that the runs were given, each as its folder's name and its own."""
    runs = [run for root in roots for run in root.tree()]
    files = [file for run in runs for file in (*run.attachments, *(variable.pickle for variable in run.variables))]
    tables = (variable.table for run in runs for variable in run.variables if variable.table)
    files += [table.removesuffix(".variable.parquet") + ".pickle" for table in tables]
    values = (item for run in runs for value in run.parameters.values() for item in as_list(value))
    named = (item for item in values if not only_attached or str(item).endswith(".variable.csv"))
    return {Path(name).parts[-2:] for name in (*files, *named) if isinstance(name, str)}


def _delete(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            with suppress(OSError):
                path.rmdir()
            continue
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"{path} cannot be deleted: {error.strerror}.") from error
        if path.parent.parent.name in (ATTACHMENTS, BACKUPS):
            with suppress(OSError):
                path.parent.rmdir()
