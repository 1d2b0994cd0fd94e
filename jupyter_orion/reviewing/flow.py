"""Reads a cell of IPython code as Python, and finds the names that it takes from earlier cells."""

import ast
import re

from IPython.core.inputtransformer2 import TransformerManager
from pyflakes import checker, messages

GIVEN_BY_IPYTHON = ("get_ipython", "display", "In", "Out", "_", "__", "___", "exit", "quit")
_TIMED_CELL = re.compile(r"\A\s*%%(?:time|timeit|prun|capture)\b[^\S\n]*(\w*).*")
_TIMED_LINE = re.compile(r"^(\s*)%time\s+", re.MULTILINE)


def undefined_names(source: str) -> set[str]:
    try:
        checked = checker.Checker(ast.parse(as_python(source)), builtins=GIVEN_BY_IPYTHON)
    except SyntaxError, ValueError, RecursionError:
        return set(re.findall(r"\w+", source))
    return {found.message_args[0] for found in checked.messages if isinstance(found, messages.UndefinedName)}


def as_python(source: str) -> str:
    """Convert IPython code to Python. Timing and capture magics are removed, so that the code in them is checked."""
    if timed := _TIMED_CELL.match(source):
        captured = f"{timed[1]} = None" if timed[1] and "capture" in timed[0] else ""
        source = captured + source[timed.end() :]
    python: str = TransformerManager().transform_cell(_TIMED_LINE.sub(r"\1", source))
    return python
