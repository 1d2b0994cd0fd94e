"""A chat as a Markdown document."""

from collections.abc import Iterator, Sequence

from jupyter_orion.events import Chat, Result
from jupyter_orion.utils.text import block_quote, escape_markdown, fenced, without_remote_loads


def transcript(chat: Chat, runs: Sequence[Result]) -> str:
    parts = [f"# {escape_markdown(chat.title)}"]
    for run in runs:
        parts += [f"## You, {run.started.astimezone():%Y-%m-%d %H:%M}", *map(fenced, [run.message, *run.steering])]
        parts += [escape_markdown(f"With {', '.join(run.attached)}")] if run.attached else []
        parts += [f"{escape_markdown(snippet.label)}:\n\n{fenced(snippet.text)}" for snippet in run.context]
        parts += _reply(run)
    return without_remote_loads("\n\n".join(parts)) + "\n"


def _reply(run: Result) -> Iterator[str]:
    yield (
        f"### Delegated to /{run.agent}: {run.status}" if run.route == "delegated" else f"## /{run.agent}: {run.status}"
    )
    said = [
        *run.remarks(),
        run.reads and f"Read by the model: {', '.join(run.reads)}",
        run.notebook and f"Notebook: {run.notebook}",
    ]
    yield from (block_quote(remark) for remark in said if remark)
    if run.summary:
        yield run.summary
    if run.unfinished_reply:
        yield f"Unfinished, and not checked:\n\n{fenced(run.unfinished_reply)}"
    for child in run.children:
        yield from _reply(child)
