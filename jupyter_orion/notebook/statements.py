"""Splits a cell of IPython code into its top-level statements."""

import ast
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from jupyter_orion.notebook.effects import Effects

_CONTINUED_MAGIC = re.compile(r"^([ \t]*(?:[\w, ]+= *)?[!%].*)\\\n", re.MULTILINE)


@dataclass(frozen=True)
class Statement:
    """One top-level statement, with the text around it, so that a cell can be put together again."""

    node: ast.stmt
    above: str
    """The comments and blank lines above it."""
    code: str
    comment: str
    is_magic: bool

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Equal for two statements that differ only in layout, quotes or comments."""
        return tuple(
            (type(node), *(len(v) if isinstance(v, list) else repr(v) for v in _own_values(node)))
            for node in ast.walk(_canonical(self.node))
        )

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @cached_property
    def effects(self) -> Effects:
        return Effects(self.node)

    def silenced(self) -> Statement:
        """The statement with a semicolon, so that IPython does not display its value when it comes last in a cell."""
        shows_value = isinstance(self.node, ast.Expr) and not self.is_magic and not self.code.startswith("print(")
        return replace(self, code=self.code.removesuffix(";") + ";") if shows_value else self


def split(source: str) -> list[Statement]:
    """The statements of a cell, or none if it cannot be parsed."""
    source = re.sub(r"\A\s*\n", "", re.sub(r"\r\n?", "\n", source))
    try:
        try:
            return list(_statements(source, source))
        except SyntaxError:
            return _with_magics(textwrap.dedent(source))
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return []


def join(statements: Iterable[Statement]) -> str:
    return "\n".join(statement.above + statement.code + statement.comment for statement in statements).lstrip("\n")


def _with_magics(source: str) -> list[Statement]:
    from IPython.core.inputtransformer2 import TransformerManager  # Slow to import, and few cells need it.

    if source.startswith("%%"):
        return [Statement(ast.Expr(ast.Constant(source.strip())), "", source, "", is_magic=True)]
    while _CONTINUED_MAGIC.search(source):
        source = _CONTINUED_MAGIC.sub(r"\1 ", source)
    python = TransformerManager().transform_cell(source)
    has_same_lines = python.rstrip().count("\n") == source.rstrip().count("\n")
    return list(_statements(source, python)) if has_same_lines else []


def _statements(source: str, python: str) -> Iterator[Statement]:
    """`python` is `source` with each magic turned into a call on the same line."""
    lines, python_lines = source.encode().split(b"\n"), python.encode().split(b"\n")
    nodes = ast.parse(python).body
    line, column = 0, 0
    for node in nodes:
        last = (node.end_lineno or node.lineno) - 1
        ends_in_magic = lines[last] != python_lines[last]
        end = len(lines[last]) if ends_in_magic else node.end_col_offset
        text = b"\n".join([*lines[line:last], lines[last][:end]])[column:].decode()
        after = re.fullmatch(r"(\s*;)?(?:(\s*#.*|\s*)|\s*(.+))", lines[last][end:].decode())
        above = re.match(r"(?:[ \t]*(?:#.*)?\n)*", text)
        assert after is not None
        assert above is not None
        code = text[above.end() :] + (";" if after[1] and node is nodes[-1] else "")
        yield Statement(node, above[0], code, (after[2] or "").rstrip(), ends_in_magic)
        line, column = (last, len(lines[last]) - len(after[3].encode())) if after[3] else (last + 1, 0)


def _own_values(node: ast.AST) -> Iterator[object]:
    return (value for _, value in ast.iter_fields(node) if not isinstance(value, ast.AST))


def _canonical(node: ast.stmt) -> ast.stmt:
    """`x = x / 2` as `x /= 2`, and any other statement as it is."""
    match node:
        case ast.Assign(targets=[target], value=ast.BinOp(left=left, op=op, right=right)):
            if not isinstance(left, ast.BinOp) and ast.unparse(target) == ast.unparse(left):
                return ast.AugAssign(target, op, right)  # type: ignore[arg-type]
    return node
