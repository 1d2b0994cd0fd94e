"""Finds the names that a cell assigns, which are an agent's outputs if the cell is tagged so."""

import ast
import re
from collections.abc import Iterator

_PATTERNS = {
    # An indented `name =` is more likely an argument.
    "r": re.compile(r"(?:^|;)[ \t]*([A-Za-z][\w.]*) *<-|^([A-Za-z][\w.]*) *=(?!=)", re.MULTILINE),
    "bash": re.compile(r"(?:^|;)[ \t]*(?:export +|declare +(?:-\w+ +)?)?([A-Za-z]\w*)=", re.MULTILINE),
}


def assigned_names(source: str, language: str) -> list[str]:
    """The names in order, without those that start with an underscore. Raises SyntaxError if Python is not valid."""
    if language == "python":
        names = list(_assigned(ast.parse(re.sub(r"^([ \t]*)[%!].*$", r"\1pass", source, flags=re.MULTILINE))))
    else:
        names = [found[found.lastindex or 0] for found in _PATTERNS[language].finditer(source)]
    return list(dict.fromkeys(name for name in names if not name.startswith("_")))


def _assigned(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Assign(targets=targets):
            yield from (name for target in targets for name in _targets(target))
        case ast.AugAssign(target=target) | ast.AnnAssign(target=target, value=ast.expr()):
            yield from _targets(target)
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            pass
        case _:
            yield from (name for child in ast.iter_child_nodes(node) for name in _assigned(child))


def _targets(target: ast.expr) -> Iterator[str]:
    return (node.id for node in ast.walk(target) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
