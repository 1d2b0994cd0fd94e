"""Renders the cells of a run through nbconvert: outputs in view, and code folded."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
from nbconvert.exporters import TemplateExporter

from jupyter_orion.definitions.tags import CHECK
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.notebook.outputs import Output, has_plot
from jupyter_orion.reports.inert import markdown_html, output_html
from jupyter_orion.utils.text import head_and_tail

TEMPLATES = Path(__file__).with_name("templates")
_LONGEST_TEXT = 50_000
_PORTRAIT_CHARACTERS = 130


def anchor(run_id: str, cell_id: str | None = None) -> str:
    return f"cell-{run_id}-{cell_id}" if cell_id else f"run-{run_id}"


def cells_html(run_id: str, cells: Sequence[Cell], language: str, *, shows_summary: bool) -> str:
    """Unless `shows_summary`, the text of cells tagged `summary` is left out, as it stands above them already."""
    saved: list[dict[str, Any]] = []
    quiet: list[Cell] = []
    for cell in cells:
        if cell.kind == "markdown":
            saved.append({"cell_type": "markdown", "source": _text_html(cell), "metadata": {}})
            continue
        quiet.append(cell)
        is_repeated = "summary" in cell.tags and not shows_summary
        shown = [one for one in cell.outputs if one.get("name") != "stderr" and (not is_repeated or _adds_to_text(one))]
        if shown or _is_check(cell):
            saved.append(_code(run_id, quiet, shown))
            quiet = []
    if quiet:
        saved.append(rest := _code(run_id, quiet, []))
        if len(saved) > 1 and (last := saved[-2])["cell_type"] == "code":  # The last fold takes what is left.
            last["source"] += f"\n\n{saved.pop()['source']}"
            for key in ("anchors", "warnings", "is_by_model"):
                last["metadata"][key] += rest["metadata"][key]
    notebook = nbformat.from_dict({"cells": saved, "metadata": {"language": language}, "nbformat": 4})
    return _exporter().from_notebook_node(notebook)[0]


def _code(run_id: str, cells: Sequence[Cell], shown: Sequence[Output]) -> dict[str, Any]:
    """One cell for the last of `cells`. Those before it showed nothing, so they share its fold."""
    last = cells[-1]
    warnings = "".join(one["text"] for cell in cells for one in cell.outputs if one.get("name") == "stderr")
    metadata = {
        "anchors": [anchor(run_id, cell.id) for cell in cells],
        "label": last.label,
        "check": last.state if _is_check(last) else "",
        "is_by_model": any(cell.author == "model" for cell in cells),
        "warnings": head_and_tail(warnings, _LONGEST_TEXT),
    }
    outputs = [one | {"text": head_and_tail(one["text"], _LONGEST_TEXT)} if "text" in one else one for one in shown]
    source = "\n\n".join(cell.source for cell in cells)
    return {"cell_type": "code", "source": source, "metadata": metadata, "outputs": outputs}


def _is_check(cell: Cell) -> bool:
    """The statements of a check that ran before it failed are a cell of their own, which is no check that passed."""
    return CHECK in cell.tags and not cell.is_head


def _adds_to_text(output: Output) -> bool:
    return has_plot(output) or "ename" in output or "text/html" in output.get("data", {})


def _text_html(cell: Cell) -> str:
    def attachment(address: str) -> str | None:
        bundle = (cell.attachments or {}).get(address.removeprefix("attachment:"), {})
        return next((f"data:{kind};base64,{''.join(data.split())}" for kind, data in bundle.items()), None)

    return markdown_html(cell.source, attachment, allows_html=True)


def _fitted(shown: str) -> str:
    """Wrap an output, with the width in characters of its widest table, by which the page scales that for print."""
    rows = [re.findall(r"<t[hd](?: [^>]*)?>(.*?)</t[hd]>", row, re.DOTALL) for row in shown.split("<tr")[1:]]
    count = max(map(len, rows), default=0)
    columns = zip(*(row for row in rows if len(row) == count), strict=True)
    words = (re.sub("<[^>]*>", " ", " ".join(column)).split() for column in columns)
    width = sum(2 + max(map(len, column), default=0) for column in words)
    return f'<div class="output{" wide" * (width > _PORTRAIT_CHARACTERS)}" style="--width: {width or 1}">{shown}</div>'


@cache
def _exporter() -> TemplateExporter:
    return TemplateExporter(
        raw_template=(TEMPLATES / "cells.html.j2").read_text(),
        template_name="base",
        default_preprocessors=[],
        filters={"output_html": output_html, "fitted": _fitted},
    )
