"""Finds the files in a run's own folder, which lies beside its notebook."""

import hashlib
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from jupyter_orion.events import Result
from jupyter_orion.workspace import BACKUPS, Workspace

_MOST_BYTES_KEPT = 100_000_000
_RUN_FOLDER = re.compile(r"\.(?:agents|orion)/subagents/tmp/(?:[^/\s]+/[^/\s]+\.files|_attachments/\w+)/")


def is_plain_file_in(folder: Path, file: Path) -> bool:
    """Whether `file` is a regular file below `folder`, with no link from there down."""
    if not file.is_relative_to(folder) or "\0" in str(file):
        return False
    expected = Path(os.path.realpath(folder.parent), folder.name, file.relative_to(folder))
    return Path(os.path.realpath(file)) == expected and os.path.isfile(file)  # noqa: PTH113


def listed_file(run: Result, path: str) -> Path | None:
    """The file that a run lists under `path` in its own folder, as that run left it, if that is still to be had."""
    if not (run.notebook and any(file.path == path for file in run.files)):
        return None
    root, kept = Path(run.workspace), _kept_copy(run, path)
    if is_plain_file_in(kept.parent, kept):
        return kept
    if not is_plain_file_in((root / run.notebook).with_suffix(".files"), root / path):
        return None
    note = kept.with_suffix(".version")
    return root / path if not note.is_file() or note.read_text() == _version(root / path) else None


def keep_files(run: Result) -> None:
    """Copy a run's files before a later run works in the same folder, where it may write over them.

    A large file is not copied. Its version is noted instead, so that a later one is not shown in its place.
    """
    room = _MOST_BYTES_KEPT
    for path in (file.path for file in run.files):
        with suppress(OSError):
            if (file := listed_file(run, path)) and file != (kept := _kept_copy(run, path)):
                kept.parent.mkdir(parents=True, exist_ok=True)
                if (size := file.stat().st_size) <= room:
                    shutil.copyfile(file, kept)
                    room -= size
                else:
                    kept.with_suffix(".version").write_text(_version(file))


def _kept_copy(run: Result, path: str) -> Path:
    runs_folder = Workspace(Path(run.workspace), Path(run.workspace)).runs_folder("agents")
    return runs_folder / BACKUPS / run.run_id / hashlib.sha256(path.encode(errors="replace")).hexdigest()[:16]


def _version(file: Path) -> str:
    return f"{(status := file.stat()).st_size} {status.st_mtime_ns}"


def own_files(run: Result) -> dict[str, Path]:
    """The files that the run left in its own folder and that are still there, by their paths in it."""
    found = ((file.path, listed_file(run, file.path)) for file in run.files)
    return {without_folders(name, run): path for name, path in found if path}


def without_folders(text: str, run: Result) -> str:
    """`text` without the workspace's path and the names of runs' folders, which differ from run to run."""
    return _RUN_FOLDER.sub("", text.replace(f"{run.workspace}/", ""))
