"""Runs that are saved as agents, applied to their definitions, and run again."""

import json
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from support.model_server import call, say
from support.notebooks import PYTHON, code, code_cells, markdown, parameters, printed, write_agent, write_notebook

from jupyter_orion.definitions.catalog import scan
from jupyter_orion.errors import Conflict


def sources(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    return [cell.source for cell in notebook.cells[3:]]


def executed_again(result):
    """What it prints under plain `jupyter execute`."""
    path = Path(result.workspace, result.notebook)
    subprocess.run([Path(sys.executable).with_name("jupyter-execute"), "--inplace", path], check=True)
    return [printed(cell) for cell in code_cells(result) if "skip-execution" not in cell.metadata.get("tags", [])]


@pytest.fixture
async def repaired(root, assisted, model):
    (root / "data.txt").write_text("seven")
    cells = [parameters("n = 1"), "text = open('dta.txt').read()", "print(text * n, unit)"]
    write_agent(root, "a", *cells, keywords=["go"], limits={"seconds": 99})
    model.script(
        call("overwrite_cell_source", cell="cell-5", source="raise ValueError"),
        call("overwrite_cell_source", cell="cell-5", source="text = open('data.txt').read()"),
        call("insert_cell", source="unit = 'kg'") + call("execute_cell", cells=["cell-6"]),
        call("insert_cell", source="print('extra')"),
        say("Done."),
    )
    result = await assisted.run("a", "n=2", yes=True)
    assert (result.status, result.has_repairs) == ("done", True)
    return result


MENDED = ["n = 1", "text = open('data.txt').read()", "unit = 'kg'", "print(text * n, unit)"]


async def test_a_run_with_failed_attempts_executes_again(repaired):
    assert "".join(executed_again(repaired)) == "sevenseven kg\nextra\n"


@pytest.mark.slow
async def test_cells_that_a_model_ran_out_of_order_or_not_at_all_execute_again(root, assisted, model):
    write_agent(root, "a", "print(x)", "x = [1]", "print(x.pop())", "1 / 0", run="model")
    model.script(
        call("execute_cell", cells=["cell-5", "cell-4", "cell-6"]),
        call("overwrite_cell_source", cell="cell-5", source="x = [2]") + call("execute_cell", cells=["cell-6"]),
        call("insert_cell", source="print(x)"),
        say("Done."),
    )
    assert "".join(executed_again(await assisted.run("a", yes=True))) == "[1]\n1\n2\n[]\n"


async def test_a_run_is_saved_without_outputs_failures_or_values(root, repaired, cli):
    assert cli("save", repaired.run_id, "Kept").returncode == 0
    assert sources(root / ".agents/subagents/kept.agent.ipynb") == [*MENDED, "print('extra')"]
    shown = json.loads(cli("show", "kept", "--json").stdout)
    assert (shown["system_prompt"], shown["options"]["keywords"]) == ("You are a.", [])
    assert "seven kg" in cli("run", "kept").stdout
    assert "already exists" in cli("save", repaired.run_id, "general").stderr


@pytest.mark.slow
def test_an_ordinary_notebook_is_saved_and_keeps_its_folder(root, cli):
    shown = code("print(open(path).read())") | {"outputs": [{"output_type": "stream", "name": "stdout", "text": "x"}]}
    cells = [markdown("# Notes"), parameters("path = 'here.txt'"), code("n = 5", "injected-parameters"), shown]
    write_notebook(root / "work/Notes.ipynb", cells, kernelspec=PYTHON, widgets={"state": "private"})
    (root / "work/here.txt").write_text("found")
    assert cli("save", "Notes.ipynb", "notes", "--description", "Reads.", cwd=root / "work").returncode == 0
    path = root / ".agents/subagents/notes.agent.ipynb"
    assert ("n = 5" in sources(path), "private" in path.read_text()) == (False, False)
    assert "found" in cli("run", "notes").stdout
    (root / "given.txt").write_text("other")
    assert "other" in cli("run", "notes", "given.txt").stdout
    assert "missing.ipynb cannot be made an agent" in cli("save", "missing.ipynb", "b").stderr


async def test_repairs_are_shown_and_applied_only_when_accepted(root, repaired, assisted, cli):
    path = root / ".agents/subagents/a.agent.ipynb"
    before = path.read_bytes()
    shown = cli("apply", repaired.run_id).stdout
    assert "- text = open('dta.txt').read()\n+ text = open('data.txt').read()" in shown
    assert "Add a cell above cell 6:\n+ unit = 'kg'" in shown
    assert "Add a cell at the end:\n+ print('extra')" in shown
    assert path.read_bytes() == before
    assert "Applied 3 repairs" in cli("apply", repaired.run_id, "--yes").stdout
    assert sources(path) == [*MENDED, "print('extra')"]
    assert await assisted.store.permissions.is_trusted(scan(assisted.workspace).get("a"))
    assert (await assisted.authoring.propose_repairs(repaired.run_id)).repairs == []


async def test_a_repair_never_overwrites_a_later_edit(root, repaired, assisted):
    keys = [repair.key for repair in (await assisted.authoring.propose_repairs(repaired.run_id)).repairs]
    path = write_agent(root, "a", parameters("n = 1"), "text = 'my own fix'", "print(text * n, unit)")
    with pytest.raises(Conflict, match="has changed"):
        await assisted.authoring.apply(repaired.run_id, keys)
    assert "my own fix" in sources(path)[1]


@pytest.mark.parametrize("rewrite", ["row = {'mass_g': 7}\nmass = row['mass_g']", "mass = row['mass_g']"])
@pytest.mark.slow
async def test_what_a_failed_cell_had_run_is_kept(root, assisted, model, cli, rewrite):
    path = write_agent(root, "a", "row = {'mass_g': 7}\nmass = row['mass']\nrow = None", "print(mass)")
    look = call("insert_cell", source="print(list(row))")
    model.script(look, call("overwrite_cell_source", cell="cell-4", source=rewrite), say("Done."))
    result = await assisted.run("a", yes=True)
    cli("save", result.run_id, "kept")
    assert "7" in cli("run", "kept").stdout
    cli("apply", result.run_id, "--yes")
    assert sources(path) == ["row = {'mass_g': 7}", "print(list(row))", "mass = row['mass_g']", "print(mass)"]
    assert "".join(executed_again(result)) == "['mass_g']\n7\n"


async def test_saving_keeps_the_users_own_cells_and_no_tools_answers(root, open_orion, model, cli):
    server = {"command": sys.executable, "args": [str(Path(__file__).parent / "support/stock_server.py")]}
    write_agent(root, "a", "print(1)", code("optional()", "skip-execution"), mcp_servers=["stock"])
    model.script(call("mcp_stock_count", item="private"), say("Done."))
    result = await (await open_orion(model="scripted", mcp_servers={"stock": server})).run("a", yes=True)
    notebook = nbformat.read(root / result.notebook, 4)
    notebook.cells.append(nbformat.v4.new_code_cell("print('mine')"))
    nbformat.write(notebook, root / result.notebook)
    cli("save", result.notebook, "kept")
    assert sources(root / ".agents/subagents/kept.agent.ipynb") == ["print(1)", "optional()", "print('mine')"]
