"""Decides, for each figure in a model's summary, whether a source prints it for what the summary says of it.

A figure is misplaced if the summary names another row, column or statistic than the one that its number stands with.
Words are a rough guide to that, so a figure is marked only if it is surely wrong, and linked only if its sentence
singles out the place. Any other is left plain.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from jupyter_orion.events import Figure, Origin
from jupyter_orion.evidence.places import EvidenceSource, Place, Places
from jupyter_orion.evidence.statements import Mention, Statement, statements
from jupyter_orion.evidence.words import STATISTICS, Words

_MOST_FIGURES = 500
_MOST_CANDIDATES = 30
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
        self._clause, self._sentence = (
            Mention(mention.named, self._with_forms(mention.possible))
            for mention in (statement.clause, statement.sentence)
        )
        self._paragraph = self._with_forms(statement.paragraph)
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
        """Whether it matches by chance, or the summary names a neighbour of it in place of its own name."""
        if self._nearby > _MANY and place.words.isdisjoint(self._paragraph):
            return True
        for mention, said in ((self._clause, self._clause.possible), (self._sentence, self._paragraph)):
            for rival in self._rivals(place, mention, is_in_block=True):
                own, new = place.names - rival.words, rival.names - place.words
                has_other_statistic = mention is self._clause and own | new <= STATISTICS
                is_sure = has_other_statistic or place.names & rival.words & self._sentence.possible
                if is_sure and own and own.isdisjoint(said):
                    return True
        return False

    def _is_doubtful(self, place: Place) -> bool:
        """Whether the sentence fits another place as well as this one, or better."""
        said = place.words & self._sentence.possible
        if (not said and self._nearby > _SEVERAL) or self._places.rows_by_meaning[place.meaning] > 1:
            return True
        is_ambiguous = any(said <= one.words and place.names - one.words for one in self._places.by_block[place.block])
        return is_ambiguous or any(self._rivals(place, self._clause)) or any(self._rivals(place, self._sentence))

    def _with_forms(self, words: Words) -> Words:
        return words.union(*map(self._places.forms_of, words))

    def _rivals(self, place: Place, mention: Mention, *, is_in_block: bool = False) -> Iterator[Place]:
        """The like places that have all that `mention` says of this one, and a further name that it gives."""
        places, shared = self._places, place.names & mention.possible
        for name in mention.named - place.words:
            # The name may be there for another figure, as "spend" is in "9.7 times the 3,930 of spend".
            is_for_another = mention is not self._clause or name in self._statement.named_beside
            if not place.words.isdisjoint(places.forms_of(name)):
                continue
            for other in places.by_block_and_name[place.block, name] if is_in_block else places.by_name[name]:
                is_alike = other.block == place.block or not other.names.isdisjoint(place.names)
                is_taken = is_for_another and other.meaning in self._claimed
                if is_alike and not is_taken and shared <= other.words and _is_said(other.names - place.words, mention):
                    yield other


def _is_said(name: Words, mention: Mention) -> bool:
    """Whether at least half of a name's words are. A unit of one letter does not count."""
    counted = {word for word in name if len(word) > 1} or name
    return 2 * len(counted & mention.possible) >= len(counted)
