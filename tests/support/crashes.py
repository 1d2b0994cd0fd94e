"""Kills a server or a CLI at a random moment of a run, and checks what is left."""

import json
import random
import subprocess
import time
from contextlib import suppress

import nbformat
import psutil

from support.notebooks import printed, write_agent
from support.processes import CLI, JupyterServer, eventually, is_gone

CELLS = 12
# A cell has finished once the next one has begun, and each says when it begins.
_CELL = """import pathlib, subprocess, time
pathlib.Path("began-{n}").touch(); child = subprocess.Popen(["sleep", "99"]); print("output {n}"); time.sleep(0.08)"""


def crash(root, environment, seed):
    """Even seeds kill a server, and odd ones a CLI. Returns how far the run had got."""
    chance = random.Random(seed)
    write_agent(root, "steps", *(_CELL.format(n=n) for n in range(CELLS)))
    environment = environment | {"CRASH_MARK": str(root)}
    if seed % 2:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        victim = subprocess.Popen([CLI, "run", "steps", "my words"], cwd=root, env=environment, **quiet)
        with victim.stderr:
            victim.stderr.readline()  # Progress is first shown once the message is accepted.
            _kill(victim, root, chance)
    else:
        server = JupyterServer(root, environment)
        server.call("POST", "runs", {"text": "/steps my words"})
        _kill(server.process, root, chance)
    eventually(lambda: not _survivors(root), 10)

    listed = subprocess.check_output([CLI, "runs", "--json"], cwd=root, env=environment)
    (run,) = json.loads(listed)["runs"]
    began = len(list(root.glob("began-*")))
    assert run["message"] == "/steps my words"
    assert run["status"] == "interrupted" or (run["status"], began) == ("done", CELLS)
    notebooks = list(root.glob(".agents/subagents/tmp/steps/*.ipynb"))
    if began:
        assert notebooks == [root / run["notebook"]]
    for path in notebooks:
        saved = json.loads(path.read_bytes())
        assert nbformat.validator.isvalid(saved)
        outputs = [printed(cell) for cell in nbformat.from_dict(saved).cells if "began-" in cell.source]
        finished = CELLS if run["status"] == "done" else max(0, began - 1)
        assert outputs[:finished] == [f"output {n}\n" for n in range(finished)]
    return "after the run" if run["status"] == "done" else "among the cells" if began else "before the first cell"


def _kill(process, root, chance):
    """Moments are counted from a cell's beginning, so that a slow machine still gets to the later ones."""
    if (cell := chance.randrange(-3, CELLS)) >= 0:
        eventually((root / f"began-{cell}").exists, 60, pause=0.005)
    time.sleep(chance.uniform(0, 0.2 if cell >= 0 else 1))
    process.kill()
    process.wait()


def _survivors(root):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("CRASH_MARK") == str(root) and not is_gone(process.pid):
                found.append(process)
    return found
