"""`jupyter orion`."""

from jupyter_orion.cli import agents, doctor, records, runs
from jupyter_orion.cli.base import orion

for _module in (agents, runs, records, doctor):
    for _command in _module.COMMANDS:
        orion.add_command(_command)


def main() -> None:
    orion(prog_name="jupyter orion")
