"""Decides what a column of text holds, by trying each way to read it."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

import duckdb

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.findings import code
from jupyter_orion.profiling.source import literal

Kind = Literal["number", "date", "text"]

MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "\\N")
NO_NUMBER = (*dict.fromkeys(marker.lower() for marker in MISSING), "none", "nat", "-", "–", "—", "--", "?", ".")
ENOUGH = 0.8
"""The share of a column's values that must parse as a type for the column to get that type."""

_GAP = "[ \u00a0\u202f'’]"
_FULL_WIDTH = "".join(chr(ord(character) + 0xFEE0) for character in "0123456789.,-")
_UNIT = re.compile(
    r"[-+]?([$€£¥₹])\s?-?[\d.,\s]*\d|[-+]?[\d.,\s]*\d\s?([%€£$°]\w?|\s[^\W\d][^\s\d]{0,5}|kg|[mck]m|m[gls])"
)
_NUMERIC = r"\W{0,3}\d.*|[-+]?(?i:inf).*"
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%d-%b-%y", "%d-%b-%Y")


@dataclass(frozen=True)
class ColumnType:
    """A column's type, with the SQL that converts its text and any note or doubt to report about that."""

    kind: Kind
    sql: str
    """A SQL expression in which {0} stands for the raw text. It gives NULL for a value that does not parse."""
    note: str = ""
    doubt: str = ""


def _text(missing: tuple[str, ...] = MISSING, doubt: str = "") -> ColumnType:
    markers = ", ".join(map(literal, missing))
    return ColumnType("text", f"CASE WHEN trim({{0}}) NOT IN ({markers}) THEN trim({{0}}) END", doubt=doubt)


def _number(decimal: str, unit: str = "") -> str:
    grouping = "," if decimal == "." else "."
    bare = f"trim(translate(replace({{0}}, {literal(unit)}, ''), '−{_FULL_WIDTH}', '-0123456789.,-'))"
    gap = f"([{grouping}]|{_GAP})"
    shape = rf"[-+]?(\d*|[1-9]\d{{0,2}}({gap}\d{{2,3}})*{gap}\d{{3}})([{decimal}]\d+)?([eE][-+]?\d+)?"
    digits = f"replace(regexp_replace({bare}, {literal(gap)}, '', 'g'), ',', '.')"
    dressed = f"CASE WHEN regexp_full_match({bare}, {literal(shape)}) THEN try_cast({digits} AS DOUBLE) END"
    # Most numbers are plain, and never reach the slow expression.
    number = f"coalesce(try_cast({{0}} AS DOUBLE), {dressed})" if decimal == "." else dressed
    return f"CASE WHEN {{0}} < '00' OR {{0}} >= '0:' THEN {number} END"  # 007 is a code, not a number.


def _dates(*days: str) -> str:
    formats = ", ".join(literal(day + time) for day in days for time in _TIMES)
    return f"try_strptime(trim({{0}}), [{formats}])"


def _ordered(first: str, second: str) -> str:
    return _dates(*(f"%{first}{mark}%{second}{mark}%{year}" for mark in "/.-" for year in "yY"))


_YEAR_FIRST = "try_cast({0} AS TIMESTAMP)"
_WITH_ZONE = "try_cast({0} AS TIMESTAMPTZ)::TIMESTAMP"
_DAY_FIRST, _MONTH_FIRST = _ordered("d", "m"), _ordered("m", "d")


def applied(sql: str, column: str) -> str:
    return sql.replace("{0}", column)


class TypeInferrer:
    """Infers the types of text columns. `decimal` and `dates` decide the cases where the values are ambiguous."""

    def __init__(self, database: duckdb.DuckDBPyConnection, decimal: str, dates: str) -> None:
        if decimal not in ("", ".", ","):
            raise UnreadableFile(f'decimal must be "." or ",", not {decimal!r}.')
        if dates not in ("", "day-first", "month-first"):
            raise UnreadableFile(f"dates must be day-first or month-first, not {dates!r}.")
        self._database = database
        self._decimal = decimal
        self._marks: set[str] = set()
        self._dates = dates

    def choose(self, columns: dict[str, Counter[str]], delimiter: str) -> dict[str, ColumnType]:
        """Choose a type for each column, given its trimmed values with their counts."""
        values = {
            name: Counter({v: n for v, n in counts.items() if v.lower() not in NO_NUMBER})
            for name, counts in columns.items()
        }
        self._marks |= {_decimal_shown_by(counts) for counts in values.values()} - {""}
        return {
            name: self._number(counts, delimiter) or self._date(counts) or _text_reading(counts)
            for name, counts in values.items()
        }

    def _decimal_of(self, counts: Counter[str], delimiter: str) -> tuple[str, bool]:
        """Return a column's decimal mark, and whether it is certain.

        A decimal comma in other columns is applied to this one only if the file is delimited by semicolons.
        """
        if known := _decimal_shown_by(counts) or self._decimal:
            return known, True
        if delimiter == ";" and "," in self._marks:
            return ",", "." not in self._marks
        has_comma = any("," in value for value in counts)
        return ".", self._marks == {"."} if has_comma else "," not in self._marks

    def _number(self, counts: Counter[str], delimiter: str) -> ColumnType | None:
        # Zip codes, ids too long for a float, and 1_1 are labels.
        if not _mostly(counts, _NUMERIC) or any(re.fullmatch(r"0\d+|\d{16,}|\d+(_\d+)+", value) for value in counts):
            return None
        decimal, is_sure = self._decimal_of(counts, delimiter)
        units = Counter("".join(match.groups("")).strip() for value in counts if (match := _UNIT.fullmatch(value)))
        unit = next(iter(units)) if len(units) == 1 else ""
        sql = _number(decimal, unit)
        if self._fit(sql, counts) < ENOUGH:
            return None
        note = (
            f"read as numbers without their {code(unit)}"
            if unit
            else "read with a decimal comma"
            if decimal == ","
            else ""
        )
        if not is_sure and (example := next((v for v in counts if re.search(r"\d[.,]\d{3}\b", v)), None)):
            other = "," if decimal == "." else "."
            how = "read as thousands" if other in example else "read as decimals"
            return ColumnType(
                "number", sql, note, f'has values like {code(example)}, {how}. If not, add `decimal="{other}"`.'
            )
        return ColumnType("number", sql, note)

    def _date(self, counts: Counter[str]) -> ColumnType | None:
        if _mostly(counts, r"\d{4}([-/])\d\d?\1\d\d?([T ].*)?"):
            has_zone = any(re.search(r":\d\d(\.\d+)? ?[-+]\d\d", value) for value in counts)
            candidates = [
                ColumnType("date", _WITH_ZONE, "read in UTC") if has_zone else ColumnType("date", _YEAR_FIRST)
            ]
        elif _mostly(counts, r"\d\d?([-/.])\d\d?\1\d\d(\d\d)?( .*)?"):
            orders = {"day-first": _DAY_FIRST, "month-first": _MONTH_FIRST}
            candidates = [ColumnType("date", sql, f"read as {order} dates") for order, sql in orders.items()]
            if any(re.fullmatch(r"\d\d?\W\d\d?\W\d\d( .*)?", value) for value in counts):
                candidates = [
                    replace(column_type, note=f"{column_type.note}, with years from 1969 to 2068")
                    for column_type in candidates
                ]
        elif _mostly(counts, r"(\d\d?[ -])?[A-Za-z]{3,9}[ -]\d.*"):
            candidates = [ColumnType("date", _dates(*_NAMED_MONTHS))]
        else:
            return None
        fits = [self._fit(column_type.sql, counts) for column_type in candidates]
        if max(fits) < ENOUGH:
            return None
        if fits.count(max(fits)) > 1:
            if self._dates:
                return next(column_type for column_type in candidates if self._dates in column_type.note)
            fix = "Add `dates=day-first` or `dates=month-first`."
            example = code(next(iter(counts)))
            return _text(doubt=f"is kept as text: {example} could be either way round. {fix}")
        return candidates[fits.index(max(fits))]

    def _fit(self, sql: str, counts: Counter[str]) -> float:
        values = literal("\x1f".join(value.replace("\x1f", " ").replace("\0", " ") for value in counts))
        query = f"SELECT {applied(sql, 'v')} IS NOT NULL FROM (SELECT unnest(string_split({values}, chr(31))) AS v)"
        fits = self._database.sql(query).fetchall()
        return sum(count for count, (fit,) in zip(counts.values(), fits, strict=True) if fit) / counts.total()


def _text_reading(counts: Counter[str]) -> ColumnType:
    """Return the type for a text column. Among two-letter codes, NA is a value (Namibia) and is not missing."""
    are_codes = len(counts) > 1 and all(re.fullmatch("[A-Z]{2}", value) for value in counts)
    return _text(tuple(marker for marker in MISSING if marker != "NA" or not are_codes))


def _mostly(counts: Counter[str], pattern: str) -> bool:
    matches = re.compile(pattern).fullmatch
    return bool(counts) and sum(count for value, count in counts.items() if matches(value)) >= ENOUGH * counts.total()


def _decimal_shown_by(counts: Counter[str]) -> str:
    """The decimal mark that a column's values prove, if they prove one."""
    text = "\n".join(counts)
    votes = {mark: len(_proof_of(mark, other).findall(text)) for mark, other in (".,", ",.")}
    return max(votes, key=votes.__getitem__) if any(votes.values()) and _mostly(counts, _NUMERIC) else ""


def _proof_of(mark: str, other: str) -> re.Pattern[str]:
    proofs = (
        rf"\d*[{mark}](?:\d\d?|\d{{4,}})",  # 12,5
        rf"(?:0|\d{{4,}})[{mark}]\d+",  # 0,125
        rf"\d+(?:(?:[{other}]|{_GAP})\d{{3}})+[{mark}]\d+",  # 1.234,567
        rf"\d+(?:[{other}]\d{{3}}){{2,}}",  # 1.234.567
    )
    return re.compile(rf"^[^\w\n]{{0,3}}(?:{'|'.join(proofs)})(?: ?[^\d\s.,]{{1,6}})?$", re.MULTILINE)
