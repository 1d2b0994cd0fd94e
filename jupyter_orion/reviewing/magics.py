"""Finds IPython's magics and shell escapes in a cell, whose text pyflakes cannot read."""

import ast
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from IPython.core.alias import default_aliases
from IPython.core.magics import BUILTIN_LAZY_MAGICS  # type: ignore[attr-defined]

_LINE_MAGICS = {
    *BUILTIN_LAZY_MAGICS["line"],
    *(name for name, _ in default_aliases()),
    *("clear", "cls", "less", "man", "more", "ed", "hist", "rep", "connect_info", "qtconsole", "autosave"),
}
_COMMAND = re.compile(r"(\w+)(?: +[^=,\s].*)?")
# These read the names in their text, and define none.
_READERS = {"!", "timeit", "pinfo", "pinfo2", "pip", "conda", "matplotlib", "load_ext", "writefile", "file"}
# These define names that their text does not show.
_LOADERS = {"run", "pylab", "load", "loadpy", "store", "import", "cython_pyximport", "rerun"}


@dataclass(frozen=True)
class Magic:
    name: str
    """Without its percent signs, or "!" for a shell escape."""
    text: str

    @property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.text))

    @property
    def may_define(self) -> set[str]:
        return set() if self.name in _READERS else self.words

    @property
    def may_define_anything(self) -> bool:
        return self.name in _LOADERS and (self.name != "store" or self.text.strip() == "-r")


def with_automagic(source: str, variables: Container[str]) -> str:
    """Add the `%` that IPython lets a cell of one line leave out, unless a variable has the magic's name."""
    command = _COMMAND.fullmatch(source.strip())
    return f"%{command[0]}" if command and command[1] in _LINE_MAGICS and command[1] not in variables else source


def magics_in(tree: ast.AST) -> Iterator[Magic]:
    """Yield the magics of a cell that IPython has turned into calls of `get_ipython()`."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Call(func=ast.Name(id="get_ipython")), attr=method)):
                texts = [str(argument.value) for argument in node.args if isinstance(argument, ast.Constant)]
                name = texts.pop(0) if texts and method.endswith("_magic") else "!"
                yield Magic(name, "\n".join(texts))
