"""Every number of a run's sources, by its value and by the names that it stands with."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from jupyter_orion.events import Excerpt, Origin
from jupyter_orion.evidence.numbers import Claim
from jupyter_orion.evidence.printed import Printed, printed_in
from jupyter_orion.evidence.words import Words, is_form_of, words_of
from jupyter_orion.utils.text import head_and_tail

_LONGEST_SOURCE = 100_000
_MOST_NUMBERS = 2000
_SHOWN_CHARACTERS = 8000
_DIGITS = re.compile(r"\d[\d.]*")
_LONGEST_LINE = 1000
_NEARBY_STEPS = 10


@dataclass(frozen=True)
class EvidenceSource:
    """A text that a summary's numbers may come from, such as a cell's output."""

    text: str
    origin: Origin
    code: str = ""
    """What printed it, which often names a statistic that the output does not."""
    owner: str = ""
    """The words that tell its run from others, such as the agent's name and its file."""
    is_markdown: bool = False
    is_given: bool = False
    """True for what the user or the author said. Its numbers may be used in any sentence."""


@dataclass(frozen=True, eq=False)
class Place:
    """A number in a source."""

    printed: Printed
    source: EvidenceSource
    block: tuple[int, int]
    """The source's position among the others, and that of the table or paragraph in it."""
    words: Words
    """Its own words, and those that hold for its whole source."""
    names: Words

    @property
    def meaning(self) -> object:
        """Equal for numbers that no words tell apart."""
        return self.block, self.words

    def origin(self) -> Origin:
        source, row, (start, end) = self.source, self.printed.row, self.printed.number.span
        if not source.origin.run_id:
            return source.origin
        first = max(0, start - _LONGEST_LINE // 2) if len(row.text) > _LONGEST_LINE else 0
        shown = slice(first, first + _LONGEST_LINE)
        headings = [heading[shown] for heading in row.headings]
        if source.is_markdown and row.is_delimited:
            headings.append("|-" * (headings[0].count("|") - 1) + "|")
        excerpt = Excerpt(
            before="\n".join([*headings, row.labelled[first:start]]),
            number=row.text[start:end],
            after=row.text[end : shown.stop],
            is_markdown=source.is_markdown,
        )
        return source.origin.model_copy(update={"excerpt": excerpt})


class Places:
    def __init__(self, sources: Sequence[EvidenceSource]) -> None:
        places = [place for order, source in enumerate(sources) for place in _places_in(source, order)]
        valued = ((value, place) for place in places for value in _values(place.printed))
        self._by_value = sorted(valued, key=lambda pair: pair[0])
        self._values = [value for value, _ in self._by_value]
        self.rows_by_meaning = Counter(meaning for meaning, _ in {(one.meaning, id(one.printed.row)) for one in places})
        """Over 1 for the lines of a log, which differ only in their numbers."""
        self.by_block: dict[object, list[Place]] = defaultdict(list)
        self.by_block_and_name: dict[object, list[Place]] = defaultdict(list)
        self.by_name: dict[str, list[Place]] = defaultdict(list)
        for place in {one.meaning: one for one in places if not one.source.is_given}.values():
            self.by_block[place.block].append(place)
            for name in place.names:
                self.by_name[name].append(place)
                self.by_block_and_name[place.block, name].append(place)
        names = [name for name in self.by_name if name.isalpha()]
        self.forms_of = cache(lambda word: [name for name in names if is_form_of(name, word)])
        """The names that may be another form of a summary's word."""

    def matching(self, claim: Claim) -> Iterator[tuple[Place, float]]:
        """The places whose number rounds to the claim, each with its distance from it."""
        for low, high in (*claim.ranges, *claim.ranges_without_unit):
            for value, place in self._by_value[self._between(low, high)]:
                if (low, high) in claim.ranges or place.printed.may_be_scaled or not place.printed.number.is_count:
                    yield place, round(abs(value - (low + high) / 2) / ((high - low) or 1), 6)

    def count_near(self, claim: Claim) -> int:
        """How many values were printed within ten steps of its last digit. The more, the likelier a chance match."""
        reaches = (
            (low, high, _NEARBY_STEPS * (high - low)) for low, high in (*claim.ranges, *claim.ranges_without_unit)
        )
        return len({v for low, high, reach in reaches for v in self._values[self._between(low - reach, high + reach)]})

    def _between(self, low: float, high: float) -> slice:
        return slice(bisect_left(self._values, low), bisect_right(self._values, high))


def _places_in(source: EvidenceSource, order: int) -> Iterator[Place]:
    text = head_and_tail(source.text, _LONGEST_SOURCE)
    # A model is shown only the ends of an output that is dense with numbers. What it reads on is a source too.
    if (count := len(_DIGITS.findall(text))) > _MOST_NUMBERS:
        text = head_and_tail(text, max(_SHOWN_CHARACTERS, len(text) * _MOST_NUMBERS // count))
    found = printed_in(text)
    local = Words().union(*{one.words for one in found})
    whole = {word for word in words_of(f"{source.code}\n{text}") if not word.isdigit()}
    common = (whole - local) | words_of(source.owner)
    with_common = cache(lambda words: words | common)
    return (Place(one, source, (order, one.row.block), with_common(one.words), one.names) for one in found)


def _values(printed: Printed) -> list[float]:
    number = printed.number
    return [number.value, number.value * number.scale] if number.scale else [number.value]
