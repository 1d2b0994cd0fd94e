"""Decides, for each figure in a model's summary, whether a source prints it for what the summary says of it.

A figure is misplaced if the summary names another row, column or statistic than the one that its number stands with.
Words are a rough guide to that, so a figure that is only in doubt is neither marked nor linked.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from jupyter_orion.events import Figure, Origin
from jupyter_orion.evidence.places import EvidenceSource, Place, Places
from jupyter_orion.evidence.statements import Mention, Statement, statements
from jupyter_orion.evidence.words import Words

_MOST_FIGURES = 500
_MOST_CANDIDATES = 100
# Among this many printed values near a figure, a match that shares no word with it is doubtful, or is chance.
_SEVERAL, _MANY = 4, 20


def evidence_for(summary: str, sources: Sequence[EvidenceSource]) -> list[Figure]:
    """Find the origin of each figure in `summary`."""
    found = list(islice(statements(summary), _MOST_FIGURES))
    places = Places(sources if found else [])
    return [Figure(text=one.claim.text, start=one.claim.start, origin=_Check(one, places).origin()) for one in found]


class _Check:
    """Holds one figure against the places where its number was printed."""

    def __init__(self, statement: Statement, places: Places) -> None:
        self._statement = statement
        self._places = places
        self._clause, self._sentence, self._paragraph = (
            Mention(mention.named, mention.possible.union(*map(places.forms_of, mention.possible)))
            for mention in (statement.clause, statement.sentence, statement.paragraph)
        )
        self._claimed = {place.meaning for claim in statement.beside for place, _ in places.matching(claim)}
        self._nearby = places.count_near(statement.claim)

    def origin(self) -> Origin | None:
        """Among the places that bear it out, the one that the summary names best wins, then the closest."""
        distances = dict(self._places.matching(self._statement.claim))

        def rank(place: Place) -> tuple[object, ...]:
            unnamed = (-len(place.words & mention.possible) for mention in (self._clause, self._sentence))
            return place.source.is_given, *unnamed, distances[place], place.block

        ranked = sorted(distances, key=rank)
        origin = Origin() if ranked and ranked[-1].source.is_given else None
        for place in ranked[:_MOST_CANDIDATES]:
            if not (place.source.is_given or self._is_wrong(place)):
                if not self._is_doubtful(place):
                    return place.origin()
                origin = Origin()
        return origin

    def _is_wrong(self, place: Place) -> bool:
        if self._nearby > _MANY and place.words.isdisjoint(self._paragraph.possible):
            return True
        for mention, wider in ((self._clause, self._clause), (self._sentence, self._paragraph)):
            for rival in self._rivals(place, mention):
                own = place.names - rival.words
                has_name_in_common = place.names & rival.words & self._sentence.possible
                is_sibling = rival.block == place.block and has_name_in_common and own
                if (
                    is_sibling
                    and own.isdisjoint(wider.possible)
                    and _share_said(rival.names - place.words, mention) >= 0.5
                ):
                    return True
        return False

    def _is_doubtful(self, place: Place) -> bool:
        if self._nearby > _SEVERAL and place.words.isdisjoint(self._paragraph.possible):
            return True
        return any(
            _share_said(rival.names - place.words, mention) >= least
            for mention, least in ((self._clause, 0.5), (self._sentence, 0.5), (self._paragraph, 1))
            for rival in self._rivals(place, mention)
        )

    def _rivals(self, place: Place, mention: Mention) -> Iterator[Place]:
        """The like places that have all that `mention` says of this one, and a further name that it gives."""
        shared = place.names & mention.possible
        for name in mention.named - place.words:
            # The name may be there for another figure, as "spend" is in "9.7 times the 3,930 of spend".
            is_for_another = mention is not self._clause or name in self._statement.named_beside
            for other in (
                self._places.by_name.get(name, ()) if place.words.isdisjoint(self._places.forms_of(name)) else ()
            ):
                is_alike = other.block == place.block or not other.names.isdisjoint(place.names)
                if is_alike and shared <= other.words and not (is_for_another and other.meaning in self._claimed):
                    yield other


def _share_said(names: Words, mention: Mention) -> float:
    """How much of a name was said. A unit of one letter does not count."""
    counted = {name for name in names if len(name) > 1} or names
    return len(counted & mention.possible) / len(counted)
