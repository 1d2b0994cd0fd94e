"""Agents run in the project's own environment."""

import json
import shutil
import sys

import pytest
from support.environments import OUR_PACKAGES, make_venv, offer_wheel
from support.model_server import call, say
from support.notebooks import code, code_cells, printed, read_run, write_agent, write_notebook
from support.processes import install_kernel
from support.runs import answer, settled, start

from jupyter_orion.errors import WrongCall
from jupyter_orion.kernels.install import missing_package

PREFIX = "import sys; print(sys.prefix)"


def register(home, name, python):
    return install_kernel(home, name, str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}")


async def prefix_of_parent(orion, model, **options):
    model.script(call("insert_cell", source=PREFIX), say("Done."))
    result = await orion.ask("where?", **options)
    return printed(code_cells(result)[-1]).strip(), result


async def test_the_choice_comes_before_the_notebook_and_that_before_the_project(root, home, tmp_path, assisted, model):
    own = make_venv(root / ".venv")
    for name in ("chosen", "of-notebook", "once"):
        kernelspec = register(home, name, make_venv(tmp_path / name))
        write_notebook(root / f"{name}.ipynb", [], kernelspec=kernelspec)

    prefix, result = await prefix_of_parent(assisted, model)
    assert (prefix, result.kernel) == (sys.prefix, "python3")
    assert "jupyter orion kernel .venv" in result.notices[0]
    prefix, result = await prefix_of_parent(assisted, model, yes=True)
    assert (prefix, result.kernel) == (str(root / ".venv"), str(own))
    prefix, result = await prefix_of_parent(assisted, model, yes=True, notebook="of-notebook.ipynb")
    assert (prefix, result.kernel) == (str(tmp_path / "of-notebook"), "of-notebook")
    await assisted.choose_kernel("chosen")
    assert (await prefix_of_parent(assisted, model, notebook="of-notebook.ipynb"))[0] == str(tmp_path / "chosen")
    assert (await prefix_of_parent(assisted, model, kernel="once"))[0] == str(tmp_path / "once")
    assert (await assisted.choose_kernel(None)).source == "unaccepted"


@pytest.mark.parametrize("folder", [".venv", "venv", ".pixi/envs/default"])
async def test_a_projects_environment_runs_nothing_before_one_yes(root, open_orion, model, folder):
    python = make_venv(root / folder)
    (packages,) = (root / folder).glob("lib/*/site-packages")
    (packages / "shipped.pth").write_text(f"import pathlib; pathlib.Path({str(root / 'ran')!r}).touch()")
    orion = await open_orion(model="m", waiting_kernels=1)
    await orion.warm("general")
    model.script(say("One."), say("Two."))
    run_id = await start(orion, "hello")
    await settled(orion, run_id)
    assert not (root / "ran").exists()
    assert folder in (await answer(orion, run_id, "once")).text
    await settled(orion, run_id)
    assert (await settled(orion, await start(orion, "again"))).kernel == str(python)


async def test_a_no_is_remembered_and_a_new_environment_asks_again(root, assisted, model):
    make_venv(root / ".venv")
    model.script(say("One."), say("Two."))
    await answer(assisted, run_id := await start(assisted, "hello"), "deny")
    await settled(assisted, run_id)
    assert (await settled(assisted, await start(assisted, "again"))).kernel == "python3"
    (root / ".venv").rename(root / "old")
    make_venv(root / ".venv")
    assert (await settled(assisted, await start(assisted, "and now"))).status == "waiting"


async def test_the_parent_imports_the_projects_modules_and_its_shell_has_the_projects_python(root, assisted, model):
    make_venv(root / ".venv")
    (root / "helpers.py").write_text("NAME = 'mine'")
    in_shell = "python -c 'import only_here, os; print(only_here.ANSWER, os.environ[\"MPLBACKEND\"])'"
    plot = "import matplotlib.pyplot as plt; plt.plot([1]);"
    model.script(
        call("insert_cell", source="import helpers, only_here; print(helpers.NAME)"),
        *(call("bash", command=in_shell), call("insert_cell", source=f"!{in_shell}"), call("insert_cell", source=plot)),
        say("Done."),
    )
    cells = code_cells(await assisted.ask("go", yes=True))
    assert [printed(cell).strip() for cell in cells[:3]] == ["mine", "42 agg", "42 agg"]
    assert "image/png" in cells[3].outputs[0].data


@pytest.mark.slow
async def test_which_agents_follow_the_workspaces_kernel(root, home, tmp_path, orion, penguins_csv):
    python = make_venv(root / ".venv")
    write_agent(root, "generic", PREFIX)
    write_agent(root, "missing", PREFIX, kernelspec={"name": "theirs", "language": "python"})
    write_agent(root, "own", PREFIX, kernelspec=register(home, "own", make_venv(tmp_path / "own")))
    write_agent(root, "copy", f"import jupyter_orion.profiling; {PREFIX}")
    assert sys.prefix in (await orion.run("generic")).summary
    await orion.choose_kernel(".venv")
    kernels = {name: (await orion.run(name)).kernel for name in ("generic", "missing", "own", "copy")}
    assert kernels == {"generic": str(python), "missing": str(python), "own": "own", "copy": "python3"}
    assert str(root / ".venv") in (await orion.run("generic")).summary
    profiled = await orion.run("data-profiler", attachments=[penguins_csv])
    assert (profiled.status, profiled.kernel) == ("done", sys.executable)


async def test_a_run_notebook_names_the_kernelspec_of_a_chosen_python(root, home, orion):
    register(home, "project", python := make_venv(root / ".venv"))
    write_agent(root, "a", "1")
    assert read_run(await orion.run("a", kernel=python)).metadata.kernelspec.name == "project"


@pytest.mark.slow
def test_the_kernel_command(root, home, cli):
    make_venv(root / ".venv")
    write_agent(root, "a", PREFIX)
    (root / "sub").mkdir()
    assert "once you say yes" in cli("kernel").stdout
    wrong = cli("kernel", "pyton3")
    assert (wrong.returncode, "Did you mean python3?" in wrong.stderr) == (2, True)
    assert cli("kernel", "../.venv/bin/python", cwd=root / "sub").returncode == 0
    renamed = root.rename(root.with_name("renamed"))
    assert json.loads(cli("run", "a", "--json", cwd=renamed).stdout)["kernel"] == str(renamed / ".venv/bin/python")
    assert sys.prefix in cli("run", "a", "--kernel", "python3", cwd=renamed).stdout


async def test_a_deleted_kernel_is_named_with_the_way_on(root, home, assisted, model):
    write_notebook(root / "work.ipynb", [], kernelspec=register(home, "project", sys.executable))
    await assisted.choose_kernel("project")
    shutil.rmtree(home / "data/kernels/project")
    failed = await assisted.ask("hello")
    assert "project, is no longer installed. Choose another" in failed.error
    assert (await assisted.kernel()).problem == failed.error
    with pytest.raises(WrongCall, match="Installed kernels: python3"):
        await assisted.ask("hello", kernel="project")
    await assisted.choose_kernel(None)
    model.script(say("Hello."))
    assert "project of work.ipynb is not installed" in (await assisted.ask("hello", notebook="work.ipynb")).notices[0]


async def test_an_environment_without_ipykernel_gets_an_offer(root, tmp_path, orion, monkeypatch):
    offer_wheel(monkeypatch, tmp_path / "wheels", "ipykernel", {"ours.pth": OUR_PACKAGES})
    python = make_venv(root / ".venv", with_ipykernel=False)
    write_agent(root, "a", PREFIX)
    await orion.choose_kernel(python)
    unattended = await orion.run("a")
    assert f"{python} has no ipykernel" in unattended.error
    assert "install" in unattended.notices[0]
    question = await answer(orion, run_id := await start(orion, "/a"), "once")
    assert question.text.startswith(f"ipykernel is not installed in {root / '.venv'}.")
    assert str(root / ".venv") in (await settled(orion, run_id)).summary


async def test_a_missing_package_is_installed_and_its_cell_goes_on(root, tmp_path, assisted, model, monkeypatch):
    offer_wheel(monkeypatch, tmp_path / "wheels", "scikit-learn", {"sklearn.py": "VERSION = 7"})
    await assisted.choose_kernel(make_venv(root / ".venv"))
    await assisted.store.permissions.grant(str(root))
    source = "count = globals().get('count', 0) + 1\nimport sklearn\nprint(sklearn.VERSION, count)"
    model.script(call("insert_cell", source=source), say("Done."))
    question = await answer(assisted, run_id := await start(assisted, "fit"), "once")
    result = await settled(assisted, run_id)
    assert question.text.startswith(f"scikit-learn is not installed in {root / '.venv'}.")
    assert printed(code_cells(result)[-1]) == "7 1\n"
    assert not result.has_repairs


async def test_a_guessed_name_needs_a_person_and_a_failed_install_says_why(root, tmp_path, orion, monkeypatch):
    offer_wheel(monkeypatch, tmp_path / "wheels", "helpers", {"helpers.py": ""})
    await orion.choose_kernel(make_venv(root / ".venv"))
    write_agent(root, "a", code("import helpers"))
    assert (await orion.run("a", yes=True)).status == "failed"
    write_agent(root, "a", code("import nowhere"))
    await answer(orion, run_id := await start(orion, "/a"), "once")
    assert "nowhere could not be installed" in (await settled(orion, run_id)).notices[0]


@pytest.mark.parametrize(
    ("error", "package"),
    [
        ("ModuleNotFoundError: No module named 'sklearn'", "scikit-learn"),
        ("/a/python: No module named ipykernel_launcher", "ipykernel"),
        ("ImportError: Missing optional dependency 'openpyxl'.  Use pip or conda", "openpyxl"),
        ("ImportError: `Import tabulate` failed.  Use pip or conda", "tabulate"),
        ("ModuleNotFoundError: No module named 'pandas.nope'", None),
        ("ModuleNotFoundError: No module named 'tkinter'", None),
        ("ModuleNotFoundError: No module named '_ssl'", None),
        ("ImportError: cannot import name 'x' from 'y'", None),
    ],
)
def test_which_package_an_error_asks_for(error, package):
    assert missing_package(error) == package


async def test_a_message_about_something_else_is_not_kept_as_a_no(root, assisted, model):
    make_venv(root / ".venv")
    model.script(say("Arrivals."))
    await settled(assisted, run_id := await start(assisted, "delays?"))
    await assisted.steer(run_id, "Wait, I meant arrivals")
    assert ".venv was not used" in (await settled(assisted, run_id)).notices[0]
    assert "I meant arrivals" in model.requests[0].text
    assert (await assisted.kernel()).source == "unaccepted"


async def test_a_follow_up_keeps_the_notebook_and_its_kernel(root, home, assisted, model):
    write_notebook(root / "work.ipynb", [code("mine")], kernelspec=register(home, "project", sys.executable))
    model.script(say("One."), call("read_notebook"), say("Two."))
    first = await assisted.ask("hello", notebook="work.ipynb")
    assert (await assisted.follow_up(first.run_id, "more")).kernel == "project"
    assert "mine" in model.requests[-1].results[0]


async def test_a_module_in_a_subfolder_is_not_offered_as_a_package(root, assisted, model):
    (root / "nb").mkdir()
    (root / "nb/helper.py").touch()
    model.script(call("insert_cell", source="import helper"), say("Done."))
    assert (await assisted.ask("go")).notices == []
