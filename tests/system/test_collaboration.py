"""Editing the user's notebook with jupyter-collaboration installed, and the notebook in two tabs."""

from playwright.sync_api import expect
from support.model_server import call, say
from support.notebooks import write_agent
from support.processes import eventually


def test_an_edit_is_made_once_shows_in_both_tabs_and_keeps_what_either_types(lab, model):
    lab.open_notebook("total = prise * 2")
    other = lab.another_tab()
    other.type_in(0, "\nshared = 1")
    eventually(lambda: lab.sources() == ["total = prise * 2\nshared = 1"])
    (cell,) = lab.cell_ids()
    model.script(
        call("edit_notebook", cell=cell, source="total = price * 2\nshared = 1")
        + call("edit_notebook", cell=cell, source="6 * 7", action="insert_after"),
        say("Fixed."),
    )
    lab.send("fix it")
    expect(lab.reply).to_contain_text("Fixed.")
    expect(other.notebook.locator(".orion-DiffBar")).to_contain_text(["Changed", "Added"])
    assert other.sources() == ["total = price * 2\nshared = 1", "6 * 7"]

    other.type_in(0, "\nlater = 2")
    eventually(lambda: "later = 2" in lab.sources()[0])
    lab.notebook.get_by_role("button", name="Reject").first.click()
    other.notebook.get_by_role("button", name="Accept and run").last.click()
    expect(lab.notebook.locator(".jp-OutputArea-output")).to_have_text("42")
    expect(lab.notebook.locator(".orion-DiffBar")).to_have_count(0)
    assert other.sources() == ["total = prise * 2\nshared = 1\nlater = 2", "6 * 7"]
    eventually(
        lambda: "jupyter_orion_edit" not in (saved := (lab.project / "work.ipynb").read_text()) and "6 * 7" in saved
    )


def test_an_agent_opens_and_saves_with_collaboration_and_jupytext(lab):
    path = write_agent(lab.project, "a", "print(1)")
    lab.command("docmanager:open", path=f"orion:{lab.project.name}/@agents/a.agent.ipynb")
    lab.type_in(3, "\nprint(6 * 7)")
    lab.command("docmanager:save")
    eventually(lambda: "6 * 7" in path.read_text())
