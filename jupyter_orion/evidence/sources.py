"""What a run's summary may draw its figures from."""

import asyncio
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from jupyter_orion.definitions.binding import is_table
from jupyter_orion.events import Figure, Origin, Result
from jupyter_orion.evidence.check import EvidenceSource, evidence_for
from jupyter_orion.models.base import Message
from jupyter_orion.notebook import outputs
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.notebook.summary import LABEL
from jupyter_orion.utils.text import as_text

_TOOLS_THAT_INFORM = (
    "read_file",
    "list_files",
    "read_notebook",
    "run_in_notebook",
    "ask_user",
    "load_skill",
    "mcp_",
    "list_runs",
    "read_run",
)
_RECENT_TURNS = 3
_MOST_FOLDERS = 200
# A file's name, or words such as "my sales data".
_DATA_WORDS = re.compile(
    r"\w\.(?:csv|tsv|txt|dat|parquet|feather|xls\w?|ods|jsonl?|ipynb|pdf|log|db|sqlite\d?|h5|nc|npy|pkl|sav|dta|rds)\b"
    r"|\b(?:my|our|this|that|these|the)\s+(?:\w+\s+)?"
    r"(?:data|data ?set|data ?frame|table|file|csv|column|notebook|\w*sheet)s?\b"
    r"|\bdf\w*|\bhow many (?:rows|columns|records)\b",
    re.IGNORECASE,
)


async def evidence_of(
    run: Result, cells: Mapping[str, Sequence[Cell]], messages: Sequence[Message], chat: Sequence[Result]
) -> list[Figure]:
    """Match the figures in a model's summary with their sources. `cells` are its own and its steps', by run.

    An answer from general knowledge is not checked.
    """

    def check() -> list[Figure]:
        is_about_data = any(cells.values()) or any(map(_is_about_data, [*chat[-_RECENT_TURNS:], run]))
        return evidence_for(run.summary, list(_sources(run, cells, messages, chat))) if is_about_data else []

    return await asyncio.to_thread(check) if re.search(r"\d", run.summary) else []


def _is_about_data(run: Result) -> bool:
    if any(node.notebook or node.reads or node.attachments or node.variables or node.context for node in run.tree()):
        return True
    tables = (Path(name).stem for name in _nearby_files(Path(run.workspace, run.folder)) if is_table(name))
    return bool(_DATA_WORDS.search(run.message)) or not _words(run.message).isdisjoint(_words(" ".join(tables)))


def _nearby_files(folder: Path) -> Iterator[str]:
    for _, folders, files in islice(os.walk(folder), _MOST_FOLDERS):
        folders[:] = [name for name in folders if not name.startswith((".", "_", "node_modules", "venv"))]
        yield from files


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W\d_]{3,}", text.lower())} - {"the", "and", "for"}


def _sources(
    run: Result, cells: Mapping[str, Sequence[Cell]], messages: Sequence[Message], chat: Sequence[Result]
) -> Iterator[EvidenceSource]:
    for run_id, cell in ((run_id, cell) for run_id, ran in cells.items() for cell in reversed(ran)):
        # A traceback's line numbers are no findings.
        said = [outputs.stream("", output["evalue"]) if "ename" in output else output for output in cell.outputs]
        yield EvidenceSource(outputs.as_text(said), Origin(run_id=run_id, cell=cell.id))
    for node in run.tree():
        yield EvidenceSource(as_text([*node.outputs.values()]), Origin(run_id=node.run_id))
    for child in run.children:
        yield from _reported(child, None)
    for earlier in chat:
        yield from (EvidenceSource(as_text([*node.outputs.values()]), Origin()) for node in earlier.tree())
        yield from _reported(earlier, Origin())
    informing = {call.id for said in messages for call in said.calls if call.name.startswith(_TOOLS_THAT_INFORM)}
    given = [said.text for said in messages if said.essential or said.call_id in informing]
    yield from (
        EvidenceSource(text, Origin()) for text in (*given, *(turn.message for turn in chat), str(run.parameters))
    )


def _reported(run: Result, origin: Origin | None) -> Iterator[EvidenceSource]:
    """What another run gives as sources: its cells' digest, and those figures of its summary that had a source."""
    # A run that ended before its model answered has its cells' own outputs for a summary.
    digest, label, _ = run.summary.partition(LABEL)
    is_digest = bool(label) and run.status != "done" and not any(figure.start < len(digest) for figure in run.evidence)
    printed = run.summary if not run.model else digest if is_digest else ""
    yield EvidenceSource(f"{printed}\n{run.error or ''}", origin or Origin(run_id=run.run_id))
    for child in run.children if run.status != "done" else ():
        yield from _reported(child, origin)
    for figure in run.evidence:
        # A model wrote a delegated task, so a figure that came only from there has no source.
        if figure.origin and (figure.origin.run_id or figure.text not in run.message):
            unit = re.match(r"\s?(?:%|[^\W\d]*)", run.summary[figure.start + len(figure.text) :][:12])
            yield EvidenceSource(figure.text + (unit[0] if unit else ""), origin or figure.origin)
