"""Each side of the sandbox's policy, on files, sockets and processes that the tests make."""

import asyncio
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from support.environments import make_venv
from support.model_server import call, say
from support.notebooks import code_cells, printed, write_agent
from support.processes import is_gone
from support.runs import answer, settled, start, until
from support.sandbox import cap_landlock, check_policy

from jupyter_orion.sandbox import rules, support


async def run_code(orion, model, *sources, **options):
    """Have the parent run cells, with nobody there to approve them. Returns the result, and what the model read."""
    model.script(*(call("insert_cell", source=source) for source in sources), say("Done."))
    result = await orion.ask("go", **options)
    return result, model.requests[-1].results[-len(sources) :]


@pytest.mark.parametrize(
    ("version", "is_forked"),
    [(None, True), (None, False), (1, True), *(pytest.param(n, True, marks=pytest.mark.slow) for n in (2, 3, 4, 5, 6))],
)
async def test_the_policy(tmp_path, monkeypatch, version, is_forked):
    cap_landlock(monkeypatch.setattr, version)
    assert await check_policy(tmp_path, fork_kernels=is_forked) == {}


@pytest.mark.slow
def test_the_policy_for_the_other_kind_of_user(tmp_path):
    """As root, it is tried again as an ordinary user, who may read this checkout wherever that is."""
    if os.geteuid():
        pytest.skip("The other tests have run as an ordinary user.")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 65534, 65534)
        ordinary = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        may_read = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
        command = [*ordinary, *may_read, sys.executable, "-m", "support.sandbox", folder]
        variables = {"PATH": os.environ["PATH"], "HOME": f"{folder}/home", "PYTHONDONTWRITEBYTECODE": "1"}
        assert subprocess.check_output(command, cwd=Path(__file__).parent, env=variables, text=True) == "{}\n"


ORDINARY = {
    "import pandas as pd; df = pd.read_csv('data/t.csv'); print(df.n.sum())": "6",
    "import polars as pl; print(pl.scan_csv('data/*.csv').collect().height)": "3",
    "import duckdb; print(duckdb.sql(\"select max(n) from '**/*.csv'\").fetchall())": "[(3,)]",
    "import matplotlib.pyplot as plt, os; plt.plot([1]); plt.savefig(os.environ['ORION_FILES'] + '/c.png')": "[image]",
    "!ls data | grep csv": "t.csv",
    "%%bash\ncat data/t.csv | wc -l; cp -p data/t.csv $ORION_FILES; touch $TMPDIR/x; diff <(echo a) <(echo a)": "4",
    "import shutil, tempfile; print(len(open(shutil.copy2('data/t.csv', tempfile.mkdtemp())).read()))": "8",
    "import multiprocessing as mp\nwith mp.Pool(2) as pool: print(pool.map(abs, [-1, -2]))": "[1, 2]",
    "child = mp.Process(target=print, args=['from a', 'child'], kwargs={'flush': True}); child.start(); child.join()"
    "; import time; time.sleep(0.3)": "from a child",
    "child = mp.get_context('fork').Process(target=print, args=['forked'], kwargs={'flush': True}); child.start()"
    "; child.join(); time.sleep(0.3)": "forked",
    "with mp.Manager() as manager: print(list(manager.list([7])))": "[7]",
    "import joblib, numpy; print(joblib.Parallel(2)(joblib.delayed(len)(numpy.ones(10**6)) for _ in 'a'))": "[1000000]",
    "import sqlite3; print(*sqlite3.connect('data/t.db').execute('select * from t'))": "(5,)",
    "spilling = duckdb.connect(config={'memory_limit': '40MB', 'threads': 1})\n"
    "spilling.sql('create table x as select hash(i) h from range(8000000) t(i)')\n"
    "print(spilling.sql('select count(h) from x').fetchall(), os.path.isdir('.tmp'))": "[(8000000,)] True",
    "import psutil; print(psutil.Process().memory_info().rss > 0)": "True",
    "import helpers, only_here, editable; print(helpers.X, editable.X)": "1 2",
}


@pytest.mark.slow
async def test_ordinary_work_does_not_notice(root, tmp_path, open_orion, model, monkeypatch):
    assisted = await open_orion(model="scripted", keep_kernel_seconds=0)
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # With it, ipykernel does not capture what child processes print.
    (root / "data").mkdir()
    (root / "data/t.csv").write_text("n\n1\n2\n3\n")
    with closing(sqlite3.connect(root / "data/t.db")) as database:
        database.executescript("create table t (n); insert into t values (5)")
    (root / "helpers.py").write_text("X = 1")
    (source := tmp_path / "library/src").mkdir(parents=True)
    (source / "editable.py").write_text("X = 2")
    await assisted.choose_kernel(make_venv(root / ".venv"))
    next(root.glob(".venv/lib/*/site-packages")).joinpath("editable.pth").write_text(str(source))
    result, said = await run_code(assisted, model, *ORDINARY)
    outputs = [text.partition("Output:\n")[2] for text in said]
    assert dict(zip(ORDINARY, outputs, strict=True)) == ORDINARY
    assert (result.sandbox, result.notices) == (True, [])
    await until(lambda: not (root / ".tmp").exists())
    assert [Path(file.path).name for file in result.files] == ["c.png", "t.csv"]
    assert (
        "PermissionError" in (await run_code(assisted, model, "import only_here; open(only_here.__file__, 'a')"))[1][0]
    )


async def test_a_waiting_kernel_reads_later_files_and_attachments_and_keeps_its_folder(
    root, tmp_path, open_orion, model
):
    orion = await open_orion(model="m", waiting_kernels=1)
    await orion.warm("general")
    assert list((root / ".agents").iterdir()) == []
    chat = (await orion.new_chat("")).id
    first, _ = await run_code(orion, model, "import os; x = 1", chat_id=chat)
    assert list((root / first.notebook).parent.glob("*.files")) == []
    (root / "later.txt").write_text("later")
    (root / "secrets.yaml").write_text("hush")
    (attached := tmp_path / ".attached").write_text("attached")
    write = "print(x, open('later.txt').read(), file=open(os.environ['ORION_FILES'] + '/a.txt', 'w'))"
    sources = write, f"open({str(attached)!r}).read()", "open('secrets.yaml').read()"
    second, said = await run_code(orion, model, *sources, chat_id=chat, attachments=[attached])
    assert (root / second.files[0].path).read_text() == "1 later\n"
    assert said[1].endswith("'attached'")
    assert "PermissionError" in said[2]
    assert "save_file" in said[2]

    model.script(call("restart_notebook"), call("bash", command="cd $ORION_FILES; cp a.txt b.txt"), say("Done."))
    third = await orion.ask("again", chat_id=chat)
    assert [Path(file.path).name for file in third.files] == ["b.txt"]


async def test_a_link_to_a_folder_elsewhere_asks_once(root, tmp_path, assisted, model, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "t.csv").write_text("mine")
    (elsewhere / ".env").write_text("hush")
    (root / "data").symlink_to(elsewhere)
    (root / "notes.txt").symlink_to(elsewhere / ".env")
    read = "import glob; print([open(name).read() for name in glob.glob('data/*')])"
    denied, said = await run_code(assisted, model, read)
    assert said[0].endswith("[]")
    assert "reading there was not allowed" in denied.notices[0]

    model.script(call("insert_cell", source=read), say("Done."))
    question = await answer(assisted, run_id := await start(assisted, "go"), "once")
    assert question.text.startswith(f"data is a link to {elsewhere}")
    assert printed(code_cells(await settled(assisted, run_id))[0]) == "['mine']\n"

    def answered_at_once(*arguments, start=asyncio.run_coroutine_threadsafe):
        (question := start(*arguments)).result()
        return question

    monkeypatch.setattr(asyncio, "run_coroutine_threadsafe", answered_at_once)
    _, said = await run_code(
        assisted, model, read, "open('data/.env')", "open('notes.txt')", "open('data/new.csv', 'w')"
    )
    assert said[0].endswith("['mine']")
    assert all("PermissionError" in text for text in said[1:])


async def test_who_is_sandboxed(root, home, open_orion, model, penguins_csv):
    orion = await open_orion(model="m")
    write_agent(home, "prompt")
    write_agent(home, "authors", "1")
    write_agent(home, "asks", "1", sandbox=True)
    for name, expected in {"prompt": True, "authors": False, "asks": True, "general": True}.items():
        model.script(call("insert_cell", source="2"), say("Done."))
        result = await orion.run(name)
        assert (result.sandbox, "was denied" in str(result.notices)) == (expected, not expected), name
    model.script(say("Done."))
    assert (await orion.run("data-profiler", parameters={"path": str(penguins_csv)})).sandbox

    for result, _ in (
        await run_code(orion, model, "1", full_access=True),
        await run_code(await open_orion(model="m", sandbox=False), model, "1"),
    ):
        assert (result.sandbox, result.cells_run) == (False, 0)
    assert (await run_code(orion, model, "1", yes=True))[0].sandbox


async def test_switching_to_full_access_and_back_changes_the_kernel(root, assisted, model):
    chat = (await assisted.new_chat("")).id
    for name, full_access in (("a", False), ("b", True), ("c", False)):
        await run_code(assisted, model, f"open({name!r}, 'w')", chat_id=chat, full_access=full_access, yes=True)
    assert [path.name for path in root.glob("?")] == ["b"]


@pytest.mark.parametrize("fault", ["rules that allow all", "no Landlock"])
async def test_when_the_probe_fails_the_run_asks_and_says_why(root, assisted, model, monkeypatch, fault):
    if fault == "no Landlock":
        monkeypatch.setattr("landlockpy.supported", lambda: False)
        monkeypatch.setattr("jupyter_orion.kernels.pool.why_unsupported", support.why_unsupported.__wrapped__)
    else:
        monkeypatch.setattr(rules, "read_only_paths", lambda *_: ["/"])
    reason = await assisted.why_no_sandbox()
    assert re.match("Landlock is missing|a read that should be refused was not", reason)
    result, _ = await run_code(assisted, model, "open('ran', 'w')")
    assert (result.sandbox, result.cells_run) == (False, 0)
    assert reason in result.notices[0]
    assert (await run_code(assisted, model, "open('ran', 'w')", yes=True))[0].status == "done"
    assert (root / "ran").exists()
    write_agent(root, "saved", "open('saved-ran', 'w')", sandbox=True)
    assert reason in (await assisted.run("saved")).error
    assert not (root / "saved-ran").exists()


async def test_outside_the_sandbox_always_asks(root, assisted, model):
    await assisted.store.permissions.grant(str(root))
    outside = call("bash", command="echo fetched > got.txt", outside_sandbox=True)
    model.script(
        call("insert_cell", source="x = 1"),
        outside,
        call("insert_cell", source="x, open('got.txt').read()"),
        say("Done."),
    )
    question = await answer(assisted, run_id := await start(assisted, "go"), "chat")
    result = await settled(assisted, run_id)
    assert "outside the sandbox" in question.text
    assert model.requests[-1].results[-1].endswith("(1, 'fetched\\n')")

    (root / "got.txt").unlink()
    model.script(call("execute_cell", cells=[code_cells(result)[1].id]), outside, say("Done."))
    await assisted.follow_up(run_id, "again")
    assert not (root / "got.txt").exists()


async def test_the_limits_are_named_and_nothing_outlives_the_kernel(open_orion, model):
    orion = await open_orion(model="m", sandbox_memory_mb=600, sandbox_processes=6)
    sleepers = "from subprocess import *\nfor _ in range(20): print(Popen(['sleep', '60'], process_group=0).pid)"
    shared = "import mmap, time; m = mmap.mmap(-1, 700 * 2**20); m[::4096] = b'x' * (len(m) // 4096); time.sleep(20)"
    result, said = await run_code(orion, model, "bytearray(2 * 2**30)", sleepers, shared)
    assert all("limit of 600 MB of memory (the setting sandbox_memory_mb)" in said[n] for n in (0, 2))
    assert "limit of 6 processes" in said[1]
    assert len(result.notices) >= 2
    pids = re.findall(r"(?m)^\d+$", said[1])
    assert len(pids) == 6
    await until(lambda: all(is_gone(int(pid)) for pid in pids))


def test_doctor_reports_the_sandbox(cli):
    assert "sandbox: On." in cli("doctor").stdout


async def test_an_allowed_link_serves_the_file_tools_until_it_is_revoked(root, tmp_path, assisted, model):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "t.csv").write_text("far away")
    (elsewhere / ".env").write_text("hidden")
    (root / "data").symlink_to(elsewhere)
    chat, read = await assisted.new_chat("Links"), call("insert_cell", source="print(open('data/t.csv').read())")
    tools = call("list_files", path="data") + call("read_file", path="data/t.csv") + call("read_file", path="data/.env")
    model.script(read, tools, say("Read."))
    await answer(assisted, run_id := await start(assisted, "go", chat_id=chat.id), "once")
    await settled(assisted, run_id)
    listing, text, hidden = model.requests[-1].results[-3:]
    assert (listing, text, hidden[:5]) == ("data/t.csv (8 bytes)", "far away", "Error")

    await assisted.store.permissions.revoke(str(root))
    model.script(read + tools, say("Refused."))
    await assisted.ask("again", chat_id=chat.id)
    assert not any("far away" in said for said in model.requests[-1].results[-4:])
