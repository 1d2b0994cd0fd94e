"""Reads the numbers in a text: all that an output prints, and those that a summary states as facts."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

_NUMBER = r"(?:\d{1,3}(?:[,\u202f\xa0]\d{3})+(?!\d)|\d{1,40})(?:\.\d{1,40})?|\.\d{1,40}"
_EXPONENT = r"[eE][-+−]?\d{1,3}\b| ?[×x] ?10(?:\^[-−]?\d{1,3}|⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3})"
_FIGURE = re.compile(rf"(?:(?<![\w%)])(?P<sign>[-+−])[$€£]?)?(?<![\d.])(?P<digits>{_NUMBER})(?P<exponent>{_EXPONENT})?")
_PLAIN = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--", ",\u202f\xa0")
_DATE_OR_TIME = r"\b(?P<year>\d{4})[-/]\d\d(?:[-/]\d\d)?(?!\d)|\b\d\d?/\d\d?/\d{2,4}\b|\b\d\d?:\d\d(?::\d\d)?\b"
_DATE = re.compile(_DATE_OR_TIME)
_NAME_OR_MARKER = re.compile(r"^ *\d+\.(?= \S)|\b[^\W\d\u3000-\u9fff]+\d\w*")
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)

# Numbers that are not measurements, such as dates, versions, ids and list markers.
_NOT_A_FACT = re.compile(
    "|".join(
        [
            r"^ *(?P<fence>`{3,}|~{3,})(?s:.*?)(?:^ *(?P=fence)|\Z)",
            r"\]\([^()\s]*\)|https?://\S+|&#\d+;",
            r"^[ >#*]*\d+[.)](?=\**\s)",
            _DATE_OR_TIME,
            rf"\b{_MONTH} \d\d?(?:, \d{{4}})?\b(?![.,]\d|%)|\b\d\d? {_MONTH}",
            r"(?<![\w.])\d+(?:\.\d+){2,}|\b\d+(?:st|nd|rd|th|am|pm| [ap]m)\b",
            r"(?i:\b(?:cells?|steps?|top|bottom|first|last|next|every|per|pages?|p\.|figure|table|section|phase|version"
            r"|python|line)[ -]\d\d?(?:(?:[-–]|, | and | to )\d+)?\b(?![.,]\d|%))",
            r"\bHTTP \d{3}\b|\b(?:9[059]|80)% (?i:CI|confidence|credible|prediction|interval)",
            r"(?:(?<![\w-])[^\W\d][\w-]*?|[#@])(?<!\d)\d[\w.]*(?<!\.)",
            r"\b\d+[_\d]*_\w+|\b[\da-f]{12}\b|\b(?=\d*[a-df])[\da-f]{8}\b",
        ]
    ),
    re.MULTILINE,
)

_PERCENT = re.compile(r"\**\s?(?:%|per ?cent|pp\b|(?:percentage )?points?\b)")
_REST_OF_A_RANGE = re.compile(r"\A\**(?: ?[-–] ?| to | and )\**[$€£]?[\d.,]*\d")
_UNIT = re.compile(r"\**\s?([^\W\d]*)")
_MULTIPLIERS = {"k": 1e3, "K": 1e3, "thousand": 1e3, "M": 1e6, "m": 1e6, "million": 1e6, "B": 1e9, "bn": 1e9}
_MULTIPLIERS |= {"billion": 1e9, "trillion": 1e12, "mn": 1e6, "Thousand": 1e3, "Million": 1e6, "Billion": 1e9}
_METRIC = tuple(1e3**power for power in (-3, -2, -1, 1, 2, 3, 4))
_UNITS = (
    (re.compile(r"[kKMGT]i?B"), (*_METRIC, *(1024.0**power for power in (-2, -1, 1, 2, 3, 4)))),
    (re.compile(r"[kMGmµ]?(?:Wh?|g|m|Hz|bps)|[mµn]s|tonnes?|kilo\w+|milli(?!on)\w+"), _METRIC),
    (re.compile(r"cm"), (10.0, 0.01)),
    (re.compile(r"s|secs?|seconds?"), (1e3, 1e6, 1e9)),
    (re.compile(r"mins?|minutes?"), (60.0,)),
    (re.compile(r"h|hrs?|hours?"), (60.0, 3600.0)),
)
_HEDGE = re.compile(r"(?:about|around|roughly|approx\w*\.?|some|nearly|almost|close to|~|≈)[\s*$€£]*\Z", re.IGNORECASE)
_ABOVE = re.compile(r"(?:over|above|more than|at least|exceed\w*|>|≥)[\s*$€£]*\Z", re.IGNORECASE)
_BELOW = re.compile(r"(?:under|below|less than|fewer than|within|at most|<|≤)[\s*$€£]*\Z", re.IGNORECASE)
_SIGNIFICANCE_LEVELS = (0.05, 0.01, 0.001, 0.0001)


@dataclass(frozen=True)
class Claim:
    """A number that a summary states, with the values that would round to it."""

    start: int
    text: str
    ranges: list[tuple[float, float]]
    """A printed number in any of these ranges supports the claim."""
    ranges_without_unit: list[tuple[float, float]]
    """For 11% or 12 million, the ranges around 11 or 12. A plain count does not match these."""


@dataclass(frozen=True)
class Number:
    """A number in an output."""

    span: tuple[int, int]
    value: float
    scale: float | None
    """What its unit multiplies it by, as 0.01 for a percentage."""
    is_count: bool
    """True for a plain whole number, which is not taken for a percentage or for millions."""


def numbers_in(line: str) -> list[Number]:
    """The numbers that a line prints. Of a date, that is its year."""
    numbers = [
        Number(date.span("year"), float(date["year"]), None, True) for date in _DATE.finditer(line) if date["year"]
    ]
    line = _DATE.sub(lambda date: " " * len(date[0]), line)
    for found in _FIGURE.finditer(_NAME_OR_MARKER.sub(lambda name: "·" * len(name[0]), line)):
        after = line[found.end() : found.end() + 12]
        scale = 0.01 if after.startswith(("%", " %", " percent")) else _MULTIPLIERS.get(_unit(after))
        numbers.append(Number(found.span(), _value(found), scale, not scale and "." not in found["digits"]))
    return sorted(numbers, key=lambda number: number.span)


def claims(summary: str) -> Iterator[Claim]:
    facts = _NOT_A_FACT.sub(lambda found: "·" * len(found[0]), summary)
    return (_claim(found) for found in _FIGURE.finditer(facts) if math.isfinite(_value(found)))


def _claim(found: re.Match[str]) -> Claim:
    before, after = (
        found.string[max(0, found.start() - 20) : found.start()],
        found.string[found.end() : found.end() + 36],
    )
    low, high = _leeway(found, abs(_value(found)), before)
    signs = {"": (1, -1), "+": (1,)}.get(found["sign"] or "", (-1,))

    def ranges(*scales: float) -> list[tuple[float, float]]:
        ends = ((low * scale * sign, high * scale * sign) for scale in scales for sign in signs)
        return [(min(pair), max(pair)) for pair in ends]

    scales, is_outright = _scales(_REST_OF_A_RANGE.sub("", after))
    if is_outright and not _REST_OF_A_RANGE.match(after):
        return Claim(found.start(), found[0], ranges(*scales), ranges(1))
    return Claim(found.start(), found[0], ranges(1, *scales), [])


def _value(found: re.Match[str]) -> float:
    return float(f"{found['sign'] or ''}{found['digits']}".translate(_PLAIN) + f"e{_power(found)}")


def _power(found: re.Match[str]) -> int:
    return int(re.sub(r"\A(?:[eE]| ?[×x] ?10\^?)", "", found["exponent"] or "0").translate(_PLAIN))


def _leeway(found: re.Match[str], size: float, before: str) -> tuple[float, float]:
    """Return the range of values that round to the number as written, allowing for words such as "about"."""
    whole, _, decimals = found["digits"].translate(_PLAIN).partition(".")
    step = 10.0 ** min(300, _power(found) - len(decimals))
    is_above, is_below = bool(_ABOVE.search(before)), bool(_BELOW.search(before))
    if not decimals and size and (size >= 100 or is_above or is_below or _HEDGE.search(before)):
        # Trailing zeros may come from rounding, but only within limits: 1,000 does not stand for 1,400.
        most = 0.25 if is_above or is_below else 0.1 if _HEDGE.search(before) else 0.02
        step = max(step, min(step * 10 ** (len(whole) - len(whole.rstrip("0"))), size * most))
    if is_below and size in _SIGNIFICANCE_LEVELS:
        return 0, size
    # A little more than half a step, so that a half rounds either way.
    return size - step * (1 if is_below else 0.5001), size + step * (1 if is_above else 0.5001)


def _unit(after: str) -> str:
    word = _UNIT.match(after)
    return word[1] if word else ""


def _scales(after: str) -> tuple[tuple[float, ...], bool]:
    """Return the factors that the unit after a number implies, and whether the unit is certain to mean them."""
    if _PERCENT.match(after):
        return (0.01,), not _unit(after).startswith("point")
    unit = _unit(after)
    of_unit = next((scales for pattern, scales in _UNITS if pattern.fullmatch(unit)), ())
    if multiplier := _MULTIPLIERS.get(unit):
        # Millions may have been printed in thousands. And m, B and K are units too.
        return (multiplier, *([multiplier / 1e3] if multiplier > 1e3 else []), *of_unit), unit not in ("m", "B", "K")
    return of_unit, False
