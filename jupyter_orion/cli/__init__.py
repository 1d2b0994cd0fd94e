"""`jupyter orion`."""

import sys

from jupyter_orion.cli import agents, authoring, chat, doctor, kernel, mcp, records, reports, runs, testing
from jupyter_orion.cli.base import orion

for _module in (agents, runs, chat, kernel, authoring, testing, records, reports, doctor, mcp):
    for _command in _module.COMMANDS:
        orion.add_command(_command)


def main() -> None:
    # Where JupyterLab is installed, jsonschema builds this optional grammar, which nbformat never uses. That makes
    # importing nbformat take 1.0 s in place of 0.13 s. This process is the command's own, so no host is affected.
    sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]
    orion(prog_name="jupyter orion")
