"""Times each feature through the CLI, HTTP, the panel and Python, on a small and a large input.

    .venv/bin/python benchmarks/interfaces.py

It needs what `scripts/test.py` installs, and uses the tests' server and scripted model. Figures are medians.
"""

import asyncio
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import median, notebooks, processes, scripted
from mcp import Client, StdioServerParameters
from playwright.sync_api import Page, sync_playwright

from jupyter_orion import BlockingOrion, profiling


def write_orders(path: Path, rows: int) -> None:
    random = np.random.default_rng(1)
    price = random.lognormal(3, 1, rows).round(2)
    columns = {
        "order_id": np.arange(rows),
        "placed": np.datetime64("2024-01-01") + random.integers(0, 700, rows),
        "country": random.choice(["Norway", "Peru", "India", "Ghana", "Japan"], rows),
        "customer": [f"c{number}" for number in random.integers(0, rows // 5, rows)],
        "price": price,
        "tax": (price * random.normal(0.2, 0.02, rows)).round(2),
        "items": random.poisson(3, rows),
        "rating": np.where(random.random(rows) < 0.1, np.nan, random.integers(1, 6, rows)),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


class Bench:
    def __init__(self, server: Any, model: Any, page: Page, environment: dict[str, str]) -> None:
        self.server, self.model, self.page, self.environment = server, model, page, environment

    def in_shell(self, folder: str, *command: str) -> None:
        subprocess.run(command, cwd=self.server.root / folder, env=self.environment, capture_output=True, check=True)

    def open_panel(self, folder: str) -> None:
        self.page.goto(f"{self.server.url}lab/tree/{folder}?orion&token={self.server.TOKEN}")
        self.page.get_by_role("button", name="New chat").click()
        self.page.get_by_title("Workspace:").get_by_text(folder).wait_for()

    def wait_for(self, selector: str, count: int = 1) -> None:
        self.page.wait_for_function(f"document.querySelectorAll({selector!r}).length >= {count}", polling=5)

    def message(self, label: str, folder: str, text: str, prepare: Callable[[], object] = lambda: None) -> None:
        def over_http() -> None:
            prepare()
            assert self.server.run(text=text, folder=folder)["status"] == "done"

        def in_panel() -> None:
            prepare()
            done = ".orion-Reply > .orion-Card[data-status=done]"
            before = self.page.locator(done).count()
            self.page.get_by_label("Message Orion").fill(text)
            self.page.keyboard.press("Enter")
            self.wait_for(done, before + 1)

        def in_cli() -> None:
            prepare()
            self.in_shell(folder, processes.CLI, "ask", text)

        def in_python() -> None:
            prepare()
            assert orion.ask(text).status == "done"

        self.open_panel(folder)
        with BlockingOrion(self.server.root / folder) as orion:
            report(label, in_cli, over_http, in_panel, in_python)

    def keeping(self, label: str, folder: str, cells: int) -> None:
        """Of a run in which the model mends the last cell."""
        names = (f"{folder}-kept-{number}" for number in itertools.count())
        notebooks.write_agent(self.server.root / folder, "broken", *(f"x{n} = {n}" for n in range(cells - 1)), "1 / 0")
        self.model.script(
            scripted.call("overwrite_cell_source", cell=str(cells + 3), source="1"), scripted.say("Done.")
        )
        with BlockingOrion(self.server.root / folder) as orion:
            run_id = orion.run("broken", yes=True).run_id
        report(
            f"Show the repairs of {label}",
            lambda: self.in_shell(folder, processes.CLI, "apply", run_id),
            lambda: self.server.call("GET", f"runs/{run_id}/repairs"),
        )
        report(
            "Save it as an agent",
            lambda: self.in_shell(folder, processes.CLI, "save", run_id, next(names)),
            lambda: self.server.call("POST", f"runs/{run_id}/save", {"name": next(names)}),
        )

    def batch(self, folder: str, count: int) -> None:
        files = [self.server.root / folder / f"in-{number}.txt" for number in range(count)]
        for file in files:
            file.touch()
        notebooks.write_agent(self.server.root / folder, "reads", notebooks.parameters("path = ''"), "open(path)")

        def answered(work: Callable[[], object]) -> float:
            return median(lambda: (self.model.script(*[scripted.say("Done.")] * count), work()), repeats=3)

        with BlockingOrion(self.server.root / folder) as orion:
            python = answered(lambda: orion.run_each("reads", files))
        cli = answered(lambda: self.in_shell(folder, processes.CLI, "run", "reads", "--each", "in-*.txt"))
        print(f"| A batch of {count} files | {cli:.3f} | | | {python:.3f} |", flush=True)

    def over_mcp(self, label: str, folder: str) -> None:
        async def timed() -> float:
            command = StdioServerParameters(
                command=processes.CLI, args=["mcp"], cwd=self.server.root / folder, env=self.environment
            )
            times = []
            async with Client(command) as client:
                for _ in range(4):
                    self.model.script(scripted.say("Done."))
                    await asyncio.sleep(1)
                    start = time.perf_counter()
                    assert not (await client.call_tool("agent_cells", {})).is_error
                    times.append(time.perf_counter() - start)
            return statistics.median(times[1:])

        with ThreadPoolExecutor(1) as pool:  # Playwright holds this thread's event loop.
            print(f"| {label}, as an MCP tool | {pool.submit(asyncio.run, timed()).result():.3f} | | |", flush=True)

    def chat(self, messages: int) -> None:
        chat = self.server.call("POST", "chats", {"title": f"Chat of {messages} messages", "folder": "small"})["chat"]
        for number in range(messages // 2):
            self.model.script(scripted.say(f"Answer **{number}**, with `code` and a list:\n\n- one\n- two"))
            self.server.run(text=f"Question {number}", chat_id=chat["id"])

        def opening() -> float:
            self.page.get_by_role("button", name="New chat").click()
            self.page.get_by_role("button", name="Chats").click()
            self.page.get_by_role("button", name=chat["title"]).hover()
            start = time.perf_counter()
            self.page.get_by_role("button", name=chat["title"]).click()
            self.wait_for(".orion-Markdown strong", 10)
            return time.perf_counter() - start

        self.open_panel("small")
        panel = statistics.median(opening() for _ in range(5))
        http = median(lambda: self.server.call("GET", f"chats/{chat['id']}", limit=10), pause=0)
        print(f"| Open a chat of {messages:,} messages | | {http:.3f} | {panel:.3f} |")
        typing = median(lambda: self.page.get_by_label("Message Orion").press_sequentially("x" * 50), pause=0)
        print(f"| Type 50 keys in it | | | {typing:.3f} |", flush=True)

    def listing(self, label: str, folder: str) -> None:
        def in_panel() -> None:
            self.page.get_by_label("Message Orion").fill("")
            self.page.get_by_label("Message Orion").fill("/")
            self.wait_for("[role=listbox] [role=option]")

        self.open_panel(folder)
        report(
            label,
            lambda: self.in_shell(folder, processes.CLI, "list"),
            lambda: self.server.call("GET", "agents", folder=folder),
            in_panel,
        )


def report(label: str, *ways: Callable[[], object]) -> None:
    print(f"| {label} | " + " | ".join(f"{median(way, repeats=3):.3f}" for way in ways) + " |", flush=True)


def measure(bench: Bench) -> None:
    root, model = bench.server.root, bench.model
    for folder, agents, cells, rows in (("small", 3, 3, 300), ("large", 1000, 200, 1_000_000)):
        for number in range(agents):
            notebooks.write_agent(root / folder, f"agent-{number}", description=f"Handles topic{number}.")
        notebooks.write_agent(root / folder, "cells", *(f"print({number})" for number in range(cells)))
        write_orders(root / folder / "orders.csv", rows)
        bench.in_shell(folder, processes.CLI, "trust", "cells")

        def summarises() -> None:
            model.script(scripted.say("Done."))

        def delegates() -> None:
            model.script(scripted.call("agent_cells", task="Go"), scripted.say("Ran."), scripted.say("Done."))

        bench.listing(f"List {agents:,} agents", folder)
        bench.message(f"Run {cells} cells", folder, "/cells ", summarises)
        bench.message(f"Delegate those, among {agents:,} agents", folder, "Run the cells", delegates)
        bench.message(f"Profile {rows:,} rows", folder, "/data-profiler orders.csv", summarises)
        notebook = [notebooks.code(f"x{number} = x{number - 1} + 1") for number in range(cells * 5)]
        notebooks.write_notebook(root / folder / "work.ipynb", notebook)
        bench.message(f"Review a notebook of {cells * 5:,} cells", folder, "/notebook-reviewer work.ipynb", summarises)
        notebooks.write_agent(root / folder, "figures", f"for n in range({rows // 30}): print(n * 1.37)")

        def cites() -> None:
            model.script(scripted.say(", ".join(f"{number * 1.37:.1f}" for number in range(100))))

        bench.message(f"Match 100 figures among {rows // 30:,}", folder, "/figures ", cites)
        bench.over_mcp(f"Run {cells} cells", folder)
        bench.keeping(f"a run of {cells} cells", folder, cells)
        bench.batch(folder, cells // 2 + 1)

    for messages in (20, 1000):
        bench.chat(messages)

    path = str(root / "large/orders.csv")
    print("\n| 1,000,000 rows | pandas | Read and measure | With report and plots |\n|---|--:|--:|--:|")
    steps = "from jupyter_orion.profiling import *; m = profile(read_table('orders.csv'))"
    programs = ("import pandas; pandas.read_csv('orders.csv').describe()", steps, f"{steps}; report(m); draw(m)")

    def everything() -> None:
        measured = profiling.profile(profiling.read_table(path))
        profiling.report(measured)
        profiling.draw(measured)

    report(
        "In a warm process",
        lambda: pd.read_csv(path).describe(),
        lambda: profiling.profile(profiling.read_table(path)),
        everything,
    )
    report("As a script", *(partial(bench.in_shell, "large", sys.executable, "-c", program) for program in programs))


with tempfile.TemporaryDirectory() as scratch, scripted.ModelServer() as model, sync_playwright() as playwright:
    served = Path(scratch, "served")
    served.mkdir()
    variables = processes.isolated_environment(Path(scratch, "home"), model.url) | {"JUPYTER_ORION_MODEL": "scripted"}
    os.environ.clear()
    os.environ.update(variables)
    chromium = os.environ.get("JUPYTER_ORION_TEST_CHROMIUM") or shutil.which("chromium")
    with processes.JupyterServer(served, variables) as jupyter:
        print("| Seconds | CLI | HTTP | Panel | Python |\n|---|--:|--:|--:|--:|")
        measure(Bench(jupyter, model, playwright.chromium.launch(executable_path=chromium).new_page(), variables))
