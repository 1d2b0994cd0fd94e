"""A result as Markdown or HTML, for the interfaces that have no run card."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jupyter_orion.utils.text import escape_markdown, plural

if TYPE_CHECKING:
    from jupyter_orion.events import Result

IMAGE_TYPES = ("image/png", "image/jpeg")


def remarks(run: "Result") -> list[str]:
    """What the runner, not the model, has to say."""
    unsupported = run.unsupported and f"No cell printed these figures in the summary: {'; '.join(run.unsupported)}"
    return [remark for remark in (run.error, *run.notices, unsupported) if remark]


def quoted(remark: str) -> str:
    return f"> {escape_markdown(' '.join(remark.split()))}"


def as_markdown(run: "Result") -> str:
    cells = f", {plural(run.cells_run, 'cell')}" if run.cells_run else ""
    said = [*remarks(run), *(f"Delegated to /{child.agent}: {child.status}" for child in run.children)]
    said += [f"Read by the model: {', '.join(node.reads)}" for node in run.tree() if node.reads]
    said += [f"Notebook: {node.notebook}" for node in run.tree() if node.notebook]
    return "\n\n".join(filter(None, [f"**/{run.agent}**: {run.status}{cells}", *map(quoted, said), run.summary]))


def as_html(run: "Result") -> str:
    """A notebook trusts its own outputs, so a model's HTML stays text and its images are not fetched."""
    from markdown_it import MarkdownIt

    text = MarkdownIt("js-default").disable("image").render(as_markdown(run))
    images = (
        f'<img alt="A plot" style="max-width: min(100%, 480px)" src="data:{kind};base64,{data}">'
        for kind, data in plots(run)
    )
    return f'<div class="tex2jax_ignore mathjax_ignore">{text}{"".join(images)}</div>'


def plots(root: "Result") -> Iterator[tuple[str, str]]:
    """The type and the base64 of each plot that goes with the summary, as far as its notebook still has it."""
    for run in (run for run in root.tree() if run.notebook and run.figure_cells):
        with suppress(OSError, ValueError, LookupError):
            cells = json.loads(Path(run.workspace, str(run.notebook)).read_bytes())["cells"]
            for output in (output for cell in cells if cell["id"] in run.figure_cells for output in cell["outputs"]):
                if image := image_of(output):
                    yield image


def image_of(output: dict[str, Any]) -> tuple[str, str] | None:
    data = output.get("data", {})
    kind = next((kind for kind in IMAGE_TYPES if kind in data), None)
    return (kind, re.sub("[^A-Za-z0-9+/=]", "", "".join(data[kind]))) if kind else None
