"""A virtual environment in the checkout, made and refreshed on demand."""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
# Python sources are installed in place; a change to any of these needs a new install.
BUILD_INPUTS = ("pyproject.toml", "package.json", "jupyter-config/*", "labextension/**/*.*")


@dataclass(frozen=True)
class Environment:
    folder: Path = CHECKOUT / ".venv"

    @property
    def programs(self) -> Path:
        return self.folder / ("Scripts" if os.name == "nt" else "bin")

    def install(self, extra: str = "") -> None:
        if sys.version_info < (3, 14):
            sys.exit(f"jupyter_orion needs Python 3.14 or later; this is {sys.version.split()[0]}.")
        if not shutil.which("npm"):
            sys.exit("jupyter_orion needs Node.js 26 or later to build its panel, and there is no npm on the PATH.")
        inputs = sorted(path for pattern in BUILD_INPUTS for path in CHECKOUT.glob(pattern))
        fingerprint = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
        stamp = self.folder / f"installed-{extra or 'plain'}"
        # An install with any extra also serves where none is asked for.
        stamps = [stamp] if extra else self.folder.glob("installed-*")
        if not any(found.exists() and found.read_text() == fingerprint for found in stamps):
            self._pip_install(extra)
            stamp.write_text(fingerprint)
        self.run("compileall", "-q", "jupyter_orion")

    def run(self, module: str, *arguments: str) -> int:
        """Run a module as if the environment were activated, and return its exit status."""
        environment = {**os.environ, "PATH": f"{self.programs}{os.pathsep}{os.environ.get('PATH', '')}"}
        command = [str(self.programs / "python"), "-m", module, *arguments]
        with subprocess.Popen(command, cwd=CHECKOUT, env=environment) as process:
            while True:
                try:
                    return process.wait()
                except KeyboardInterrupt:
                    continue  # The child got Ctrl-C too, and decides what it means.

    def _pip_install(self, extra: str) -> None:
        print(f"Installing jupyter_orion into {self.folder}. This takes a few minutes the first time.", flush=True)
        if not self.programs.exists():
            venv.create(self.folder, with_pip=True)
        if self.run("pip", "install", "--quiet", "--editable", f"{CHECKOUT}[{extra}]" if extra else str(CHECKOUT)):
            sys.exit("The install failed; pip's reason is above.")
