"""What particular providers need: caching, reasoning, prices and ways to sign in."""

import asyncio
import ssl
import subprocess
import sys
import threading

import pytest
from support.messages_api import THINKING
from support.model_server import Raw, Turn, call, delta, refuse, say
from support.notebooks import parameters, write_agent
from support.processes import free_port
from support.runs import start, until
from test_models import ONE, PLOT, part

from jupyter_orion.errors import WrongCall
from jupyter_orion.models import setup
from jupyter_orion.models.failures import said_in, wait_before_retry
from jupyter_orion.models.forms import ModelForm

MARK = {"type": "ephemeral"}


@pytest.fixture(autouse=True)
def agent(root, monkeypatch):
    for name in ("ANTHROPIC", "OPENROUTER", "GEMINI"):
        monkeypatch.setenv(f"{name}_API_KEY", f"{name}-key")
    (root / "one.txt").write_text("first")
    write_agent(root, "a")


async def test_claude_gets_cache_marks_its_thinking_back_and_plots_in_results(open_orion, model):
    calls = say("Looking.") + call("insert_cell", source=PLOT) + call("restart_notebook")
    model.script(calls, say("It is done."))
    orion = await open_orion(model="anthropic/claude-sonnet-4-5", reasoning_effort="low")
    result = await orion.run("a", yes=True)
    first, second = (request.body for request in model.requests)
    _, made, answered = (turn["content"] for turn in second["messages"])
    assert (result.summary, second["output_config"]) == ("It is done.", {"effort": "low"})
    assert (first["system"], first["tools"]) == (second["system"], second["tools"])
    assert (second["system"][-1]["cache_control"], answered[-1]["cache_control"]) == (MARK, MARK)
    assert (made[0], [block.get("input") for block in made[2:]]) == (THINKING, [{"source": PLOT}, {}])
    assert answered[0]["content"][-1]["source"]["media_type"] == "image/png"
    dollars = 2 * (10 * 3 + 1000 * 0.3 + 200 * 3.75 + 50 * 15) / 1e6
    for usage in (result.usage, *await orion.usage()):
        assert (usage.input_tokens, usage.cached_tokens) == (2420, 2000)
        assert (usage.cost, usage.cache_saving) == pytest.approx((dollars, 2 * (1210 * 3 + 50 * 15) / 1e6 - dollars))


async def test_a_chat_moves_to_claude_with_another_providers_calls(open_orion, assisted, model):
    model.script(
        Raw([part(ONE, id="functions.read:0")]), say("First."), refuse(400, "max_tokens: 32000 > 8192"), say("Yes.")
    )
    first = await assisted.run("a")
    result = await (await open_orion(model="anthropic/claude")).follow_up(first.run_id, "Sure?")
    assert (result.summary, model.requests[-1].body["max_tokens"]) == ("Yes.", 8192)


async def test_openrouter_gets_whole_reasoning_and_cache_marks_and_states_the_cost(open_orion, model):
    pieces = {"text": "I "}, {"text": "think"}, {"signature": "s"}
    thoughts = [
        delta(reasoning="x", reasoning_details=[{"type": "reasoning.text", "index": 0, **one}]) for one in pieces
    ]
    model.script(Raw([*thoughts, part(ONE, id="a")]), Raw([delta("stop", content="Hi") | {"usage": {"cost": 0.25}}]))
    result = await (await open_orion(model="openrouter/anthropic/unlisted")).run("a")
    system, _, made, answered = model.requests[1].messages
    assert made["reasoning_details"] == [{"type": "reasoning.text", "index": 0, "text": "I think", "signature": "s"}]
    assert [message["content"][-1]["cache_control"] for message in (system, answered)] == [MARK, MARK]
    assert ("reasoning" in made, result.usage.cost) == (False, 0.25)


async def test_reasoning_goes_back_unless_the_server_refuses_it(assisted, model):
    model.script(Raw([delta(reasoning="Hm"), part(ONE, id="a")]), refuse(400, "reasoning is unsupported"), say("Done."))
    assert (await assisted.run("a")).status == "done"
    assert [request.messages[2].get("reasoning") for request in model.requests[1:]] == ["Hm", None]


async def test_geminis_thinking_is_counted(assisted, model):
    usage = {"prompt_tokens": 7, "completion_tokens": 40, "total_tokens": 109}
    model.script(Raw([delta("stop", content="Hi") | {"usage": usage}]))
    assert (await assisted.run("a")).usage.output_tokens == 102


async def test_azure_moves_to_responses_when_told_and_takes_a_token(open_orion, model):
    def said(*phases, calls=()):
        items = [{"type": "message", "phase": phase, "content": [{"text": phase}]} for phase in phases]
        return Raw([{"type": "response.completed", "response": {"output": [*items, *calls]}}])

    reading = {"type": "function_call", "call_id": "c", "name": "read_file", "arguments": ONE}
    refusal = refuse(400, "Function tools are not supported for this model. Please use /v1/responses instead.")
    model.script(refusal, said("commentary", calls=[reading]), said("commentary", "final_answer"))
    tokens = map("token-{}".format, range(9))
    azure = {"base_url": model.url, "token_provider": lambda: next(tokens)}
    result = await (await open_orion(model="azure/new", providers={"azure": azure})).run("a")
    last = model.requests[-1]
    assert (result.summary, result.notices, last.headers["authorization"]) == ("final_answer", [], "Bearer token-2")
    assert last.body["input"][2] == {"role": "assistant", "content": "commentary", "phase": "commentary"}


async def test_the_longest_reply_is_sent_under_the_name_that_the_server_takes(open_orion, model):
    model.script(refuse(400, "Use 'max_completion_tokens' instead."), say("Hi."))
    await (await open_orion(model="scripted", max_reply_tokens=99)).run("a")
    sent = [{name: value for name, value in one.body.items() if "max" in name} for one in model.requests]
    assert sent == [{"max_tokens": 99}, {"max_completion_tokens": 99}]


@pytest.mark.parametrize(
    ("refusal", "is_sent_again"),
    [("Credit is low", True), ("You uploaded an unsupported image", True), ("No support for images", False)],
)
async def test_images_stay_off_only_where_the_model_takes_none(assisted, model, refusal, is_sent_again):
    model.script(call("insert_cell", source=PLOT), refuse(400, refusal), call("read_file", path="one.txt"), say("Hi."))
    result = await assisted.run("a", yes=True)
    assert ("image_url" in model.requests[-1].text) == is_sent_again
    assert [refusal in notice for notice in result.notices] == [True]


async def test_a_rate_limit_is_waited_out_for_a_minute_in_view(assisted, model):
    waits = [wait_before_retry(failures, 429, "", {}) for failures in range(1, 7)]
    assert (sum(waits[:-1]), waits[-1]) == (60, None)
    model.script(refuse(429, "Slow down", Retry_After="30"))
    run = assisted.runs.live_results
    run_id = await start(assisted, "/a")
    await until(lambda: [one for one in run() if one.step.startswith("Retry in 30 s") and "Slow down" in one.step])
    assert (await assisted.stop(run_id)).status == "stopped"


async def test_a_mistyped_port_is_named(orion):
    with pytest.raises(WrongCall, match=r"cannot be reached at .* Check the host and the port"):
        await orion.model_setup.model_ids(ModelForm(provider="vllm", base_url=f"http://127.0.0.1:{free_port()}/v1"))


@pytest.mark.parametrize("name", ["ollama/small", "Small"])
async def test_a_conversation_is_fitted_to_ollamas_context_or_fails(root, open_orion, model, name):
    write_agent(root, "a", "print('1234567 ' * 700)")
    orion = await open_orion(model=name)
    model.script(say("It had lost the task."), say("Counted."))
    assert (await orion.run("a", "Count them")).summary == "Counted."
    assert (model.requests[1].text.count("1234567") < 400, "Count them" in model.requests[1].text) == (True, True)
    assert "OLLAMA_CONTEXT_LENGTH=" in (await orion.run("a", "word " * 5000)).error
    assert len(model.requests) == 2


async def test_the_parent_fits_ollamas_default_context(open_orion, model, penguins_csv, root):
    (root / "penguins.csv").write_bytes(penguins_csv.read_bytes())
    model.script(call("read_file", path="one.txt"), say("Read."))
    result = await (await open_orion(model="ollama/small")).ask("What is the mean mass in penguins.csv?")
    assert (result.error, result.notices, len(model.requests)) == (None, [], 2)


async def test_a_conversation_goes_on_in_another_format(open_orion, model):
    chat, responses = [await open_orion(model="m", providers={"openai": {"api": api}}) for api in ("chat", "responses")]
    model.script(Raw([delta("stop", reasoning="Hm", content="One.")]), say("Two."), say("Three."))
    first = await chat.run("a")
    for orion in (responses, chat):
        await orion.follow_up(first.run_id, "More")
    assert all(isinstance(item, dict) for item in model.requests[1].body["input"])
    assert "sealed" not in model.requests[2].text


async def test_a_token_provider_that_fails_is_named(open_orion, model):
    azure = {"base_url": model.url, "token_provider": lambda: {}["signed out"]}
    result = await (await open_orion(model="azure/new", providers={"azure": azure})).run("a")
    assert result.error == "The token_provider of azure failed: 'signed out'"


async def test_an_agent_sets_its_effort_and_can_only_shorten_replies(root, open_orion, model):
    write_agent(root, "brief", reasoning_effort="High", limits={"reply-tokens": 50})
    write_agent(root, "long", limits={"reply-tokens": 500})
    orion = await open_orion(model="scripted", reasoning_effort="low", max_reply_tokens=99)
    model.script(refuse(400, "Unsupported parameter: 'reasoning_effort'"), *[say("Hi.")] * 3)
    _, brief, long = [await orion.run(name) for name in ("brief", "brief", "long")]
    sent = [(one.body.get("reasoning_effort"), one.body["max_tokens"]) for one in model.requests]
    assert sent == [("high", 50), (None, 50), (None, 50), ("low", 99)]
    assert ("no reasoning effort" in brief.notices[0], long.notices) == (True, [])


async def test_any_parameter_name_and_long_skill_descriptions_reach_a_strict_provider(root, home, assisted, model):
    def delegate(request):
        properties = request.tools["agent_sales"]["parameters"]["properties"]
        (name,) = (name for name, one in properties.items() if one["description"].startswith("地域"))
        return call("agent_sales", task="Go", **{name: 7})

    write_agent(home, "sales", parameters("地域 = 1"), "print(地域 * 6)", never_inferred=["地域"])
    about = "Long words. " * 80 + "The end."
    (root / ".agents/skills/long").mkdir(parents=True)
    (root / ".agents/skills/long/SKILL.md").write_text(f"---\nname: long\ndescription: {about}\n---\nDo it.")
    model.script(delegate, say("Done."), sales=[say("Printed.")])
    result = await assisted.ask("Go", yes=True)
    assert (result.children[0].parameters["地域"], about in model.requests[0].text) == (7, True)


async def test_claudes_models_are_listed_from_every_page(orion):
    assert await orion.model_setup.model_ids(ModelForm(provider="anthropic")) == ["large", "small"]


async def test_bedrock_takes_a_key_or_signs_with_aws_credentials(open_orion, model, monkeypatch):
    async def run(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return await (await open_orion(model="bedrock/anthropic.claude")).run("a")

    model.script(say("Signed."), say("Keyed."))
    assert "could not sign in" in (await run(AWS_REGION="eu-west-1")).error
    await run(AWS_ACCESS_KEY_ID="AKIDTEST", AWS_SECRET_ACCESS_KEY="not-a-real-secret")
    assert (await run(AWS_BEARER_TOKEN_BEDROCK="bedrock-key")).summary == "Keyed."
    signed, keyed = (request.headers["authorization"] for request in model.requests)
    assert (signed.startswith("AWS4-HMAC-SHA256 Credential=AKIDTEST/"), keyed) == (True, "Bearer bedrock-key")


async def test_vertex_names_what_it_lacks_and_gets_the_model_in_its_address(open_orion, model, monkeypatch):
    async def run():
        return await (await open_orion(model="vertex/claude-sonnet-4-5@20250929")).run("a")

    assert "ANTHROPIC_VERTEX_PROJECT_ID" in (await run()).error
    monkeypatch.setenv("ANTHROPIC_VERTEX_PROJECT_ID", "mine")
    assert "no-google-account.json was not found" in (await run()).error
    monkeypatch.setenv("VERTEX_ACCESS_TOKEN", "vertex-token")
    model.script(call("read_file", path="one.txt"), say("Read."))
    result, last = await run(), model.requests[-1]
    assert (result.summary, result.usage.cost > 0, last.headers["authorization"]) == (
        "Read.",
        True,
        "Bearer vertex-token",
    )
    assert last.path.startswith("/v1/projects/mine/locations/global/publishers/anthropic/models/claude-sonnet-4-5")


async def test_a_clouds_credentials_do_not_follow_a_change_of_address(orion, model, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_BEARER_TOKEN_BEDROCK"):
        monkeypatch.setenv(name, "not-a-real-secret")
    await orion.model_setup.test(ModelForm(provider="bedrock", model_id="m", base_url=f"{model.url}/elsewhere"))
    assert [request.headers["authorization"] for request in model.requests] == ["Bearer none"]


@pytest.mark.parametrize(
    ("reply", "address", "named"),
    [
        (refuse(404, "Not Found"), "", "may lack /v1"),
        (Raw([b"<html>Sign in</html>"], content_type="text/html"), "/v1", "a web page. Check that the address"),
        (refuse(404, "Not Found"), "/v1/chat/completions", "goes too far"),
        (refuse(429, "You exceeded your quota"), "/v1", "exceeded your quota"),
        (say("Too late", hold=threading.Event()), "/v1", "gave no answer in 1 s"),
    ],
)
async def test_the_dialogs_test_names_each_mistake(orion, model, monkeypatch, reply, address, named):
    monkeypatch.setattr(setup, "_TEST_SECONDS", 1 if isinstance(reply, Turn) else 60)
    model.script(reply)
    form = ModelForm(provider="vllm", model_id="m", base_url=model.url.removesuffix("/v1") + address)
    assert named in (await orion.model_setup.test(form)).message


async def test_an_untrusted_certificate_is_named(orion, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    async with await asyncio.start_server(lambda *_: None, "127.0.0.1", 0, ssl=context) as server:
        form = ModelForm(provider="vllm", base_url=f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1")
        with pytest.raises(WrongCall, match=r"certificate is not trusted.+Set SSL_CERT_FILE"):
            await orion.model_setup.model_ids(form)


async def test_a_socks_proxy_without_its_library_is_named(assisted, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{free_port()}")
    monkeypatch.setitem(sys.modules, "socksio", None)
    error = (await assisted.run("a")).error
    assert ("through the proxy" in error, "pip install" in error) == (True, True)


async def test_calls_that_are_told_at_once_to_use_responses_all_keep_their_tools(open_orion, model):
    def refusal(_):
        both.wait(30)
        return refuse(400, "Function tools are not supported in /v1/chat/completions. Please use /v1/responses.")

    both, orion = threading.Barrier(2), await open_orion(model="azure/new", providers={"azure": {}})
    model.script(refusal, refusal, say("Hi."), say("Hi."))
    results = await asyncio.gather(orion.run("a"), orion.run("a"))
    assert ([one.notices for one in results], all("tools" in one.body for one in model.requests)) == ([[], []], True)


async def test_a_token_is_blanked_where_a_server_repeats_it(open_orion, model):
    model.script(refuse(401, "entra-token-123456 has expired"))
    azure = {"base_url": model.url, "token_provider": lambda: "entra-token-123456"}
    error = (await (await open_orion(model="azure/new", providers={"azure": azure})).run("a")).error
    assert ("123456" in error, error.endswith("Check the token_provider.")) == (False, True)


def test_an_overload_inside_a_stream_is_waited_out_as_a_rate_limit():
    said = said_in('{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}', [])
    assert (said, wait_before_retry(5, None, said, {})) == ("Overloaded", 30)
