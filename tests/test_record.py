"""A run's notebook is what happened: the run, its re-execution and the agents kept from it print the same."""

import json
import random
import re
from pathlib import Path

import nbformat
import pytest
from support.model_server import call, say
from support.notebooks import code, code_cells, parameters, plain_client, printed, read_run, write_agent
from support.runs import answer, settled, start

from jupyter_orion.errors import ToolError
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.notebook.resume import remaining
from jupyter_orion.notebook.statements import join, split


def output_of(cells):
    return "".join(printed(cell) for cell in cells if "skip-execution" not in cell.metadata.get("tags", []))


async def executed_again(result):
    folder = Path(result.workspace, result.notebook).parent
    notebook = await plain_client(read_run(result), folder).async_execute()
    return output_of(cell for cell in notebook.cells if cell.cell_type == "code")


async def run_plainly(orion, name, text=""):
    result = await orion.run(name, text)
    assert result.status == "done", result.error
    return output_of(code_cells(result))


async def save(orion, result, **options):
    workspace, definition = await orion.authoring.from_run(result.run_id, "kept", **options)
    return await orion.authoring.create(workspace, "kept", definition)


async def apply_all(orion, result):
    if keys := [repair.key for repair in (await orion.authoring.propose_repairs(result.run_id)).repairs]:
        await orion.authoring.apply(result.run_id, keys)


@pytest.fixture
def play(root, assisted, model):
    async def run(cells, *turns, text="", **options):
        write_agent(root, "a", *cells, **options)
        model.script(*turns, say("Done."))
        result = await assisted.run("a", text, yes=True)
        assert result.status == "done", result.error
        return result

    return run


def insert(source):
    return call("insert_cell", source=source)


def rewrite(number, source):
    return call("overwrite_cell_source", cell=f"cell-{number}", source=source)


def execute(*numbers):
    return call("execute_cell", cells=[str(number) for number in numbers])


RESTART = call("restart_notebook")
SCALE = ["d = {'g': 4200}", "d['g'] /= 1000; print(d['mass'])"]
GAPS = ["x = [1, None, 3]", "n = len(x)\nprint(n, sum(x))"]
CASES = {
    "whole cell sent again": (SCALE, [rewrite(5, 'd["g"] /= 1000  # to kg\nprint(d["g"])')], "4.2\n"),
    "only the failed line": (SCALE, [rewrite(5, "print(d['g'])")], "4.2\n"),
    "cause removed": (SCALE, [insert("d['mass'] = d['g']") + execute(5)], "4.2\n"),
    "mended at the second try": (
        SCALE,
        [rewrite(5, "d['g'] /= 1000; d['g'] += 1; print(m)"), rewrite(5, "d['g'] /= 1000; d['g'] += 1; print(d['g'])")],
        "5.2\n",
    ),
    "a model's cell sent again": (["x = 1"], [insert("x += 1\nprnt(x)"), insert("x += 1\nprint(x)")], "2\n"),
    "a model's cell given up": (["x = [1, 2]"], [insert("x = x[:1]\n1 / 0"), insert("print(x)")], "[1]\n"),
    "an earlier cell rewritten": (
        ["x = 5", "y = x * 2", "print(y, unit)"],
        [rewrite(4, "x = 10; unit = 'g'") + execute(6)],
        "10 g\n",
    ),
    "a cell deleted after it ran": (["x = 1", "x += 1"], [call("delete_cell", cell="5"), insert("print(x)")], "2\n"),
    "a skipped cell run": (["x = 1", code("x = 7", "skip-execution")], [execute(5), insert("print(x)")], "7\n"),
    "magics": (["x = 1", "%cd -q .\nx += 1\nprint(y)"], [rewrite(5, "%cd -q .\nx += 1\nprint(x)")], "2\n"),
    "a long sum": (
        ["x = 0", f"x += {' + '.join('1' * 600)}\nprint(y)"],
        [rewrite(5, f"x += {' + '.join('1' * 600)}\nprint(x)")],
        "600\n",
    ),
    "an input cleaned above": (
        GAPS,
        [rewrite(5, f"x = [v for v in x if v]\n{GAPS[1]}")],
        "2 4\n",
    ),
    "an input cleaned in place": (GAPS, [rewrite(5, f"x.remove(None)\n{GAPS[1]}")], "2 4\n"),
    "an input cleaned in a cell of its own": (GAPS, [insert("x.remove(None)") + execute(5)], "2 4\n"),
    "a column made again from a cleaned one": (
        ["d = {'a': ' 1,'}", "d['b'] = d['a'].strip(); print(int(d['b']))"],
        [rewrite(5, "d['a'] = d['a'][:-1]; d['b'] = d['a'].strip(); print(int(d['b']))")],
        "1\n",
    ),
    "another key added": (
        [SCALE[0], "g = d['g']; d['g'] /= 1000; print(g, d['mass'])"],
        [insert("d['mass'] = d['g']") + execute(5)],
        "4200 4.2\n",
    ),
    "sent again after another failure": (
        SCALE[:1],
        [insert(SCALE[1]), insert("def ("), insert("z = 1; bad"), insert("d['g'] /= 1000; print(d['g'])")],
        "4.2\n",
    ),
    "sent again with the operator spelled out": (SCALE, [rewrite(5, "d['g'] = d['g'] / 1000; print(d['g'])")], "4.2\n"),
    "sent again in other words": (
        SCALE,
        [rewrite(5, "k = 'g'; d[k] /= 1000; print(d[k])"), rewrite(5, "print(d['g'])")],
        "4.2\n",
    ),
    "restart without starting over": (["x = 1"], [RESTART, insert("print('x' in dir())")], "False\n"),
    "restart before the repair": (SCALE, [RESTART, execute(4), rewrite(5, "d['g'] /= 1000; print(d['g'])")], "4.2\n"),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
async def test_the_run_its_notebook_and_the_kept_agents_agree(play, assisted, orion, case):
    cells, turns, expected = CASES[case]
    result = await play(cells, *turns)
    assert output_of(code_cells(result)) == expected
    assert result.notices == []
    assert await executed_again(result) == expected
    await save(assisted, result)
    assert await run_plainly(orion, "kept") == expected
    await apply_all(assisted, result)
    assert await run_plainly(orion, "a") == expected
    assert (await assisted.authoring.propose_repairs(result.run_id)).repairs == []


def random_turns(chance):
    def source(fails):
        pool = ["x += 3", "x *= 2", "log.append(x)", "d['k'] = d.get('k', 0) + x", "y = x + 1", "print(x, y, log, d)"]
        lines = chance.choices(pool, k=chance.randint(1, 4))
        if fails:
            lines.insert(chance.randint(0, len(lines)), "missing")
        return chance.choice(["\n", "; "]).join(lines)

    turns = []
    for _ in range(chance.randint(3, 7)):
        failing = source(fails=True)
        turns += chance.choice(
            [
                [insert(source(fails=False))],
                [insert(failing)],
                [insert(failing), insert(failing.replace("missing", "x -= 1"))],
                [rewrite(5, source(fails=False))],
                [rewrite(5, failing), rewrite(5, failing.replace("missing", "x -= 1"))],
                [execute(chance.choice([4, 5]))],
                [RESTART, execute(4)],
                [RESTART, execute(4, 5)],
            ]
        )
    return [*turns, insert("print('last', x, y, log, d)")]


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 40))])
@pytest.mark.slow
async def test_any_sequence_of_inserts_failures_rewrites_and_restarts(play, assisted, orion, seed):
    result = await play(["x, y, log, d = 1, 0, [], {}", "x += 1"], *random_turns(random.Random(seed)))
    recorded = output_of(code_cells(result))
    assert "last" in recorded
    assert await executed_again(result) == recorded
    await save(assisted, result)
    assert await run_plainly(orion, "kept") == recorded
    await apply_all(assisted, result)
    assert (await run_plainly(orion, "a")).endswith(recorded.splitlines(keepends=True)[-1])


async def test_the_model_is_told_what_ran_and_the_user_approves_only_the_rest(root, assisted, model):
    write_agent(root, "a", *SCALE)
    model.script(rewrite(5, "d['g'] /= 1000; print(d['g'])"), say("Done."))
    run_id = await start(assisted, "/a")
    assert (await answer(assisted, run_id, "once")).code == "print(d['g'])"
    result = await settled(assisted, run_id)
    assert "do not repeat them:\n```\nd['g'] /= 1000\n```" in model.requests[0].messages[1]["content"]
    assert (result.cells_run, result.cells_failed) == (3, 1)


@pytest.mark.parametrize(
    ("done", "unrun", "sent", "runs"),
    [
        ("n += 1", "bad", "import os\nn += 1\ngood", "import os\ngood"),
        ("rate = 0\ny = rate * 2", "1 / y", "rate = 2\ny = rate * 2\n1 / y", "rate = 2\ny = rate * 2\n1 / y"),
        ("rate = 0\nn += 1", "1 / rate", "rate = 2\nn += 1\n1 / rate", "rate = 2\n1 / rate"),
        ("t = load(1)\nt.m /= 9", "bad", "t = load(2)\nt.m /= 9\nok", "t = load(2)\nt.m /= 9\nok"),
        ("t = load(1)\nt.m /= 9", "bad", "t = load(1)\nt.m /= 3\nok", "t = load(1)\nt.m /= 3\nok"),
        ("t = 0\nt += x", "bad", "x = 2\nt = 0\nt += x\nok", "x = 2\nt = 0\nt += x\nok"),
        ("s = t.query('p > @lo')", "bad", "lo = 2\ns = t.query('p > @lo')\nok", "lo = 2\ns = t.query('p > @lo')\nok"),
        ("m = mean()", "bad", "t = t.dropna()\nm = mean()\nok", "t = t.dropna()\nm = mean()\nok"),
        ("m = mean()", "bad", "u = 1\nm = mean()\nok", "u = 1\nok"),
        ("d = read_csv('u')", "bad", "t.to_csv('u')\nd = read_csv('u')\nok", "t.to_csv('u')\nd = read_csv('u')\nok"),
        ("d = t.copy()\nd = t[t.p > 9]", "bad", "d = t.copy()\nok", "d = t.copy()\nok"),
        ("t = t.dropna()", "t = t[t.P > 1]", "t = t[t.p > 1]", "t = t[t.p > 1]"),
        ("t = t.dropna()", "bad", "t = t.reset_index()\nok", "t = t.reset_index()\nok"),
        ("t.a /= 9", "t.bb /= 9", "t.b /= 9", "t.b /= 9"),
        ("post(t)\nt.a /= 9", "bad", "t.head()\npost(t)\nt.a /= 9\nok", "t.head()\nok"),
        ("t.a /= 9", "bad", "t = t.dropna()\nt.a /= 9\nok", "t = t.dropna()\nok"),
        ("n += 1", "bad\nn += 1", "good\nn += 1", "good\nn += 1"),
        ("n += 1", "bad\nn += 1", "n += 1\ngood\nn += 1", "good\nn += 1"),
    ],
)
def test_what_is_left_of_a_repair(done, unrun, sent, runs):
    failed = Cell(unrun, "author", already_ran=done)
    assert remaining(sent, failed, [Cell("def mean(): return t.mean()", "author"), failed]) == runs


async def test_a_loop_that_is_sent_again_starts_from_its_first_value(play):
    loop = "total = 0\nfor k in 'a{}': total += d[k]\nprint(total)"
    result = await play(["d = {'a': 1, 'b': 2}", loop.format("x")], rewrite(5, loop.format("b")))
    assert output_of(code_cells(result)) == "3\n"


@pytest.mark.parametrize("draw", ["plt.hist([1, 2])", "fig, ax = plt.subplots()\nax.hist([1, 2])"])
@pytest.mark.slow
async def test_a_repaired_plot_is_drawn_again(play, assisted, orion, draw):
    source = draw + "\nplt.{}('x')\nprint(len(plt.gca().patches))"
    result = await play(["import matplotlib.pyplot as plt", source.format("titel")], rewrite(5, source.format("title")))
    assert output_of(code_cells(result)) == "10\n"
    await save(assisted, result)
    assert await run_plainly(orion, "kept") == "10\n"


@pytest.mark.parametrize("ticked", [0, 1])
async def test_the_halves_of_a_cell_are_applied_together_or_not_at_all(play, assisted, root, ticked):
    result = await play(SCALE, insert("list(d)"), rewrite(5, "print(d['g'])"))
    repairs = (await assisted.authoring.propose_repairs(result.run_id)).repairs
    assert sorted(repair.label for repair in repairs) == ["Add a cell between the halves of cell 5", "Change cell 5"]
    path = await assisted.authoring.apply(result.run_id, [repairs[ticked].key])
    assert path.read_text().count("/= 1000") == 1


async def test_a_correction_of_a_passed_value_leaves_the_default(play, assisted, orion):
    cells = [parameters("key = 'A'"), "print({'A': 1, 'B': 2}[key])"]
    await apply_all(assisted, await play(cells, insert("key = 'B'") + execute(5), text="key=b"))
    assert await run_plainly(orion, "a") == "1\n"
    assert await run_plainly(orion, "a", "key=b") == "2\n"


@pytest.mark.parametrize(
    ("done", "sent"),
    [
        ("rate = 0\ndf += rate", "rate = 2\ndf += rate"),
        ("df = df[df.k == 'A']", "df = df[df.k == 'a']"),
        ("df['p'] = np.log(df['p'])", "df['p'] = np.log(df['p'].astype(float))"),
        ("df['g'] = df['g'] / 1000", "df['g'] = df['g'] * 0.001"),
        ("df['g'] = df['g'] / 1000", "df['mass'] = df['g'] / 1000"),
    ],
)
def test_a_change_is_never_applied_twice(done, sent):
    failed = Cell("1 / rate", "author", already_ran=done)
    with pytest.raises(ToolError, match="would change df a second time"):
        remaining(f"{sent}\n1 / rate", failed, [failed])


@pytest.mark.parametrize(
    ("source", "statements"),
    [
        (
            "é = 'é;'; b = 2  # two\n\n# Next\nif b: c = 1; d = 2",
            ["é = 'é;'", "b = 2  # two", "# Next\nif b: c = 1; d = 2"],
        ),
        ("\n!ls \\\n -l\nx = %pwd\nf(x,\n  1);", ["!ls   -l", "x = %pwd", "f(x,\n  1);"]),
        ("@cache\ndef f():\n    !ls\nawait f()", ["@cache\ndef f():\n    !ls", "await f()"]),
        ("%%time\na = 1\nb = 2", ["%%time\na = 1\nb = 2"]),
        ("def (", []),
    ],
)
def test_a_cell_is_split_where_ipython_splits_it(source, statements):
    assert [join([statement]) for statement in split(source)] == statements


@pytest.mark.parametrize(
    "source",
    [
        "for n in (1, 0): log.append(1 / n)",
        "def f():\n    log.append(1); 1 / 0\nf()",
        "y = [7].pop() + missing",
        "%%time\nlog.append(1); 1 / 0",
    ],
)
async def test_a_step_that_failed_half_way_is_named_by_the_run_and_both_dialogs(play, assisted, source):
    result = await play(["log = []", source], rewrite(5, "print(log)"))
    (notice,) = result.notices
    assert notice.startswith("Cell 5 ended half-way")
    assert (await assisted.authoring.preview(result.run_id)).caveats == [notice]
    assert (await assisted.authoring.propose_repairs(result.run_id)).caveats == [notice]


@pytest.mark.parametrize(
    ("before", "passes"),
    [
        ("x.append(9)", 1),
        ("open('made', 'w').close()", 1),
        ("%%bash\ntouch made", 1),
        ("open('made', 'w').write(str(x))", 2),
    ],
)
@pytest.mark.slow
async def test_a_run_that_started_over_is_saved_once_unless_a_file_rests_on_the_first_pass(
    root, play, assisted, orion, before, passes
):
    result = await play(["x = [1]", "x.append(2)"], insert(before), RESTART, execute(4, 5), insert("print(x)"))
    (root / "made").unlink(missing_ok=True)
    assert (await save(assisted, result)).read_text().count("x.append(2)") == passes
    assert await run_plainly(orion, "kept") == "[1, 2]\n"
    assert (root / "made").exists() == ("made" in before)


@pytest.mark.parametrize(
    "turns",
    [
        [insert("path = 'right'") + execute(5)],
        [rewrite(5, "path = 'right'\nprint(open(path).read())")],
        [rewrite(5, "path = 'RIGHT'.lower()\nprint(open(path).read())")],
        [insert("print(end='' * len(path))"), insert("path = 'right'") + execute(5)],
        [rewrite(4, "path = 'right'") + execute(5)],
        [RESTART, insert("path = 'right'") + execute(5)],
    ],
)
@pytest.mark.slow
async def test_a_kept_repair_never_overrides_a_value_that_is_passed(root, play, assisted, orion, turns):
    for name in ("right", "mine"):
        (root / name).write_text(name)
    result = await play([parameters("path = 'wrong'  # The file"), "print(open(path).read())"], *turns)
    await save(assisted, result)
    await apply_all(assisted, result)
    for name in ("kept", "a"):
        assert await run_plainly(orion, name) == "right\n"
        assert await run_plainly(orion, name, "path=mine") == "mine\n"


async def test_only_an_unticked_step_is_left_out(play, assisted, orion):
    result = await play(["print(1)"], insert("print(2)"), insert("print(3)"))
    await save(assisted, result, leave_out=[(await assisted.authoring.preview(result.run_id)).steps[1].id])
    assert await run_plainly(orion, "kept") == "1\n3\n"


@pytest.mark.parametrize("link", [".agents", ".agents/subagents/tmp"])
async def test_a_notebook_runs_again_through_a_linked_folder(root, tmp_path, play, link):
    (tmp_path / "elsewhere" / link).mkdir(parents=True)
    (root / ".agents").rmdir()
    (root / link).parent.mkdir(parents=True, exist_ok=True)
    (root / link).symlink_to(tmp_path / "elsewhere" / link)
    (root / "here.txt").write_text("found")
    assert await executed_again(await play(["print(open('here.txt').read())"])) == "found\n"


async def test_a_follow_up_leaves_the_users_own_cell_alone(root, play, assisted, model):
    first = await play(["x = 1"])
    edited = read_run(first)
    edited.cells.append(mine := nbformat.v4.new_code_cell("print('mine')"))
    nbformat.write(edited, root / first.notebook)
    model.script(insert("x"), say("Done."))
    result = await assisted.follow_up(first.run_id, "more", yes=True)
    assert mine in read_run(result).cells


async def test_a_kernel_that_another_process_has_overtaken_is_not_used(play, assisted, open_orion, model):
    first = await play(["x = 1"])
    model.script(insert("x = 2"), say("Done."), insert("print(globals().get('x'))"), say("Done."))
    await (await open_orion(model="m")).follow_up(first.run_id, "change it", yes=True)
    result = await assisted.follow_up(first.run_id, "and now?", yes=True)
    assert "variables are gone" in result.notices[0]
    assert output_of(code_cells(result)) == await executed_again(result) == "None\n"


async def test_a_run_notebook_of_format_1_is_saved_as_it_ran(root, assisted, orion):
    path = root / "old.ipynb"
    path.write_bytes((Path(__file__).parent / "data/run-v1.ipynb").read_bytes())
    definition = assisted.authoring.from_notebook(assisted.workspace, path, "kept")
    await assisted.authoring.create(assisted.workspace, "kept", definition)
    assert await run_plainly(orion, "kept") == "7\n"
    assert not re.search("orion-setup|skip-execution", json.dumps(definition))
