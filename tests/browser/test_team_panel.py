"""A team of agents in the panel and in the editor."""

import json
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from support.notebooks import code, parameters, write_agent

pytestmark = pytest.mark.slow
EXAMPLE = Path(__file__).parents[2] / "example/.agents"


def test_the_example_team_from_the_welcome_screen_to_its_report(plain_lab):
    lab, page = plain_lab, plain_lab.page
    shutil.copytree(EXAMPLE, lab.project / ".agents", dirs_exist_ok=True, ignore=shutil.ignore_patterns("tmp"))
    lab.reload()
    lab.panel.get_by_role("button", name="/season-report").click()
    lab.click("Trust and run")
    expect(lab.reply).to_contain_text("119 penguins", timeout=60_000)
    expect(lab.reply.get_by_label("Outputs").first).to_contain_text("birds=119")
    lab.click("Compare with previous")
    dialog = page.get_by_role("dialog", name="Compare with previous")
    expect(dialog).to_contain_text("has no earlier run")
    dialog.get_by_role("button", name="Close").click()

    lab.send("/season-report year=2008")
    expect(lab.reply).to_contain_text("114 penguins", timeout=60_000)
    lab.click("Compare with previous")
    expect(dialog).to_contain_text("birds 119 → 114 (-5)")
    expect(dialog.get_by_role("img")).to_have_count(2)
    lab.assert_accessible()
    dialog.get_by_role("button", name="Close").click()

    with page.expect_download() as report:
        lab.click("Export")
    lab.click("Chats")
    with page.expect_download() as chat_report:
        lab.panel.get_by_role("button", name="Export", exact=True).first.click()
    assert [Path(one.value.path()).read_text().count("<article>") for one in (report, chat_report)] == [1, 2]

    lab.click("Agents")
    expect(page.locator(".orion-Table")).to_contain_text("season-ingest → season-check → season-model + season-species")
    page.get_by_role("button", name="Graph").click()
    expect(page.locator(".react-flow__edge-text")).to_have_text(["Step 2", "Step 1", "Step 3", "Step 3"])


def test_a_step_is_written_with_the_menu_and_completions(plain_lab):
    lab, page = plain_lab, plain_lab.page
    write_agent(lab.project, "load-sales", parameters("week = 1  # Which"), code("rows = week * 2", "outputs"))
    path = write_agent(lab.project, "top", parameters("number = 4"), "", "total = load_sales['rows']")
    lab.command("docmanager:open", path=f"orion:{lab.project.name}/@agents/top.agent.ipynb")
    cells, options = lab.notebook.locator(".jp-Cell"), page.locator(".orion-Completions li")
    expect(cells.nth(3)).to_have_attribute("data-orion-part", "Parameters: what a caller can set")
    cells.nth(4).locator(".cm-content").click()
    page.get_by_role("button", name="Tag cell").click()
    page.get_by_role("menuitemcheckbox", name="Delegate").click()
    expect(cells.nth(4)).to_have_attribute("data-orion-part", "Delegate: each line runs an agent")
    cells.nth(4).locator(".cm-content").click()
    steps = ("/lo", "load-sales", ["ArrowDown", "ArrowUp", "Tab"]), ("w", "week", ["Enter"]), ("{nu", "number", ["Tab"])
    for typed, first, keys in steps:
        page.keyboard.type(typed)
        expect(options.first).to_contain_text(first)
        page.wait_for_timeout(150)  # The list ignores keys for a moment after it opens.
        for key in keys:
            page.keyboard.press(key)
    cells.nth(5).click(button="right", position={"x": 40, "y": 12})
    page.locator(".lm-Menu-item", has_text="Tag cell").click()
    page.get_by_role("menuitemcheckbox", name="Outputs:").click()
    page.get_by_role("button", name="Try it").click()
    lab.click("Trust and run")
    expect(lab.reply.get_by_label("Outputs").first).to_contain_text("total=8")
    assert "".join(json.loads(path.read_text())["cells"][4]["source"]) == "/load-sales week={number}"


def test_download_export_and_duplicate_work_on_the_drive(plain_lab):
    lab, page = plain_lab, plain_lab.page
    write_agent(lab.project, "top", "print(6 * 7)")
    lab.send("/top")
    expect(lab.reply).to_contain_text("42")
    for name, text in (("top-copy.agent.ipynb", "You are top."), ("-Copy1.ipynb", "42")):
        if name.startswith("top"):
            lab.command("docmanager:open", path=f"orion:{lab.project.name}/@agents/top.agent.ipynb")
        else:
            lab.click("Open notebook")
        page.wait_for_function("text => jupyterapp.shell.currentWidget.node.textContent.includes(text)", arg=text)
        with page.expect_download() as notebook:
            lab.command("docmanager:download")
        assert text in Path(notebook.value.path()).read_text()
        path = page.evaluate("jupyterapp.shell.currentWidget.context.path")
        address = f"{lab.server.url}nbconvert/markdown/{quote(path)}?token={lab.server.TOKEN}"
        assert text in page.request.get(address).text()
        lab.command("docmanager:duplicate")
        expect(page.locator(".lm-TabBar-tab.jp-mod-current")).to_contain_text(name)


def test_a_message_right_after_a_reload_goes_to_the_file_browsers_folder(plain_lab):
    write_agent(plain_lab.project, "top", "print(6 * 7)")
    plain_lab.reload()
    plain_lab.send("/top")
    expect(plain_lab.reply).to_contain_text("42")
