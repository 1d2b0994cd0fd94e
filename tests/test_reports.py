"""Reports, comparisons, and the parent's view of earlier runs."""

import json
import re
from html.parser import HTMLParser

import nbformat
import pytest
from support.model_server import call, say
from support.notebooks import code, delegate, markdown, parameters, write_agent

from jupyter_orion.errors import NotFound, WrongCall

PLOT = "import matplotlib.pyplot as plt\nplt.figure(figsize=(1, 1)); plt.plot([0, n]);"
TABLE = "import pandas as pd\npd.DataFrame({'v': [7, n]}, index=['same', 'moves'])"
HOSTILE = (
    '<script>alert(1)</script><img src="http://127.0.0.1:9/a.png" onerror="alert(1)"><iframe src="x"></iframe>'
    '<a href="javascript:alert(1)">x</a><style>@import "x"</style><p style="background: url(x)">kept</p></pre></div>'
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html.partition("<body>")[2])

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


@pytest.fixture
def team(home):
    save = "import os\nfile = os.environ['ORION_FILES'] + '/t.csv'\nopen(file, 'w').write(str(n));"
    outputs = code("table, sums = file, {'twice': 2 * n, 'one': 1}", "outputs")
    cells = parameters("n = 1"), markdown("About the **table**"), TABLE, PLOT, save, code("assert n", "check"), outputs
    write_agent(home, "measure", *cells, "print(object())", prompt="You are measure. Keep this prompt private.")
    write_agent(home, "weekly", parameters("n = 1234"), delegate("/measure n={n}"))


async def test_a_report_has_the_answer_first_and_its_figures_lead_to_cells(team, assisted, model):
    model.script(weekly=[say("It is **1,234** for moves, and not 98765.")] * 2)
    result = await assisted.run("weekly")
    html = await assisted.export(result.run_id)
    page = Page(html)
    order = [page.text.index(text) for text in ("It is 1,234", "About the table", "same", "Check passed")]
    assert (order == sorted(order), "private" in html, "Does measure things" in html) == (True, False, False)
    assert page.values("href") == [f"#cell-{result.run_id}-1-cell-6"]
    assert page.values("href")[0][1:] in page.values("id")
    assert re.search("<mark[^>]*>98765</mark>", html)
    assert [source[:22] for source in page.values("src")] == ["data:image/png;base64,"]
    assert [attributes for tag, attributes in page.tags if tag == "details"] == [{}] * 5


async def test_nothing_in_a_report_runs_or_loads(root, assisted, model):
    shows = f"""from IPython.display import *
text = {HOSTILE!r}
print(text)
display(HTML(text), Markdown(text + ' ![a](http://127.0.0.1:9/b.png)'), Javascript('alert(1)'))
display({{'image/svg+xml': '<svg onload="alert(1)"/>'}}, {{'image/png': '"><script>'}}, raw=True)"""
    cells = markdown(HOSTILE), parameters("label = ''"), shows, code(f"# {HOSTILE}\nout = text", "outputs", "check")
    write_agent(root, "a", *cells, code("raise ValueError(text)", "raises-exception"))
    model.script(say(f'{HOSTILE} [x](javascript:alert(1)) ![a](http://127.0.0.1:9/c.png) [y](http://a.test "5 <b>")'))
    chat = await assisted.new_chat(HOSTILE)
    await assisted.ask(f"/a label='{HOSTILE}'", chat_id=chat.id)
    html = await assisted.export_chat(chat.id)
    page = Page(html)
    assert {"script", "iframe", "style", "svg", "b>"}.isdisjoint(tag for tag, _ in page.tags)
    assert not [name for _, attributes in page.tags for name in attributes if name.startswith("on")]
    assert all(source.startswith("data:image/") for source in page.values("src"))
    assert ({href for href in page.values("href") if href[0] != "#"}, "url(" in str(page.values("style"))) == (
        {"http://a.test"},
        False,
    )
    assert (html.count("<script"), html.count("<div") - html.count("</div>"), "kept" in page.text) == (0, 0, True)


async def test_a_report_blanks_a_secret_that_was_not_one_when_it_ran(root, orion):
    write_agent(root, "a", "print('Zebra991x')")
    result = await orion.run("a")
    (root / ".env").write_text("DB_PASSWORD=Zebra991x")
    assert "Zebra991x" not in await orion.export(result.run_id)


async def test_a_report_shows_what_ran_whatever_became_of_the_notebook(root, assisted, model):
    write_agent(root, "a", "print('first', 6 * 7)", sandbox=True)
    model.script(say("One."), call("insert_cell", source="print('later')"), say("Two."))
    result = await assisted.run("a")
    await assisted.follow_up(result.run_id, "more")
    pages = [await assisted.export(result.run_id)]
    notebook = nbformat.read(root / result.notebook, 4)
    notebook.cells[4].outputs[0].text = "tampered"
    nbformat.write(notebook, root / result.notebook)
    pages.append(await assisted.export(result.run_id))
    (root / result.notebook).unlink()
    pages.append(await assisted.export(result.run_id))
    assert [("first 42" in page, "later" in page, "tampered" in page) for page in pages] == [(True, False, False)] * 3


async def test_an_image_in_the_runs_folder_is_embedded(assisted, model):
    draw = "import os, PIL.Image; PIL.Image.new('L', (2, 2)).save(os.environ['ORION_FILES'] + '/my chart.png')"
    model.script(call("insert_cell", source=draw), say("![Chart](sandbox:/my%20chart.png)"))
    page = Page(await assisted.export((await assisted.ask("draw it")).run_id))
    assert ([source[:15] for source in page.values("src")], "draw it" in page.text) == (["data:image/png;"], True)


@pytest.mark.slow
def test_a_failed_job_exits_1_and_still_has_its_report(root, team, cli):
    (folder := root / "elsewhere").mkdir()
    (root / "data.csv").write_text("mine")
    assert cli("run", "weekly", "--report", "data.csv").returncode == 2
    assert ((root / "data.csv").read_text(), "Nothing has run" in cli("runs").stdout) == ("mine", True)
    failed = cli("run", "weekly", "n=0", "--report", "out/r.html", "--json", cwd=folder)
    assert (failed.returncode, "Check failed" in (folder / "out/r.html").read_text()) == (1, True)
    assert cli("export", json.loads(failed.stdout)["run_id"], "--output", "again.html").returncode == 0
    assert (root / "again.html").read_text() == (folder / "out/r.html").read_text()
    assert cli("export", "absent").returncode == 2


@pytest.mark.slow
async def test_a_comparison_has_what_changed_and_nothing_else(team, orion, cli):
    first = await orion.run("weekly", "n=5")
    with pytest.raises(NotFound, match="no earlier run"):
        await orion.diff(first.run_id)
    same, failed, last = [await orion.run("weekly", f"n={n}") for n in (5, 0, 500)]
    assert (await orion.diff(first.run_id, same.run_id)).changes == []
    assert [one.text for one in (await orion.diff(failed.run_id)).changes if one.kind == "status"] == [
        "done → failed"
    ] * 2
    comparison = await orion.diff(last.run_id)
    assert comparison.before.run_id == same.run_id
    assert [(one.kind, one.text or [part.text.split() for part in one.lines]) for one in comparison.changes] == [
        *[("parameter", "5 → 500")] * 2,
        ("output", "10 → 1000 (+990)"),
        ("printed", [["v"], ["moves", "5"], ["moves", "500"]]),
        ("plot", "changed"),
        ("file", "changed"),
    ]
    assert "output sums.twice: 10 → 1000 (+990)" in cli("diff", first.run_id, last.run_id).stdout
    with pytest.raises(WrongCall):
        await orion.diff(first.run_id, "absent")


async def test_the_parent_says_what_changed_since_an_earlier_run(root, home, open_orion, model):
    write_agent(home, "count", parameters("n = 0"), code("rows = n * 111", "outputs"))
    plain = await open_orion()
    old, new = [await plain.run("count", f"n={n}") for n in (2, 5)]
    reads = call("read_run", run_id=old.run_id, compare_with=new.run_id) + call("read_run", run_id="absent")
    model.script(call("list_runs", agent="/count"), reads, say("Rows rose by 333, from 222."))
    result = await (await open_orion(model="scripted")).ask("what changed since last week?")
    listing, changes, missing = model.requests[-1].results
    assert [line[:12] for line in listing.split("\n")] == [new.run_id, old.run_id]
    assert ("output rows: 222 → 555 (+333)" in changes, "no run absent" in missing, result.unsupported) == (
        True,
        True,
        [],
    )


async def test_steps_are_compared_line_by_line(home, orion):
    write_agent(home, "load", parameters("week = 0"), code("rows = 100 * week", "outputs"))
    lines = delegate("/load week={week}\nlast = /load week={before}")
    write_agent(home, "top", parameters("week = 0"), "before = week - 1", lines)
    old, new = [await orion.run("top", f"week={week}") for week in (2, 3)]
    changes = [(one.alias, one.text) for one in (await orion.diff(new.run_id)).changes if one.kind == "output"]
    assert changes == [("", "200 → 300 (+100)"), ("last", "100 → 200 (+100)")]
    assert (await orion.diff(new.children[1].run_id)).before.run_id == old.children[1].run_id


async def test_a_report_has_the_closing_text_and_no_check_that_half_passed(root, orion):
    check = code("# Enough rows\nshare = n / 3\nassert n", "check", "outputs")
    write_agent(root, "a", parameters("n = 1"), check, markdown("Unaudited"))
    passed, failed = [Page(await orion.export((await orion.run("a", f"n={n}")).run_id)).text for n in (1, 0)]
    assert [text in passed for text in ("Check passed", "Unaudited", "0.3333", "0.33333")] == [True, True, True, False]
    assert [text in failed for text in ("Check passed", "Unaudited", "Check failed")] == [False, False, True]
