"""Providers, and servers that each bend the protocol."""

import itertools
import threading
import time
import tracemalloc

import pytest
from support.model_server import Raw, Status, call, delta, refuse, say
from support.notebooks import write_agent
from support.processes import KEY
from support.runs import start, until

from jupyter_orion import limits
from jupyter_orion.errors import WrongCall
from jupyter_orion.models.base import Message
from jupyter_orion.models.connections import Connections
from jupyter_orion.models.providers import Provider, ProviderRegistry, presets
from jupyter_orion.settings import OrionSettings

PLOT = "display({'image/png': 'iVBORw0KGgo='}, raw=True)"


@pytest.fixture(autouse=True)
def agent(root):
    (root / "one.txt").write_text("first")
    (root / "two.txt").write_text("second")
    write_agent(root, "a")


def part(arguments, name="read_file", **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


ONE, TWO = '{"path": "one.txt"}', '{"path": "two.txt"}'


@pytest.mark.parametrize(
    "chunks",
    [
        [part(ONE), part(TWO)],
        [part(ONE, index=0, id=""), part(TWO, index=0, id="")],
        [part(ONE, index=0, id="a"), part(TWO, index=0, id="b")],
        [part(ONE, index=0, id="same"), part(TWO, index=0, id="same")],
        [part("", index=0), part(ONE, None, index=0), part("", index=0), part(TWO, None, index=0)],
        [part("", id="a"), part(ONE, None, id="a"), part("", id="a"), part(TWO, None, id="a")],
        [part("", id="a", index=0), part(ONE, None, id="b", index=0), part(TWO, id="c", index=1), part("", index=1)],
        [b"data: ping\n\n", part(ONE), b"data: null\r\n\r\n", b": comment\n\n", part(TWO)],
        [part(ONE[:4], id="a"), part(ONE[4:], name=None), part(TWO, id="b")],
        [part("", index=0, id="a"), part("", index=1, id="b"), part(TWO, None, index=1), part(ONE, None, index=0)],
        [
            {"choices": []},
            {"choices": [{"index": 0}]},
            part({"path": "one.txt"}, id="a"),
            part({"path": "two.txt"}, id="b"),
        ],
    ],
)
async def test_calls_are_read_however_they_are_streamed(assisted, model, chunks):
    model.script(Raw([*chunks, delta("stop")]), say("Done."))
    result = await assisted.run("a")
    replayed = model.requests[1].messages[2]["tool_calls"]
    assert model.requests[1].results == ["first", "second"]
    assert [sent["function"]["arguments"] for sent in replayed] == [ONE, TWO]
    assert len({sent["id"] for sent in replayed} - {""}) == 2
    assert result.usage.estimated
    assert result.usage.input_tokens > 100


@pytest.mark.parametrize(("arguments", "tool"), [('{"source": "rm', "insert_cell"), ("", "restart_notebook")])
async def test_cut_off_arguments_are_neither_run_nor_replayed(assisted, model, arguments, tool):
    model.script(Raw([part(arguments, tool, id="a"), delta("length")]), say("Sorry."))
    assert (await assisted.run("a", yes=True)).cells_run == 0
    assert "cut off" in model.requests[1].results[0]
    assert model.requests[1].messages[2]["tool_calls"][0]["function"]["arguments"] == "{}"


async def test_reasoning_comes_back_under_the_key_it_came_in(assisted, model):
    signed = part(ONE, id="a", extra_content={"google": {"thought_signature": "s"}})
    model.script(Raw([delta(reasoning_content="I "), delta(reasoning_content="think"), signed]), say("Done."))
    await assisted.run("a")
    replayed = model.requests[1].messages[2]
    assert replayed["reasoning_content"] == "I think"
    assert replayed["tool_calls"][0]["extra_content"] == {"google": {"thought_signature": "s"}}


async def test_the_responses_api_stores_nothing_and_replays_reasoning(open_orion, model):
    model.script(call("read_file", path="one.txt"), say("It says first."))
    result = await (await open_orion(model="scripted", providers={"openai": {"api": "responses"}})).run("a")
    last = model.requests[1]
    assert (result.summary, result.usage.input_tokens) == ("It says first.", 200)
    assert (last.path, last.body["store"]) == ("/v1/responses", False)
    reasoning, made, output = last.body["input"][2:]
    assert (reasoning["encrypted_content"], output["call_id"], output["output"]) == ("sealed", made["call_id"], "first")


def test_only_openai_itself_gets_the_responses_api_by_default():
    assert [preset.name for preset in presets() if preset.uses_responses] == []
    assert Provider("openai", "https://api.openai.com/v1").uses_responses


@pytest.mark.parametrize(
    "hiccup",
    [
        refuse(429, "Slow down", Retry_After="0.01"),
        refuse(503, "Busy", Retry_After="0.01"),
        Status(422, {"message": {"detail": [{"loc": ["body", "stream_options"]}]}}),
        Raw([delta(content="Half a")], done=False),
        Raw([delta(content="Half a"), {"error": {"message": "Overloaded"}}]),
        Raw([delta("stop")]),
        say('<tool_call>{"name": "bash"}</tool_call>'),
    ],
)
async def test_a_hiccup_is_tried_again(assisted, model, hiccup):
    model.script(hiccup, say("Whole."))
    result = await assisted.run("a")
    assert (result.status, result.summary) == ("done", "Whole.")


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (Raw([part(ONE, id="a"), {"error": {"message": "Upstream died"}}]), "Upstream died"),
        (Raw([delta(content="Half a")], done=False), "broke off"),
        (Raw([delta(content="Half a"), delta("abort")]), "ended early: abort"),
        (Raw([delta(content="Half a"), {"choices": [{"error": {"message": "Lost"}}]}]), "Lost"),
        (Raw([delta(content="Half a"), {"object": "error", "message": "Lost"}]), "Lost"),
        (Raw([delta(content="Half a"), b'event: error\ndata: {"message": "Lost"}\n\n']), "Lost"),
        (Raw([delta(content="Half a"), b'error: {"message": "Lost"}\n\n']), "Lost"),
        (say("<think>Let me see</think>"), "twice sent an empty reply"),
        (Raw([delta("stop")]), "twice sent an empty reply"),
        (say('{"name": "bash", "arguments": {}}'), "tool call as plain text"),
        (refuse(401, f"Wrong key {KEY}"), "Wrong key [redacted] Check OPENAI_API_KEY"),
        (refuse(500, "Down", Retry_After="0.01"), "HTTP 500"),
        (Status(400, [{"error": {"message": "Gemini says no"}}]), "(HTTP 400): Gemini says no"),
        (
            Status(400, {"error": {"message": "Failed", "metadata": {"raw": "Upstream's why"}}}),
            "Failed: Upstream's why",
        ),
        (Raw([delta("content_filter")]), "content filter"),
        (Raw([delta("length")]), "Raise max_reply_tokens"),
        (refuse(429, "Come back tomorrow", Retry_After="86400"), "Come back tomorrow"),
        (Status(200, ["not", "a", "completion"]), "not in the OpenAI format"),
    ],
)
async def test_a_model_error_fails_the_run(assisted, model, reply, error):
    model.script(*[reply] * 9)
    result = await assisted.run("a")
    assert (result.status, result.usage.tool_calls) == ("failed", 0)
    assert error in result.error
    assert len(model.requests) <= 3


async def test_a_stalled_stream_times_out_and_is_asked_for_again(open_orion, model):
    model.script(say("Never ends", hold=(hold := threading.Event())), say("Whole."))
    assert (await (await open_orion(model="scripted", model_timeout=2)).run("a")).summary == "Whole."
    hold.set()


async def test_stop_during_a_reply(assisted, model):
    model.script(say("Never ends", hold=(hold := threading.Event())))
    run_id = await start(assisted, "/a")
    await until(lambda: model.requests)
    assert (await assisted.stop(run_id)).status == "stopped"
    hold.set()


async def test_plots_follow_the_tool_replies_and_are_dropped_if_refused(assisted, model):
    model.script(call("insert_cell", source=PLOT) + call("read_file", path="one.txt"), refuse(400, "No."), say("Done."))
    result = await assisted.run("a", yes=True)
    _, with_image, without = model.requests
    assert [message["role"] for message in with_image.messages[-3:]] == ["tool", "tool", "user"]
    assert with_image.messages[-1]["content"][1]["image_url"]["url"].startswith("data:image/png")
    assert (result.status, "image_url" in without.text, len(result.figure_cells)) == ("done", False, 1)


async def test_a_server_without_tools_still_summarises(root, assisted, model):
    write_agent(root, "a", "print(1)")
    model.script(
        refuse(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'), say("One.")
    )
    result = await assisted.run("a")
    assert (result.summary, model.requests[1].tools) == ("One.", {})
    assert "--enable-auto-tool-choice" in result.notices[0]


async def test_an_overflow_shrinks_outputs_and_keeps_the_task(root, assisted, model):
    write_agent(root, "a", "print('x' * 5000)")
    task = "Keep all of this. " * 50
    model.script(refuse(400, "the request exceeds the available context size"), say("Done."))
    assert (await assisted.run("a", task)).status == "done"
    first, second = model.requests
    assert task.strip() in second.text
    assert len(second.text) < len(first.text) - 2000


async def test_a_provider_gets_its_own_key_and_no_other(open_orion, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "anthropic-key")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "another-token")
    monkeypatch.setenv("OPENAI_ORG_ID", "my-org")
    for name in ("anthropic/claude", "ollama/qwen:7b", "meta/llama"):
        model.script(say("Hi."))
        await (await open_orion(model=name)).run("a")
        (request,) = model.requests
        sent = (
            request.body["model"],
            request.headers["authorization"],
            request.headers.get("openai-organization"),
        )
        assert sent in [
            ("claude", "Bearer anthropic-key", None),
            ("qwen:7b", "Bearer none", None),
            ("meta/llama", f"Bearer {KEY}", "my-org"),
        ]


def test_a_model_that_cannot_be_called_is_explained():
    providers = ProviderRegistry(
        OrionSettings(providers={"openai": {"base_url": "https://api.openai.com/v1"}}), Connections()
    )
    with pytest.raises(WrongCall, match="Set ANTHROPIC_API_KEY"):
        providers.endpoint("anthropic/claude")
    with pytest.raises(WrongCall, match="Did you mean ollama"):
        providers.endpoint("olama/qwen")


@pytest.mark.parametrize(
    ("settings", "pin", "replies", "sent", "notice"),
    [
        ({"model": "default"}, "pinned", [], ["pinned"], None),
        ({"model": "default", "providers": {"google": {}}}, "google/pinned", [], ["pinned"], None),
        ({"model": "default"}, "google/pinned", [], ["default"], "openai/default was used"),
        (
            {"model": "default"},
            "pinned",
            [refuse(404, "No such model")],
            ["pinned", "default"],
            "openai/default was used",
        ),
        ({"model": "default"}, "ollama/pinned", [], [], "a remote one never stands in"),
        ({"model": "default", "providers": {"ollama": {}}}, "ollama/pinned", [refuse(404, "No")], ["pinned"], None),
        ({}, "openai/pinned", [], [], "no model was used"),
    ],
)
async def test_a_pin_is_honoured_only_where_the_user_has_set_it_up(
    root, open_orion, model, monkeypatch, settings, pin, replies, sent, notice
):
    monkeypatch.setenv("GEMINI_API_KEY", "a-key-that-lies-around")
    write_agent(root, "a", model=pin)
    model.script(*replies, say("Hi."))
    result = await (await open_orion(**settings)).run("a")
    assert [request.body["model"] for request in model.requests] == sent
    assert [notice in said for said in result.notices] == [True] * bool(notice)


async def test_keep_alive_comments_do_not_keep_a_silent_reply_alive(open_orion, model):
    def comments():
        while not time.sleep(0.05):
            yield b": processing\n\n"

    model.script(Raw(comments()), say("Whole."))
    assert (await (await open_orion(model="scripted", model_timeout=2)).run("a")).summary == "Whole."


async def test_a_stream_that_stays_open_after_its_end(assisted, model):
    def chunks():
        yield from (delta("stop", content="Whole."), b"data: [DONE]\n\n")
        time.sleep(999)

    model.script(Raw(chunks()))
    assert (await assisted.run("a")).summary == "Whole."


async def test_a_reply_that_never_ends_is_cut_off(assisted, model, monkeypatch):
    monkeypatch.setattr(limits, "REPLY_BYTES", 100_000)
    model.script(Raw(itertools.repeat(delta(content="and on "))))
    assert "does not end" in (await assisted.run("a")).error


async def test_odd_text_and_counts_in_a_reply(assisted, model):
    halves = [delta(content=text) for text in ("Smile \ud83d", "\ude00, half \ud83d, ", KEY)]
    model.script(Raw([*halves, delta("stop") | {"usage": {"prompt_tokens": "many", "completion_tokens": -1}}]))
    result = await assisted.run("a")
    assert (result.summary, result.usage.estimated, result.notices) == ("Smile 😀, half \ufffd, [redacted]", True, [])


async def test_the_last_usage_wins(assisted, model):
    model.script(
        Raw([delta("stop", content="Hi") | {"usage": {"prompt_tokens": 7, "completion_tokens": n}} for n in (1, 2)])
    )
    usage = (await assisted.run("a")).usage
    assert (usage.input_tokens, usage.output_tokens, usage.estimated) == (7, 2, False)


@pytest.mark.parametrize(("read", "is_noticed"), [(2048, True), (9000, False)])
async def test_a_prompt_that_the_server_cut_is_noticed(assisted, model, read, is_noticed):
    model.script(Raw([delta("stop", content="Hi") | {"usage": {"prompt_tokens": read, "completion_tokens": 1}}]))
    result = await assisted.run("a", "word " * 9000)
    assert ["cut the prompt" in notice for notice in result.notices] == [True] * is_noticed


async def test_a_retry_waits_as_told_and_runs_no_cell_twice(root, assisted, model):
    count = call("insert_cell", source="import os; open(os.environ['ORION_FILES'] + '/count', 'a').write('x')")
    times = []

    def timed(reply):
        return lambda _: times.append(time.monotonic()) or reply

    model.script(count, timed(refuse(429, "Slow", Retry_After="1")), timed(Raw([part(ONE)], done=False)), say("Done."))
    result = await assisted.run("a", yes=True)
    assert (result.status, (root / result.files[0].path).read_text(), result.usage.tool_calls) == ("done", "x", 1)
    assert times[1] - times[0] >= 1


async def test_a_request_is_minimal_and_well_formed(root, assisted, model):
    write_agent(root, "a", "pass", collaborators="*", sandbox=False)
    write_agent(root, "b")
    model.script(call("insert_cell", source="pass"), say("Done."))
    await assisted.run("a", yes=True)
    request = model.requests[1]
    assert set(request.body) == {"model", "stream", "stream_options", "messages", "tools"}
    assert [message["role"] for message in request.messages] == ["system", "user", "assistant", "tool"]
    assert "no output" in request.results[0]
    assert all(tool["parameters"]["properties"] for tool in request.tools.values())


def test_a_long_reply_is_read_in_little_memory():
    message = Message(role="assistant", text="word " * 2_000_000)
    tracemalloc.start()
    assert message.text_without_thinking == message.text
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * len(message.text)
