"""Input past a limit is refused by name, and what is only awkward is taken."""

import os

import pytest
from support.notebooks import code, parameters, write_agent

from jupyter_orion import limits
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.errors import WrongCall
from jupyter_orion.events import Request, Snippet
from jupyter_orion.workspace import Workspace


def test_a_definition_past_a_limit_hides_no_other(root):
    folder = write_agent(root, "long", *[code("1")] * limits.DEFINITION_CELLS.most).parent
    with (folder / "large.agent.ipynb").open("wb") as sparse:
        sparse.truncate(limits.DEFINITION_BYTES.most + 1)
    (folder / "deep.agent.ipynb").write_text("[" * 100_000)
    os.mkfifo(folder / "pipe.agent.ipynb")
    write_agent(root, "fine")
    catalog = scan(Workspace.from_root(root))
    assert "fine" in catalog.agents
    assert {problem.name: problem.message.partition(".")[0] for problem in catalog.problems} == {
        "long": "It has 20,003 cells, and the limit is 20,000",
        "large": "It has 100,000,001 bytes, and the limit is 100,000,000",
        "deep": "Its JSON is nested too deeply, or holds a number with too many digits",
        "pipe": "It is not a regular file",
    }


@pytest.mark.parametrize(
    ("fields", "unit"),
    [
        ({"text": "x" * 1_000_001}, "characters"),
        ({"text": "Hi", "context": [Snippet(label="cell", text="x" * 1_000_001)]}, "characters"),
        ({"text": "Hi", "attachments": ["a"] * 1001}, "attachments"),
    ],
)
async def test_a_message_past_a_limit_is_refused(orion, fields, unit):
    with pytest.raises(WrongCall, match=f"{unit}, and the limit is"):
        await orion.start(Request(**fields))
    assert await orion.store.runs_in_workspace(orion.workspace.root, 1) == []


async def test_bytes_that_are_not_text_do_not_lose_a_run(root, orion):
    write_agent(root, "a", parameters("task = ''\nname = ''"), "print(task, name)")
    result = await orion.run("a", "caf\udce9", parameters={"name": "\udce9"})
    assert (result.status, result.notices, "caf\ufffd \ufffd" in result.summary) == ("done", [], True)
