"""Times jupyter_orion against its peers, each as a ratio within this one run.

.venv/bin/pip install papermill ploomber-engine openai-agents
    .venv/bin/pip uninstall --yes ploomber-extension
    .venv/bin/python -m compileall -q jupyter_orion
.venv/bin/python benchmarks/peers.py [CASE...]
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import nbformat
import psutil
from common import median, notebooks, processes, scripted
from nbclient import NotebookClient

from jupyter_orion import Orion
from jupyter_orion.settings import OrionSettings

ANALYSIS = (
    "import numpy as np\nimport pandas as pd\nimport matplotlib.pyplot as plt",
    "df = pd.DataFrame({'g': np.arange(1000) % 7, 'x': np.random.rand(1000)})",
    "df.describe()",
    "df.groupby('g').x.mean()",
    "plt.hist(df.x);",
)
TRIVIAL = ("a = 1", "b = a + 1", "print(b)")
MEASURE_MEMORY = "import psutil; print('USS', psutil.Process().memory_full_info().uss)"
TURNS = 20


def compare(label: str, ours: float, peer: str, theirs: float, unit: str = "ms") -> None:
    scale = 1000 if unit == "ms" else 1e-6
    print(
        f"| {label} | {ours * scale:,.1f} {unit} | {peer}: {theirs * scale:,.1f} {unit} | {theirs / ours:.2f}x |",
        flush=True,
    )


class Cases:
    def __init__(self, server: Any, model: Any) -> None:
        self.server, self.model, self.root = server, model, server.root

    def agent(self, name: str, *cells: str) -> tuple[Callable[[], Any], Callable[[], Any]]:
        """Two ways to run it: ours over HTTP, and nbclient in this live process."""
        path = notebooks.write_agent(self.root, name, *cells)

        def ours() -> Any:
            result = self.server.run(text=f"/{name}")
            assert result["status"] == "done", result
            return result

        def nbclient() -> Any:
            return NotebookClient(nbformat.read(path, 4), timeout=None, iopub_timeout=60).execute()

        return ours, nbclient

    def single(self) -> None:
        for label, cells in (("pandas and matplotlib", ANALYSIS), ("three trivial cells", TRIVIAL)):
            ours, nbclient = self.agent("single", *cells)
            ours()
            compare(f"HTTP request to result, {label}", median(ours, 7), "nbclient", median(nbclient, 3))

    def many(self) -> None:
        ours, nbclient = self.agent("many", *ANALYSIS)
        ours()
        for label, count, threads in (("20 runs back to back", 20, 1), ("8 runs at once", 8, 8)):
            times = [median(partial(repeat, work, count, threads), 1, pause=3) for work in (ours, nbclient)]
            compare(label, times[0], "nbclient", times[1])

    def cli(self) -> None:
        self.agent("cli", *ANALYSIS)
        path, programs = ".agents/subagents/cli.agent.ipynb", Path(sys.executable).parent

        def command(program: str, *arguments: str) -> float:
            return median(
                lambda: subprocess.run(
                    [programs / program, *arguments], cwd=self.root, capture_output=True, check=True
                ),
                pause=0,
            )

        ours = command("jupyter", "orion", "run", "cli")
        for peer in ("papermill", "ploomber-engine"):
            compare("`jupyter orion run`, whole process", ours, peer, command(peer, path, "out.ipynb"))

    def memory(self) -> None:
        ours, nbclient = self.agent("memory", *ANALYSIS, MEASURE_MEMORY)
        ours()
        theirs = nbclient().cells[-1].outputs[0].text
        compare(
            "Private memory of a run's kernel",
            int(ours()["summary"].partition("USS")[2].split()[0]),
            "a new kernel",
            int(theirs.split()[1]),
            "MB",
        )

    def sizes(self) -> None:
        for count in (200, 2000):
            ours, nbclient = self.agent("cells", *(f"print({number})" for number in range(count)))
            compare(f"{count:,} cells", median(ours, 1), "nbclient", median(nbclient, 1))
        for megabytes in (10, 100):
            ours, nbclient = self.agent(
                "output", f"for _ in range({megabytes}): display({{'text/html': 'x' * 10**6}}, raw=True)"
            )
            compare(f"{megabytes} MB of output", median(ours, 1), "nbclient", median(nbclient, 1))

    def stalls(self) -> None:
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
        big_output = "for _ in range(100): display({'text/html': 'x' * 10**6}, raw=True)"
        with processes.JupyterServer(
            self.root, environment, "--ServerApp.jpserver_extensions=loop_watch=True"
        ) as server:
            time.sleep(5)  # JupyterLab has chores of its own after it starts.
            for label, cells, count in (
                ("the first run", ANALYSIS, 1),
                ("8 runs at once", ANALYSIS, 8),
                ("2,000 cells", ["1"] * 2000, 1),
                ("100 MB of output", [big_output], 1),
            ):
                ours, _ = Cases(server, self.model).agent("stalls", *cells)
                server.call("GET", "held-up")
                repeat(ours, count, count)
                held = {kind: f"{seconds * 1000:.0f} ms" for kind, seconds in server.call("GET", "held-up").items()}
                print(
                    f"| Event loop held up during {label} | {held['wall']} | its own work: {held['own']} | |",
                    flush=True,
                )

    def turn(self) -> None:
        sdk, openai = import_module("agents"), import_module("openai")
        sdk.set_tracing_disabled(True)
        (self.root / "note.txt").write_text("A note.")
        notebooks.write_agent(self.root, "talker")

        def read_file(path: str) -> str:
            return str((self.root / path).read_text())

        async def each_turn(converse: Callable[[], Any]) -> float:
            times = []
            for _ in range(6):
                self.model.script(*[scripted.call("read_file", path="note.txt")] * (TURNS - 1), scripted.say("Done."))
                start = time.perf_counter()
                await converse()
                times.append((time.perf_counter() - start) / TURNS)
                assert len(self.model.requests) == TURNS
            return statistics.median(times[1:])

        async def both() -> None:
            model = sdk.OpenAIChatCompletionsModel("m", openai.AsyncOpenAI())
            agent = sdk.Agent(
                name="talker", instructions="You are talker.", model=model, tools=[sdk.function_tool(read_file)]
            )

            async def theirs() -> None:
                async for _ in sdk.Runner.run_streamed(agent, "Go", max_turns=TURNS).stream_events():
                    pass

            async def bare() -> None:
                for _ in range(TURNS):
                    urlopen(f"{self.model.url}/chat/completions", b'{"messages": [{"content": ""}]}').read()

            server = await each_turn(bare)
            async with Orion(self.root, settings=OrionSettings(model="m")) as orion:
                compare(
                    "A model turn, streaming, less the server's own time",
                    await each_turn(lambda: orion.run("talker", "Go")) - server,
                    "OpenAI Agents SDK",
                    await each_turn(theirs) - server,
                )

        asyncio.run(both())

    def listing(self) -> None:
        paths = [str(notebooks.write_agent(self.root / "many", f"agent-{number}")) for number in range(1000)]
        ours = median(lambda: self.server.request("GET", "agents", folder="many").raise_for_status(), 15, 0.05)
        bare = median(lambda: self.server.request("GET", "../../api").raise_for_status(), 15, 0.05)
        stat = median(lambda: list(map(os.stat, paths)), 15, 0.05)
        compare("Listing 1,000 unchanged agents, less an empty request", ours - bare, "stat", stat)

    def startup(self) -> None:
        figures: dict[bool, list[tuple[float, int]]] = {True: [], False: []}
        for is_on in [True, False] * 12:
            start = time.perf_counter()
            with processes.JupyterServer(
                self.root, dict(os.environ), f"--ServerApp.jpserver_extensions=jupyter_orion={is_on}"
            ) as server:
                figures[is_on].append(
                    (time.perf_counter() - start, psutil.Process(server.process.pid).memory_info().rss)
                )
                assert server.request("GET", "agents").ok == is_on
        for index, (label, unit) in enumerate((("Server start-up", "ms"), ("Server memory", "MB"))):
            ours, plain = (statistics.median(figure[index] for figure in figures[is_on]) for is_on in (True, False))
            compare(label, ours, "plain JupyterLab", plain, unit)


def repeat(work: Callable[[], object], count: int, threads: int) -> None:
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda _: work(), range(count)))


with tempfile.TemporaryDirectory() as scratch, scripted.ModelServer() as model:
    variables = processes.isolated_environment(Path(scratch, "home"), model.url)
    os.environ.clear()
    os.environ.update(variables, PLOOMBER_STATS_ENABLED="false", PLOOMBER_VERSION_CHECK_DISABLED="true")
    Path(scratch, "served").mkdir()
    with processes.JupyterServer(Path(scratch, "served"), dict(os.environ)) as jupyter:
        print("| Case | jupyter_orion | Peer | Peer ÷ ours |\n|---|--:|--:|--:|")
        for case in sys.argv[1:] or (
            "single",
            "many",
            "cli",
            "memory",
            "sizes",
            "stalls",
            "turn",
            "listing",
            "startup",
        ):
            getattr(Cases(jupyter, model), case)()
