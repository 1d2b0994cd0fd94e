"""The panel as an impatient person uses it: from another folder, twice, and with unsaved edits."""

import json
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect
from support.model_server import call, say
from support.notebooks import PYTHON, code, parameters, write_agent, write_notebook
from support.processes import JupyterServer, eventually, free_port, isolated_environment

READ = [parameters("path = ''"), "print(open(path).read())"]


def go_to(lab, folder, shows):
    lab.command("filebrowser:go-to-path", path=f"{lab.project.name}/{folder}")
    expect(lab.page.locator(".jp-DirListing-item", has_text=shows)).to_be_visible()


@pytest.mark.slow
def test_a_picked_file_stays_that_file(plain_lab):
    lab = plain_lab
    write_agent(lab.project, "a", *READ)
    (lab.project / "sub/.agents").mkdir(parents=True)
    (lab.project / "sub/marker").touch()
    (lab.project / "data.csv").write_text("of the root")
    (lab.project / "sub/data.csv").write_text("of the subfolder")

    def replied(count, text):
        expect(lab.panel.locator(".orion-Reply")).to_have_count(count)
        expect(lab.reply).to_contain_text(text)

    lab.send("/a path=data.csv ")
    replied(1, "of the root")
    go_to(lab, "sub", "marker")
    lab.click("Run again")
    replied(2, "of the root")
    lab.page.locator(".jp-DirListing-item", has_text="data.csv").click()
    lab.page.locator(".jp-DirListing-item", has_text="data.csv").drag_to(lab.composer, steps=5)
    lab.send("/a ")
    replied(3, "of the subfolder")
    lab.composer.press_sequentially("/a @da")
    expect(lab.panel.get_by_role("listbox")).to_have_text("data.csv")
    lab.composer.press("Tab")
    go_to(lab, "", "penguins.csv")
    lab.composer.press("Enter")
    replied(4, "of the subfolder")

    renamed = f"{lab.project.name} renamed"
    lab.command("filebrowser:go-to-path", path="/")
    lab.page.evaluate("paths => jupyterapp.serviceManager.contents.rename(...paths)", [lab.project.name, renamed])
    expect(lab.panel.locator(".orion-Workspace")).to_have_text(renamed)
    lab.click("Open notebook")
    expect(lab.page.locator(".jp-Notebook")).to_contain_text("of the subfolder")
    lab.send("/a path=data.csv ")
    replied(5, "of the root")


@pytest.mark.slow
def test_run_again_copies_a_variable_afresh_and_showing_orion_takes_the_focus(plain_lab):
    lab = plain_lab
    lab.open_notebook("import pandas as pd\ndf = pd.DataFrame({'a': [1, None, 3]})", "df = df.dropna()")
    lab.command("notebook:run-cell-and-select-next")
    lab.send("/data-profiler @df ")
    expect(lab.reply).to_contain_text("3 rows")
    lab.command("notebook:run-cell")
    lab.click("Run again")
    expect(lab.reply).to_contain_text("2 rows and 1 column, with no missing values")

    for hides_first in (False, True):
        if hides_first:
            lab.command("application:toggle-right-area")
        lab.page.locator(".jp-Notebook .jp-InputPrompt").first.click()
        lab.page.keyboard.press("Control+Shift+C")
        lab.page.keyboard.type("Show Orion")
        expect(lab.page.locator(".lm-CommandPalette-item.lm-mod-active")).to_contain_text("Show Orion")
        lab.page.keyboard.press("Enter")
        lab.page.keyboard.type("next", delay=30)
        expect(lab.composer).to_have_value("next")
        lab.composer.fill("")
    expect(lab.page.locator(".jp-Notebook .jp-Cell")).to_have_count(2)


@pytest.mark.slow
def test_a_double_click_approves_one_piece_of_code(lab, model):
    model.script(call("insert_cell", source="print(1)") + call("insert_cell", source="print(2)"), say("Done."))
    lab.click("Full access")
    lab.send("Warm up")
    lab.click("Deny")
    approval = lab.panel.get_by_role("region", name="Approval")
    expect(approval).to_contain_text("print(2)")
    allow = approval.get_by_role("button", name="Allow once")
    expect(allow).to_be_enabled()
    allow.dispatch_event("click", {"detail": 2})
    lab.page.wait_for_timeout(500)
    expect(approval).to_contain_text("print(2)")
    allow.click()
    expect(lab.reply).to_contain_text("Done.")


@pytest.mark.slow
def test_unsaved_settings_are_neither_lost_nor_saved_and_rename_keeps_an_agent(lab, model):
    path = write_agent(lab.project, "a", "for n in (1, 0): 1 / n")
    boss = write_agent(lab.project, "boss", collaborators=["a"])
    before = path.read_bytes()
    model.script(
        call("overwrite_cell_source", cell="4", source="1") + call("read_file", path="penguins.csv"), say("Ok.")
    )
    lab.send("/a ")
    lab.panel.get_by_role("button", name="Allow once").click()
    expect(lab.reply).to_contain_text("Read penguins.csv")
    lab.reply.get_by_title("Open the definition").click()
    editor = lab.page.locator(".orion-Editor")
    editor.get_by_role("button", name="Settings").click()
    editor.get_by_label("Keywords").fill("mine")

    lab.click("Apply to definition")
    expect(lab.page.get_by_role("dialog")).to_contain_text("ended half-way")
    lab.click("Apply")
    expect(lab.page.get_by_role("dialog")).to_contain_text("unsaved edits")
    lab.click("Cancel")
    lab.click("Agents")
    row = lab.page.get_by_role("row").filter(has_text="Does a things")
    row.get_by_role("button", name="Archive").click()
    expect(lab.page.locator(".orion-Agents")).to_contain_text("unsaved edits")
    assert path.read_bytes() == before

    lab.reply.get_by_title("Open the definition").click()
    expect(editor).to_be_visible()
    lab.page.evaluate("void jupyterapp.commands.execute('docmanager:rename')")
    lab.confirm("Rename", "counter")
    expect(editor).to_contain_text("/counter")
    expect(editor.get_by_label("Keywords")).to_have_value("mine")
    assert json.loads(boss.read_text())["metadata"]["orion"]["subagent"]["collaborators"] == ["counter"]
    lab.click("Agents")
    row.get_by_role("button", name="Rename").click()
    lab.confirm("Rename", "Row Counter")
    expect(row).to_contain_text("/row-counter")


@pytest.mark.slow
def test_a_notebooks_own_page_works_in_its_folder(context, tmp_path, model):
    (tmp_path / "served").mkdir()
    with JupyterServer(
        tmp_path / "served", isolated_environment(tmp_path / "own-home", model.url), app="notebook"
    ) as server:
        write_agent(server.root / "my project", "a", *READ)
        write_notebook(server.root / "my project/work.ipynb", [code("1")], kernelspec=PYTHON)
        (server.root / "data.csv").write_text("of the root")
        (server.root / "my project/data.csv").write_text("of the project")
        server.run(text="Hello", chat_id=server.call("POST", "chats", {"title": "At the root"})["chat"]["id"])
        page = context.new_page()
        page.goto(f"{server.url}notebooks/my%20project/work.ipynb?orion&token={server.TOKEN}")
        page.get_by_label("Message Orion").fill("/a data.csv ")
        page.get_by_label("Message Orion").press("Enter")
        expect(page.get_by_role("article").last).to_contain_text("of the project")


@pytest.mark.slow
def test_the_address_that_start_prints_opens_the_panel(context, tmp_path, model):
    environment = isolated_environment(tmp_path / "own-home", model.url)
    # As for a new user, JupyterLab asks about news. It fetches none.
    next((tmp_path / "own-home/config/lab").rglob("notification.*")).unlink()
    quiet = ["--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command = [sys.executable, Path(__file__).parents[2] / "scripts/start.py", "--no-browser", f"--port={free_port()}"]
    with (log := tmp_path / "start.log").open("w") as output:
        process = psutil.Popen([*command, *quiet], env=environment, stdout=output, stderr=subprocess.STDOUT)
    try:
        page = context.new_page()
        page.goto(eventually(lambda: re.search(r"http://127\.0\.0\.1\S*token=\w+\n", log.read_text()), 100)[0].strip())
        expect(page.get_by_role("alert").filter(has_text="news")).to_be_visible()
        page.get_by_label("Message Orion").click()
        page.keyboard.type("hello")
        page.get_by_role("button", name="Send").click()
        expect(page.get_by_role("article").last).to_contain_text("No model is connected")
    finally:
        for child in process.children():
            child.terminate()
        process.wait(60)
