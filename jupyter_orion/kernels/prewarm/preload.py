"""Which of a notebook's imports may be loaded before its run, with no difference to the run."""

import ast
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.reader import tags_of
from jupyter_orion.definitions.tags import SKIP

# Packages that can be imported before a fork. They read nothing from the current folder but matplotlibrc.
_FORK_SAFE = sys.stdlib_module_names - {"antigravity", "this", "tkinter", "turtle", "idlelib", "multiprocessing"} | {
    *("IPython", "matplotlib", "numpy", "pandas", "PIL", "scipy", "seaborn", "sklearn")
}
# Packages that may start threads or hold handles, so each kernel imports them after the fork.
_AFTER_FORK = {
    *("altair", "duckdb", "jupyter_orion", "networkx", "openpyxl", "plotly", "polars", "pyarrow", "pypdf"),
    *("requests", "statsmodels", "sympy", "xarray", "yaml"),
}
# What the first plot or table would load.
_IMPLIED = {
    "matplotlib": ("import matplotlib.backends.backend_agg, PIL.PngImagePlugin, PIL.JpegImagePlugin",),
    "pandas": ("import pandas.io.formats.html, pandas.io.formats.string",),
}


@dataclass(frozen=True)
class Preloads:
    """The import statements to run before a run starts, in the notebook's order.

    `shared` ones run once, in the fork server. `own` ones run in each kernel.
    """

    shared: tuple[str, ...] = ()
    own: tuple[str, ...] = ()


def preloads_for(definition: Definition, workspace: Path) -> Preloads:
    """Choose the imports to preload. There are none under `run: "model"`, where any cell may run first."""
    if definition.run != "all":
        return Preloads()
    code = (cell for cell in definition.cells if cell["cell_type"] == "code" and SKIP not in tags_of(cell))
    imports = _leading_imports(tuple(cell["source"] for cell in code))
    if os.path.exists(workspace / "matplotlibrc"):  # noqa: PTH110
        imports = tuple(takewhile(lambda found: found[0] in sys.stdlib_module_names, imports))
    statements = [statement for _, statement in imports]
    shared = len(list(takewhile(lambda found: found[0] in _FORK_SAFE, imports)))
    return Preloads(tuple(statements[:shared]), tuple(statements[shared:]))


@lru_cache(maxsize=256)
def _leading_imports(sources: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    """Return the imports that open the notebook, as (package, statement) pairs.

    It stops at any other statement or an unknown package, since either could change what later imports do.
    """
    known = takewhile(lambda found: found[0] in _FORK_SAFE | _AFTER_FORK, _imports(sources))
    return tuple((package, line) for package, statement in known for line in (statement, *_IMPLIED.get(package, ())))


def _imports(sources: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for source in sources:
        try:
            # The back end that this magic asks for is the one in use already.
            statements = ast.parse(
                "\n".join(line for line in source.split("\n") if line.strip() != "%matplotlib inline")
            ).body
        except SyntaxError, ValueError:
            return
        for statement in statements:
            match statement:
                case ast.Import(names=names):
                    yield from ((alias.name.partition(".")[0], f"import {alias.name}") for alias in names)
                case ast.ImportFrom(module="__future__"):
                    continue
                case ast.ImportFrom(module=str(module), level=0):
                    yield module.partition(".")[0], ast.unparse(statement)
                case (
                    ast.Assign(targets=[ast.Name()], value=value)
                    | ast.AnnAssign(target=ast.Name(), value=ast.expr() as value)
                ) if _is_literal(value):
                    continue
                case _:
                    return


def _is_literal(value: ast.expr) -> bool:
    try:
        ast.literal_eval(value)
    except ValueError, TypeError:
        return False
    return True
