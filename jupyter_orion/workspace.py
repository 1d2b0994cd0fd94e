"""The workspace, and the folders that hold definitions."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from jupyter_orion.errors import DefinitionError, NotFound, StorageError
from jupyter_orion.events import Result, new_id
from jupyter_orion.utils.secret_files import is_visible_within

DefinitionScope = Literal["built-in", "home-agents", "home-orion", "agents", "orion"]

_LONGEST_PREFIX = 40
ATTACHMENTS = "_attachments"
BACKUPS = "_backups"
WAITING = "_waiting"
FILES_VARIABLE = "ORION_FILES"
"""The environment variable that names a run's own folder."""

# A marker file in the runs folder. It records that a person made `.agents`, which then marks a project even if empty.
_MADE_BY_A_PERSON = ".workspace"
_making_folders = threading.Lock()
_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the built-ins; an editable install reads them from the checkout.
BUILT_IN = (_PACKAGE / "built_in" if (_PACKAGE / "built_in").is_dir() else _PACKAGE.parent / ".agents") / "subagents"


@dataclass(frozen=True)
class Workspace:
    """The project folder that agents are loaded from and that runs work in."""

    root: Path
    current: Path
    """The folder that the user is looking at, where file names are tried first."""
    picked: tuple[str, ...] = ()
    """Files that the user has already chosen, as `find_file` returns them. They win over other files of that name."""

    @classmethod
    def from_root(cls, root: Path, current: Path | None = None) -> Self:
        if not root.is_dir():
            raise NotFound(f"The folder {root} does not exist.")
        return cls(_tidy(root), _tidy(current or root))

    @classmethod
    def discover(cls, current: Path, ceiling: Path | None = None) -> Self:
        """Return the nearest project at or above `current`, up to `ceiling`. If there is none, use `current`."""
        home = Path.home().resolve()
        for folder in (current, *current.parents):
            if folder.resolve() != home and _is_project(folder):
                return cls.from_root(folder, current)
            if folder == ceiling:
                break
        return cls.from_root(current)

    def seen_by_model(self, attachments: Sequence[str]) -> Self:
        """Return the workspace for resolving a model's file names: from the root, or among `attachments`."""
        return replace(self, current=self.root, picked=tuple(attachments))

    def agent_folders(self) -> dict[DefinitionScope, Path]:
        """Return the folders that hold definitions, lowest precedence first."""
        home = Path.home()
        return {
            "built-in": BUILT_IN,
            "home-agents": home / ".agents/subagents",
            "home-orion": home / ".orion/subagents",
            "agents": self.root / ".agents/subagents",
            "orion": self.root / ".orion/subagents",
        }

    def runs_folder(self, source: DefinitionScope) -> Path:
        return self.agent_folders()["orion" if source == "orion" else "agents"] / "tmp"

    def run_notebook(self, source: DefinitionScope, run: Result) -> Path:
        """The path of a new run's notebook. Its name starts with the agent's, since that is all that a tab shows."""
        name = f"{run.agent[:_LONGEST_PREFIX]}-{run.started.astimezone():%Y%m%d-%H%M%S}-{run.run_id}.ipynb"
        return self.runs_folder(source) / run.agent / name

    def new_attachments_folder(self) -> Path:
        """Create a private folder for attachments beside the run notebooks, where git ignores it.

        Its parent's name cannot clash with an agent's run folder, since agent names have no underscore.
        """
        folder = self.runs_folder("agents") / ATTACHMENTS / new_id()
        try:
            make_scratch_folder(folder, self.runs_folder("agents"))
            folder.chmod(0o700)
        except OSError as error:
            raise StorageError(f"Attachments cannot be kept in {folder.parent}: {error.strerror}.") from error
        return folder

    def find_file(self, name: str) -> str | None:
        """Find the file that the user means by `name`, and return a path that a kernel in the workspace can open."""
        # Unlike pathlib, os.path does not raise for a name that is too long, holds a NUL, or is like `~nobody`.
        name = os.path.expanduser(name)  # noqa: PTH111
        places = [self.relative(_tidy(base / name)) for base in dict.fromkeys((self.current, self.root))]
        same_name = [file for file in set(self.picked) if file.endswith(f"/{name}")]
        picked = [place for place in places if place in self.picked] or (same_name if len(same_name) == 1 else [])
        return next((place for place in picked[:1] or places if os.path.isfile(self.root / place)), None)  # noqa: PTH113

    def relative(self, path: Path) -> str:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def is_visible_workspace_path(self, name: str) -> bool:
        """Whether the path is in the workspace and neither hidden nor secret, once links are followed."""
        return not name.startswith("~") and is_visible_within(self.root / name, self.root)

    def rules(self) -> str:
        path = self.root / "AGENTS.md"
        return read_markdown(path) if path.resolve().is_relative_to(self.root.resolve()) else ""


def _is_project(folder: Path) -> bool:
    return os.path.exists(folder / ".git") or any(_is_made_by_a_person(folder / name) for name in (".agents", ".orion"))  # noqa: PTH110


def _is_made_by_a_person(folder: Path) -> bool:
    """Whether an `.agents` or `.orion` folder marks a project.

    One that holds only runs and uploads does not, since those are saved wherever a message is sent.
    """
    try:
        is_only_runs = _visible_names(folder) == ["subagents"] and _visible_names(folder / "subagents") == ["tmp"]
        return not is_only_runs or (folder / "subagents/tmp" / _MADE_BY_A_PERSON).exists()
    except OSError:
        return False


def _visible_names(folder: Path) -> list[str]:
    return [path.name for path in folder.iterdir() if not path.name.startswith(".")]


def _tidy(path: Path) -> Path:
    """Make a path absolute without following links, so that a project linked under the server's root stays there."""
    return Path(os.path.normpath(path.absolute()))


def find_run_notebook(run: Result) -> str | None:
    """Find the notebook of a run whose process died before it recorded the notebook's path."""
    found = Path(run.workspace).glob(f".*/subagents/tmp/{run.agent}/*-{run.run_id}.ipynb")
    return next((path.relative_to(run.workspace).as_posix() for path in found), None)


def make_scratch_folder(folder: Path, runs_folder: Path) -> None:
    with _making_folders:
        is_marked = not runs_folder.exists() and _is_made_by_a_person(runs_folder.parent.parent)
        folder.mkdir(parents=True, exist_ok=True)
        if is_marked:
            (runs_folder / _MADE_BY_A_PERSON).touch()
        if not (runs_folder / ".gitignore").exists():
            (runs_folder / ".gitignore").write_text("*\n")


def read_markdown(path: Path) -> str:
    """Read a Markdown file, or return "" if there is none.

    A link to another kind of file also gives "", so that it cannot be used to send that file to a model.
    """
    if not (path.is_file() and path.resolve().suffix.lower() == ".md"):
        return ""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise DefinitionError(f"{path} cannot be read: {error.strerror}.") from None
