"""The figures in a summary, each with the words that say what it is claimed of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jupyter_orion.evidence.numbers import Claim, claims
from jupyter_orion.evidence.tables import delimited_cells
from jupyter_orion.evidence.words import STATISTICS, Words, clauses, implied_by, without, words_of

_SENTENCE = re.compile(r".+?(?:(?<!\bvs)(?<!\be\.g)(?<!\bi\.e)[.!?]\**(?=\s+[^\sa-z\d])|。|$)")
_REFERS_BACK = re.compile(r"\W*(?:It|Its|They|Their)\b")
_HEADING = re.compile(r"#+ .*|\*\*[^*]+\*\*:?|.*:\**")
_TOPIC = re.compile(r"[^:.]{1,60}:")
_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass(frozen=True)
class Mention:
    """What a part of a summary speaks of."""

    named: Words
    possible: Words
    """These, and whatever else it may mean."""


@dataclass(frozen=True)
class Statement:
    claim: Claim
    clause: Mention
    sentence: Mention
    paragraph: Words
    """All that its paragraph and heading may mean."""
    beside: Sequence[Claim]
    """The other figures of its sentence."""
    named_beside: Words
    """The words in the clauses of the other figures."""


def statements(summary: str) -> Iterator[Statement]:
    found, offset, heading, header = list(claims(summary)), 0, "", ""
    for line in summary.split("\n"):
        own = [claim for claim in found if offset <= claim.start < offset + len(line)]
        header = (header or line) if line.lstrip().startswith("|") else ""
        if header and own:
            yield from _in_table_row(line, offset, own, header, heading)
        elif own:
            yield from _in_sentences(line, offset, own, heading)
        if _HEADING.fullmatch(line.strip()):
            heading = _SENTENCE.findall(line)[-1]
        elif line[:1].isalpha():
            heading = heading if heading.startswith("#") else ""
        offset += len(line) + 1


def _in_table_row(line: str, offset: int, found: Sequence[Claim], header: str, heading: str) -> Iterator[Statement]:
    cells = delimited_cells(line)
    for (start, end), column in zip(cells, [*delimited_cells(header), *[(0, 0)] * len(cells)], strict=False):
        label = f"{line[slice(*cells[0])]} {header[slice(*column)]}"
        yield from _in_sentence(line[start:end], offset + start, found, label, "", f"{heading} {line}")


def _in_sentences(line: str, offset: int, found: Sequence[Claim], heading: str) -> Iterator[Statement]:
    topic = named[0] if (named := _TOPIC.match(line)) else ""
    for sentence in _SENTENCE.finditer(line):
        before = line[: sentence.start()]
        subject = (
            re.sub(r"\d.*", "", _SENTENCE.findall(before)[-1]) if before and _REFERS_BACK.match(sentence[0]) else ""
        )
        yield from _in_sentence(
            sentence[0], offset + sentence.start(), found, "", f"{topic} {subject}", f"{heading} {before}"
        )


def _in_sentence(
    text: str, offset: int, found: Sequence[Claim], label: str, subject: str, setting: str
) -> Iterator[Statement]:
    """`label` holds for each clause and `subject` for the sentence. `setting` is what else it may be about."""
    own = [claim for claim in found if offset <= claim.start < offset + len(text)]
    # A year says which figure is meant, as a name does.
    amounts = [claim for claim in own if not _YEAR.fullmatch(claim.text)]
    spans = [(claim.start - offset, claim.start - offset + len(claim.text)) for claim in amounts]
    whole = without(text, spans)
    parts = {} if "respectively" in text else dict(zip(spans, clauses(text, spans), strict=True))
    lead = text[: spans[0][0]] if spans else ""
    for claim in own:
        start = claim.start - offset
        clause = f"{parts.get((start, start + len(claim.text)), whole)} {label}"
        others = words_of(without(text, [(start, start + len(claim.text))])) - words_of(whole)
        # "The mean is 3 for one and 5 for the other" names its statistic once, but a clause may have its own.
        earlier = words_of(f"{lead} {subject}") - (STATISTICS if implied_by(clause) & STATISTICS else Words())
        in_clause, in_lead = (words_of(clause), earlier) if claim in amounts else (Words(), Words())
        yield Statement(
            claim,
            Mention(in_clause, implied_by(clause) | others),
            Mention(in_clause | in_lead, implied_by(f"{whole} {label} {subject}") | others),
            implied_by(f"{whole} {label} {subject} {setting}") | others,
            [other for other in amounts if other is not claim],
            implied_by(" ".join(part for (first, _), part in parts.items() if first != start)),
        )
