"""Gives the copy of a variable a second format, for a kernel that cannot write or read the first."""

import asyncio
import subprocess
import sys
from pathlib import Path
from typing import Literal

from jupyter_orion.events import Variable
from jupyter_orion.kernels import variable_copies
from jupyter_orion.kernels.environments import installed_packages


async def convert_copy(stem: Path, to: Literal["parquet", "pickle"]) -> str | None:
    """Convert in a process of its own, since a pickle can run code. Returns the fault if that fails."""
    command = [sys.executable, "-P", variable_copies.__file__, str(stem), to]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    return done.stderr.strip().rpartition("\n")[2] or "unknown" if done.returncode else None


async def readable_by(python: Path | None, variable: Variable) -> Variable:
    """The variable, with a pickle if it has only a Parquet file and `python` has no pyarrow to read that."""
    if variable.pickle or not (python and variable.table) or variable.library != "pandas":
        return variable
    stem = Path(variable.table.removesuffix(".variable.parquet"))
    if "pyarrow" in installed_packages(python) or await convert_copy(stem, "pickle"):
        return variable
    return variable.model_copy(update={"pickle": f"{stem}.pickle"})
