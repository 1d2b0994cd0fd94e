"""Writes a report to the file that the user names."""

from pathlib import Path

from jupyter_orion.errors import StorageError, WrongCall
from jupyter_orion.utils.files import atomic_write


def require_report_path(path: Path) -> None:
    """Raise WrongCall for a name that may be a slip, since a report would replace that file."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise WrongCall(f"A report is an HTML file, and {path} is not. Give a file name that ends in .html.")


def write_report(path: Path, page: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        atomic_write(path, [page.encode(errors="replace")])
    except OSError as error:
        raise StorageError(f"The report cannot be written to {path}: {error.strerror}.") from error
