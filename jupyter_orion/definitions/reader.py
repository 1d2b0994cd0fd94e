"""Reads a notebook file, tolerating common mistakes, and normalises its cells to nbformat 4.5."""

import hashlib
import json
import re
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jupyter_orion import limits
from jupyter_orion.errors import DefinitionError
from jupyter_orion.events import new_id
from jupyter_orion.utils.text import as_object, sanitize_json

_CELL_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_UNWIELDY = "Its JSON is nested too deeply, or holds a number with too many digits. Mend it in a text editor."

# What nbformat's schema asks of the keys that it knows. A value that would make a run's copy invalid is left out.
_CELL_METADATA: dict[str, Callable[[Any], object]] = {
    "execution": lambda _: False,
    "name": lambda value: isinstance(value, str) and re.fullmatch(".+", value),
    "format": lambda value: isinstance(value, str),
    "jupyter": lambda value: isinstance(value, dict),
    "collapsed": lambda value: isinstance(value, bool),
    "scrolled": lambda value: isinstance(value, bool) or value == "auto",
}
_NOTEBOOK_METADATA: dict[str, Callable[[Any], object]] = {
    "title": lambda value: isinstance(value, str),
    "authors": lambda value: isinstance(value, list),
}


@dataclass(frozen=True)
class NotebookFile:
    """A notebook's metadata and normalised cells, without their outputs."""

    metadata: dict[str, Any]
    cells: list[dict[str, Any]]
    has_outputs: bool

    @property
    def fingerprint(self) -> str:
        """A hash of everything that affects a run. It leaves out outputs and the metadata that front ends add."""
        cells = [(cell["cell_type"], cell["source"], sorted(tags_of(cell))) for cell in self.cells]
        settings = as_object(self.metadata.get("orion")).get("subagent")
        kernel = as_object(self.metadata.get("kernelspec")).get("name")
        return hashlib.sha256(
            json.dumps([cells, settings, kernel, self.saved_by_orion], sort_keys=True).encode()
        ).hexdigest()

    @property
    def language(self) -> str:
        kernelspec, language_info = (as_object(self.metadata.get(key)) for key in ("kernelspec", "language_info"))
        return str(kernelspec.get("language") or language_info.get("name") or "python").lower()

    @property
    def saved_by_orion(self) -> bool:
        return any("id" in as_object(cell["metadata"].get("orion")) for cell in self.cells)


def read_notebook(path: Path) -> NotebookFile:
    return notebook_from(_read_json(path))


def read_saved(path: Path) -> dict[str, Any]:
    """Read a notebook as it is on disk, with its outputs, upgrading it to nbformat 4 if needed."""
    return _current(_read_json(path))


def _current(notebook: Any) -> dict[str, Any]:
    if isinstance(notebook, dict) and "worksheets" in notebook:
        notebook = _upgrade(notebook)
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise DefinitionError("It is JSON but not a notebook: it has no list of cells. Save it from JupyterLab.")
    return notebook


def notebook_from(parsed: Any) -> NotebookFile:
    notebook = _current(parsed)
    limits.DEFINITION_CELLS.check(len(notebook["cells"]), "It")
    cells = [_clean_cell(saved, number) for number, saved in enumerate(notebook["cells"], 1)]
    for cell, cell_id in zip(cells, cell_ids(notebook["cells"]), strict=True):
        cell["id"] = cell_id
    has_outputs = any(saved.get("outputs") for saved in notebook["cells"])
    return NotebookFile(_plain(_valid(as_object(notebook.get("metadata")), _NOTEBOOK_METADATA)), cells, has_outputs)


def cell_ids(cells: list[dict[str, Any]]) -> list[str]:
    """An id for each cell: its own if that is valid and unique, or else one made of its number."""
    ids: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        candidates = (one for one in (cell.get("id"), f"cell-{number}", new_id()) if isinstance(one, str))
        ids[next(one for one in candidates if _CELL_ID.fullmatch(one) and one not in ids)] = None
    return list(ids)


def _read_json(path: Path) -> Any:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise DefinitionError("It is not a regular file.")
        limits.DEFINITION_BYTES.check(status.st_size, "It")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise DefinitionError(f"It cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise DefinitionError(f"It is not UTF-8 text (byte {error.start}). Save it again as UTF-8.") from None
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise DefinitionError("The file is empty. Start one with `jupyter orion new NAME`.") from None
        if re.search("^<{7} ", error.doc, re.MULTILINE):
            raise DefinitionError("It holds an unresolved merge conflict (<<<<<<<). Resolve it first.") from None
        raise DefinitionError(
            f"It is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}. Mend it in a text editor."
        ) from None
    except RecursionError, ValueError:
        raise DefinitionError(_UNWIELDY) from None


def _upgrade(notebook: dict[str, Any]) -> Any:
    # nbformat takes over a second to import, so only these rare files pay for it.
    import nbformat.reader

    try:
        return nbformat.convert(nbformat.reader.reads(json.dumps(notebook)), 4)
    except Exception as error:
        raise DefinitionError(f"This old notebook format cannot be upgraded: {error}") from None


def _clean_cell(saved: Any, number: int) -> dict[str, Any]:
    kind = str(as_object(saved).get("cell_type")).strip().lower()
    if kind not in ("markdown", "code", "raw"):
        raise DefinitionError(f"Cell {number} is not a markdown, code or raw cell. Change its type or remove it.")
    try:
        source = re.sub(r"\r\n?", "\n", "".join(saved.get("source") or "")).removeprefix("\ufeff")
    except TypeError:
        raise DefinitionError(f"The source of cell {number} is not text. Mend it in a text editor.") from None
    metadata = _valid(as_object(saved.get("metadata")), _CELL_METADATA)
    if tags := metadata.pop("tags", None):
        listed = ",".join(map(str, tags)) if isinstance(tags, list) else str(tags)
        metadata["tags"] = list(dict.fromkeys(tag.strip() for tag in listed.split(",") if tag.strip()))
    cell = {"cell_type": kind, "source": source, "metadata": metadata}
    bundles = as_object(saved.get("attachments"))
    if kind != "code" and bundles and all(map(_is_bundle, bundles.values())):
        cell["attachments"] = bundles
    return _plain(cell)


def _valid(metadata: dict[str, Any], rules: dict[str, Callable[[Any], object]]) -> dict[str, Any]:
    return {key: value for key, value in metadata.items() if key not in rules or rules[key](value)}


def _is_bundle(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(data, str) for data in value.values())


def _plain(parsed: dict[str, Any]) -> dict[str, Any]:
    try:
        return dict(sanitize_json(parsed))
    except RecursionError:
        raise DefinitionError(_UNWIELDY) from None


def tags_of(cell: dict[str, Any]) -> list[str]:
    return list(cell["metadata"].get("tags", []))
