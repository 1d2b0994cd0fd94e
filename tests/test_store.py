"""The store's format, and `clean`."""

import asyncio
import json
import os
import shutil
import sqlite3
import time
from contextlib import aclosing, closing
from pathlib import Path

import nbformat
import pytest
from support.load import fill_store
from support.model_server import say
from support.notebooks import parameters, write_agent
from support.runs import until

from jupyter_orion.errors import StorageError
from jupyter_orion.events import Request, now
from jupyter_orion.runs import cleanup
from jupyter_orion.runs.conversations import load_conversation
from jupyter_orion.store import migrations
from jupyter_orion.store.store import Store
from jupyter_orion.workspace import Workspace

DEFINITION = ".agents/subagents/a.agent.ipynb"
FINGERPRINT = "b23ba2722a7a895ab5756fa56a6159f511e617e774611317d9b52dac7eef1852"


@pytest.fixture
def version_1(tmp_path):
    with closing(sqlite3.connect(tmp_path / "orion.sqlite3")) as connection:
        connection.executescript((Path(__file__).parent / "data/store-v1.sql").read_text())
    return tmp_path


@pytest.mark.parametrize("later", [(), ("ALTER TABLE chats ADD COLUMN pinned INTEGER",)])
async def test_a_version_1_store_opens_whole(version_1, monkeypatch, later):
    monkeypatch.setattr(migrations, "MIGRATIONS", migrations.MIGRATIONS + later)
    async with aclosing(Store(version_1)) as store:
        (chat,) = await store.chats(Path("/project"), 9)
        (run,) = await store.runs_in_chat(chat.id)
        (cell,) = await store.cells(run.run_id, 0, 99)
        thread = await load_conversation(store, run.run_id, lambda _: asyncio.sleep(0, run))
        (usage,) = await store.usage.rows(36_500)
        assert await store.permissions.is_granted(None, "/project")
        assert await store.permissions.is_recorded(f"/project/{DEFINITION}", FINGERPRINT)
    assert (chat.title, run.status, run.summary) == ("The answer", "done", "It is 42.")
    assert (cell.cell.outputs[0]["text"], thread.messages[-1].text, usage.input_tokens) == ("42\n", "It is 42.", 100)
    with closing(sqlite3.connect(version_1 / "orion.sqlite3")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (len(migrations.MIGRATIONS),)


async def test_a_version_1_store_follows_its_workspace_from_then_on(root, tmp_path, open_orion, model):
    write_agent(root, "a")
    with closing(sqlite3.connect(tmp_path / "orion.sqlite3")) as connection:
        connection.executescript(
            (Path(__file__).parent / "data/store-v1.sql").read_text().replace("/project", str(root))
        )
    orion = await open_orion(model="m", data_dir=str(tmp_path))
    (run,) = await orion.store.runs_in_workspace(root, 9)
    renamed = root.rename(tmp_path / "renamed")
    assert await orion.store.permissions.is_granted(None, str(renamed))
    assert await orion.store.permissions.is_recorded(f"{renamed}/{DEFINITION}", FINGERPRINT)
    (notebook := renamed / run.notebook).parent.mkdir(parents=True)
    notebook.write_bytes((Path(__file__).parent / "data/run-v1.ipynb").read_bytes())
    model.script(say("Still 42."))
    assert (await orion.follow_up(run.run_id, "Sure?", yes=True)).status == "done"
    assert [message["role"] for message in model.requests[0].messages] == ["system", "user", "assistant", "user"]


async def test_a_chats_store_grows_with_its_length_and_a_follow_up_still_sees_it(home, assisted, model):
    chat = (await assisted.new_chat("Long")).id
    for turn in range(40):
        model.script(say(f"answer {turn} " + "y" * 2000))
        result = await assisted.ask(f"question {turn}", chat_id=chat)
    assert (home / "data/orion/orion.sqlite3").stat().st_size < 40 * 15_000
    model.script(say("Yes."))
    await assisted.start(Request(text="Sure?", follow_up=result.run_id, chat_id=chat))
    await until(lambda: model.requests)
    assert [model.requests[0].text.count(f'question {turn}"') for turn in (0, 39)] == [1, 1]


@pytest.mark.parametrize("how", ["link", "rename", "copy", "edit"])
async def test_clean_keeps_an_upload_that_is_in_use(root, tmp_path, orion, how):
    write_agent(root, "a", parameters("path = ''"), "1")
    (upload := orion.workspace.new_attachments_folder() / "data.csv").touch()
    result = await orion.run("a", attachments=[upload])
    for path in (upload, upload.parent):
        os.utime(path, (0, 0))
    other = tmp_path / "other"
    if how == "edit":
        nbformat.write(nbformat.read(root / result.notebook, 4), root / result.notebook)
        other = root
    else:
        {
            "link": other.symlink_to,
            "rename": lambda _: root.rename(other),
            "copy": lambda _: shutil.copytree(root, other),
        }[how](root)
    await cleanup.clean(orion.store, Workspace.from_root(other), 0 if how == "edit" else 30, dry_run=False)
    assert (other / upload.relative_to(root)).exists()


async def test_a_migration_that_fails_changes_nothing(version_1, monkeypatch):
    monkeypatch.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, "DROP TABLE chats; DROP TABLE absent"))
    before = (version_1 / "orion.sqlite3").read_bytes()
    async with aclosing(Store(version_1)) as store:
        with pytest.raises(StorageError, match="no such table"):
            await store.chats(Path("/"), 9)
    assert (version_1 / "orion.sqlite3").read_bytes() == before


def test_clean_frees_old_runs_of_this_workspace_and_keeps_usage(root, home, tmp_path, cli):
    fill_store(home / "data/orion", root, 365)

    def as_json(*arguments, **options):
        return json.loads(cli(*arguments, "--json", **options).stdout)

    usage = as_json("usage", "--days", "999")
    assert as_json("clean", cwd=tmp_path)["runs"] == 0
    assert "Would delete 336 runs older than 30 days" in cli("clean", "--dry-run").stdout
    assert as_json("clean")["runs"] == 336
    assert (len(as_json("runs", "-n", "999")["runs"]), as_json("usage", "--days", "999")) == (29, usage)


async def test_clean_deletes_only_what_old_runs_wrote(root, assisted, model, monkeypatch):
    write_agent(root, "a", "open('made.txt', 'w')")
    uploads = [assisted.workspace.new_attachments_folder() / "data.csv" for _ in range(3)]
    for path in (*uploads, root / "mine.csv"):
        path.touch()
    model.script(*[say("Done.")] * 7)
    chat = await assisted.new_chat("Old")
    old = await assisted.ask("/a", chat_id=chat.id, attachments=[uploads[0], "mine.csv"])
    edited, touched, mended = [await assisted.run("a") for _ in range(3)]
    continued = await assisted.run("a", attachments=[uploads[1]])
    nbformat.write(nbformat.read(root / edited.notebook, 4), root / edited.notebook)
    os.utime(root / touched.notebook, (time.time() + 60,) * 2)
    nbformat.write(nbformat.read(root / mended.notebook, 4), root / mended.notebook)
    await assisted.follow_up(mended.run_id, "More")
    (made := uploads[0].with_name("cleaned.csv")).touch()
    (note := (root / old.notebook).with_name("notes.ipynb")).touch()
    monkeypatch.setattr(cleanup, "now", lambda cutoff=now(): cutoff)  # noqa: B008
    await assisted.follow_up(continued.run_id, "More")

    done = await cleanup.clean(assisted.store, assisted.workspace, 0, dry_run=False)
    assert (done.runs, done.notebooks, done.edited) == (5, 1, [edited.notebook, touched.notebook, mended.notebook])
    assert [path.exists() for path in (root / old.notebook, *uploads)] == [False, False, True, True]
    kept = (note, made, "mine.csv", "made.txt", edited.notebook, touched.notebook, continued.notebook)
    assert all((root / path).exists() for path in kept)
    assert len(await assisted.store.runs_in_workspace(root, 9)) == 2
    assert await assisted.store.chats(root, 9) == []


async def test_usage_that_cannot_be_saved_is_reported_and_kept(root, assisted, model):
    write_agent(root, "a")
    model.script(say("One."), say("Two."))
    await assisted.usage()
    with closing(sqlite3.connect(Path(assisted.settings.data_dir, "orion.sqlite3"))) as store:
        store.execute("CREATE TRIGGER full BEFORE INSERT ON usage BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
        assert ["disk is full" in notice for notice in (await assisted.run("a")).notices] == [True]
        store.execute("DROP TRIGGER full")
    await assisted.run("a")
    assert sum(row.input_tokens for row in await assisted.usage()) == 200
