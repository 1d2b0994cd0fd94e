"""Finds the files in a run's own folder, which lies beside its notebook."""

import os
import re
from pathlib import Path

from jupyter_orion.events import Result

_RUN_FOLDER = re.compile(r"\.(?:agents|orion)/subagents/tmp/(?:[^/\s]+/[^/\s]+\.files|_attachments/\w+)/")


def is_plain_file_in(folder: Path, file: Path) -> bool:
    """Whether `file` is a regular file below `folder`, with no link from there down."""
    if not file.is_relative_to(folder) or "\0" in str(file):
        return False
    expected = Path(os.path.realpath(folder.parent), folder.name, file.relative_to(folder))
    return Path(os.path.realpath(file)) == expected and os.path.isfile(file)  # noqa: PTH113


def listed_file(run: Result, path: str) -> Path | None:
    """The file that a run lists under `path` in its own folder, if it is still a plain file there."""
    root = Path(run.workspace)
    is_listed = run.notebook and any(file.path == path for file in run.files)
    return (
        root / path
        if is_listed and is_plain_file_in((root / str(run.notebook)).with_suffix(".files"), root / path)
        else None
    )


def own_files(run: Result) -> dict[str, Path]:
    """The files that the run left in its own folder and that are still there, by their paths in it."""
    found = ((file.path, listed_file(run, file.path)) for file in run.files)
    return {without_folders(name, run): path for name, path in found if path}


def without_folders(text: str, run: Result) -> str:
    """`text` without the workspace's path and the names of runs' folders, which differ from run to run."""
    return _RUN_FOLDER.sub("", text.replace(f"{run.workspace}/", ""))
