"""Reads a cell of IPython code as Python, and finds the names that it takes from earlier cells."""

import ast
import re

from IPython.core.inputtransformer2 import TransformerManager
from pyflakes import checker, messages

_GIVEN_BY_IPYTHON = ("get_ipython", "display", "In", "Out", "_", "__", "___", "exit", "quit", "__IPYTHON__")
_TIMED_CELL = re.compile(r"\A\s*%%(time|timeit|prun|capture)\b(?: +-[nrp] *\d+| +--?[\w-]+)* *(.*)")
_TIMED_LINE = re.compile(r"^([ \t]*(?:\w+ *= *)?)%time +(?![-!%])", re.MULTILINE)


class NameChecker(checker.Checker):
    """pyflakes for IPython code, which has more built-in names and may await outside a function."""

    def __init__(self, tree: ast.Module) -> None:
        super().__init__(tree, builtins=_GIVEN_BY_IPYTHON)

    def AWAIT(self, node: ast.Await) -> None:  # noqa: N802
        self.handleChildren(node)


def undefined_names(source: str) -> set[str]:
    try:
        checked = NameChecker(ast.parse(as_python(source)))
    except SyntaxError, ValueError, RecursionError:
        return set(re.findall(r"\w+", source))
    return {found.message_args[0] for found in checked.messages if isinstance(found, messages.UndefinedName)}


def as_python(source: str) -> str:
    """Convert IPython code to Python. Timing and capture magics are removed, so that the code in them is checked."""
    if timed := _TIMED_CELL.match(source):
        magic, argument = timed.groups()
        setup = {"timeit": argument, "capture": argument and f"{argument} = None"}.get(magic, "")
        return f"{setup}\n{as_python(source[timed.end() :])}"
    python: str = TransformerManager().transform_cell(_TIMED_LINE.sub(r"\1", source))
    return python
