import re
import threading

import pytest
from playwright.sync_api import expect
from support.model_server import call, say
from support.notebooks import code, write_agent
from support.processes import eventually
from support.runs import sleeper


def test_the_main_job_with_no_model(plain_lab):
    lab = plain_lab
    lab.composer.press_sequentially("/dat")
    expect(lab.panel.get_by_role("listbox").get_by_role("option").first).to_contain_text("Profiles a data file")
    lab.composer.press("Tab")
    expect(lab.composer).to_have_value("/data-profiler ")
    lab.composer.press_sequentially("pengins.csv\n")
    expect(lab.panel.get_by_role("alert")).to_contain_text("Did you mean penguins.csv?")
    lab.composer.fill("/data-profiler pen")
    expect(lab.panel.get_by_role("listbox")).to_have_text("penguins.csv")
    lab.composer.press("Enter")
    lab.composer.press("Enter")
    for _ in range(2):
        expect(lab.reply).to_contain_text("344 rows")
        expect(lab.reply.locator(".orion-Plot img")).to_have_count(3)
        lab.reload()
    lab.click("Open notebook")
    expect(lab.page.locator(".jp-Notebook")).to_contain_text("path = 'penguins.csv'")

    lab.send("find outliers")
    lab.click("/data-profiler")
    expect(lab.composer).to_have_value("/data-profiler find outliers")
    lab.composer.fill("/")
    lab.assert_accessible()


@pytest.mark.slow
def test_the_palette_from_the_keyboard(plain_lab):
    lab = plain_lab
    write_agent(lab.project, "zed", "print('short one')")
    write_agent(lab.project, "zed-long", "print('long one')", run="model")
    write_agent(lab.project, "zed-hidden", user_invocable=False)
    (lab.project / ".agents/subagents/zed-broken.agent.ipynb").write_text("{")
    options = lab.panel.get_by_role("listbox").get_by_role("option")
    lab.composer.press_sequentially("/zed")
    expect(options).to_contain_text(["/zed", "/zed-long", "not valid JSON"])
    expect(options).to_have_count(3)
    lab.composer.press("Enter")
    expect(lab.reply).to_contain_text("short one")
    lab.composer.press_sequentially("/zed")
    for key in ("ArrowDown", "Enter"):
        lab.composer.press(key)
    expect(lab.composer).to_have_value("/zed-long ")
    lab.composer.press("Enter")
    lab.click("Run all cells")
    expect(lab.reply).to_contain_text("long one")
    lab.panel.get_by_role("button", name="Run again").first.click()
    expect(lab.reply).to_contain_text("short one")


@pytest.mark.slow
def test_a_live_run_survives_a_reload_and_a_dropped_connection_and_stops(plain_lab):
    lab = plain_lab
    gate = (
        "# Wait at the gate\nimport os, time\nwhile not os.path.exists('go'): time.sleep(0.05)\nprint('passed', 'it')"
    )
    write_agent(lab.project, "slow", gate, "# Sleep\n" + sleeper())
    lab.send("/slow ")
    expect(lab.reply).to_contain_text("Wait at the gate")
    lab.reload()
    lab.click("Open notebook")
    expect(lab.page.locator(".jp-Notebook")).to_contain_text("Wait at the gate")
    lab.page.route("**/events?*", lambda route: route.abort())
    (lab.project / "go").touch()
    expect(lab.reply).to_contain_text("cannot be reached")
    lab.page.unroute("**/events?*")
    expect(lab.reply).to_contain_text("Sleep")
    expect(lab.page.locator(".jp-OutputArea-output")).to_contain_text("passed it")
    lab.click("Stop")
    expect(lab.reply).to_contain_text("Stopped")


@pytest.mark.slow
def test_a_definition_opens_runs_in_its_workspace_and_saves(plain_lab):
    lab = plain_lab
    path = write_agent(lab.project, "where", code("import os; print('in', os.getcwd())"))
    lab.composer.fill("/where")
    lab.panel.get_by_title("Open its notebook").first.click()
    expect(lab.page.locator("#jp-main-statusbar")).to_contain_text("Idle")
    lab.command("notebook:run-all-cells")
    expect(lab.page.locator(".jp-OutputArea-output")).to_have_text(f"in {lab.project}")
    lab.command("docmanager:save")
    eventually(lambda: f"in {lab.project}" in path.read_text())


def test_approval_streaming_and_follow_up(lab, model):
    write_agent(lab.project, "a", sandbox=False)
    hold = threading.Event()
    model.script(
        call("bash", command="rm x"),
        call("insert_cell", source="x = 6 * 7\nx"),
        say("It is **42** exactly", hold),
        say("Still 42."),
    )
    lab.send("/a compute")
    approval = lab.panel.get_by_role("region", name="Approval")
    expect(approval).to_contain_text("rm x")
    approval.get_by_role("textbox").press_sequentially("Keep it\n")
    expect(approval).to_contain_text("x = 6 * 7")
    lab.page.wait_for_timeout(700)
    lab.composer.dispatch_event("keydown", {"key": "Enter", "ctrlKey": True, "repeat": True})
    lab.page.wait_for_timeout(300)
    expect(approval).to_be_visible()
    lab.composer.press("Control+Enter")
    expect(lab.reply.locator(".orion-Markdown strong")).to_have_text("42")
    expect(lab.reply).not_to_contain_text("exactly")
    hold.set()
    lab.reply.get_by_role("button", name="Done").click()
    lab.reply.get_by_role("button", name="x = 6 * 7").click()
    expect(lab.reply.locator(".orion-Output")).to_have_text("42")
    assert "Keep it" in model.requests[1].results[0]
    lab.click("Follow up")
    lab.send("sure?")
    expect(lab.reply).to_contain_text("Still 42.")
    assert "compute" in model.requests[-1].text


@pytest.mark.slow
def test_a_delegation_opens_into_its_trace_and_the_picker_stays(lab, model):
    write_agent(lab.project, "helper", "print('from the', 'cell')")
    helper = [call("read_cell_output", cell="4"), say("Helper's words."), say("Direct."), say("Direct again.")]
    model.script(orion=[call("agent_helper", task="Look"), say("Parent's words.")], helper=helper)
    lab.send("please help")
    lab.click("Trust and run")
    expect(lab.reply).to_contain_text("Parent's words.")
    expect(lab.reply.locator("header")).to_contain_text("as the parent")
    lab.reply.get_by_role("button", name=re.compile("Delegated to helper.*1 tool call")).click()
    expect(lab.reply).to_contain_text("Helper's words.")
    lab.reply.get_by_role("button", name="print(").click()
    expect(lab.reply).to_contain_text("from the cell")

    lab.panel.get_by_label("Agent", exact=True).select_option("helper")
    lab.send("one")
    expect(lab.reply).to_contain_text("Direct.")
    lab.reload()
    expect(lab.panel.get_by_label("Agent", exact=True)).to_have_value("helper")
    lab.send("two")
    expect(lab.reply).to_contain_text("Direct again.")
    expect(lab.reply.locator("header")).to_contain_text("by the picker")


def test_what_models_cells_and_authors_write_stays_inert(lab, model):
    beacon = f"{lab.server.url}beacon"
    hostile = (
        f"<script>window.hit=1</script><img src='{beacon}' onerror='window.hit=1'><video poster='{beacon}'></video>"
        f"<p style='background:url({beacon})'>styled</p>"
        "<button data-commandlinker-command='terminal:create-new'>b</button>"
        f"\n\n![alt]({beacon}) [link](javascript:window.hit=1) end"
    )
    write_agent(
        lab.project,
        "a",
        f"from IPython.display import *\ndisplay(HTML({hostile!r}), Markdown({hostile!r}))",
        description=hostile,
    )
    model.script(say(hostile))
    fetched = []
    lab.page.on("request", lambda request: fetched.append(request.url))
    lab.send("/a <b>mine</b>")
    lab.reply.get_by_role("button", name="Done").click()
    lab.reply.get_by_role("button", name="from IPython").click()
    expect(lab.reply.get_by_text("[alt: not loaded]")).to_have_count(2)
    expect(lab.panel.get_by_role("article").first).to_have_text("/a <b>mine</b>")
    lab.composer.fill("/a")
    expect(lab.panel.get_by_role("listbox")).to_contain_text("<script>")
    # A reply's HTML shows as text, in which a web address is an ordinary link.
    expect(lab.panel.locator("script, video, a:not([href^=http]), img, [data-commandlinker-command]")).to_have_count(0)
    assert (beacon in fetched, lab.page.evaluate("window.hit")) == (False, None)


@pytest.mark.slow
def test_a_server_without_the_extension_says_to_restart(plain_lab):
    plain_lab.page.route("**/orion/api/**", lambda route: route.fulfill(status=404, body="<html>"))
    plain_lab.reload()
    expect(plain_lab.panel.get_by_role("alert")).to_contain_text("restart the Jupyter server")
