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
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\b\.?"

# Numbers that name or place something, and are no measurement.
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
            r"|python|http|line)[ -]\d+(?:(?:[-–]|, | and | to )\d+)?\b(?![.,]\d|%))",
            r"\b(?:9[059]|80)% (?i:CI|confidence|credible|prediction|interval)",
            r"(?:(?<![\w-])[^\W\d][\w-]*?|[#@])(?<!\d)\d[\w.]*(?<!\.)",
            r"\b\d+[_\d]*_\w+|\b[\da-f]{12}\b",
        ]
    ),
    re.MULTILINE,
)

_PERCENT = re.compile(r"\**\s?(?:%|per ?cent|pp\b|(?:percentage )?points?\b|[-–] ?[\d.]+%| to [\d.]+%)")
_MULTIPLIERS = {"k": 1e3, "K": 1e3, "thousand": 1e3, "M": 1e6, "m": 1e6, "million": 1e6, "B": 1e9, "bn": 1e9}
_MULTIPLIERS |= {"billion": 1e9, "trillion": 1e12}
_METRIC = tuple(1e3**power for power in (-3, -2, -1, 1, 2, 3, 4))
_UNITS = (
    (re.compile(r"[kKMGT]i?B"), (*_METRIC, *(1024.0**power for power in (-2, -1, 1, 2, 3, 4)))),
    (re.compile(r"[kMGmµ]?(?:Wh?|g|m|Hz|bps)|[mµn]s|tonnes?|kilo\w+|milli(?!on)\w+"), _METRIC),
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
    start: int
    text: str
    value: float
    ranges: list[tuple[float, float]]
    """A printed number in any of these would bear it out. The first is for one printed in the same unit."""


def printed_numbers(text: str) -> set[float]:
    numbers = {float(year) for year in re.findall(_DATE_OR_TIME, text) if year}
    for found in _FIGURE.finditer(re.sub(_DATE_OR_TIME, " ", text)):
        value = _value(found)
        numbers.add(value)
        if "," in found["digits"]:  # It may be a line of CSV.
            numbers.update(float(part.translate(_PLAIN)) for part in found["digits"].split(","))
        if unit := _MULTIPLIERS.get(found.string[found.end() : found.end() + 2].rstrip(" ,.;)\n")):
            numbers.add(value * unit)
        if found.string.startswith("%", found.end()):
            numbers.add(value / 100)
    return numbers


def claims(summary: str) -> Iterator[Claim]:
    facts = _NOT_A_FACT.sub(lambda found: "·" * len(found[0]), summary)
    for found in _FIGURE.finditer(facts):
        before, after = facts[max(0, found.start() - 20) : found.start()], facts[found.end() : found.end() + 24]
        if math.isfinite(value := _value(found)):
            low, high = _leeway(found, abs(value), before)
            signs = {"": (1, -1), "+": (1,)}.get(found["sign"] or "", (-1,))
            ranges = [sorted((low * scale * sign, high * scale * sign)) for scale in _scales(after) for sign in signs]
            yield Claim(found.start(), found[0], value, [(lowest, highest) for lowest, highest in ranges])


def _value(found: re.Match[str]) -> float:
    return float(f"{found['sign'] or ''}{found['digits']}".translate(_PLAIN) + f"e{_power(found)}")


def _power(found: re.Match[str]) -> int:
    return int(re.sub(r"\A(?:[eE]| ?[×x] ?10\^?)", "", found["exponent"] or "0").translate(_PLAIN))


def _leeway(found: re.Match[str], size: float, before: str) -> tuple[float, float]:
    """What rounds to the figure as it is written."""
    whole, _, decimals = found["digits"].translate(_PLAIN).partition(".")
    step = 10.0 ** min(300, _power(found) - len(decimals))
    is_above, is_below = bool(_ABOVE.search(before)), bool(_BELOW.search(before))
    if not decimals and size and (size >= 100 or is_above or is_below or _HEDGE.search(before)):
        # Its zeros may be rounding, though 1,000 does not stand for 1,400.
        most = 0.1 if is_above or is_below or _HEDGE.search(before) else 0.02
        step = max(step, min(step * 10 ** (len(whole) - len(whole.rstrip("0"))), size * most))
    if is_below and size in _SIGNIFICANCE_LEVELS:
        return 0, size
    # A little more than half a step, so that a half rounds either way.
    return size - step * (1 if is_below else 0.5001), size + step * (1 if is_above else 0.5001)


def _scales(after: str) -> tuple[float, ...]:
    """By what the figure may have been divided, going by the unit that follows it."""
    if _PERCENT.match(after):
        return 1, 0.01
    word = re.match(r"\**\s?([^\W\d]*)", after)
    unit = word[1] if word else ""
    multiplier = (_MULTIPLIERS[unit], _MULTIPLIERS[unit] / 1e3) if unit in _MULTIPLIERS else ()
    return 1, *multiplier, *next((scales for pattern, scales in _UNITS if pattern.fullmatch(unit)), ())
