"""The user's own notebook with no browser: its file is changed, with approval and undo."""

import threading

import nbformat
import pytest
from support.model_server import call, say
from support.notebooks import PYTHON, code, markdown, write_agent, write_notebook
from support.runs import answer, settled, start, until

from jupyter_orion.errors import Conflict, WrongCall
from jupyter_orion.events import Request

TOOLS = {"read_notebook", "edit_notebook", "run_in_notebook"}


@pytest.fixture
def work(root):
    return write_notebook(root / "work.ipynb", [markdown("# Été"), code("x = 1"), code("print(y)")], kernelspec=PYTHON)


def sources(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    return [cell.source for cell in notebook.cells]


def edit(cell, source="", action="replace", path="work.ipynb"):
    return call("edit_notebook", path=path, cell=cell, source=source, action=action)


async def test_the_tools_are_offered_to_the_parent_when_a_notebook_is_in_play(root, work, assisted, model):
    write_agent(root, "a")
    model.script(*[say("Done.")] * 5)
    await assisted.ask("hello")
    await assisted.ask("/a work.ipynb", notebook=work)
    await assisted.ask("hello", notebook=work)
    await assisted.ask("hello", attachments=[work])
    await assisted.ask("look at work.ipynb")
    assert [request.tools.keys() >= TOOLS for request in model.requests] == [False, False, True, True, True]


async def test_edits_need_approval_and_are_undone_together(work, assisted, model, cli):
    before = work.read_bytes()
    edits = edit("cell-2", "y = 2", "insert_after") + edit("cell-3", "print(x + y)") + edit("cell-1", action="delete")
    model.script(edits, say("Done."), edits, say("Done."))
    await assisted.store.permissions.grant(str(work.parent))
    denied = await assisted.ask("fix work.ipynb")
    assert work.read_bytes() == before
    with pytest.raises(WrongCall, match="changed no file"):
        await assisted.undo(denied.run_id)

    result = await assisted.ask("fix work.ipynb", yes=True)
    assert sources(work) == ["x = 1", "y = 2", "print(x + y)"]
    assert [file.path for file in result.files] == ["work.ipynb"]
    assert cli("undo", result.run_id).stdout == "Put back work.ipynb.\n"
    assert work.read_bytes() == before
    assert await assisted.undo(result.run_id) == []


async def test_undo_refuses_a_file_that_has_changed_since(work, assisted, model):
    model.script(edit("cell-2", "x = 2"), say("Done."))
    result = await assisted.ask("fix work.ipynb", yes=True)
    work.write_text(work.read_text().replace("print(y)", "mine"))
    with pytest.raises(Conflict, match="has changed since"):
        await assisted.undo(result.run_id)
    assert sources(work)[1:] == ["x = 2", "mine"]


async def test_a_cell_that_is_saved_while_the_question_waits_is_left_alone(work, assisted, model):
    model.script(edit("cell-2", "x = 2"), say("Done."))
    run_id = await start(assisted, "fix work.ipynb")
    await settled(assisted, run_id)
    work.write_text(work.read_text().replace("x = 1", "x = 10"))
    question = await answer(assisted, run_id, "once")
    await settled(assisted, run_id)
    assert [(part.change, part.text) for part in question.diff] == [("removed", "x = 1"), ("added", "x = 2")]
    assert sources(work)[1] == "x = 10"


async def test_an_edit_from_an_earlier_turns_reading_does_not_replace_newer_text(work, assisted, model):
    chat = (await assisted.new_chat("")).id
    model.script(
        call("read_notebook"), say("Read."), edit("cell-2", "x = 2"), edit("cell-2", "x = 2  # mine"), say("Done.")
    )
    await assisted.ask("read it", chat_id=chat, notebook=work)
    work.write_text(work.read_text().replace("x = 1", "x = 1  # mine"))
    await assisted.ask("make it 2", chat_id=chat, yes=True)
    assert "x = 1  # mine" in model.requests[3].results[-1]
    assert sources(work)[1] == "x = 2  # mine"


async def test_what_cannot_be_edited(root, tmp_path, work, assisted, model):
    agent, outside = write_agent(root, "a", "1"), write_notebook(tmp_path / "outside.ipynb", [code("1")])
    (root / "broken.ipynb").write_text("<<<<<<< HEAD\n{")
    wrong = {
        "The ids are: cell-1": edit("nope", "1"),
        "whole new source": edit("cell-2"),
        "There is no notebook": edit("cell-1", "2", path="gone.ipynb"),
        "outside the workspace": edit("cell-1", "2", path=str(outside)),
        "can only be read": edit("cell-4", "2", path=str(agent)),
        "merge conflict": edit("cell-1", "2", path="broken.ipynb"),
        "a key that you cannot see": edit("cell-2", "key = '[redacted]'"),
        "no Jupyter server": call("run_in_notebook", path="work.ipynb", cells=["cell-2"]),
    }
    model.script(sum(wrong.values(), say("")), say("Done."))
    result = await assisted.ask("fix work.ipynb", attachments=[agent], yes=True)
    assert [cause for cause, said in zip(wrong, model.requests[1].results, strict=True) if cause not in said] == []
    assert result.files == []


def test_cells_run_on_the_notebooks_kernel_with_no_tab(server, project, model):
    write_notebook(project / "work.ipynb", [code("x = 6"), code("x * 7"), code("1 / 0"), code("x")], kernelspec=PYTHON)

    def run(*cells):
        model.script(call("run_in_notebook", cells=cells), say("Done."))
        waiting = server.run(text="run it", folder=project.name, notebook=f"{project.name}/work.ipynb")
        assert "in your own kernel" in waiting["question"]["text"]
        server.call("POST", f"runs/{waiting['run_id']}/steer", {"text": "yes"})
        server.call("GET", f"runs/{waiting['run_id']}", wait=60)
        return model.requests[1].results[0]

    assert "has no running kernel" in run("cell-1")
    session = {"path": f"{project.name}/work.ipynb", "type": "notebook", "kernel": {"name": "python3"}}
    started = server.call("POST", "../../api/sessions", session)
    said = run("cell-1", "cell-2", "cell-3", "cell-4")
    assert "Output:\n42" in said
    assert "ZeroDivisionError" in said
    assert said.endswith("1 cell did not run.")
    server.request("DELETE", f"../../api/sessions/{started['id']}")


@pytest.mark.parametrize("first_edit", [edit("cell-2", "x = 5"), edit("cell-2", "x = 5", "insert_after")])
async def test_a_cell_that_the_model_wrote_is_not_replaced_after_the_user_has_typed(work, assisted, model, first_edit):
    chat = (await assisted.new_chat("")).id
    model.script(first_edit, say("Done."))
    await assisted.ask("fix work.ipynb", chat_id=chat, yes=True)
    cell = next(cell.id for cell in nbformat.read(work, 4).cells if cell.source == "x = 5")
    work.write_text(work.read_text().replace("x = 5", "x = 5; mine = 9"))
    model.script(edit(cell, "x = 6") + edit(cell, "x = 7"), say("Done."))
    await assisted.ask("again", chat_id=chat, yes=True)
    assert "x = 5; mine = 9" in sources(work)


async def test_a_message_mid_run_brings_its_notebook(work, assisted, model):
    model.script(say("Slow reply", hold := threading.Event()), call("read_notebook"), say("Done."))
    run_id = await start(assisted, "hello")
    await until(lambda: model.requests)
    await assisted.steer(run_id, Request(text="fix this", notebook="work.ipynb"))
    hold.set()
    await settled(assisted, run_id)
    assert "print(y)" in model.requests[-1].results[0]


def test_a_message_goes_on_without_a_notebook_or_a_kernel_that_is_gone(server, project, model):
    write_notebook(project / "work.ipynb", [])
    model.script(say("One."), say("Two."))
    gone = server.run(text="hello", folder=project.name, notebook=f"{project.name}/gone/old.ipynb")
    assert "no longer on disk" in gone["notices"][0]
    no_kernel = server.run(text="sum @df", folder=project.name, notebook=f"{project.name}/work.ipynb")
    assert no_kernel["notices"][0].startswith("Nothing was copied for @df. The notebook's kernel is not running.")
    assert "Nothing was copied" in model.requests[1].text


async def test_a_cell_with_a_password_is_mended_without_the_model_seeing_it(root, assisted, model):
    connect = "db = connect('postgres://a:Zebra994@h/d')"
    work = write_notebook(root / "work.ipynb", [code(f"{connect}\npritn(db)")], kernelspec=PYTHON)
    mended = f"{connect.replace('Zebra994', '[redacted]')}\nprint(db)"
    model.script(call("read_notebook"), edit("cell-1", mended), say("Mended."))
    await assisted.ask("fix it", notebook=work, yes=True)
    assert sources(work) == [f"{connect}\nprint(db)"]
    assert not any("Zebra994" in request.text for request in model.requests)
