"""The parent keeps one notebook and one kernel for each chat, and can be steered."""

import subprocess
import sys
import threading
from itertools import pairwise

import pexpect
import pytest
from support.environments import make_venv
from support.model_server import call, say
from support.notebooks import code_cells, write_agent, write_notebook
from support.processes import CLI, eventually, install_kernel
from support.runs import pid_in, settled, sleeper, start, until

from jupyter_orion.errors import Conflict, WrongCall
from jupyter_orion.events import Request

UNTIL_GO = "import os, time; print('started')\nwhile not os.path.exists('go'): time.sleep(0.02)"


@pytest.fixture
async def chat(assisted):
    return (await assisted.new_chat("")).id


async def cell_has_started(orion, run_id):
    async for event in orion.watch(run_id):
        if event.type == "cell" and event.cell.outputs:
            return


async def run_code(orion, model, chat, source, text="go", **options):
    model.script(call("insert_cell", source=source), say("Done."))
    result = await orion.ask(text, chat_id=chat, **options)
    return result, model.requests[-1].results[-1]


async def test_a_later_message_finds_the_variables_and_sees_the_code(assisted, model, chat, home):
    write_agent(home, "a", "print('from', 'a')")
    first, _ = await run_code(assisted, model, chat, "delays = [3, 4]")
    model.script(say("A's summary."), say("Just words."))
    await assisted.ask("/a", chat_id=chat)
    await assisted.ask("thanks", chat_id=chat)
    later, output = await run_code(assisted, model, chat, "sum(delays)")
    assert output.endswith("7")
    assert (later.route, later.notebook, later.notices) == ("parent", first.notebook, [])
    assert [cell.source for cell in code_cells(later)] == ["delays = [3, 4]", "sum(delays)"]
    sent = model.requests[0].text
    assert [sent.count(said) for said in ("delays = [3, 4]", "A's summary.", "Just words.", "Today is")] == [1] * 4
    assert "NameError" in (await run_code(assisted, model, (await assisted.new_chat("")).id, "delays"))[1]


async def test_a_sub_agent_gets_neither_the_chat_nor_the_variables(assisted, model, chat, home):
    write_agent(home, "a", "print('private' in dir())")
    await run_code(assisted, model, chat, "private = 1", "an earlier message")
    model.script(orion=[call("agent_a", task="Look"), say("Done.")], a=[say("Looked.")])
    await assisted.ask("ask a", chat_id=chat)
    (request,) = model.requests_of("a")
    assert "False" in request.text
    assert "an earlier message" not in request.text


async def test_when_the_kernel_has_gone_the_model_is_told_once_and_can_run_the_code_again(
    assisted, open_orion, model, chat
):
    first, _ = await run_code(assisted, model, chat, "x = 41")
    (cell,) = code_cells(first)
    restarted = await open_orion(model="m")
    model.script(say("Words."))
    assert "variables are gone" in (await restarted.ask("hm", chat_id=chat)).notices[0]
    assert f"{cell.id}: x = 41" in model.requests[0].messages[-1]["content"]
    model.script(call("execute_cell", cells=[cell.id]) + call("insert_cell", source="x + 1"), say("Done."))
    assert (await restarted.ask("add one", chat_id=chat)).notices == []
    assert model.requests[1].results[-1].endswith("42")


@pytest.mark.slow
async def test_a_chat_outlives_its_notebook(root, assisted, model, chat):
    first, _ = await run_code(assisted, model, chat, "x = 1")
    (root / first.notebook).unlink()
    later, output = await run_code(assisted, model, chat, "1 + 1")
    assert output.endswith("2")
    assert "missing or damaged" in later.notices[0]


async def test_a_chat_keeps_its_notebooks_kernel_until_another_is_wanted(root, home, tmp_path, assisted, model, chat):
    python = make_venv(tmp_path / "other")
    kernelspec = install_kernel(home, "other", str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}")
    write_notebook(root / "work.ipynb", [], kernelspec=kernelspec)
    await run_code(assisted, model, chat, "x = 5", notebook="work.ipynb")
    assert (await run_code(assisted, model, chat, "x"))[1].endswith("5")
    await assisted.choose_kernel("python3")
    changed, output = await run_code(assisted, model, chat, "import sys; print(sys.prefix)")
    assert output.endswith(sys.prefix)
    assert changed.notices[0].startswith("The kernel is now python3.")


@pytest.mark.slow
async def test_other_runs_do_not_push_out_a_chats_kernel(home, open_orion, model, chat):
    orion = await open_orion(model="m", max_kernels=2)
    write_agent(home, "a", "1")
    await run_code(orion, model, chat, "x = 5")
    model.script(say("One."), say("Two."))
    await orion.run("a")
    await orion.run("a")
    assert (await run_code(orion, model, chat, "x"))[1].endswith("5")


async def test_stop_and_carry_on(root, assisted, model, chat):
    model.script(call("insert_cell", source=f"x = 5\n{UNTIL_GO}"))
    run_id = await start(assisted, "compute", chat_id=chat)
    await cell_has_started(assisted, run_id)
    await assisted.stop(run_id)
    model.script(call("follow_up", run_id=run_id, task="go on") + call("insert_cell", source="x"), say("Five."))
    result = await assisted.ask("carry on", chat_id=chat)
    assert (result.status, result.children) == ("done", [])
    assert model.requests[1].results[-1].endswith("5")


async def test_a_message_stopped_before_any_reply_stays_in_the_chat(assisted, model, chat):
    model.script(say("Slow reply", hold=(hold := threading.Event())), say("Going on."))
    run_id = await start(assisted, "the first task", chat_id=chat)
    await until(lambda: model.requests)
    await assisted.stop(run_id)
    hold.set()
    assert (await assisted.ask("carry on", chat_id=chat)).summary == "Going on."
    assert model.requests[1].text.count("the first task") == 1


async def test_a_second_run_beside_a_live_one_leaves_the_chat_its_variables(root, assisted, model, chat):
    gate = f"x = 5\n{UNTIL_GO}"
    model.script(call("insert_cell", source=gate), say("Beside."), say("First."))
    run_id = await start(assisted, "one", chat_id=chat)
    await cell_has_started(assisted, run_id)
    assert "has its own" in (await assisted.ask("two", chat_id=chat)).notices[0]
    (root / "go").touch()
    await settled(assisted, run_id)
    assert (await run_code(assisted, model, chat, "x"))[1].endswith("5")
    assert "Beside." in model.requests[0].text


@pytest.mark.parametrize("first_reply", [say("Departures are late"), call("list_files") + say("Looking now")])
async def test_a_message_mid_run_reaches_the_next_model_call(root, assisted, model, chat, first_reply):
    (root / ".notes.txt").write_text("attached later")
    first_reply.hold = hold = threading.Event()
    model.script(first_reply, call("read_file", path=".notes.txt"), say("Arrivals."), say("Later."))
    run_id = await start(assisted, "delays?", chat_id=chat)
    await until(lambda: model.requests)
    await assisted.steer(run_id, Request(text="I meant arrival delays", attachments=[".notes.txt"]))
    hold.set()
    result = await settled(assisted, run_id)
    assert (result.summary, result.steering) == ("Arrivals.", ["I meant arrival delays"])
    assert "I meant arrival delays" in model.requests[1].messages[-1]["content"]
    assert model.requests[2].results[-1] == "attached later"
    with pytest.raises(Conflict, match="has ended"):
        await assisted.steer(run_id, "too late")


async def test_a_message_answers_a_question(root, assisted, model):
    model.script(
        call("ask_user", question="Which?"),
        call("bash", command="touch a"),
        call("bash", command="touch b"),
        say("Done."),
    )
    run_id = await start(assisted, "go", full_access=True)
    for text in ("The second", "Yes, but touch b", "Yes, go ahead!"):
        assert (await settled(assisted, run_id)).status == "waiting"
        await assisted.steer(run_id, text)
    await settled(assisted, run_id)
    assert model.requests[1].results == ["The second"]
    assert "Yes, but touch b" in model.requests[2].results[1]
    assert [path.name for path in root.glob("?")] == ["b"]


async def test_a_message_that_was_never_read_is_reported_and_kept(root, assisted, model, chat):
    model.script(call("insert_cell", source=UNTIL_GO), say("Going on."))
    run_id = await start(assisted, "compute", chat_id=chat)
    await cell_has_started(assisted, run_id)
    with pytest.raises(WrongCall, match="empty"):
        await assisted.steer(run_id, " ")
    await assisted.steer(run_id, "use the median")
    assert "use the median" in (await assisted.stop(run_id)).notices[0]
    await assisted.ask("carry on", chat_id=chat)
    assert "use the median" in model.requests[1].text


async def test_a_run_with_no_model_cannot_be_steered(root, orion):
    write_agent(root, "a", sleeper())
    run_id = await start(orion, "/a")
    await pid_in(root / "pid")
    with pytest.raises(Conflict, match="no model"):
        await orion.steer(run_id, "hello")


@pytest.mark.slow
def test_a_chat_in_the_terminal(root, model, monkeypatch):
    monkeypatch.setenv("JUPYTER_ORION_MODEL", "scripted")
    hold = threading.Event()
    model.script(
        call("insert_cell", source="x = 6"),
        say("Thinking slowly", hold),
        say("Steered."),
        call("insert_cell", source="x * 7"),
        say("Finished."),
    )
    terminal = pexpect.spawn(CLI, ["chat", "--full-access"], cwd=root, timeout=60, encoding="utf-8")
    terminal.expect("> ")
    terminal.sendline("set x")
    terminal.expect("the reason")
    terminal.sendline("a")
    eventually(lambda: len(model.requests) == 2)
    terminal.sendline("and be brief")
    eventually(lambda: "and be brief" in subprocess.check_output([CLI, "runs", "--json"], cwd=root, text=True))
    hold.set()
    terminal.expect("Steered.(?s:.*)\n> ")
    terminal.sendline("times seven")
    terminal.expect("Finished.(?s:.*)\n> ")
    terminal.sendeof()
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0
    assert model.requests[-1].results[-1].endswith("42")


async def test_each_prompt_of_a_chat_begins_with_the_one_before_and_has_the_same_tools(root, assisted, model, chat):
    for number in range(30):
        write_agent(root, f"topic{number}")
    (root / "sales.csv").write_text("a,b\n1,2\n")
    write_notebook(root / "work.ipynb", "1")
    model.script(call("read_file", path="work.ipynb"), *[say("Done.")] * 3)
    for text in ("Look at topic29 and sales.csv", "And then?", "Thanks"):
        await assisted.ask(text, chat_id=chat)
        (root / "new.txt").touch()
    for earlier, later in pairwise(model.requests[1:]):
        assert (later.messages[: len(earlier.messages)], later.tools) == (earlier.messages, earlier.tools)
    assert model.requests[-1].text.count("new.txt") == 1
    model.script(say("Done."))
    await assisted.ask("Now topic9", chat_id=chat)
    assert "agent_topic9" in model.requests[0].tools
