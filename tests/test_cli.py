import json
import os
import signal
import sqlite3
import subprocess

import pexpect
import pytest
from support.model_server import call, say
from support.notebooks import code_cells, parameters, printed, write_agent
from support.processes import CLI, eventually, is_gone

from jupyter_orion.events import Result

WITH_MODEL = {"JUPYTER_ORION_MODEL": "gpt-4o"}


@pytest.mark.slow
def test_a_new_agent_lists_shows_checks_and_runs(root, cli):
    (root / "sub").mkdir()
    assert cli("new", "My Helper", "--description", "Helps.", cwd=root / "sub").returncode == 0
    assert cli("new", "my_helper").returncode == 2
    listed = json.loads(cli("list", "--json").stdout)
    assert ("my-helper" in [agent["name"] for agent in listed["agents"]], listed["problems"]) == (True, [])
    shown = json.loads(cli("show", "my-helper", "--json").stdout)
    assert (shown["model"], shown["parameters"][0]["name"], bool(shown["system_prompt"])) == (None, "task", True)
    assert "System prompt" in cli("show", "my-helper").stdout
    assert cli("check").returncode == 0

    ran = cli("--root", str(root), "run", "my-helper", "say", "hi", cwd=root.parent)
    assert (ran.returncode, "was asked: say hi" in ran.stdout) == (0, True)
    assert ("Starting a kernel" in ran.stderr, "Starting" in ran.stdout) == (True, False)
    (stored,) = json.loads(cli("runs", "--json").stdout)["runs"]
    assert stored["run_id"] in cli("runs").stdout
    assert cli("runs", stored["run_id"]).stdout == ran.stdout


def test_exit_statuses(root, cli):
    write_agent(root, "a", parameters("n = 1"), "1 / n")
    (root / ".agents/subagents/broken.agent.ipynb").write_text("{")
    failed = cli("run", "a", "-p", "n", "0", "--json")
    assert (failed.returncode, json.loads(failed.stdout)["status"]) == (1, "failed")
    typo = cli("run", "a", "-p", "nn", "0", "--json")
    assert (typo.returncode, "Did you mean n?" in json.loads(typo.stdout)["error"]) == (2, True)
    checked = cli("check")
    assert (checked.returncode, "broken.agent.ipynb: It is not valid JSON" in checked.stdout) == (1, True)


@pytest.mark.slow
def test_ask_trust_follow_up_and_usage(root, cli, model):
    write_agent(root, "a", keywords=["go"], sandbox=False)
    assert "not trusted" in cli("ask", "go", **WITH_MODEL).stderr
    cli("trust", "a")
    model.script(
        orion=[call("agent_a", task="x"), say("Relayed.")], a=[call("bash", command="ls"), say("Denied."), say("More.")]
    )
    asked = cli("ask", "hello", **WITH_MODEL)
    assert asked.stdout == "Relayed.\n"
    assert "delegated to /a: done" in asked.stderr
    assert "--yes allows it" in asked.stderr
    child = json.loads(cli("runs", "--json").stdout)["runs"][0]["children"][0]
    assert cli("ask", "--follow-up", child["run_id"], "more", **WITH_MODEL).stdout == "More.\n"
    usage = json.loads(cli("usage", "--by", "agent", "--json").stdout)
    assert [(row["agent"], row["model_calls"]) for row in usage["usage"]] == [("a", 3), ("general", 2)]
    assert "$0.00" in cli("usage").stdout


@pytest.mark.slow
def test_a_terminal_is_asked_and_ctrl_c_stops_at_the_prompt(root, model):
    write_agent(root, "a", sandbox=False)
    model.script(call("insert_cell", source="open('ran', 'w') #\x1b[2K"), call("insert_cell", source="2"))
    terminal = pexpect.spawn(CLI, ["run", "a"], cwd=root, env=os.environ | WITH_MODEL, encoding="utf-8", timeout=60)
    terminal.expect_exact("\\x1b[2K")
    terminal.expect_exact("[y]es")
    terminal.sendline("y")
    terminal.expect_exact("[y]es")
    terminal.sendintr()
    terminal.expect("stopped")
    terminal.expect(pexpect.EOF)
    terminal.close()
    assert (terminal.exitstatus, (root / "ran").exists()) == (1, True)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, "stopped"), (signal.SIGKILL, "interrupted")])
@pytest.mark.slow
def test_when_the_process_is_ended_its_work_is_kept_and_no_kernel_is_left(root, cli, number, status):
    busy = """import os, subprocess, time
with open('pids', 'w') as f: print(os.getpid(), subprocess.Popen(['sleep', '99']).pid, file=f)
time.sleep(99)"""
    write_agent(root, "a", "print('kept')", busy)

    def latest():
        return Result.model_validate(json.loads(cli("runs", "--json").stdout)["runs"][0])

    with subprocess.Popen([CLI, "run", "a"], cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        pids = eventually(lambda: (root / "pids").exists() and (root / "pids").read_text().split())
        assert latest().status == "running"
        process.send_signal(number)
    eventually(lambda: all(is_gone(int(pid)) for pid in pids), 10)
    result = latest()
    assert (result.status, printed(code_cells(result)[0])) == (status, "kept\n")


@pytest.mark.slow
def test_settings_come_from_jupyters_config_and_never_the_workspace(root, home, cli, model):
    write_agent(root, "a")
    (root / "jupyter_orion_config.py").write_text("open('ran', 'w')")
    config = home / "config/jupyter_server_config.py"
    config.write_text("c.OrionSettings.model = 'from-config'")
    model.script(say("Hi."))
    cli("run", "a")
    assert (model.requests[0].body["model"], (root / "ran").exists()) == ("from-config", False)
    config.write_text("c.OrionSettings.max_depth = 51")
    assert "max_depth" in cli("run", "a").stderr


def test_a_newer_store_is_refused_untouched(home, cli):
    cli("runs")
    path = home / "data/orion/orion.sqlite3"
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    before = path.read_bytes()
    assert ("newer jupyter_orion" in cli("runs").stderr, path.read_bytes()) == (True, before)
