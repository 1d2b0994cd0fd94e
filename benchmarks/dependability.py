"""Crashes, load and a long history, at full size. It stops at the first broken promise.

.venv/bin/python benchmarks/dependability.py [crashes] [load] [history]
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

from common import median, processes

crashing, loading = import_module("support.crashes"), import_module("support.load")


@contextmanager
def scratch() -> Iterator[tuple[Path, dict[str, str]]]:
    """A workspace and an environment. No model is set, so its address is never called."""
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder, "project")).mkdir()
        yield root, processes.isolated_environment(Path(folder, "home"), "")


def crashes() -> None:
    moments: Counter[str] = Counter()
    for seed in range(100):
        with scratch() as (root, environment):
            moments[crashing.crash(root, environment, seed)] += 1
    print("100 kills, with nothing lost or left:", dict(moments))


def load() -> None:
    with scratch() as (root, environment), processes.JupyterServer(root, environment) as server:
        for numbers in (range(40), range(40, 240), range(240, 440)):
            start = time.perf_counter()
            statuses = Counter(result.status for result in loading.burst(server, numbers))
            print(f"{dict(statuses)} in {time.perf_counter() - start:.0f} s; then {loading.footprint(server)}")


def history() -> None:
    with scratch() as (root, environment):
        loading.fill_store(Path(environment["JUPYTER_DATA_DIR"], "orion"), root, 100_000)

        def cli(*arguments: str) -> None:
            subprocess.run([processes.CLI, *arguments], cwd=root, env=environment, capture_output=True, check=True)

        with processes.JupyterServer(root, environment) as server:
            paths = ("runs", "chats", "chats/chat5000", "usage?days=30", "usage?days=365", "chats?search=absent")
            cases: dict[str, Callable[[], object]] = {
                f"GET {path}": partial(server.call, "GET", path) for path in paths
            }
            for label, work in (cases | {name: partial(cli, name) for name in ("runs", "usage")}).items():
                print(f"| {label} | {median(work, pause=0):.3f} s |")
        print(f"| clean | {median(partial(cli, 'clean'), 1):.1f} s |")


for case in sys.argv[1:] or ("crashes", "load", "history"):
    {"crashes": crashes, "load": load, "history": history}[case]()
