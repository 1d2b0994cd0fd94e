"""Recognises a package that a kernel lacks, and installs it."""

import asyncio
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from jupyter_orion.errors import KernelError
from jupyter_orion.kernels.environments import installed_packages
from jupyter_orion.utils.text import plural, without_terminal_codes

DATA_PACKAGES = (
    *("pandas", "polars", "numpy", "pyarrow", "duckdb", "matplotlib", "seaborn", "plotly", "altair", "scipy"),
    *("scikit-learn", "statsmodels", "xgboost", "lightgbm", "torch", "tensorflow", "xarray", "geopandas"),
    *("sqlalchemy", "openpyxl"),
)
_RENAMED = {
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "PIL": "pillow",
    "cv2": "opencv-python",
    "yaml": "pyyaml",
    "bs4": "beautifulsoup4",
    "dotenv": "python-dotenv",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "fitz": "pymupdf",
    "ipykernel_launcher": "ipykernel",
}
WELL_KNOWN = {*DATA_PACKAGES, *_RENAMED.values(), "tabulate", "xlrd", "requests", "networkx", "sympy", "tqdm", "jinja2"}
"""Packages whose names are certain. Any other is a guess from the module's name, which a stranger may have taken."""

_MISSING = re.compile(
    r"No module named '?(\w+)(?![\w.])|Missing optional dependency '([\w-]+)'|`Import ([\w-]+)` failed", re.ASCII
)
_INSTALL_SECONDS = 1800


def missing_package(error: str) -> str | None:
    """The package whose absence an error reports, if it does."""
    return package_of("".join(filter(None, found.groups()))) if (found := _MISSING.search(error)) else None


def package_of(module: str) -> str | None:
    """The package that would bring a module, if it can be installed."""
    is_installable = not (module.startswith("_") or module in sys.stdlib_module_names or module == "jupyter_orion")
    return _RENAMED.get(module, module.lower()) if is_installable else None


def install_command(python: Path, package: str) -> list[str]:
    """The command that installs into `python`'s environment. One that uv or pixi made has no pip."""
    if "pip" in installed_packages(python):
        return [str(python), "-m", "pip", "install", package]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", str(python), package]
    return [sys.executable, "-m", "pip", "--python", str(python), "install", package]


async def run_program(command: list[str], environment: Mapping[str, str], seconds: int = _INSTALL_SECONDS) -> str:
    """Run a command in an empty folder, where nothing can shadow a module, and return what it printed.

    Raises KernelError, with its last words, if it fails.
    """
    pipes = {
        "stdin": asyncio.subprocess.DEVNULL,
        "stdout": asyncio.subprocess.PIPE,
        "stderr": asyncio.subprocess.STDOUT,
    }
    with tempfile.TemporaryDirectory() as folder:
        process = await asyncio.create_subprocess_exec(*command, cwd=folder, env=environment, **pipes)  # type: ignore[arg-type]
        try:
            async with asyncio.timeout(seconds):
                said, _ = await process.communicate()
        except TimeoutError:
            raise KernelError(f"It did not finish within {plural(seconds // 60, 'minute')}.") from None
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        lines = without_terminal_codes(said.decode(errors="replace")).strip().splitlines()
        raise KernelError("\n".join([line for line in lines if line and not line.startswith("[notice]")][-4:]))
    return said.decode(errors="replace")
