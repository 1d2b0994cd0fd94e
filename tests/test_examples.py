"""`jupyter orion test`, and `run --each`."""

import json
import os
import signal
import subprocess

import pytest
from support.model_server import say
from support.notebooks import parameters, write_agent
from support.processes import CLI, eventually


def outcomes(done):
    return [(test["outcome"], test["reason"]) for test in json.loads(done.stdout)["tests"]]


def test_the_built_ins_pass_their_own(cli):
    done = cli("test", "--json")
    tested = {test["agent"] for test in json.loads(done.stdout)["tests"] if test["outcome"] == "passed"}
    assert (done.returncode, tested) == (0, {"data-profiler", "notebook-reviewer", "paper-reviewer"})


def test_examples_pass_and_fail_with_no_model(root, cli):
    examples = [
        {"request": "forecast churn", "routes": True},
        {"request": "profile a CSV", "routes": False},
        {"files": {"in.txt": "hello"}, "parameters": {"n": 2}, "expect": "hellohello"},
        {"request": "profile a CSV", "routes": True},
        {"files": {"in.txt": "hello"}, "prints": ["hello", "bye"]},
        {"expect": "x"},
        {"request": "x", "expects": "y"},
    ]
    cells = [parameters("path = ''\nn = 1"), "print(open(path).read() * n)"]
    write_agent(root, "churn", *cells, description="Forecasts customer churn.", examples=examples)
    assert "not trusted" in outcomes(cli("test", "--json"))[2][1]
    done = cli("test", "--json", "--yes")
    found = outcomes(done)
    assert (done.returncode, [outcome for outcome, _ in found]) == (1, ["passed"] * 3 + ["failed"] * 4)
    reasons = ["goes to /data-profiler", "No cell printed “bye”", "ended as failed", "Did you mean expect?"]
    assert [part in reason for part, (_, reason) in zip(reasons, found[3:], strict=True)] == [True] * 4
    assert "not trusted" in outcomes(cli("test", "--json"))[2][1]
    assert "Example 7 has the unknown key expects" in cli("check").stdout


def test_with_a_model_the_router_and_the_summary_are_tested(root, cli, model):
    write_agent(root, "a", examples=[{"request": "Do it", "routes": True, "expect": "Right"}] * 3)
    model.script(say("a"), say("general"), say("a"), a=[say("Right."), say("Wrong.")])
    found = outcomes(cli("test", "a", "--json", JUPYTER_ORION_MODEL="m"))
    assert [reason.partition(".")[0] for _, reason in found] == [
        "",
        "It goes to no agent, by openai/m",
        "The summary lacks “Right”",
    ]


def write_inputs(root, *texts):
    (root / "data").mkdir()
    for number, text in enumerate(texts):
        (root / f"data/in {number}.txt").write_text(text)


def test_each_file_gets_a_result_in_parallel_and_a_failure_stops_nothing(root, cli):
    write_inputs(root, "2", "zero", "5")
    meet = "import glob, time; open(path + '.here', 'w')\nwhile len(glob.glob('data/*.here')) < 3: time.sleep(0.05)"
    write_agent(
        root,
        "a",
        parameters("path = ''\nn = 1"),
        meet,
        "print(n * int(open(path).read()))",
        limits={"cell-seconds": 40},
    )
    done = cli("run", "a", "n=10", "--each", "data/*.txt", "--json")
    results = json.loads(done.stdout)["results"]
    assert [(result["input"], result["status"], result["summary"][4:6]) for result in results] == [
        ("data/in 0.txt", "done", "20"),
        ("data/in 1.txt", "failed", ""),
        ("data/in 2.txt", "done", "50"),
    ]
    assert (done.returncode, "[3/3]" in done.stderr) == (1, True)


@pytest.mark.slow
def test_a_batch_that_would_ignore_its_files_is_refused(root, cli):
    write_inputs(root, "1", "2")
    write_agent(root, "a", parameters("path = ''"), "1")
    write_agent(root, "b", "1")
    calls = {
        "No file matches": ["a", "--each", "*.csv"],
        "would go unread": ["a", "-p", "path", "data/in 1.txt", "--each", "data/*"],
        "no input path": ["b", "--each", "data/*"],
        "Put it in quotes": ["a", "--each", "data/in 0.txt", "data/in 1.txt", "n=1"],
    }
    for error, arguments in calls.items():
        done = cli("run", *arguments)
        assert (done.returncode, error in done.stderr) == (2, True)


def test_ctrl_c_stops_a_batch_and_still_reports_every_file(root, home):
    write_inputs(root, "", "", "")
    (home / "config/jupyter_orion_config.py").write_text("c.OrionSettings.max_kernels = 1")
    write_agent(root, "a", parameters("path = ''"), "import time; open('began', 'w'); time.sleep(99)")
    with subprocess.Popen(
        [CLI, "run", "a", "--each", "data/*", "--json"], cwd=root, env=os.environ, stdout=subprocess.PIPE
    ) as batch:
        eventually((root / "began").exists)
        batch.send_signal(signal.SIGINT)
        assert [result["status"] for result in json.load(batch.stdout)["results"]] == ["stopped"] * 3


@pytest.mark.parametrize(
    ("declared", "target", "statuses"),
    [
        ("from pathlib import Path\noutput = Path('rep.txt')", "output", ["done", "failed"]),
        ("output = 'rep'", "output + '.txt'", ["done", "failed"]),
        ("", "'rep.txt'", ["done", "failed"]),
        ("output = 'rep-{stem}.txt'", "output", ["done", "done"]),
        ("layout_file = 'c.csv'", "'rep-' + path[5:]", ["done", "done"]),
    ],
)
@pytest.mark.slow
def test_each_run_that_is_done_leaves_its_own_file(root, cli, declared, target, statuses):
    write_inputs(root, "1", "2")
    write_agent(root, "a", parameters(f"path = ''\n{declared}"), f"open({target}, 'w').close()")
    results = json.loads(cli("run", "a", "--each", "data/*", "--json").stdout)["results"]
    assert [result["status"] for result in results] == statuses
    assert len(list(root.glob("rep*"))) == statuses.count("done")
