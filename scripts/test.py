"""Install what the tests need, a browser included, and run them. Arguments go to pytest.

With --system, run the slower tests of crashes, load, a gateway, a hub and Jupyter AI instead. They get an environment
of their own, since those packages change how JupyterLab behaves.
"""

import os
import shutil
import subprocess
import sys

from environment import CHECKOUT, Environment

arguments = [argument for argument in sys.argv[1:] if argument != "--system"]
if "--system" in sys.argv:
    environment = Environment(CHECKOUT / ".venv-system")
    environment.install("system-tests")
    proxy = ("install", "--silent", "--global", f"--prefix={environment.folder}", "configurable-http-proxy@5")
    if not (environment.programs / "configurable-http-proxy").exists() and subprocess.call(["npm", *proxy]):
        sys.exit("JupyterHub's proxy could not be installed.")
    # Jupyter AI brings version 1 of the MCP SDK, on which the client has to work too.
    arguments[:0] = ["tests/system", "tests/test_mcp_client.py"]
else:
    environment = Environment()
    environment.install("dev")
on_path = shutil.which("chromium") or shutil.which("chromium-browser")
if chromium := os.environ.get("JUPYTER_ORION_TEST_CHROMIUM") or on_path:
    os.environ["JUPYTER_ORION_TEST_CHROMIUM"] = chromium
elif environment.run("playwright", "install", "chromium"):
    sys.exit("No browser: install Chromium, or give its path in JUPYTER_ORION_TEST_CHROMIUM.")
sys.exit(environment.run("pytest", "--numprocesses=auto", "--maxprocesses=4", *arguments))
