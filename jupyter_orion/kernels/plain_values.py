"""Turns a Python kernel's variables into JSON values. It runs there, so it imports only the standard library."""

from __future__ import annotations

import datetime
import decimal
import enum
import math
import os
import pathlib
import sys
from collections.abc import Mapping
from typing import Any


def read_variables(names: list[str]) -> dict[str, Any]:
    """The values of those of `names` that are set. Raises TypeError if JSON cannot hold one."""
    variables, values = sys.modules["IPython"].get_ipython().user_ns, {}
    for name in (name for name in names if name in variables):
        try:
            values[name] = _plain(variables[name])
        except TypeError as error:
            advice = "Save a table to a file, and use its path."
            raise TypeError(f"{name} holds a {error}, which is not a JSON value. {advice}") from None
    return values


def _plain(value: Any) -> Any:
    if type(value).__name__ in ("NoneType", "NAType", "NaTType"):
        return None
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, (str, int)):
        return value
    if isinstance(value, os.PathLike):
        has_moved = os.getcwd() != sys.modules["IPython"].get_ipython().starting_dir  # noqa: PTH109
        return str(pathlib.Path(value).absolute()) if has_moved else os.fspath(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return str(value)
    if isinstance(value, Mapping):
        return {str(_plain(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, range, set, frozenset)):
        return [_plain(item) for item in (sorted(value, key=str) if isinstance(value, (set, frozenset)) else value)]
    return _plain(_unwrapped(value))


def _unwrapped(value: Any) -> Any:
    """An array, a series or a NumPy number in built-in types. A series with labels becomes a dict."""
    labels = getattr(value, "index", None) if type(value).__name__ == "Series" else None
    # Row numbers are told from labels by their type, so that the shape does not vary with the data.
    if labels is not None and (labels.name is not None or labels.dtype.kind not in "iu"):
        if not labels.is_unique:
            raise TypeError("Series with repeated labels")
        return value.to_dict()
    if type(value).__module__ == "numpy" and getattr(getattr(value, "dtype", None), "kind", "") in ("M", "m"):
        return value.astype(str).tolist()  # Nanoseconds would come out as whole numbers.
    for method in ("to_list", "tolist"):
        if callable(getattr(type(value), method, None)):
            return getattr(value, method)()
    raise TypeError(type(value).__name__)
