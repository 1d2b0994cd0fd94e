import json

import nbformat
import pytest
from support.notebooks import code, markdown, parameters, write_agent, write_notebook

from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.validation import check
from jupyter_orion.errors import NotFound, WrongCall
from jupyter_orion.workspace import Workspace

HEADER = ("# Title", "Finds things.", "Be brief.")


def catalog_of(root):
    return scan(Workspace.from_root(root))


def save(root, *cells, name="a.agent.ipynb"):
    cells = [markdown(cell) if isinstance(cell, str) else cell for cell in cells]
    return write_notebook(root / ".agents/subagents" / name, cells)


def header_of(root):
    agent = catalog_of(root).get("a")
    return agent.title, agent.description, agent.system_prompt


def raw(source):
    return {"cell_type": "raw", "metadata": {}, "source": source}


@pytest.mark.parametrize(
    "cells",
    [
        HEADER,
        ("# Title #", "## Description ##\n\nFinds things.", "###### SYSTEM_prompt\nBe brief."),
        ("Title\n=====", "Description\n---\nFinds things.", "# system-prompt\nBe brief."),
        ("# Title\nMore.", "Description:\nFinds things.", "# System\n\nBe brief."),
        ("#Title", "**Description**\nFinds things.", "**System Prompt:** Be brief."),
        ("\n# Title\r\n", "# Description\r\n\r\nFinds things.\r\n", "System prompt: Be brief."),
        ("", code(" "), "# Title", "", "Finds things.", code(""), "Be brief."),
        (raw("---\nformat: html\n---"), *HEADER, raw("a note")),
        ("# Title", "Finds things.", raw("System prompt:\nBe brief.")),
    ],
)
def test_a_header_as_people_write_it(root, cells):
    save(root, *cells)
    assert header_of(root) == ("Title", "Finds things.", "Be brief.")


def test_words_that_only_start_like_a_heading_stay(root):
    save(root, "# C# helper", "Description logic made easy.", "System administrators use you.")
    assert header_of(root) == ("C# helper", "Description logic made easy.", "System administrators use you.")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(root, encoding):
    path = save(root, *HEADER)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=1), encoding=encoding, newline="\r\n")
    assert header_of(root) == ("Title", "Finds things.", "Be brief.")


async def test_nbformat_3_runs(root, orion):
    v3 = nbformat.v3
    cells = [v3.new_heading_cell("Title"), *(v3.new_text_cell("markdown", text) for text in HEADER[1:])]
    notebook = v3.new_notebook(worksheets=[v3.new_worksheet(cells=[*cells, v3.new_code_cell("print(6 * 7)")])])
    save(root).write_text(v3.writes_json(notebook))
    assert "42" in (await orion.run("a")).summary


@pytest.mark.parametrize(
    "cells", [("", "Be brief."), ("## Description", "Be brief."), ("", "# System\nBe brief.", "Step")]
)
def test_an_empty_description_loads_with_a_warning(root, cells):
    save(root, "# Title", *cells, code("1"))
    assert header_of(root) == ("Title", "", "Be brief.")
    assert "never be chosen" in catalog_of(root).problems[0].message


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ((), "title is missing"),
        (("Just words", *HEADER[1:]), "Cell 1 has no title"),
        (("# Title", code("1"), "Be brief."), "Cell 2 is code, but should be the description"),
        (HEADER[:2], "system prompt is missing: add it as markdown cell 3"),
        (("# Title", "# System prompt\nBe brief."), "description is missing"),
        ((*HEADER[:2], "## System prompt"), "Cell 3, the system prompt, is empty"),
        (("# Title", "# System\nx", "# Description\ny"), "wrong order"),
        ((*HEADER, {"cell_type": "sql"}), "Cell 4 is not a markdown, code or raw cell"),
    ],
)
def test_a_wrong_header_names_the_cell_and_the_fix(root, cells, message):
    save(root, *cells)
    with pytest.raises(WrongCall, match=message):
        catalog_of(root).get("a")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b'{"cells": [\n}', "line 2, column 1"),
        (b"[]", "not a notebook"),
        (b'{\n<<<<<<< HEAD\n"cells": []', "merge conflict"),
        (b'{"cells": "caf\xe9"}', "not UTF-8"),
    ],
)
def test_a_broken_file_hides_no_other_agent(root, content, message):
    save(root).write_bytes(content)
    write_agent(root, "b")
    catalog = catalog_of(root)
    assert "b" in catalog.agents
    assert [message in problem.message for problem in catalog.problems] == [True]


def test_each_folder_overrides_the_one_before(root, home):
    assert catalog_of(root).get("data-profiler").source == "built-in"
    for base, folder in [(home, ".agents"), (home, ".orion"), (root, ".agents"), (root, ".orion")]:
        path = write_agent(base, "data-profiler", folder=folder)
        assert catalog_of(root).get("data-profiler").path == str(path)


def test_a_broken_override_blocks_its_name(root):
    save(root, "no title", name="data-profiler.agent.ipynb")
    with pytest.raises(WrongCall, match="cannot load"):
        catalog_of(root).get("data-profiler")


@pytest.mark.parametrize("name", ["Paper Reviewer.agent.ipynb", "paper_reviewer.AGENT.IPYNB"])
def test_file_names_become_slash_names(root, name):
    save(root, *HEADER, name=name)
    assert "paper-reviewer" in catalog_of(root).agents
    save(root, *HEADER, name="paper-reviewer.agent.ipynb")
    with pytest.raises(WrongCall, match="are both /paper-reviewer"):
        catalog_of(root).get("paper-reviewer")


def test_only_definitions_at_the_top_are_scanned(root):
    for name in ("tmp/a.agent.ipynb", ".ipynb_checkpoints/b.agent.ipynb", "._c.agent.ipynb", "d.ipynb"):
        save(root, *HEADER, name=name)
    assert {agent.source for agent in catalog_of(root).agents.values()} == {"built-in"}


def test_a_change_counts_at_once(root):
    path = write_agent(root, "a", description="one")
    assert catalog_of(root).get("a").description == "one"
    write_agent(root, "a", description="two")
    assert catalog_of(root).get("a").description == "two"
    path.unlink()
    with pytest.raises(NotFound):
        catalog_of(root).get("a")


def test_the_workspace_is_the_nearest_project_but_not_home_or_above_the_ceiling(home):
    (home / ".agents").mkdir()
    (home / "repo/.git").mkdir(parents=True)
    (home / "repo/src/deep").mkdir(parents=True)
    (home / "loose").mkdir()
    assert Workspace.discover(home / "repo/src/deep").root == home / "repo"
    assert Workspace.discover(home / "loose").root == home / "loose"
    assert Workspace.discover(home / "repo/src/deep", ceiling=home / "repo/src").root == home / "repo/src/deep"


def test_settings_typed_as_strings_and_unknown_keys(root):
    write_agent(root, "a", archived="True", user_invocable="false", keywords="x, y z", keyword=[], limits={"second": 1})
    catalog = catalog_of(root)
    options = catalog.get("a").options
    assert (options.archived, options.user_invocable, options.keywords) == (True, False, ["x", "y z"])
    assert [problem.message.split(". ")[-1] for problem in catalog.problems] == [
        "Did you mean keywords?",
        "Did you mean seconds?",
    ]


@pytest.mark.parametrize(
    "options", [{"run": "some"}, {"limits": {"tokens": -1}}, {"collaborators": list("abcdefghijklm")}]
)
def test_a_wrong_setting_is_an_error(root, options):
    write_agent(root, "a", **options)
    with pytest.raises(WrongCall, match=f"subagent.{next(iter(options))}"):
        catalog_of(root).get("a")


def test_what_the_orion_ide_accepts_loads_and_lets_the_model_choose(root):
    write_agent(root, "a", code("1", orion={"id": "x"}), model=3, disable_model_invocation="maybe")
    agent = catalog_of(root).get("a")
    assert (agent.run, agent.model, agent.model_invocable) == ("model", None, False)


def test_parameters_give_names_types_defaults_and_help(root):
    source = "%load_ext x\nn = 3  # How many\nrate: float = 1\ntag = '#1'\nwho: str | None = None\nday = today()"
    write_agent(root, "a", parameters(source))
    assert [(p.name, p.type, p.default, p.help) for p in catalog_of(root).get("a").parameters] == [
        ("n", "int", 3, "How many"),
        ("rate", "float", 1, ""),
        ("tag", "str", "#1", ""),
        ("who", "str", None, ""),
        ("day", "any", "today()", ""),
    ]


def test_check_reports_cycles_depth_strangers_and_rivals(root):
    for name, to in {"a": "b", "b": "a", "c": "d", "d": "e", "e": "f", "f": "data-profilr"}.items():
        write_agent(root, name, collaborators=[to], description=name * 5)
    write_agent(root, "sql", description="Writes and tunes SQL queries for Postgres databases.", keywords=["db"])
    write_agent(root, "sql-2", description="Tunes slow SQL queries in Postgres databases.", keywords=["DB"])
    write_agent(root, "poet", description="Writes short poems.")
    said = {(problem.name, problem.severity): problem.message for problem in reversed(check(catalog_of(root), 2))}
    assert "a → b → a" in said["a", "error"]
    assert "c → d → e → f" in said["c", "warning"]
    assert "Did you mean data-profiler?" in said["f", "warning"]
    assert "overlaps that of /sql-2" in said["sql", "warning"]
    assert not {"poet", "d", "data-profiler"} & {name for name, _ in said}
