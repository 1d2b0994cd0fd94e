"""Reads and changes the file of a user's own notebook, leaving all else in it as it was."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from jupyter_orion.definitions.reader import cell_ids, notebook_from, read_saved
from jupyter_orion.errors import DefinitionError, ToolError
from jupyter_orion.events import CellEdit, UserCell
from jupyter_orion.utils.text import as_list, as_object, sanitize_json


def kernel_named_by(path: Path) -> str | None:
    with suppress(DefinitionError):
        name = as_object(as_object(read_saved(path).get("metadata")).get("kernelspec")).get("name")
        return name if isinstance(name, str) else None
    return None


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def read_cells(path: Path) -> list[UserCell]:
    """Raises ToolError if the file is no notebook."""
    cells = _read(path)["cells"]
    return [
        UserCell(id=cell_id, cell_type=str(cell.get("cell_type")), source=_source(cell), outputs=_outputs(cell))
        for cell, cell_id in zip(cells, cell_ids(cells), strict=True)
    ]


def edited(path: Path, edit: CellEdit) -> bytes:
    """The file's contents with `edit` made. Raises ToolError if the cell is no longer as the edit expects."""
    notebook = _read(path)
    cells = notebook["cells"]
    # A cell without an id goes by its number, which an insertion would change.
    for cell, cell_id in zip(cells, ids := cell_ids(cells), strict=True):
        cell["id"] = cell_id
    notebook["nbformat_minor"] = max(5, notebook.get("nbformat_minor", 0))
    lines, target = edit.after.splitlines(keepends=True), edit.previous if edit.action == "insert_after" else edit.cell
    index = ids.index(target) if target in ids else -1
    if (target and index < 0) or (edit.action != "insert_after" and _source(cells[index]) != edit.before):
        raise ToolError("The cell has changed meanwhile, so it was left alone. Read the notebook again.")
    if edit.action == "insert_after":
        new = {"cell_type": edit.cell_type, "id": edit.cell, "metadata": {}, "source": lines}
        unrun: dict[str, Any] = {"execution_count": None, "outputs": []} if edit.cell_type == "code" else {}
        cells.insert(index + 1, dict(sorted((new | unrun).items())))
    elif edit.action == "delete":
        del cells[index]
    else:
        cells[index]["source"] = lines
        if cells[index].get("cell_type") == "code":  # The old outputs would pass for those of the new code.
            cells[index] |= {"execution_count": None, "outputs": []}
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode(errors="backslashreplace")


def _read(path: Path) -> dict[str, Any]:
    try:
        notebook = read_saved(path)
        notebook_from(notebook)
    except DefinitionError as error:
        raise ToolError(f"{path.name} cannot be read as a notebook. {error}") from None
    return notebook


def _source(cell: dict[str, Any]) -> str:
    return str(sanitize_json("".join(cell.get("source") or "")))


def _outputs(cell: dict[str, Any]) -> list[dict[str, Any]]:
    return [output for output in as_list(cell.get("outputs")) if isinstance(output, dict)]
