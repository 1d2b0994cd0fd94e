"""Reviews what can be checked in a paper without understanding it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.findings import Finding, code, ranked
from jupyter_orion.reviewing.outline import outline_of
from jupyter_orion.reviewing.pdf import Line, read_pages
from jupyter_orion.utils.text import block_quote, escape_markdown, listed, plural, shorten

_FUNDER = (
    r"(?:grants?|awards?|fellowships?|scholarships?|foundation|council|ministry|institutes?|(?-i:N[SI][FH]|DARPA))"
)
_INTERESTS = (
    r"(?:(?:conflicts?|declarations?)[ -]of[ -](?:competing |conflicting )?|competing (?:financial )?)interests?"
)
# Papers word these in too many ways for a missing match to mean anything. Each subject's surest pattern comes first.
_STATEMENTS = {
    "Limitations": (
        r"(?:study|work|analysis|approach|trial) (?:also )?ha[sd] (?:\w+ ){0,3}limitations?|threats to validity"
        r"|limitations? (?:of|to|in) (?:this|our|the (?:present|current)) \w+|(?:study|strengths and) limitations",
        r"(?-i:(?<![Tt]he )(?<![Ss]ee )Limitations\b)|\b(?:one|another|main|first) limitation\b"
        r"|(?:\b(?:are|were) (?:also |several |some |a few )+|(?:context|light) of (?:its|their|some) )limitations",
    ),
    "Uncertainty": (
        r"(?:confidence|credible) intervals?|\b9\d ?% (?-i:CI)|standard deviations?|error bars?"
        r"|standard error(?:s\b|(?= of | \())",
        r"(?:(?<=[(\[])|(?<=[,;] ))(?-i:SD|SEM|IQR)[ =:,]+\d[\d.]*|\d[\d.]* ?± ?\d[\d.]*",
    ),
    "Data or code": (
        r"availability of (?:data|code)"
        r"|\b(?:data|code|software) (?:and \w+ )?(?:availability|accessibility|sharing statement)",
        r"\b(?:data(?:sets?)?|code|software) (?:[\w,]+ ){0,12}?(?:is|are|be|been) (?:\w+ ){0,2}"
        r"(?:available|deposited) (?:at|from|(?:up)?on (?:\w+ )?request)\b",
    ),
    "Funding": (
        r"\b(?:work|research|study|project|paper) (?:\w+ ){0,3}(?:funded|financed|sponsored|supported) "
        r"(?:in part )?(?:by|through) (?=(?:the |an? )?(?-i:[A-Z])|[^.]{0,60}" + _FUNDER + ")",
        r"(?-i:(?<!Research )\b(?:Funding|FUNDING)(?=:| [A-Z]))",
        r"financial support (?:from|of|by|for)"
        rf"|\b(?:supported|support|funded|funding) (?:in part )?(?:by|from) [^.]{{0,80}}?\b{_FUNDER}\b"
        r"|\bno (?:\w+ )?(?:funding|grant)\b",
    ),
    "Competing interests": (
        rf"(?-i:(?=[CD])){_INTERESTS}",
        rf"\b(?:no|not have an?y?|declares?) (?:\w+ ){{0,3}}{_INTERESTS}",
    ),
}
_P_VALUE = re.compile(r"\b[pP](?:[ -]?values?)? ?([<=>≤]) ?(0?\.\d+)(?![\d.]* ?[eE×x] ?[-−\d])")
_TESTING = re.compile(r"(?i)statistical(?:ly)? significan|\bp[ -]?values?\b|\bp ?< ?0?\.0")
_CORRECTION = re.compile(
    r"(?i)bonferr|\bholm|[sš]id[aá]k|tukey|\bdunn|scheff|hochberg|benjamini|keuls|false.?discovery|\bF(?:DR|WE)"
    r"|family.?wise|multiplicity|multiple.{0,30}(?:compar|test|hypothes)|post.?hoc|\bq.?value|\bp.?adj"
    r"|(?:adjust|correct)\w* (?:\w+ )?(?:p\b|alpha|\u03b1|signific)|\bcorrected|type (?:I|1) error|genome.?wide"
)
_FLOATS = {"Figure": r"Fig(?:ure)?s?\.?", "Table": r"Tab(?:les?|s?\.)"}
# One number or several, as in "Figures 1a, 2 and 4-6".
_NUMBERS = r"\d\d?(?:[a-z(), ]{0,6}?(?:,|;|and|or|&|[–-]|to|through) ?\(?\d\d?)*"
_UNRESOLVED = re.compile(
    r"\b(?:Fig(?:ure|\.)|Table|Section|Eq(?:uation|\.)) ?\(?\?\?|Error! Reference source not found"
)
_SAMPLE_SIZE = re.compile(r"\b[nN] ?= ?(\d+)(?![.,]?\d| \d{3}\b)")


@dataclass(frozen=True)
class Paper:
    name: str
    pages: list[list[Line]]

    @property
    def text(self) -> str:
        return "\n".join(
            "\n".join([f"[page {number}]", *(line.text for line in page)]) for number, page in enumerate(self.pages, 1)
        )

    @property
    def lines(self) -> list[Line]:
        return [line for page in self.pages for line in page]

    @property
    def is_all_text(self) -> bool:
        """Whether every page has text, so that what the text lacks the paper lacks."""
        return all(self.pages)

    @cached_property
    def _running_text(self) -> list[str]:
        return [
            re.sub(r"(?<=[a-z]) ?[-\u2010] (?=[a-z])", "", " ".join(line.text for line in page)) for page in self.pages
        ]

    def find(self, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        """Yield each match with its page, reading across line breaks and the hyphens at them."""
        return ((n, match) for n, page in enumerate(self._running_text, 1) for match in pattern.finditer(page))


def read_paper(path: str) -> Paper:
    if not path:
        raise UnreadableFile("Name the PDF to review, as in /paper-reviewer paper.pdf.")
    pages = read_pages(path)
    if not any(pages):
        raise UnreadableFile(f"{path} has no text, as with a scan. Run it through OCR first.")
    return Paper(Path(path).name, pages)


def review_paper(paper: Paper) -> str:
    outline = outline_of(paper.lines)
    words = sum(len(line.text.split()) for line in paper.lines)
    blank = [str(number) for number, page in enumerate(paper.pages, 1) if not page]
    sections = ", ".join(f"{escape_markdown(title)} (p. {page})" for title, page in outline.sections)
    statements = "\n".join(_statements(paper))
    found = [*_statistics(paper), *_loose_references(paper)]
    parts = [
        f"{code(paper.name, 100)} has {plural(len(paper.pages), 'page')} and about {plural(words, 'word')}.",
        f"No text can be read on p. {listed(blank)}. If that is a scan, run it through OCR." if blank else "",
        sections and f"Sections include: {sections}.",
        outline.abstract and block_quote(shorten(outline.abstract, 700)),
        statements and f"### Where it speaks of\n\n{statements}",
        "### Checks of the wording",
        ranked(found, most=20) if found or paper.is_all_text else "No finding in the pages that have text.",
        "These checks match patterns in the text. Figures, equations and the soundness of the argument take a reader.",
    ]
    return "\n\n".join(filter(None, parts))


def _quoted(page: int, match: re.Match[str]) -> str:
    return f"{code(match[0], 100)} (p. {page})"


def _statements(paper: Paper) -> Iterator[str]:
    for subject, patterns in _STATEMENTS.items():
        if found := next((hit for pattern in patterns for hit in paper.find(re.compile(pattern, re.IGNORECASE))), None):
            yield f"- {subject}: {_quoted(*found)}"


def _statistics(paper: Paper) -> Iterator[Finding]:
    # Where nothing is tested, p and n are more often a probability and a dimension.
    has_tests = any(paper.find(_TESTING))
    p_values = [
        (_quoted(page, match), match[1], float(match[2]))
        for page, match in paper.find(_P_VALUE)
        if has_tests or re.search(r"\.\d{3}", match[2])
    ]
    if impossible := [shown for shown, sign, p in p_values if p == 0 and sign != ">"]:
        yield Finding(80, f"A p-value cannot be 0: {listed(impossible)}.")
    if marginal := [shown for shown, sign, p in p_values if sign == "=" and 0.04 <= p <= 0.06 and p != 0.05]:
        yield Finding(58, f"Close to the 0.05 threshold: {listed(marginal)}.")
    if paper.is_all_text and sum(sign == "=" for _, sign, _ in p_values) >= 10 and not any(paper.find(_CORRECTION)):
        yield Finding(62, "Ten or more p-values are given, and the text names no usual correction for multiple tests.")
    small = [_quoted(page, match) for page, match in paper.find(_SAMPLE_SIZE) if 1 < int(match[1]) < 20]
    if small and p_values:
        yield Finding(45, f"Small samples or subgroups: {listed(list(dict.fromkeys(small)))}.")


def _loose_references(paper: Paper) -> Iterator[Finding]:
    if unresolved := [_quoted(*found) for found in paper.find(_UNRESOLVED)]:
        yield Finding(52, f"Broken cross-references: {listed(unresolved)}.")
    for kind, spelled in _FLOATS.items():
        captioned = {
            int(m[1]) for line in paper.lines if (m := re.match(rf"(?i){spelled} ?(\d\d?) ?[.:|] ", line.text))
        }
        mentions = Counter(
            number
            for _, match in paper.find(re.compile(rf"(?i){spelled} ?[(\[]?({_NUMBERS})"))
            for number in _expanded(match[1])
        )
        # A mention whose number is on the next page could be of any of them.
        is_split = any(re.search(rf"\b{spelled}$", page[-1].text) for page in paper.pages if page)
        alone = [str(number) for number in sorted(captioned) if mentions[number] == 1]
        if alone and paper.is_all_text and not is_split:
            yield Finding(30, f"Captioned, but not referred to by number: {kind} {listed(alone)}.")


def _expanded(numbers: str) -> Iterator[int]:
    """Yield 1, 3, 4 and 5 for "1 and 3-5"."""
    for first, last in re.findall(r"(\d+)(?:[a-z]? ?(?:[–-]|to|through) ?(\d+))?", numbers):
        yield from range(int(first), max(int(first), int(last or first)) + 1)
