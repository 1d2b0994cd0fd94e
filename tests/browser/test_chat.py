"""Context, chats, first use, and the places that the panel can be."""

import asyncio
import gzip
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.model_server import call, refuse, say
from support.notebooks import write_agent
from support.processes import JupyterServer, isolated_environment

from jupyter_orion.events import Result, RunChanged
from jupyter_orion.store.store import Store

DROP_FILE = """panel => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(['x'], 'dropped.txt'));
    panel.dispatchEvent(new DragEvent('drop', {dataTransfer, cancelable: true}));
}"""


@pytest.mark.slow
def test_first_use_from_one_click_to_a_connected_model(open_lab, tmp_path, model):
    (tmp_path / "served").mkdir()
    with JupyterServer(tmp_path / "served", isolated_environment(tmp_path / "own-home", model.url)) as server:
        lab = open_lab(server)
        expect(lab.panel).to_contain_text("Run it on penguins.csv")
        lab.command("filebrowser:go-to-path", path="/")
        lab.panel.get_by_role("button", name="sample table").click()
        expect(lab.reply).to_contain_text("344 rows")
        lab.click("New chat")

        lab.click("use your openai key")
        dialog = lab.page.get_by_role("dialog", name="Connect a model")
        expect(dialog).to_contain_text(f"outputs will go to {model.url}")
        dialog.get_by_label("Provider").select_option("anthropic")
        dialog.get_by_label("Key").fill("typed-key-0123456789")
        lab.click("List models")
        dialog.get_by_label("Models on offer").select_option("small")
        model.script(refuse(401, "invalid x-api-key"), call("add", a=2, b=3), say("Connected."))
        lab.click("Save")
        expect(dialog.get_by_role("status")).to_contain_text("Check the key")
        expect(dialog.get_by_role("button", name="Save anyway")).to_be_visible()
        assert lab.server.call("GET", "settings/model")["model"] == ""
        lab.click("Test")
        expect(dialog.get_by_role("status")).to_contain_text("made a tool call")
        lab.assert_accessible()
        lab.click("Save")
        lab.send("hello")
        expect(lab.reply).to_contain_text("Connected.")
        lab.click("small")
        expect(dialog.get_by_label("Key")).to_have_value("")
        assert model.requests[1].headers["authorization"] == "Bearer typed-key-0123456789"


@pytest.mark.slow
def test_files_come_by_mention_upload_and_drag(lab, model):
    (lab.project / "raw data").mkdir()
    (lab.project / "raw data/notes.txt").touch()
    lab.composer.press_sequentially("Look at @raw")
    for option in ("raw data/", "notes.txt"):
        expect(lab.panel.get_by_role("listbox")).to_have_text(option)
        lab.composer.press("Tab")
    expect(lab.composer).to_have_value('Look at @"raw data/notes.txt" ')
    lab.composer.press("Home")
    lab.composer.press_sequentially(" ")
    lab.composer.press("Home")
    lab.composer.press_sequentially("@raw")
    for option in ("raw data/", "notes.txt"):
        expect(lab.panel.get_by_role("listbox")).to_have_text(option)
        lab.composer.press("Tab")
    lab.composer.press_sequentially("first. ")
    expect(lab.composer).to_have_value('@"raw data/notes.txt" first. Look at @"raw data/notes.txt" ')
    lab.panel.locator("input[type=file]").set_input_files(
        {"name": "up.txt", "mimeType": "text/plain", "buffer": b"Uploaded words"}
    )
    lab.panel.evaluate(DROP_FILE)
    lab.page.locator(".jp-DirListing-item", has_text="penguins.csv").click()
    lab.page.locator(".jp-DirListing-item", has_text="penguins.csv").drag_to(lab.composer, steps=5)
    expect(lab.panel.get_by_role("button", name="Remove penguins.csv")).to_be_visible()
    lab.click("Remove dropped.txt")
    model.script(
        lambda request: call("read_file", path=re.search(r"\S*up\.txt", request.messages[1]["content"])[0]),
        say("Seen."),
    )
    lab.composer.press("Enter")
    expect(lab.reply).to_contain_text("Seen.")
    expect(lab.panel.get_by_role("article").first).to_contain_text("With notes.txt, up.txt, penguins.csv")
    assert model.requests[1].results == ["Uploaded words"]


@pytest.mark.slow
def test_a_notebook_gives_context_and_takes_code(lab, model):
    lab.open_notebook("import pandas as pd\ndf = pd.DataFrame({'a': range(37)})", "df['nope']")
    lab.command("notebook:run-all-cells")
    lab.page.get_by_role("button", name="Ask Orion about this error").click()
    model.script(say("Try:\n\n```python\ndf['a']\n```"), say("Profiled."), say("Read."))
    lab.composer.press("Enter")
    lab.reply.locator("pre").hover()
    lab.click("Copy")
    assert lab.clipboard() == "df['a']"
    lab.click("Insert")
    expect(lab.page.locator(".jp-Notebook .jp-Cell").nth(2)).to_contain_text("df['a']")
    assert all(text in model.requests[0].text for text in ("Why does this fail", "df['nope']", "KeyError"))

    lab.composer.press_sequentially("/data-profiler @d")
    expect(lab.panel.get_by_role("listbox").get_by_role("option").first).to_have_text("dfDataFrame")
    lab.composer.press("Tab")
    lab.composer.press("Enter")
    expect(lab.reply).to_contain_text("Profiled.")
    assert "**37 rows**" in model.requests[1].text

    lab.command("application:toggle-left-area")  # JupyterLab hides a cell's toolbar where it would cover code.
    lab.page.locator(".jp-Notebook .cm-content").first.click()
    for key in ("Control+Home", "Shift+End"):
        lab.page.keyboard.press(key)
    for source in ("Selection", "Active notebook"):
        lab.click("Attach")
        lab.panel.get_by_role("menuitem", name=source).click()
    lab.page.locator(".jp-Notebook").get_by_role("button", name="Ask Orion", exact=True).click()
    expect(lab.panel.get_by_role("button", name="Remove")).to_have_count(3)
    lab.send("And these?")
    expect(lab.reply).to_contain_text("Read.")
    sent = model.requests[2].messages[-1]["content"]
    assert (
        "Selection in cell 1 of work.ipynb:\n```\nimport pandas as pd\n```" in sent,
        "Cell 1 of work.ipynb" in sent,
    ) == (
        True,
        True,
    )
    assert "df['a']" in (lab.project / sent.rpartition("Attached files: ")[2]).read_text()


@pytest.mark.slow
def test_an_edit_shows_as_a_diff_and_a_hidden_panel_notifies(lab, model):
    write_agent(lab.project, "a", "x = 1\ny = x / 0")
    model.script(
        call("overwrite_cell_source", cell="4", source="x = 1\ny = x / 2"), say("Mended.", hold := threading.Event())
    )
    lab.send("/a ")
    lab.command("application:toggle-right-area")
    toast = lab.page.get_by_role("alert").filter(has_text="/a: Waiting for you")
    toast.get_by_role("button", name="Show").click()
    expect(lab.reply.locator("del")).to_have_text("y = x / 0")
    expect(lab.reply.locator("ins")).to_have_text("y = x / 2")
    lab.assert_accessible()
    lab.click("Allow once")
    lab.click("New chat")
    hold.set()
    expect(lab.page.get_by_role("alert").filter(has_text="/a: Done")).to_be_visible()


@pytest.mark.slow
def test_chats_are_paged_searched_renamed_exported_and_deleted(plain_lab):
    lab, server = plain_lab, plain_lab.server
    chat = server.call("POST", "chats", {"title": "Long", "folder": lab.project.name})["chat"]

    async def fill():
        store = Store(server.log.parent / "data/orion")
        for number in range(25):
            fields = {
                "agent": "a",
                "title": "A",
                "icon": "A",
                "route": "slash",
                "status": "done",
                "workspace": chat["workspace"],
            }
            run = Result(**fields, chat_id=chat["id"], message=f"question {number}", summary=f"Über {number}")
            await store.save_run(RunChanged(run=run), {})
        await store.aclose()

    with ThreadPoolExecutor() as thread:
        thread.submit(asyncio.run, fill()).result()
    chats = lab.panel.get_by_role("listitem")
    lab.click("Chats")
    lab.panel.get_by_role("searchbox").fill("über 3")
    expect(chats).to_contain_text(["Long"])
    expect(chats).to_have_count(1)
    lab.click("Rename")
    lab.confirm("Rename", "Better name")
    expect(chats).to_contain_text(["Better name"])
    with lab.page.expect_download() as download:
        lab.click("Export")
    assert all(text in Path(download.value.path()).read_text() for text in ("<h1>Better name", "question 0", "Über 24"))
    chats.get_by_role("button").first.click()
    expect(lab.panel.get_by_role("article")).to_have_count(20)
    lab.click("Show earlier messages")
    expect(lab.panel.get_by_role("article").first).to_have_text("question 0")

    lab.click("Chats")
    lab.panel.get_by_role("searchbox").fill("better")
    expect(chats).to_have_count(1)
    lab.click("Delete")
    lab.confirm("Delete")
    expect(lab.panel).to_contain_text("No chat holds that")
    assert server.request("GET", f"chats/{chat['id']}").status_code == 404


@pytest.mark.slow
def test_it_works_in_jupyter_notebook(context, tmp_path, model):
    (tmp_path / "served").mkdir()
    environment = isolated_environment(tmp_path / "own-home", model.url)
    with JupyterServer(tmp_path / "served", environment, app="notebook") as server:
        write_agent(server.root, "a", "print('from', 'the kernel')")
        page = context.new_page()
        page.goto(f"{server.url}tree?orion&token={server.TOKEN}")
        page.get_by_label("Message Orion").fill("/a ")
        page.keyboard.press("Enter")
        expect(page.get_by_role("article").last).to_contain_text("from the kernel")
        with context.expect_page() as opened:
            page.get_by_role("button", name="Open notebook").click()
        expect(opened.value.locator(".jp-OutputArea-output")).to_have_text("from the kernel")


@pytest.mark.slow
def test_the_panel_is_under_100_kb_until_the_graph_is_shown(plain_lab):
    lab = plain_lab
    loaded = []
    lab.page.on("response", lambda response: "/extensions/jupyter-orion/" in response.url and loaded.append(response))
    lab.reload()
    lab.click("Agents")
    expect(lab.page.get_by_role("table")).to_contain_text("/data-profiler")
    before = len(loaded)
    assert 10_000 < sum(len(gzip.compress(response.body())) for response in loaded) < 100_000
    lab.page.get_by_role("button", name="Graph").click()
    expect(lab.page.locator(".orion-Node").first).to_be_visible()
    assert len(loaded) > before
