"""A table from the user's kernel reaches an agent with its types, once."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support.environments import make_venv
from support.notebooks import parameters, write_agent

from jupyter_orion.events import Request, Variable
from jupyter_orion.kernels import variable_copies
from jupyter_orion.kernels.copy_formats import convert_copy, readable_by
from jupyter_orion.kernels.variable_copies import copy_variable
from jupyter_orion.profiling import read_table

SALES = pd.DataFrame({"region": [*"abcabc"], "n": range(6)})


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (
            SALES.groupby("region").agg({"n": ["sum", "max"]}),
            {"n sum": [3, 5, 7], "n max": [3, 4, 5], "region": [*"abc"]},
        ),
        (pd.DataFrame({"version": ["1.1", "1.10", "NA"]}), {"version": ["1.1", "1.10", "NA"]}),
        (pd.DataFrame({"a;b": ["c;d", " e"]}), {"a;b": ["c;d", " e"]}),
        (pd.DataFrame({"n": [1, 2]}, index=["x", "y"]), {"n": [1, 2], "index": ["x", "y"]}),
        (SALES.iloc[[0, 3, 4]], {"region": [*"aab"], "n": [0, 3, 4]}),
        (pd.DataFrame([[1, "a"], [2, 3]], columns=["n", "n"]), {"n": [1, 2], "n (2)": ["a", "3"]}),
        (SALES.n.head(2), {"n": [0, 1]}),
        (pl.DataFrame({"tags": [[1, 2], [3]]}), {"tags": ["[1, 2]", "[3]"]}),
    ],
)
def test_the_profiler_reads_a_table_as_it_was(tmp_path, table, columns):
    copy_variable(table, f"{tmp_path}/df")
    assert read_table(f"{tmp_path}/df.variable.parquet").df().to_dict("list") == columns


def test_a_plain_table_is_written_once(tmp_path):
    copy_variable(pd.DataFrame(np.ones((9, 2)), columns=["a", "b"]).assign(c="text"), f"{tmp_path}/df")
    assert [path.name for path in tmp_path.glob("df*")] == ["df.variable.parquet"]


def test_a_kernel_without_pyarrow_has_its_table_converted(tmp_path):
    (tmp_path / "df.pickle").write_bytes(pickle.dumps(SALES))
    subprocess.run([sys.executable, "-P", variable_copies.__file__, tmp_path / "df", "parquet"], check=True)
    assert read_table(f"{tmp_path}/df.variable.parquet").rows == 6


@pytest.mark.parametrize(
    ("table", "cells", "shown"),
    [
        (SALES, [parameters("path = ''"), "import pandas; print(pandas.read_csv(path).n.sum())"], "15"),
        (SALES, [parameters("path = ''"), "import pandas; print(len(pandas.read_csv(path).to_parquet()) > 0)"], "True"),
        (SALES.astype({"region": "category"}), ["print(df.region.dtype)"], "category"),
        (pd.DataFrame({"tags": [[1], [2]]}), ["print(type(df.tags[0]).__name__)"], "list"),
        (pl.DataFrame({"tags": [[1], [2]]}), ["print(df.dtypes)"], "[List(Int64)]"),
    ],
)
@pytest.mark.slow
async def test_an_agent_gets_a_file_that_it_reads_or_the_very_table(root, orion, table, cells, shown):
    write_agent(root, "a", *cells)
    folder = orion.workspace.new_attachments_folder()
    library = copy_variable(table, f"{folder}/df")["library"]
    pickled = next(map(str, folder.glob("*.pickle")), None)
    variable = Variable(name="df", pickle=pickled, table=f"{folder}/df.variable.parquet", library=library)
    result = await orion.result((await orion.start(Request(text="/a @df", variables=[variable]))).run_id, wait=60)
    assert f"\n{shown}\n" in result.summary
    assert result.notices == []


async def test_text_that_a_csv_reader_would_take_for_numbers_is_named(root, orion):
    write_agent(root, "a", parameters("path = ''"), "print(open(path).read())")
    folder = orion.workspace.new_attachments_folder()
    copy_variable(pd.DataFrame({"version": ["1.1", "1.10"], "name": ["a", "2"]}), f"{folder}/df")
    variable = Variable(name="df", table=f"{folder}/df.variable.parquet")
    result = await orion.result((await orion.start(Request(text="/a @df", variables=[variable]))).run_id, wait=60)
    assert "the text in version looks like numbers" in result.notices[0]


def test_an_index_that_may_be_more_than_row_numbers_is_named(tmp_path):
    copy_variable(pd.DataFrame({"n": [1, 2, 3]}, index=[2007, 2009, 2008]), f"{tmp_path}/df")
    assert "The index, 2007 to 2009" in read_table(f"{tmp_path}/df.variable.parquet").notes[0]


MIXED = pd.DataFrame(
    {
        "text": ["a", None, "c"],
        "objects": pd.Series([[1], "b", None], dtype=object),
        "kind": pd.Categorical(["x", None, "y"], ["y", "x"], ordered=True),
        "count": pd.array([1, None, 3], "Int64"),
        "when": pd.to_datetime(["2026-03-29", None, "2026-10-25"]).tz_localize("Europe/Paris"),
        "long": pd.to_timedelta([1, 2, None], "D"),
        "month": pd.period_range("2026-01", periods=3, freq="M"),
        "bins": pd.cut([1, 5, 9], 2),
    }
)


@pytest.mark.parametrize(
    "value",
    [
        MIXED,
        MIXED.set_index(["kind", "when"]),
        MIXED.set_axis([0, 0, *range(6)], axis=1).set_axis([7, 7, 1]),
        MIXED.iloc[:0],
        MIXED.iloc[:, :0],
        SALES.groupby("region").agg({"n": ["sum", "max"]}),
        pd.Series([1.5, 2.5, 3.5], pd.date_range("2026-01-01", periods=3), name=("a", 1)),
    ],
)
def test_a_pickled_table_comes_back_the_same(tmp_path, value):
    copy_variable({"it": value}, f"{tmp_path}/v")
    again = pickle.loads((tmp_path / "v.pickle").read_bytes())["it"]
    (pd.testing.assert_frame_equal if value.ndim == 2 else pd.testing.assert_series_equal)(again, value)


@pytest.mark.parametrize(
    "value",
    [
        np.arange(24, dtype=">i2").reshape(2, 3, 4).T,
        np.array([[[1], None], ["a", 2.5]], dtype=object),
        np.array([(1, "a")], dtype=[("n", "i4"), ("s", "U2")]),
        np.array(["2026-01-01"], dtype="M8[D]"),
        np.empty((0, 3)),
        np.float32(1.5),
    ],
)
def test_a_pickled_array_comes_back_the_same_and_names_no_private_module(tmp_path, value):
    copy_variable(value, f"{tmp_path}/v")
    pickled = (tmp_path / "v.pickle").read_bytes()
    np.testing.assert_array_equal(pickle.loads(pickled), value, strict=True)
    assert b"core" not in pickled


async def test_an_array_is_a_table_too_and_a_kernel_without_pyarrow_gets_a_pickle(tmp_path):
    assert copy_variable(np.ones((5, 2)), f"{tmp_path}/array")["needs_converting"]
    assert await convert_copy(tmp_path / "array", "parquet") is None
    assert read_table(f"{tmp_path}/array.variable.parquet").rows == 5

    copy_variable(SALES, f"{tmp_path}/df")
    variable = Variable(name="df", table=f"{tmp_path}/df.variable.parquet")
    readable = await readable_by(make_venv(tmp_path / "bare", with_ipykernel=False), variable)
    pd.testing.assert_frame_equal(pd.read_pickle(readable.pickle), SALES)
