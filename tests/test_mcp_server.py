"""`jupyter orion mcp`, through the SDK's own client in both eras of the protocol."""

import asyncio
import os

import pytest
from mcp import Client, MCPError, StdioServerParameters, types
from support.model_server import call, say
from support.notebooks import code, parameters, write_agent
from support.processes import CLI, is_gone
from support.runs import pid_in, sleeper, until

both_eras = pytest.mark.parametrize("mode", ["auto", pytest.param("legacy", marks=pytest.mark.slow)])


def client(root, model=None, **options):
    environment = os.environ | {"JUPYTER_ORION_MODEL": model or ""}
    return Client(StdioServerParameters(command=CLI, args=["mcp"], cwd=root, env=environment), **options)


@both_eras
async def test_agents_are_typed_tools_with_progress_and_cancellation(root, home, mode):
    write_agent(home, "a", parameters("n = 1  # How many"), "print(n * 2)", "display({'image/png': 'AAAA'}, raw=True)")
    write_agent(home, "slow", sleeper())
    write_agent(home, "closed", "1", disable_model_invocation=True)
    write_agent(root, "cloned", "open('ran', 'w')")
    steps = []

    async def on_progress(progress, total, message):
        steps.append(message)

    async with client(root, mode=mode) as orion:
        tools = {tool.name: tool for tool in (await orion.list_tools()).tools}
        assert ("agent_closed" in tools, tools["agent_a"].input_schema["properties"]["n"]["type"]) == (False, "number")
        done = await orion.call_tool("agent_a", {"task": "", "n": 21}, progress_callback=on_progress)
        assert (done.is_error, "42" in done.content[0].text, done.content[1].data) == (False, True, "AAAA")
        assert (done.meta["jupyter-orion/result"]["status"], steps[0].startswith("/a")) == ("done", True)
        assert done.structured_content is None
        for name, arguments, error in [
            ("agent_a", {"n": "x"}, "takes a number"),
            ("agent_closed", {}, "not open to calls"),
            ("agent_cloned", {}, "not trusted"),
        ]:
            refused = await orion.call_tool(name, arguments)
            assert (refused.is_error, error in refused.content[0].text) == (True, True)
        with pytest.raises(MCPError, match="Did you mean agent_slow"):
            await orion.call_tool("agent_slo", {})
        calling = asyncio.create_task(orion.call_tool("agent_slow", {}))
        pid = await pid_in(root / "pid")
        calling.cancel()
        await until(lambda: is_gone(pid))
    assert not (root / "ran").exists()


@both_eras
async def test_questions_go_through_elicitation(root, model, mode):
    write_agent(root, "a", sandbox=False)
    turns = [call("insert_cell", source=f"open({name!r}, 'w')") for name in ("allowed", "denied")]
    model.script(*turns, call("ask_user", question="Which?"), say("Done."))
    asked = []

    async def elicit(context, request):
        asked.append(request.message)
        if "denied" in request.message:
            return types.ElicitResult(action="decline")
        return types.ElicitResult(
            action="accept", content=dict.fromkeys(request.requested_schema["properties"], "This")
        )

    async with client(root, "scripted", mode=mode, elicitation_callback=elicit) as orion:
        assert not (await orion.call_tool("agent_a", {"task": "Go"})).is_error
    assert ("Trust it" in asked[0], "open('allowed', 'w')" in asked[1], len(asked)) == (True, True, 4)
    assert ((root / "allowed").exists(), (root / "denied").exists(), model.requests[-1].results[-1]) == (
        True,
        False,
        "This",
    )


@pytest.mark.slow
async def test_code_is_refused_where_the_client_cannot_ask(root, home, model):
    write_agent(home, "a", sandbox=False)
    model.script(call("insert_cell", source="open('ran', 'w')"), say("Could not."))
    async with client(root, "scripted") as orion:
        assert "Code was denied" in (await orion.call_tool("agent_a", {})).content[0].text
    assert not (root / "ran").exists()


@pytest.mark.slow
async def test_outputs_are_declared_and_come_as_data(root, home):
    write_agent(
        home, "a", parameters("größe = 1"), code("assert größe", "check"), code("twice = [2 * größe]", "outputs")
    )
    async with client(root) as orion:
        (tool,) = (tool for tool in (await orion.list_tools()).tools if tool.name == "agent_a")
        assert list(tool.output_schema["properties"]["outputs"]["properties"]) == ["twice"]
        (name,) = filter(str.isascii, tool.input_schema["properties"].keys() - {"task"})
        done, failed = [await orion.call_tool("agent_a", {name: n}) for n in (4, 0)]
    assert (done.structured_content["outputs"], failed.is_error) == ({"twice": [8]}, True)
