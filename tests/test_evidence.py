"""Figures in a model's summary, held against what the run printed."""

import numpy as np
import pandas as pd
import pytest
from support.model_server import call, refuse, say
from support.notebooks import write_agent

from jupyter_orion.events import Excerpt, Origin, Result
from jupyter_orion.evidence.check import evidence_for
from jupyter_orion.evidence.places import EvidenceSource
from jupyter_orion.evidence.sources import evidence_of
from jupyter_orion.notebook.cell import Cell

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
    assert (parent.evidence[0].origin, parent.unsupported) == (child.evidence[1].origin, ["81", "9"])


@pytest.mark.slow
def test_the_cli_lists_them_but_not_for_general_knowledge(root, cli, model):
    write_agent(root, "a", "print(1)")
    model.script(say("It is 77."), say("It is 77."), say("Water boils at 100."))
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


MASSES = pd.DataFrame({"mean": [3700.66, 5076.02], "max": [4775, 6300]}, pd.Index(["Adelie", "Gentoo"], name="species"))
NESTED = pd.concat({"male": MASSES + 400, "female": MASSES}, names=["sex"])
LAYOUTS = {
    "pandas": str(MASSES),
    "transposed": str(MASSES.T),
    "CSV": MASSES.to_csv(),
    "Markdown": "| species | mean | max |\n|--|--|--|\n| Adelie | 3,700.66 | 4,775 |\n| Gentoo | 5,076.02 | 6,300 |",
    "lines": "Adelie: mean=3700.66 max=4775\nGentoo: mean=5076.02 max=6300",
    "grouped rows": str(NESTED),
    "grouped columns": str(NESTED.unstack("sex")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("summary", "wrong"),
    [
        ("Adelie average 3,701 g while Gentoo average 5,076 g, with a maximum of 6,300.", []),
        ("Adelie and Gentoo have means of 3,701 and 5,076, respectively.", []),
        ("Gentoo average 3,701 g.", ["3,701"]),
        ("Adelie average 5,076 g and Gentoo average 3,701 g.", ["5,076", "3,701"]),
        ("The mean for Gentoo is 6,300 g.", ["6,300"]),
        ("| Species | Mean |\n|--|--|\n| Adelie | 3,701 |\n| Gentoo | 6,300 |", ["6,300"]),
    ],
)
def test_a_figure_must_stand_with_the_group_and_statistic_that_are_named(layout, summary, wrong):
    assert marked(summary, LAYOUTS[layout]) == wrong


def test_a_link_leads_to_the_very_place_and_a_doubtful_figure_has_none():
    output = "     mean  max\nage    30   30\nfare   30   55\n\nEurope  7.25\nAsia    8.50"
    source = EvidenceSource(output, Origin(run_id="r"))
    fare, asia = (figure.origin for figure in evidence_for("The mean fare is 30. Asia has 7.25.", [source]))
    assert fare.excerpt == Excerpt(before="     mean  max\nfare   ", number="30", after="   55")
    assert not (asia and asia.run_id)


def test_invented_percentages_do_not_hide_among_sixty_columns():
    random = np.random.default_rng(1)
    output = (
        pd.DataFrame(random.random((200, 60)) * random.uniform(1, 100, 60)).add_prefix("x").describe().T.to_string()
    )
    sentences = ("About {}% of customers churned.", "`x7` is blank in {}% of cases.")
    assert sum(bool(marked(sentences[share % 2].format(share), output)) for share in range(11, 51)) >= 38


async def test_unsupported_figures_go_back_once(root, assisted, model):
    write_agent(root, "a", "print('rows', 300 + 44)")
    model.script(
        say("344 rows, spread 81."), call("insert_cell", source="print('spread', 80)"), say("Spread 80, skew 17.")
    )
    result = await assisted.run("a", yes=True)
    assert "- 81, in “344 rows, spread 81.”" in model.requests[1].messages[-1]["content"]
    assert (result.summary, result.unsupported, len(model.requests)) == ("Spread 80, skew 17.", ["17"], 3)


async def test_the_first_answer_stands_if_a_limit_keeps_the_model_from_correcting_it(root, assisted, model):
    write_agent(root, "a", "print(1)", limits={"model-calls": 1})
    model.script(say("Spread 81."))
    result = await assisted.run("a")
    assert (result.status, result.summary, result.unsupported) == ("done", "Spread 81.", ["81"])


async def test_a_number_that_two_collaborators_printed_goes_to_the_one_that_is_named(home, assisted, model):
    for name in ("north", "south"):
        write_agent(home, name, "print('orders', 300 + 44)")
    both = call("agent_north", task="x") + call("agent_south", task="x")
    model.script(
        orion=[both, say("South has 344 orders, and North has 344 too.")], north=[say("Ok")], south=[say("Ok")]
    )
    result = await assisted.ask("go")
    assert [result.find(figure.origin.run_id).agent for figure in result.evidence] == ["south", "north"]


async def test_a_figure_of_an_earlier_turn_keeps_its_place_and_a_wrong_one_its_mark(home, assisted, model):
    write_agent(home, "a", f"print({LAYOUTS['pandas']!r})")
    chat = (await assisted.new_chat("")).id
    model.script(*[say("Gentoo average 5,076, with a spread of 81.")] * 4)
    first, later = [await assisted.ask(text, chat_id=chat) for text in ("/a", "Say that again")]
    assert (later.evidence, later.evidence[0].origin.run_id, later.unsupported) == (
        first.evidence,
        first.run_id,
        ["81"],
    )


@pytest.mark.parametrize("cell_id", ["48213977", "12e45678", "3fa85f64"])
async def test_a_cells_id_is_no_figure(cell_id):
    run = Result(agent="a", route="slash", title="", icon="", message="", workspace=".")
    cells = {run.run_id: [Cell("1", "model", id=cell_id)]}
    assert await evidence_of(f"I mended `{cell_id}`.", run, cells, [], []) == []


async def test_an_apology_does_not_replace_the_answer(root, assisted, model):
    write_agent(root, "a", "print('rows', 300 + 44)")
    model.script(say("344 rows, spread 81."), say("Sorry, I dropped that figure."))
    result = await assisted.run("a")
    assert (result.summary, result.unsupported) == ("344 rows, spread 81.", ["81"])


def test_a_figure_is_not_linked_to_one_of_a_logs_like_lines():
    log = "\n".join(f"epoch {number} loss {1 / number:.3f}" for number in range(1, 200))
    (figure,) = evidence_for("The final loss was 0.005.", [EvidenceSource(log, Origin(run_id="r"))])
    assert figure.origin == Origin()
