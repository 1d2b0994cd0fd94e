"""Figures in a model's summary, held against what the run printed."""

import pytest
from support.model_server import call, refuse, say
from support.notebooks import write_agent

from jupyter_orion.events import Origin
from jupyter_orion.evidence.check import EvidenceSource, evidence_for

OUTPUT = """n=4201.75 share 0.2957 change -3.21 p=2.1e-05 bytes 1572864
total 1,234,567 on 2024-03-17 rate 12.5% gaps 11 married 23"""


def marked(summary, output=OUTPUT):
    return [figure.text for figure in evidence_for(summary, [EvidenceSource(output, Origin())]) if not figure.origin]


@pytest.mark.parametrize(
    "summary",
    [
        "4,202, or 4201.8, about 4,200, over 4,000, **4.2k**",
        "29.6% or 30 percent, and 0.125",
        "4.2 to 1,235 kg, $1.2–1.6M, 11 gaps",
        "fell by 3.2, a change of −3.21",
        "p = 0.000021, 2.1 × 10⁻⁵, p < 0.001",
        "1.5 MiB, 1.57 MB, $1.2 million, 1\u202f234\u202f567",
        "1. In 2024, on 17 March, at 14:05\n2. Cell 9 and Q3, the top 7, a 95% CI, v1.2.3, x_77, [see](http://a/88)",
        "```python\nthreshold = 0.77\n```",
    ],
)
def test_true_figures_and_mere_names_are_not_marked(summary):
    assert marked(summary) == []


def test_wrong_figures_are_marked():
    wrong = ["4,210", "4201.9", "31", "+3.2", "2.1e-06", "1.4", "17", "12.35", "5,000", "11", "23", "32"]
    assert (
        marked("{} or {} and {}% {} {} {} million, {} rows, {}%, {}; {}% of {} billion, {} Married".format(*wrong))
        == wrong
    )


async def test_a_result_names_each_figures_cell_and_the_parent_gets_the_same_list(root, assisted, model):
    (root / "note.txt").write_text("The target is 650.")
    write_agent(root, "a", "print('mean', 12607 / 3)", "print('rows', 300 + 44)")
    model.script(
        orion=[call("agent_a", task="Confirm 9 groups"), say("Mean 4,202; spread 81; 9 groups.")],
        a=[
            call("read_file", path="note.txt"),
            say("😀 344 rows, mean 4,202.3, spread 81, target 650, above 7.5, 9 groups."),
        ],
    )
    parent = await assisted.ask("Is it above 7.5?", yes=True)
    (child,) = parent.children
    assert [(child.summary[f.start :][: len(f.text)], f.origin and f.origin.cell) for f in child.evidence] == [
        ("344", "cell-5"),
        ("4,202.3", "cell-4"),
        ("81", None),
        ("650", None),
        ("7.5", None),
        ("9", None),
    ]
    assert child.unsupported == ["81"]
    assert "No cell printed these figures in the summary: 81" in model.requests_of("orion")[1].results[0]
    assert (parent.evidence[0].origin, parent.unsupported) == (Origin(run_id=child.run_id, cell="cell-4"), ["81", "9"])


@pytest.mark.slow
def test_the_cli_lists_them_but_not_for_general_knowledge(root, cli, model):
    write_agent(root, "a", "print(1)")
    model.script(say("It is 77."), say("Water boils at 100."))
    assert "figures that no cell printed: 77" in cli("run", "a", JUPYTER_ORION_MODEL="m").stderr
    assert "figures" not in cli("ask", "When does water boil?", JUPYTER_ORION_MODEL="m").stderr


@pytest.mark.parametrize(
    "question", ["How do a and b correlate in mt.csv?", "And in my sales data?", "Penguin mass?", "Rows in df?"]
)
async def test_a_figure_about_the_users_data_is_marked_though_nothing_ran(root, assisted, model, question):
    (root / "data").mkdir()
    (root / "data/penguins_2020.csv").touch()
    model.script(say("It is -0.87."))
    assert (await assisted.ask(question)).unsupported == ["-0.87"]


async def test_a_failed_parent_shows_its_collaborators_marks(home, assisted, model):
    write_agent(home, "a", "print(300 + 44)")
    model.script(orion=[call("agent_a", task="x"), refuse(400, "No")], a=[say("344 rows, spread 81.")])
    parent = await assisted.ask("go")
    assert parent.status == "failed"
    assert parent.unsupported == ["81"]
    assert [parent.summary[figure.start :][:3] for figure in parent.evidence] == ["344", "81."]


async def test_what_a_stopped_collaborator_printed_is_not_marked(home, assisted, model):
    write_agent(home, "a", "print(300 + 44)", limits={"model-calls": 1})
    model.script(orion=[call("agent_a", task="x"), say("344 rows, spread 81.")], a=[call("read_file", path="x")])
    assert (await assisted.ask("go")).unsupported == ["81"]
