"""Reads the text of a PDF line by line, with the type that each line is set in."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from jupyter_orion.errors import UnreadableFile

_INVISIBLE = re.compile("[\0-\x08\x0b-\x1f\xad\u200b\ufeff]")
# PDFium puts U+FFFE for a hyphen at the end of a line, and joins the two lines.
_SPLIT_WORD = re.compile(r"\b(\w*)\ufffe(\w*)|\ufffe")
_LINE_NUMBERS = (re.compile(r"^(\d{1,5})(?: |$)"), re.compile(r"(?:^| )(\d{1,5})$"))


@dataclass(frozen=True)
class Line:
    page: int
    text: str
    font: str
    size: float


def read_pages(path: str) -> list[list[Line]]:
    """Return the lines of each page, without a manuscript's line numbers."""
    try:
        with pdfium.PdfDocument(Path(path).read_bytes()) as document:
            pages = [
                _without_line_numbers(list(_lines(number, page.get_textpage())))
                for number, page in enumerate(document, 1)
            ]
    except OSError as error:
        raise UnreadableFile(f"{path} cannot be read: {error.strerror}.") from None
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableFile(f"{path} is encrypted. Save a copy that needs no password.") from None
        raise UnreadableFile(f"{path} cannot be read as a PDF. It is damaged, or another kind of file.") from None
    return _with_words_joined(pages)


def _lines(number: int, page: pdfium.PdfTextPage) -> Iterator[Line]:
    whole = page.get_text_range(errors="replace")
    for match in re.finditer(r"[^\r\n]+", whole):
        if text := " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", match[0])).split()).strip("\ufffe "):
            # The number before a heading may be set in another type than its words.
            word = re.search(r"[^\W\d]{2}", match[0])
            before = whole[: match.start() + (word.start() if word else 0)]
            yield Line(number, text, *_type_at(page, len(before.encode("utf-16-le")) // 2))


def _type_at(page: pdfium.PdfTextPage, offset: int) -> tuple[str, float]:
    """Return the font and the size in points of the character at a UTF-16 offset in a page's text."""
    index = raw.FPDFText_GetCharIndexFromTextIndex(page, offset)
    name, matrix = ctypes.create_string_buffer(256), raw.FS_MATRIX()
    raw.FPDFText_GetFontInfo(page, index, name, len(name), None)
    raw.FPDFText_GetMatrix(page, index, matrix)
    size = raw.FPDFText_GetFontSize(page, index) * math.hypot(matrix.c, matrix.d)
    return name.value.decode("latin-1").split("+")[-1], round(size, 1)


def _without_line_numbers(lines: list[Line]) -> list[Line]:
    for pattern in _LINE_NUMBERS:
        numbers = [int(match[1]) for line in lines if (match := pattern.search(line.text))]
        if sum(b == a + 1 for a, b in pairwise(numbers)) > max(5, len(lines) / 2):
            return [replace(line, text=text) for line in lines if (text := pattern.sub("", line.text))]
    return lines


def _with_words_joined(pages: list[list[Line]]) -> list[list[Line]]:
    """Join each word that was split at the end of a line. It keeps its hyphen if it has one elsewhere."""
    hyphenated = set(re.findall(r"\b(?=(\w+-\w+))", " ".join(line.text for page in pages for line in page).lower()))

    def joined(match: re.Match[str]) -> str:
        parts = match.groups("")
        return ("-" if "-".join(parts).lower() in hyphenated else "").join(parts)

    return [[replace(line, text=_SPLIT_WORD.sub(joined, line.text)) for line in page] for page in pages]
