"""A saved notebook's code cells, and the language that they are in."""

import re
from dataclasses import dataclass
from typing import Any

from jupyter_orion.utils.text import as_list, as_object

_PYTHON = re.compile(r"(?i)python|pyspark|pyodide|pypy")
_KERNEL_LANGUAGES = {"ir": "R", "bash": "Bash", "julia": "Julia", "sagemath": "Sage", "python2": "Python 2"}
# Databricks names a cell's language on a line of its own, with one percent sign.
_OTHER_LANGUAGE = re.compile(r"\s*%(?:sql|md|md-sandbox|scala|r|sh|fs)[ \t]*\n")


@dataclass(frozen=True)
class CodeCell:
    number: int
    source: str
    count: int | None
    outputs: list[dict[str, Any]]
    is_python: bool
    """False if the cell names another language than the notebook's."""

    @property
    def error(self) -> str | None:
        """The name of the error that the cell's last run ended in."""
        errors = (output for output in self.outputs if output.get("output_type") == "error")
        return next((str(error.get("ename") or "") for error in errors), None)

    @property
    def has_worked(self) -> bool:
        return bool(self.count) and self.error is None


def code_cells(cells: list[dict[str, Any]]) -> list[CodeCell]:
    return [_code_cell(number, cell) for number, cell in enumerate(cells, 1) if cell.get("cell_type") == "code"]


def _code_cell(number: int, cell: dict[str, Any]) -> CodeCell:
    source = re.sub(r"\r\n?", "\n", "".join(map(str, as_list(cell.get("source") or ""))))
    count, metadata = cell.get("execution_count"), as_object(cell.get("metadata"))
    # VS Code and SoS, in that order.
    language = as_object(metadata.get("vscode")).get("languageId") or metadata.get("kernel") or "python"
    return CodeCell(
        number,
        source,
        count if isinstance(count, int) else None,
        [as_object(output) for output in as_list(cell.get("outputs") or [])],
        is_python=bool(_PYTHON.search(str(language))) and not _OTHER_LANGUAGE.match(source),
    )


def language_of(metadata: dict[str, Any]) -> str | None:
    """Return the language that a notebook's metadata names, with "Python 3" for any spelling of it."""
    kernel, info = as_object(metadata.get("kernelspec")), as_object(metadata.get("language_info"))
    # A kernel's name comes first because Sage and Python 2 give their language as Python.
    language = str(
        _KERNEL_LANGUAGES.get(re.split(r"[-_]", str(kernel.get("name")))[0])
        or kernel.get("language")
        or info.get("name")
        or metadata.get("language")
        or ("python" if kernel.get("name") == "python3" else "")
    )
    if not _PYTHON.search(language):
        return language or None
    version = str(info.get("version") or language.removeprefix("Python "))
    return "Python 2" if version.startswith("2") else "Python 3"
