"""Measures the evidence check on model-labelled summaries of real runs.

    .venv/bin/python benchmarks/evidence.py [development] [held_out]

In a summary, {{true:4,202}} is a figure that an output bears out, {{invented:4,310}} one that was made up, and
{{misplaced:3,701}} one that was printed for something else. Each case credits its table.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

from jupyter_orion.events import Origin
from jupyter_orion.evidence.check import evidence_for
from jupyter_orion.evidence.places import EvidenceSource

LABELS = ("invented", "misplaced", "true")
LABEL = rf"\{{\{{({'|'.join(LABELS)}):(.*?)\}}\}}"


def measure(name: str) -> Counter[tuple[str, str]]:
    """How many figures have each label, and how many of those are marked, and linked."""
    counts: Counter[tuple[str, str]] = Counter()
    for line in Path(__file__).with_name("labelled").joinpath(f"{name}.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        summary, labels = "", []
        for before, label, text in re.findall(rf"(?s)(.*?)(?:{LABEL}|\Z)", case["summary"]):
            summary += before + text
            labels += [""] * len(before) + [label] * len(text)
            counts[label, "all"] += 1
        sources = [EvidenceSource(cell["output"], Origin(run_id="run"), cell["source"]) for cell in case["cells"]]
        for figure in evidence_for(summary, [*sources, EvidenceSource(case["task"], Origin(), is_given=True)]):
            verdict = "marked" if not figure.origin else "linked" if figure.origin.run_id else "neither"
            counts[labels[figure.start + len(figure.text) - 1], verdict] += 1
    return counts


if __name__ == "__main__":
    print("| Set | Figures | Marked | Linked |\n|---|---|--:|--:|")
    for name in sys.argv[1:] or ("development", "held_out"):
        counts = measure(name)
        for label in LABELS:
            found = (counts[label, verdict] for verdict in ("marked", "linked"))
            shares = " | ".join(f"{count} ({count / counts[label, 'all']:.1%})" for count in found)
            print(f"| {name} | {counts[label, 'all']} {label} | {shares} |")
