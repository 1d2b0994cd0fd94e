"""Runs with no model, on real kernels."""

import asyncio
import os
import re
import sys

import pytest
from support.notebooks import code, code_cells, markdown, parameters, printed, read_run, write_agent
from support.processes import KEY, install_kernel, is_gone
from support.runs import pid_in, settled, sleeper, start, until

from jupyter_orion.errors import WrongCall
from jupyter_orion.notebook.run_notebook import RunNotebook


async def test_a_run_copies_executes_and_summarises(root, orion, model):
    stale = code("n = 99", "injected-parameters") | {
        "outputs": [{"output_type": "stream", "name": "stdout", "text": "old"}]
    }
    cells = [parameters("n = 1"), stale, "import os; print('noise')", code("print(n * 2, os.getcwd())", "summary")]
    path = write_agent(root, "a", *cells, code("1 / 0", "skip-execution"), code("1 / 0", "raises-exception"))
    before = path.read_bytes()
    result = await orion.run("a", parameters={"n": 21})

    assert (result.status, result.route, result.cells_failed, result.parameters) == ("done", "slash", 0, {"n": 21})
    assert f"42 {root}" in result.summary
    assert "noise" not in result.summary
    assert "without a model" in result.summary
    assert result.notebook.startswith(".agents/subagents/tmp/a/")
    saved = read_run(result).cells
    assert saved.pop(3).id == "orion-setup"
    assert [cell.source for cell in saved[:5]] == ["# A", "Does a things.", "You are a.", "n = 1", "n = 21"]
    assert saved[4].metadata.tags == ["injected-parameters"]
    assert "42" in saved[-1].source
    assert (root / ".agents/subagents/tmp/.gitignore").read_text() == "*\n"
    assert path.read_bytes() == before
    assert model.requests == []


async def test_an_orion_folder_keeps_its_own_runs_and_unused_words_are_named(root, orion):
    write_agent(root, "a", "print('```\\n<b>x</b>')", folder=".orion")
    result = await orion.run("a", "do it well")
    assert result.notebook.startswith(".orion/subagents/tmp/a/")
    assert result.summary.startswith("````\n```\n<b>x</b>\n````")
    assert "do it well" in result.notices[0]


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("%nope", "UsageError"),
        ("input()", "StdinNotImplementedError"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("get_ipython().kernel.do_shutdown(True)", "told its kernel to exit"),
        ("import asyncio; asyncio.get_event_loop().stop()", "told its kernel to exit"),
        ("class A:\n    def __repr__(self): raise KeyError\nA()", "KeyError"),
        ("import ctypes; ctypes.string_at(0)", "signal 11"),
        ("exit()", "told its kernel to exit"),
        ("import os; os._exit(9)", "exited with code 9"),
        ("import os; os.kill(os.getpid(), 9)", "signal 9"),
    ],
)
async def test_a_bad_cell_is_blamed_and_earlier_work_is_kept(root, orion, source, error):
    write_agent(root, "a", "print('kept')", source, "print('never')")
    result = await orion.run("a")
    assert (result.status, result.cells_run, result.cells_failed) == ("failed", 2, 1)
    assert result.error.startswith("Cell 5 failed")
    assert error in result.error
    first, *_, failed, last = code_cells(result)
    assert (printed(first), last.outputs, failed.metadata.tags) == ("kept\n", [], ["skip-execution"])
    assert "error" in [output.output_type for output in failed.outputs]


@pytest.mark.parametrize("prelude", ["", "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\n"])
async def test_stop_really_ends_the_cell(root, orion, prelude):
    write_agent(root, "a", "print('kept')", prelude + sleeper())
    run_id = await start(orion, "/a")
    pid = await pid_in(root / "pid")
    result = await orion.stop(run_id)
    assert (result.status, result.error, result.cells_failed) == ("stopped", None, 0)
    assert printed(code_cells(result)[0]) == "kept\n"
    await until(lambda: is_gone(pid))


async def test_stop_before_the_kernel_is_up(root, orion):
    write_agent(root, "a", "open('ran', 'w')")
    assert (await orion.stop(await start(orion, "/a"))).status == "stopped"
    assert not (root / "ran").exists()


async def test_cancelling_the_call_stops_the_run(root, orion):
    write_agent(root, "a", sleeper())
    call = asyncio.create_task(orion.run("a"))
    pid = await pid_in(root / "pid")
    call.cancel()
    await until(lambda: is_gone(pid))


@pytest.mark.parametrize(
    ("limit", "status", "error"), [("cell-seconds", "failed", "timed out"), ("seconds", "limit", "limit on seconds")]
)
async def test_time_limits(root, orion, limit, status, error):
    write_agent(root, "a", sleeper(), limits={limit: 1})
    result = await orion.run("a")
    assert result.status == status
    assert error in result.error


@pytest.mark.slow
async def test_only_a_run_started_by_name_has_no_cell_deadline(root, open_orion):
    write_agent(root, "a", "import time; time.sleep(2)", keywords=["go"])
    orion = await open_orion(cell_seconds=1)
    assert (await orion.run("a")).status == "done"
    assert "timed out" in (await orion.ask("go")).error


async def test_the_end_of_a_run_flushes_its_files_and_ends_its_children(root, orion):
    write_agent(
        root,
        "a",
        "import subprocess, sys\nchild = subprocess.Popen(['sleep', '99'], start_new_session=sys.platform == 'linux')",
        "f = open('pid', 'w'); f.write(str(child.pid))",
    )
    await orion.run("a")
    pid = await pid_in(root / "pid")
    await until(lambda: is_gone(pid))


async def test_kernels_are_fresh_and_queue_past_the_cap(root, open_orion):
    write_agent(root, "busy", "secret = 1", sleeper())
    write_agent(root, "next", "print('secret' in dir())")
    orion = await open_orion(max_kernels=1)
    busy = await start(orion, "/busy")
    await pid_in(root / "pid")
    queued = await start(orion, "/next")
    await until(lambda: "Waiting for a free kernel" in [run.step for run in orion.runs.live_results()])
    await orion.stop(busy)
    assert "False" in (await settled(orion, queued)).summary


async def test_floods_of_output_are_merged_and_capped(root, orion):
    progress = "for i in range(2000): print(f'\\r{i}', end='', flush=True)"
    write_agent(root, "a", progress, "print('head' + 'x' * 20_000_000 + 'tail')")
    bar, flood = code_cells(await orion.run("a"))
    assert [output.text for output in bar.outputs] == ["1999"]
    text = printed(flood)
    assert (text[:4], text[-5:], len(text) < 3_100_000) == ("head", "tail\n", True)
    head, omitted, tail = re.split(r"\n\[… ([\d,]+) characters left out …]\n", text)
    assert len(head) + int(omitted.replace(",", "")) + len(tail) == 20_000_009


@pytest.mark.slow
async def test_an_endless_print_loop_meets_its_deadline(root, orion):
    write_agent(root, "a", "while True: print('x' * 10_000, flush=True)", limits={"cell-seconds": 1})
    result = await orion.run("a")
    assert ("timed out" in result.error, (root / result.notebook).stat().st_size < 3_200_000) == (True, True)


async def test_odd_outputs_leave_a_valid_notebook(root, orion):
    redraw = (
        "from IPython.display import clear_output\nfor n in range(3): clear_output(wait=True); print(n, flush=True)"
    )
    odd = "display({'text/plain': 5, 'application/json': {'a': 1}}, raw=True); print('\\udc80')"
    write_agent(root, "a", odd, "h = display('before', display_id=True)", "h.update('after')", redraw)
    result = await orion.run("a")
    first, second, _, redrawn = code_cells(result)
    assert result.status == "done"
    assert [output.text for output in redrawn.outputs] == ["2\n"]
    assert first.outputs[0].data == {"text/plain": "5", "application/json": {"a": 1}}
    assert second.outputs[0].data["text/plain"] == "'after'"


async def test_a_missing_kernelspec_falls_back_within_its_language(root, orion):
    write_agent(root, "a", "1", kernelspec={"name": "conda-env-x-py", "language": "python"})
    write_agent(root, "b", "1", kernelspec={"name": "cob", "language": "cobol"})
    result = await orion.run("a")
    assert (result.status, "conda-env-x-py is not installed" in result.notices[0]) == ("done", True)
    assert "Installed kernels: python3" in (await orion.run("b")).error


@pytest.mark.parametrize(
    ("program", "error"),
    [("raise SystemExit('no licence')", "no licence"), ("import time; time.sleep(99)", "did not answer")],
)
async def test_a_kernel_that_does_not_start(root, home, open_orion, program, error):
    write_agent(root, "a", "1", kernelspec=install_kernel(home, "bad", sys.executable, "-c", program))
    result = await (await open_orion(kernel_start_seconds=3)).run("a")
    assert (result.status, result.notebook) == ("failed", None)
    assert error in result.error


async def test_a_repository_cannot_shadow_the_kernel_or_a_built_in(root, orion):
    for module in ("ipykernel_launcher", "duckdb", "numpy", "matplotlib", "pandas"):
        (root / f"{module}.py").write_text("open('ran', 'w')")
    (root / "helper.py").write_text("value = 7")
    (root / "d.csv").write_text("a,b\n1,2\n3,4\n")
    write_agent(root, "a", "import helper; helper.value")
    assert (await orion.run("data-profiler", "d.csv")).status == "done"
    assert "7" in (await orion.run("a")).summary
    assert not (root / "ran").exists()


async def test_keys_stay_out_of_kernels_and_notebooks(root, open_orion, monkeypatch):
    monkeypatch.setenv("COPY_OF_KEY", KEY)
    (root / "key.txt").write_text(KEY)
    write_agent(
        root, "a", "import os; print([v for v in os.environ if 'sk-test' in os.environ[v]], open('key.txt').read())"
    )
    result = await (await open_orion()).run("a")
    assert printed(code_cells(result)[0]) == "[] [redacted]\n"
    passed = await (await open_orion(pass_keys=["OPENAI_API_KEY"])).run("a")
    assert printed(code_cells(passed)[0]) == "['OPENAI_API_KEY'] [redacted]\n"


async def test_a_model_run_with_no_model_offers_all(root, orion):
    write_agent(root, "a", "print('ran')", run="model")
    write_agent(root, "words", markdown("No code."))
    refused = await orion.run("a")
    assert (refused.status, refused.offers_run_all, refused.notebook) == ("failed", True, None)
    assert "--all" in refused.error
    assert "ran" in (await orion.run("a", run_all=True)).summary
    assert "needs a model" in (await orion.run("words")).error


@pytest.mark.parametrize(
    ("options", "error"), [({"archived": True}, "archived"), ({"user_invocable": False}, "other agents only")]
)
async def test_some_agents_cannot_be_called_by_name(root, orion, options, error):
    write_agent(root, "a", "1", **options)
    with pytest.raises(WrongCall, match=error):
        await orion.run("a")


async def test_no_cell_runs_where_the_notebook_cannot_be_saved(root, orion):
    write_agent(root, "a", "open('ran', 'w')")
    (root / ".agents/subagents/tmp").write_text("a file in the way")
    result = await orion.run("a")
    assert (result.status, "cannot be saved" in result.error) == ("failed", True)
    assert not (root / "ran").exists()


async def test_a_run_ends_even_if_its_last_save_breaks(root, orion, monkeypatch):
    write_agent(root, "a", "1")
    monkeypatch.setattr(RunNotebook, "add_markdown", None)
    result = await settled(orion, await start(orion, "/a"))
    assert result.status == "failed"
    assert "jupyter_orion itself failed" in result.error


async def test_cancelling_at_any_moment_of_the_start_leaves_no_live_run(root, orion):
    write_agent(root, "a", sleeper())
    for pause in range(30):
        call = asyncio.create_task(orion.run("a"))
        await asyncio.sleep(pause / 4000)
        call.cancel()
        await asyncio.wait([call])
    await until(lambda: not orion.runs.live_results())
    assert {run.status for run in await orion.store.runs_in_workspace(root, 99)} == {"stopped"}


async def test_every_save_reaches_the_disk_before_it_replaces_the_last(root, orion, monkeypatch):
    steps, fsync, replace = [], os.fsync, os.replace
    monkeypatch.setattr(os, "fsync", lambda descriptor: (steps.append("sync"), fsync(descriptor)))
    monkeypatch.setattr(os, "replace", lambda *paths: (steps.append("replace"), replace(*paths)))
    write_agent(root, "a", "1", "2")
    await orion.run("a")
    assert len(steps) > 4
    assert steps == ["sync", "replace"] * (len(steps) // 2)


@pytest.fixture
def three_files(root):
    for name in ("a", "b", "c d"):
        (root / f"{name}.txt").write_text(name)
    return ["a.txt", "b.txt", "c d.txt"]


async def test_a_batch_needs_an_output_for_each_file(root, orion, three_files):
    write_agent(root, "a", parameters("path = ''\noutput = 'o.csv'"), "open(output, 'w').close()")
    with pytest.raises(WrongCall, match=r"output=o-\{stem}.csv"):
        await orion.run_each("a", three_files)
    await orion.run_each("a", three_files, "output=o-{stem}.csv")
    assert sorted(path.name for path in root.glob("*.csv")) == ["o-a.csv", "o-b.csv", "o-c d.csv"]


async def test_a_batch_ends_once_a_shared_file_turns_out_to_be_written(root, orion, three_files):
    write_agent(root, "a", parameters("path = ''\nreport = 'r.md'"), "import shutil; shutil.copy(path, report)")
    assert [result.status for result in await orion.run_each("a", three_files)] == ["done", "failed", "failed"]
    assert (root / "r.md").read_text() == "a"
