"""Works out which files an agent's Python code would write, given the values of its parameters."""

import ast
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from jupyter_orion.parameters.file_use import WRITING_FUNCTIONS

_COPYING_FUNCTIONS = {"copy", "copy2", "copyfile", "move", "rename", "dump"}
_MAGIC = re.compile(r"^([ \t]*)[%!].*", re.MULTILINE)


def written_paths(cells: Sequence[Mapping[str, Any]], values: Mapping[str, Any]) -> set[str]:
    """The paths that the code replaces, where it builds them from text and `values` by f-strings, `+`, `/` or join."""
    known = {name: value for name, value in values.items() if isinstance(value, str | int | float)}
    found = set()
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        is_declaration = "parameters" in cell["metadata"].get("tags", ())
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            nodes = [*ast.walk(ast.parse(_MAGIC.sub(r"\1pass", cell["source"])))]
            for node in sorted(nodes, key=lambda node: getattr(node, "lineno", 0)):
                match node:
                    case (
                        ast.Assign(targets=[ast.Name(id=name)], value=value)
                        | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
                    ) if not (is_declaration and name in values):
                        text = _text(value, known)
                        known.pop(name, None)
                        known |= {} if text is None else {name: text}
                    case ast.Call():
                        found |= {_text(target, known) for target in _targets(node)}
    return {posixpath.normpath(path) for path in found if path}


def called_name(call: ast.Call) -> str:
    """The last name in what is called, as `to_csv` in `df.to_csv(path)`. Empty if it has none."""
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _targets(call: ast.Call) -> Iterator[ast.expr]:
    """The arguments of a call that name a file which it replaces. One that it appends to does not count."""
    function = called_name(call)
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    modes = "".join(text for one in arguments if re.fullmatch("[rwxabt+]{1,3}", text := str(getattr(one, "value", ""))))
    owner = [call.func.value] if isinstance(call.func, ast.Attribute) else []
    if function in ("write_text", "write_bytes", "unlink"):
        yield from owner + arguments[:1] * (function == "unlink")
    elif function == "open" and "w" in modes:
        yield from owner if len(call.args) < 2 and owner else arguments[:1]
    elif function in _COPYING_FUNCTIONS:
        yield from call.args[1:2]
    elif re.fullmatch(WRITING_FUNCTIONS, function) and modes != "a":
        yield from call.args[:1] or [one.value for one in call.keywords if re.search("path|f(ile)?name", one.arg or "")]


def _text(node: ast.expr, known: Mapping[str, Any]) -> str | None:
    """The text that an expression gives, or None if that cannot be told."""
    separator = "/"
    match node:
        case ast.Constant(value=str(literal)):
            return literal
        case ast.Name(id=name):
            return str(known[name]) if name in known else None
        case ast.FormattedValue(value=value, format_spec=None):
            return _text(value, known)
        case ast.JoinedStr(values=pieces):
            separator = ""
        case ast.BinOp(left=left, op=ast.Add() | ast.Div() as operator, right=right):
            pieces, separator = [left, right], "" if isinstance(operator, ast.Add) else "/"
        case ast.Call(args=pieces) if called_name(node) in ("Path", "str", "join"):
            pass
        case _:
            return None
    texts = [text for piece in pieces if (text := _text(piece, known)) is not None]
    if len(texts) < len(pieces):
        return None
    return posixpath.join("", *texts) if separator else "".join(texts)
