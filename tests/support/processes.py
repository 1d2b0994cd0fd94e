"""Real Jupyter servers and CLI processes, each with a home of its own."""

import itertools
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import requests

from jupyter_orion.models.providers import presets

CLI = str(Path(sys.executable).with_name("jupyter-orion"))
KEY = "sk-test-0123456789abcdef"


def isolated_environment(home, model_url):
    """No real key is in it, and no real provider can be reached from it."""
    keys = {preset.key_variable for preset in presets()}
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in keys and not name.startswith(("JUPYTER_", "OPENAI_", "AWS_", "GOOGLE_", "ANTHROPIC_"))
    }
    config = home / "config"
    config.mkdir(parents=True, exist_ok=True)
    providers = {preset.name: {"base_url": model_url} for preset in presets()}
    (config / "jupyter_config.json").write_text(json.dumps({"OrionSettings": {"providers": providers}}))
    # Where Jupyter AI is installed, this would listen on one fixed port in every server.
    (config / "jupyter_server_config.d").mkdir()
    no_mcp = {"ServerApp": {"jpserver_extensions": {"jupyter_server_mcp": False}}}
    (config / "jupyter_server_config.d/jupyter_server_mcp.json").write_text(json.dumps(no_mcp))
    quiet = config / "lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings"
    quiet.parent.mkdir(parents=True)
    quiet.write_text(json.dumps({"fetchNews": "false", "checkForUpdates": False}))
    return environment | {
        "JUPYTER_PREFER_ENV_PATH": "0",
        "HOME": str(home),
        "JUPYTER_CONFIG_DIR": str(config),
        "JUPYTER_DATA_DIR": str(home / "data"),
        # Or a cloud's library would ask the machine's metadata service who it is.
        "AWS_EC2_METADATA_DISABLED": "true",
        "GOOGLE_APPLICATION_CREDENTIALS": str(home / "no-google-account.json"),
        "OPENAI_BASE_URL": model_url,
        "OPENAI_API_KEY": KEY,
    }


def eventually(condition, seconds=30, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(pause)
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


# Below the range from which the system hands ports to kernels and browsers, and apart for each worker.
_ports = itertools.count(20_000 + 1000 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw9")[2:]) + os.getpid() % 500)


def free_port():
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_ports))):
            return port


class JupyterServer:
    TOKEN = "test-token"

    def __init__(self, root, environment, *arguments, base_url="/user/a%40b/", app="jupyterlab"):
        port = free_port()
        self.root = root
        self.url = f"http://127.0.0.1:{port}{base_url}"
        self.log = Path(environment["HOME"], f"server-{port}.log")
        command = [
            *(sys.executable, "-m", app, "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"),
            *("--port-retries=0", f"--ServerApp.root_dir={root}", f"--ServerApp.base_url={base_url}"),
            *(
                f"--IdentityProvider.token={self.TOKEN}",
                "--LabApp.expose_app_in_browser=True",
                "--LabApp.news_url=None",
            ),
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
            *arguments,
        ]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(command, env=environment, cwd=environment["HOME"], stdout=log, stderr=log)
        eventually(self._answers, 90)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(60)

    def request(self, method, path, /, body=None, headers=None, timeout=90, **query):
        headers = {"Authorization": f"token {self.TOKEN}"} if headers is None else headers
        return requests.request(
            method, f"{self.url}orion/api/{path}", json=body, params=query, headers=headers, timeout=timeout
        )

    def call(self, method, path, /, body=None, **query):
        response = self.request(method, path, body, **query)
        assert response.ok, response.text
        return response.json()

    def run(self, **body):
        """Start a run, and return it once it is no longer running."""
        return self.call("GET", f"runs/{self.call('POST', 'runs', body)['run_id']}", wait=60)

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(requests.ConnectionError):
            return requests.get(f"{self.url}api", timeout=30).ok


def install_kernel(home, name, *argv, language="python", **more):
    folder = home / "data/kernels" / name
    folder.mkdir(parents=True)
    (folder / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": name, "language": language, **more}))
    return {"name": name, "language": language, "display_name": name}
