"""Many runs at once on a real server, and a store with a long history."""

import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import timedelta

import psutil
import requests

from jupyter_orion.events import Result, now
from jupyter_orion.store.folders import folder_id
from jupyter_orion.store.migrations import migrate
from support.notebooks import code_cells, parameters, printed, write_agent
from support.processes import eventually, is_gone

AT_ONCE = 20


def burst(server, numbers):
    """A quarter of the runs are stopped, and every client drops connections. Returns the results."""
    write_agent(server.root, "echo", parameters("n = 0"), "import time; time.sleep(0.1)", "print(f'<{n}>')")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        results = list(pool.map(lambda number: _one_run(server, number), numbers))
    stored = server.call("GET", "runs", limit=100_000)["runs"]
    assert sorted(run["message"] for run in stored[: len(results)]) == sorted(f"/echo n={n}" for n in numbers)
    assert {run["run_id"]: run["status"] for run in stored[: len(results)]} == {r.run_id: r.status for r in results}
    return results


def _one_run(server, number):
    chance = random.Random(number)
    run_id = server.call("POST", "runs", {"text": f"/echo n={number}"})["run_id"]
    if is_stopped := chance.random() < 0.25:
        time.sleep(chance.uniform(0, 2))
        server.call("POST", f"runs/{run_id}/stop")
    seen, page = [], {"live": True}
    while page["live"]:
        with suppress(requests.Timeout):
            after = seen[-1]["seq"] if seen else 0
            patience = chance.choice([0.02, 30])
            page = server.request("GET", f"runs/{run_id}/events", timeout=patience, after=after, wait=20).json()
            seen += page["events"]
    result = Result.model_validate(seen[-1]["run"])
    assert [event["seq"] for event in seen] == sorted({event["seq"] for event in seen})
    assert {event.get("run_id") or event["run"]["run_id"] for event in seen} == {run_id}
    assert result.status == "done" or (is_stopped and result.status == "stopped"), result
    if result.status == "done":
        assert f"<{number}>" in result.summary
        assert printed(code_cells(result)[-1]) == f"<{number}>\n"
    return result


def footprint(server):
    """Once only the template and its waiting kernels, each with its reaper, are left."""
    process = psutil.Process(server.process.pid)

    def children():
        return process.children(recursive=True)

    with suppress(AssertionError):  # The caller compares the count.
        eventually(lambda: len(children()) == 5 and not any(is_gone(child.pid) for child in children()))
    time.sleep(1)
    return {"descriptors": process.num_fds(), "processes": len(children()), "MB": process.memory_info().rss // 10**6}


def fill_store(folder, workspace, count):
    """A year of runs, ten to a chat, with usage for 20 agents on each day."""
    folder.mkdir(parents=True, exist_ok=True)
    fields = {"agent": "a", "route": "slash", "status": "done", "title": "A", "icon": "A", "workspace": str(workspace)}
    with closing(sqlite3.connect(folder / "orion.sqlite3")) as connection:
        migrate(connection)
        for number in range(count):
            started = now() - timedelta(days=365 * (count - number) / count)
            chat, words = f"chat{number // 10}", {"message": f"Question {number}", "summary": "An answer. " * 50}
            run = Result(**fields, **words, chat_id=chat, started=started, ended=started)
            row = (
                run.run_id,
                chat,
                run.workspace,
                started.isoformat(),
                run.model_dump_json(),
                folder_id(run.workspace),
            )
            connection.execute("INSERT INTO runs VALUES (?, ?, ?, ?, 'gone', 1, ?, ?)", row)
            connection.execute("REPLACE INTO chats VALUES (?, 'A chat', ?, ?, ?)", (*row[1:4], row[5]))
            usage = (started.date().isoformat(), f"agent-{number % 20}")
            connection.execute("REPLACE INTO usage VALUES (?, ?, 'm', 1, 1, 100, 10, 0.01, 0, 0, 0)", usage)
        connection.commit()
