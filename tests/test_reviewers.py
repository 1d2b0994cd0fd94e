import pytest
from support.model_server import say
from support.notebooks import code, markdown, write_notebook
from support.pdfs import write_pdf

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.reviewing.notebook import review_notebook

SECRET = "ghp_" + "a1B2" * 9


def ran(source, count, *outputs):
    return code(source) | {"execution_count": count, "outputs": list(outputs)}


@pytest.fixture
def review(root):
    def of(*cells):
        cells = [code(cell) if isinstance(cell, str) else cell for cell in cells]
        return review_notebook(str(write_notebook(root / "n.ipynb", cells)))

    return of


@pytest.mark.parametrize(
    ("cells", "finding"),
    [
        (["print(x)", "x = 1"], "Cell 1 uses `x` before cell 2 defines it"),
        ([markdown("Hi"), ran("print(gone)", 1)], "Cell 2 uses `gone`, which is undefined there. It ran all the same"),
        (["def f():\n    return nowhere", "f()"], "Cell 1 uses `nowhere`"),
        (["import os, numpy as np\nnp"], "Imported but never used: `os` (cell 1)"),
        (["a = b = 1\nb"], "Defined but never used: `a` (cell 1)"),
        ([ran("1", 2), ran("2", 1)], "cell 2 (run [1]) before cell 1 (run [2])"),
        ([ran("1", 1), ran("2", 9)], "skip 7 executions"),
        (["1", ran("2", 1)], "Not run, though later cells were: cell 1"),
        ([ran("1 / 0", 1, {"output_type": "error", "ename": "ZeroDivisionError"})], "ended in `ZeroDivisionError`"),
        (["open('/home/ann/data.csv')"], "hard-coded path, `/home/ann/data.csv`"),
        ([r"open(r'C:\data\x.csv')"], "hard-coded path"),
        (["print(x)", "x = 1", "x = 2"], "before cell 2 defines"),
        (["!mysql --defaults-file /home/me/my.cnf --password=hunter2hunter2"], "a password in a command"),
        (["%env DB_PASSWORD=hunter2hunter2"], "a password in a command"),
        (["await print(never_set)"], "Cell 1 uses `never_set`"),
        (["!echo {gone}", "gone"], "Cell 2 uses `gone`"),
        (["print(gone)", "%run setup.py"], "Cell 1 uses `gone`"),
        (["ls = 1", "ls + gone"], "Cell 2 uses `gone`"),
        ([ran("1", 1), ran("2", 1)], "share an execution count: [1]"),
        (["def f(:"], "Cell 1 is not valid Python"),
        ([f"print('{SECRET}')"], "Cell 1 holds a secret, a GitHub token"),
        ([ran("1", 1, {"output_type": "stream", "text": [SECRET]})], "saved output of cell 1 holds a secret"),
        ([f"open('/home/ann/{SECRET}')"], "holds a secret"),
        (["print(dict(password='hunter2!x'))"], "a password or key"),
    ],
)
def test_what_a_notebook_review_finds(review, cells, finding):
    found = review(*cells)
    assert finding in found
    assert not any(secret in found for secret in (SECRET, "hunter2"))


def test_a_sound_notebook_gets_no_finding(review):
    sources = [
        "%matplotlib inline\nimport os\nname = 'x'\n!echo {name}",
        "%%time\ndef f():\n    return later",
        "%time later = os.environ['API_KEY']",
        "limit = 1\nprint('a > @limit', dict(unk_token='UNKNOWN'))",
        "%%bash\nls $HOME",
        "await f()\ndisplay([n for n in range(3)], 'https://example.org/data/x')",
    ]
    assert review(*(ran(source, count) for count, source in enumerate(sources, 1))).endswith("Nothing stands out.")


@pytest.mark.parametrize(
    "cells",
    [
        ["pip --version", "ls", "pwd", "pip install x", "cd ..", "conda install -y x"],
        ["from math import sqrt", "%timeit sqrt(2)"],
        ["import math", "math?"],
        ["%%timeit -n 10 a = 1\na + 1"],
        ["%%capture --no-stderr shown\nprint(1)", "shown"],
        ["%%capture\n%%bash\necho not python"],
        ["a = 1\nb = %time a + 1\nb"],
        ["%store -r kept", "kept"],
        ["%%bash --out listing\nls", "listing"],
        ["%%sql rows <<\nselect 1", "rows"],
        ["%%cython\ndef fast(int n):\n    return n", "fast(1)"],
        ["%sql\nselect * from sales"],
        [code("select * from sales", vscode={"languageId": "sql"})],
        ["1", "_1, _i1, _ih"],
        ["import asyncio", "await asyncio.sleep(1)"],
        ["for n in range(2):\n    if n:\n        print(last)\n    last = n"],
        ["big = 1\ndef f():\n    return big\nf()", "del big"],
        ["def energy(mass: 'kg'):\n    return mass\nenergy(1)"],
        ["import atexit\n@atexit.register\ndef bye(): ..."],
        [r"print('x:\n', 'a:\tb', '~/.config/app')"],
        ["print('postgresql://user:password@localhost', dict(api_key='YOUR_KEY_123'))"],
        [ran("1", 1, {"output_type": "execute_result", "data": {"text/html": ".sk-toggleable__label-arrow {}"}})],
        [ran("1", 0), ran("2", 0)],
        [ran("1", 1), ran("", 2), ran("3", 3)],
    ],
    ids=str,
)
def test_code_that_runs_gets_no_finding(review, cells):
    assert review(*cells).endswith("Nothing stands out.")


@pytest.mark.parametrize(
    ("cells", "finding"),
    [
        (["%run setup.py", "print(a, b)"], "unless `%run` in cell 1 defines them: `a` (cell 2), `b` (cell 2)"),
        (["let a = 1", "let b = 2", "let c = 3", "console.log(a)"], "3 of 4 cells are not valid Python 3"),
        (["spark.sql('select 1')"], "unless Spark defines them: `spark`"),
        (["x = 1\nprint x", "print(x)"], "Written for Python 2, and not valid Python 3: cell 1."),
        ([ran("git log", 1), ran("git status", 2)], "Saved as run, but not valid Python 3: cell 1, 2."),
        (["if input():\n    print(x)", "x = 1"], "so it may fail"),
        (["print(dict(token='closing'))"], "may hold a password or key"),
    ],
)
def test_a_doubtful_finding_is_not_high(review, cells, finding):
    found = review(*cells)
    assert finding in found
    assert "High" not in found


def test_hidden_state_is_not_blamed_for_code_that_may_not_have_run(review):
    assert "hidden state" not in review(ran("def f():\n    return nowhere", 1))


@pytest.mark.parametrize(
    ("metadata", "language"),
    [
        ({"kernelspec": {"name": "ir"}, "language_info": {"name": "R"}}, "R"),
        ({"language_info": {"name": "julia"}}, "julia"),
        ({"kernelspec": {"name": "sagemath", "language": "python"}}, "Sage"),
        ({"language_info": {"name": "python", "version": "2.7.10"}}, "Python 2"),
    ],
)
def test_names_in_another_language_are_not_checked(root, metadata, language):
    found = review_notebook(str(write_notebook(root / "n.ipynb", [code("x <- c(1, 2)")], **metadata)))
    assert f"not checked, as it is in `{language}`" in found
    assert found.endswith("Nothing stands out.")


@pytest.mark.parametrize("language", ["Python", "python3", "ipython"])
def test_python_is_checked_however_it_is_spelt(root, language):
    path = write_notebook(root / "n.ipynb", [code("gone")], kernelspec={"language": language})
    assert "uses `gone`" in review_notebook(str(path))


def test_a_guess_at_the_language_is_named_first(review):
    assert "names no language" in review("1").splitlines()[0]


def test_cells_of_the_wrong_shape_do_not_stop_a_review(review):
    assert "uses `gone`" in review({"cell_type": "code", "source": [1], "outputs": [None]}, "gone")


@pytest.mark.parametrize(("name", "cause"), [("n.ipynb", "not valid JSON"), ("n.pdf", "not a notebook")])
def test_a_file_that_cannot_be_reviewed_names_the_cause(root, name, cause):
    (root / name).write_text('{"cells": [')
    with pytest.raises(UnreadableFile, match=cause):
        review_notebook(str(root / name))


async def test_the_agents_run_and_a_model_reads_the_whole_paper(root, orion, assisted, model):
    write_notebook(root / "n.ipynb", [code("open('ran', 'w'); x")])
    assert "uses `x`" in (await orion.run("notebook-reviewer", "n.ipynb")).summary
    assert not (root / "ran").exists()
    page = "word " * 20 + "\n"
    write_pdf(root / "p.pdf", page * 60, "The middle claim.", page * 60)
    model.script(say("A review."))
    assert (await assisted.run("paper-reviewer", "p.pdf")).status == "done"
    assert "The middle claim." in model.requests[0].text
