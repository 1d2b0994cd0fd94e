"""Reads a paper, and checks what can be checked without understanding it."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pypdf import PdfReader
from pypdf.errors import DependencyError, PyPdfError

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.findings import Finding, code, ranked
from jupyter_orion.utils.text import escape_markdown, listed, plural, shorten

_SECTIONS = {
    "Abstract": "abstract|summary",
    "Introduction": "introduction|background",
    "Methods": r"(?:materials and )?method(?:s|ology)?|approach|experimental setup|model(?: architecture)?",
    "Results": "results?(?: and discussion)?|experiments?|evaluation|findings",
    "Discussion": "discussion|conclusions?(?: and future work)?",
    "References": "references|bibliography|literature cited",
}
_STATEMENTS = {
    "its limitations": (55, r"limitation|threats? to validity|caveat"),
    "where its data or code can be had": (
        50,
        r"(?:data|code|software)\s+(?:\w+\s+){0,4}availab|github\.com|zenodo|osf\.io|figshare|dryad",
    ),
    "the uncertainty of its results": (
        60,
        r"(?:confidence|credible) interval|standard (?:deviation|error)|error bars?|±|(?-i:\b(?:CI|SD|SEM?)\b)",
    ),
    "funding or competing interests": (
        25,
        r"\bfund(?:ing|ed)\b|\bgrants?\s+(?:no|num|from|\d)|(?:conflicts? of|competing) interests?",
    ),
}
_P_VALUE = re.compile(r"\b[pP]\s*([<=>≤])\s*(\d*\.\d+)(?![\d.]*\s*[eE×x]\s*[-−\d])")
_SAMPLE_SIZE = re.compile(r"\b[nN]\s*=\s*(\d[\d,]*\d|\d)(?![.\d]\d)")


@dataclass(frozen=True)
class Paper:
    name: str
    pages: list[str]

    @property
    def text(self) -> str:
        return "\n".join(f"[page {number}]\n{page}" for number, page in enumerate(self.pages, 1))

    def find(self, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        return ((number, match) for number, page in enumerate(self.pages, 1) for match in pattern.finditer(page))


def read_paper(path: str) -> Paper:
    if not path:
        raise UnreadableFile("Name the PDF to review, as in /paper-reviewer paper.pdf.")
    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        reader = PdfReader(path)
        if reader.is_encrypted and not reader.decrypt(""):
            raise UnreadableFile(f"{path} needs a password. Save a copy without one.")
        pages = [page.extract_text() for page in reader.pages]
    except (OSError, PyPdfError, DependencyError) as error:
        raise UnreadableFile(f"{path} cannot be read as a PDF: {error}") from None
    if not "".join(pages).strip():
        raise UnreadableFile(f"{path} has no text, as with a scan. Run it through OCR first.")
    return Paper(Path(path).name, [unicodedata.normalize("NFKC", page) for page in pages])


def review_paper(paper: Paper) -> str:
    sections = {
        name: page
        for name, words in _SECTIONS.items()
        if (page := next((n for n, _ in paper.find(_heading(words))), None))
    }
    words = len(paper.text.split()) - 2 * len(paper.pages)
    outline = ", ".join(f"{name} (p. {page})" for name, page in sections.items()) or "none found"
    abstract = _heading(_SECTIONS["Abstract"]).split(" \n".join(paper.pages[:2]), maxsplit=1)[1:]
    opening = _heading(_SECTIONS["Introduction"]).split(abstract[0])[0] if abstract else ""
    found = [*_gaps(paper, sections), *_statistics(paper), *_loose_references(paper)]
    parts = [
        f"{code(paper.name, 100)} has {plural(len(paper.pages), 'page')} and about {plural(words, 'word')}.",
        f"Sections: {outline}.",
        opening and f"> {escape_markdown(shorten(opening, 700))}",
        "### Checks of the wording",
        ranked(found, most=20),
        "These checks match patterns in the text. Figures, equations and the soundness of the argument take a reader.",
    ]
    return "\n\n".join(filter(None, parts))


def _heading(words: str) -> re.Pattern[str]:
    return re.compile(
        rf"^[ \t]*(?:(?:\d+|[IVX]+)\.?[ \t]+)?(?:{words})[ \t]*(?:$|[.:—–][ \t]*)", re.IGNORECASE | re.MULTILINE
    )


def _gaps(paper: Paper, sections: dict[str, int]) -> Iterator[Finding]:
    if missing := [name for name in _SECTIONS if name not in sections]:
        yield Finding(35, f"No heading was found for: {', '.join(missing)}.")
    for subject, (weight, pattern) in _STATEMENTS.items():
        if not re.search(pattern, paper.text, re.IGNORECASE):
            yield Finding(weight, f"No statement was found of {subject}.")


def _statistics(paper: Paper) -> Iterator[Finding]:
    p_values = [(f"{code(match[0])} (p. {page})", match[1], float(match[2])) for page, match in paper.find(_P_VALUE)]
    if impossible := [shown for shown, sign, p in p_values if p == 0 and sign != ">"]:
        yield Finding(80, f"A p-value cannot be 0: {listed(impossible)}.")
    if marginal := [shown for shown, sign, p in p_values if sign == "=" and 0.04 <= p <= 0.06]:
        yield Finding(58, f"Close to the 0.05 threshold: {listed(marginal)}.")
    if len(p_values) >= 10 and not re.search(
        r"(?i)bonferroni|holm|false discovery|\bFDR\b|multiple (?:comparison|test)|tukey", paper.text
    ):
        yield Finding(62, f"{len(p_values)} p-values are given, with no word of correcting for multiple tests.")
    if small := [
        f"{code(match[0])} (p. {page})"
        for page, match in paper.find(_SAMPLE_SIZE)
        if 1 < int(match[1].replace(",", "")) < 20
    ]:
        yield Finding(45, f"Possibly small samples: {listed(small)}.")


def _loose_references(paper: Paper) -> Iterator[Finding]:
    for kind, spelled in (("Figure", r"Fig(?:ure|\.)"), ("Table", "Table")):
        captioned = set(re.findall(rf"(?im)^\s*{spelled}\s*(\d+)\s*[.:|]", paper.text))
        mentions = re.findall(rf"(?i)\b{spelled}\s*(\d+)", paper.text)
        if captioned and (lost := sorted(set(mentions) - captioned, key=int)):
            yield Finding(52, f"Referred to, but no caption was found: {kind} {listed(lost)}.")
        if alone := sorted((number for number in captioned if mentions.count(number) == 1), key=int):
            yield Finding(30, f"Captioned, but not referred to by its own number: {kind} {listed(alone)}.")
