"""What a run's summary may draw its figures from."""

import asyncio
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from jupyter_orion.definitions.binding import is_table
from jupyter_orion.events import Figure, Origin, Result
from jupyter_orion.evidence.check import evidence_for
from jupyter_orion.evidence.places import EvidenceSource
from jupyter_orion.models.base import Message
from jupyter_orion.notebook import outputs
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.notebook.summary import LABEL
from jupyter_orion.utils.text import as_text

_TOOLS_THAT_INFORM = (
    "read_file",
    "read_cell_output",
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
_MOST_OUTPUTS = 500
_PREVIEW = re.compile(r".+: (?:(?:about )?[\d,]+ rows, \d+ columns\n|sheets )")  # Of a table, in the opening
# A file's name, or words such as "my sales data".
_DATA_WORDS = re.compile(
    r"\w\.(?:csv|tsv|txt|dat|parquet|feather|xls\w?|ods|jsonl?|ipynb|pdf|log|db|sqlite\d?|h5|nc|npy|pkl|sav|dta|rds)\b"
    r"|\b(?:my|our|this|that|these|the)\s+(?:\w+\s+)?"
    r"(?:data|data ?set|data ?frame|table|file|csv|column|notebook|\w*sheet)s?\b"
    r"|\bdf\w*|\bhow many (?:rows|columns|records)\b",
    re.IGNORECASE,
)


async def evidence_of(
    answer: str, run: Result, cells: Mapping[str, Sequence[Cell]], messages: Sequence[Message], chat: Sequence[Result]
) -> list[Figure]:
    """Match the figures in a model's answer with their sources. `cells` are its own and its collaborators', by run.

    An answer from general knowledge is not checked.
    """

    def check() -> list[Figure]:
        if not (any(cells.values()) or any(map(_is_about_data, [*chat[-_RECENT_TURNS:], run]))):
            return []
        # A random id may be all digits, or look like 12e45678.
        ids = {cell.id for ran in cells.values() for cell in ran} | {n.run_id for r in (run, *chat) for n in r.tree()}
        text = re.sub(r"[\w-]{8,}", lambda word: "·" * len(word[0]) if word[0] in ids else word[0], answer)
        return evidence_for(text, list(_sources(run, cells, messages, chat)))

    return await asyncio.to_thread(check) if re.search(r"\d", answer) else []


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
    for node in run.tree():
        for cell in reversed(cells.get(node.run_id, ())):
            origin = Origin(run_id=node.run_id, cell=cell.id)
            for output in cell.outputs[-_MOST_OUTPUTS:]:
                # A traceback's line numbers are no findings.
                text = output["evalue"] if "ename" in output else outputs.as_text([output])
                yield EvidenceSource(text, origin, cell.source, _owner(node), "text/markdown" in output.get("data", {}))
        yield from _outputs_of(node)
    for child in run.children:
        yield from _told_by(child)
    for earlier in reversed(chat):
        yield from (source for node in earlier.tree() for source in (*_outputs_of(node), *_printed_by(node)))
        yield from _told_by(earlier)
    informing = {call.id for said in messages for call in said.calls if call.name.startswith(_TOOLS_THAT_INFORM)}
    for said in messages:
        if said.call_id in informing or (said.essential and _PREVIEW.match(said.text)):
            yield EvidenceSource(said.text, Origin())
        elif said.essential:
            yield EvidenceSource(said.text, Origin(), is_given=True)
    asked = (*(turn.message for turn in chat), str(run.parameters))
    yield from (EvidenceSource(text, Origin(), is_given=True) for text in asked)


def _owner(run: Result) -> str:
    values = (str(value) for name, value in run.parameters.items() if name != "task")
    return " ".join([run.agent, run.outputs_name or "", *(Path(text).stem for text in (*run.attachments, *values))])


def _outputs_of(run: Result) -> Iterator[EvidenceSource]:
    if run.outputs:
        lines = (f"{name}: {as_text(value)}" for name, value in run.outputs.items())
        yield EvidenceSource("\n".join(lines), Origin(run_id=run.run_id), owner=_owner(run))


def _printed_by(run: Result) -> Iterator[EvidenceSource]:
    """What is known of an earlier turn's outputs: its cells' digest, or the lines that bore out its summary."""
    # A run that ended before its model answered has its cells' own outputs for a summary.
    digest, label, _ = run.summary.partition(LABEL)
    is_digest = bool(label) and run.status != "done" and not any(figure.start < len(digest) for figure in run.evidence)
    printed = run.summary if not run.model else digest if is_digest else ""
    yield EvidenceSource(printed, Origin(run_id=run.run_id), owner=_owner(run), is_markdown=True)
    for origin in (figure.origin for figure in run.evidence if figure.origin):
        if line := origin.excerpt:
            text = line.before + line.number + line.after
            yield EvidenceSource(text, origin, owner=_owner(run), is_markdown=line.is_markdown)


def _told_by(run: Result) -> Iterator[EvidenceSource]:
    """Another run's error, and those figures of its summary that have a source but no line, as from a file."""
    yield EvidenceSource(run.error or "", Origin(run_id=run.run_id))
    for child in run.children if run.status != "done" else ():
        yield from _told_by(child)
    for figure in run.evidence:
        # A model wrote a delegated task, so a figure that came only from there has no source.
        if figure.origin and not figure.origin.excerpt and (figure.origin.run_id or figure.text not in run.message):
            unit = re.match(r"\s?(?:%|[^\W\d]*)", run.summary[figure.start + len(figure.text) :][:12])
            yield EvidenceSource(figure.text + (unit[0] if unit else ""), Origin(), is_given=True)
