"""Follows a notebook's names from cell to cell, with pyflakes."""

import ast
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pyflakes import checker, messages

from jupyter_orion.findings import Finding, code
from jupyter_orion.reviewing.cells import CodeCell
from jupyter_orion.reviewing.flow import NameChecker, as_python
from jupyter_orion.reviewing.magics import magics_in, with_automagic
from jupyter_orion.utils.text import listed

_HISTORY = re.compile(r"_i?\d+|_i{1,3}|_[iod]h|_exit_code|__builtin__")
_GIVEN_ELSEWHERE = {
    "Spark": {"spark", "sc", "sqlContext", "dbutils", "displayHTML", "mssparkutils", "notebookutils"},
    "Python 2": {"xrange", "raw_input", "unicode", "unichr", "basestring", "long", "execfile", "reduce", "reload"},
}
_BRANCHING = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.If, ast.IfExp, ast.BoolOp, ast.Match, ast.Try),
    *(ast.TryStar, ast.While, ast.For, ast.AsyncFor, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)


@dataclass
class _Script:
    """A notebook's cells as one module, and what pyflakes cannot see in them."""

    tree: ast.Module = field(default_factory=lambda: ast.Module([], []))
    cells: list[CodeCell] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [1])
    """The first line of each cell, and of the next."""
    defined: dict[str, list[int]] = field(default_factory=dict)
    """The cells that define each name."""
    maybe_defined: dict[str, int] = field(default_factory=dict)
    """The first cell whose magics, or whose invalid code, may define each name."""
    maybe_used: set[str] = field(default_factory=set)
    loader: tuple[int, str] | None = None
    """The first cell that may define any name, and what in it does."""

    def add(self, cell: CodeCell) -> None:
        python = as_python(with_automagic(cell.source, self.defined))
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(python)
        for name, binding in NameChecker(tree).deadScopes[-1].items():
            if not isinstance(binding, checker.Builtin):
                self.defined.setdefault(name, []).append(cell.number)
        for magic in magics_in(tree):
            self.note_unread(cell, used=magic.words, defined=magic.may_define)
            if magic.may_define_anything:
                self.loader = self.loader or (cell.number, f"%{magic.name}")
        if call := re.search(r"(?<![\w.])(exec)\(|\b(globals|locals)\(\)(?:\[.*\] *=[^=]|\.update)", python):
            self.loader = self.loader or (cell.number, call[1] or call[2])
        self.maybe_used |= set(re.findall(r"@(\w+)", python))  # As in pandas' query.
        self.tree.body += ast.increment_lineno(tree, self.starts[-1] - 1).body
        self.cells.append(cell)
        self.starts.append(self.starts[-1] + python.count("\n") + 1)

    def note_unread(self, cell: CodeCell, *, used: set[str], defined: set[str]) -> None:
        self.maybe_used |= used
        for name in defined:
            self.maybe_defined.setdefault(name, cell.number)

    def cell_at(self, line: int) -> CodeCell:
        return self.cells[bisect_right(self.starts, line) - 1]


def name_findings(cells: list[CodeCell]) -> Iterator[Finding]:
    script = _Script()
    invalid: list[tuple[CodeCell, str]] = []
    for cell in cells:
        try:
            script.add(cell)
        except (SyntaxError, ValueError, RecursionError) as error:
            words = set(re.findall(r"\w+", cell.source))
            script.note_unread(cell, used=words, defined=words)
            if re.search(r"(?m)^\s*from \S+ import \*", cell.source):
                script.loader = script.loader or (cell.number, "import *")
            if not isinstance(error, RecursionError):
                invalid.append((cell, str(getattr(error, "msg", error))))
    if len(invalid) > max(2, len(cells) / 2):
        share = f"{len(invalid):,} of {len(cells):,} cells are not valid Python 3"
        yield Finding(65, f"{share}, so names are not checked. Is the notebook saved with the right kernel?")
        return
    yield from _invalid(invalid)
    checked = NameChecker(script.tree)
    yield from _undefined(script, checked)
    yield from _unused(script, checked)
    for star in (message for message in checked.messages if isinstance(message, messages.ImportStarUsed)):
        number = script.cell_at(star.lineno).number
        yield Finding(42, f"Cell {number} imports `*` from {code(star.message_args[0])}, hiding its names.")


def _invalid(cells: list[tuple[CodeCell, str]]) -> Iterator[Finding]:
    """Report the cells that do not parse. Those that another kernel could run rank lower."""
    in_python_2, ran = [], []
    for cell, reason in cells:
        if reason.startswith("Missing parentheses in call"):
            in_python_2.append(str(cell.number))
        elif cell.has_worked:
            ran.append(str(cell.number))
        else:
            yield Finding(92, f"Cell {cell.number} is not valid Python: {reason.rstrip('.?')}.")
    if in_python_2:
        yield Finding(68, f"Written for Python 2, and not valid Python 3: cell {listed(in_python_2)}.")
    if ran:
        yield Finding(60, f"Saved as run, but not valid Python 3: cell {listed(ran)}.")


def _undefined(script: _Script, checked: NameChecker) -> Iterator[Finding]:
    undefined = [message for message in checked.messages if isinstance(message, messages.UndefinedName)]
    certain = set(_always_evaluated(script.tree)) if undefined else set()
    # pyflakes takes a string in an annotation for a name, though it may be a unit or a note.
    written = {node.id for node in ast.walk(script.tree) if isinstance(node, ast.Name)}
    reported = set()
    doubtful: dict[str, list[str]] = {}
    for message in sorted(undefined, key=lambda message: message.lineno):
        name, cell = message.message_args[0], script.cell_at(message.lineno)
        is_certain = (message.lineno, message.col) in certain
        # A branch, a loop or a function may be reached only once the name is defined.
        until = cell.number if is_certain else float("inf")
        if name in reported or name not in written or _HISTORY.fullmatch(name):
            continue
        if name in script.maybe_defined and script.maybe_defined[name] <= until:
            continue
        defining = script.defined.get(name, [])
        if not is_certain and defining and defining[0] <= cell.number:
            continue
        reported.add(name)
        if script.loader and script.loader[0] <= until:
            giver = f"{code(script.loader[1])} in cell {script.loader[0]}"
        else:
            giver = next((giver for giver, names in _GIVEN_ELSEWHERE.items() if name in names and not defining), "")
        if giver:
            doubtful.setdefault(giver, []).append(f"{code(name)} (cell {cell.number})")
        else:
            yield _used_too_early(name, cell, defining, is_certain=is_certain)
    for giver, names in doubtful.items():
        yield Finding(45, f"Undefined, unless {giver} defines them: {listed(names, 10)}.")


def _used_too_early(name: str, cell: CodeCell, defining: list[int], *, is_certain: bool) -> Finding:
    uses = f"Cell {cell.number} uses {code(name)}"
    if later := next((number for number in defining if number > cell.number), None):
        outcome = "fails" if is_certain else "may fail"
        return Finding(
            90 if is_certain else 65, f"{uses} before cell {later} defines it, so it {outcome} from top to bottom."
        )
    hidden_state = " It ran all the same, on hidden state or before an edit." if is_certain and cell.has_worked else ""
    return Finding(90, f"{uses}, which is undefined there.{hidden_state}")


def _always_evaluated(tree: ast.AST) -> Iterator[tuple[int, int]]:
    """Yield the line and column of each name that is evaluated whichever way the code branches."""
    nodes = [tree]
    while nodes:
        match node := nodes.pop():
            case ast.Name():
                yield node.lineno, node.col_offset
            case ast.If(test=first) | ast.While(test=first) | ast.For(iter=first):
                nodes.append(first)
            case _ if not isinstance(node, _BRANCHING):
                nodes += ast.iter_child_nodes(node)


def _unused(script: _Script, checked: NameChecker) -> Iterator[Finding]:
    used = script.maybe_used | {
        node.id for node in ast.walk(script.tree) if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store)
    }
    found: dict[str, list[str]] = {"Imported": [], "Defined": []}
    bindings: dict[str, Any] = dict(checked.deadScopes[-1])
    for name, binding in bindings.items():
        if isinstance(binding, checker.Builtin) or binding.used or name in used or name.startswith("_"):
            continue
        # A decorator may register what it decorates.
        if getattr(binding.source, "decorator_list", None) or isinstance(binding, checker.StarImportation):
            continue
        what = "Imported" if isinstance(binding, checker.Importation) else "Defined"
        found[what].append(f"{code(name)} (cell {script.cell_at(binding.source.lineno).number})")
    for what, names in found.items():
        if names:
            yield Finding(25, f"{what} but never used: {listed(names, 30)}.")
