"""Agents that use the tools of a real MCP server."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support.model_server import call, say
from support.notebooks import read_run, write_agent
from support.processes import eventually, free_port, is_gone
from support.runs import answer, settled, start

SCRIPT = str(Path(__file__).parent / "support/stock_server.py")
STOCK = {"command": sys.executable, "args": [SCRIPT], "env": {"STOCK_TOKEN": "a secret one", "KEYSPACE": "in process"}}


async def test_each_call_is_approved_and_recorded(root, home, open_orion, model):
    orion = await open_orion(model="scripted", mcp_servers={"stock": STOCK, "other": STOCK})
    write_agent(root, "a", mcp_servers=["stock"])
    model.script(
        call("mcp_stock_count", item="bolts"),
        call("mcp_stock_folder"),
        call("mcp_stock_count", item="nuts"),
        say("8,125."),
    )
    run_id = await start(orion, "/a")
    assert '"item": "bolts"' in (await answer(orion, run_id, "once")).code
    await answer(orion, run_id, "once")
    await answer(orion, run_id, "deny", "Enough")
    result = await settled(orion, run_id)
    counted, folder, denied = model.requests[-1].results
    assert [name for name in model.requests[0].tools if "mcp" in name] == ["mcp_stock_count", "mcp_stock_folder"]
    assert (counted.startswith("bolts: 8125, by [redacted] in process"), folder, "Enough" in denied) == (
        True,
        str(home),
        True,
    )
    assert (result.status, len(result.evidence), result.unsupported) == ("done", 1, [])
    assert "bolts: 8125" in read_run(result).cells[3].source
    assert is_gone(int(counted.split()[-1]))


async def test_a_server_over_http(root, open_orion, model):
    port = free_port()
    write_agent(root, "a", mcp_servers="web")
    model.script(call("mcp_web_count", item="bolts"), say("Done."))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, SCRIPT, str(port)]) as server:
        try:
            eventually(listens)
            orion = await open_orion(model="scripted", mcp_servers={"web": {"url": f"http://127.0.0.1:{port}/mcp"}})
            await orion.run("a", yes=True)
        finally:
            server.kill()
    assert "bolts: 8125" in model.requests[1].results[0]


async def test_a_server_that_dies_is_an_error_for_the_model(root, open_orion, model):
    write_agent(root, "a", mcp_servers=["stock"])
    model.script(call("mcp_stock_count", item="crash"), say("It failed."))
    await (await open_orion(model="scripted", mcp_servers={"stock": STOCK})).run("a", yes=True)
    assert model.requests[1].results[0].startswith("Error: The MCP server stock failed")


@pytest.mark.parametrize(
    ("servers", "error"),
    [
        ({"stocks": STOCK}, "not in the setting mcp_servers, in Jupyter's config. Did you mean stocks?"),
        ({"stock": {"command": sys.executable, "args": ["-c", "exit('no licence')"]}}, "no licence"),
        ({"stock": {"command": "no-such-program"}}, "No such file"),
        ({"stock": {"comand": "x"}}, "takes command"),
    ],
)
async def test_a_server_that_cannot_be_had_fails_the_run(root, open_orion, model, servers, error):
    write_agent(root, "a", mcp_servers=["stock"])
    result = await (await open_orion(model="scripted", mcp_servers=servers)).run("a")
    assert (result.status, error in result.error, model.requests) == ("failed", True, [])


async def test_a_server_that_speaks_only_the_newest_protocol(root, open_orion, model):
    pytest.importorskip("mcp.server.mcpserver", reason="Version 1 of the SDK does not speak it.")
    write_agent(root, "a", mcp_servers="stock")
    model.script(call("mcp_stock_count", item="bolts"), say("Done."))
    newest = {"command": sys.executable, "args": [str(Path(SCRIPT).with_name("no_handshake.py")), SCRIPT]}
    result = await (await open_orion(model="scripted", mcp_servers={"stock": newest})).run("a", yes=True)
    assert (result.error, model.requests[-1].results[0][:11]) == (None, "bolts: 8125")
