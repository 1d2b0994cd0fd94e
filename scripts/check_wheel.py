"""Build an sdist and a wheel from it, install that into a new environment, and use it from another folder."""

import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from environment import CHECKOUT, Environment

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    programs = Environment(folder / "venv").programs
    kept = {name: value for name, value in os.environ.items() if not name.startswith("JUPYTER_")}
    environment = kept | {
        "JUPYTER_DATA_DIR": scratch,
        "JUPYTER_CONFIG_DIR": scratch,
        "PATH": f"{programs}{os.pathsep}{os.defpath}",
    }

    def output_of(*command: str | Path) -> str:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
        return done.stdout + done.stderr

    output_of(sys.executable, "-m", "build", "--outdir", folder, CHECKOUT)
    venv.create(folder / "venv", with_pip=True)
    output_of(programs / "pip", "install", next(folder.glob("*.whl")))
    (folder / "t.csv").write_text("a,b\n1,2\n3,5\n")
    result, _ = json.JSONDecoder().raw_decode(
        output_of(programs / "jupyter", "orion", "run", "data-profiler", "t.csv", "--json")
    )
    assert "**2 rows**" in result["summary"], result
    assert Path(result["definition"]).is_relative_to(folder.resolve()), result
    assert "jupyter_orion" in output_of(programs / "jupyter", "server", "extension", "list")
    assert "jupyter-orion" in output_of(programs / "jupyter", "labextension", "list")
print("The wheel works outside the checkout.")
