"""`jupyter orion`."""

import sys

from jupyter_orion.cli import agents, authoring, doctor, mcp, records, runs, testing
from jupyter_orion.cli.base import orion

for _module in (agents, runs, authoring, testing, records, doctor, mcp):
    for _command in _module.COMMANDS:
        orion.add_command(_command)


def main() -> None:
    # nbformat brings in jsonschema, which builds this optional grammar for over a second and never uses it here.
    sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]
    orion(prog_name="jupyter orion")
