"""Splits a cell of IPython code into its top-level statements, and tells which names each one uses."""

import ast
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

_CONTINUED_MAGIC = re.compile(r"^([ \t]*(?:[\w, ]+= *)?[!%].*)\\\n", re.MULTILINE)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# What does several things in turn, and so can fail with some of them done.
_MULTI_STEP = (ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith, ast.Try, ast.TryStar, ast.If, ast.Match)
_CONSUMING_CALLS = {"next", "pop", "popitem", "popleft", "read", "readline", "send", "setdefault", "write"}


@dataclass(frozen=True)
class Statement:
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
            for node in ast.walk(self.node)
        )

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @cached_property
    def reads(self) -> set[str]:
        return self._names(ast.Load) - self._locals

    @cached_property
    def binds(self) -> set[str]:
        """The names that it gives a new value, whatever they held."""
        if isinstance(self.node, _DEFINITIONS):
            return {self.node.name}
        return self._names(ast.Store) - self.updates

    @cached_property
    def updates(self) -> set[str]:
        """The names whose new value depends on their old one, as in `n += 1`, `d[k] = v` or `rows.append(row)`."""
        if isinstance(self.node, _DEFINITIONS):
            return set()
        targets: list[ast.expr] = []
        for node in ast.walk(self.node):
            match node:
                case ast.AugAssign(target=target) | ast.Expr(value=ast.Call(func=ast.Attribute() as target)):
                    targets.append(target)
                case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                    targets.append(node)
        roots = {name for target in targets if (name := _root_name(target))}
        return roots | (self._names(ast.Store) & self.reads)

    @property
    def can_fail_half_way(self) -> bool:
        """Whether it may have changed something by the time that it raises."""
        if self.is_magic or isinstance(self.node, _MULTI_STEP):
            return True
        outermost = getattr(self.node, "value", None)
        for node in ast.walk(self.node):
            match node:
                case ast.NamedExpr() | ast.Assign(targets=[_, _, *_]) | ast.Delete(targets=[_, _, *_]):
                    return True
                case ast.Tuple(ctx=ast.Store(), elts=targets) if not all(isinstance(t, ast.Name) for t in targets):
                    return True
                case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                    if any(isinstance(inner, ast.Call) for inner in ast.walk(node)):
                        return True
                case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _CONSUMING_CALLS:
                    if node is not outermost:
                        return True
        return False

    def silenced(self) -> "Statement":
        """With a semicolon, so that IPython does not display its value when it comes last in a cell."""
        shows_value = isinstance(self.node, ast.Expr) and not self.is_magic and not self.code.startswith("print(")
        return replace(self, code=self.code.removesuffix(";") + ";") if shows_value else self

    @cached_property
    def _locals(self) -> set[str]:
        """Loop variables and arguments, which it sets before it reads them."""
        nodes = list(ast.walk(self.node))
        targets = (node.target for node in nodes if isinstance(node, ast.For | ast.comprehension))
        looped = {name.id for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)}
        return looped | {node.arg for node in nodes if isinstance(node, ast.arg)}

    def _names(self, context: type) -> set[str]:
        return {node.id for node in ast.walk(self.node) if isinstance(node, ast.Name) and isinstance(node.ctx, context)}


def split(source: str) -> list[Statement]:
    """Empty if it cannot be parsed."""
    source = re.sub(r"\A\s*\n", "", re.sub(r"\r\n?", "\n", source))
    try:
        try:
            return list(_statements(source, source))
        except SyntaxError:
            return _with_magics(textwrap.dedent(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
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


def _root_name(node: ast.expr) -> str | None:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None
