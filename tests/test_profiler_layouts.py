"""Files as people lay them out: each is read rightly, and every guess is named with the parameter that settles it."""

import gzip
import re

import openpyxl
import pytest

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.profiling import profile, read_table, report

MANY = "".join(f"{n},item {n},{n % 7}\n" for n in range(1, 1501))
"""More rows than are looked at before DuckDB reads a file in place."""


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(str(tmp_path / name), **options)

    return read


def values(table):
    return table.df().to_dict("list")


def doubts(table):
    """What the report asks to check, if that comes straight after its first sentence."""
    found = re.match(r".*\n\n### Check first\n\n(.+(?:\n.+)*)", report(profile(table)))
    return found[1] if found else ""


@pytest.mark.parametrize(
    ("content", "guessed", "parameter", "option", "settled"),
    [
        ("a;n\nx;379\ny;1.613\n", {"n": [379, 1613]}, 'decimal="."', {"decimal": "."}, {"n": [379, 1.613]}),
        ("p,n\n1.5,379\n2.5,1.613\n", {"n": [379, 1613]}, 'decimal="."', {"decimal": "."}, {"n": [379, 1.613]}),
        ("a,n\nx,1.613\ny,2.590\n", {"n": [1.613, 2.59]}, 'decimal=","', {"decimal": ","}, {"n": [1613, 2590]}),
        ("a,n\nx,1,0\ny,2,0\n", {"n": [1, 2]}, "row_names=True", {"row_names": True}, {"a": [1, 2]}),
        ('"a","n"\n"x",1,5\n"y",2,6\n', {"n": [5, 6]}, "row_names=False", {"row_names": False}, {"n": [1, 2]}),
        ("a,n\n1,x,5\n2,y,6\n", {"n": [5, 6]}, "row_names=False", {"row_names": False}, {"a": [1, 2]}),
        ('i,a,n\n1,"x,1\n2,y,2\n3,z",3\n', {"n": [1, 2, 3]}, "quotes=standard", {"quotes": "standard"}, {"n": [3]}),
        ("a,n\nx,1\ny,2\nSource: us,\n", {"n": [1, 2]}, "footer=0", {"footer": 0}, {"a": ["x", "y", "Source: us"]}),
        ("a,n\nx,1\ny,2\nTotal,3\n", {"n": [1, 2]}, "footer=0", {"footer": 0}, {"n": [1, 2, 3]}),
        (
            "a,n,m,k\nx,ND,BDL,lost\ny,1,2,3\nz,4,5,6\n",
            {"a": [*"xyz"]},
            "header_rows=2",
            {"header_rows": 2},
            {"n": [1, 4]},
        ),
        ("a,n\nx,99.875\ny,100\n", {"n": [99.875, 100]}, 'decimal=","', {"decimal": ","}, {"n": [99875, 100]}),
        ("a;n\nx;12.345\ny;1.980\n", {"n": [12345, 1980]}, 'decimal="."', {"decimal": "."}, {"n": [12.345, 1.98]}),
        ("a,n\nx,950\ny,15 K\n", {"n": ["950", "15 K"]}, "numbers=COLUMN", {"numbers": "n"}, {"n": [950, 15]}),
        ("a,n\nx,5\ny,7\nz,9\nAll,21\n", {"n": [5, 7, 9, 21]}, "footer=1", {"footer": 1}, {"n": [5, 7, 9]}),
        ("a,n\nAll,21\nx,5\ny,7\nz,9\n", {"n": [21, 5, 7, 9]}, "header_rows=2", {"header_rows": 2}, {"n": [5, 7, 9]}),
        ("m;n\n1.5;1.980\n2.5;1.200\n", {"n": [1.98, 1.2]}, 'decimal=","', {"decimal": ","}, {"n": [1980, 1200]}),
        ("a,v\nx,3.10\ny,3.1\n", {"v": ["3.10", "3.1"]}, "numbers=COLUMN", {"numbers": "v"}, {"v": [3.1, 3.1]}),
        ('"a" "n"\n"x y" 1 5\n"z" 2 6\n', {"n": [5, 6]}, "row_names=False", {"row_names": False}, {"n": [1, 2]}),
        ("w,n\n1E1,1\n2E3,2\n", {"w": ["1E1", "2E3"]}, "numbers=COLUMN", {"numbers": "w"}, {"w": [10, 2000]}),
        (
            "tags\na;b\nc\nd\n",
            {"tags": ["a;b", "c", "d"]},
            "delimiter=';'",
            {"delimiter": "none"},
            {"tags": ["a;b", "c", "d"]},
        ),
        ("a,n\nName,Zahl\nx,1\ny,2\n", {"a": ["Name", "x", "y"]}, "header_rows=2", {"header_rows": 2}, {"n": [1, 2]}),
        ("a,2023,\n,n,m\nx,1,2\ny,3,4\n", {"2023 m": [2, 4]}, "header=ROW", {"header": 2}, {"m": [2, 4]}),
        ("# by me, here, now\nd,t,r\n1,2,3\n4,5,6\n", {"t": [2, 5]}, "header=ROW", {"header": 2}, {"t": [2, 5]}),
        (
            "a,n\nZürich,1\n".encode("cp1252"),
            {"a": ["Zürich"]},
            "encoding=NAME",
            {"encoding": "cp1251"},
            {"a": ["Zьrich"]},
        ),
    ],
)
def test_a_guess_is_named_first_and_its_parameter_settles_it(read, content, guessed, parameter, option, settled):
    table = read(content)
    assert guessed.items() <= values(table).items()
    assert f"`{parameter}`" in doubts(table)
    assert "Nothing stands out" not in report(profile(table))

    table = read(content, **option)
    assert settled.items() <= values(table).items()
    assert doubts(table) == ""


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('n\n100.00\n(900.00)\n"(1,200.50)"\n', {"n": [100, -900, -1200.5]}),
        ("a,n\nx,$5.25\ny,($9.50)\nz,$ (2.50)\n", {"n": [5.25, -9.5, -2.5]}),
        ("a,n\nx,(1)\ny,(2)\n", {"n": ["(1)", "(2)"]}),
        ("a,n\nx,1E5\ny,2.5E-3\n", {"n": [100_000, 0.0025]}),
        ('i,a\n1,"5\\" nail, bent"\n2,"said \\"no\\""\n3,b\\,c\n', {"a": ['5" nail, bent', 'said "no"', "b,c"]}),
        ('i,a\n1,"C:\\new\\"\n2,D:\\temp\n', {"a": ["C:\\new\\", "D:\\temp"]}),
        ('i,a\n1,"High St\nLeeds, UK"\n2,x\n', {"a": ["High St\nLeeds, UK", "x"]}),
        ("a,n\nx,1\ny,2\nBosnia and Herzegovina,\nChad,\n", {"a": ["x", "y", "Bosnia and Herzegovina", "Chad"]}),
        ("a,n,m,k\nx,1,2,3\ny,3,4,5\nz,,,\n", {"a": ["x", "y", "z"]}),
        ("a;31.12.2020;31.12.2021\nx;1;2\ny;3;4\n", {"31.12.2021": [2, 4]}),
        ("a,n\nx,3.10\ny,3.1\nz,3.05\n", {"n": [3.1, 3.1, 3.05]}),
        ("#,name\n1,x\n2,y\n", {"#": [1, 2]}),
        ("# x,y\n1,2\n3,5\n", {"y": [2, 5]}),
        ("a,n,m,k\nx,**,**,**\ny,**,**,**\n" + "z,1,2,3\n" * 9, {"a": ["x", "y", *"z" * 9]}),
        ("a,n,m\nx,1,2\ny,3,4\nz,,\n", {"a": ["x", "y", "z"]}),
    ],
)
def test_what_a_file_settles_itself_raises_no_doubt(read, content, expected):
    table = read(content)
    assert expected.items() <= values(table).items()
    assert doubts(table) == ""


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (
            "id,Cycle?,Fruit?,,\n,Response,Apple,Pear,Fig\n1,Yes,Apple,,Fig\n2,No,,Pear,\n",
            "id|Cycle? Response|Fruit? Apple|Fruit? Pear|Fruit? Fig",
        ),
        (
            "a,People,,Cars,\n,2019,2020,2019,2020\nx,1,2,3,4\ny,5,6,7,8\n",
            "a|People 2019|People 2020|Cars 2019|Cars 2020",
        ),
        (
            "a,Staff,,,\n,Old,,New,\n,n,m,n,m\nx,1,2,3,4\ny,5,6,7,8\n",
            "a|Staff Old n|Staff Old m|Staff New n|Staff New m",
        ),
        (",u,u,v\n,n,m,n\nx,1,2,3\ny,5,6,7\n", "column 1|u n|u m|v n"),
        ('a,Q1\nWho?,Age (years)\n"{""id"":1}","{""id"":2}"\nx,1\ny,2\n', "a|Q1"),
        ("# a, b\n" * 300 + "a,n\nx,1\n# paused\ny,2\n", "a|n"),
        ("By,Ann\n\na,n\nx,1\ny,2\n\nChecked by,Bob\n", "a|n"),
    ],
)
def test_headers_and_notes_are_not_data(read, content, names):
    frame = read(content).df()
    assert "|".join(frame.columns) == names
    assert len(frame) == 2


def test_a_sheet_with_merged_names_and_notes_around_its_table(read, tmp_path):
    workbook = openpyxl.Workbook()
    above = [["Sales"], ["Made", None, "by hand"], [], ["region", 2023, None, 2024], [None, *["units", "revenue"] * 2]]
    below = [["Some"], [None, "are estimates"], ["Source: us"]]
    for row in [*above, ["north", 10, 1.5, 20, 2.5], ["south", 11, 3.5, 21, 4.5], *below]:
        workbook.active.append(row)
    workbook.active.merge_cells("B4:C4")
    workbook.save(tmp_path / "t.xlsx")
    assert values(read(None, "t.xlsx")) == {
        "region": ["north", "south"],
        "2023 units": [10, 11],
        "2023 revenue": [1.5, 3.5],
        "2024 units": [20, 21],
        "2024 revenue": [2.5, 4.5],
    }


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
@pytest.mark.parametrize(
    ("late", "rows", "doubt"),
    [
        ('1,"Best of,1\n2,plain,2\n3,disc 12",3\n' + MANY, 3003, "stray quote is read as text, on line 1502"),
        ('1,"never closed,1\n' + MANY, 3001, "stray quote"),
        ("id,item,n\n" + MANY, 3000, "with the header again: 1502"),
        ("Note: made up,,\n", 1500, "footer=0"),
        ("1E1,code,1\n", 1501, "numbers=COLUMN"),
        ('1,"two\nlines, or more, here, now",1\n' + MANY, 3001, "^$"),
    ],
    ids=["stray", "unclosed", "header", "footnote", "code", "two lines"],
)
def test_a_fault_far_down_a_file_is_found_too(read, name, late, rows, doubt):
    content = f"id,item,n\n{MANY}{late}".encode()
    table = read(gzip.compress(content) if name.endswith(".gz") else content, name)
    assert table.rows == rows
    assert re.search(doubt, doubts(table))


@pytest.mark.parametrize(
    ("word", "encoding", "named"),
    [
        ("München", "utf-8", "utf-8"),
        ("München", "utf-16", "UTF-16"),
        ("München", "utf-16-le", "utf-16-le"),
        ("München", "cp1252", "Windows-1252"),
        ("Москва и область", "cp1251", "Windows-1251"),
        ("東京都の人口", "cp932", "CP932|SHIFT_JIS"),
    ],
)
def test_the_encoding_is_found_and_named(read, word, encoding, named):
    table = read(f"city,n\n{word},1\n{word},2\n".encode(encoding))
    assert values(table)["city"] == [word, word]
    assert re.search(f"The text is read as ({named})", report(profile(table)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"encoding": "cp1252"}, "is not cp1252 text.*encoding=latin-1"),
        ({"encoding": "klingon"}, "no encoding called klingon"),
        ({"delimiter": "::"}, "delimiter must be one character"),
        ({"quotes": "yes"}, "quotes must be 'standard' or"),
        ({"numbers": "nam"}, "has no column nam.*name"),
    ],
)
def test_a_wrong_parameter_names_the_cause(read, options, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read(b"name,note\nash,caf\xe9\nelm,odd \x9d byte\n", **{"encoding": "latin-1", **options})


@pytest.mark.parametrize(("late", "value"), [("45.000", 45_000), ("0.125", 0.125)])
def test_a_mark_that_first_appears_far_down_is_weighed_too(read, late, value):
    table = read("a;n\n" + "x;500\n" * 1500 + f"y;{late}\n")
    assert values(table)["n"][-1] == value
    assert ("`decimal=" in doubts(table)) == (value > 1)


@pytest.mark.parametrize(("usual", "late"), [("950", "15 K"), ("15 K", "950")])
def test_a_unit_that_changes_far_down_is_named(read, usual, late):
    table = read("a,n\n" + f"x,{usual}\n" * 1500 + f"y,{late}\n")
    assert "with and without `K`" in doubts(table)
    assert 15 not in values(table)["n"]


def test_subtotals_are_named(read):
    assert "data row 3, 6, 7." in doubts(read("a,n\nu,1\nv,2\nN,3\nx,5\ny,6\nS,11\nAll,14\n"))


def test_the_marks_of_statistical_offices_are_missing_values(read):
    assert profile(read("a\tn\nw\t1.5 \nx\t: \ny\t..\nz\t...\n")).columns[1].missing == 3
