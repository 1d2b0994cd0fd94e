"""Measures the evidence check on model-labelled pairs of summary and output.

    .venv/bin/python benchmarks/evidence.py [development] [held_out]

In a summary, {{true:4,202}} is a figure that an output bears out, and {{altered:4,310}} one that is wrong.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

from jupyter_orion.events import Origin
from jupyter_orion.evidence.check import EvidenceSource, evidence_for

LABEL = re.compile(r"\{\{(true|altered):(.*?)\}\}")


def measure(name: str) -> tuple[Counter[str], Counter[str]]:
    """How many figures have each label, and how many of those are marked."""
    total: Counter[str] = Counter()
    marked: Counter[str] = Counter()
    for line in Path(__file__).with_name("labelled").joinpath(f"{name}.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        summary, labels = "", []
        for before, label, figure in re.findall(rf"(?s)(.*?)(?:{LABEL.pattern}|\Z)", case["summary"]):
            summary += before + figure
            labels += [""] * len(before) + [label] * len(figure)
            total[label] += 1
        figures = evidence_for(summary, [EvidenceSource(text, Origin()) for text in (*case["outputs"], case["task"])])
        marked.update(labels[figure.start + len(figure.text) - 1] for figure in figures if not figure.origin)
    return total, marked


if __name__ == "__main__":
    print("| Set | Altered figures caught | True figures marked | Other numbers marked |\n|---|--:|--:|--:|")
    for name in sys.argv[1:] or ("development", "held_out"):
        total, marked = measure(name)
        shares = (f"{marked[k]} of {total[k]} ({marked[k] / total[k]:.1%})" for k in ("altered", "true"))
        print(f"| {name} | {' | '.join(shares)} | {marked['']} |")
