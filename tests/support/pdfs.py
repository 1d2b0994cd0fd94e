"""Writes small PDFs."""

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

_STYLES = {"## ": ("Bold", 10), "# ": ("Bold", 13), "": ("Plain", 10)}


def write_pdf(path, *pages, password=None):
    """Write a page for each text. A line that starts with "# " is set as a heading, and with "## " as a lesser one."""
    writer = PdfWriter()
    fonts = _names(
        Plain=_names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica"),
        Bold=_names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica-Bold"),
    )
    for text in pages:
        page = writer.add_blank_page(1000, 1000)
        page[NameObject("/Resources")] = _names(Font=fonts)
        content = ContentStream(None, writer)
        content.set_data(f"BT 20 980 Td 15 TL {' '.join(map(_shown, text.splitlines()))} ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner")
    writer.write(path)
    return str(path)


def _shown(line):
    mark = next(mark for mark in _STYLES if line.startswith(mark))
    font, size = _STYLES[mark]
    return f"/{font} {size} Tf <{line.removeprefix(mark).encode().hex()}> Tj T*"


def _names(**entries):
    return DictionaryObject(
        {
            NameObject(f"/{key}"): NameObject(value) if isinstance(value, str) else value
            for key, value in entries.items()
        }
    )
