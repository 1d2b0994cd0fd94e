import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from support.model_server import say
from support.notebooks import code, markdown, write_notebook

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.reviewing.notebook import review_notebook
from jupyter_orion.reviewing.paper import read_paper, review_paper

SECRET = "ghp_" + "a1B2" * 9


def ran(source, count, *outputs):
    return code(source) | {"execution_count": count, "outputs": list(outputs)}


@pytest.fixture
def review(root):
    def of(*cells):
        cells = [code(cell) if isinstance(cell, str) else cell for cell in cells]
        return review_notebook(str(write_notebook(root / "n.ipynb", cells)))

    return of


def write_pdf(path, *pages):
    with PdfPages(path) as pdf:
        for text in pages:
            figure = Figure()
            for number, line in enumerate(text.splitlines()):
                figure.text(0.02, 0.95 - number * 0.012, line, fontsize=4)
            pdf.savefig(figure)
    return str(path)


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


def test_a_file_that_cannot_be_reviewed_names_the_cause(root):
    (root / "not").write_text("plain text")
    for attempt, path, cause in [
        (read_paper, write_pdf(root / "scan.pdf", ""), "OCR"),
        (read_paper, root / "not", "as a PDF"),
        (review_notebook, root / "not", "not valid JSON"),
    ]:
        with pytest.raises(UnreadableFile, match=cause):
            attempt(str(path))


async def test_the_agents_run_and_a_model_reads_the_whole_paper(root, orion, assisted, model):
    write_notebook(root / "n.ipynb", [code("open('ran', 'w'); x")])
    assert "uses `x`" in (await orion.run("notebook-reviewer", "n.ipynb")).summary
    assert not (root / "ran").exists()
    page = "word " * 20 + "\n"
    write_pdf(root / "p.pdf", page * 60, "The middle claim.", page * 60)
    model.script(say("A review."))
    assert (await assisted.run("paper-reviewer", "p.pdf")).status == "done"
    assert "The middle claim." in model.requests[0].text
