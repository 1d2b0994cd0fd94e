"""Matches each number in a model's summary with the output or input that it may have come from."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from jupyter_orion.events import Figure, Origin
from jupyter_orion.evidence.numbers import Claim, Printed, claims, printed_numbers
from jupyter_orion.utils.text import head_and_tail

_LONGEST_SOURCE = 400_000
_MOST_FIGURES = 500


@dataclass(frozen=True)
class EvidenceSource:
    """A text that a summary's numbers may come from, such as a cell's output."""

    text: str
    origin: Origin

    @cached_property
    def printed(self) -> Printed:
        return printed_numbers(head_and_tail(self.text, _LONGEST_SOURCE))


def evidence_for(summary: str, sources: Sequence[EvidenceSource]) -> list[Figure]:
    """Find the origin of each number in `summary`. Among several matches, the closest wins, then the earliest."""
    figures = []
    for claim in list(claims(summary))[:_MOST_FIGURES]:
        fits = [(fit, number) for number, source in enumerate(sources) if (fit := _fit(claim, source)) is not None]
        figures.append(
            Figure(text=claim.text, start=claim.start, origin=sources[min(fits)[1]].origin if fits else None)
        )
    return figures


def _fit(claim: Claim, source: EvidenceSource) -> float | None:
    """Score the source's closest number, from 0 (an exact match) to 1. Returns None if no number matches."""
    fits = []
    for ranges, numbers in (
        (claim.ranges, source.printed.numbers),
        (claim.ranges_without_unit, source.printed.measures),
    ):
        for low, high in ranges:
            middle = (low + high) / 2
            first, last = bisect_left(numbers, low), bisect_right(numbers, high)
            near = bisect_left(numbers, middle, first, last)
            nearest = numbers[max(first, near - 1) : min(last, near + 1)]
            fits += [round(abs(number - middle) / ((high - low) or 1), 6) for number in nearest]
    return min(fits, default=None)
