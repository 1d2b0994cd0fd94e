"""Editing and running the user's own notebook, on the project's own kernel."""

import threading

import pytest
from playwright.sync_api import expect
from support.environments import make_venv
from support.model_server import call, say
from support.processes import eventually


def edit(cell, source="", action="replace"):
    return call("edit_notebook", cell=cell, source=source, action=action)


@pytest.mark.slow
def test_fix_this_on_a_project_kernel(lab, model):
    kernelspec = lab.install_kernel(make_venv(lab.project / ".venv"))
    lab.open_notebook("import only_here", "only_here.ANSWR", kernelspec=kernelspec)
    expect(lab.panel.get_by_label("Kernel")).to_contain_text(f"Auto: {kernelspec['name']}")
    expect(lab.panel.get_by_role("button", name="Leave out")).to_have_text("work.ipynb")
    lab.command("notebook:run-all-cells")
    model.script(edit(lab.cell_ids()[1], "only_here.ANSWER"), say("A typo."))
    lab.composer.fill("my draft")
    lab.notebook.get_by_role("button", name="Fix this").click()
    expect(lab.notebook.locator(".cm-deletedChunk")).to_have_text("only_here.ANSWR")
    lab.notebook.get_by_role("button", name="Accept and run").click()
    expect(lab.notebook.locator(".jp-OutputArea-output")).to_have_text("42")
    expect(lab.notebook.locator(".orion-DiffBar")).to_have_count(0)
    expect(lab.composer).to_have_value("my draft")
    assert "AttributeError" in model.requests[0].text

    model.script(call("insert_cell", source="import only_here; x = only_here.ANSWER"), say("Set."))
    lab.send("set x")
    expect(lab.reply).to_contain_text("Set.")
    lab.click("Open notebook")
    expect(lab.page.locator(".jp-Notebook:visible")).to_contain_text("x = only_here")
    model.script(call("insert_cell", source="x + 1"), say("Use:\n\n```python\ny = 43\n```"))
    lab.send("add one")
    lab.click("Insert")
    eventually(lambda: lab.sources()[-1] == "y = 43")
    assert model.requests[1].results[-1].endswith("43")
    assert "active notebook: work.ipynb" in model.requests[0].text


@pytest.mark.slow
def test_a_turns_edits_outlast_a_reload_and_are_undone_at_once(lab, model):
    lab.open_notebook("a = 1", "b = 2", "c = 3")
    a, b, c = lab.cell_ids()
    lab.type_in(0, "  # unsaved")
    edits = edit(a, "a = 10  # unsaved") + edit(b, action="delete") + edit(c, "d = 4", "insert_after")
    model.script(call("read_notebook"), edits, say("Edited."))
    lab.send("tidy up")
    expect(lab.reply).to_contain_text("Edited.")
    assert "a = 1  # unsaved" in model.requests[1].results[0]
    assert "a = 10" not in (lab.project / "work.ipynb").read_text()
    lab.command("docmanager:save")
    eventually(lambda: "a = 10" in (lab.project / "work.ipynb").read_text())
    lab.reload_with_notebook()
    bars = lab.notebook.locator(".orion-DiffBar")
    expect(bars).to_contain_text(["Changed", "Deleted", "Added"])
    bars.nth(1).get_by_role("button", name="Accept").click()
    bars.first.get_by_role("button", name="Accept", exact=True).click()
    assert lab.sources() == ["a = 10  # unsaved", "c = 3", "d = 4"]
    lab.assert_accessible()
    lab.click("Undo")
    eventually(lambda: lab.sources() == ["a = 1  # unsaved", "b = 2", "c = 3"])
    expect(bars).to_have_count(0)


@pytest.mark.slow
def test_what_the_user_types_meanwhile_is_never_lost(lab, model):
    lab.open_notebook("total = prise * 2")
    (cell,) = lab.cell_ids()
    slow = edit(cell, "total = price * 2") + say("Fixing it")
    slow.hold = threading.Event()
    model.script(slow, edit(cell, "total = price * 2\nmine = 1"), say("Fixed."))
    lab.send("fix the typo")
    eventually(lambda: model.requests)
    lab.type_in(0, "\nmine = 1")
    slow.hold.set()
    expect(lab.reply).to_contain_text("Fixed.")
    assert "mine = 1" in model.requests[1].results[0]
    lab.type_in(0, "\nlater = 2")
    lab.notebook.get_by_role("button", name="Reject").click()
    assert lab.sources() == ["total = prise * 2\nmine = 1\nlater = 2"]
    lab.click("Undo")
    expect(lab.reply).to_contain_text("Undone")
    assert lab.sources() == ["total = prise * 2\nmine = 1\nlater = 2"]


@pytest.mark.slow
def test_replace_and_reject_after_typing(lab, model):
    lab.open_notebook("first")
    model.script(say("```python\nnew = 1\nmore = 2\n```"))
    lab.send("code")
    for before, typed, kept in [
        ("old = 0", "new = 1\nmore = 2  # mine", "old = 0  # mine"),
        ("old = 0", "top\nnew = 1\nmore = 2\nend", "top\nold = 0\nend"),
        ("old = 0", "new = 7\nmore = 2", "old = 0\nnew = 7\nmore = 2"),
        ("old = 0", "", "old = 0"),
        ("new = 1", "new = 1\nmore = 2\nend", "new = 1\nend"),
        ("new = 1\ngone\nmore = 2", "new = 1\nmore = 3", "new = 1\ngone\nmore = 3"),
        ("", "new = 1\nmore = 2\nend", "end"),
    ]:
        lab.set_source(0, before)
        lab.click("Replace")
        expect(lab.notebook.locator(".orion-DiffBar")).to_be_visible()
        lab.set_source(0, typed)
        lab.notebook.get_by_role("button", name="Reject").click()
        assert lab.sources() == [kept]


@pytest.mark.slow
def test_cells_run_on_the_users_kernel_once_it_is_usable(lab, model):
    lab.open_notebook("x = 6", "x * 7", "import time; time.sleep(60)")
    first, second, slow = lab.cell_ids()

    def run(*cells, approves=False):
        model.script(call("run_in_notebook", cells=cells), say(f"Reply {len(lab.panel.get_by_role('article').all())}."))
        lab.send("run them")
        if approves:
            expect(lab.reply).to_contain_text("in your own kernel")
            lab.click("For this chat")
        eventually(lambda: len(model.requests) == 2)
        expect(lab.reply).to_have_attribute("aria-busy", "false")
        return model.requests[1].results[-1]

    assert run(first, second, approves=True).endswith("Output:\n42")
    expect(lab.notebook.locator(".jp-OutputArea-output")).to_have_text("42")

    model.script(call("run_in_notebook", cells=[slow]))
    lab.send("run the slow one")
    expect(lab.notebook.locator(".jp-InputPrompt").last).to_have_text("[*]:")
    lab.page.wait_for_timeout(500)
    lab.click("Stop")
    expect(lab.notebook).to_contain_text("KeyboardInterrupt")

    lab.page.evaluate(
        "void jupyterapp.shell.currentWidget.sessionContext.session.kernel.requestExecute({code: 'time.sleep(60)'})"
    )
    assert "kernel is busy" in run(second)
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    assert "kernel is not running" in run(second)
    expect(lab.reply).to_contain_text("Restart it")


@pytest.mark.slow
def test_two_tabs_make_an_edit_once_and_a_closed_tab_is_reported(lab, model):
    lab.open_notebook("a = 1")
    lab.command("docmanager:save")
    (cell,) = lab.cell_ids()
    other = lab.another_tab()
    model.script(edit(cell, "b = 2", "insert_after"), say("Added."))
    lab.send("add")
    expect(lab.reply).to_contain_text("Added.")
    assert (lab.sources(), other.sources()) == (["a = 1", "b = 2"], ["a = 1"])
    other.page.close()

    slow = edit(cell, "a = 3") + say("Changing it")
    slow.hold = threading.Event()
    model.script(slow, say("Your tab closed."))
    lab.send("change")
    eventually(lambda: model.requests)
    lab.page.close()
    slow.hold.set()
    eventually(lambda: len(model.requests) == 2)
    assert "has closed" in model.requests[1].results[-1]
    assert "a = 3" not in (lab.project / "work.ipynb").read_text()


@pytest.mark.slow
def test_steering_recalling_and_choosing_a_kernel(lab, model):
    make_venv(lab.project / ".venv")
    model.script(say("Departures are late", hold := threading.Event()), say("Beside."), say("Arrivals."))
    lab.send("delays?")
    expect(lab.reply).to_contain_text("its own Python environment, .venv")
    lab.click("Trust and run")
    expect(lab.reply).to_contain_text("Departures")
    lab.send("I meant arrivals")
    expect(lab.panel.get_by_role("article").first).to_contain_text("I meant arrivals")
    lab.composer.fill("something else")
    lab.click("Start a new run instead")
    expect(lab.reply).to_contain_text("Beside.")
    hold.set()
    expect(lab.panel.get_by_role("article").nth(1)).to_contain_text("Arrivals.")

    lab.composer.press("ArrowUp")
    expect(lab.composer).to_have_value("something else")
    lab.composer.fill("")
    lab.panel.get_by_role("button", name="Edit and send again").first.click()
    expect(lab.composer).to_have_value("delays?")

    picker = lab.panel.get_by_label("Kernel")
    expect(picker).to_contain_text("Auto: Python 3 (.venv)")
    picker.select_option("python3")
    expect(picker).to_contain_text("Automatic")
    lab.reload()
    expect(picker).to_have_value("python3")


@pytest.mark.slow
def test_an_edit_leaves_the_focus_alone_and_undo_respects_what_was_rejected_or_rewritten(lab, model):
    lab.open_notebook("k = 1", "total = a + b")
    first, second = lab.cell_ids()
    slow = edit(first, "k = 2") + edit(first, "k = 3") + edit(second, "total = a - b") + say("Changing them")
    slow.hold = threading.Event()
    model.script(slow, say("Changed."))
    lab.send("change")
    lab.page.keyboard.type("Wait, I ")
    slow.hold.set()
    expect(lab.reply).to_contain_text("Changed.")
    lab.page.keyboard.type("meant this")
    expect(lab.composer).to_have_value("Wait, I meant this")

    for _ in range(2):
        lab.notebook.get_by_role("button", name="Reject").first.click()
    lab.set_source(1, "total = a * b")
    lab.click("Undo")
    expect(lab.reply.get_by_role("alert")).to_contain_text("left alone: cell 2 of work.ipynb")
    assert lab.sources() == ["k = 1", "total = a * b"]
