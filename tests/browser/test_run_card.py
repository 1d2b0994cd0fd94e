import pytest
from playwright.sync_api import expect
from support.model_server import call, say
from support.notebooks import write_agent


@pytest.mark.slow
def test_from_evidence_and_repairs_to_a_new_agent(lab, model):
    definition = write_agent(lab.project, "a", "print('lines', len(open('pengins.csv').readlines()))")
    mended = "print('lines', len(open('penguins.csv').readlines()))"
    model.script(
        call("overwrite_cell_source", cell="cell-4", source=mended),
        *[say("😀 It has **345** lines and `19` gaps.")] * 2,
    )
    lab.send("/a ")
    lab.panel.get_by_role("button", name="Allow once").click()
    expect(lab.reply.locator("mark")).to_have_text("19")
    expect(lab.reply.locator(".orion-Markdown")).to_have_text("😀 It has 345 lines and 19 gaps.")
    lab.click("345")
    expect(lab.page.get_by_role("dialog").locator(".orion-Excerpt")).to_have_text("lines 345")
    expect(lab.page.get_by_role("dialog").locator("mark")).to_have_text("345")
    lab.click("Close")

    lab.click("Apply to definition")
    expect(lab.page.get_by_role("dialog").locator("ins")).to_contain_text("penguins.csv")
    lab.click("Apply")
    notebook = lab.page.locator(".jp-NotebookPanel").last
    expect(notebook).to_contain_text(mended)
    assert "pengins" not in definition.read_text()

    lab.click("Open notebook")
    expect(notebook).to_contain_text("FileNotFoundError")
    lab.wait_for_kernel()
    lab.command("notebook:clear-all-cell-outputs")
    lab.command("notebook:run-all-cells")
    expect(notebook.locator(".jp-OutputArea-output")).to_contain_text(["Skipped.", "lines 345"])

    def save_as(name):
        dialog = lab.page.get_by_role("dialog", name="Save as sub-agent")
        dialog.get_by_label("Name").fill(name)
        dialog.get_by_label("Name").press("Enter")
        return dialog

    lab.click("Save as sub-agent")
    expect(save_as("a").get_by_role("alert")).to_contain_text("already exists")
    save_as("from run")
    expect(notebook).to_contain_text("From run")
    lab.open_notebook("print('my own work')")
    lab.command("jupyter-orion:save-as-agent")
    save_as("mine")
    expect(notebook).to_contain_text("System Prompt")
    assert "my own work" in (lab.project / ".agents/subagents/mine.agent.ipynb").read_text()
