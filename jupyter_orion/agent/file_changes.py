"""Changes a user's file for a run, keeping what is needed to undo that."""

import hashlib
import shutil
from pathlib import Path

from jupyter_orion.errors import Conflict, StorageError, WrongCall
from jupyter_orion.events import FileChange, Result, new_id
from jupyter_orion.utils.files import atomic_write
from jupyter_orion.utils.text import listed
from jupyter_orion.workspace import BACKUPS, Workspace, make_scratch_folder


def replace_file(workspace: Workspace, run: Result, path: str, contents: bytes) -> None:
    """Write the file and list it in `run.files`. The run's first change to it is preceded by a backup."""
    file, earlier = workspace.root / path, next((change for change in run.files if change.path == path), None)
    # If someone else has changed it since the run did, undoing must go back only as far as their version.
    if earlier and _digest(file) == earlier.sha256:
        backup = workspace.root / earlier.backup
    else:
        backup = workspace.runs_folder("agents") / BACKUPS / run.run_id / new_id()
        make_scratch_folder(backup.parent, workspace.runs_folder("agents"))
        shutil.copy2(file, backup)
    atomic_write(file, [contents])
    change = FileChange(path=path, backup=workspace.relative(backup), sha256=hashlib.sha256(contents).hexdigest())
    run.files = [*(other for other in run.files if other is not earlier), change]


def undo(run: Result) -> list[str]:
    """Put back the files that a run and those below it changed, and return their paths. It does all or nothing."""
    root, changes = Path(run.workspace), [change for node in run.tree() for change in node.files]
    if run.live:
        raise Conflict(f"Run {run.run_id} is still at work. Wait for it, or stop it, and then undo.")
    if not changes:
        where = " Its edits were made in an open notebook: use Undo on its card in the panel." if run.edits else ""
        raise WrongCall(f"Run {run.run_id} changed no file.{where}")
    if gone := [change.path for change in changes if not (root / change.backup).is_file()]:
        raise Conflict(f"Nothing was undone, as the backup of {listed(gone)} has been deleted.")
    changes = [change for change in changes if _digest(root / change.path) != _digest(root / change.backup)]
    if changed := [change.path for change in changes if _digest(root / change.path) != change.sha256]:
        raise Conflict(f"Nothing was undone, as {listed(changed)} has changed since the run, and that would be lost.")
    for change in changes:
        try:
            atomic_write(root / change.path, [(root / change.backup).read_bytes()])
        except OSError as error:
            raise StorageError(f"{change.path} cannot be put back: {error.strerror}.") from error
    return [change.path for change in changes]


def _digest(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
