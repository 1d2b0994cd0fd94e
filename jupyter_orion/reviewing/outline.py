"""Finds a paper's abstract and the headings of its main sections."""

import re
from collections import Counter
from dataclasses import dataclass

from jupyter_orion.reviewing.pdf import Line

_KINDS = {
    "references": r"references(?: and notes| cited)?$|bibliography$|(?:literature|works) cited$",
    "introduction": r"introduction|background|related work",
    "methods": r"method(?:s|ology)?|approach|experimental(?: section| procedures| set-?up| design|$)",
    "results": r"results?|experiments?|evaluation|findings",
    "discussion": r"discussions?|limitations",
    "conclusion": r"conclusions?|concluding remarks|interpretation$",
}
_HEADING = re.compile(
    r"(?:(?P<number>\d\d?|[IVX]{1,4})(?:\. ?| \| | ))?\W{0,2}(?P<title>[A-Z][^.;=]{3,80}?)"
    r"(?(number)(?:\. [A-Z].*)?)[.:]?"  # Some journals run the text on after a numbered heading.
)
_LEAD = r"(?:(?:[\w,]+ ){0,3}(?:and|&) |\w+ |STAR\W*)?"  # As in "Materials and methods" or "Experimental results".
_ROMAN = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII")
_ABSTRACT = re.compile(
    r"(?:\d\.? )?(?:(?i:a ?b ?s ?t ?r ?a ?c ?t)(?:$| ?[.:—–|-]+ ?| (?=[A-Z]))|(?:Summary|SUMMARY):?$)"
)
_AFTER_ABSTRACT = re.compile(r"(?i)key ?words?\b|index terms|ccs concepts|categories and subject|©|copyright\b")
_FRONT_PAGES = 3  # A cover sheet or a page of highlights may come before the abstract.
_LONGEST_ABSTRACT_PART = 350  # In words.


type _Style = tuple[float, str, bool]  # The size, the font, and whether it is in capitals.


@dataclass(frozen=True)
class Outline:
    sections: list[tuple[str, int]]
    """Each heading, in the paper's own words, and its page."""
    abstract: str


@dataclass(frozen=True)
class _Heading:
    index: int
    line: Line
    title: str
    kind: str | None
    """None for a numbered line that is not worded like a usual section."""
    number: int | None

    @property
    def style(self) -> _Style:
        return self.line.size, self.line.font, self.title.isupper()


def outline_of(lines: list[Line]) -> Outline:
    candidates = [heading for index, line in enumerate(lines) if (heading := _heading(index, line))]
    labels = _abstract_labels([heading for heading in candidates if heading.kind], lines)
    body = _body_style(lines)
    headings = _top_level([heading for heading in candidates if heading not in labels], body)
    sections = {}
    abstract = ""
    if (start := _abstract_start(lines)) is not None:
        sections["Abstract"] = lines[start].page
        end = next((heading.index for heading in headings if heading.index > start), len(lines))
        abstract = _abstract(lines[start:end])
    for heading in headings:
        title = heading.title if heading.style == body else _whole_title(heading, lines)
        sections.setdefault(title.capitalize() if title.isupper() else title, heading.line.page)
    return Outline(list(sections.items()), abstract)


def _heading(index: int, line: Line) -> _Heading | None:
    """Return the line as a heading, if it is numbered like one or worded like that of a usual section."""
    if not (match := _HEADING.fullmatch(line.text)):
        return None
    title, digits = match["title"].strip(), match["number"] or ""
    number = int(digits) if digits.isdigit() else _ROMAN.index(digits) + 1 if digits in _ROMAN else None
    kind = None
    if len(title.split()) <= 6 and not re.search(r"[\d:()]", title):
        kind = next((kind for kind, words in _KINDS.items() if re.match(rf"(?i){_LEAD}(?:{words})\b", title)), None)
    return _Heading(index, line, title, kind, number) if kind or number else None


def _whole_title(heading: _Heading, lines: list[Line]) -> str:
    """Return a heading's title, with the rest of it if it runs over to a second line."""
    title = heading.title
    is_unfinished = title.lower().endswith((" and", " &", " of", " for", " in", " with", " the", " to"))
    for line in lines[heading.index + 1 : heading.index + 2]:
        is_alike = (line.size, line.font, line.text.isupper()) == heading.style
        is_rest = is_unfinished or line.text[0].islower() or len(title) > max(25, len(line.text))
        if is_alike and is_rest and line.text[0].isalpha():
            title += f" {line.text}"
    return title


def _abstract_labels(headings: list[_Heading], lines: list[Line]) -> list[_Heading]:
    """Return the labels of a structured abstract: a run of short parts at the front, before the paper starts over."""
    run: list[_Heading] = []
    for position, heading in enumerate(headings):
        if heading.line.page > _FRONT_PAGES:
            break
        if (
            run
            and sum(len(line.text.split()) for line in lines[run[-1].index : heading.index]) > _LONGEST_ABSTRACT_PART
        ):
            run = []
        run.append(heading)
        following = headings[position + 1 :]
        starts_over = bool(following) and following[0].kind in ("introduction", "methods")
        has_body = any(other.kind == "results" for other in following)
        if len(run) > 1 and (
            (heading.kind == "conclusion" and (has_body or starts_over))
            or (heading.kind in ("results", "discussion") and has_body and starts_over)
        ):
            return run
    return []


def _body_style(lines: list[Line]) -> _Style:
    usage: Counter[_Style] = Counter()
    for line in lines:
        usage[line.size, line.font, False] += len(line.text)
    return usage.most_common(1)[0][0]


def _top_level(headings: list[_Heading], body: _Style) -> list[_Heading]:
    """Keep the headings of the main sections, and drop subsections, table cells and stray lines of text."""
    alike = _in_main_style([heading for heading in headings if heading.kind != "references"], body)
    usual = [heading for heading in alike if heading.kind]
    is_numbered = sum(heading.number is not None for heading in usual) > len(usual) / 2
    main = []
    last = 0
    for heading in alike:
        stands_out = heading.style != body
        if heading.number:
            is_main = bool(heading.kind) or (is_numbered and stands_out and last < heading.number <= last + 2)
        elif is_numbered:
            is_main = stands_out and heading.kind == "conclusion"
        else:
            is_main = stands_out or len(heading.title.split()) <= 3
        if is_main:
            main.append(heading)
            last = heading.number or last
    # A table's column may be headed "References" too, but in smaller type.
    references = sorted((h for h in headings if h.kind == "references"), key=lambda h: -h.line.size)
    return sorted(main + references[:1], key=lambda heading: heading.index)


def _in_main_style(headings: list[_Heading], body: _Style) -> list[_Heading]:
    """Return the headings in the style that the most kinds of usual section share, or the largest such style."""
    kinds: dict[_Style, set[str]] = {}
    for heading in headings:
        if heading.kind and (heading.line.size > 0.9 * body[0] or heading.title.isupper()):
            kinds.setdefault(heading.style, set()).add(heading.kind)
    style = max(kinds, key=lambda style: (len(kinds[style]) / (2 if style == body else 1), style), default=body)
    size, font, is_upper = style
    alike = (heading for heading in headings if heading.line.font == font and abs(heading.line.size - size) < 0.3)
    return [heading for heading in alike if heading.title.isupper() or not is_upper]


def _abstract_start(lines: list[Line]) -> int | None:
    front = [(index, line.text) for index, line in enumerate(lines) if line.page <= _FRONT_PAGES]
    return next((index for index, text in front if _ABSTRACT.match(text)), None)


def _abstract(lines: list[Line]) -> str:
    """Join the lines from an abstract's heading up to its keywords."""
    texts = [_ABSTRACT.sub("", lines[0].text, count=1)]
    for line in lines[1:]:
        if _AFTER_ABSTRACT.match(line.text):
            break
        texts.append(line.text)
    return " ".join(texts).strip()
