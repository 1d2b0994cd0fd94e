"""Folders, globs, databases and files that are larger than memory."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

from jupyter_orion.definitions.binding import bind
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.errors import UnreadableFile
from jupyter_orion.profiling import profile, read_table, report, statistics
from jupyter_orion.workspace import Workspace

SHOP = """CREATE TABLE people (name TEXT); INSERT INTO people VALUES ('NA'), (NULL);
CREATE TABLE "order lines" (n INTEGER, kg DOUBLE); INSERT INTO "order lines" VALUES (1, 1.125), (2, 2.375), (3, 4);
CREATE VIEW heavy AS SELECT * FROM "order lines" WHERE kg > 2;"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def make_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(SHOP)


def make_duckdb(path):
    with duckdb.connect(path) as database:
        database.sql(SHOP)


@pytest.mark.parametrize("pattern", ["", "*.csv", "**/*.csv"])
def test_csv_files_are_matched_by_name_each_with_its_own_layout(tmp_path, pattern):
    write(tmp_path, {"a.csv": "k,n\nx,1\nSource: us,\n", "b.csv": "n;k\n2;y\n", "c.csv": "", "README.md": "Hello"})
    table = read_table(str(tmp_path / pattern))
    assert table.df().to_dict("list") == {"k": ["x", "y"], "n": [1, 2]}
    assert "- `a.csv`: Left out 1 line" in report(profile(table))


def test_partitioned_parquet_gets_its_folders_as_columns(tmp_path):
    frame = pd.DataFrame({"zip": ["01", "02", "03"], "year": [2023, 2023, 2024], "city": ["a b", "c", "c"]})
    frame.to_parquet(tmp_path / "owner=me", partition_cols=["year", "city"])
    write(tmp_path / "owner=me", {"_SUCCESS": "", "_temporary/0/x.parquet": "unfinished"})
    assert read_table(str(tmp_path / "owner=me")).df().to_dict("list") == frame.to_dict("list")


def test_columns_that_only_some_files_have_are_named(tmp_path):
    write(tmp_path, {"a.csv": "k,n\nx,1\n", "b.csv": "k,m\ny,2\n"})
    assert "Only some files have `n`, `m`" in report(profile(read_table(str(tmp_path))))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"notes.md": "Hello"}, "has no Parquet or CSV files"),
        ({"a.csv": "k\n1\n", "b.parquet": "PAR1"}, "both Parquet and CSV"),
        ({"a.csv": "k\n1\n", "b.csv": "n\n1\n"}, "b.csv shares no column with"),
        ({"b.parquet": "nope"}, "b.parquet"),
    ],
)
def test_a_folder_that_is_not_one_table_names_the_cause(tmp_path, files, cause):
    write(tmp_path, files)
    with pytest.raises(UnreadableFile, match=cause):
        read_table(str(tmp_path))


@pytest.mark.parametrize("make", [make_sqlite, make_duckdb])
def test_a_database_lists_its_tables_and_gives_the_largest_or_the_named_one(tmp_path, make):
    make(path := str(tmp_path / "shop #1.db"))
    table = read_table(path)
    assert table.df().to_dict("list") == {"n": [1, 2, 3], "kg": [1.125, 2.375, 4]}
    assert "- `order lines` (3 rows) `n INTEGER`, `kg DOUBLE`\n- `people` (2 rows)" in report(profile(table))
    assert profile(read_table(path, "people")).columns[0].missing == 1
    assert read_table(path, "heavy").rows == 2
    with pytest.raises(UnreadableFile, match=r"has no table peple.*people"):
        read_table(path, "peple")


def test_rows_that_are_still_in_sqlites_log_are_read(tmp_path):
    with closing(sqlite3.connect(tmp_path / "live.db")) as database:
        database.executescript(f"PRAGMA journal_mode = wal; {SHOP}")
        assert read_table(str(tmp_path / "live.db")).rows == 3


def test_a_column_that_is_measured_in_parts_has_the_same_figures(tmp_path, monkeypatch):
    values = pd.Series(np.random.default_rng(0).integers(0, 30, 500) ** 2, dtype=float).mask(lambda v: v == 9)
    pd.DataFrame({"v": [*values, np.inf]}).to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(statistics, "_ROWS_IN_MEMORY", 64)
    (column,) = profile(read_table(str(tmp_path / "t.parquet"))).columns
    spread = column.spread
    ours = [spread.counts.sum(), spread.mean, spread.deviation, spread.low, spread.q1, spread.median, spread.q3]
    assert [*ours, spread.high] == pytest.approx(values.describe().tolist())
    assert column.distinct == values.nunique() + 1


@pytest.mark.parametrize(
    ("message", "path"),
    [("parts", "in/parts"), ("parts/*.csv why?", "in/parts/*.csv"), ("path=.", "in"), ("parts of b.csv", "in/b.csv")],
)
def test_a_folder_is_looked_for_where_the_user_is_and_gives_way_to_a_file(root, message, path):
    write(root, {"in/parts/a.csv": "k\n1\n", "in/b.csv": "k\n1\n"})
    workspace = Workspace.from_root(root, root / "in")
    assert bind(scan(workspace).get("data-profiler"), workspace, message, {}, []).values == {"path": path}


async def test_the_agent_takes_a_folder_a_glob_and_databases(root, orion):
    write(root, {"sales/a.csv": "k,n\nx,1\n", "sales/b.csv": "k,n\ny,2\nz,3\n"})
    make_sqlite(root / "shop.sqlite")
    make_duckdb(root / "shop.duckdb")
    for message, rows in {"sales": 3, "sales/b*.csv": 2, "shop.sqlite db_table=people": 2, "shop.duckdb": 3}.items():
        assert f"**{rows} rows**" in (await orion.run("data-profiler", message)).summary


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.skipif(sys.platform != "linux", reason="The cap is a Linux resource limit.")
def test_a_file_larger_than_the_memory_cap_is_finished(tmp_path):
    rows = "SELECT range AS id, range % 1000 / 8 AS n, repeat(md5(range::VARCHAR), 4) AS note FROM range(8000000)"
    duckdb.sql(rows).write_csv(str(path := tmp_path / "large.csv"))
    script = """import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
from jupyter_orion.profiling import profile, read_table
print(profile(read_table(sys.argv[1])).columns[2].distinct)"""
    try:
        assert path.stat().st_size > 10**9
        assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "8000000\n"
    finally:
        path.unlink()


def test_what_sqlite_declares_as_text_is_not_numbers(tmp_path):
    with closing(sqlite3.connect(path := str(tmp_path / "t.db"))) as database:
        database.executescript("""CREATE TABLE t (code VARCHAR(9), day TEXT);
            INSERT INTO t VALUES ('1.100', '2024-01-02'), ('300', '2024-01-03')""")
    assert read_table(path).df().to_dict("list")["code"] == ["1.100", "300"]
    assert [field.kind for field in read_table(path, numbers="code").fields] == ["number", "date"]


@pytest.mark.parametrize("second", ["k;v\ny;1,250\n", "k;v\ny;1.250\n", 'k,v\ny,"1,250"\n'])
def test_one_files_decimal_mark_does_not_settle_anothers(tmp_path, second):
    write(tmp_path, {"a.csv": "k,v\n" + "x,2.5\n" * 1500, "b.csv": second})
    assert "If files differ in their marks" in report(profile(read_table(str(tmp_path))))


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    write(tmp_path, {"a/p.csv": "k\n1\n", "b/p.csv": "k\n2\n"})
    assert "2 files: `a/p.csv`, `b/p.csv`." in report(profile(read_table(str(tmp_path))))
