"""What a Python statement reads and writes, as far as its syntax shows."""

import ast
import re
from collections.abc import Iterable, Iterator

from jupyter_orion.parameters.file_use import WRITING_FUNCTIONS
from jupyter_orion.parameters.written_paths import called_name

Place = tuple[str, str | None]
"""A variable's name, and a column or key of it. None stands for the whole variable."""

_FILES = "<files>"
"""Stands for the disk, as if it were one more variable with a key for each file."""
_WHOLE_TABLE = {"loc", "iloc", "at", "iat", "values", "shape", "size", "columns", "index", "dtypes", "T"}
_CHANGING_METHODS = {
    *("append", "appendleft", "extend", "insert", "add", "update", "setdefault", "sort", "reverse", "clear", "put"),
    *("pop", "popitem", "popleft", "remove", "discard", "write", "writelines", "writerow", "writerows", "send"),
    *("execute", "executemany", "fit", "partial_fit", "step"),
}
_PLOTTING_MODULES = {"plt", "pyplot", "pylab", "sns", "seaborn"}
_PLOTTING_METHODS = {"plot", "hist", "boxplot"}
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# What does several things in turn, and so can fail with some of them done.
_MULTI_STEP = (ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith, ast.Try, ast.TryStar, ast.If, ast.Match)
_CONSUMING_CALLS = {"next", "pop", "popitem", "popleft", "read", "readline", "send", "setdefault", "write"}


class Effects:
    """The places that one statement reads and writes."""

    def __init__(self, statement: ast.stmt) -> None:
        nodes = list(ast.walk(statement))
        is_definition = isinstance(statement, _DEFINITIONS)
        targets = [] if is_definition else [node for node in nodes if _is_target(node)]
        in_place = {_place(target) for target in _changed_in_place([] if is_definition else nodes)}
        own = _loop_variables_and_arguments(nodes)
        loaded = {place for place in _loaded(statement) if place[0] not in own}
        self.read: set[Place] = loaded | in_place
        self.written: set[Place] = {_place(target) for target in targets} | in_place
        assigned = {target.id for target in targets if isinstance(target, ast.Name)}
        if isinstance(statement, _DEFINITIONS):
            assigned, self.written = {statement.name}, {(statement.name, None)}
        self.reads = {name for name, _ in self.read}
        # As in `n += 1` or `rows.append(row)`: running the statement twice compounds these.
        self.accumulates = set() if is_definition else overlap(self.read, self.written)
        # These get a new value, whatever they held.
        self.binds = assigned - self.accumulates
        # These keep some of their old value, as in `d[k] = v`.
        self.updates = {name for name, _ in self.written} - self.binds - {""}
        for call in (node for node in nodes if isinstance(node, ast.Call)):
            self._add_unnamed_places(call, is_definition)

    def _add_unnamed_places(self, call: ast.Call, is_definition: bool) -> None:
        """Add the files that a call reads or writes, and the variables that its query names."""
        function = called_name(call)
        first = str(call.args[0].value) if call.args and isinstance(call.args[0], ast.Constant) else None
        if function in ("query", "eval", "sql"):
            self.read |= {(word, None) for word in re.findall(r"\w+", first or "")}
        elif re.fullmatch(rf"{WRITING_FUNCTIONS}|write(?:_text|_bytes)?|dump", function):
            self.written |= set() if is_definition else {(_FILES, first if function.startswith("to_") else None)}
        elif re.fullmatch(r"(?:read|scan)_\w+|load(?:txt)?|open", function):
            self.read.add((_FILES, first))


def overlap(some: Iterable[Place], others: Iterable[Place]) -> set[str]:
    """The names of the variables in which a place of `some` meets one of `others`."""
    known = list(others)
    return {
        name
        for name, key in some
        if name and any(name == other and (key == other_key or None in (key, other_key)) for other, other_key in known)
    }


def draws(statement: ast.stmt) -> bool:
    """Whether it draws on a Matplotlib figure. A kernel closes its figures when a cell ends, even in failure."""
    called = (node.func for node in ast.walk(statement) if isinstance(node, ast.Call))
    for function in () if isinstance(statement, _DEFINITIONS) else called:
        attributes = {node.attr for node in ast.walk(function) if isinstance(node, ast.Attribute)}
        if attributes & _PLOTTING_METHODS or (
            _place(function)[0] in _PLOTTING_MODULES and "load_dataset" not in attributes
        ):
            return True
    return False


def can_fail_half_way(statement: ast.stmt) -> bool:
    """Whether it may have changed something by the time that it raises."""
    if isinstance(statement, _MULTI_STEP):
        return True
    outermost = getattr(statement, "value", None)
    for node in ast.walk(statement):
        match node:
            case ast.NamedExpr() | ast.Assign(targets=[_, _, *_]) | ast.Delete(targets=[_, _, *_]):
                return True
            case ast.Tuple(ctx=ast.Store(), elts=targets) if not all(isinstance(t, ast.Name) for t in targets):
                return True
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                if any(isinstance(inner, ast.Call) for inner in ast.walk(node)):
                    return True
            case ast.Call() if called_name(node) in _CONSUMING_CALLS and node is not outermost:
                return True
    return False


def _is_target(node: ast.AST) -> bool:
    return isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)


def _changed_in_place(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        match node:
            case ast.AugAssign(target=target):
                yield target
            case ast.Delete(targets=targets):
                yield from targets
            case ast.Call(func=ast.Attribute(value=owner), keywords=keywords):
                if any(keyword.arg == "inplace" for keyword in keywords):
                    yield owner
            # Only where its result is unused, since `np.append` and `Series.add` change nothing.
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr=method))) if method in _CHANGING_METHODS:
                yield owner


def _loaded(statement: ast.stmt) -> Iterator[Place]:
    waiting: list[ast.AST] = [statement]
    while waiting:
        match node := waiting.pop():
            case ast.Call(func=ast.Attribute(value=owner)):
                waiting += [owner, *node.args, *node.keywords]
            case ast.Attribute() | ast.Subscript() if _is_target(node):
                while isinstance(node, ast.Attribute | ast.Subscript):
                    waiting += [node.slice] if isinstance(node, ast.Subscript) else []
                    node = node.value
            case ast.Name(ctx=ast.Load()):
                yield _place(node)
            case ast.Attribute(value=ast.Name()) | ast.Subscript(value=ast.Name(), slice=ast.Constant()):
                yield _place(node)
            case _:
                waiting += ast.iter_child_nodes(node)


def _place(node: ast.AST) -> Place:
    """The place that an expression such as `df["mass"].values` starts from. Its name is empty if there is none."""
    key = None
    while isinstance(node, ast.Attribute | ast.Subscript):
        if isinstance(node, ast.Attribute):
            key = None if node.attr in _WHOLE_TABLE else node.attr
        else:
            key = (
                node.slice.value if isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str) else None
            )
        node = node.value
    return (node.id if isinstance(node, ast.Name) else "", key)


def _loop_variables_and_arguments(nodes: list[ast.AST]) -> set[str]:
    targets = (node.target for node in nodes if isinstance(node, ast.For | ast.comprehension))
    looped = {name.id for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)}
    return looped | {node.arg for node in nodes if isinstance(node, ast.arg)}
