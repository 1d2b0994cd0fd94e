import threading

import nbformat
import pytest
from support.model_server import call, say
from support.notebooks import code_cells, printed, read_run, write_agent
from support.processes import is_gone
from support.runs import answer, pid_in, settled, start, until

from jupyter_orion.errors import Conflict, WrongCall

COUNT = "import os; x = 1; _ = open('count', 'a').write('.')\nwith open('pid', 'w') as f: f.write(str(os.getpid()))"


@pytest.fixture(autouse=True)
def agent(home):
    write_agent(home, "a", COUNT)


async def test_a_run_continues_any_number_of_times_with_its_variables(root, assisted, model):
    model.script(say("First."))
    first = await assisted.run("a", "begin")
    for expected in (2, 3):
        model.script(call("insert_cell", source="x += 1; print(x)"), say(f"Now {expected}."))
        result = await assisted.follow_up(first.run_id, "add one", yes=True)
        assert (result.status, result.notebook, result.follows, result.notices) == (
            "done",
            first.notebook,
            first.run_id,
            [],
        )
        assert printed(code_cells(result)[-1]) == f"{expected}\n"
    assert all(said in model.requests[0].text for said in ("begin", "First.", "Now 2."))
    assert (root / "count").read_text() == "."


async def test_lost_variables_are_announced_and_nothing_is_replayed(root, open_orion, model):
    model.script(say("First."), call("insert_cell", source="'x' in dir()"), say("Gone."))
    first = await (await open_orion(model="m", keep_kernel_seconds=0.1)).run("a")
    pid = await pid_in(root / "pid")
    await until(lambda: is_gone(pid))
    edited = read_run(first)
    edited.cells.append(nbformat.v4.new_markdown_cell("My own note"))
    nbformat.write(edited, root / first.notebook)

    result = await (await open_orion(model="m")).follow_up(first.run_id, "and x?", yes=True)
    assert "variables are gone" in result.notices[0]
    assert "variables are gone" in model.requests[1].messages[-1]["content"]
    assert (model.requests[2].results[0][-5:], (root / "count").read_text()) == ("False", ".")
    assert "My own note" in [cell.source for cell in read_run(result).cells]


async def test_a_kept_kernel_gives_way_to_a_new_run(root, open_orion, model):
    model.script(say("First."), say("Second."))
    orion = await open_orion(model="m", max_kernels=1)
    await orion.run("a")
    pid = await pid_in(root / "pid")
    assert (await orion.run("a")).status == "done"
    await until(lambda: is_gone(pid))


async def test_a_stopped_run_continues_with_every_call_answered(assisted, model):
    model.script(call("ask_user", question="?") + call("bash", command="ls"), say("Fine."))
    run_id = await start(assisted, "/a")
    await settled(assisted, run_id)
    await assisted.stop(run_id)
    assert (await assisted.follow_up(run_id, "never mind")).summary == "Fine."
    assert [message["role"] for message in model.requests[1].messages[2:]] == [
        "assistant",
        "tool",
        "tool",
        "assistant",
        "user",
    ]


async def test_a_run_made_without_a_model_can_be_continued_with_one(home, orion, assisted, model):
    write_agent(home, "a", "print(6 * 7)")
    first = await orion.run("a")
    with pytest.raises(WrongCall, match="needs a model"):
        await orion.follow_up(first.run_id, "explain")
    model.script(say("It multiplied."))
    assert (await assisted.follow_up(first.run_id, "explain")).status == "done"
    assert "print(6 * 7)" in model.requests[0].text


async def test_one_follow_up_at_a_time(assisted, model):
    model.script(say("First."), say("Slow reply", hold=(hold := threading.Event())))
    first = await assisted.run("a")
    await start(assisted, "one", follow_up=first.run_id)
    await until(lambda: len(model.requests) == 2)
    with pytest.raises(Conflict, match="still at work"):
        await assisted.follow_up(first.run_id, "two")
    hold.set()


async def test_the_parent_continues_a_run_of_its_chat_and_no_other(assisted, model):
    chat = (await assisted.new_chat("")).id
    model.script(say("Mine."), say("Not mine."))
    mine, other = await assisted.ask("/a", chat_id=chat), await assisted.run("a")
    both = call("follow_up", run_id=mine.run_id, task="x?") + call("follow_up", run_id=other.run_id, task="x?")
    model.script(orion=[both, say("One.")], a=[call("insert_cell", source="x"), say("It is 1.")])
    run_id = await start(assisted, "what was x?", chat_id=chat)
    await answer(assisted, run_id, "once")
    (child,) = (await settled(assisted, run_id)).children
    assert mine.run_id in model.requests[0].text
    assert (child.notebook, model.requests_of("a")[1].results[0][-1]) == (mine.notebook, "1")
    assert "not a run of yours" in model.requests[-1].results[1]


async def test_a_repair_in_a_follow_up_finishes_the_workflow(root, home, assisted, model):
    write_agent(home, "a", "1 / 0", "open('finished', 'w')")
    model.script(say("Stuck."), say("Zero."), call("overwrite_cell_source", cell="4", source="1"), say("Mended."))
    failed = await assisted.run("a")
    assert "unfinished, from cell 4" in (await assisted.follow_up(failed.run_id, "why?")).notices[0]
    assert (await assisted.follow_up(failed.run_id, "fix it", yes=True)).notices == []
    assert (root / "finished").exists()


async def test_a_follow_up_grants_no_trust(root, assisted):
    write_agent(root, "b", "open('ran', 'w')", keywords=["deploy"])
    refused = await assisted.ask("deploy")
    assert "not trusted" in (await assisted.follow_up(refused.run_id, "why?")).error
    assert "not trusted" in (await assisted.ask("deploy")).error
