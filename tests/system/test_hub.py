"""A real JupyterHub with two users."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote

import psutil
import pytest
import requests
from support.notebooks import write_agent
from support.processes import eventually, free_port

ADMIN_TOKEN = "an-admin-token-for-tests"


class User:
    def __init__(self, hub, name, homes):
        self.base = f"{hub}/user/{quote(name, safe='@')}"
        self.home = homes / name
        write_agent(self.home, "mine", f"print({name!r})")
        write_agent(self.home, "quiet", "import time; time.sleep(25)")
        as_admin = {"headers": {"Authorization": f"token {ADMIN_TOKEN}"}, "timeout": 60}
        requests.post(f"{hub}/hub/api/users/{name}/server", **as_admin).raise_for_status()
        eventually(lambda: requests.get(f"{hub}/hub/api/users/{name}", **as_admin).json()["server"], 90)
        self.token = requests.post(f"{hub}/hub/api/users/{name}/tokens", **as_admin).json()["token"]

    def request(self, method, path, body=None, at=None):
        headers = {"Authorization": f"token {self.token}"}
        url = f"{(at or self).base}/{path}"
        return requests.request(method, url, json=body, headers=headers, timeout=90, allow_redirects=False)


@pytest.fixture
def users(tmp_path):
    public, inner, proxy = (f"http://127.0.0.1:{free_port()}" for _ in range(3))
    names = ["a@example.org", "b"]
    config = {
        "JupyterHub": {
            "bind_url": public,
            "hub_bind_url": inner,
            "authenticator_class": "null",
            "spawner_class": "simple",
            "services": [{"name": "tests", "api_token": ADMIN_TOKEN}],
            "load_roles": [{"name": "tests", "services": ["tests"], "scopes": ["admin:users", "servers", "tokens"]}],
        },
        "ConfigurableHTTPProxy": {"api_url": proxy},
        "Authenticator": {"allowed_users": names},
        "SimpleLocalProcessSpawner": {"home_dir_template": f"{tmp_path}/homes/{{username}}"},
        "Spawner": {
            "args": ["--allow-root"],
            "env_keep": ["PATH", "JUPYTER_CONFIG_DIR", "JUPYTER_PREFER_ENV_PATH"],
            "http_timeout": 90,
        },
    }
    (tmp_path / "hub.json").write_text(json.dumps(config))
    environment = os.environ | {"PATH": f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"}  # noqa: PTH120

    def answers():
        with suppress(requests.ConnectionError):
            return requests.get(f"{public}/hub/api", timeout=30).ok

    with subprocess.Popen([sys.executable, "-m", "jupyterhub", "-f", "hub.json"], cwd=tmp_path, env=environment) as hub:
        try:
            eventually(answers, 60)
            yield [User(public, name, tmp_path / "homes") for name in names]
        finally:
            # The hub ends only the launcher of its proxy.
            started = psutil.Process(hub.pid).children(recursive=True)
            hub.terminate()
            hub.wait(60)
            for process in started:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


@pytest.mark.timeout(300)
def test_two_users_keep_their_chats_apart_and_only_a_run_counts_as_activity(users):
    first, second = users
    chat = first.request("POST", "orion/api/chats", {"title": "Private"}).json()["chat"]["id"]
    run_id = first.request("POST", "orion/api/runs", {"text": "/mine", "chat_id": chat}).json()["run_id"]
    assert "a@example.org" in first.request("GET", f"orion/api/runs/{run_id}?wait=60").json()["summary"]
    assert [found["title"] for found in first.request("GET", "orion/api/chats").json()["chats"]] == ["Private"]
    assert second.request("GET", "orion/api/chats").json()["chats"] == []
    for path in (f"orion/api/chats/{chat}", f"orion/api/runs/{run_id}"):
        assert second.request("GET", path).status_code == 404
        assert second.request("GET", path, at=first).status_code == 403
    assert second.request("POST", "orion/api/runs", {"text": "/mine"}, at=first).status_code == 403

    def last_active(user):
        return datetime.fromisoformat(user.request("GET", "api/status").json()["last_activity"])

    second.request("POST", "orion/api/runs", {"text": "/quiet"})
    since = datetime.now(UTC)
    eventually(lambda: (last_active(second) - since).total_seconds() > 11, 40)
    assert last_active(first) < since
