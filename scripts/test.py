"""Install what the tests need, a browser included, and run them. Arguments go to pytest."""

import os
import shutil
import sys

from environment import install, run

install("dev")
on_path = shutil.which("chromium") or shutil.which("chromium-browser")
if chromium := os.environ.get("JUPYTER_ORION_TEST_CHROMIUM") or on_path:
    os.environ["JUPYTER_ORION_TEST_CHROMIUM"] = chromium
elif run("playwright", "install", "chromium"):
    sys.exit("No browser: install Chromium, or give its path in JUPYTER_ORION_TEST_CHROMIUM.")
sys.exit(run("pytest", "--numprocesses=auto", "--maxprocesses=4", *sys.argv[1:]))
