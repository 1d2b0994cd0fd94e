"""Killed processes, full and read-only disks, and a store that several processes share."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.crashes import crash
from support.load import burst, footprint
from support.model_server import call
from support.notebooks import code_cells, parameters, printed, write_agent
from support.processes import CLI, JupyterServer, eventually
from support.runs import sleeper

from jupyter_orion.events import Result


@pytest.mark.parametrize("seed", range(8))
def test_a_kill_loses_nothing_and_leaves_nothing(root, seed):
    crash(root, dict(os.environ), seed)


@pytest.mark.timeout(600)
def test_200_runs_with_stops_and_dropped_connections(root):
    with JupyterServer(root, dict(os.environ)) as server:
        burst(server, range(40))
        before = footprint(server)
        results = burst(server, range(40, 240))
        after = footprint(server)
    assert {result.status for result in results} == {"done", "stopped"}
    assert after["processes"] == before["processes"]
    assert after["descriptors"] <= before["descriptors"] + 5
    assert after["MB"] <= before["MB"] + 30


def test_a_server_and_several_clis_share_the_store(root, cli):
    waits = "import os, time\nopen(f'at-work-{n}', 'w')\nwhile not os.path.exists('go'): time.sleep(0.1)"
    write_agent(root, "a", parameters("n = 0"), waits)
    with JupyterServer(root, dict(os.environ)) as server, ThreadPoolExecutor() as pool:
        calls = [pool.submit(cli, "run", "a", f"n={n}") for n in range(1, 5)]
        run_id = server.call("POST", "runs", {"text": "/a"})["run_id"]
        try:
            eventually(lambda: len(list(root.glob("at-work-*"))) == 5, 90)
            assert json.loads(cli("clean", "--days", "0", "--json").stdout)["runs"] == 0
            views = [server.call("GET", "runs"), json.loads(cli("runs", "--json").stdout)]
        finally:
            (root / "go").touch()
        assert [run["status"] for view in views for run in view["runs"]] == ["running"] * 10
        assert [call.result().returncode for call in calls] == [0] * 4
        server.call("GET", f"runs/{run_id}", wait=60)
        assert [run["status"] for run in server.call("GET", "runs")["runs"]] == ["done"] * 5


def run_json(command, root):
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return json.loads(done.stdout)


def test_a_read_only_workspace(root, with_mounts):
    write_agent(root, "a", f"open({str(root.parent / 'ran')!r}, 'w')")
    read_only = f"mount --bind {root} {root} && mount -o remount,bind,ro {root} && cd {root}"
    assert "Read-only file system" in run_json(with_mounts(read_only, CLI, "run", "a", "--json"), root)["error"]
    assert "Read-only file system" in run_json(with_mounts(read_only, CLI, "new", "b", "--json"), root)["error"]
    assert not (root.parent / "ran").exists()


def test_a_disk_that_fills_up_during_a_run(root, with_mounts):
    write_agent(root, "a", "print('kept')", "print('x' * 500_000)", "open('ran', 'w')")
    (runs := root / ".agents/subagents/tmp").mkdir()
    script = f"{CLI} run a --json; status=$?; cp -r {runs} copy; exit $status"
    result = Result(**run_json(with_mounts(f"mount -t tmpfs -o size=200k none {runs}", "sh", "-c", script), root))
    assert (result.status, "No space left on device" in result.error) == ("failed", True)
    assert not (root / "ran").exists()
    (saved,) = root.glob("copy/a/*")
    result.notebook = str(saved.relative_to(root))
    assert "kept\n" in map(printed, code_cells(result))


def test_a_full_disk_under_the_store(root, home, cli, with_mounts):
    write_agent(root, "a", "1")
    cli("run", "a")
    store = home / "data/orion"
    fill = f"cp -r {store} {home}/was && mount -t tmpfs -o size=300k none {store} && cp -r {home}/was/. {store}"
    script = f"cat /dev/zero >{store}/filler; {CLI} run a --json; status=$?; {CLI} runs --json >listed; exit $status"
    assert "disk is full" in run_json(with_mounts(fill, "sh", "-c", script), root)["error"]
    assert [run["status"] for run in json.loads((root / "listed").read_text())["runs"]] == ["done"]


def test_a_cell_that_was_running_at_a_kill_stays_on_record(root, model):
    model.script(call("insert_cell", source="print('began', flush=True)\n" + sleeper()))
    with JupyterServer(root, os.environ | {"JUPYTER_ORION_MODEL": "m"}) as server:
        waiting = server.run(text="Go", full_access=True)
        run = f"runs/{waiting['run_id']}"
        server.call("POST", f"{run}/answer", {"question_id": waiting["question"]["id"], "decision": "once"})
        eventually((root / "pid").exists)
        time.sleep(2)
        seen = server.call("GET", f"{run}/events")["events"]
        server.process.kill()
    with JupyterServer(root, dict(os.environ)) as server:
        cell, final = server.call("GET", f"{run}/events")["events"]
    assert [event["cell"]["state"] for event in seen if event["type"] == "cell"] == ["running"]
    assert cell["cell"]["state"] == "stopped"
    assert final["run"]["status"] == "interrupted"
    assert printed(code_cells(Result(**final["run"]))[0]) == "began\n"
