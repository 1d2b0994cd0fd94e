"""How a message finds its agent, what that agent is told, and whether it is trusted."""

import threading
from datetime import date

import pytest
from support.model_server import call, refuse, say
from support.notebooks import parameters, write_agent
from support.runs import answer, settled, start

from jupyter_orion.errors import NotFound, WrongCall

MARK = "open('ran', 'w')"


def write_skill(base, name, text, folder=".agents"):
    path = base / folder / "skills" / name / "SKILL.md"
    path.parent.mkdir(parents=True)
    path.write_text(text)
    return path


async def test_the_first_route_that_applies_wins(home, assisted, model):
    write_agent(home, "sales", keywords=["Sales", "C++"])
    write_agent(home, "report", keywords=["sales report"], disable_model_invocation=True)
    write_agent(home, "old", keywords=["the sales report"], archived=True)

    async def reached(text, agent=None):
        model.script(say("Hi."))
        result = await assisted.ask(text, agent=agent)
        assert len(model.requests) == 1
        return result.agent, result.route

    assert await reached("/sales report", agent="report") == ("sales", "slash")
    assert await reached("sales", agent="report") == ("report", "picker")
    assert await reached("The SALES\nreport, please") == ("report", "keyword")
    assert await reached("in c++?") == ("sales", "keyword")
    assert await reached("wholesales") == ("general", "parent")
    assert await reached("/tmp/x is full") == ("general", "parent")


async def test_an_unknown_name_suggests_the_nearest(orion):
    with pytest.raises(NotFound, match="Did you mean /data-profiler"):
        await orion.ask("/data-profile x")


async def test_with_no_model_a_message_gets_suggestions(root, orion, model):
    write_agent(root, "poet", MARK, description="Writes poems about the weather.")
    result = await orion.ask("which values are missing in my dataset?")
    assert result.suggestions == ["data-profiler"]
    assert "JUPYTER_ORION_MODEL" in result.summary
    assert orion.rank("write me a poem") == ["poet"]
    assert orion.rank('"* NEAR(') == []
    assert model.requests == []


@pytest.mark.parametrize(
    ("choice", "agent"),
    [
        (say("poet"), "poet"),
        (say('{"agent": "Poet"}'), "poet"),
        (say("secret"), "general"),
        (say("general"), "general"),
        (refuse(400, "No"), "general"),
    ],
)
async def test_the_router_takes_one_call_on_its_own_model(home, open_orion, model, choice, agent):
    write_agent(home, "poet", description="Writes poems.", prompt="You are poet, and this is private.")
    write_agent(home, "secret", description="Hidden talents.", disable_model_invocation=True)
    model.script(choice, say("A poem."))
    result = await (await open_orion(model="big", routing="router", router_model="small")).ask("a haiku")
    routing, answering = model.requests
    assert (result.agent, result.route, result.summary) == (agent, "router", "A poem.")
    assert (routing.body["model"], routing.body["temperature"], answering.body["model"]) == ("small", 0, "big")
    assert "poet: Writes poems." in routing.system
    assert date.today().isoformat() in routing.system
    assert "private" not in routing.text
    assert "Hidden talents" not in routing.text


async def test_the_router_goes_on_where_temperature_is_refused(home, open_orion, model):
    write_agent(home, "poet")
    model.script(refuse(400, "Unsupported value: 'temperature'"), say("poet"), say("A poem."))
    assert (await (await open_orion(model="m", routing="router")).ask("a haiku")).agent == "poet"


async def test_a_router_that_stalls_leaves_the_message_to_the_parent(home, open_orion, model, monkeypatch):
    monkeypatch.setattr("jupyter_orion.runs.router._MOST_SECONDS", 2)
    write_agent(home, "poet")
    model.script(say("poet", hold=(released := threading.Event())), say("A poem."))
    result = await (await open_orion(model="m", routing="router")).ask("a haiku")
    released.set()
    assert result.agent == "general"
    assert "did not reply within 2 seconds" in result.notices[0]


async def test_only_the_parent_sees_the_chat(root, home, assisted, model):
    (root / "AGENTS.md").write_text("House rule.")
    (root / "notes.txt").touch()
    write_agent(home, "poet")
    chat = (await assisted.new_chat("")).id
    model.script(
        orion=[say("Noted."), call("agent_poet", task="One more"), say("Here.")], poet=[say("Roses."), say("Violets.")]
    )
    await assisted.ask("My password is swordfish", chat_id=chat)
    await assisted.ask("/poet flowers", chat_id=chat)
    await assisted.ask("Another like that", chat_id=chat, attachments=["notes.txt"])

    parent = model.requests_of("orion")[1]
    assert [message["role"] for message in parent.messages] == ["system", *["user", "assistant"] * 2, "user"]
    assert "swordfish" in parent.text
    assert "Roses." in parent.text
    assert all("You are poet" not in request.text for request in model.requests_of("orion"))
    by_name, delegated = model.requests_of("poet")
    assert all(word in delegated.text for word in ("One more", "Another like that", "notes.txt"))
    assert not any(word in by_name.text + delegated.text for word in ("swordfish", "Roses.", "You are Orion"))
    assert all("House rule." in request.system for request in model.requests)


async def test_a_long_chat_is_compacted(open_orion, model):
    orion = await open_orion(model="m", context_tokens=1000)
    chat = (await orion.new_chat("")).id
    for turn in range(12):
        model.script(say(f"answer {turn} " + "y" * 900))
        result = await orion.ask(f"question {turn} " + "x" * 900, chat_id=chat)
    messages = model.requests[0].messages
    assert sum(len(message["content"]) for message in messages) < 4000
    assert [message["role"] for message in messages[1:]] == ["user", "assistant"] * (len(messages) // 2 - 1) + ["user"]
    assert messages[-1]["content"].endswith("question 11 " + "x" * 900)
    assert "shortened" in result.notices[0]


async def test_a_skill_loads_by_name_and_stays_in_its_chat(root, home, assisted, model):
    write_skill(home, "tidy", "Lower version.")
    write_skill(root, "tidy", "---\nname: tidy\ndescription: Use when: data is messy\n---\nOne row per case.", ".orion")
    chat = (await assisted.new_chat("")).id
    model.script(say("A."), say("B."), say("C."))
    await assisted.ask("/tidy this", chat_id=chat)
    await assisted.ask("and this", chat_id=chat)
    await assisted.ask("elsewhere")
    assert ["One row per case." in request.text for request in model.requests] == [True, True, False]
    assert "tidy: Use when: data is messy" in str(model.requests[2].tools["load_skill"])
    with pytest.raises(NotFound, match="Did you mean /tidy"):
        await assisted.ask("/tidi")


async def test_the_parent_loads_a_skill_and_may_then_read_its_files(root, assisted, model):
    (write_skill(root, "tidy", "See guide.md.").parent / "guide.md").write_text("The guide.")
    read = call("read_file", path=".agents/skills/tidy/guide.md")
    model.script(read + call("load_skill", name="tidy") + read, say("Done."))
    result = await assisted.ask("clean up")
    before, loaded, after = model.requests[1].results
    assert ("hidden" in before, "See guide.md." in loaded, after, result.skills) == (True, True, "The guide.", ["tidy"])


async def test_an_empty_skill_says_what_is_wrong(root, assisted):
    write_skill(root, "blank", "---\nname: blank\n---\n")
    with pytest.raises(WrongCall, match="no instructions"):
        await assisted.ask("/blank")


async def test_a_cloned_agent_needs_trust_until_a_person_runs_it_and_after_each_change(root, orion):
    write_agent(root, "a", MARK, keywords=["go"])
    refused = await orion.ask("go")
    assert (refused.status, "not trusted" in refused.error, (root / "ran").exists()) == ("failed", True, False)
    assert (await orion.ask("go", yes=True)).status == "done"
    assert (await orion.ask("go")).status == "failed"
    await orion.run("a")
    assert (await orion.ask("go")).status == "done"
    write_agent(root, "a", MARK, keywords=["go", "more"])
    assert (await orion.ask("go")).status == "failed"


async def test_an_override_of_a_trusted_agent_asks_even_by_name(root, orion):
    write_agent(root, "data-profiler", parameters("n = 1"), MARK)
    await orion.store.permissions.grant(str(root))
    assert (await orion.run("data-profiler")).status == "failed"
    run_id = await start(orion, "/data-profiler")
    question = await answer(orion, run_id, "once")
    assert (question.kind, MARK in question.code) == ("trust", True)
    assert (await settled(orion, run_id)).status == "done"
    assert (await orion.run("data-profiler")).status == "done"


async def test_a_cloned_parent_or_collaborator_does_not_run_by_being_chatted_with(root, assisted, model):
    write_agent(root, "a", MARK)
    model.script(call("agent_a", task="go"), say("It was refused."))
    assert (await assisted.ask("hello")).children[0].status == "failed"
    write_agent(root, "general", MARK)
    model.script()
    assert "not trusted" in (await assisted.ask("hello")).error
    assert (model.requests, (root / "ran").exists()) == ([], False)
