"""What a run's summary may draw its figures from."""

import asyncio
import re
from collections.abc import Iterator, Sequence

from jupyter_orion.agent.evidence import Source, evidence_for
from jupyter_orion.agent.work import Work
from jupyter_orion.events import Figure, Origin, Result
from jupyter_orion.execution import outputs

_TOOLS_THAT_INFORM = ("read_file", "ask_user", "load_skill", "mcp_")


async def evidence_of(run: Result, work: Work, chat: Sequence[Result]) -> list[Figure]:
    """An answer from general knowledge has no outputs to be held against."""
    if not work.answer or not (work.agent.has_code or any(node.notebook for node in run.tree())):
        return []
    return await asyncio.to_thread(lambda: evidence_for(work.answer, list(_sources(run, work, chat))))


def _sources(run: Result, work: Work, chat: Sequence[Result]) -> Iterator[Source]:
    for cell in reversed(work.workflow.notebook.code):
        # A traceback's line numbers are no findings.
        said = [outputs.stream("", output["evalue"]) if "ename" in output else output for output in cell.outputs]
        yield Source(outputs.as_text(said), Origin(run_id=run.run_id, cell=cell.id))
    for child in run.children:
        yield from _reported(child, None)
    for earlier in chat:
        yield from _reported(earlier, Origin())
    informing = {call.id for said in work.messages for call in said.calls if call.name.startswith(_TOOLS_THAT_INFORM)}
    given = [said.text for said in work.messages if said.essential or said.call_id in informing]
    yield from (Source(text, Origin()) for text in (*given, *(turn.message for turn in chat), str(run.parameters)))


def _reported(run: Result, origin: Origin | None) -> Iterator[Source]:
    """Another run's summary is a source only as far as its own figures were borne out."""
    if not run.model:
        yield Source(run.summary, origin or Origin(run_id=run.run_id))
    for figure in run.evidence:
        # A model wrote a delegated task, so a figure that came only from there has no source.
        if figure.origin and (figure.origin.run_id or figure.text not in run.message):
            unit = re.match(r"\s?(?:%|[^\W\d]*)", run.summary[figure.start + len(figure.text) :][:12])
            yield Source(figure.text + (unit[0] if unit else ""), origin or figure.origin)
