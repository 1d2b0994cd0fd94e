"""A real Kernel Gateway, which cannot see the tests' workspaces."""

import hashlib
import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
import requests
from support.model_server import call, say
from support.notebooks import parameters, write_agent
from support.processes import CLI, JupyterServer, eventually, free_port, isolated_environment

TOKEN = "gateway-token"
DIGEST = "import hashlib; print(hashlib.sha256(open(path, 'rb').read()).hexdigest())"


class Gateway:
    def __init__(self, home, hidden, with_mounts):
        self.hidden, port = hidden, free_port()
        self.url = f"http://127.0.0.1:{port}"
        options = {"ip": "127.0.0.1", "port": port, "port_retries": 0, "auth_token": TOKEN}
        command = [sys.executable, "-m", "kernel_gateway", "--JupyterWebsocketPersonality.list_kernels=True"]
        command += [f"--KernelGatewayApp.{name}={value}" for name, value in options.items()]
        self.process = subprocess.Popen(
            with_mounts(f"mount -t tmpfs none {hidden}", *command), env=isolated_environment(home, ""), cwd=home
        )
        eventually(lambda: self.kernels() is not None, 60)

    def kernels(self):
        with suppress(requests.ConnectionError):
            return self.request("GET", "").json()

    def request(self, method, path):
        return requests.request(method, f"{self.url}/api/kernels{path}", params={"token": TOKEN}, timeout=30)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, with_mounts):
    gateway = Gateway(tmp_path_factory.mktemp("gateway"), tmp_path_factory.mktemp("hidden"), with_mounts)
    yield gateway
    gateway.process.terminate()
    gateway.process.wait()


@pytest.fixture(autouse=True)
def token(home, monkeypatch):
    monkeypatch.setenv("JUPYTER_GATEWAY_AUTH_TOKEN", TOKEN)


@pytest.fixture
def apart(gateway, tmp_path):
    (workspace := gateway.hidden / tmp_path.name).mkdir()
    yield workspace
    eventually(lambda: gateway.kernels() == [])


def test_a_server_sends_attachments_to_its_gateways_kernel(gateway, apart, model, penguins_csv):
    content = os.urandom(2 * 2**20 + 5)
    (apart / "my data.bin").write_bytes(content)
    (apart / "note.txt").write_text("noted")
    (apart / "penguins.csv").write_bytes(penguins_csv.read_bytes())
    write_agent(apart, "a", parameters("path = ''"), DIGEST, "import os; print('parent', os.getppid())")
    environment = os.environ | {"JUPYTER_ORION_MODEL": "scripted"}
    with JupyterServer(apart, environment, f"--gateway-url={gateway.url}") as server:
        model.script(say("Done."))
        result = server.run(text="/a", attachments=["my data.bin"])
        assert (result["status"], "does not see the workspace" in result["notices"][0]) == ("done", True)
        assert hashlib.sha256(content).hexdigest() in model.requests[0].text
        assert f"parent {gateway.process.pid}" in model.requests[0].text

        model.script(call("insert_cell", source="print(path, open('note.txt').read())"), say("Done."))
        asking = server.run(text="Read @note.txt", follow_up=result["run_id"])
        approval = {"question_id": asking["question"]["id"], "decision": "once"}
        server.call("POST", f"runs/{asking['run_id']}/answer", approval)
        server.call("GET", f"runs/{asking['run_id']}", wait=60)
        assert "my data.bin noted" in model.requests[1].results[0]

        model.script(say("Profiled."))
        assert server.run(text="/data-profiler penguins.csv")["status"] == "done"


def test_the_cli_with_a_file_from_outside_and_with_a_shared_disk(gateway, apart, root, cli):
    (outside := gateway.hidden / "outside.txt").write_text("")
    write_agent(apart, "a", parameters("path = ''"), DIGEST, kernelspec={"name": "gone", "language": "python"})
    ran = cli("run", "a", str(outside), "--gateway-url", gateway.url, cwd=apart)
    assert hashlib.sha256(b"").hexdigest() in ran.stdout
    assert "gone is not installed" in ran.stderr

    write_agent(root, "b", "open('written', 'w')")
    assert json.loads(cli("run", "b", "--json", JUPYTER_GATEWAY_URL=gateway.url).stdout)["notices"] == []
    assert (root / "written").exists()


@pytest.mark.parametrize(
    ("cell", "error"),
    [
        ("import os; os._exit(9)", "died or was restarted on the gateway"),
        ("import time; time.sleep(99)", "was interrupted."),
        ("import signal, time; signal.signal(2, signal.SIG_IGN); time.sleep(99)", "its kernel was killed"),
    ],
)
def test_a_bad_cell_on_a_gateway(gateway, apart, cli, cell, error):
    write_agent(apart, "a", "print('kept')", cell, "1", limits={"cell-seconds": 4 if "sleep" in cell else 60})
    result = json.loads(cli("run", "a", "--json", "--gateway-url", gateway.url, cwd=apart).stdout)
    assert (result["error"][:13], error in result["error"], "kept" in result["summary"]) == (
        "Cell 5 failed",
        True,
        True,
    )


@pytest.mark.parametrize("event", ["restart", "kill"])
def test_a_quiet_cell_costs_nothing_and_its_kernel_ends_with_its_run(gateway, apart, event):
    write_agent(apart, "a", "# Sleep\nimport signal, time; signal.signal(2, signal.SIG_IGN); time.sleep(99)")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([CLI, "run", "a", "--gateway-url", gateway.url], cwd=apart, **pipes) as process:
        next(line for line in process.stderr if "Sleep" in line)
        before = psutil.Process(process.pid).cpu_times().user
        time.sleep(2)
        assert psutil.Process(process.pid).cpu_times().user - before < 0.5
        if event == "kill":
            process.kill()
        else:
            gateway.request("POST", f"/{gateway.kernels()[0]['id']}/restart")
            assert "restarted on the gateway" in process.stderr.read()


def test_folders_and_lists_are_sent_and_what_is_written_comes_back(gateway, apart, cli):
    (apart / "in/deep").mkdir(parents=True)
    for name in ("in/deep/a", "in/.hidden", "b"):
        (apart / name).write_text(name)
    cell = "import os; open('out.txt', 'w').write(str([os.listdir(folder), open(files[0]).read()]) + 'x' * 3_000_000)"
    write_agent(apart, "a", parameters("folder = 'in'\nfiles = ['b']"), cell)
    result = json.loads(cli("run", "a", "--json", "--gateway-url", gateway.url, cwd=apart).stdout)
    (fetched,) = (apart / result["notebook"]).with_suffix(".files").iterdir()
    assert fetched.read_text() == "[['deep'], 'b']" + "x" * 3_000_000
    assert result["notices"][-1].startswith("The run wrote out.txt.")


def test_a_wrong_token_is_explained(gateway, apart, cli):
    write_agent(apart, "a", "1")
    ran = cli("run", "a", "--gateway-url", gateway.url, cwd=apart, JUPYTER_GATEWAY_AUTH_TOKEN="wrong")
    assert (ran.returncode, "The gateway could not list its kernels: HTTP 401" in ran.stderr) == (1, True), ran.stderr


def test_a_gateway_has_its_own_time_to_launch_a_kernel_and_is_told_who_asks(gateway, apart):
    write_agent(apart, "a", "import os; print(os.environ['KERNEL_LAUNCH_TIMEOUT'], os.environ['KERNEL_USERNAME'])")
    environment = os.environ | {"KERNEL_LAUNCH_TIMEOUT": "123", "KERNEL_USERNAME": "analyst"}
    options = f"--gateway-url={gateway.url}", "--OrionSettings.kernel_start_seconds=0.001"
    with JupyterServer(apart, environment, *options) as server:
        assert "123 analyst" in server.run(text="/a")["summary"]
