"""What a sandboxed run leaves: its own folder, saved files, output parameters, and undo."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.model_server import call, say
from support.notebooks import parameters, write_agent
from support.runs import answer, settled, start

from jupyter_orion.definitions.catalog import scan
from jupyter_orion.errors import Conflict
from jupyter_orion.notebook import run_folder
from jupyter_orion.runs.cleanup import clean
from jupyter_orion.utils.secret_files import is_data_file

MAKE = call("bash", command="cd $ORION_FILES; echo new > t.csv")


def save(destination, source="t.csv"):
    return call("save_file", source=source, destination=destination)


async def test_a_new_data_file_is_saved_unasked_and_all_else_asks(root, assisted, model, cli):
    (root / "old.csv").write_text("old")
    await assisted.store.permissions.grant(str(root))
    asking = [save(name) for name in ("old.csv", "run.py", "AGENTS.md", ".git/hooks/pre-commit")]
    model.script(
        MAKE, save("out/", "$ORION_FILES/t.csv"), *asking, save("../t.csv"), save("a.csv", "../../x"), say("Done.")
    )
    run_id = await start(assisted, "go")
    assert "This replaces old.csv" in (await answer(assisted, run_id, "once")).text
    for _ in range(3):
        question = await answer(assisted, run_id, "deny")
        assert ("could run as code" in question.text, question.code) == (True, "new\n")
    result = await settled(assisted, run_id)
    assert all(said.startswith("Error") for said in model.requests[-1].results[-5:])
    assert [(file.change, Path(file.path).name) for file in result.files] == [
        ("created", "t.csv"),
        ("replaced", "old.csv"),
        ("in_run_folder", "t.csv"),
    ]
    assert {(root / file.path).read_text() for file in result.files} == {"new\n"}

    (root / "out/t.csv").write_text("mine")
    with pytest.raises(Conflict, match=r"out/t\.csv has changed"):
        await assisted.undo(run_id)
    assert (root / "old.csv").read_text() == "new\n"
    (root / "out/t.csv").write_text("new\n")
    assert cli("undo", run_id).returncode == 0
    assert ((root / "old.csv").read_text(), (root / "out/t.csv").exists()) == ("old", False)


@pytest.mark.parametrize("name", ["a.csv", "out/chart.PNG", "report.md", "metrics.json", "notes.txt", "a.csv.gz"])
def test_data_files(name):
    assert is_data_file(Path(name))


@pytest.mark.parametrize(
    "name",
    [
        *("a.py", "a.ipynb", "a.pth", "a.pkl", "a.html", "Makefile", "matplotlibrc", "pyproject.toml", ".a.csv"),
        *("requirements-dev.txt", "package.json", "agents.md", "CLAUDE.md", "jupyter_server_config.json"),
        *(".agents/a.csv", "venv/lib/a.json", "credentials.json"),
    ],
)
def test_files_that_could_run_or_steer(name):
    assert not is_data_file(Path(name))


async def test_output_parameters_are_written_and_undone(root, orion):
    (root / "t.csv").write_text("old")
    write = "import duckdb; duckdb.sql(f\"copy (select 1 as n) to '{output}'\"); open(f'{out_dir}/a.csv', 'w').close()"
    refused = "import os; print(os.system(f'touch {out_dir}/run.py 2>/dev/null') > 0)"
    write_agent(root, "a", parameters("output = 't.csv'\nout_dir = 'made/here'"), write, refused, sandbox=True)
    result = await orion.run("a")
    assert "True" in result.summary, result.error
    assert (root / "t.csv").read_text() == "n\n1\n"
    assert sorted(file.path for file in result.files) == ["made/here/a.csv", "t.csv"]
    await orion.undo(result.run_id)
    assert ((root / "t.csv").read_text(), list(root.glob("made/here/*"))) == ("old", [])


async def test_a_models_values_need_no_approval_and_open_nothing(root, home, assisted, model):
    (root / ".env").write_text("hush")
    (root / "keep.csv").write_text("mine")
    cells = (
        parameters("path = ''\nquery = ''\noutput = ''"),
        "output and open(output, 'w').write(query)",
        "open(path).read()",
    )
    write_agent(home, "a", *cells, sandbox=True)
    first = call("agent_a", task="x", path=".env", query="'; drop table t; --", output="new.csv")
    model.script(orion=[first, call("agent_a", task="x", output="keep.csv"), say("Done.")], a=[say("Failed.")])
    reader, overwriter = (await assisted.ask("go")).children
    assert "PermissionError" in reader.error
    assert (root / "new.csv").read_text() == "'; drop table t; --"
    assert "replaces keep.csv" in overwriter.error
    assert (root / "keep.csv").read_text() == "mine"


async def test_a_file_of_the_run_is_handed_to_a_collaborator(home, assisted, model):
    write_agent(home, "a", parameters("path = ''"), "print(open(path).read() * 2)", sandbox=True)
    make = call(
        "insert_cell", source="import os; p = os.environ['ORION_FILES'] + '/t.csv'; open(p, 'w').write('ab'); print(p)"
    )
    model.script(
        orion=[make, lambda request: call("agent_a", task="x", path=request.results[0].split()[-1]), say("Done.")],
        a=[say("Read.")],
    )
    await assisted.ask("go")
    assert "abab" in model.requests_of("a")[0].text


@pytest.mark.slow
async def test_a_saved_agent_stays_sandboxed_and_the_notebook_runs_again(root, assisted, model, cli):
    model.script(MAKE, say("Done."))
    result = await assisted.ask("go")
    assert cli("save", result.run_id, "kept").returncode == 0
    assert scan(assisted.workspace).get("kept").options.sandbox
    (made := root / result.files[0].path).unlink()
    subprocess.run(
        [sys.executable, "-m", "jupyter", "execute", root / result.notebook], check=True, capture_output=True
    )
    assert made.read_text() == "new\n"


async def test_no_link_is_followed_out_of_the_runs_folder(root, tmp_path, assisted, model):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "t.csv").write_text("hush")
    model.script(MAKE, say("Done."))
    result = await assisted.ask("go")
    file = root / result.files[0].path
    file.unlink()
    file.symlink_to(elsewhere / "t.csv")
    (file.parent / "folder").symlink_to(elsewhere)
    model.script(
        save("a.csv") + save("b.csv", "folder/t.csv") + call("read_file", path=str(file)),
        call("bash", command="cat $ORION_FILES/t.csv"),
        say("Done."),
    )
    await assisted.follow_up(result.run_id, "save it")
    assert "hush" not in model.requests[-1].text
    assert list(root.glob("*.csv")) == []
    await clean(assisted.store, assisted.workspace, 0, dry_run=False)
    assert (file.parent.exists(), (elsewhere / "t.csv").read_text()) == (False, "hush")


def test_downloading_and_saving_over_http(server, project, model):
    model.script(call("bash", command="""cd "$ORION_FILES"; echo '<script>' > a.html; echo b > b.csv"""), say("Done."))
    result = server.run(text="go", folder=project.name)
    url, (page, table) = f"runs/{result['run_id']}/files", (file["path"] for file in result["files"])
    got = server.request("GET", url, path=page)
    assert (got.text, got.headers["Content-Type"]) == ("<script>\n", "application/octet-stream")
    assert server.request("POST", url, {"destination": "penguins.csv"}, path=table).status_code == 409
    assert server.request("POST", url, {"destination": "../b.csv"}, path=table).status_code == 400
    server.call("POST", url, {"destination": "out/b.csv"}, path=table)
    assert (project / "out/b.csv").read_text() == "b\n"
    (project / table).unlink()
    (project / table).symlink_to(project / "penguins.csv")
    assert [server.request("GET", url, path=path).status_code for path in (table, "penguins.csv")] == [404, 404]


async def test_each_message_keeps_its_own_version_of_a_file(assisted, model, monkeypatch):
    monkeypatch.setattr(run_folder, "_MOST_BYTES_KEPT", 10)
    chat, runs = await assisted.new_chat("Tables"), []
    for text in ("first", "second"):
        model.script(
            call("bash", command=f"cd $ORION_FILES; echo {text} > t.csv; echo {text * 9} > z.csv"), say("Done.")
        )
        runs.append(await assisted.ask("go", chat_id=chat.id))
    kept = [{name: path.read_text() for name, path in run_folder.own_files(run).items()} for run in runs]
    assert kept == [{"t.csv": "first\n"}, {"t.csv": "second\n", "z.csv": "second" * 9 + "\n"}]


async def test_an_output_folder_takes_reports_and_subfolders_but_no_code(root, orion):
    work = """import os, sqlite3, pandas as pd
os.makedirs(f"{output_dir}/figs", exist_ok=True)
for name in ("report.html", "figs/a.svg", "m.pkl", "conftest.py", "figs/AGENTS.md", ".hidden.csv", "../beside.csv"):
    try:
        open(f"{output_dir}/{name}", "w").close()
    except PermissionError:
        print(name, end=" ")
pd.DataFrame({"k": ["a"], "v": [1]}).to_parquet(f"{output_dir}/parts", partition_cols=["k"])
with sqlite3.connect(output_db) as database:
    database.execute("create table t as select 7 as n")
open(draft := os.environ["ORION_FILES"] + "/draft", "w").write("final")
os.replace(draft, f"{output_dir}/t.csv")"""
    write_agent(root, "a", parameters("output_dir = 'results'\noutput_db = 'o.sqlite'"), work, sandbox=True)
    result = await orion.run("a")
    assert (result.error, "conftest.py figs/AGENTS.md .hidden.csv ../beside.csv\n" in result.summary) == (None, True)
    written = {file.path for file in result.files if "parts/k=a/" not in file.path}
    assert written == {"o.sqlite", *(f"results/{name}" for name in ("report.html", "figs/a.svg", "m.pkl", "t.csv"))}
    assert (len(result.files), (root / "results/t.csv").read_text()) == (6, "final")
    assert len(await orion.undo(result.run_id)) == 6


async def test_a_collaborators_file_is_saved_and_a_saved_agent_says_what_it_will_not_do(root, home, assisted, model):
    write_agent(home, "maker", "!echo made > $ORION_FILES/m.csv")
    model.script(
        orion=[MAKE, call("agent_maker", task="Make"), save("out/", "m.csv"), say("Saved.")], maker=[say("Made.")]
    )
    result = await assisted.ask("go")
    assert (root / "out/m.csv").read_text() == "made\n"
    assert "put out/m.csv in the workspace" in (await assisted.authoring.preview(result.run_id)).caveats[0]
