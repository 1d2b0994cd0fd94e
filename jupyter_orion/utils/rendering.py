"""Finds the images in cell outputs, and turns Markdown into HTML that runs and loads nothing."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

IMAGE_TYPES = ("image/png", "image/jpeg")


def image_of(output: dict[str, Any]) -> tuple[str, str] | None:
    """Return the MIME type and base64 data of the output's image, or None if it has none."""
    data = output.get("data", {})
    kind = next((kind for kind in IMAGE_TYPES if kind in data), None)
    return (kind, re.sub("[^A-Za-z0-9+/=]", "", "".join(data[kind]))) if kind else None


def images_in_notebook(path: Path, cell_ids: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield the images of the given cells. A notebook that is missing or invalid yields none."""
    with suppress(OSError, ValueError, LookupError):
        cells = (cell for cell in json.loads(path.read_bytes())["cells"] if cell["id"] in cell_ids)
        yield from filter(None, (image_of(output) for cell in cells for output in cell["outputs"]))


def as_inert_html(markdown: str, images: Iterable[tuple[str, str]]) -> str:
    """Render Markdown with `images` below it.

    A notebook trusts its own outputs, so HTML in the text stays text, and images in it are not fetched.
    """
    from markdown_it import MarkdownIt

    text = MarkdownIt("js-default").disable("image").render(markdown)
    tags = (
        f'<img alt="A plot" style="max-width: min(100%, 480px)" src="data:{kind};base64,{data}">'
        for kind, data in images
    )
    return f'<div class="tex2jax_ignore mathjax_ignore">{text}{"".join(tags)}</div>'
