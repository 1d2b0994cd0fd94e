"""Turns Markdown and cell outputs into HTML that runs nothing and loads nothing."""

import base64
import html
import re
from collections.abc import Callable, Sequence
from typing import Any

import nh3
from markdown_it import MarkdownIt

from jupyter_orion.events import Figure
from jupyter_orion.notebook.outputs import Output, as_text
from jupyter_orion.utils.rendering import image_of

ImageFinder = Callable[[str], str | None]
"""Gives the data URL of an image that Markdown names, if there is such an image."""

_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]*")
_SCRIPTED = re.compile(r"<(?:script|iframe)\b|application/(?:javascript|vnd\.)", re.IGNORECASE)
# Private-use characters carry a figure's place through the Markdown parser.
_MARKS = re.compile("[\ue000-\ue002]")
_MARKED = re.compile("\ue000(\\d+)\ue001([^\ue000-\ue002]*)\ue002")
_STYLES = {"color", "background-color", "font-weight", "font-style", "text-align"}


def _kept_attribute(tag: str, name: str, value: str) -> str | None:
    if name == "src":
        return value if _IMAGE.fullmatch(value) else None
    return None if name == "href" and not re.match("https?://|mailto:", value) else value


_CLEANER = nh3.Cleaner(
    attributes={**nh3.ALLOWED_ATTRIBUTES, "*": {"style"}},
    attribute_filter=_kept_attribute,
    filter_style_properties=_STYLES,
    url_schemes={"http", "https", "mailto", "data"},
)


def markdown_html(text: str, find_image: ImageFinder = lambda _: None, *, allows_html: bool = False) -> str:
    """Render Markdown. HTML in it stays text, unless `allows_html`, and even then only its harmless part is kept."""

    def image(_: Any, tokens: Sequence[Any], index: int, *__: Any) -> str:
        address, alt = str(tokens[index].attrGet("src")), html.escape(tokens[index].content)
        found = address if _IMAGE.fullmatch(address) else find_image(address)
        return f'<img alt="{alt}" src="{html.escape(found)}">' if found else alt

    parser = MarkdownIt("js-default", {"html": allows_html})
    parser.add_render_rule("image", image)
    return _CLEANER.clean(parser.render(text))


def summary_html(text: str, figures: Sequence[Figure], link: Callable[[Figure], str], find_image: ImageFinder) -> str:
    """Render a summary, with each figure as `link` gives it."""
    text = _MARKS.sub("\ufffd", text)
    for index, figure in sorted(enumerate(figures), key=lambda pair: -pair[1].start):
        if text.startswith(figure.text, figure.start):
            end = figure.start + len(figure.text)
            text = f"{text[: figure.start]}\ue000{index}\ue001{figure.text}\ue002{text[end:]}"
    # The cleaner escapes < and > wherever they are not a tag's, so this splits text from tags.
    parts = re.split("(<[^>]*>)", markdown_html(text, find_image))
    return "".join(
        _MARKED.sub(r"\2" if part.startswith("<") else lambda found: link(figures[int(found[1])]), part)
        for part in parts
    )


def output_html(output: Output) -> str:
    """A rich output in the best form that needs no script."""
    data = output["data"]
    if image := image_of(output):
        return f'<img alt="A plot" src="data:{image[0]};base64,{image[1]}">'
    if "image/svg+xml" in data:  # A browser runs no script in an image.
        encoded = base64.b64encode(data["image/svg+xml"].encode()).decode()
        return f'<img alt="A plot" src="data:image/svg+xml;base64,{encoded}">'
    if "text/markdown" in data:
        return markdown_html(data["text/markdown"], allows_html=True)
    cleaned = _CLEANER.clean(data.get("text/html", ""))
    if "<img" in cleaned or re.sub("<[^>]*>", "", cleaned).strip():
        return cleaned
    if _SCRIPTED.search(f"{list(data)}{data.get('text/html')}"):
        return '<p class="quiet">This output is interactive, and shows only in the notebook.</p>'
    return f"<pre>{html.escape(as_text([output]))}</pre>"
