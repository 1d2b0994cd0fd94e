"""Agents are written to the home folder, which is trusted."""

import re
from itertools import pairwise

import pytest
from support.model_server import call, refuse, say
from support.notebooks import parameters, write_agent
from support.processes import is_gone
from support.runs import answer, pid_in, settled, sleeper, start, until

from jupyter_orion.agent.tools.delegation import SHORTLIST, tool_name


def meeting(me, other):
    """Ends only if the other agent's cell runs at the same time."""
    return (
        f"import os, time\nopen({me!r}, 'w')\nwhile not os.path.exists({other!r}): time.sleep(0.01)\nprint(os.getpid())"
    )


async def test_a_delegated_workflow_takes_three_calls_and_typed_values(root, home, assisted, model):
    (root / "d.csv").touch()
    write_agent(
        home,
        "row-counter",
        parameters("path = ''\nn = 1  # How many\nm = 2"),
        "print(path, n)",
        prompt="You are counter.",
    )
    model.script(orion=[call("agent_row_counter", task="Count", n=5), say("Five.")], counter=[say("It printed five.")])
    result = await assisted.ask("count them", attachments=["d.csv"])

    (child,) = result.children
    assert (result.route, result.summary, result.notebook, len(model.requests)) == ("parent", "Five.", None, 3)
    assert (child.route, child.status, child.parameters) == ("delegated", "done", {"path": "d.csv", "n": 5, "m": 2})
    assert (result.usage.model_calls, child.usage.model_calls) == (2, 1)
    first, second = model.requests_of("orion")
    schema = first.tools["agent_row_counter"]["parameters"]["properties"]["n"]
    assert (schema["type"], "How many" in schema["description"]) == ("number", True)
    assert second.results == [f"[row-counter, run {child.run_id}: done, 3 cells run, 0 failed]\nIt printed five."]
    assert (second.body["tools"], second.messages[:2]) == (first.body["tools"], first.messages)
    assert await assisted.result(child.run_id) == child


async def test_calls_of_one_turn_run_at_once_in_their_own_kernels(home, assisted, model):
    write_agent(home, "a", meeting("a", "b"))
    write_agent(home, "b", meeting("b", "a"))
    model.script(
        orion=[call("agent_a", task="x") + call("agent_b", task="y"), say("Both.")], a=[say("A.")], b=[say("B.")]
    )
    result = await assisted.ask("both")
    pids = {re.search(r"Output:\\n(\d+)", model.requests_of(name)[0].text)[1] for name in "ab"}
    assert ([child.status for child in result.children], len(pids)) == (["done", "done"], 2)


@pytest.mark.parametrize("closed", [{"archived": True}, {"disable_model_invocation": True}])
async def test_a_closed_agent_is_refused_when_the_call_is_made(root, home, assisted, model, closed):
    write_agent(home, "early", "open('ran', 'w')", **closed)
    write_agent(home, "late", "open('ran', 'w')")

    def close_then_call(request):
        write_agent(home, "late", "open('ran', 'w')", **closed)
        return call("agent_early", task="x") + call("agent_late", task="x")

    model.script(close_then_call, say("No luck."))
    result = await assisted.ask("go")
    assert ("agent_early" in model.requests[0].tools, "agent_late" in model.requests[0].tools) == (False, True)
    assert [text.startswith("Error:") for text in model.requests[1].results] == [True, True]
    assert (result.children, (root / "ran").exists()) == ([], False)


async def test_only_collaborators_can_be_called_and_wrong_values_go_back_to_the_caller(home, assisted, model):
    write_agent(home, "a", collaborators=["b"])
    write_agent(home, "b", parameters("n = 1"), user_invocable=False)
    write_agent(home, "c")
    model.script(call("agent_c", task="x") + call("agent_b", task="x", n="many"), say("Oh."))
    result = await assisted.run("a")
    stranger, wrong = model.requests[1].results
    assert [name for name in model.requests[0].tools if name.startswith("agent_")] == ["agent_b"]
    assert ("not one of your collaborators" in stranger, "takes a number" in wrong, result.children) == (True, True, [])


@pytest.mark.parametrize(
    ("links", "settings", "error"),
    [("aba", {}, "a → b → a"), ("aa", {}, "a → a"), ("abcd", {}, "a → b → c → d"), ("abcd", {"max_depth": 3}, None)],
)
async def test_a_loop_or_a_deep_chain_fails_the_whole_tree(home, open_orion, model, links, settings, error):
    script = {name: [say("End.")] for name in links}
    write_agent(home, links[-1])
    for name, other in pairwise(links):
        write_agent(home, name, collaborators=[other])
        script[name].insert(0, call(f"agent_{other}", task="on"))
    model.script(**script)
    result = await (await open_orion(model="m", **settings)).run("a")
    assert {run.status for run in result.tree()} == {"failed" if error else "done"}
    assert error is None or error in result.error


async def test_nested_runs_do_not_deadlock_on_the_kernel_cap(home, open_orion, model):
    write_agent(home, "a", "x = 'mine'", collaborators=["b"])
    write_agent(home, "b", "1", collaborators=["c"])
    write_agent(home, "c", "1")
    twice = call("agent_b", task="1") + call("agent_b", task="2")

    def relay(request):
        return say("B.") if request.results else call("agent_c", task="x")

    model.script(a=[twice, call("insert_cell", source="x"), say("A.")], b=[relay] * 4, c=[say("C.")] * 2)
    result = await (await open_orion(model="m", max_kernels=1)).run("a", yes=True)
    assert [run.status for run in result.tree()] == ["done"] * 5
    assert model.requests[-1].results[-1].endswith("'mine'")


async def test_a_model_without_tools_is_refused_collaborators(home, assisted, model):
    write_agent(home, "a", collaborators=["data-profiler"])
    model.script(refuse(400, "tinyllama does not support tools"), say("I can still talk."))
    refused, plain = await assisted.run("a"), await assisted.ask("hello")
    assert (refused.status, "cannot call tools" in refused.error) == ("failed", True)
    assert (plain.summary, "cannot call tools" in plain.notices[0]) == ("I can still talk.", True)


@pytest.mark.parametrize(("setting", "counted"), [("max_model_calls", "model_calls"), ("max_tool_calls", "tool_calls")])
async def test_ceilings_are_exact_across_parallel_runs(home, open_orion, model, setting, counted):
    write_agent(home, "quick")
    write_agent(home, "busy")
    fan_out = sum([call("agent_busy", task="x")] * 5, call("agent_quick", task="x"))
    model.script(
        orion=[fan_out, say("Never.")], quick=[say("An early finding.")], busy=[call("read_file", path="x")] * 99
    )
    result = await (await open_orion(model="m", **{setting: 17})).ask("go")
    assert result.status == "limit"
    assert sum(getattr(run.usage, counted) for run in result.tree()) == 17
    assert sum(run.usage.model_calls for run in result.tree()) == len(model.requests)
    assert "An early finding." in result.summary


async def test_a_childs_own_limit_or_failure_is_only_a_notice(home, assisted, model):
    write_agent(home, "a", limits={"model-calls": 1})
    model.script(orion=[call("agent_a", task="x"), say("It ran out.")], a=[call("read_file", path="x")])
    result = await assisted.ask("go")
    assert (result.status, result.children[0].status) == ("done", "limit")
    assert "/a ended as limit" in result.notices[0]


async def test_usage_is_booked_to_whoever_spent_it_and_the_daily_quota_holds(home, open_orion, model):
    write_agent(home, "a", model="unheard-of")
    model.script(orion=[call("agent_a", task="x"), say("Done.")], a=[say("A.")])
    orion = await open_orion(model="gpt-4o", daily_tokens=330)
    assert (await orion.ask("go")).status == "done"
    rows = [
        (row.agent, row.model, row.model_calls, row.tool_calls, row.input_tokens, row.cost)
        for row in await orion.usage()
    ]
    assert rows == [
        ("a", "openai/unheard-of", 1, 0, 100, None),
        ("general", "openai/gpt-4o", 2, 1, 200, pytest.approx(0.0007)),
    ]
    refused = await (await open_orion(model="gpt-4o", daily_tokens=330)).ask("more")
    assert (refused.status, "tokens a day" in refused.error, len(model.requests)) == ("limit", True, 3)


@pytest.fixture
async def two_sleepers(root, home, assisted, model):
    write_agent(home, "a", sleeper("a"))
    write_agent(home, "b", sleeper("b"))
    model.script(call("agent_a", task="x") + call("agent_b", task="x"), say("Both were stopped."))
    return await start(assisted, "go"), await pid_in(root / "a"), await pid_in(root / "b")


async def test_stop_reaches_every_descendant(assisted, two_sleepers):
    run_id, *pids = two_sleepers
    assert [run.status for run in (await assisted.stop(run_id)).tree()] == ["stopped"] * 3
    await until(lambda: all(map(is_gone, pids)))


async def test_stop_can_reach_just_one(assisted, two_sleepers):
    run_id, *_ = two_sleepers
    first, second = (await assisted.result(run_id)).children
    await assisted.stop(first.run_id)
    assert [run.status for run in (await assisted.result(run_id)).tree()] == ["running", "stopped", "running"]
    await assisted.stop(second.run_id)
    assert (await settled(assisted, run_id)).status == "done"


async def test_nested_runs_ask_one_at_a_time_through_the_top(home, assisted, model):
    write_agent(home, "a", parameters("path = ''"), "print(path)")
    model.script(
        orion=[call("agent_a", task="x", path="/etc/hosts") + call("agent_a", task="y", path=".env"), say("Done.")],
        a=[say("A.")],
    )
    run_id = await start(assisted, "go")
    first, second = await answer(assisted, run_id, "deny"), await answer(assisted, run_id, "once")
    assert (first.agent, first.code, second.code) == ("a", "path = '/etc/hosts'", "path = '.env'")
    assert [(run.status, run.cells_run) for run in (await settled(assisted, run_id)).children] == [
        ("failed", 0),
        ("done", 3),
    ]


async def test_many_agents_give_a_shortlist_and_a_search(home, assisted, model):
    for number in range(60):
        write_agent(home, f"filler-{number}", description=f"Handles topic{number}.")
    write_agent(home, "zz-weather", description="Forecasts rain.")
    write_agent(home, "zz-tides", description="Predicts the tides.", prompt="You are tides.")
    model.script(
        orion=[call("search_agents", query="tide"), call("agent_zz_tides", task="x"), say("Low.")], tides=[say("Low.")]
    )
    result = await assisted.ask("will it be raining?")
    first, second, _ = model.requests_of("orion")
    assert len([name for name in first.tools if name.startswith("agent_")]) == SHORTLIST
    assert ("agent_zz_weather" in first.tools, "agent_zz_tides" in first.tools, "agent_zz_tides" in second.tools) == (
        True,
        False,
        True,
    )
    assert result.children[0].agent == "zz-tides"


def test_tool_names_stay_valid_and_distinct():
    names = {tool_name(name) for name in ("x" * 80 + "-a", "x" * 80 + "-b", "数据", "分析")}
    assert len(names) == 4
    assert all(re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}", name) for name in names)


async def test_a_coordinator_with_no_model_fails_or_names_whom_it_did_not_call(home, orion):
    write_agent(home, "a", parameters("week = 1"), collaborators=["b", "c"])
    write_agent(home, "b", "1", collaborators=["c"])
    failed, done = await orion.run("a"), await orion.run("b")
    assert failed.status == "failed"
    assert "needs a model to call its collaborators (b, c)" in failed.error
    assert done.notices == ["With no model connected, /b did not call its collaborators: /c."]


@pytest.mark.parametrize(("output", "status"), [("data.csv", "failed"), ("out.csv", "done")])
async def test_an_attached_file_is_not_overwritten_and_the_authors_default_passes(
    root, home, assisted, model, output, status
):
    for name in ("data.csv", "out.csv"):
        (root / name).write_text("mine")
    write_agent(home, "a", parameters("output = 'out.csv'"), "open(output, 'w').close()")
    model.script(orion=[call("agent_a", task="x", output=output), say("Done.")], a=[say("A.")])
    assert (await assisted.ask("Clean it", attachments=["data.csv"])).children[0].status == status
    assert (root / "data.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "value", "cell"),
    [
        ("path", "data.csv", "out = path\nopen(out, 'w')"),
        ("path", "data.csv", "import shutil; shutil.copy('other', path)"),
        ("name", "data", "open(f'{name}.csv', 'w')"),
        ("folder", ".", "import os; open(os.path.join(folder, 'data.csv'), mode='w')"),
        ("folder", ".", "from pathlib import Path; (Path(folder) / 'data.csv').write_text('')"),
    ],
)
async def test_a_models_value_does_not_overwrite_a_file_by_a_detour(root, home, assisted, model, name, value, cell):
    (root / "data.csv").write_text("mine")
    (root / "other").touch()
    write_agent(home, "a", parameters(f"{name} = 'new'"), cell)
    model.script(call("set_parameters", **{name: value}), say("Done."))
    result = await assisted.run("a", "use the usual one")
    assert "would overwrite data.csv" in result.error
    assert (root / "data.csv").read_text() == "mine"
