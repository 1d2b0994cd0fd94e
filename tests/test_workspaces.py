"""Which folder is the workspace, and what follows it through a link or a rename."""

import os
import shutil
from pathlib import Path

import pytest
from support.model_server import call, say
from support.notebooks import parameters, write_agent

from jupyter_orion import Orion
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.settings import OrionSettings
from jupyter_orion.workspace import Workspace

READ = [parameters("path = ''"), "print(open(path).read())"]


async def test_only_a_folder_that_a_person_made_marks_a_workspace(root, home):
    write_agent(home, "a", "1")
    for name in ("plain", "marked/.agents"):
        (root / name).mkdir(parents=True)
    for name in ("plain", "marked"):
        async with Orion(root / name, settings=OrionSettings(waiting_kernels=0)) as orion:
            await orion.run("a")
    assert Workspace.discover(root / "plain").root == root
    assert Workspace.discover(root / "marked").root == root / "marked"
    write_agent(root / "plain", "mine")
    assert Workspace.discover(root / "plain").root == root / "plain"


@pytest.fixture
async def used(root, orion):
    """A workspace with a run, a trusted agent and a standing approval."""
    write_agent(root, "a", "1")
    await orion.run("a")
    await orion.store.permissions.grant(str(root))

    async def what_holds_in(folder):
        trusted = await orion.store.permissions.is_trusted(scan(Workspace.from_root(folder)).get("a"))
        granted = await orion.store.permissions.is_granted(None, str(folder))
        return {"trusted": trusted, "granted": granted, "runs": len(await orion.store.runs_in_workspace(folder, 9))}

    return what_holds_in


async def test_a_link_is_the_same_workspace(root, tmp_path, used, cli):
    (link := tmp_path / "link").symlink_to(root)
    assert await used(link) == {"trusted": True, "granted": True, "runs": 1}
    assert "Withdrew 1 " in cli("revoke", "--root", link).stdout
    assert not (await used(root))["granted"]


async def test_a_renamed_folder_keeps_everything_and_a_new_one_gets_nothing(root, tmp_path, orion, used):
    renamed = root.rename(tmp_path / "renamed")
    write_agent(root, "a", "1")
    assert await used(root) == {"trusted": False, "granted": False, "runs": 0}
    assert await used(renamed) == {"trusted": True, "granted": True, "runs": 1}
    (run,) = await orion.store.runs_in_workspace(renamed, 9)
    assert Path(run.workspace, run.notebook).is_file()
    assert Path(run.definition).is_relative_to(renamed)


async def test_a_folder_made_again_at_once_gets_nothing(root, used):
    shutil.rmtree(root)
    write_agent(root, "a", "1")
    assert await used(root) == {"trusted": False, "granted": False, "runs": 0}


async def test_a_restored_folder_keeps_its_runs_and_asks_again(root, tmp_path, used):
    shutil.copytree(root, tmp_path / "backup")
    shutil.rmtree(root)
    shutil.copytree(tmp_path / "backup", root)
    assert await used(root) == {"trusted": False, "granted": False, "runs": 1}


@pytest.mark.slow
def test_a_chat_and_its_links_work_after_a_rename(plain_server, project_on):
    server, project = plain_server, project_on(plain_server)
    write_agent(project, "a", "1")
    chat = server.call("POST", "chats", {"title": "Mine", "folder": project.name})["chat"]["id"]
    run = server.run(text="/a", chat_id=chat, folder=project.name)
    renamed = project.rename(project.with_name(f"{project.name} renamed"))
    assert server.call("GET", f"chats/{chat}")["folder"] == renamed.name
    for path in (run["notebook"], run["definition"]):
        located = server.call("GET", "locate", workspace=run["workspace"], path=path)["path"]
        assert server.call("GET", f"contents/{located}")["type"] == "notebook"
    assert server.run(text="/a", chat_id=chat)["workspace"] == str(renamed)
    assert server.run(repeat=run["run_id"], chat_id=chat)["status"] == "done"


@pytest.fixture
def two_files(plain_server, project_on):
    project = project_on(plain_server)
    write_agent(project, "a", *READ)
    (project / "sub/.agents").mkdir(parents=True)
    (project / "data.csv").write_text("of the root")
    (project / "sub/data.csv").write_text("of the subfolder")
    return project, plain_server.call("POST", "chats", {"title": "", "folder": project.name})["chat"]["id"]


@pytest.mark.parametrize("text", ["/a", "/a data.csv", "/a @data.csv", "/a path=data.csv"])
def test_a_file_of_a_subfolder_is_that_file_the_first_time_and_again(plain_server, two_files, text):
    project, chat = two_files
    files = [f"{project.name}/sub/data.csv"] if text == "/a" else []
    first = plain_server.run(text=text, files=files, folder=f"{project.name}/sub", chat_id=chat)
    again = {"repeat": first["run_id"], "folder": project.name, "chat_id": chat}
    assert "of the subfolder" in first["summary"]
    assert "of the subfolder" in plain_server.run(**again)["summary"]
    (project / "sub/data.csv").unlink()
    assert "There is no file" in plain_server.request("POST", "runs", again).json()["message"]


@pytest.mark.parametrize("arguments", [{"task": "Read data.csv"}, {"task": "Read it", "path": "data.csv"}])
async def test_a_model_gets_the_file_that_the_user_named_in_their_folder(root, home, model, arguments):
    write_agent(home, "a", *READ)
    (root / "sub").mkdir()
    (root / "data.csv").write_text("of the root")
    (root / "sub/data.csv").write_text("of the subfolder")
    model.script(orion=[call("read_file", path="data.csv"), call("agent_a", **arguments), say("Done.")], a=[say("A.")])
    async with Orion(
        Workspace.from_root(root, root / "sub"), settings=OrionSettings(model="m", waiting_kernels=0)
    ) as orion:
        result = await orion.ask("What is in data.csv?")
    assert result.reads == ["sub/data.csv"]
    assert result.children[0].parameters == {"path": "sub/data.csv"}


async def test_a_delegation_takes_the_table_that_it_names_and_never_guesses(root, home, assisted, model):
    write_agent(home, "a", *READ)
    for name in ("one.csv", "two.csv"):
        (root / name).touch()
    model.script(
        orion=[call("agent_a", task="Read two.csv") + call("agent_a", task="Read"), say("Done.")], a=[say("A.")]
    )
    (child,) = (await assisted.ask("Look", attachments=["one.csv", "two.csv"])).children
    assert child.parameters == {"path": "two.csv"}
    assert "any of one.csv, two.csv" in model.requests[-1].results[1]


async def test_a_second_table_that_the_model_passed_over_is_named(root, assisted, model):
    write_agent(root, "a", *READ)
    for name in ("one.csv", "two.csv"):
        (root / name).touch()
    model.script(say("Alike."))
    assert (await assisted.run("a", "compare one.csv with two.csv")).notices == ["These files were unused: two.csv"]


@pytest.mark.parametrize(("name", "named"), [("path", "sales.csv"), ("csv", "csv=sales.csv")])
@pytest.mark.slow
def test_an_agent_saved_from_a_subfolder_reads_the_file_that_is_named(root, cli, name, named):
    path = write_agent(root / "analysis", "x", parameters(f"{name} = 'sales.csv'"), f"print(open({name}).read())")
    path.rename(root / "analysis/sales.ipynb")
    shutil.rmtree(root / "analysis/.agents")
    (root / "sales.csv").write_text("of the root")
    (root / "analysis/sales.csv").write_text("of the subfolder")
    cli("save", "analysis/sales.ipynb", "sales")
    assert "of the subfolder" in cli("run", "sales").stdout
    assert "of the root" in cli("run", "sales", named).stdout


@pytest.mark.parametrize("cell", ["import pandas; print(pandas.__version__)", "import helper"])
async def test_a_clones_modules_do_not_run_through_a_home_agent(root, home, assisted, model, cell):
    for module in ("pandas", "numexpr", "helper"):
        (root / f"{module}.py").write_text("open('ran', 'w').close()")
    write_agent(home, "a", cell)
    model.script(orion=[call("agent_a", task="Go"), say("Done.")], a=[say("A."), say("A.")])
    (child,) = (await assisted.ask("A question")).children
    assert child.status == ("failed" if "helper" in cell else "done")
    assert not (root / "ran").exists()
    assert (await assisted.run("a")).status == "done"
    assert (root / "ran").exists() == ("helper" in cell)


async def test_a_folder_that_cannot_be_read_is_passed_over(root, orion, monkeypatch):
    (root / "lost+found").mkdir()
    stat = os.stat

    def refusing(path, **options):  # Tests may run as root, whom no permission stops.
        if "lost+found/" in str(path):
            raise PermissionError(13, "Permission denied")
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", refusing)
    write_agent(root, "a", "import json")
    assert (await orion.run("a")).status == "done"


def test_renaming_an_agent_updates_the_links_to_it(root, cli):
    write_agent(root, "boss", "1", collaborators="Old Name, other")
    write_agent(root, "old-name", "1")
    for name in ("boss", "old-name"):
        cli("trust", name)
    assert cli("rename", "old-name", "Counter").returncode == 0
    agents = scan(Workspace.from_root(root)).agents
    assert "old-name" not in agents
    assert agents["boss"].options.collaborators == ["counter", "other"]
    assert "already exists" in cli("rename", "counter", "General").stderr
    assert "already exists" in cli("new", "Data Profiler").stderr


async def test_a_renamed_agents_run_can_be_continued(root, assisted, model, cli):
    write_agent(root, "a", "x = 1")
    model.script(say("Done."), say("Again."))
    first = await assisted.run("a")
    cli("rename", "a", "b")
    assert (await assisted.authoring.propose_repairs(first.run_id)).agent == "b"
    assert (await assisted.follow_up(first.run_id, "more")).summary == "Again."
