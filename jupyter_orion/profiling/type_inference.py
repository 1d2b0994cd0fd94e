"""Decides what a column of text holds, by trying each way to read it."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal

from jupyter_orion.findings import code
from jupyter_orion.profiling.source import Database, Options, TableSource, check_name, literal

Kind = Literal["number", "date", "text"]

MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "\\N")
_PLACEHOLDERS = ("none", "nat", "-", "–", "—", "--", "?", ".", "..", "...", ":")
NO_NUMBER = (*dict.fromkeys(marker.lower() for marker in MISSING), *_PLACEHOLDERS)
ENOUGH = 0.8
"""The share of a column's values that must parse as a type for the column to get that type."""

_GAP = "[ \u00a0\u202f'’]"
_FULL_WIDTH = "".join(chr(ord(character) + 0xFEE0) for character in "0123456789.,-")
_UNIT = re.compile(
    r"[-+]?([$€£¥₹])\s?-?[\d.,\s]*\d|[-+]?[\d.,\s]*\d\s?([%€£$°]\w?|\s[^\W\d][^\s\d]{0,5}|kg|[mck]m|m[gls])"
)
_NUMERIC = r"\W{0,3}\d.*|[-+]?(?i:inf).*"
_BARE = r"[-+(]?[\d., ]*[1-9][\d., ]*\)?"
_EITHER_WAY = r"\D*[1-9]\d?\d?[{}]\d\d\d\D*"  # 1.234, whose mark could stand for thousands or for decimals
_OTHER = {".": ",", ",": "."}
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


def _number(decimal: str, unit: str) -> str:
    bare = f"trim(translate(replace({{0}}, {literal(unit)}, ''), '−{_FULL_WIDTH}', '-0123456789.,-'))"
    bare = rf"regexp_replace({bare}, '^\( *(.*?) *\)$', '-\1')"
    gap = f"([{_OTHER[decimal]}]|{_GAP})"
    shape = rf"[-+]?(\d*|[1-9]\d{{0,2}}({gap}\d{{2,3}})*{gap}\d{{3}})([{decimal}]\d+)?([eE][-+]?\d+)?"
    digits = f"replace(regexp_replace({bare}, {literal(gap)}, '', 'g'), ',', '.')"
    dressed = f"CASE WHEN regexp_full_match({bare}, {literal(shape)}) THEN try_cast({digits} AS DOUBLE) END"
    # Most numbers are plain, and never reach the slow expression.
    return f"coalesce(try_cast({{0}} AS DOUBLE), {dressed})" if decimal == "." else dressed


def _dates(*days: str) -> str:
    formats = ", ".join(literal(day + time) for day in days for time in _TIMES)
    return f"try_strptime(trim({{0}}), [{formats}])"


_YEAR_FIRST = ColumnType("date", "try_cast({0} AS TIMESTAMP)")
_WITH_ZONE = "try_cast({0} AS TIMESTAMPTZ)::TIMESTAMP"
_ORDERS = {
    order: _dates(*(f"%{first}{mark}%{second}{mark}%{year}" for mark in "/.-" for year in "yY"))
    for order, (first, second) in {"day-first": ("d", "m"), "month-first": ("m", "d")}.items()
}


def applied(sql: str, column: str) -> str:
    return sql.replace("{0}", column)


class TypeInferrer:
    """Infers the types of a source's text columns."""

    def __init__(self, database: Database, options: Options, source: TableSource):
        self._database, self._options, self._delimiter = database, options, source.delimiter
        for name in (numbers := [name.strip() for name in options.numbers.split(",") if name.strip()]):
            check_name(name, source.names, "The table has no column")
        self._numbers = {f"c{source.names.index(name)}" for name in numbers}
        self._texts = {f"c{source.names.index(name)}" for name in source.declared_text} - self._numbers
        self._marks: set[str] = set()

    def choose(self, columns: dict[str, Counter[str]]) -> dict[str, ColumnType]:
        """Choose a type for each column, given its trimmed values with their counts."""
        values = {name: Counter({v: c[v] for v in c if v.lower() not in NO_NUMBER}) for name, c in columns.items()}
        shown = {name: _decimal_shown_by(counts) for name, counts in values.items() if _mostly(counts, _NUMERIC)}
        self._marks |= set(shown.values()) - {""}
        numbers = {name: self._number(values[name], mark, name in self._numbers) for name, mark in shown.items()}
        as_declared = replace(_text(), note="kept as text, as declared. For numbers, add `numbers=COLUMN`")
        numbers |= {name: as_declared for name in self._texts if numbers.get(name)}
        return {name: numbers.get(name) or self._date(v) or _text_reading(v) for name, v in values.items()}

    def _decimal(self, counts: Counter[str], shown: str) -> tuple[str, str, str]:
        """Return a column's decimal mark, the marks that it leaves open, and what to do about them if in doubt."""
        if self._options.decimal:
            return shown or self._options.decimal, "", ""
        # Rows from several sources may differ in their marks, so 2.5 does not settle 1,250 as 1,234.5 does.
        mixed = f'If so, add `decimal="{shown or "."}"`. If files differ in their marks, narrow `path` to one kind.'
        if len(self._delimiter) > 1:
            return shown or ".", ".,", mixed
        if shown:
            return shown, "" if _first(counts, r".*\d[.,]\d{3}[.,]\d.*") else _OTHER[shown], mixed
        # Whole measurements are the size of the others. Counts below 1.000 seem far larger than those above.
        whole, dotted = ([float(v) for v in counts if re.fullmatch(p, v)] for p in (r"[1-9]\d*", r"\d+\.\d+"))
        if self._delimiter == ";" and _first(counts, _EITHER_WAY.format(".,")):  # Semicolons go with decimal commas.
            decimal, is_sure = "." if self._marks == {"."} else ",", self._marks == {","}
        elif whole and dotted:
            decimal, is_sure = "," if max(whole) >= 100 and median(whole) > 3 * median(dotted) else ".", False
        else:
            decimal, is_sure = ".", self._marks == {"."}
        return decimal, ".,", "" if is_sure else f'If not, add `decimal="{_OTHER[decimal]}"`.'

    def _number(self, counts: Counter[str], shown: str, is_forced: bool) -> ColumnType | None:
        # Zip codes, ids too long for a float, 1_1, and a column that is all in brackets are labels.
        is_label = re.compile(r"0\d+|\d{16,}|\d+(_\d+)+").fullmatch
        if not is_forced and (any(map(is_label, counts)) or all(re.fullmatch(r"\(\d+\)", value) for value in counts)):
            return None
        decimal, unsettled, fix = self._decimal(counts, shown)
        dressed = (_UNIT.fullmatch(value.replace("(", "").replace(")", "")) for value in counts)
        units = {"".join(match.groups("")).strip() for match in dressed if match}
        unit = units.pop() if len(units) == 1 else ""
        has_codes = not (is_forced or shown or any(re.search(r"[eE][-+]", value) for value in counts))
        sql, plain = _number(decimal, unit), rf"-?[0-9]+([{decimal}][0-9]+)?"
        if not _mostly(counts, plain) and self._fit(sql, counts) < ENOUGH:  # Plain numbers need no query.
            return None
        # K, CR or % on only some values sets them apart from the rest. A currency is often written only once.
        must_have_unit = unit not in ("", *"$€£¥₹") and not is_forced
        if must_have_unit and _first(counts, _BARE):
            doubt = f"values with and without {code(unit)} may not be alike. To drop it, add `numbers=COLUMN`."
            rest = self._number(Counter({v: n for v, n in counts.items() if unit not in v}), shown, is_forced)
            if rest and self._fit(rest.sql, counts) >= ENOUGH:
                return replace(rest, doubt=f"{rest.doubt} {doubt}".strip())
            return _text(doubt=f"kept as text, as {doubt}")
        code_shape = r"\d+[eE]\d+" if _mostly(counts, r"\d+e\d+") else r"\d+E\d+"
        # Versions have both 3.1 and 3.10, but no 3.05.
        may_be_versions = not is_forced and not _first(counts, r"\d+\.(0\d|\d{3,})")
        twins = (v for v in counts if may_be_versions and re.fullmatch(r"\d+\.[1-9]0", v) and v[:-1] in counts)
        if example := (has_codes and _first(counts, code_shape)) or next(twins, ""):
            return _text(doubt=f"kept as text, as {code(example)} looks like a code. If not, add `numbers=COLUMN`.")
        ways = [f"without their {code(unit)}"] * bool(unit) + ["with a decimal comma"] * (decimal == ",")
        ways += ["with brackets as negatives"] * any(value.endswith(")") for value in counts)
        note = f"read as numbers {', '.join(ways)}" if ways else ""
        # What would change this reading must fail to parse further down the file, so that it is looked at again.
        surprises = ["false" if is_forced else "{0} >= '00' AND {0} < '0:'"]
        surprises += [_has("E", r"\d+E\d+")] * has_codes + [_has("", _BARE)] * must_have_unit
        example = unsettled and _first(counts, _EITHER_WAY.format(unsettled))
        surprises += [_has(mark, _EITHER_WAY.format(mark)) for mark in unsettled if not example]
        how = "decimals" if decimal in example else "thousands"
        doubt = f"values like {code(example)} are read as {how}. {fix}" if example and fix else ""
        return ColumnType("number", f"if({' OR '.join(surprises)}, NULL, {sql})", note, doubt)

    def _date(self, counts: Counter[str]) -> ColumnType | None:
        if _mostly(counts, r"\d{4}([-/])\d\d?\1\d\d?([T ].*)?"):
            has_zone = any(re.search(r":\d\d(\.\d+)? ?[-+]\d\d", value) for value in counts)
            candidates = [ColumnType("date", _WITH_ZONE, "read in UTC") if has_zone else _YEAR_FIRST]
        elif _mostly(counts, r"\d\d?([-/.])\d\d?\1\d\d(\d\d)?( .*)?"):
            candidates = [ColumnType("date", sql, f"read as {order} dates") for order, sql in _ORDERS.items()]
            if any(re.fullmatch(r"\d\d?\W\d\d?\W\d\d( .*)?", value) for value in counts):
                candidates = [replace(one, note=f"{one.note}, with years from 1969 to 2068") for one in candidates]
        elif _mostly(counts, r"(\d\d?[ -])?[A-Za-z]{3,9}[ -]\d.*"):
            candidates = [ColumnType("date", _dates(*_NAMED_MONTHS))]
        else:
            return None
        fits = [self._fit(column_type.sql, counts) for column_type in candidates]
        if max(fits) < ENOUGH:
            return None
        if fits.count(max(fits)) > 1:
            if self._options.dates:
                return next(column_type for column_type in candidates if self._options.dates in column_type.note)
            fix = "Add `dates=day-first` or `dates=month-first`."
            return _text(doubt=f"kept as text, as {code(next(iter(counts)))} could be either way round. {fix}")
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


def _has(part: str, pattern: str) -> str:
    """SQL that tests a value against a pattern, which is slow, only if the value contains `part`."""
    return f"if(contains({{0}}, {literal(part)}), regexp_full_match({{0}}, {literal(pattern)}), false)"


def _first(counts: Counter[str], pattern: str) -> str:
    return next(filter(re.compile(pattern).fullmatch, counts), "")


def _mostly(counts: Counter[str], pattern: str) -> bool:
    matches = re.compile(pattern).fullmatch
    return bool(counts) and sum(count for value, count in counts.items() if matches(value)) >= ENOUGH * counts.total()


def _decimal_shown_by(counts: Counter[str]) -> str:
    """The decimal mark that a column's values prove, if they prove one."""
    text = "\n".join(counts)
    votes = {mark: len(_proof_of(mark, other).findall(text)) for mark, other in (".,", ",.")}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else ""


def _proof_of(mark: str, other: str) -> re.Pattern[str]:
    proofs = (
        rf"\d*[{mark}](?:\d\d?|\d{{4,}})",  # 12,5
        rf"(?:0?|\d{{4,}})[{mark}]\d+|\d[{mark}]\d+[eE][-+]?\d+",  # 0,125 or 1,125e3
        rf"\d+(?:(?:[{other}]|{_GAP})\d{{3}})+[{mark}]\d+",  # 1.234,567
        rf"\d+(?:[{other}]\d{{3}}){{2,}}",  # 1.234.567
    )
    return re.compile(rf"^[^\w\n]{{0,3}}(?:{'|'.join(proofs)})(?: ?[^\d\s.,]{{1,6}})?$", re.MULTILINE)
