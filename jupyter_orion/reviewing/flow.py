"""Which names a cell of IPython code takes from earlier cells, and which it gives to later ones."""

import ast
import re
from dataclasses import dataclass

from IPython.core.inputtransformer2 import TransformerManager
from pyflakes import checker, messages

GIVEN_BY_IPYTHON = ("get_ipython", "display", "In", "Out", "_", "__", "___", "exit", "quit")
_LOOKING = r"print|display|dir|type|len|.*\.(?:head|tail|info|describe|keys|tolist|unique|value_counts|listdir)"
_TIMED_CELL = re.compile(r"\A\s*%%(?:time|timeit|prun|capture)\b[^\S\n]*(\w*).*")
_TIMED_LINE = re.compile(r"^(\s*)%time\s+", re.MULTILINE)


@dataclass(frozen=True)
class Flow:
    takes: set[str]
    gives: set[str]


def flow_of(source: str) -> Flow:
    checked = checker.Checker(_parsed(source), builtins=GIVEN_BY_IPYTHON)
    takes = {found.message_args[0] for found in checked.messages if isinstance(found, messages.UndefinedName)}
    bindings = checked.deadScopes[-1].items()
    return Flow(takes, {name for name, binding in bindings if not isinstance(binding, checker.Builtin)})


def only_looks(source: str) -> bool:
    """Whether all that it does is print or display, or name a value."""
    return all(
        isinstance(node, ast.Expr)
        and (not isinstance(node.value, ast.Call) or re.fullmatch(_LOOKING, ast.unparse(node.value.func)))
        for node in _parsed(source).body
    )


def statements_before(source: str, line: int) -> str:
    """The whole statements above that line, counted as a traceback does."""
    end = max((node.end_lineno or 0 for node in _parsed(source).body if (node.end_lineno or 0) < line), default=0)
    return "\n".join(re.sub(r"\A\s*\n", "", source).split("\n")[:end])


def as_python(source: str) -> str:
    """Timing magics wrap ordinary code, whose names count."""
    if timed := _TIMED_CELL.match(source):
        captured = f"{timed[1]} = None" if timed[1] and "capture" in timed[0] else ""
        source = captured + source[timed.end() :]
    python: str = TransformerManager().transform_cell(_TIMED_LINE.sub(r"\1", source))
    return python


def _parsed(source: str) -> ast.Module:
    try:
        return ast.parse(as_python(source))
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])
