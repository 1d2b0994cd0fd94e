"""The cell that lets a run notebook be run again, wherever Jupyter starts its kernel."""

import os
from functools import lru_cache
from pathlib import Path

from jupyter_orion.notebook.cell import SETUP, Cell
from jupyter_orion.parameters.translators import LANGUAGES

# The way up keeps working when the workspace is moved or renamed.
_UP_TO_THE_WORKSPACE = {
    "python": """import os, pathlib
if pathlib.Path.cwd().match("subagents/tmp/*"):
    os.chdir("../../../..")
get_ipython().starting_dir = os.getcwd()""",
    "bash": """case "$PWD" in */subagents/tmp/*) cd ../../../..;; esac""",
    "r": """if (grepl("/subagents/tmp/[^/]+$", getwd())) setwd("../../../..")""",
}
_TO_A_NAMED_WORKSPACE = {
    "python": "import os\n{}\nos.chdir(orion_workspace)\nget_ipython().starting_dir = os.getcwd()",
    "bash": '{}\ncd "$orion_workspace"',
    "r": "{}\nsetwd(orion_workspace)",
}

_NAME_THE_FILES = {
    "python": 'os.makedirs(os.environ.setdefault("ORION_FILES", os.path.abspath(orion_files)), exist_ok=True)',
    "bash": 'export ORION_FILES="$PWD/$orion_files"; mkdir -p "$ORION_FILES"',
    "r": "Sys.setenv(ORION_FILES = file.path(getwd(), orion_files)); dir.create(orion_files, showWarnings = FALSE)",
}

# JupyterLab sends a cell's metadata with its code. A cell that the workflow still needs is left for its user to mend.
_HONOUR_SKIPS = """

# JupyterLab ignores the tag skip-execution, which marks the attempts that the run gave up.
def _unless_given_up(lines):
    cell = get_ipython().kernel.get_parent().get("metadata", {})
    if "skip-execution" in cell.get("tags", []) and not cell.get("jupyter_orion", {}).get("required"):
        return ["print('Skipped. To run this cell, remove its tag skip-execution.')"]
    return lines

get_ipython().input_transformers_cleanup.append(_unless_given_up)"""


def way_to_workspace(notebook: Path, workspace: Path, language: str) -> str:
    """Code that moves a kernel from the notebook's folder to the workspace. Empty for an unknown language."""
    if language not in LANGUAGES:
        return ""
    if os.path.realpath(notebook.parent / "../../../..") == os.path.realpath(workspace):
        return _UP_TO_THE_WORKSPACE[language]
    # A folder on the way is a link, so the way up leads elsewhere.
    return _TO_A_NAMED_WORKSPACE[language].format(LANGUAGES[language].assignment("orion_workspace", str(workspace)))


def way_to_files(folder: str, language: str) -> str:
    """Code that names the run's own folder as the run's kernel had it. `folder` is relative to the workspace."""
    return (
        f"\n{LANGUAGES[language].assignment('orion_files', folder)}\n{_NAME_THE_FILES[language]}"
        if language in LANGUAGES
        else ""
    )


def with_setup_cell(cells: list[Cell], way: str, language: str, *, run_has_ended: bool) -> list[Cell]:
    if not way:
        return list(cells)
    has_skips = run_has_ended and language == "python" and any(cell.is_skipped(run_has_ended=True) for cell in cells)
    first = next((index for index, cell in enumerate(cells) if cell.kind == "code"), len(cells))
    return [*cells[:first], _setup_cell(way + _HONOUR_SKIPS * has_skips), *cells[first:]]


@lru_cache(maxsize=16)
def _setup_cell(code: str) -> Cell:
    source = f"# For running this notebook again: work in the workspace, as the run did.\n{code}"
    return Cell(source, "parameters", id=SETUP, metadata={"tags": [SETUP], "jupyter": {"source_hidden": True}})
