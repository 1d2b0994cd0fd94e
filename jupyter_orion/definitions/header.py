"""The three cells that open a definition: title, description and system prompt."""

import re
from dataclasses import dataclass
from typing import Any

from jupyter_orion.errors import DefinitionError

_PARTS = ("title", "description", "system prompt")
_ORDER = "An agent starts with three markdown cells: `# Title`, the description and the system prompt."
_TITLE = re.compile(
    r"#{1,6}[^\S\n]*(?P<hashed>[^#\s].*?)(?<!\s)(?:[^\S\n]+#+)?[^\S\n]*$|(?P<underlined>.+)\n(?:=+|-+)\s*$", re.M
)


def _heading(words: str) -> re.Pattern[str]:
    """Build a pattern for the heading `words`: alone on the first line in any Markdown style, or before a colon."""
    dressed = rf"(?:#{{1,6}}[^\S\n]*)?[*_]{{0,3}}(?:{words})"
    alone = r"[*_:#\t \xa0-]*(?:\n(?:=+|-+)[^\S\n]*)?(?:\n|\Z)"
    inline = r"(?::[*_]{0,3}|[*_]{1,3}:)\s"
    return re.compile(f"{dressed}(?:{alone}|{inline})", re.IGNORECASE)


_DESCRIPTION = _heading("description")
_SYSTEM_PROMPT = _heading(r"system(?:[\s_-]+prompt)?")


@dataclass(frozen=True)
class Header:
    title: str
    description: str
    system_prompt: str
    cells: tuple[int, ...]


def read_header(cells: list[dict[str, Any]]) -> Header:
    found = _header_cells(cells)
    title_cell, description, prompt = (cells[index]["source"].strip() for index in found)
    title = _TITLE.match(title_cell)
    if not title:
        raise DefinitionError(f"Cell {found[0] + 1} has no title. Start it with a heading, such as `# My agent`.")
    if _SYSTEM_PROMPT.match(description) and _DESCRIPTION.match(prompt):
        raise DefinitionError(f"Cells {found[1] + 1} and {found[2] + 1} are in the wrong order. {_ORDER}")
    system_prompt = _strip(_SYSTEM_PROMPT, prompt)
    if not system_prompt:
        raise DefinitionError(f"Cell {found[2] + 1}, the system prompt, is empty. Write what the model should do.")
    name = (title["hashed"] or title["underlined"]).strip()
    return Header(name, _strip(_DESCRIPTION, description), system_prompt, tuple(found))


def _strip(heading: re.Pattern[str], text: str) -> str:
    match = heading.match(text)
    return text[match.end() :].strip() if match else text


def _header_cells(cells: list[dict[str, Any]]) -> list[int]:
    found: list[int] = []
    blank_after_title = None
    code = None
    for index, cell in enumerate(cells):
        kind, text = cell["cell_type"], cell["source"].strip()
        if not text:
            if len(found) == 1 and kind == "markdown":
                blank_after_title = index
        elif kind == "code":
            code = index
            break
        elif kind == "markdown" or _is_raw_header(text, len(found)):
            found.append(index)
        # A blank cell before the labelled prompt is the description, left empty.
        if len(found) == 3 or (len(found) == 2 and blank_after_title and _SYSTEM_PROMPT.match(text)):
            break
    if len(found) == 2:
        last = cells[found[1]]["source"].strip()
        if blank_after_title and not _DESCRIPTION.match(last):
            found.insert(1, blank_after_title)
        elif _SYSTEM_PROMPT.match(last):
            raise DefinitionError(
                f"The description is missing: add a markdown cell above cell {found[1] + 1}. {_ORDER}"
            )
    if len(found) < 3:
        part = _PARTS[len(found)]
        if code is None:
            raise DefinitionError(f"The {part} is missing: add it as markdown cell {len(cells) + 1}. {_ORDER}")
        raise DefinitionError(f"Cell {code + 1} is code, but should be the {part}. {_ORDER}")
    return found


def _is_raw_header(text: str, position: int) -> bool:
    """Whether a raw cell is labelled as the header part at `position`. Other raw cells are front matter or notes."""
    return bool((_TITLE, _DESCRIPTION, _SYSTEM_PROMPT)[position].match(text))
