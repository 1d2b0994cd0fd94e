"""Lists and copies variables. This runs in the user's kernel, so it imports only the standard library.

As a script, it converts a table between a pickle and a Parquet file, for a kernel that has no pyarrow.
"""

from __future__ import annotations

import functools
import importlib.util
import operator
import pathlib
import pickle
import re
import sys
from typing import Any

_WIDEST_TABLE = 1000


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
        _write_pickle(value, stem)
    numpy = sys.modules.get("numpy")
    is_array = bool(numpy and type(value) is numpy.ndarray and value.ndim in (1, 2) and value.dtype.kind != "O")
    is_table = is_array and (value.ndim == 1 or (value.shape[1] <= _WIDEST_TABLE and not value.dtype.names))
    needs_converting = is_table or (is_pandas and not can_write)
    return {"library": "polars" if is_polars else "pandas", "needs_converting": needs_converting}


def _write_pickle(value: Any, stem: str) -> None:
    with pathlib.Path(f"{stem}.pickle").open("wb") as file:
        _PortablePickler(file, protocol=4).dump(value)


class _Call:
    """Is unpickled as the result of calling `function`."""

    def __init__(self, function: Any, *arguments: Any, **options: Any) -> None:
        self._call = functools.partial(function, **options), arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call

    def then(self, method: str, *arguments: Any, **options: Any) -> _Call:
        return _Call(operator.methodcaller(method, *arguments, **options), self)


class _PortablePickler(pickle.Pickler):
    """Pickles NumPy and pandas objects as calls to their public constructors.

    Their own pickles name private modules, so one version of the library often cannot load another's.
    """

    def reducer_override(self, value: Any) -> Any:
        library = type(value).__module__.partition(".")[0]
        call = _numpy_call(value) if library == "numpy" else _pandas_call(value) if library == "pandas" else None
        return call.__reduce__() if call else NotImplemented


def _numpy_call(value: Any) -> _Call | None:
    numpy = sys.modules["numpy"]
    if isinstance(value, numpy.generic) and not value.dtype.hasobject:
        return _Call(operator.getitem, numpy.asarray(value), ())
    if type(value) is not numpy.ndarray:
        return None
    if value.dtype.kind == "O":
        return _Call(numpy.fromiter, list(value.flat), "O", value.size).then("reshape", value.shape)
    if value.dtype.hasobject:
        return None
    dtype = value.dtype if value.dtype.names else value.dtype.str
    return _Call(numpy.ndarray, value.shape, dtype, value.tobytes()).then("copy")


def _pandas_call(value: Any) -> _Call | None:
    pandas = sys.modules["pandas"]
    if type(value) is pandas.DataFrame:
        columns = {number: value.iloc[:, number].reset_index(drop=True) for number in range(value.shape[1])}
        frame = _Call(pandas.DataFrame, columns, pandas.RangeIndex(len(value)))
        return frame.then("set_axis", value.index, axis=0).then("set_axis", value.columns, axis=1)
    if type(value) is pandas.Series:
        return _Call(pandas.Series, _values(value), index=value.index, name=value.name, dtype=_object_type(value))
    if type(value) is pandas.RangeIndex:
        return _Call(pandas.RangeIndex, value.start, value.stop, value.step, name=value.name)
    if type(value) is pandas.MultiIndex:
        return _Call(pandas.MultiIndex, list(value.levels), list(value.codes), names=list(value.names))
    if isinstance(value, pandas.DatetimeIndex) and value.freq:
        return _Call(pandas.DatetimeIndex, _values(value), name=value.name, freq="infer")
    if isinstance(value, pandas.Index):
        return _Call(pandas.Index, _values(value), name=value.name, dtype=_object_type(value), tupleize_cols=False)
    return None


def _object_type(column: Any) -> str | None:
    return "O" if column.dtype == "O" else None


def _values(column: Any) -> Any:
    """A column's or an index's values, in a form from which pandas makes the same type again."""
    pandas, dtype = sys.modules["pandas"], column.dtype
    if str(dtype) == "category":
        return _Call(pandas.Categorical, []).then("from_codes", column.array.codes, dtype.categories, dtype.ordered)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        in_utc = _Call(pandas.array, column.array.tz_convert(None).to_numpy()).then("tz_localize", "UTC")
        return in_utc.then("tz_convert", getattr(dtype.tz, "zone", None) or getattr(dtype.tz, "key", None) or dtype.tz)
    if isinstance(dtype, sys.modules["numpy"].dtype):
        return column.to_numpy()
    if str(dtype) == "str":
        # Only pandas 3 has this type, so it is left to be inferred. One more text lets that work for an empty column.
        inferred = _Call(pandas.Series, [*column.to_numpy(object), ""]).then("head", len(column))
        return _Call(operator.attrgetter("values"), inferred)
    if re.fullmatch(r"U?Int\d+|Float\d+|boolean|string", str(dtype)):
        return _Call(pandas.array, column.to_numpy(object, na_value=None), str(dtype))
    return column.array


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


def _convert(stem: str, to: str) -> None:
    pandas = importlib.import_module("pandas")
    if to == "pickle":
        _write_pickle(pandas.read_parquet(f"{stem}.variable.parquet"), stem)
        return
    value = pickle.loads(pathlib.Path(f"{stem}.pickle").read_bytes())
    is_array = not isinstance(value, (pandas.DataFrame, pandas.Series))
    _write_pandas(pandas.DataFrame(value).rename(columns=str) if is_array else value, f"{stem}.variable.parquet")


if __name__ == "__main__":
    _convert(*sys.argv[1:])
