"""The chat under stress: a slow link, double clicks, reloads, two tabs, and no mouse."""

import re
import threading

import pytest
from playwright.sync_api import expect
from support.lab import Lab
from support.model_server import call, say
from support.notebooks import parameters, write_agent

pytestmark = pytest.mark.slow
FORMULAS = (
    r"A List<int> costs $5 or $6, with `$a$` and $x_1^2 + y_1$. $\style{color:red}{z}$" + "\n\n" + r"$$\frac{a}{b}$$"
)


def upload(lab, *names):
    for name in names:
        lab.panel.locator("input[type=file]").set_input_files({"name": name, "mimeType": "", "buffer": b"Its words"})
        expect(button(lab, f"Remove {name}")).to_be_visible()


def button(lab, name):
    return lab.panel.get_by_role("button", name=name, exact=True).last


def notification(lab, text):
    return lab.page.get_by_role("alert").filter(has_text=text)


def tab_to(lab, name, key="Tab"):
    """Press a key until the focus is on the control with that name, without leaving the panel."""
    focused = lab.panel.locator(":focus")
    for _ in range(40):
        lab.page.keyboard.press(key)
        expect(focused).to_have_count(1)
        if focused.evaluate("element => element.ariaLabel ?? element.textContent").startswith(name):
            return
    raise AssertionError(f"{key} does not reach {name}.")


def test_a_slow_link_and_double_clicks_send_each_message_once_to_its_own_chat(plain_lab):
    lab, page = plain_lab, plain_lab.page
    write_agent(lab.project, "a", "print('from a')")
    messages, held = lab.panel.get_by_role("article", name="You"), []
    lab.panel.get_by_role("button", name="Run it on penguins.csv").dblclick()
    expect(lab.reply).to_contain_text("344 rows")
    lab.send("/a first")
    expect(lab.reply).to_contain_text("from a")
    # The second click of a double click, after the server has answered the first.
    for clicks in (1, 2):
        lab.panel.get_by_role("button", name="Run again").nth(1).dispatch_event("click", {"detail": clicks})
        expect(lab.panel.get_by_role("button", name="Run again")).to_have_count(3)

    lab.click("New chat")
    page.route("**/api/runs?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/runs?*"):
        lab.send("/a slow")
    lab.click("Chats")
    lab.panel.get_by_role("button", name="/data-profiler penguins.csv").first.click()
    expect(messages).to_have_count(3)
    held[0].continue_()
    expect(notification(lab, "/a: Done")).to_be_visible()
    lab.send("/a last")
    expect(messages).to_have_count(4)
    lab.reload()
    expect(messages).to_have_text([re.compile("penguins"), "/a first", "/a first", "/a last"])


def test_runs_are_followed_after_a_reload_and_from_another_tab(lab, model):
    write_agent(lab.project, "asker", sandbox=False)
    model.script(call("insert_cell", source="print(1)"), say("From the other tab."))
    lab.send("/asker unseen")
    expect(lab.reply).to_contain_text("Waiting for you")
    lab.click("New chat")
    lab.command("application:toggle-right-area")
    lab.page.reload()
    expect(notification(lab, "/asker: Waiting for you")).to_be_visible()
    lab.show()
    lab.click("Chats")
    row = lab.panel.get_by_role("listitem").filter(has_text="/asker unseen")
    expect(row).to_contain_text("Waiting for you")
    lab.assert_accessible()

    other = Lab(lab.page.context.new_page(), lab.server, lab.project, layout="other")
    other.send("Said in the other tab")
    lab.panel.get_by_role("button", name="Said in the other tab").click()
    expect(lab.reply).to_contain_text("From the other tab.")
    model.script(say("And once more."))
    other.send("Again")
    expect(lab.reply).to_contain_text("And once more.")

    lab.click("Chats")
    row.get_by_role("button", name="Delete").click()
    lab.confirm("Delete")
    expect(row).to_have_count(0)
    for tab in (lab, other):
        expect(notification(tab, "/asker")).to_have_count(0)


def test_stop_keeps_the_reply_and_a_reload_keeps_the_follow_up(lab, model):
    write_agent(lab.project, "gated", "import time; time.sleep(100)")
    model.script(say(f"{FORMULAS} never", hold := threading.Event()), say("Followed."))
    lab.send("Explain")
    expect(lab.reply.locator("mjx-container")).to_have_count(2)
    lab.click("Stop")
    expect(lab.reply).to_contain_text("Unfinished")
    hold.set()
    expect(lab.reply).to_contain_text(re.compile(r"about [1-9][\d,]+ tokens"))

    lab.send("/gated ")
    expect(lab.reply).to_contain_text("time.sleep")
    lab.click("Stop")
    lab.click("Follow up")
    upload(lab, "kept.txt")
    lab.composer.fill("Why so slow?")
    lab.reload()
    stopped = lab.panel.locator(".orion-Reply").first
    expect(stopped).to_contain_text("A List<int> costs $5 or $6, with $a$ and")
    expect(stopped).to_contain_text(r"$\style{color:red}{z}$")
    expect(stopped.locator("mjx-container")).to_have_count(2)
    expect(button(lab, "Following up")).to_be_visible()
    expect(lab.composer).to_have_value("Why so slow?")
    lab.click("Send")
    expect(lab.reply).to_contain_text("Followed.")
    expect(lab.reply.locator("header")).to_contain_text("follow-up")
    assert "kept.txt" in model.requests[-1].text


def test_what_is_attached_arrives_or_is_refused_in_plain_words(plain_lab, tmp_path):
    lab, alert = plain_lab, plain_lab.panel.get_by_role("alert")
    write_agent(lab.project, "reader", parameters("path = ''"), "print(open(path).read(20))", description="Reads memos")
    upload(lab, "memo.txt")
    lab.send("What do memos like memo.txt say?")
    lab.click("/reader")
    lab.composer.press("Enter")
    expect(lab.reply).to_contain_text("Its words")
    lab.composer.press_sequentially("/reader path=@pen")
    expect(lab.panel.get_by_role("listbox")).to_have_text("penguins.csv")
    lab.composer.press("Tab")
    lab.composer.press("Enter")
    expect(lab.reply).to_contain_text("species,island")

    (lab.project / "raw data").mkdir()
    lab.command("filebrowser:refresh")
    folder = lab.page.locator(".jp-DirListing-item", has_text="raw data")
    folder.click()
    folder.drag_to(lab.composer, steps=5)
    expect(alert).to_contain_text("raw data is a folder")
    with (tmp_path / "big.bin").open("wb") as sparse:
        sparse.truncate(600_000_000)
    lab.panel.locator("input[type=file]").set_input_files(tmp_path / "big.bin")
    expect(alert).to_contain_text("big.bin has 600,000,000 bytes, and the limit is 250,000,000")
    expect(lab.panel.get_by_role("button", name="Remove")).to_have_count(0)
    for record in lab.project.glob(".agents/subagents/tmp/reader/*.ipynb"):
        record.unlink()
    lab.click("Open notebook")
    expect(alert).to_contain_text("has been deleted")

    lab.open_notebook("first = 1", "second = 2")
    picker = lab.panel.get_by_label("Agent", exact=True)
    picker.select_option("reader")
    lab.notebook.locator(".cm-line", has_text="second").click(button="right")
    lab.page.get_by_role("menuitem", name="Ask Orion").click()
    expect(button(lab, "Remove Cell 2 of work.ipynb")).to_be_visible()
    expect(picker).to_have_value("")


def test_the_chat_list_goes_past_a_hundred_and_shows_its_errors(plain_lab):
    lab, rows = plain_lab, plain_lab.panel.get_by_role("listitem").filter(has_text="paged")
    for number in range(103):
        chat = lab.server.call("POST", "chats", {"title": f"paged {number}", "folder": lab.project.name})["chat"]
        lab.server.call("POST", "runs", {"text": "Hello", "chat_id": chat["id"]})
    lab.click("Chats")
    lab.panel.get_by_role("searchbox").fill("hello paged")
    expect(rows).to_have_count(100)
    lab.click("Show older chats")
    expect(rows).to_have_count(103)
    expect(button(lab, "Show older chats")).to_have_count(0)
    lab.page.route("**/export?*", lambda route: route.fulfill(status=500, json={"message": "The disk is full."}))
    lab.click("Export")
    expect(lab.panel.get_by_role("alert")).to_have_text("The disk is full.")


def test_a_delegation_leads_with_its_answer_and_opens_at_its_results(lab, model):
    write_agent(lab.project, "helper", "from IPython.display import Markdown", *["Markdown('Tall\\n\\n' * 40)"] * 5)
    model.script(orion=[call("agent_helper", task="Look"), say("The answer.")], helper=[say("Helper's words.")])
    lab.send("Please help")
    lab.click("Trust and run")
    expect(button(lab, "Run again")).to_be_visible()
    expect(lab.reply).to_contain_text(re.compile("The answer.*Delegated to helper", re.DOTALL))
    expect(lab.reply.get_by_role("button", name="Open notebook")).to_have_count(0)
    assert lab.panel.bounding_box()["width"] > 400
    lab.reply.get_by_role("button", name="Done").first.click()
    expect(lab.reply).to_contain_text("no cell of its own")
    lab.reply.get_by_role("button", name="Delegated to helper").click()
    lab.click("Open notebook")
    expect(lab.notebook.locator(".jp-OutputArea-output").get_by_text("Tall")).to_have_count(200)
    expect(lab.notebook.get_by_text("Helper's words.").last).to_be_in_viewport()
    expect(lab.page.locator(".lm-TabBar-tab.jp-mod-current")).to_have_text(re.compile(r"^helper-\d"))


def test_every_main_flow_by_keyboard(lab, model):
    write_agent(lab.project, "a", "print('from', 'a')", sandbox=False)
    hold = threading.Event()
    model.script(call("insert_cell", source="6 * 7"), say("It is 42."), say("Never ends", hold), say("Once more."))
    lab.open_notebook("mine = 1")
    keys, back = lab.page.keyboard, "Shift+Tab"
    lab.command("jupyter-orion:show")
    expect(lab.composer).to_be_focused()

    for presses, item in ((["ArrowDown"], "Active notebook"), (["End", "ArrowDown", "ArrowUp"], "Active cell")):
        tab_to(lab, "Attach")
        for key in ("Enter", "Escape", "ArrowDown", *presses):
            keys.press(key)
        expect(lab.panel.get_by_role("menuitem", name=item)).to_be_focused()
        keys.press("Enter")
        expect(lab.composer).to_be_focused()
    expect(lab.panel.get_by_role("button", name="Remove")).to_have_count(2)
    tab_to(lab, "Remove", back)
    keys.press("Enter")
    expect(lab.panel.get_by_role("button", name="Remove")).to_be_focused()
    keys.press("Enter")
    expect(lab.composer).to_be_focused()

    keys.type("/a compute\n")
    expect(lab.panel.get_by_role("button", name="Allow once")).to_be_enabled()
    tab_to(lab, "Allow once", back)
    keys.press("Enter")
    expect(button(lab, "Follow up")).to_be_visible()
    tab_to(lab, "Follow up", back)
    keys.press("Enter")
    expect(lab.composer).to_be_focused()
    keys.type("sure?\n")
    expect(lab.reply).to_contain_text("Never")
    tab_to(lab, "Stop", back)
    keys.press("Enter")
    expect(lab.reply).to_contain_text("Stopped")
    hold.set()
    expect(lab.composer).to_be_focused()
    tab_to(lab, "Run again", back)
    keys.press("Enter")
    expect(lab.reply).to_contain_text("Once more.")
    expect(lab.reply.locator(".orion-Card")).to_have_attribute("data-status", "done")
    tab_to(lab, "Done · 2 cells", back)
    keys.press("Enter")
    expect(lab.panel.get_by_role("button", name="print(")).to_be_visible()
    tab_to(lab, "print(")
    keys.press("Enter")
    expect(lab.panel.locator(".orion-Output")).to_have_text("from a")

    tab_to(lab, "New chat", back)
    keys.press("Enter")
    expect(lab.composer).to_be_focused()
    tab_to(lab, "Chats", back)
    keys.press("Enter")
    keys.type("compute sure?")
    expect(lab.panel.get_by_role("listitem").first).to_contain_text("/a compute")
    tab_to(lab, "/a compute")
    keys.press("Enter")
    expect(lab.reply).to_contain_text("Once more.")
    expect(lab.composer).to_be_focused()
