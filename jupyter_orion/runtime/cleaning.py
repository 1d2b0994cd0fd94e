"""Frees a workspace's old runs, on request. Only what a run wrote is deleted."""

import asyncio
import shutil
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from jupyter_orion.definitions.workspace import ATTACHMENTS, Workspace
from jupyter_orion.errors import StorageError
from jupyter_orion.events import Record, Result, now
from jupyter_orion.store.store import Store

# A run's notebook is saved just before its end is noted. A file server's clock may differ a little from ours.
_SAVE_SLACK = timedelta(seconds=2)
_LONGEST_UPLOAD = timedelta(days=1)


class Cleaning(Record):
    runs: int
    notebooks: int
    bytes: int
    edited: list[str]
    """Run notebooks that were changed after their run, and so are the user's."""


async def clean(store: Store, workspace: Workspace, days: float, *, dry_run: bool) -> Cleaning:
    cutoff = now() - timedelta(days=days)
    old, kept = await store.runs_split_at(workspace.root, cutoff)
    notebooks, edited = await asyncio.to_thread(_notebooks, workspace, old)
    leftovers = await asyncio.to_thread(list, _leftovers(workspace, old, kept, cutoff))
    doomed: list[Path] = [*notebooks, *leftovers]
    size = sum(file.lstat().st_size for path in doomed for file in (path, *path.glob("*")) if not file.is_dir())
    if not dry_run:
        await asyncio.to_thread(_delete, doomed)
        await store.forget_runs([run.run_id for run in old])
    return Cleaning(runs=len(old), notebooks=len(notebooks), bytes=size, edited=list(map(workspace.relative, edited)))


def _notebooks(workspace: Workspace, old: Sequence[Result]) -> tuple[list[Path], list[Path]]:
    """Those that are as their runs left them, and those that are not."""
    last_written: dict[str, datetime | None] = {}
    for run in (run for root in old for run in root.tree() if run.notebook):
        last_written[str(run.notebook)] = run.ended
    untouched: list[Path] = []
    edited: list[Path] = []
    for name, ended in last_written.items():
        if (path := workspace.root / name).is_file():
            (edited if _is_edited(path, ended) else untouched).append(path)
    return untouched, edited


def _is_edited(path: Path, ended: datetime | None) -> bool:
    """An interrupted run has no end time. No editor lays a notebook out as a run does."""
    with path.open("rb") as file:
        is_as_written = file.readline() == b'{"cells": [\n'
    return not is_as_written or (ended is not None and path.stat().st_mtime > (ended + _SAVE_SLACK).timestamp())


def _leftovers(workspace: Workspace, old: Sequence[Result], kept: Sequence[Result], cutoff: datetime) -> Iterator[Path]:
    """Uploads and copies of variables that no remaining run has, and saves that a crash cut short."""
    for run in (run for root in old for run in root.tree() if run.notebook):
        if (partial := Path(workspace.root, str(run.notebook)).with_suffix(".partial")).exists():
            yield partial
    in_use, used = _folders_of(kept), _folders_of(old)
    # One that no run has may be waiting in a message box.
    abandoned_before = min(cutoff, now() - _LONGEST_UPLOAD).timestamp()
    for folder in (workspace.runs_folder("agents") / ATTACHMENTS).glob("*"):
        is_spent = folder.name in used or folder.lstat().st_mtime < abandoned_before
        if is_spent and folder.name not in in_use and folder.is_dir() and not folder.is_symlink():
            yield folder


def _folders_of(runs: Sequence[Result]) -> set[str]:
    files = (file for run in runs for file in (*run.attachments, *(variable.pickle for variable in run.variables)))
    return {Path(file).parent.name for file in files}


def _delete(paths: Sequence[Path]) -> None:
    for path in paths:
        try:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"{path} cannot be deleted: {error.strerror}.") from error
