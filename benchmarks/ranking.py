"""How often the local ranker finds the right agent, against plain BM25 with stemming.

    python benchmarks/ranking.py QUESTIONS.jsonl ANSWERS.jsonl

The files are the "multiple" set of the Berkeley Function Calling Leaderboard, with all functions pooled.
"""

import json
import re
import sqlite3
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jupyter_orion.agent.tools.delegation import SHORTLIST
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.names import agent_name
from jupyter_orion.definitions.search import rank


def read(path: str) -> list[Any]:
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


questions, answers = map(read, sys.argv[1:3])
described = {function["name"]: function["description"] for case in questions for function in case["function"]}
agents = [Definition.model_construct(name=agent_name(name), description=text) for name, text in described.items()]
plain = sqlite3.connect(":memory:")
plain.execute("CREATE VIRTUAL TABLE agents USING fts5(name, description, tokenize=porter)")
plain.executemany("INSERT INTO agents VALUES (?, ?)", [(agent.name, agent.description) for agent in agents])


def plain_bm25(text: str) -> list[str]:
    query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", text))
    return [name for (name,) in plain.execute("SELECT name FROM agents WHERE agents MATCH ? ORDER BY rank", [query])]


def score(label: str, ranker: Callable[[str], list[str]]) -> None:
    start = time.perf_counter()
    rankings = [ranker(case["question"][0][0]["content"]) for case in questions]
    milliseconds = (time.perf_counter() - start) * 1000 / len(questions)
    right = [agent_name(next(iter(answer["ground_truth"][0]))) for answer in answers]
    first, listed = (
        sum(name in ranked[:top] for name, ranked in zip(right, rankings, strict=True)) / len(right)
        for top in (1, SHORTLIST)
    )
    print(f"{label}: first {first:.1%}, in the first {SHORTLIST} {listed:.1%}, {milliseconds:.1f} ms a request")


print(f"{len(questions)} requests, {len(agents)} descriptions")
score("plain BM25", plain_bm25)
score("jupyter_orion", lambda text: [agent.name for agent in rank(agents, text)])
