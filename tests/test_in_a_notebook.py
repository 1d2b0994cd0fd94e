"""The Python API inside a real kernel, and without await."""

import subprocess
import sys

import nbformat
import pytest
from support.model_server import say
from support.notebooks import parameters, plain_client, write_agent

PLOT = "display({'image/png': 'iVBORw0KGgo='}, raw=True)"


@pytest.mark.slow
def test_awaited_and_blocking_calls_display_as_rich_output(root, model, monkeypatch):
    monkeypatch.setenv("JUPYTER_ORION_MODEL", "scripted")
    write_agent(root, "a", "print(12)", PLOT)
    answer = say("It is **12**, not 13. <script>x</script> ![x](http://127.0.0.1/x) [y](javascript:y)")
    model.script(answer, answer, say("Again."))
    cells = [
        "from jupyter_orion import BlockingOrion, Orion\norion = Orion()\nawait orion.run('a')",
        "await orion.close()\nBlockingOrion().run('a')",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    plain_client(notebook, root).execute()
    awaited, blocked = (cell.outputs[-1].data for cell in notebook.cells)
    html = awaited["text/html"]
    assert all(
        part in html for part in ("<strong>12</strong>", "in the summary: 13", 'src="data:image/png;base64,iVBOR')
    )
    assert not any(part in html for part in ("<script", 'src="http', 'href="javascript'))
    assert blocked["text/plain"].startswith("**/a**: done")


@pytest.mark.slow
def test_a_script_that_never_closes_still_gets_its_files_flushed(root):
    write_agent(root, "a", parameters("path = ''"), "out = open(path + '.out', 'w'); out.write('whole')")
    (root / "one").touch()
    script = """from jupyter_orion import BlockingOrion
print([r.status for r in BlockingOrion().run_each('a', ['one', 'gone'])])"""
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr, (root / "one.out").read_text()) == ("['done', 'failed']\n", "", "whole")
