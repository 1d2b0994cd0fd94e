"""The summary of a run that no model summarised, and the plots that go with any summary."""

from collections.abc import Sequence

from jupyter_orion.notebook.cell import Cell
from jupyter_orion.notebook.outputs import as_markdown, has_plot
from jupyter_orion.utils.text import plural

LABEL = "*Written without a model.*"
_SUMMARY_CHARACTERS = 100_000
_DIGEST_CHARACTERS = 3000
_DIGEST_CELLS = 3


def digest(ran: Sequence[Cell], *, complete: bool) -> str:
    cells = [cell for cell in ran if cell.state != "failed" and not cell.retired]
    tagged = [as_markdown(cell.outputs, _SUMMARY_CHARACTERS) for cell in cells if "summary" in cell.tags]
    parts = [part for part in tagged if part]
    for cell in reversed(cells if not parts else []):
        if len(parts) < _DIGEST_CELLS and (part := as_markdown(cell.outputs[-_DIGEST_CELLS:], _DIGEST_CHARACTERS)):
            parts.insert(0, part)
    if not parts and complete:
        parts = [f"{plural(len(cells), 'cell')} ran and printed no text."]
    return "\n\n".join([*parts, LABEL]) if parts else ""


def figure_cells(ran: Sequence[Cell]) -> list[str]:
    """The cells whose plots go with the summary: the model's own, else those tagged `summary`, else the last few."""
    plotted = [cell for cell in ran if cell.state == "ok" and not cell.retired and any(map(has_plot, cell.outputs))]
    added = [cell for cell in plotted if cell.number is None]
    tagged = [cell for cell in plotted if "summary" in cell.tags]
    return [cell.id for cell in added or tagged or plotted[-_DIGEST_CELLS:]]
