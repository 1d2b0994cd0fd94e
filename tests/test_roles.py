"""The documented roles, against every endpoint of a real server."""

import json
import os
import re
from pathlib import Path

import pytest
from support.notebooks import write_agent, write_notebook
from support.processes import JupyterServer, isolated_environment

from jupyter_orion.server.extension import ROUTES

TESTS = Path(__file__).parent
ROLES = ("admin", "builder", "auditor", "user")
READERS, RUNNERS, EDITORS = set(ROLES), {"admin", "builder", "user"}, {"admin", "builder"}
DEFINITION, RUN_NOTEBOOK = "contents/@agents/x.agent.ipynb", "contents/@agents/tmp/x/run.ipynb"

ENDPOINTS = {
    "GET agents": READERS,
    "GET agents/a": READERS,
    "POST agents/a/trust": EDITORS,
    "GET settings": {"admin", "auditor"},
    "DELETE settings/approvals": {"admin"},
    "GET runs": READERS,
    "POST runs": RUNNERS,
    "GET runs/live": READERS,
    "GET runs/x": READERS,
    "GET runs/x/events": READERS,
    "POST runs/x/stop": RUNNERS,
    "POST runs/x/answer": RUNNERS,
    "GET runs/x/save": READERS,
    "POST runs/x/save": EDITORS,
    "GET runs/x/repairs": READERS,
    "POST runs/x/repairs": EDITORS,
    "POST drafts/save": EDITORS,
    "GET kernel": READERS,
    "PUT kernel": RUNNERS,
    "POST runs/x/steer": RUNNERS,
    "POST runs/x/undo": RUNNERS,
    "POST notebook-requests/x": RUNNERS,
    "PUT notebook-requests/x": RUNNERS,
    "GET runs/x/files": READERS,
    "POST runs/x/files": RUNNERS,
    "GET runs/x/export": READERS,
    "GET runs/x/diff": READERS,
    "GET download/@agents/x.agent.ipynb": READERS,
    "POST contents/@agents": EDITORS,
    "GET usage": READERS,
    "GET chats": READERS,
    "POST chats": RUNNERS,
    "GET chats/x": READERS,
    "PATCH chats/x": RUNNERS,
    "DELETE chats/x": EDITORS,
    "GET chats/x/export": READERS,
    "POST agents": EDITORS,
    "POST agents/a/warm": RUNNERS,
    "GET overview": READERS,
    "POST drafts/check": READERS,
    "POST drafts/description": EDITORS,
    "GET attachments": RUNNERS,
    "POST attachments": RUNNERS,
    "POST attachments/sample": RUNNERS,
    "GET variables/x": RUNNERS,
    "GET settings/model": {"admin", "auditor"},
    "PUT settings/model": {"admin"},
    "DELETE settings/model": {"admin"},
    "POST settings/model/list": {"admin"},
    "POST settings/model/test": {"admin"},
    "GET locate": READERS,
    **{f"GET {file}{part}": READERS for file in (DEFINITION, RUN_NOTEBOOK) for part in ("", "/checkpoints")},
    **{f"{verb} {file}": EDITORS for file in (DEFINITION, RUN_NOTEBOOK) for verb in ("PUT", "PATCH", "DELETE")},
    f"POST {DEFINITION}/checkpoints": EDITORS,
    f"POST {DEFINITION}/checkpoints/c": EDITORS,
    f"DELETE {DEFINITION}/checkpoints/c": EDITORS,
}


@pytest.fixture(scope="module")
def hub(tmp_path_factory, model_server):
    root, home = tmp_path_factory.mktemp("shared"), tmp_path_factory.mktemp("home")
    write_agent(root, "a")
    write_notebook(root / ".agents/subagents/tmp/a/run.ipynb", [])
    environment = isolated_environment(home, model_server.url)
    environment["PYTHONPATH"] = os.pathsep.join([str(TESTS), str(TESTS.parent / "docs")])
    config = {
        "ServerApp": {
            "authorizer_class": "roles_example.RoleAuthorizer",
            "identity_provider_class": "support.named_users.HeaderIdentity",
        },
        "RoleAuthorizer": {"roles": {role: role for role in (*ROLES, "owner-of-a")}},
    }
    (home / "config/jupyter_server_config.json").write_text(json.dumps(config))
    with JupyterServer(root, environment) as server:
        yield server


def test_each_role_against_each_endpoint(hub):
    def allowed(endpoint):
        method, path = endpoint.split()
        users = (*ROLES, "stranger", "")
        return {user for user in users if hub.request(method, path, headers={"X-User": user}).status_code != 403}

    assert {endpoint: allowed(endpoint) for endpoint in ENDPOINTS} == ENDPOINTS


def test_no_endpoint_is_missing_from_the_table():
    def route_of(path):
        return next(handler for pattern, handler in ROUTES if re.fullmatch(pattern, path))

    served = {
        (verb.upper(), handler)
        for _, handler in ROUTES
        for verb in ("get", "post", "put", "patch", "delete")
        if verb in vars(handler)
    }
    assert served == {(method, route_of(path)) for method, path in map(str.split, ENDPOINTS)}


def test_a_link_takes_write_on_both_agents_and_runs_are_read_apart(hub):
    def save(user, **options):
        content = json.loads((hub.root / ".agents/subagents/a.agent.ipynb").read_text())
        content["metadata"]["orion"]["subagent"] = options
        body = {"type": "notebook", "content": content}
        return hub.request("PUT", "contents/@agents/a.agent.ipynb", body, {"X-User": user}).status_code

    assert [
        save("owner-of-a", keywords=["k"]),
        save("owner-of-a", collaborators=["b"]),
        save("builder", collaborators=["b"]),
    ] == [200, 403, 200]
    assert hub.request("GET", "contents/@agents/tmp/a/run.ipynb", headers={"X-User": "owner-of-a"}).status_code == 403
