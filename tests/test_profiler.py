import csv
import gzip
import io
import json
import re
import shutil

import duckdb
import numpy as np
import pandas as pd
import pytest
from support.model_server import call, say
from support.notebooks import code_cells

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.profiling import draw, profile, read_table, report


@pytest.fixture
def described(tmp_path):
    def describe(content, name="t.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        measured = profile(read_table(str(path), **options))
        return report(measured).replace(name, "FILE")

    return describe


@pytest.fixture
def text(penguins_csv):
    return penguins_csv.read_text()


@pytest.fixture
def frame(penguins_csv):
    return pd.read_csv(penguins_csv)


def figures(described):
    """The report without what it says about how the file was read."""
    return re.sub(r"\n\n### (Check first|How it was read)\n\n.+(\n.+)*", "", described)


def rewritten(text, change=lambda cell: cell, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([change(cell) for cell in row] for row in csv.reader(text.splitlines()))
    return out.getvalue()


def grouped(mark):
    return lambda cell: f"{int(cell):,}".replace(",", mark) if cell.isdecimal() else cell.replace(".", ",")


def test_the_figures_agree_with_pandas(penguins_csv, frame):
    measured = profile(read_table(str(penguins_csv)))
    pd.testing.assert_frame_equal(measured.table.df(), frame, check_dtype=False)
    for column in measured.columns:
        values = frame[column.name]
        assert (column.missing, column.distinct) == (values.isna().sum(), values.nunique())
        if spread := column.spread:
            ours = [spread.mean, spread.deviation, spread.low, spread.q1, spread.median, spread.q3, spread.high]
            assert ours == pytest.approx(values.describe().tolist()[1:])
            assert spread.counts.sum() == values.count()
    np.testing.assert_allclose(measured.correlations, frame[measured.correlated].corr())


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\r\n", 100),
        lambda text: text.replace("\n", "\n   \n", 3) + "\n,,,,,,,\n",
        lambda text: text.replace("\n", ",\n"),
        lambda text: text.replace(",", ", "),
        lambda text: f"```csv\n{text}```\n",
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: "Penguins,,,,,,,\n,,,,,,,\n" + text,
        lambda text: "Exported by,Ann\nOn,2024-01-02\n\n" + text,
        lambda text: text.replace("\n", "\n,,mm,mm,mm,g,,\n", 1),
        lambda text: text + "Total,,1,2,3,4,,\n",
        lambda text: rewritten(text, delimiter="\t", quoting=csv.QUOTE_ALL),
        lambda text: rewritten(text, grouped("."), delimiter=";"),
        lambda text: rewritten(text, grouped("\u00a0"), delimiter=";"),
        lambda text: rewritten(text, lambda cell: f"{int(cell):,}" if cell.isdecimal() else cell),
        lambda text: rewritten(text, lambda cell: f"{cell} mm" if cell[:1].isdecimal() else cell),
    ],
)
def test_a_csv_as_people_save_it_gives_the_same_profile(described, text, save):
    assert figures(described(save(text))) == figures(described(text))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t [1]'s.CSV", lambda frame, path: frame.to_csv(path, index=False)),
        ("t.csv.gz", lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv(index=False).encode()))),
        ("t.parquet", lambda frame, path: duckdb.from_df(frame).write_parquet(str(path))),
        ("t.xlsx", lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1)),
        ("t.json", lambda frame, path: frame.to_json(path)),
        ("t.json", lambda frame, path: frame.to_json(path, orient="index")),
        ("t.json", lambda frame, path: frame.to_json(path, orient="split")),
        ("t.json", lambda frame, path: frame.to_json(path, orient="records")),
        ("t.json", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
        ("t.jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
        (
            "t.json",
            lambda frame, path: path.write_text(f'\ufeff{{"ok": 1, "rows": {frame.to_json(orient="records")}}}'),
        ),
    ],
)
def test_every_format_gives_the_same_profile(described, tmp_path, text, frame, name, save):
    save(frame, tmp_path / name)
    assert figures(described(None, name)) == figures(described(text))


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (None, "t.csv", "There is no file"),
        (b"", "t.csv", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "t.csv", "is not utf-8 text"),
        (b"SQLite format 3\0" + b"nope" * 50, "t.db", "cannot be read"),
        (b"{nope", "t.json", "not valid JSON"),
        (b"nope", "t.parquet", "cannot be read"),
        (b"nope", "t.xlsx", "cannot be opened as a workbook"),
        (gzip.compress(b"{}", mtime=0), "t.jsonl.gz", "is not a CSV"),
        (b"%PDF", "t.pdf", "is not a CSV"),
    ],
)
def test_an_unreadable_file_names_the_cause(described, content, name, cause):
    with pytest.raises(UnreadableFile, match=cause):
        described(content, name)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("city\nMünchen\nMünchen\n".encode("cp1252"), {"encoding": "cp1252"}, "`München` 2"),
        ("d\n01/02/2024\n03/04/2024\n", {}, "could be either way round"),
        ("d\n01/02/2024\n03/04/2024\n", {"dates": "day-first"}, "2024-02-01 to 2024-04-03"),
        ("d\n" + "01/02/2024\n" * 1500 + "01/31/2024\n", {}, "2024-01-02 to 2024-01-31"),
        ("d\n5 Jan 2024\n6 Feb 2024\n", {}, "2024-01-05 to 2024-02-06"),
        ("d\n2024-01-01T10:00:00+02:00\n2024-01-02T10:00:00+02:00\n", {}, "2024-01-01 08:00 to"),
        ('a,n\nx,"1,234"\ny,"2,345"\n', {}, "read as thousands"),
        ('a,n\nx,"1,234"\ny,"2,345"\n', {"decimal": ","}, "1.234 to 2.345"),
        ("zip\n02134\n10001\n", {}, "such as `02134`"),
        ("country\nNA\nDE\nFR\n", {}, "no missing values"),
        ("a,b\n1,2\n3,4,5\n6\n", {}, "Left out 1 line with more fields than the header: 3"),
        ("1.5,x\n2.5,y\n3.5,z\n", {}, "**3 rows**"),
        ("country,2019,2020\nx,1,2\ny,3,4\n", {}, "| `2020` | integer"),
        ("Umsatz 2024\n\nName;Preis;Menge\nA;8,21;2,5\nB;9,5;3,5\n", {}, "| `Preis` | number"),
        ('picks,kg\n"1,2",1.067\n"2,3",3.857\n', {}, "1.067 to 3.857"),
        ("region,2024-01,2024-02\nx,1,2\ny,3,4\n", {}, "| `2024-01` | integer"),
        ("sample,5,10,20\nx,1,2,2\ny,3,4,1\n", {}, "| `10` | integer"),
        ("1.5,x\n2.5,y\n3.5,z\n", {"header": 1}, "| `1.5` | number"),
        ("name,age,score\nAl,unknown,absent\n" + "Bo,3,4\n" * 5, {}, "**6 rows**"),
        ("item,n\nx,1\ny,2\nTotal,3\n\nSource: us,\n", {}, "**2 rows**"),
        ("well,_\n1_1,1\n1_11,2\n11_1,3\n", {}, "| `well` | text | 0 | 3"),
        ("zip,n\n" + "10001,1\n" * 1500 + "02134,2\n", {}, "`02134` 1"),
        ('a\n1\n""\n3\n\n', {}, "**3 rows** and **1 column**, with 1 missing"),
        ("AMOUNT_PAID\n" + "0\n" * 90 + "5\n7\n" * 5 + "999999\n", {}, "the outlier 999,999"),
        ("d\n12/31/50\n01/13/92\n", {}, "years from 1969 to 2068"),
        ("a,a\n1,2\n3,4\n", {}, "`a (2)`"),
        ("a,b\n", {}, "no rows"),
        ("a,b\n1,2\n", {"header_rows": 3}, "no rows"),
        ("a,b\n" + "x,\n" * 1500 + "y,1.5\n", {}, "| `b` | number | 1,500"),
        ("a\n" + "1\n" * 1500 + "word\n" * 1500, {}, "| `a` | category"),
        ('"<img src=x>|`$1$",b\n1,2\n3,4\n', {}, "| `<img src=x>\\|'$1$` |"),
    ],
)
def test_what_is_unusual_is_read_rightly_or_named(described, content, options, expected):
    assert expected in described(content, **options)


def test_nested_json_and_a_chosen_sheet(described, tmp_path, frame):
    assert "| `a.b` | integer" in described(json.dumps([{"a": {"b": n}, "tags": ["x"]} for n in (1, 2)]), "t.json")
    assert "no missing values" in described("code,n\nNA,1\nTotal,2\n", "df.variable.csv")
    ids = [{"id": 1234567890123456789 + n} for n in range(50)]
    assert "| `id` | text | 0 | 50" in described(json.dumps({"data": {"items": ids}}), "t.json")
    pd.DataFrame({"kg": [1.125, 2.375], "price": ["3,50", "4,25"]}).to_excel(tmp_path / "kg.xlsx", index=False)
    assert "Nothing stands out.\n" in described(None, "kg.xlsx")
    assert "1.125 to 2.375" in described(None, "kg.xlsx")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        frame.head(3).to_excel(workbook, sheet_name="Few", index=False)
        frame.to_excel(workbook, sheet_name="All", index=False)
    assert "largest sheet, `All`. For `Few`" in described(None, "t.xlsx")
    assert "**3 rows**" in described(None, "t.xlsx", sheet="Few")


def test_findings_are_ranked_by_how_much_they_matter(described, frame):
    dirty = pd.concat([frame, frame.head(5)]).astype({"bill_depth_mm": object}).reset_index(drop=True)
    dirty.loc[10, "bill_depth_mm"] = "#DIV/0!"
    dirty.loc[11, "flipper_length_mm"] = -999
    dirty.loc[12, "body_mass_g"] = 420_000
    dirty.loc[13, "species"] = "adelie"
    ranked = [line for line in described(dirty.to_csv(index=False)).splitlines() if line[:1].isdigit()]
    expected = [
        "1 non-number (`#DIV/0!`)",
        "-999 in 1 row",
        "as far as 420,000",
        "5 duplicate rows",
        "`Adelie` / `adelie`",
        "`sex` is missing",
    ]
    assert [phrase in line for phrase, line in zip(expected, ranked, strict=False)] == [True] * 6


@pytest.mark.parametrize(
    ("content", "plots"),
    [("a,b\n", 0), ("a,b\n1,x\n", 0), ("$a_{,数,c,d\n1,inf,,\n2,1e300,1,\n4,3,2,2024-01-01\n5,4,9,2024-02-01\n", 3)],
)
def test_odd_tables_can_be_drawn(tmp_path, content, plots):
    (tmp_path / "t.csv").write_text(content)
    assert len(draw(profile(read_table(str(tmp_path / "t.csv"))))) == plots


async def test_the_agent_with_no_model_and_with_one(root, penguins_csv, orion, assisted, model):
    shutil.copy(penguins_csv, root)
    result = await orion.run("data-profiler", "penguins.csv")
    assert ("344 rows" in result.summary, result.figure_cells) == (True, ["plot"])
    assert ["image/png" in output.data for output in code_cells(result)[-1].outputs] == [True] * 3
    assert "This workspace has penguins.csv" in (await orion.run("data-profiler")).error

    heaviest = "print(table.df().groupby('species').body_mass_g.mean().idxmax())"
    model.script(call("insert_cell", source=heaviest), say("Gentoo."))
    assert (await assisted.run("data-profiler", "penguins.csv which species is heaviest?", yes=True)).status == "done"
    assert model.requests[-1].results[0].endswith("Gentoo")
