"""The words of a text in a form that can be compared, and the clauses that tie them to its numbers."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

Words = frozenset[str]
Span = tuple[int, int]

_LONGEST_CLAUSE = 600
_STOP_WORDS = """
    about across after also among an and any are around as at be been between both but by each for from had has have
    here how if in into is it its just more most much nearly not number of on one only or other over per roughly s so
    some such than that the their them then there these they this those to under up values very was were what when
    where which while who with within
"""
_STOPPED = frozenset(_STOP_WORDS.split())
# The first word of a line stands for the rest of it.
_SAME_WORDS = """
    mean average avg
    sd std stdev deviation
    min minimum
    max maximum
    distinct unique nunique
    missing null nan na isna isnull
    correlation corr correlated correlate
    duplicate duplicated
    total all overall
"""
# These may speak of the first word of their line, or of something else: the highest mean is no maximum.
_RELATED_WORDS = """
    min lowest smallest least low range span from between
    max highest largest greatest high peak top range span reach to between
    median typical typically half
    mean typical typically rate share
    sd spread
    missing gap blank empty lack absent
    distinct different level category
    count n row record observation case entry sample size number total
    row record observation case entry sample
    column variable feature field attribute
    sum total
    correlation r
"""
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_\u3040-\u30ff\u4e00-\u9fff]+")
_NUMBERED = re.compile(r"(?<![^\W_])\d+(?:_\d+)+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ARTICLE = re.compile(r"(?<![\w`])a(?= [a-z\d*$])|^A(?= [a-z])")
_BREAK = re.compile(
    r"[,;()—|\t]|  | [-–] |\s(?=\w+ ?[=:])|\b(?:and|against|but|compared|followed|than|versus|vs|whereas|while|with)\b"
)


def _stem(word: str) -> str:
    word = re.sub(r"(?<=\w\w)ies$", "y", word)
    return re.sub(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$", "", word)


_SAME = {_stem(word): line.split()[0] for line in _SAME_WORDS.strip().splitlines() for word in line.split()}


@lru_cache(maxsize=20_000)
def words_of(text: str) -> Words:
    """`BodyMass`, `body_mass` and "body masses" give the same words, and so do "average" and `mean`."""
    found = _WORD.findall(_CAMEL_CASE.sub(" ", _ARTICLE.sub("", text)))
    kept = (word.lower() for word in found if word.isupper() or word.lower() not in _STOPPED)  # IN is Indiana.
    # As a set of words, pixel_3_4 would be the same as pixel_4_3.
    return frozenset([*(_SAME.get(stem := _stem(word), stem) for word in kept), *_NUMBERED.findall(text)])


STATISTICS = words_of(_SAME_WORDS + " median count sum outlier")
_RELATED = [
    (words_of(first), set(map(_stem, rest))) for first, *rest in map(str.split, _RELATED_WORDS.strip().splitlines())
]


def implied_by(text: str) -> Words:
    """The words of `text`, and the statistics that it may speak of in other words."""
    stems = set(map(_stem, _WORD.findall(text.lower())))
    return words_of(text).union(*(meant for meant, related in _RELATED if related & stems))


def is_form_of(label: str, word: str) -> bool:
    """Whether a label's word may be another form of a summary's: `grad` of graduation, or `percollege` of college."""
    return (
        (len(label) > 2 and word.startswith(label))
        or (len(word) > 3 and word in label)
        or (len(word) > 4 and word[:5] == label[:5])
    )


def clauses(text: str, numbers: Sequence[Span]) -> list[str]:
    """For each of the numbers, the part of `text` that speaks of it, with the numbers blanked.

    A clause ends at the first break after a number, so "Adelie and Gentoo weigh 3 and 5" has both names in its first.
    """
    blanked = without(text, numbers)
    limits = [start for start, _ in numbers[1:]] + [len(text)]
    breaks = (_BREAK.search(blanked, end, limit) for (_, end), limit in zip(numbers, limits, strict=False))
    cuts = [0, *(found.start() for found in breaks if found), len(text)]
    parts = [blanked[first:last][:_LONGEST_CLAUSE] for first, last in pairwise(cuts)]
    return [parts[bisect_right(cuts, start) - 1] for start, _ in numbers]


def without(text: str, spans: Sequence[Span]) -> str:
    """`text` with spaces in place of the spans."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = " " * (end - start)
    return "".join(characters)
