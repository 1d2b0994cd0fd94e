"""The Orion persona, in the real Jupyter AI."""

from playwright.sync_api import expect
from support.model_server import call, say
from support.notebooks import write_agent
from support.processes import eventually, is_gone
from support.runs import sleeper


def test_slash_commands_approval_and_stop_in_jupyter_ais_chat(lab, model):
    write_agent(lab.project, "slow", sleeper())
    write_agent(lab.project, "talker", sandbox=False)
    lab.command("jupyterlab-chat:createAndOpen", name="talk", path=lab.project.name, inSidePanel=False)
    chat = lab.page.get_by_role("tabpanel", name="talk.chat")
    box = chat.get_by_role("combobox")
    expect(chat.get_by_role("button", name="Orion")).to_be_visible()

    # Jupyter AI passes over a message that arrives before a new chat has first been saved.
    eventually(lambda: "OrionPersona" in (lab.project / "talk.chat").read_text())

    def send(text):
        box.fill(text)
        chat.get_by_role("button", name="Send message").click()

    model.script(say("There are 344 penguins. ![x](http://127.0.0.1:9/x)"))
    send("/data-profiler path=penguins.csv ")
    expect(chat).to_contain_text("There are 344 penguins.")
    expect(chat.get_by_alt_text("A plot")).to_have_count(3)
    expect(chat.locator("img[src*=':9/x']")).to_have_count(0)
    box.press_sequentially("/slo")
    expect(lab.page.get_by_role("option", name="/slow")).to_contain_text("Does slow things.")

    send("/slow now")
    pid = int(eventually(lambda: (lab.project / "pid").exists() and (lab.project / "pid").read_text()))
    chat.get_by_role("button", name="Stop generating").click()
    expect(chat).to_contain_text("/slow: stopped")
    eventually(lambda: is_gone(pid))

    model.script(call("insert_cell", source="open('allowed', 'w')"), say("Written."))
    send("/talker write")
    expect(chat).to_contain_text("open('allowed', 'w')")
    assert not (lab.project / "allowed").exists()
    send("yes")
    expect(chat).to_contain_text("Written.")
    assert (lab.project / "allowed").exists()
    model.script(say("A List<int> costs $5 or $6, with `$HOME` and $x^2$."))
    send("How much?")
    expect(chat.locator("mjx-container")).to_have_count(1)
    expect(chat).to_contain_text("A List<int> costs $5 or $6, with $HOME and")
    send("/slwo x")
    expect(chat).to_contain_text("Did you mean /slow?")
    lab.click("Chats")
    expect(lab.panel).to_contain_text("Jupyter AI: talk")
