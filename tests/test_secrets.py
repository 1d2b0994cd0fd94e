"""Keys and secret files stay away from models, the store and notebooks."""

import pytest
from support.model_server import call, say
from support.notebooks import parameters, write_agent
from support.processes import KEY
from support.runs import answer, settled, start

from jupyter_orion.errors import WrongCall
from jupyter_orion.settings import OrionSettings
from jupyter_orion.utils.secret_values import blank_connection_passwords, secrets_among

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


def everything_kept(root, home, model):
    files = [*root.glob(".agents/subagents/tmp/*/*.ipynb"), *home.glob("data/orion/*.sqlite3")]
    return b"".join(file.read_bytes() for file in files).decode(errors="replace") + "".join(
        r.text for r in model.requests
    )


@pytest.mark.parametrize("sandbox", [True, False])
async def test_a_declared_secret_reaches_the_kernel_and_nothing_else(root, home, assisted, model, sandbox):
    show = "import os, urllib.parse as p; v = os.environ['DB_LOGIN']; print(len(v), v, [v], p.quote(v, safe='')); 1 / 0"
    write_agent(root, "a", show, secrets=["DB_LOGIN"], sandbox=sandbox)
    with pytest.raises(WrongCall, match=r"needs the secret DB_LOGIN.*\.env"):
        await assisted.run("a")
    (root / ".env").write_text('export DB_LOGIN="zq\\\\7/x"\r\n', encoding="utf-8-sig")
    model.script(say("Failed."))
    result = await assisted.run("a")
    assert "6 [redacted] ['[redacted]'] [redacted]" in model.requests[0].text
    assert "zq\\" not in everything_kept(root, home, model) + result.model_dump_json()


async def test_a_secret_parameter_is_used_and_kept_nowhere(root, home, assisted, model):
    write_agent(
        home, "a", parameters("password = ''\nmax_tokens = 4096"), "print(password[::-1], password, max_tokens)"
    )
    chat = (await assisted.new_chat("/a password=tiger7")).id
    for _ in range(2):
        model.script(say("Done."))
        result = await assisted.ask("/a password=tiger7", chat_id=chat)
        assert "7regit [redacted] 4096" in model.requests[0].text
    model.script(orion=[call("agent_a", task="x"), say("Done.")], a=[say("Done.")])
    await assisted.ask("use a with password=tiger7", chat_id=chat)
    assert "7regit" in model.requests_of("a")[0].text
    assert "tiger7" not in everything_kept(root, home, model) + result.model_dump_json()
    with pytest.raises(WrongCall, match="Type it again"):
        await assisted.ask(result.message)


async def test_undeclared_secrets_that_a_cell_prints_are_blanked(root, home, assisted, model, monkeypatch):
    monkeypatch.setenv("WAREHOUSE_PASSWORD", "from-env-91")
    monkeypatch.setenv("TEST_PASS", "test")
    (root / ".env").write_text("SERVICE_TOKEN=from-file-92\nREGION=north-1")
    (root / "pw").write_text("typed93")
    cells = [
        "import os; print(os.environ['WAREHOUSE_PASSWORD'], open('.env').read(), 'train test')",
        "raise ValueError(f\"postgresql://me:{open('pw').read()}@db/sales\")",
    ]
    write_agent(root, "a", *cells)
    model.script(say("Failed."))
    result = await assisted.run("a")
    kept = everything_kept(root, home, model) + result.model_dump_json()
    assert [secret for secret in ("from-env-91", "from-file-92", "typed93") if secret in kept] == []
    assert all(plain in kept for plain in ("north-1", "train test", "postgresql://me:[redacted]@db/sales"))


async def test_secrets_are_part_of_what_is_trusted_and_a_models_key_is_not_one(root, orion):
    (root / ".env").write_text("DB_PASSWORD=hunter22")
    write_agent(root, "a", "1", keywords=["go"])
    await orion.run("a")
    write_agent(root, "a", "1", keywords=["go"], secrets=["DB_PASSWORD"])
    assert "It gets the secrets DB_PASSWORD" in (await settled(orion, await start(orion, "go"))).question.text
    write_agent(root, "a", "1", secrets=["OPENAI_API_KEY"])
    with pytest.raises(WrongCall, match="pass_keys"):
        await orion.run("a")


@pytest.mark.parametrize(
    ("text", "is_blanked"),
    [
        ("host=db password=Zebra991", True),
        ("password=Zebra991 host=db", True),
        ("Server=x;PWD=Zebra991;", True),
        ("Data Source=x; Password=Zebra991", True),
        ("jdbc:postgresql://h/d?user=a&password=Zebra991", True),
        ("connect(user=name, password=Zebra991)", False),
        ("host=db password={Zebra991}", False),
        ("HOME=/home/a\nPWD=/home/Zebra991\n", False),
    ],
)
def test_the_password_in_each_form_of_connection_string(text, is_blanked):
    assert blank_connection_passwords(text) == (text.replace("Zebra991", "[redacted]") if is_blanked else text)


def test_a_column_or_a_file_named_as_a_key_is_no_secret():
    variables = {"PRIMARY_KEY": "CustomerID", "S3_KEY": "raw/2024/sales.csv", "MAPS_KEY": "AIzaSy83hd71kdPq"}
    assert secrets_among(variables) == ["AIzaSy83hd71kdPq"]
