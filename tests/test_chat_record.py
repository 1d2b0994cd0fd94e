"""What a chat keeps of its runs, and how it is searched and exported."""

import threading

import pandas as pd
import pytest
from support.model_server import call, say
from support.notebooks import parameters, write_agent
from support.runs import answer, settled, start

from jupyter_orion.errors import WrongCall
from jupyter_orion.events import Result, RunChanged, Snippet, Variable
from jupyter_orion.server.transcript import transcript


@pytest.fixture
async def chat(root, orion):
    """A chat of two turns, the first with attachments and a collaborator."""
    chat = await orion.new_chat("Quarterly review")
    same = {"agent": "a", "title": "A", "icon": "A", "status": "done", "workspace": str(root), "chat_id": chat.id}
    first = Result(
        **same,
        route="slash",
        message='Compare "north" with the south',
        attachments=[".agents/subagents/tmp/_attachments/0a1b/<b>Umsätze.csv"],
        context=[Snippet(label="Cell 2 of work.ipynb", text="df.dropna()")],
        children=[Result(**same, route="delegated", message="Look", summary="Three outliers")],
    )
    second = Result(**same, route="slash", message="Again", steering=["only weekdays"], summary="Up by 5%")
    for run in (first, second):
        await orion.store.save_run(RunChanged(run=run), {})
    return chat


async def test_a_search_finds_all_its_words_anywhere_in_a_chat(root, orion, chat):
    hits = ["", "south compare", "review 5%", "UMSÄTZE", "dropna", "outliers", "weekdays", '"north"']
    misses = ["south absent", "status", "subagents", "_", "' OR 1 --"]
    assert [search for search in (*hits, *misses) if await orion.store.chats(root, 9, search)] == hits


async def test_both_exports_name_the_attachments(orion, chat):
    assert "With &lt;b&gt;Umsätze.csv, Cell 2 of work.ipynb" in await orion.export_chat(chat.id)
    assert r"With \<b\>Umsätze.csv, Cell 2 of work.ipynb" in transcript(chat, await orion.store.runs_in_chat(chat.id))


async def test_stop_keeps_the_text_that_had_streamed_and_estimates_its_tokens(assisted, model):
    model.script(say("<think>Hm.</think> The mean is 42 exactly", hold := threading.Event()))
    run_id = await start(assisted, "What is it?")
    async for event in assisted.watch(run_id):
        if event.type == "text" and "42" in event.text:
            await assisted.stop(run_id)
    hold.set()
    stopped = await assisted.result(run_id)
    assert stopped.unfinished_reply == "The mean is 42"
    assert stopped.summary == ""
    assert stopped.usage.estimated
    assert stopped.usage.input_tokens > stopped.usage.output_tokens > 0


async def test_a_notice_of_denied_code_stays_true(assisted, model):
    decisions = [("a = 1", "deny"), ("b = 2", "deny"), ("a = 1", "once"), ("c = 3", "once"), ("c = 3", "deny")]
    model.script(*(call("insert_cell", source=source) for source, _ in decisions), say("Done."))
    run_id = await start(assisted, "Go", full_access=True)
    for _, decision in decisions:
        await answer(assisted, run_id, decision)
    assert (await settled(assisted, run_id)).notices == [
        "Code was denied and did not run: b = 2",
        "Code was denied and did not run again: c = 3",
    ]


async def test_a_mention_can_be_a_parameters_value(root, orion):
    source = "import pandas as pd\nprint(open(notes_file).read(), len(pd.read_parquet(path)), user)"
    write_agent(root, "a", parameters("path = ''\nnotes_file = ''\nuser = ''"), source)
    (root / "my notes.txt").write_text("noted")
    pd.DataFrame({"n": range(7)}).to_parquet(table := root / "df.variable.parquet")
    text = '/a notes_file=@"my notes.txt" path=@df user=@ann'
    result = await settled(orion, await start(orion, text, variables=[Variable(name="df", table=str(table))]))
    assert "noted 7 @ann" in result.summary
    with pytest.raises(WrongCall, match=r"@nope\.csv is neither a file"):
        await start(orion, "/a path=@nope.csv")
