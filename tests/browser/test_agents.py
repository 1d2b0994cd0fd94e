"""Making and managing agents."""

import json

import pytest
from playwright.sync_api import expect
from support.model_server import call, say
from support.notebooks import write_agent
from support.processes import eventually


def settings_in(path):
    # Jupyter empties a file before it saves it.
    return json.loads(eventually(path.read_text))["metadata"]["orion"]["subagent"]


@pytest.mark.slow
def test_a_new_agent_from_the_launcher_to_its_first_run(lab, model):
    write_agent(lab.project, "rival", description="Forecasts rain and snow for mountain passes.")
    lab.page.locator(".jp-LauncherCard", has_text="New sub-agent").click()
    lab.confirm("Create", "My Forecast")
    editor, cells = lab.page.locator(".orion-Editor"), lab.page.locator(".jp-Notebook .jp-Cell")
    expect(cells.nth(2)).to_have_attribute("data-orion-part", "System prompt: what the model reads")

    cells.nth(1).dblclick()
    cells.nth(1).locator(".cm-content").fill("Forecasts snow and rain for mountain passes.")
    expect(editor).to_contain_text("overlaps that of /rival")
    model.script(say(" ".join(["Forecasts tides."] * 40)), say("It ran."))
    editor.get_by_role("button", name="Optimize description").click()
    expect(editor.locator("del").first).to_have_text("snow")
    editor.get_by_role("button", name="Accept").click()
    expect(editor).not_to_contain_text("overlaps")

    editor.get_by_role("button", name="Settings").click()
    editor.get_by_label("Keywords").press_sequentially("tide, high water")
    editor.get_by_label("Model calls").fill("-1")
    expect(editor).to_contain_text("limits.model-calls is -1")
    editor.get_by_label("Model calls").fill("5")
    editor.get_by_label("A model may choose this agent").uncheck()
    editor.get_by_label("rival").check()
    lab.assert_accessible()
    editor.get_by_role("button", name="Try it").click()
    expect(lab.reply).to_contain_text("It ran.")
    path = lab.project / ".agents/subagents/my-forecast.agent.ipynb"
    assert "Forecasts tides." in path.read_text()
    assert settings_in(path) == {
        "run": "all",
        "keywords": ["tide", "high water"],
        "limits": {"model-calls": 5},
        "disable-model-invocation": True,
        "collaborators": ["rival"],
    }


@pytest.mark.slow
def test_the_agents_view_and_an_agents_own_page(plain_lab):
    lab, page = plain_lab, plain_lab.page
    boss = write_agent(
        lab.project, "boss", "print('boss', 'here')", collaborators=["worker", "ghost"], keywords=["lead"]
    )
    worker = write_agent(lab.project, "worker")
    lab.click("Agents")

    def row(name):
        return page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=f"/{name}"))

    def click(name, action):
        row(name).get_by_role("button", name=action, exact=True).click()

    expect(row("boss")).to_contain_text("collaborator ghost is missing")
    expect(row("worker")).to_contain_text("Works alone")
    click("boss", "Review")
    expect(page.get_by_role("dialog", name="Trust")).to_contain_text("print('boss', 'here')")
    page.get_by_role("button", name="Trust it").click()
    expect(row("boss")).to_contain_text("Trusted")
    click("boss", "Unlink ghost")
    eventually(lambda: settings_in(boss)["collaborators"] == ["worker"])
    click("worker", "Archive")
    expect(row("worker")).to_contain_text("archived")
    lab.assert_accessible()

    page.get_by_role("button", name="Graph").click()
    expect(page.get_by_label("boss delegates to worker")).to_be_attached()
    node = page.locator(".orion-Node", has_text="/worker")
    expect(node).to_contain_text("Archived · works alone")
    node.click()
    expect(page.locator(".orion-Editor")).to_contain_text("/worker")
    lab.click("Agents")
    page.get_by_role("button", name="Table", exact=True).click()
    click("worker", "Restore")
    eventually(lambda: settings_in(worker) == {})
    click("data-profiler", "Edit")
    expect(page.locator(".orion-Editor:visible")).to_contain_text("/data-profiler")
    lab.click("Agents")
    expect(row("data-profiler")).to_contain_text("overrides built-in")
    click("data-profiler", "Delete")
    lab.confirm("Delete")
    expect(row("data-profiler")).not_to_contain_text("overrides")

    click("boss", "Copy link")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(lab.clipboard())
    expect(page.locator("#jp-main-dock-panel .orion-Panel")).to_contain_text("Does boss things.")
    lab.send("go")
    expect(lab.reply).to_contain_text("boss here")
    lab.click("Move between the sidebar and the main area")
    expect(page.locator("#jp-right-stack .orion-Panel")).to_contain_text("boss here")


@pytest.mark.slow
def test_an_agent_made_in_chat_is_in_the_palette_at_once(lab, model):
    new = {
        "name": "word-counter",
        "description": "Counts words.",
        "system_prompt": "Report.",
        "parameters": "task = ''",
        "cells": ["len(task.split())"],
    }
    model.script(call("load_skill", name="create-agent"), call("create_agent", **new), say("Made it."))
    lab.send("Create a sub-agent for counting words")
    expect(lab.panel.get_by_role("region", name="New agent")).to_contain_text("len(task.split())")
    assert not (lab.project / ".agents/subagents").exists()
    lab.click("Save")
    expect(lab.reply).to_contain_text("Made it.")
    lab.composer.fill("/word")
    expect(lab.panel.get_by_role("listbox")).to_contain_text("Counts words.")
    assert lab.server.call("GET", "agents/word-counter", folder=lab.project.name)["trusted"]
