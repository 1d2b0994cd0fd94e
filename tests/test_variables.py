"""A table from the user's kernel reaches an agent with its types, once."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support.notebooks import parameters, write_agent

from jupyter_orion.events import Request, Variable
from jupyter_orion.profiling import read_table
from jupyter_orion.server import variable_copies
from jupyter_orion.server.variable_copies import copy_variable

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
    subprocess.run([sys.executable, "-P", variable_copies.__file__, tmp_path / "df"], check=True)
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
