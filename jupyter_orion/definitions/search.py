"""Ranks agents for a request, locally, with the BM25 of SQLite's FTS5."""

import re
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache

from jupyter_orion.definitions.definition import Definition

_STOP_WORDS = """
    a about also am an and any are as at be been but by can could did do does for from give had has have help how i
    if in into is it its know like me my need of on or our please s should so some t tell than that the their them
    then there these they this to us use using want was we were what when where which who will with would you your
"""
_STOPPED = frozenset(_STOP_WORDS.split())
_ASKS_FOR = {"when": "date", "who": "person", "where": "location"}
_LONGEST_QUERY = 200
_ROOT_LETTERS = 5
# Two descriptions overlap when each scores this share of what the other scores for its own words.
_OVERLAP = 0.5


class _Index:
    def __init__(self, entries: tuple[tuple[str, str], ...]) -> None:
        """Index `entries`, each of which is an agent's name and description."""
        self._lock = threading.Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute("CREATE VIRTUAL TABLE agents USING fts5(name, about, roots, tokenize=porter)")
        rows = [
            (number, *map(" ".join, (name, about, _roots(name + about))))
            for number, (name, about) in enumerate(map(_words, entry) for entry in entries)
        ]
        self._database.executemany("INSERT INTO agents(rowid, name, about, roots) VALUES (?, ?, ?, ?)", rows)

    def __del__(self) -> None:
        self._database.close()

    def scores(self, text: str, limit: int = -1) -> dict[int, float]:
        """Map the position of each entry that matches `text` to its score, best first."""
        words = list(dict.fromkeys(_words(text)))[:_LONGEST_QUERY]
        query = " OR ".join(f'"{word}"' for word in dict.fromkeys(words + _roots(words)))
        sql = """SELECT rowid, -bm25(agents, 2, 1, 0.3) AS score FROM agents WHERE agents MATCH ?
                 ORDER BY score DESC, rowid LIMIT ?"""
        with self._lock:
            return dict(self._database.execute(sql, [query, limit])) if query else {}


_index = lru_cache(maxsize=4)(_Index)


def rank(agents: Sequence[Definition], text: str) -> list[Definition]:
    """The agents that share a word with `text`, best first."""
    index = _index(tuple((definition.name, definition.description) for definition in agents))
    return [agents[number] for number in index.scores(_with_what_is_asked_for(text))]


def shortlist(agents: Sequence[Definition], text: str, length: int) -> list[Definition]:
    """Return the `length` best matches in their original order, so that the same choice gives the same prompt."""
    if len(agents) <= length:
        return list(agents)
    names = list(dict.fromkeys(definition.name for definition in (*rank(agents, text), *agents)))[:length]
    return [definition for definition in agents if definition.name in names]


def overlaps(agents: Sequence[Definition]) -> Iterator[tuple[Definition, Definition]]:
    """Yield each agent with the agent whose description is most like its own, if the two are alike enough."""
    # BM25 gives no weight to a word that is in half of all entries, so a small catalog is padded with blank ones.
    index = _Index((*(("", definition.description) for definition in agents), *[("", "")] * 50))
    scores = [index.scores(definition.description, limit=8) for definition in agents]

    def share(one: int, other: int) -> float:
        return scores[one].get(other, 0) / (scores[one].get(one) or max(scores[one].values(), default=1))

    for one, definition in enumerate(agents):
        rivals = (
            other for other in scores[one] if other != one and min(share(one, other), share(other, one)) >= _OVERLAP
        )
        if (other := next(rivals, None)) is not None:
            yield definition, agents[other]


def _with_what_is_asked_for(text: str) -> str:
    opening = text.lstrip().partition(" ")[0].lower()
    return f"{text} {_ASKS_FOR.get(opening, '')}"


def _roots(words: list[str]) -> list[str]:
    """Return the first letters of each long word, to match pairs that the stemmer misses (analyse, analytics).

    A digit is appended so that a prefix cannot match a real word.
    """
    return [f"{word[:_ROOT_LETTERS]}0" for word in words if len(word) >= _ROOT_LETTERS]


def _words(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text)
    return [word for word in re.findall(r"[^\W_]+", spaced.lower()) if word not in _STOPPED]
