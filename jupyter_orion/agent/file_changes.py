"""Keeps what is needed to undo a run's changes to the user's files, and undoes them."""

import hashlib
import shutil
from pathlib import Path

from jupyter_orion.errors import Conflict, StorageError, WrongCall
from jupyter_orion.events import FileChange, Result, new_id
from jupyter_orion.utils.files import atomic_write, pieces_of
from jupyter_orion.utils.text import listed
from jupyter_orion.workspace import BACKUPS, Workspace, make_scratch_folder


def back_up(workspace: Workspace, run_id: str, file: Path) -> FileChange:
    """Record a file that is about to be written, with a copy if it exists."""
    if not file.exists():
        return FileChange(path=workspace.relative(file), change="created")
    backup = workspace.runs_folder("agents") / BACKUPS / run_id / new_id()
    make_scratch_folder(backup.parent, workspace.runs_folder("agents"))
    shutil.copy2(file, backup)
    return FileChange(path=workspace.relative(file), change="replaced", backup=workspace.relative(backup))


def undo(run: Result) -> list[str]:
    """Put back the files that a run and those below it changed, and return their paths. It does all or nothing."""
    root = Path(run.workspace)
    changes = [change for node in run.tree() for change in node.files if change.change != "in_run_folder"]
    if run.live:
        raise Conflict(f"Run {run.run_id} is still at work. Wait for it, or stop it, and then undo.")
    if not changes:
        where = " Its edits were made in an open notebook: use Undo on its card in the panel." if run.edits else ""
        raise WrongCall(f"Run {run.run_id} changed no file of the workspace.{where}")
    if gone := [change.path for change in changes if change.backup and not (root / change.backup).is_file()]:
        raise Conflict(f"Nothing was undone, as the backup of {listed(gone)} has been deleted.")
    changes.sort(key=lambda change: change.began)
    # Several runs of the tree may have written one file. The first has its backup, and the last its digest.
    backups = {change.path: root / change.backup if change.backup else None for change in reversed(changes)}
    left = {change.path: change.sha256 for change in changes}
    present = {path: digest(root / path) for path in left}
    to_undo = [path for path in left if present[path] != ((backup := backups[path]) and digest(backup))]
    if changed := [path for path in to_undo if present[path] != left[path]]:
        raise Conflict(f"Nothing was undone, as {listed(changed)} has changed since the run, and that would be lost.")
    for path in to_undo:
        try:
            if backup := backups[path]:
                atomic_write(root / path, pieces_of(backup))
            else:
                (root / path).unlink()
        except OSError as error:
            raise StorageError(f"{path} cannot be put back: {error.strerror}.") from error
    return to_undo


def digest(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
