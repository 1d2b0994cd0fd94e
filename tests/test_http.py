import json
import os
import threading
from pathlib import Path

import pytest
from jupyter_client import BlockingKernelClient
from support.model_server import call, say
from support.notebooks import parameters, write_agent
from support.processes import KEY, JupyterServer, eventually
from support.runs import sleeper


def on_drive(project, name):
    return f"contents/{project.name}/@agents/{name}"


def save(server, path, change):
    model = server.call("GET", path)
    change(model["content"])
    return server.request("PUT", path, {"type": "notebook", "format": "json", "content": model["content"]})


def test_a_run_from_request_to_result(server, project, model):
    (project / "deep").mkdir()
    folder = f"{project.name}/deep"
    write_agent(project, "a", parameters("n = 1"), "print(n)")
    assert "a" in [agent["name"] for agent in server.call("GET", "agents", folder=folder)["agents"]]
    model.script(say("Seven."))
    result = server.run(text="", agent="a", parameters={"n": 7}, folder=folder)
    assert (result["status"], result["route"], result["summary"], result["children"]) == (
        "done",
        "picker",
        "Seven.",
        [],
    )
    assert (project / result["notebook"]).is_file()
    assert server.call("GET", "runs", folder=folder)["runs"] == [result]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("POST", "runs", {"text": "/nope"}, 404, "no agent called /nope"),
        ("POST", "runs", {"text": " "}, 400, "empty"),
        ("POST", "runs", {"txt": "x"}, 400, "txt"),
        ("POST", "runs", {"text": "/data-profiler 100%.csv"}, 400, "no file 100%.csv"),
        ("POST", "runs", {"text": "x", "folder": "../.."}, 404, "no folder"),
        ("POST", "runs", {"text": "x", "attachments": [__file__]}, 400, "outside"),
        ("POST", "runs", {"text": "x", "chat_id": "nope"}, 404, "no chat"),
        ("GET", "runs/nope", None, 404, "no run nope"),
        ("GET", "runs/nope?wait=soon", None, 400, "wait must be a number"),
    ],
)
def test_a_wrong_request_names_the_cause(server, method, path, body, status, message):
    response = server.request(method, path, body)
    assert (response.status_code, message in response.json()["message"]) == (status, True)


def test_events_stream_and_resume_from_any_number(server, project, model):
    write_agent(project, "a", "print('hello')")
    model.script(say("One two three", hold=(hold := threading.Event())))
    path = f"runs/{server.call('POST', 'runs', {'text': '/a', 'folder': project.name})['run_id']}/events"
    seen = []

    def text():
        seen.extend(server.call("GET", path, after=seen[-1]["seq"] if seen else 0, wait=1)["events"])
        return "".join(event["text"] for event in seen if event["type"] == "text")

    eventually(lambda: text() == "One two ")
    replayed = server.call("GET", path)
    assert (replayed["live"], {event["type"] for event in replayed["events"]}) == (True, {"run", "cell", "text"})
    hold.set()
    eventually(lambda: text() and seen[-1].get("run", {}).get("summary") == "One two three")
    assert [event["seq"] for event in seen] == sorted({event["seq"] for event in seen})
    cell, final = server.call("GET", path)["events"]
    assert (cell["cell"]["outputs"][0]["text"], final["run"]["status"]) == ("hello\n", "done")


def test_approval_and_stop_and_a_live_notebook_is_read_only(server, project, model):
    write_agent(project, "a", sandbox=False)
    model.script(call("insert_cell", source=sleeper()))
    waiting = server.run(text="/a", folder=project.name)
    run = f"runs/{waiting['run_id']}"
    assert server.request("POST", f"{run}/answer", {"question_id": "other", "decision": "once"}).status_code == 409
    server.call("POST", f"{run}/answer", {"question_id": waiting["question"]["id"], "decision": "once"})
    eventually((project / "pid").exists)
    notebook = (
        "contents/" + server.call("GET", "locate", workspace=project, path=server.call("GET", run)["notebook"])["path"]
    )
    assert not server.call("GET", notebook)["writable"]
    assert save(server, notebook, lambda content: None).status_code == 409
    assert server.call("POST", f"{run}/stop")["status"] == "stopped"
    assert save(server, notebook, lambda content: None).status_code == 200


def test_a_chat_keeps_its_workspace(server, project, project_on, model):
    write_agent(project, "a")
    chat = server.call("POST", "chats", {"title": "Mine", "folder": project.name})["chat"]
    model.script(say("Hi."))
    result = server.run(text="/a", chat_id=chat["id"], folder=project_on(server).name)
    contents = server.call("GET", f"chats/{chat['id']}")
    assert (contents["folder"], contents["runs"]) == (project.name, [result])
    assert server.call("GET", "chats")["chats"][0]["id"] == chat["id"]


def test_no_key_reaches_the_browser_or_the_store(server, project, model):
    model.script(say("Noted."))
    result = server.run(text=f"My key is {KEY}", folder=project.name)
    assert KEY not in json.dumps([result, server.call("GET", "settings")])
    assert KEY.encode() not in (server.log.parent / "data/orion/orion.sqlite3").read_bytes()


def test_the_drive_reaches_agent_notebooks_and_nothing_else(server, project):
    agent = write_agent(project, "a")
    secret = project / ".secret.ipynb"
    secret.write_bytes(agent.read_bytes())
    (agent.parent / "link.ipynb").symlink_to(secret)
    (agent.parent / "notes.txt").touch()
    assert server.call("GET", on_drive(project, agent.name))["path"] == f"{project.name}/@agents/{agent.name}"
    for name in ("link.ipynb", "notes.txt", "..%2F..%2F.secret.ipynb", "..%2F..%2F..%2F..%2F@agents/a.agent.ipynb"):
        assert server.request("GET", on_drive(project, name)).status_code == 404
    assert server.request("GET", f"../../api/contents/{project.name}/.agents").status_code == 404
    assert save(server, "contents/@built-in/general.agent.ipynb", lambda content: None).status_code == 409


def test_saving_keeps_trust_and_never_grants_it(server, project):
    write_agent(project, "a", "1")

    def trusted_after_edit(name="a"):
        save(
            server,
            on_drive(project, f"{name}.agent.ipynb"),
            lambda content: content["cells"][3].update(source=content["cells"][3]["source"] + "1"),
        )
        return server.call("GET", f"agents/{name}", folder=project.name)["trusted"]

    assert not trusted_after_edit()
    server.call("POST", "agents/a/trust", folder=project.name)
    assert trusted_after_edit()
    server.call("PATCH", on_drive(project, "a.agent.ipynb"), {"path": f"{project.name}/@agents/b.agent.ipynb"})
    assert trusted_after_edit("b")
    write_agent(project, "b", "'from outside'")
    assert not trusted_after_edit("b")


def test_a_save_that_closes_a_cycle_is_refused(server, project):
    write_agent(project, "a", collaborators=["b"])
    path = write_agent(project, "b")
    before = path.read_bytes()
    response = save(
        server,
        on_drive(project, path.name),
        lambda content: content["metadata"]["orion"]["subagent"].update(collaborators=["a"]),
    )
    assert (response.status_code, "b → a → b" in response.json()["message"], path.read_bytes()) == (400, True, before)


def test_a_project_that_is_linked_under_the_root(server, root, model):
    write_agent(root, "a", parameters("path = ''"))
    (root / "d.csv").touch()
    (server.root / "linked").symlink_to(root)
    chat = server.call("POST", "chats", {"title": "Linked", "folder": "linked"})["chat"]["id"]
    model.script(say("Hi."))
    run = server.run(text="/a", attachments=["d.csv"], folder="linked", chat_id=chat)
    located = server.call("GET", "locate", workspace=run["workspace"], path=run["notebook"])["path"]
    assert server.call("GET", f"contents/{located}")["type"] == "notebook"
    assert server.call("GET", f"chats/{chat}")["runs"] == [run]


def test_an_upload_stays_in_its_folder(server, project):
    path = Path(server.call("POST", "attachments", "content", folder=project.name, name="..\\../x.csv")["path"])
    assert (path.name, path.is_relative_to(project / ".agents/subagents/tmp"), path.read_text()) == (
        "x.csv",
        True,
        '"content"',
    )


def test_a_variable_is_copied_and_the_users_kernel_is_left_alone(server, project, model):
    kernel = server.call("POST", "../../api/kernels", {"name": "python3"})["id"]
    client = BlockingKernelClient()
    client.load_connection_file(server.log.parent / f"data/runtime/kernel-{kernel}.json")
    client.start_channels()

    def evaluate(expression, code=""):
        content = client.execute(code, user_expressions={"it": expression}, silent=True, reply=True, timeout=60)[
            "content"
        ]
        eventually(lambda: server.call("GET", f"../../api/kernels/{kernel}")["execution_state"] != "busy")
        return content["user_expressions"]["it"]["data"]["text/plain"]

    state = "sorted(globals()), items, get_ipython().execution_count"
    before = evaluate(state, "items = [1, 2]; lines = (n for n in items)")
    write_agent(project, "a", "items.append(3); print(items)")
    request = {"folder": project.name, "kernel_id": kernel}
    model.script(say("Done."))
    assert server.call("GET", f"variables/{kernel}")["variables"] == {"items": "list", "lines": "generator"}
    assert server.run(text="/a @items for @ann", **request)["status"] == "done"
    assert "[1, 2, 3]" in model.requests[0].text
    assert "Did you mean @items?" in server.request("POST", "runs", {"text": "/a @itms", **request}).text
    assert "@lines cannot be copied" in server.request("POST", "runs", {"text": "/a @lines", **request}).text
    assert "neither a file" in server.request("POST", "runs", {"text": "/data-profiler @sales", **request}).text
    write_agent(project, "b", parameters("items = [0]"), "print('got', items)")
    model.script(say("Done."), say("Prose."))
    assert server.run(text="/b items=[5] @items", **request)["parameters"] == {"items": [5]}
    assert "got [5]" in model.requests[0].text
    assert server.run(text="What is @itms?", **request)["summary"] == "Prose."
    assert evaluate(state) == before
    client.stop_channels()
    server.request("DELETE", f"../../api/kernels/{kernel}")


def test_an_attachment_cannot_be_reached_through_dots_or_a_link(server, project, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("secret")
    (project / "link.txt").symlink_to(secret)
    for fields in (
        {"attachments": [os.path.relpath(secret, project)]},
        {"attachments": ["link.txt"]},
        {"text": "Hi @link.txt"},
    ):
        refused = server.request("POST", "runs", {"text": "Hi", "folder": project.name, **fields})
        assert (refused.status_code, "outside the folder" in refused.text) == (400, True)


@pytest.mark.slow
def test_the_drive_runs_the_servers_save_hooks(root, home):
    (home / "config/jupyter_server_config.py").write_text(
        "c.ContentsManager.pre_save_hook = lambda model, **_: model['content']['metadata'].update(stamp='hooked')"
    )
    path = write_agent(root, "a")
    with JupyterServer(root, os.environ) as server:
        save(server, f"contents/@agents/{path.name}", lambda content: None).raise_for_status()
    assert json.loads(path.read_text())["metadata"]["stamp"] == "hooked"
