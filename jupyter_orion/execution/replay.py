"""The cells that let a run notebook be run again, wherever Jupyter starts its kernel."""

import asyncio
from functools import cache

from jupyter_orion.execution.cell import REPLAY_ONLY, Cell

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


async def replayable(cells: list[Cell], language: str, *, run_has_ended: bool) -> list[Cell]:
    has_skips = run_has_ended and language == "python" and any(cell.is_skipped(run_has_ended=True) for cell in cells)
    if has_skips and any(cell.retired or cell.author == "model" for cell in cells):
        cells = await asyncio.to_thread(_with_carried_over, cells)
    first = next((index for index, cell in enumerate(cells) if cell.kind == "code"), len(cells))
    return [*cells[:first], *filter(None, [_setup_cell(language, has_skips=has_skips)]), *cells[first:]]


def _with_carried_over(cells: list[Cell]) -> list[Cell]:
    from jupyter_orion.execution.carrying import with_carried_over  # It brings in IPython, which few runs need.

    return with_carried_over(cells)


@cache
def _setup_cell(language: str, *, has_skips: bool) -> Cell | None:
    if language not in _TO_THE_WORKSPACE:
        return None
    source = f"# For running this notebook again: work in the workspace, as the run did.\n{_TO_THE_WORKSPACE[language]}"
    source += _HONOUR_SKIPS if has_skips else ""
    return Cell(source, "parameters", id=SETUP, metadata={"tags": [REPLAY_ONLY], "jupyter": {"source_hidden": True}})
