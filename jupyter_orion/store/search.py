"""Finds the chats that hold every word of a search."""

import json
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

# `?1` is `search_words`. `instr` spares nearly every run from being parsed, and `run_holds` decides the rest.
HOLDS_EVERY_WORD = """NOT EXISTS (
    SELECT 1 FROM json_each(?1) AS word WHERE NOT instr(casefold(chats.title), word.key) AND NOT EXISTS (
        SELECT 1 FROM runs WHERE chat_id = chats.id AND CASE WHEN instr(casefold(json_extract(
            result, '$.message', '$.steering', '$.summary', '$.attachments', '$.context', '$.children'
        )), word.value) THEN run_holds(result, word.key) END
    )
)"""


def search_words(search: str) -> str:
    """Return a JSON object that maps each word of a search to its spelling inside a JSON string."""
    return json.dumps({word: json.dumps(word, ensure_ascii=False)[1:-1] for word in search.casefold().split()})


def run_holds(saved: str, word: str) -> bool:
    """Whether a stored run has `word` in its messages, its attachments, or its own or a collaborator's summary."""
    return any(word in text.casefold() for text in _texts(json.loads(saved)))


def _texts(run: dict[str, Any]) -> Iterator[str]:
    yield from (run["message"], *run.get("steering", ()), run["summary"])
    yield from (PurePath(path).name for path in run["attachments"])
    yield from (text for snippet in run.get("context", ()) for text in snippet.values())
    for child in run["children"]:
        yield from _texts(child)
