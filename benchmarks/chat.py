"""Times a chat against an instant scripted model: its opening, and how soon a later message's first cell starts."""

import asyncio
import os
import statistics
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any

from common import processes, scripted

from jupyter_orion import Orion
from jupyter_orion.agent import opening
from jupyter_orion.events import Request
from jupyter_orion.runs.routing import route

environments = import_module("support.environments")
REPEATS = 15
PLOT = "import matplotlib.pyplot as plt, numpy; plt.imshow(numpy.random.rand(300, 300));"


def report(name: str, seconds: list[float]) -> None:
    print(f"{name}: median {1000 * statistics.median(seconds):.0f} ms, slowest {1000 * max(seconds):.0f} ms")


async def first_cell(orion: Orion, model: Any, chat: str) -> tuple[float, float]:
    """The seconds from the model's call to the start of its cell, and for the whole message."""
    called = []

    def reply(_: object) -> object:
        called.append(time.time())
        return scripted.call("insert_cell", source="__import__('time').time()")

    model.script(reply, scripted.say("Done."))
    start = time.time()
    await orion.ask("go", chat_id=chat, yes=True)
    return float(model.requests[-1].results[-1].rpartition("\n")[2]) - called[0], time.time() - start


async def time_chat(root: Path, model: Any) -> None:
    async with Orion(root) as orion:
        await orion.choose_kernel(environments.make_venv(root / ".venv"))
        firsts = []
        for _ in range(5):
            await orion.warm("general")
            await asyncio.sleep(2)
            firsts.append((await first_cell(orion, model, chat := (await orion.new_chat("")).id))[0])
        report("A first message's cell, on the project's warm kernel", firsts)
        for name, plots in (("a short chat", 0), ("a chat with 10 MB of plots", 30)):
            for _ in range(plots):
                model.script(scripted.call("insert_cell", source=PLOT), scripted.say("Drawn."))
                await orion.ask("plot", chat_id=chat, yes=True)
            cells, wholes = zip(*[await first_cell(orion, model, chat) for _ in range(REPEATS)], strict=True)
            report(f"A later message's cell, in {name}", list(cells))
            report(f"That whole message, in {name}", list(wholes))


async def time_opening(root: Path, folders: int) -> None:
    for number in range(100_000):
        (folder := root / f"part-{number % folders}" if folders > 1 else root).mkdir(exist_ok=True)
        (folder / f"{number}.csv").touch()
    (root / "sales.csv").write_text("day,shop,amount\n" + "2026-01-01,north,12.5\n" * 2_000_000)
    async with Orion(root) as orion:
        spec = await route(Request(text="Sum sales.csv by shop"), orion.workspace, orion.runs)
        seconds = []
        for _ in range(REPEATS):
            start = time.perf_counter()
            opening.describe(spec, await orion.runs.kernels.launch_spec(spec.definition, root, None))
            seconds.append(time.perf_counter() - start)
    report(f"The opening, with 100,000 files in {folders} folders and a table of 44 MB", seconds)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, scripted.ModelServer() as model:
        os.environ.update(processes.isolated_environment(Path(scratch, "home"), model.url), JUPYTER_ORION_MODEL="m")
        asyncio.run(time_chat(Path(tempfile.mkdtemp(dir=scratch)), model))
        for folders in (1, 1000):
            asyncio.run(time_opening(Path(tempfile.mkdtemp(dir=scratch)), folders))


if __name__ == "__main__":
    main()
