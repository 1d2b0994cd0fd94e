"""Keys and secret files stay away from models, the store and notebooks."""

import pytest
from support.model_server import call, say
from support.notebooks import parameters, write_agent
from support.processes import KEY
from support.runs import answer, settled, start

from jupyter_orion.settings import OrionSettings

SECRET_FILES = ["credentials.json", "id_rsa", "server.key", "secrets.yaml", "prod.env", "conf/client_secret_1.json"]
SECRET_FILES += [
    "secrets/db.txt",
    "cert.PEM",
    "api_key.txt",
    "key.json",
    "openai_key.txt",
    "profiles.yml",
    "token.json",
    "deploy",
]
PLAIN_FILES = ["tokens.txt", "keys.csv", "secretary.txt", "environment.yml", "tokenizer.json", "token_counts.json"]


async def test_secret_files_are_not_read_and_reads_are_shown(root, assisted, model, cli):
    for name in SECRET_FILES + PLAIN_FILES:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("-----BEGIN OPENSSH PRIVATE KEY-----" if name == "deploy" else "contents")
    model.script(sum((call("read_file", path=name) for name in SECRET_FILES + PLAIN_FILES), say("")), say("Done."))
    result = await assisted.ask("Look around")
    assert [text == "contents" for text in model.requests[1].results] == [False] * len(SECRET_FILES) + [True] * len(
        PLAIN_FILES
    )
    assert result.reads == PLAIN_FILES
    assert "read by the model: tokens.txt, keys.csv" in cli("runs", result.run_id).stderr


async def test_a_skill_that_is_linked_to_the_root_opens_no_hidden_file(root, assisted, model):
    (root / "SKILL.md").write_text("Read things.")
    (root / ".env").write_text("contents")
    (root / ".agents/skills").mkdir()
    (root / ".agents/skills/all").symlink_to(root)
    model.script(call("read_file", path=".env") + call("read_file", path=".agents/skills/all/.env"), say("Done."))
    await assisted.ask("/all")
    assert "contents" not in model.requests[1].results


async def test_a_key_leaves_by_no_way(root, home, assisted, model):
    (root / "AGENTS.md").write_text(f"Use {KEY}")
    write_agent(root, "a", parameters(f"key = '{KEY}'"), f"{'x' * 55} = '{KEY}'", description=f"Uses {KEY}")
    chat = await assisted.new_chat(f"{'x' * 62} {KEY}")
    delegated = [call("ask_user", question="Which?"), call("insert_cell", source="1"), say("A.")]
    model.script(orion=[call("agent_a", task="Go"), say("Done.")], a=delegated)
    run_id = await start(assisted, "Go", chat_id=chat.id)
    for decision in ("once", "once", "deny"):
        await answer(assisted, run_id, decision, f"It is {KEY}")
    result = await settled(assisted, run_id)
    assert result.children[0].status == "done"
    ways = {
        "requests": str([request.text for request in model.requests]),
        "result": result.model_dump_json(),
        "notebook": (root / result.children[0].notebook).read_text(),
        "store": (home / "data/orion/orion.sqlite3").read_text(errors="replace"),
    }
    assert [way for way, text in ways.items() if KEY[:12] in text] == []


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("AUTH_MODE", "password", False),
        ("SORT_KEY", "timestamp", False),
        ("TOKEN_URL", "https://example.org/token", False),
        ("DB_PASSWORD", "swordfish", True),
        ("API_KEY_PROD", "k3y-0123456789", True),
        ("X-Auth", "aB3dEfGh", True),
    ],
)
def test_which_mcp_variables_are_secrets(name, value, is_secret):
    settings = OrionSettings(mcp_servers={"a": {"command": "a", "env": {name: value}}})
    assert settings.mcp_secrets() == [value] * is_secret
