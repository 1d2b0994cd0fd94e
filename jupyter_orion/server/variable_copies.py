"""Lists and copies variables. This runs in the user's kernel, so it imports only the standard library.

As a script, it makes the Parquet file of a pickled pandas table, for a kernel that has no pyarrow.
"""

from __future__ import annotations

import importlib.util
import pathlib
import pickle
import sys
from typing import Any


def list_variables() -> dict[str, str]:
    """The user's variables, each with the name of its type. Functions and modules are left out."""
    shell = sys.modules["IPython"].get_ipython()
    own = ((name, value) for name, value in list(shell.user_ns.items()) if name not in shell.user_ns_hidden)
    types = {name: type(value).__name__ for name, value in own if not name.startswith("_") and not callable(value)}
    return {name: kind for name, kind in types.items() if kind != "module"}


def copy_named_variable(name: str, stem: str) -> dict[str, Any]:
    return copy_variable(sys.modules["IPython"].get_ipython().user_ns[name], stem)


def copy_variable(value: Any, stem: str) -> dict[str, Any]:
    """Write `value` to files that start with `stem`. Return its library, and whether it still needs a Parquet file."""
    if type(value).__module__ == "__main__":
        raise TypeError("its class is defined in the notebook, so no other kernel knows it")
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    is_pandas = bool(pandas and isinstance(value, (pandas.DataFrame, pandas.Series)))
    is_polars = bool(polars and isinstance(value, (polars.DataFrame, polars.Series)))
    can_write = is_pandas and importlib.util.find_spec("pyarrow") is not None
    is_exact = False
    if is_polars:
        is_exact = _write_polars(value, f"{stem}.variable.parquet")
    elif can_write:
        is_exact = _write_pandas(value, f"{stem}.variable.parquet")
    if not is_exact:
        with pathlib.Path(f"{stem}.pickle").open("wb") as file:
            pickle.dump(value, file, protocol=4)
    return {"library": "polars" if is_polars else "pandas", "needs_converting": is_pandas and not can_write}


def _write_polars(value: Any, path: str) -> bool:
    is_series = hasattr(value, "to_frame")
    (value.to_frame() if is_series else value).write_parquet(path)
    return not is_series


def _write_pandas(value: Any, path: str) -> bool:
    """Write a pandas table as Parquet, and return whether reading the file gives exactly the same table."""
    pandas = sys.modules["pandas"]
    frame = value.to_frame(value.name or "value") if value.ndim == 1 else value
    try:
        frame.to_parquet(path)
    except (ValueError, TypeError, NotImplementedError, OverflowError):
        _storable(frame).to_parquet(path)
        return False
    again = pandas.read_parquet(path)
    # Parquet gives a list back as an array, which compares as equal.
    objects = (frame.iloc[:, number] for number, kind in enumerate(frame.dtypes) if kind == "object")
    if type(value) is not pandas.DataFrame or any(pandas.api.types.infer_dtype(c) != "string" for c in objects):
        return False
    try:
        pandas.testing.assert_frame_equal(again, frame, check_exact=True, check_index_type=True, check_column_type=True)
    except AssertionError:
        return False
    return True


def _storable(frame: Any) -> Any:
    """Return a copy that Parquet can store: with unique column names, and unsupported columns converted to text."""
    pandas, pyarrow = sys.modules["pandas"], importlib.import_module("pyarrow")
    is_row_number = frame.index.names == [None] and frame.index.dtype.kind == "i"
    flat = frame.reset_index(drop=is_row_number, allow_duplicates=True)
    columns: dict[str, Any] = {}
    for number, label in enumerate(flat.columns):
        column, name = flat.iloc[:, number], " ".join(map(str, label if isinstance(label, tuple) else [label])).strip()
        try:
            pandas.DataFrame({"column": column}).to_parquet(pyarrow.BufferOutputStream())
        except (ValueError, TypeError, NotImplementedError, OverflowError):
            column = pandas.Series([*map(str, column)], dtype="string").where(column.notna())
        columns[f"{name} ({number + 1})" if name in columns else name] = column
    return pandas.DataFrame(columns)


if __name__ == "__main__":
    _write_pandas(pickle.loads(pathlib.Path(f"{sys.argv[1]}.pickle").read_bytes()), f"{sys.argv[1]}.variable.parquet")
