"""Runs with a scripted model, on real kernels."""

import asyncio
import re

import pytest
from support.model_server import call, say
from support.notebooks import code, code_cells, parameters, printed, read_run, write_agent
from support.processes import KEY
from support.runs import answer, settled, start

from jupyter_orion.errors import Conflict
from jupyter_orion.events import Answer


async def test_a_workflow_by_name_takes_one_call(root, assisted, model):
    (root / "AGENTS.md").write_text("Use metric units.")
    write_agent(root, "a", parameters("n = 1\nm = 2"), "print('\\x1b[31mresult', n * 2)")
    model.script(say("It is 42. ![x](http://127.0.0.1:9/x.png)"))
    result = await assisted.run("a", "n=21")
    assert (result.status, result.model) == ("done", "openai/scripted")
    assert result.summary.startswith("It is 42.")
    assert (result.usage.model_calls, result.usage.input_tokens, result.usage.output_tokens) == (1, 100, 10)
    (request,) = model.requests
    assert [message["role"] for message in request.messages] == ["system", "user"]
    assert "Use metric units." in request.system
    assert "Output:\nresult 42" in request.messages[1]["content"]
    assert not {"temperature", "max_tokens"} & request.body.keys()
    assert all(tool["parameters"]["properties"] for tool in request.tools.values())
    assert '"pattern"' not in request.text
    appended = read_run(result).cells[-1].source
    assert "It is 42." in appended
    assert "![" not in appended


async def test_an_agent_that_runs_no_cell_leaves_no_notebook(root, assisted, model):
    write_agent(root, "a")
    model.script(say("Hello."))
    result = await assisted.run("a", "hi")
    assert (result.status, result.notebook, result.notices) == ("done", None, [])
    assert not (root / ".agents/subagents/tmp").exists()


async def test_a_repair_resumes_the_workflow_and_the_failure_stays_on_record(root, assisted, model):
    write_agent(root, "a", "x = 1 / 0", "print(x + 1)")
    model.script(call("overwrite_cell_source", cell="cell-4", source="x = 1"), say("Mended."))
    result = await assisted.run("a", yes=True)
    assert (result.status, result.cells_run, result.cells_failed) == ("done", 3, 1)
    failed, rewrite, last = code_cells(result)
    assert (failed.metadata.tags, failed.outputs[0].ename) == (["skip-execution"], "ZeroDivisionError")
    assert (rewrite.source, printed(last)) == ("x = 1", "2\n")
    assert "Output:\n2" in model.requests[1].results[0]


async def test_removing_the_cause_and_running_again_is_a_repair(root, assisted, model):
    write_agent(root, "a", "print(x)")
    model.script(call("insert_cell", source="x = 5") + call("execute_cell", cells=["cell-4"]), say("Mended."))
    result = await assisted.run("a", yes=True)
    assert result.status == "done"
    assert [cell.source for cell in code_cells(result) if not cell.metadata.get("tags")] == ["x = 5", "print(x)"]


@pytest.mark.parametrize("tries", [[], [call("delete_cell", cell="cell-4")], [call("insert_cell", source="1")]])
async def test_the_status_is_not_the_models_to_give(root, assisted, model, tries):
    write_agent(root, "a", "1 / 0")
    model.script(*tries, say("All went well."))
    result = await assisted.run("a", yes=True)
    assert (result.status, "ZeroDivisionError" in result.error) == ("failed", True)


async def test_a_model_run_takes_two_calls_and_gets_its_values(root, assisted, model):
    write_agent(root, "a", parameters("n = 1"), "print(n)", "open('live-service', 'w')", run="model")
    model.script(call("execute_cell", cells=["cell-5"]), say("Seven."))
    result = await assisted.run("a", "n=7")
    assert (result.status, result.usage.model_calls, result.usage.tool_calls) == ("done", 2, 1)
    assert "live-service" in model.requests[0].text
    assert model.requests[1].results[0].endswith("Output:\n7")
    assert model.requests[1].messages[:2] == model.requests[0].messages
    assert not (root / "live-service").exists()


async def test_a_model_that_runs_nothing_is_asked_once_more(root, assisted, model):
    write_agent(root, "a", "1", run="model")
    model.script(say("Guess."), say("Still a guess."))
    result = await assisted.run("a")
    assert (result.status, result.summary, result.notebook) == ("done", "Still a guess.", None)
    assert "No cell ran" in result.notices[0]


async def test_prose_fills_unset_parameters_in_one_call(root, assisted, model):
    write_agent(root, "a", parameters("n = 1\nm = 2"), "print(n, m)")
    model.script(call("set_parameters", n="5", m=9), say("Done."))
    result = await assisted.run("a", "m=3 with five of them")
    assert result.parameters == {"n": 5, "m": 3}
    assert list(model.requests[0].tools["set_parameters"]["parameters"]["properties"]) == ["n"]


async def test_a_hidden_path_that_the_model_chose_needs_approval(root, assisted, model):
    write_agent(root, "a", parameters("path = ''"), "print(open(path).read())")
    model.script(call("set_parameters", path=".env"))
    result = await assisted.run("a", "the usual one")
    assert (result.status, result.cells_run) == ("failed", 0)
    assert "denied" in result.error


@pytest.mark.parametrize(
    "attempt",
    [
        call("insert_cell", source="open('ran', 'w')"),
        call("overwrite_cell_source", cell="cell-4", source="open('ran', 'w')"),
        call("bash", command="touch ran"),
        call("execute_cell", cells=["cell-5"]),
    ],
)
async def test_with_nobody_to_ask_code_is_denied(root, assisted, model, attempt):
    write_agent(root, "a", "1", code("open('ran', 'w')", "skip-execution"))
    model.script(attempt, say("Could not."), attempt, say("Did."))
    result = await assisted.run("a")
    assert (result.status, (root / "ran").exists()) == ("done", False)
    assert "--yes" in result.notices[0]
    await assisted.run("a", yes=True)
    assert (root / "ran").exists()


async def test_an_approval_covers_one_piece_of_code_and_a_denial_gives_its_reason(root, assisted, model):
    write_agent(root, "a", limits={"seconds": 60}, sandbox=False)
    model.script(call("insert_cell", source="print(1)"), call("insert_cell", source="print(2)"), say("Done."))
    run_id = await start(assisted, "/a")
    first = await answer(assisted, run_id, "once")
    await settled(assisted, run_id)
    with pytest.raises(Conflict):
        await assisted.answer(run_id, first.id, Answer(decision="once"))
    second = await answer(assisted, run_id, "deny", "Too slow.")
    result = await settled(assisted, run_id)
    assert (first.code, second.code) == ("print(1)", "print(2)")
    assert [cell.source for cell in code_cells(result)] == ["print(1)"]
    assert "Too slow." in model.requests[2].results[1]


async def test_standing_approvals_reach_as_far_as_they_say(root, assisted, model):
    write_agent(root, "a", sandbox=False)
    one, other = await assisted.new_chat("one"), await assisted.new_chat("other")

    async def asks(chat, decision=None):
        model.script(call("insert_cell", source="1"), say("Done."))
        run_id = await start(assisted, "/a", chat_id=chat.id)
        waits = (await settled(assisted, run_id)).status == "waiting"
        if waits:
            await answer(assisted, run_id, decision or "deny")
            await settled(assisted, run_id)
        return waits

    assert [await asks(one, "chat"), await asks(one), await asks(other, "workspace"), await asks(other)] == [
        True,
        False,
        True,
        False,
    ]
    await assisted.store.permissions.revoke(str(root))
    assert [await asks(one), await asks(other)] == [True, True]


async def test_ask_user_pauses_the_run_and_its_clock(root, assisted, model):
    write_agent(root, "a", limits={"seconds": 3})
    model.script(say("Warm."), call("ask_user", question="Which year?"), say("2007, then."))
    await assisted.run("general", "load the client first")
    run_id = await start(assisted, "/a")
    await settled(assisted, run_id)
    await asyncio.sleep(3.5)
    assert (await answer(assisted, run_id, "once", "2007")).text == "Which year?"
    assert (await settled(assisted, run_id)).status == "done"
    assert model.requests[-1].results == ["2007"]


@pytest.mark.slow
async def test_the_kernel_outlives_a_timeout_and_is_replaced_after_a_crash(root, open_orion, model):
    write_agent(root, "a", "x = 1")
    sources = ["import time; time.sleep(99)", "x", "import os; os._exit(3)", "'x' in dir()"]
    model.script(
        *(call("insert_cell", source=source) for source in sources), call("bash", command="exit 4"), say("Done.")
    )
    result = await (await open_orion(model="scripted", cell_seconds=3)).run("a", yes=True)
    timeout, kept, crash, gone, shell = model.requests[-1].results
    assert result.status == "done"
    assert "timed out" in timeout
    assert (kept[-1], gone[-5:]) == ("1", "False")
    assert "code 3" in crash
    assert "variables are gone" in crash
    assert "exit status 4" in shell


async def test_long_output_is_cut_and_can_be_read_on(root, assisted, model):
    write_agent(root, "a", "print('a' * 9000 + 'middle'.upper() + 'z' * 9000)")
    model.script(call("read_cell_output", cell="4", offset=8000), call("restart_notebook"), say("Done."))
    await assisted.run("a")
    assert "MIDDLE" not in model.requests[0].text
    assert "MIDDLE" in model.requests[1].results[0]
    assert "variables are gone" in model.requests[2].results[1]


async def test_a_display_handle_follows_its_cell_when_cells_are_inserted(root, assisted, model):
    write_agent(root, "a", "1", "h = display('before', display_id=True)")
    model.script(call("overwrite_cell_source", cell="cell-4", source="h.update('after')"), say("Done."))
    _, shown, inserted = code_cells(await assisted.run("a", yes=True))
    assert (inserted.outputs, shown.outputs[0].data["text/plain"]) == ([], "'after'")


async def test_read_file_stays_inside_the_workspace(root, home, assisted, model):
    for path in (root / "plain.txt", root / ".env", root / ".attached", home / "outside.txt"):
        path.write_text(f"content {KEY}")
    (root / "link.txt").symlink_to(home / "outside.txt")
    write_agent(root, "a")
    paths = ["plain.txt", ".attached", ".env", "../home/outside.txt", str(home / "outside.txt"), "link.txt", "a\0b"]
    model.script(sum((call("read_file", path=path) for path in paths), say("")), say("Done."))
    await assisted.run("a", attachments=[".attached"])
    results = model.requests[1].results
    assert results[:2] == ["content [redacted]"] * 2
    assert all("hidden or outside" in result for result in results[2:])


async def test_wrong_calls_are_explained_to_the_model(root, assisted, model):
    write_agent(root, "a", "1")
    model.script(
        call("execute_cells") + call("execute_cell", cells=["nope"]) + call("insert_cell", code="1"), say("Oh.")
    )
    assert (await assisted.run("a")).status == "done"
    unknown, no_cell, no_source = model.requests[1].results
    assert "Did you mean execute_cell?" in unknown
    assert "The ids are: cell-4" in no_cell
    assert "source: Field required" in no_source


@pytest.mark.parametrize(
    ("limit", "calls"),
    [({"model-calls": 2}, 2), ({"tool-calls": 1}, 2), ({"tokens": 200}, 2), ({"model-calls": 99}, 3)],
)
async def test_a_ceiling_ends_the_run_and_keeps_its_work(root, open_orion, model, limit, calls):
    write_agent(root, "a", "print('found')", limits=limit)
    model.script(*[call("read_cell_output", cell="cell-4")] * 9)
    result = await (await open_orion(model="scripted", max_model_calls=3)).run("a")
    assert (result.status, len(model.requests)) == ("limit", calls)
    assert next(iter(limit)) in result.error
    assert "found" in result.summary


async def test_running_the_defaults_again_brings_the_given_values_back(root, assisted, model):
    write_agent(root, "a", parameters("year = 2020"), "open('ready').close(); print(year)")
    retry = call("bash", command="touch ready") + call("restart_notebook") + call("execute_cell", cells=["4", "5"])
    model.script(retry, say("Done."))
    assert printed(code_cells(await assisted.run("a", "year=2024", yes=True))[-1]) == "2024\n"


@pytest.mark.parametrize(("message", "status"), [("do it like keep", "done"), ("save to keep.csv", "failed")])
async def test_a_model_never_picks_a_file_to_overwrite_unasked(root, assisted, model, message, status):
    (root / "keep.csv").write_text("mine")
    write_agent(root, "a", parameters("output_path = 'out.txt'"), "open(output_path, 'w').close()")
    model.script(call("set_parameters", output_path="keep.csv"), say("Qwen wraps calls in `<tool_call>` tags."))
    assert ((await assisted.run("a", message)).status, (root / "keep.csv").read_text()) == (status, "mine")


@pytest.mark.parametrize(
    "first", [call("insert_cell", source="n += 1"), call("overwrite_cell_source", cell="4", source="n += 1")]
)
async def test_allow_once_covers_one_execution(root, assisted, model, first):
    write_agent(root, "a", "n = 0")

    def again(request):
        return call("execute_cell", cells=[re.search(r"Cell (\S+) ran", request.results[0])[1]])

    model.script(first, again, say("Done."))
    run_id = await start(assisted, "/a")
    await answer(assisted, run_id, "once")
    assert (await answer(assisted, run_id, "deny")).code == "n += 1"
    assert (await settled(assisted, run_id)).cells_run == 2
