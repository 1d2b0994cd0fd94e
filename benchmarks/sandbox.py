"""Times the same warm runs with and without the sandbox, in turns, in a small workspace and in a large one."""

import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

from common import notebooks, processes

from jupyter_orion import Orion

REPEATS = 15
CASES = {
    "three trivial cells": ["x = 1", "y = 2", "x + y"],
    "pandas and a plot": ["import pandas as pd, matplotlib.pyplot as plt", "pd.read_csv('t.csv').plot();"],
    "reading 1,000 files": ["sum(len(open(f'part-0/{n}.csv').read()) for n in range(1000))"],
    "importing pandas and pyplot late": ["print()", "import pandas, matplotlib.pyplot"],
}


async def compare(root: Path, name: str, cells: list[str]) -> None:
    seconds: dict[bool, list[float]] = {False: [], True: []}
    async with Orion(root) as orion:
        for sandbox in seconds:
            notebooks.write_agent(root, f"with-{sandbox}".lower(), *cells, sandbox=sandbox)
        for sandbox in [*seconds] * (REPEATS + 1):
            start = time.perf_counter()
            result = await orion.run(f"with-{sandbox}")
            seconds[sandbox].append(time.perf_counter() - start)
            assert (result.status, result.sandbox) == ("done", sandbox), result.error
            await asyncio.sleep(0.8)
    without, within = (1000 * statistics.median(seconds[sandbox][1:]) for sandbox in seconds)
    print(f"| {name} | {without:.0f} ms | {within:.0f} ms |")


def fill(root: Path, numbers: range) -> None:
    for number in numbers:
        (folder := root / f"part-{number // 1000}").mkdir(exist_ok=True)
        (folder / f"{number}.csv").touch()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(processes.isolated_environment(Path(scratch, "home"), ""))
        (root := Path(scratch, "project")).mkdir()
        (root / "t.csv").write_text("a,b\n1,2\n3,4\n")
        fill(root, range(1000))
        for name, cells in CASES.items():
            asyncio.run(compare(root, name, cells))
        fill(root, range(1000, 100_000))
        asyncio.run(compare(root, "three trivial cells, among 100,000 files", CASES["three trivial cells"]))


if __name__ == "__main__":
    main()
