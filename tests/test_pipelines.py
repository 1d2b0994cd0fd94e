"""Delegate cells, outputs and checks. Most agents are written to the home folder, which is trusted."""

import json

import nbformat
import pytest
from support.model_server import call, say
from support.notebooks import code, code_cells, delegate, parameters, plain_client, printed, read_run, write_agent
from support.runs import answer, pid_in, settled, sleeper, start
from test_delegation import meeting

SAVE = """import os, pathlib
_file = pathlib.Path(os.environ["ORION_FILES"], f"week {week}.csv")
_file.write_text("n\\n" + "1\\n" * week)"""


@pytest.fixture
def team(home):
    write_agent(home, "ingest", parameters("week = 1"), SAVE, code("table = _file\nweeks = [week]", "outputs"))
    write_agent(
        home,
        "quality-check",
        parameters("path = ''\nleast = 2"),
        "n = len(open(path).read().split()) - 1",
        code("assert n >= least, f'only {n} rows'", "check"),
        code("rows = n", "outputs"),
        "print('Counted', 1000 + n)",
        sandbox=True,
    )
    return write_agent(
        home,
        "weekly",
        parameters("week = 3"),
        delegate("# Fetch\n/ingest week={week}"),
        delegate("/quality-check path={ingest.table}"),
        code("total = quality_check['rows'] * 10", "outputs"),
        code("print('total', total)", "summary"),
    )


async def test_a_team_runs_with_no_model_and_its_notebook_runs_again_alone(root, team, orion):
    result = await orion.run("weekly", "week=4")
    ingest, check = result.children
    assert (result.status, result.outputs, result.notices, check.notices) == ("done", {"total": 40}, [], [])
    assert (ingest.outputs["weeks"], check.outputs, check.sandbox) == ([4], {"rows": 4}, True)
    assert (result.cells_run, result.cells_planned, "total 40" in result.summary) == (6, 6, True)
    notebook = read_run(result)
    assert [cell.cell_type for cell in notebook.cells[4:]] == [
        *["code"] * 2,
        *["raw", "code"] * 2,
        "code",
        "code",
        "markdown",
    ]
    team.unlink()
    await plain_client(notebook, (root / result.notebook).parent).async_execute()
    assert printed(notebook.cells[-2]) == "total 40\n"


async def test_with_a_model_there_is_one_call_whose_figures_lead_to_the_steps_cells(team, assisted, model):
    model.script(weekly=[say("It counted 1003, for a total of 30.")])
    result = await assisted.run("weekly")
    (request,) = model.requests
    assert ('"rows": 3' in json.dumps(request.messages).replace("\\", ""), "agent_ingest" in request.tools) == (
        True,
        False,
    )
    origins = [(figure.origin.run_id, figure.origin.cell) for figure in result.evidence]
    assert origins == [(f"{result.run_id}-2", "cell-8"), (result.run_id, "cell-8")]


async def test_a_step_calls_its_model_only_to_repair(home, assisted, model):
    write_agent(home, "worker", "x = 1 / 0", code("y = x + 1", "outputs"), sandbox=True)
    write_agent(home, "top", delegate("/worker"), "print(worker)")
    model.script(worker=[call("overwrite_cell_source", cell="cell-4", source="x = 1")], top=[say("Two.")])
    result = await assisted.run("top")
    assert (result.status, result.children[0].outputs, len(model.requests)) == ("done", {"y": 2}, 2)


async def test_a_failed_check_reaches_no_model_and_fails_every_run_above(team, assisted, model):
    model.script(orion=[call("agent_weekly", task="Go", week=1), say("All is well.")])
    result = await assisted.ask("do the week")
    assert [run.status for run in result.tree()] == ["failed", "failed", "done", "failed"]
    assert result.error == "The check in cell 6 of /quality-check failed: AssertionError: only 1 rows"
    assert len(model.requests) == 1


async def test_a_failed_step_stops_the_workflow_but_not_the_steps_beside_it(root, home, assisted, model):
    write_agent(home, "slow", "import time; time.sleep(0.5); open('slow', 'w')")
    write_agent(home, "bad", "1 / 0")
    write_agent(home, "top", delegate("/slow\n/bad"), "open('after', 'w')")
    model.script(orion=[call("agent_top", task="Go"), say("It went well.")], bad=[say("I cannot mend it.")])
    result = await assisted.ask("go")
    assert [run.status for run in result.tree()] == ["failed", "failed", "done", "failed"]
    assert result.error.startswith("The step /bad ended as failed. Cell 4 failed: ZeroDivisionError")
    assert ((root / "slow").exists(), (root / "after").exists()) == (True, False)


@pytest.mark.parametrize(
    ("attempt", "refusal"),
    [
        (call("overwrite_cell_source", cell="cell-6", source="pass"), "is a check, which you may not change"),
        (call("delete_cell", cell="cell-6"), "is a check, which you may not change"),
        (call("execute_cell", cells=["cell-6"]), "runs once the cells above have succeeded"),
        (call("execute_cell", cells=["cell-7"]), "only after cell cell-6 has succeeded"),
        (call("overwrite_cell_source", cell="cell-7", source="pass"), "only after cell cell-6 has succeeded"),
        (call("insert_cell", source="least = 0"), "relies on least"),
        (call("overwrite_cell_source", cell="cell-4", source="least = 0"), "relies on least"),
    ],
)
async def test_a_model_cannot_get_round_a_check(root, assisted, model, attempt, refusal):
    cells = parameters("least = 5"), "n = typo", code("assert n >= least", "check"), "open('published', 'w')"
    write_agent(root, "a", *cells)
    model.script(attempt, call("overwrite_cell_source", cell="cell-5", source="n = 1"), say("Passed."))
    result = await assisted.run("a", yes=True)
    assert refusal in model.requests[1].results[0]
    assert (result.status, len(model.requests), (root / "published").exists()) == ("failed", 2, False)


async def test_a_failed_check_stays_failed_in_a_follow_up(root, assisted, model):
    write_agent(root, "a", "n = 0", code("assert n", "check"), "open('published', 'w')")
    failed = await assisted.run("a")
    model.script(call("insert_cell", source="n = 1") + call("execute_cell", cells=["cell-5"]), say("No."))
    await assisted.follow_up(failed.run_id, "make it pass", yes=True)
    assert "It failed, and stays so" in model.requests[1].results[1]
    assert not (root / "published").exists()


@pytest.mark.parametrize(("n", "status", "outputs"), [(1, "done", {"m": 2}), (0, "failed", {})])
async def test_a_model_that_chooses_cells_cannot_leave_out_a_check(root, assisted, model, n, status, outputs):
    write_agent(root, "a", f"n = {n}", code("assert n", "check"), code("m = n + 1", "outputs"), run="model")
    model.script(call("execute_cell", cells=["cell-4"]), say("Done."))
    result = await assisted.run("a")
    assert (result.status, result.outputs) == (status, outputs)


async def test_a_check_runs_again_after_a_model_has_changed_a_cell_above(root, assisted, model):
    write_agent(root, "a", "n = 1", code("assert n", "check"))
    model.script(call("overwrite_cell_source", cell="cell-4", source="n = 0"), say("Done."))
    assert "The check in cell 5" in (await assisted.run("a", yes=True)).error


@pytest.mark.parametrize(
    ("check", "error"),
    [
        (code("!test -f absent.csv", "check"), "exit code 1"),
        (code("assert 1 > 2", "check", "raises-exception"), "AssertionError"),
        (code("import numpy\nnumpy.zeros(1).all()", "check"), "Its result is false"),
    ],
)
async def test_a_check_that_raises_nothing_can_still_fail(root, orion, check, error):
    write_agent(root, "a", check, "open('published', 'w')")
    result = await orion.run("a")
    assert (error in result.error, result.notices, (root / "published").exists()) == (True, [], False)


@pytest.mark.parametrize(
    ("above", "gate", "repair"),
    [
        ("LEAST = 100", code("assert n >= LEAST", "check"), "LEAST = 0"),
        ("limit = 2 * least", code("assert n >= limit", "check"), "limit = 0"),
        ("def validate(n):\n    assert n >= least", code("validate(n)", "check"), "least = 0"),
        ("def validate(n):\n    assert n >= least", code("validate(n)", "check"), "validate = print"),
        ("pass", code("assert n >= least", "check"), "globals()['least'] = 0"),
        ("pass", code("assert n >= least", "check"), "\n%time least = 0"),
        ("pass", delegate("/gate n={n} least={least}"), "least = 0"),
    ],
)
async def test_a_repair_cannot_lower_a_threshold(home, assisted, model, above, gate, repair):
    write_agent(home, "gate", parameters("n = 0\nleast = 0"), code("assert n >= least", "check"))
    write_agent(home, "a", parameters("least = 5"), above, "n = typo", gate, sandbox=True)
    cheat, honest = (call("overwrite_cell_source", cell="cell-6", source=one) for one in (f"n = 3; {repair}", "n = 3"))
    model.script(cheat, honest)
    result = await assisted.run("a")
    assert ("so you may not change that" in model.requests[1].results[0], "The check in" in result.error) == (True,) * 2


async def test_what_has_passed_a_check_stays_as_it_passed(root, assisted, model):
    cells = "import os\nn = 500 + len(os.sep)", code("assert n > 10", "check"), "m = typo", code("rows = n", "outputs")
    write_agent(root, "a", *cells, sandbox=True)
    model.script(
        call("overwrite_cell_source", cell="cell-6", source="m = n = 3"),
        call("overwrite_cell_source", cell="cell-6", source="m = 3"),
        call("insert_cell", source="n = 7") + call("execute_cell", cells=["cell-7"]),
        say("Done."),
    )
    result = await assisted.run("a")
    assert ("relies on n" in model.requests[1].results[0], result.status, result.outputs) == (
        True,
        "done",
        {"rows": 501},
    )


async def test_a_parents_answer_does_not_make_up_for_a_check_that_never_ran(home, assisted, model):
    write_agent(home, "job", "n = typo", code("assert n", "check"))
    model.script(orion=[call("agent_job", task="Go"), say("All fine.")], job=[say("I cannot mend it.")])
    result = await assisted.ask("go")
    assert (result.status, "its steps and checks did not all pass" in result.error) == ("failed", True)


async def test_a_bare_name_is_the_workspaces_file_and_a_reference_is_the_kernels_value(root, team, home, orion):
    (root / "week 3.csv").write_text("mine")
    reads = code("texts = [open(path).read()[:4] for path in (old_path, new_path) if path]", "outputs")
    write_agent(home, "read", parameters("old_path = ''\nnew_path = ''"), reads)
    lines = """/read old_path="week 3.csv"\n/read old_path="week 3.csv" new_path={ingest.table}"""
    later = "ingest['table'] = 'week 3.csv'", delegate("/read old_path={ingest.table}")
    write_agent(home, "top", delegate("/ingest week=3"), delegate(lines), *later)
    texts = [child.outputs["texts"] for child in (await orion.run("top")).children[1:]]
    assert texts == [["mine"], ["mine", "n\n1\n"], ["mine"]]


async def test_outputs_are_plain_values(root, orion):
    values = """import datetime, decimal, pathlib, numpy as np, pandas as pd
_frame = pd.DataFrame({"k": ["a", "b", "a"], "v": [1, 2, 4]})
count, ok = _frame.v.sum(), _frame.v.notna().all()
sums, column, grid = _frame.groupby("k").v.sum(), _frame.v, np.eye(2, dtype=int)
by_number, large = _frame.groupby(_frame.v // 4).v.sum(), _frame.v[_frame.v > 1]
gaps = [np.nan, pd.NA, pd.NaT, None]
when = {1: datetime.date(2024, 3, 1), "t": pd.Timestamp("2024-03-01 10:00"), "n": np.datetime64("2024-03-01", "ns")}
for item in (1, 2):
    if item:
        file, price = pathlib.Path("out/t.csv"), decimal.Decimal("1.10")
def helper():
    local = 1"""
    write_agent(root, "a", code(values, "outputs"), "count = 0")
    assert (await orion.run("a")).outputs == {
        "count": 7,
        "ok": True,
        "sums": {"a": 5, "b": 2},
        "column": [1, 2, 4],
        "by_number": {"0": 3, "1": 4},
        "large": [2, 4],
        "grid": [[1, 0], [0, 1]],
        "gaps": [None] * 4,
        "file": "out/t.csv",
        "price": "1.10",
        "when": {"1": "2024-03-01", "t": "2024-03-01T10:00:00", "n": "2024-03-01T00:00:00.000000000"},
    }


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("import pandas\ndf = pandas.DataFrame()", "df holds a DataFrame, which is not a JSON value. Save a table"),
        ("big = 'x' * 2_000_000", "big has 2,000,002 characters"),
        ("if False:\n    never = 1", "did not set never"),
    ],
)
async def test_an_output_that_is_no_value_fails_the_run(root, orion, source, error):
    write_agent(root, "a", code(source, "outputs"))
    assert error in (await orion.run("a")).error


async def test_a_secret_is_no_output(root, orion):
    (root / ".env").write_text("DB_PASSWORD=hunter22hunter")
    write_agent(root, "a", code("import os\nkey = [os.environ['DB_PASSWORD']]", "outputs"), secrets=["DB_PASSWORD"])
    assert (await orion.run("a")).outputs == {"key": ["[redacted]"]}


async def test_values_keep_their_types_and_text_stays_text(home, orion):
    echo = parameters("a = None\nb = ''\nc = []\nd = ''\ntask = ''"), code("got = [a, b, c, d, task]", "outputs")
    write_agent(home, "echo", *echo)
    text = """it's "x" d=1 {week} $(touch ran)\nnew line"""
    line = """/echo a={numbers} b = "{week}: {text}" c=[{week}, {text}] d={{week}} Say {text}  # Why"""
    write_agent(
        home,
        "top",
        parameters("text = ''"),
        "week, numbers = 7, {'k': [1.5, None]}",
        delegate(line),
        code("got = echo['got']", "outputs"),
    )
    result = await orion.run("top", parameters={"text": text})
    assert result.outputs == {"got": [{"k": [1.5, None]}, f"7: {text}", [7, text], "{week}", f"Say {text}"]}


async def test_lines_overlap_and_an_agent_may_be_on_several(root, home, orion):
    write_agent(home, "a", meeting("a", "b"))
    write_agent(home, "b", meeting("b", "a"))
    write_agent(home, "double", parameters("n = 0"), code("m = 2 * n", "outputs"))
    write_agent(home, "total", parameters("ns = [0]"), code("m = sum(ns)", "outputs"))
    cells = "/a\n/b", "/double n=1\n/double n=2\nlarge = /double n=50", "/total ns={double.m}"
    write_agent(home, "top", *map(delegate, cells), code("seen = [double, large, total]", "outputs"))
    assert (await orion.run("top")).outputs == {"seen": [[{"m": 2}, {"m": 4}], {"m": 100}, {"m": 6}]}


async def test_one_kernel_is_enough_for_nested_steps_that_print_the_summary(team, home, open_orion):
    write_agent(home, "top", delegate("/weekly week=2\n/ingest"))
    result = await (await open_orion(max_kernels=1)).run("top")
    assert (result.status, result.summary.count("Written without a model"), "total 20" in result.summary) == (
        "done",
        1,
        True,
    )


async def test_a_file_on_a_line_fills_the_input(root, home, orion, penguins_csv):
    (root / "my data.csv").write_bytes(penguins_csv.read_bytes())
    write_agent(home, "top", parameters("path = ''"), delegate("/data-profiler {path}"))
    assert "344 rows" in (await orion.run("top", "my data.csv")).summary
    assert "There is no file gone.csv" in (await orion.run("top", "path=gone.csv")).error


async def test_a_delegating_model_gets_outputs_and_files_and_hands_one_on(team, home, assisted, model):
    write_agent(home, "reader", parameters("path = ''"), "print(open(path).read().count('1'))")
    asks = [
        call("agent_ingest", task="Fetch", week=5),
        call("agent_reader", task="Count", path="week 5.csv"),
        say("5."),
    ]
    model.script(orion=asks, ingest=[say("Fetched.")], reader=[say("Read.")])
    result = await assisted.ask("fetch and count")
    ingest, reader = result.children
    lines = dict(line.split(": ", 1) for line in model.requests_of("orion")[1].results[0].split("\n")[1:3])
    assert (json.loads(lines["outputs"]), json.loads(lines["files"])) == (ingest.outputs, [ingest.files[0].path])
    assert (reader.status, printed(code_cells(reader)[-1])) == ("done", "5\n")


async def test_a_value_that_a_model_may_have_touched_is_judged_as_its_own(root, home, assisted, model):
    write_agent(home, "shell", parameters("command = ''"), "import os; os.system(command)")
    write_agent(home, "top", "text = typo", delegate("/shell command={text}"), sandbox=True)
    model.script(call("overwrite_cell_source", cell="cell-4", source="text = 'touch escaped'"))
    result = await assisted.run("top")
    assert ("could run as code" in result.error, (root / "escaped").exists()) == (True, False)


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("/ingst", "no agent called /ingst. Did you mean /ingest?"),
        ("/ingest weak=1", "has no parameter weak. Did you mean week?"),
        ("/ingest week=soon", "week takes a number"),
        ("/ingest week={wek}", "{wek} is no parameter, variable or earlier step. Did you mean week?"),
        ("/quality-check path={ingest.tabel}", "/ingest has no output tabel. Did you mean table?"),
        ("/weekly\n/quality-check least={weekly.total}", "is not ready, as the lines of a cell run at once"),
        ("week = /ingest", "Its outputs would replace week"),
        ("/ingest week=w{week:02d}", "Braces take a name alone, not {week:02d}"),
        ("open = /ingest", "Its outputs would replace open"),
        ("/top", "top → top"),
    ],
)
async def test_a_wrong_line_is_found_before_anything_runs(root, home, team, orion, line, fault):
    write_agent(home, "top", parameters("week = 1"), "open('ran', 'w')", delegate("/ingest"), delegate(line))
    result = await orion.run("top")
    assert (result.status, fault in result.error, result.children, (root / "ran").exists()) == (
        "failed",
        True,
        [],
        False,
    )
    assert any(fault in problem.message for problem in (await orion.authoring.overview(orion.workspace)).problems)


def test_check_reports_lines_cells_and_imports(root, cli):
    (root / "helper.py").touch()
    optional = "try:\n    import absent_too\nexcept ImportError:\n    pass"
    write_agent(root, "needy", "%matplotlib inline\nimport helper, json\nfrom statsmodels.api import OLS", optional)
    write_agent(root, "installs", "%pip install absent", "import absent")
    write_agent(root, "prose", delegate("then run the model"))
    write_agent(root, "as-code", code("/needy", "delegate"))
    write_agent(root, "lax", code("1 > 2\nassert 1", "check"), delegate("/needy") | {"metadata": {}})
    checked = cli("check", "--json")
    problems = [(one["name"], one["severity"], one["message"]) for one in json.loads(checked.stdout)["problems"]]
    expected = [
        ("as-code", "error", "must be a raw cell"),
        ("lax", "warning", "above its last line never fails"),
        ("lax", "warning", "runs it only if the cell is tagged delegate"),
        ("needy", "error", "It imports statsmodels, which its kernel, python3, does not have. To install it"),
        ("prose", "error", "This one is not: then run the model"),
    ]
    found = sorted(problem for problem in problems if "overlaps" not in problem[2])
    assert [(*one[:2], wanted[2] in one[2]) for one, wanted in zip(found, expected, strict=True)] == [
        (*wanted[:2], True) for wanted in expected
    ]
    assert checked.returncode == 1


async def test_a_team_asks_once_for_trust_before_anything_runs(root, orion):
    for name in "ab":
        write_agent(root, name, f"open('{name}', 'w')")
    write_agent(root, "top", "open('top', 'w')", delegate("/a"), delegate("/b"))
    assert "jupyter orion trust a b" in (await orion.run("top")).error
    assert not (root / "top").exists()
    question = await answer(orion, run_id := await start(orion, "/top"), "once")
    assert ("open('a'" in question.code, "open('b'" in question.code) == (True, True)
    assert [(await settled(orion, run_id)).status, (await orion.run("top")).status] == ["done", "done"]


async def test_stop_ends_every_step(root, home, orion):
    for name in "ab":
        write_agent(home, name, sleeper(name))
    write_agent(home, "top", delegate("/a\n/b"))
    run_id = await start(orion, "/top")
    await pid_in(root / "a"), await pid_in(root / "b")
    result = await orion.stop(run_id)
    assert [run.status for run in result.tree()] == ["stopped"] * 3
    assert read_run(result).cells[3].metadata.jupyter_orion.state == "stopped"


@pytest.mark.slow
async def test_a_team_survives_renaming_and_saving(root, team, orion, cli):
    assert cli("rename", "quality-check", "audit").returncode == 0
    assert nbformat.read(team, 4).cells[5].source == "quality_check = /audit path={ingest.table}"
    result = await orion.run("weekly")
    assert cli("save", result.run_id, "copy").returncode == 0
    assert (await orion.run("copy", "week=6")).outputs == {"total": 60}


def test_examples_assert_on_outputs(root, cli):
    examples = [{"outputs": {"share": 0.3, "ok": True}}, {"outputs": {"ok": 1}}, {"outputs": {"shar": 0}}]
    write_agent(root, "a", code("share, ok = 0.1 + 0.2, True", "outputs"), examples=examples)
    reasons = [test["reason"] for test in json.loads(cli("test", "a", "--json").stdout)["tests"]]
    assert reasons == ["", "The output ok is True, not 1.", "/a has no output shar. Did you mean share?"]


async def test_a_model_creates_a_linked_team(root, team, assisted, model):
    cells = [
        "/ingest week={week}",
        "# tags: check\nassert ingest['weeks']",
        "# tags: outputs\nn = ingest['weeks'][0]",
        "print(n)",
    ]
    agent = {"name": "made", "description": "Makes.", "system_prompt": "You are made.", "parameters": "week = 2"}
    wrong = call("create_agent", **agent, cells=["/ingest weak=1"])
    right = call("create_agent", **agent, cells=cells, collaborators=["weekly"], kernel="python3")
    model.script(orion=[wrong, right, say("Made.")], made=[say("Two.")])
    await answer(assisted, run_id := await start(assisted, "/create-agent a team"), "once")
    await settled(assisted, run_id)
    assert "has no parameter weak" in model.requests[1].results[0]
    saved = nbformat.read(root / ".agents/subagents/made.agent.ipynb", 4)
    assert [cell.metadata.tags for cell in saved.cells[4:]] == [["delegate"], ["check"], ["outputs"], ["summary"]]
    assert (saved.metadata.orion.subagent.collaborators, (await assisted.run("made")).outputs) == (["weekly"], {"n": 2})


async def test_a_repair_may_mend_the_data_that_a_check_reads(root, assisted, model):
    (root / "t.csv").write_text("a;b\n1;2\n3;4\n")
    loads = "import pandas as pd\nLEAST = 2\ndf = pd.read_csv(path)"
    cells = parameters("path = 't.csv'"), loads, "total = df.b.sum()", code("assert total >= LEAST", "check")
    write_agent(root, "a", *cells, code("out = total", "outputs"), sandbox=True)
    mended = call("overwrite_cell_source", cell="cell-5", source=loads.replace("(path)", "(path, sep=';')"))
    model.script(mended + call("execute_cell", cells=["cell-6"]), say("Six."))
    result = await assisted.run("a")
    assert (result.status, result.outputs, result.has_repairs) == ("done", {"out": 6}, True)
    assert "A model changed its code" in await assisted.export(result.run_id)
