import ast
from datetime import date
from pathlib import Path

import pytest
from support.notebooks import markdown, parameters, write_agent

from jupyter_orion.definitions.binding import bind
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.drafts import parse_draft
from jupyter_orion.errors import WrongCall
from jupyter_orion.parameters.risk import risk_of
from jupyter_orion.parameters.translators import LANGUAGES, assignments
from jupyter_orion.workspace import Workspace

SOURCE = "out_path = 'o'\npath = ''\nlimit = 5\nrate = 0.5\nfast = False\nlabel = ''\ncolumns = []\nanything = None"


@pytest.fixture
def bound(root):
    (root / "sub").mkdir()
    for name in ("data.csv", "my data (1).csv", "sub/inner.csv"):
        (root / name).touch()

    def bind_to(message="", given=(), attachments=(), source=SOURCE, current=root):
        write_agent(root, "a", parameters(source))
        workspace = Workspace.from_root(root, current)
        return bind(scan(workspace).get("a"), workspace, message, dict(given), attachments)

    return bind_to


@pytest.mark.parametrize(
    ("message", "values", "prose"),
    [
        ("limit=7 rate=1 fast=true label=007", {"limit": 7, "rate": 1.0, "fast": True, "label": "007"}, ""),
        ("label='two words' it's fine", {"label": "two words"}, "it's fine"),
        ("columns=a,b anything=3", {"columns": ["a", "b"], "anything": 3}, ""),
        ('columns=["a", "b c"]', {"columns": ["a", "b c"]}, ""),
        ("label=mass, limit = 4", {"label": "mass", "limit": 4}, ""),
        ("data.csv", {"path": "data.csv"}, ""),
        ("what is in @data.csv?", {"path": "data.csv"}, "what is in"),
        ("my data (1).csv please", {"path": "my data (1).csv"}, "please"),
        ("data.csv and write report.html", {"path": "data.csv"}, "and write report.html"),
        ("e.g. rows where species=Adelie, above 3.5", {}, "e.g. rows where species=Adelie, above 3.5"),
    ],
)
def test_a_message_gives_values_and_prose(bound, message, values, prose):
    binding = bound(message)
    assert (binding.values, binding.prose) == (values, prose)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ({"given": {"limt": "3"}}, "no parameter limt. Did you mean limit?"),
        ({"given": {"zzz": "3"}}, "It takes out_path, path"),
        ({"message": "limt=3"}, "Did you mean limit?"),
        ({"message": "Limit=3"}, "Did you mean limit?"),
        ({"message": "n=2.5", "source": "n: int = 1"}, "n takes a whole number"),
        ({"message": "n=None", "source": "n: int = 1"}, "n takes a whole number"),
        ({"message": "day=soon", "source": "day = date(2024, 1, 1)"}, "takes a date such as"),
        ({"message": "data.csv sub/inner.csv"}, "inner.csv would go unread"),
        ({"attachments": ["data.csv", "sub/inner.csv"]}, "inner.csv would go unread"),
        ({"message": "fast=perhaps"}, "true or false"),
        ({"message": "rate=inf"}, "takes a number"),
        ({"given": {"limit": True}}, "takes a number"),
        ({"message": "limit="}, "takes a number"),
        ({"message": "dta.csv as described in data.csv"}, "no file dta.csv"),
        ({"message": "dta.csv"}, "no file dta.csv.*Did you mean data.csv?"),
        ({"message": "sub/iner.csv"}, "Did you mean sub/inner.csv?"),
        ({"attachments": ["nope.csv"]}, "no file nope.csv"),
    ],
)
def test_a_typo_never_runs_on_defaults(bound, call, error):
    with pytest.raises(WrongCall, match=error):
        bound(**call)


def test_an_attachment_fills_the_input_and_never_an_output(bound):
    assert bound(attachments=["data.csv"]).values == {"path": "data.csv"}
    assert bound("data.csv", attachments=["data.csv"], source="save_file = ''").values == {}


def test_a_file_is_named_from_the_current_folder_and_passed_from_the_workspace(bound, root):
    assert bound("inner.csv", current=root / "sub").values == {"path": "sub/inner.csv"}
    assert bound(given={"path": "../data.csv"}, current=root / "sub").values == {"path": "data.csv"}


def test_task_gets_the_message(bound):
    assert bound("it's\n'this' n=2", source="task = ''\nn = 1").values == {"n": 2, "task": "it's\n'this' n=2"}


@pytest.mark.parametrize("text", ["'''\nimport os\n!ls\n", "__import__('os').system('x')", "a\\", "\u2028\0é"])
def test_a_value_is_a_literal_and_never_code(bound, text):
    (statement,) = ast.parse(assignments(bound(given={"anything": text}).values, "python")).body
    assert ast.literal_eval(statement.value) == text


@pytest.mark.parametrize(
    ("declared", "given", "arrives"),
    [
        ("x = {1: 'one'}", '{1: "uno"}', {1: "uno"}),
        ("x = {1: 'one'}", {"1": "uno"}, {1: "uno"}),
        ("x = {'a': 1}", {"1": (2, 3)}, {"1": (2, 3)}),
        ("x = (4, 3)", "(8, 6)", (8, 6)),
        ("x = (4, 3)", "8,6", (8, 6)),
        ("x: tuple[int, int] = (4, 3)", [8, 6], (8, 6)),
        ("x = {'a'}", "b,c", {"b", "c"}),
        ("x = [(1, 2)]", "[(3, 4)]", [(3, 4)]),
        ("x: Path = Path('in')", "out", Path("out")),
        ("x = Path.home() / 'in'", "2024", Path("2024")),
        ("x: Path | None = None", "out", Path("out")),
        ("x = datetime.date(2024, 1, 1)", "2025-03-17", date(2025, 3, 17)),
        ("x: Literal['date', 'path'] = 'date'", "path", "path"),
        ("x: Literal[1, 2] = 1", "2", 2),
        ("x: list[int] = []", "1,2", [1, 2]),
        ("x = Path('a').resolve()", "b", Path("b")),
        ("x = 1", "0.5", 0.5),
        ("x = 1", "2", 2),
        ("x = 10", "None", None),
        ("x = 10", None, None),
        ("x: int | None = 10", "None", None),
        ("x = 'a'", "None", "None"),
    ],
)
def test_a_value_arrives_with_the_type_that_its_author_meant(root, bound, declared, given, arrives):
    values = bound(given={"x": given}, source=declared).values
    names = {}
    exec(assignments(values, "python", scan(Workspace.from_root(root)).get("a").parameters), names)
    assert names["x"] == arrives
    assert type(names["x"]) is type(arrives)


@pytest.mark.parametrize(
    ("value", "risk"),
    [
        *[(value, None) for value in (3, "Gentoo", "New York, NY", "2024-03-17", "-1.5", "new/plot.png", "date", "")],
        *[(value, None) for value in ("Body mass (g) by species", "Côte d'Ivoire", "last week", "top 10", "#ff0000")],
        *[(value, "code") for value in ("x'or'a", "exec(x)", "reboot")],
        ("my data (1).csv", None),
        ("year > 2008", None),
        ("a; b", None),
        ("year > 2", "code"),
        (".env", "hidden"),
        ("show .env", "hidden"),
        ("credentials.json", "secret"),
        (["fine", "../other"], "outside"),
        ("link", "outside"),
        *[(value, "code") for value in ("a; touch b", "$(id)", "@os.system('id')", "x' or 'a", "--output=b", "*.csv")],
        *[(value, "code") for value in ("touch b", "DROP TABLE t", "a\nb", "https://example.org", {"k": ["a|b"]})],
    ],
)
def test_which_chosen_values_need_approval(root, home, value, risk):
    (root / "link").symlink_to(home)
    (root / "my data (1).csv").touch()
    write_agent(root, "a", parameters("x = 'a; b'"), "print(x)")
    (parameter,) = scan(workspace := Workspace.from_root(root)).get("a").parameters
    found = risk_of(parameter, value, workspace, "Keep the rows with year > 2008.")
    assert risk in found if risk else found is None


@pytest.mark.parametrize(
    ("name", "cell", "asks"),
    [
        ("output", "print(output)", True),
        ("report_file", "open(report_file, 'w')", True),
        ("report_file", "helper(report_file)", True),
        ("path", "pd.read_csv(path).to_csv(path)", True),
        ("target", "Path(target).write_text('')", True),
        ("report_file", "open(report_file).read()", False),
        ("train_file", "duckdb.sql(f\"select * from '{train_file}'\")", False),
        ("layout_file", "open(layout_file).read()", False),
        ("path", "helper(path)", False),
    ],
)
def test_a_file_that_exists_needs_approval_where_it_may_be_written(root, name, cell, asks):
    (root / "data.csv").touch()
    write_agent(root, "a", parameters(f"{name} = ''"), cell)
    workspace = Workspace.from_root(root).seen_by_model(["data.csv"])
    (parameter,) = scan(workspace).get("a").parameters
    assert ("overwritten" in str(risk_of(parameter, "data.csv", workspace, "Use data.csv"))) == asks


def test_r_parameters_are_read_and_set_as_r():
    source = 'path <- "a#.csv" # A file\nn = 5\nk <- 2L\nrate <- 1e-3\nuse <- c("a", "b")\nday <- Sys.Date()'
    assert [(p.name, p.type, p.default, p.help) for p in LANGUAGES["r"].parameters(source)] == [
        ("path", "str", "a#.csv", "A file"),
        ("n", "float", 5, ""),
        ("k", "int", 2, ""),
        ("rate", "float", 0.001, ""),
        ("use", "list", ["a", "b"], ""),
        ("day", "any", "Sys.Date()", ""),
    ]
    values = {"text": '"); quit("', "flag": False, "nested": {"a": [1, None]}}
    assert assignments(values, "r") == 'text <- "\\"); quit(\\""\nflag <- FALSE\nnested <- list("a" = list(1L, NULL))'


def test_bash_parameters_are_text_and_what_cannot_be_read_is_named():
    source = """version=3.10 # Which
  export title=My\\ report
cols=("mass (g)" b)
today=$(date)
a=1;b=2
names=(O'Brien Smith)"""
    cells = [markdown("# A"), markdown("D"), markdown("P"), parameters(source)]
    agent, warnings = parse_draft(
        Path("a.agent.ipynb"), {"cells": cells, "metadata": {"kernelspec": {"language": "bash"}}}
    )
    defaults = {"version": "3.10", "title": "My report", "cols": ["mass (g)", "b"], "today": "$(date)"}
    assert {parameter.name: parameter.default for parameter in agent.parameters} == defaults
    assert [warning.split()[3] for warning in warnings] == ["a", "names"]
