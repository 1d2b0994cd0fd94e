"""The cell that lets a run notebook be run again, wherever Jupyter starts its kernel."""

from functools import cache

from jupyter_orion.execution.cell import Cell

SETUP = "orion-setup"

_TO_THE_WORKSPACE = {
    "python": """import os, pathlib
if pathlib.Path.cwd().match("subagents/tmp/*"):
    os.chdir("../../../..")""",
    "bash": """case "$PWD" in */subagents/tmp/*) cd ../../../..;; esac""",
    "r": """if (grepl("/subagents/tmp/[^/]+$", getwd())) setwd("../../../..")""",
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


@cache
def setup_cell(language: str, *, has_skips: bool) -> Cell | None:
    if language not in _TO_THE_WORKSPACE:
        return None
    source = f"# For running this notebook again: work in the workspace, as the run did.\n{_TO_THE_WORKSPACE[language]}"
    source += _HONOUR_SKIPS if has_skips and language == "python" else ""
    return Cell(source, "parameters", id=SETUP, metadata={"tags": [SETUP], "jupyter": {"source_hidden": True}})
