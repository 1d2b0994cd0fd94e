"""Writes runs as one HTML page that opens offline: the answer first, then each agent's tables and plots."""

import base64
import html
import mimetypes
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import jinja2
from markupsafe import Markup
from pygments.formatters import HtmlFormatter

from jupyter_orion.definitions.definition import GENERAL
from jupyter_orion.events import Figure, Result
from jupyter_orion.notebook.run_folder import own_files, without_folders
from jupyter_orion.notebook.summary import LABEL
from jupyter_orion.reports.cells import TEMPLATES, anchor, cells_html
from jupyter_orion.reports.inert import summary_html
from jupyter_orion.reports.record import RunRecord, alias_of
from jupyter_orion.utils.redaction import redacted
from jupyter_orion.utils.text import as_text, shorten

_LARGEST_IMAGE = 20_000_000
_LONGEST_VALUE = 300


@dataclass(frozen=True)
class _Part:
    """What the page shows of one run."""

    run: Result
    anchor: str
    alias: str
    question: str
    parameters: dict[str, str]
    outputs: dict[str, str]
    summary: Markup
    cells: Markup


def report_html(records: Sequence[RunRecord], secrets: Sequence[str], chat_title: str | None = None) -> str:
    """The report of one run, or with `chat_title` of a chat's runs."""
    files: dict[str, Path] = {}

    def find_image(address: str) -> str | None:
        name = PurePosixPath(unquote(address)).name  # Models write the path in many ways, and rarely the right one.
        file, kind = files.get(name), mimetypes.guess_file_type(name)[0] or ""
        if "://" in address or not (file and kind.startswith("image/") and file.stat().st_size < _LARGEST_IMAGE):
            return None
        return f"data:{kind};base64,{base64.b64encode(file.read_bytes()).decode()}"

    def part_of(run: Result, record: RunRecord, *, is_top: bool) -> _Part:
        for node in reversed([*run.tree()]):  # A name means the run's own file, or else the latest earlier one.
            files.update((Path(name).name, path) for name, path in own_files(node).items())
        is_digest = run.summary.endswith(LABEL)
        # A digest only repeats what cells printed, so it leads only if its author chose it, or it comes from steps.
        printing = [cell for cell in record.cells[run.run_id] if cell.outputs]
        leads = is_top and run.status == "done" and (not printing or any("summary" in cell.tags for cell in printing))
        summary = run.summary.removesuffix(LABEL) if leads or not is_digest else ""
        cells = [
            replace(
                cell, source=_relative(redacted(cell.source, secrets), run), outputs=redacted(cell.outputs, secrets)
            )
            for cell in record.cells[run.run_id]
        ]
        language = record.languages.get(run.run_id, "text")
        is_asked = chat_title is not None or run.agent == GENERAL or run.follows
        return _Part(
            run,
            anchor(run.run_id),
            alias_of(run),
            "\n".join([run.message, *run.steering]) if is_asked else "",
            _shown(
                {name: value for name, value in run.parameters.items() if name != "task" and value not in ("", None)},
                run,
            ),
            _shown(_rounded(run.outputs), run),
            Markup(summary_html(summary, run.evidence, _linked, find_image)),
            Markup(cells_html(run.run_id, cells, language, shows_summary=not (leads and is_digest))),
        )

    turns = [
        [part_of(run, record, is_top=run.run_id == record.run.run_id) for run in redacted(record.run, secrets).tree()]
        for record in records
    ]
    top = turns[0][0].run if turns else None
    title = chat_title or ("Report" if not top or top.agent == GENERAL else top.title)
    page = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True).get_template("report.html.j2")
    styles = Markup("\n".join(HtmlFormatter().get_token_style_defs(".highlight")))
    return page.render(title=redacted(title, secrets), turns=turns, code_styles=styles)


def _linked(figure: Figure) -> str:
    text, origin = html.escape(figure.text), figure.origin
    if not origin:
        return f'<mark title="No cell printed this figure for this claim">{text}</mark>'
    target = origin.run_id and html.escape(anchor(origin.run_id, origin.cell))
    return f'<a class="figure" href="#{target}" title="Show where this comes from">{text}</a>' if target else text


def _shown(values: dict[str, Any], run: Result) -> dict[str, str]:
    return {name: shorten(without_folders(_readable(value), run), _LONGEST_VALUE) for name, value in values.items()}


def _relative(source: str, run: Result) -> str:
    return source.replace(run.workspace + os.sep, "") if Path(run.workspace).name else source


def _rounded(value: Any) -> Any:
    """An output for reading: a fraction has four significant digits or two decimals, whichever is more."""
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 100 else f"{value:,.2f}".removesuffix(".00").replace(",", "\u202f")
    return "none" if value is None else value


def _readable(value: Any) -> str:
    if isinstance(value, dict) and not any(isinstance(item, dict | list) for item in value.values()):
        return ", ".join(f"{key}: {_readable(item)}" for key, item in value.items())
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        return ", ".join(map(_readable, value))
    return f"{value:.10g}" if isinstance(value, float) and abs(value) < 1e9 else as_text(value)
