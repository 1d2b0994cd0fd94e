import json
import stat

import pytest
from support.model_server import call, refuse, say
from support.notebooks import write_agent
from support.processes import KEY

from jupyter_orion.errors import WrongCall
from jupyter_orion.models.connections import Connection, Connections
from jupyter_orion.models.forms import ModelForm

TYPED = "typed-key-0123456789"


async def test_a_saved_model_works_at_once_and_its_key_is_kept_private(root, home, orion, open_orion, model):
    (root / "key.txt").write_text(TYPED)
    write_agent(root, "a", "print(open('key.txt').read())")
    orion.model_setup.save(ModelForm(provider="anthropic", model_id="claude", key=TYPED))
    for runtime in (orion, await open_orion()):
        model.script(say("Hi."))
        assert (await runtime.run("a")).model == "anthropic/claude"
        assert (model.requests[0].headers["authorization"], TYPED in model.requests[0].text) == (
            f"Bearer {TYPED}",
            False,
        )
    saved = home / "data/orion/connections.json"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert TYPED not in orion.model_setup.state().model_dump_json()
    assert (await open_orion(model="mine")).model_setup.state().model == "mine"
    orion.model_setup.disconnect()
    assert (orion.model_setup.state().model, TYPED in saved.read_text()) == ("", False)


async def test_a_key_does_not_follow_a_change_of_address(orion, model):
    model.script(say("No."), say("No."))
    for address in (model.url, f"{model.url}/elsewhere"):
        await orion.model_setup.test(ModelForm(provider="openai", model_id="m", base_url=address))
    assert [request.headers["authorization"] for request in model.requests] == [f"Bearer {KEY}", "Bearer none"]
    assert orion.model_setup.state().model == ""


@pytest.mark.parametrize(
    ("reply", "status", "said"),
    [
        (call("add", a=2, b=3), 0, "made a tool call"),
        (say("Five."), 1, "made no tool call"),
        (refuse(401, "Bad key"), 1, "Bad key"),
    ],
)
def test_doctor_makes_a_real_tool_call(cli, model, reply, status, said):
    model.script(reply)
    done = cli("doctor", "--json", JUPYTER_ORION_MODEL="m")
    assert (done.returncode, said in json.loads(done.stdout)["checks"][-1]["message"]) == (status, True)


def test_doctor_sends_nothing_on_a_key_alone(cli, model):
    assert ("A key for openai is there, unused" in cli("doctor").stdout, model.requests) == (True, [])


@pytest.mark.parametrize(
    "address", ["http://[127.0.0.1]:18932/v1", "http://host:port/v1", "http://", "http://a b/", "x"]
)
async def test_an_address_that_cannot_work_is_not_saved_and_one_that_was_can_be_mended(
    home, open_orion, model, address
):
    Connections(model="vllm/m", providers={"vllm": Connection(base_url=address)}).save(home / "data/orion")
    orion = await open_orion()
    with pytest.raises(WrongCall, match="address of vllm cannot be used"):
        await orion.ask("Hi")
    with pytest.raises(WrongCall, match="address cannot be used"):
        orion.model_setup.save(ModelForm(provider="openai", model_id="m", base_url=address))
    orion.model_setup.save(ModelForm(provider="vllm", model_id="m", base_url=model.url))
    assert orion.model_setup.state().model == "vllm/m"


async def test_a_saved_key_is_never_erased_unasked(home, orion, model):
    orion.model_setup.save(ModelForm(provider="vllm", model_id="m", key=TYPED))
    with pytest.raises(WrongCall, match="Enter it again"):
        orion.model_setup.save(ModelForm(provider="vllm", model_id="m", base_url=f"{model.url}/other"))
    assert TYPED in (home / "data/orion/connections.json").read_text()
