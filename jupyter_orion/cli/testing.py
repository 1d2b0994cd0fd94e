"""`jupyter orion test`."""

from collections import Counter
from collections.abc import Sequence

import click

from jupyter_orion.cli.base import command, gateway_option, open_orion, print_json, say, yes_option
from jupyter_orion.utils.text import shorten
from jupyter_orion.workspace import Workspace

_LABELS = {"passed": "ok  ", "failed": "FAIL", "skipped": "skip"}


@command("test")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@yes_option
@gateway_option
async def test(workspace: Workspace, as_json: bool, names: Sequence[str], yes: bool, gateway_url: str | None) -> int:
    """Try the examples that agents list in their metadata. It never asks anything, so it fits CI."""
    from jupyter_orion.authoring.examples import ExampleRunner

    outcomes = []
    async with open_orion(workspace, gateway_url) as orion:
        async for outcome in ExampleRunner(orion.runs, workspace, names, yes).outcomes():
            outcomes.append(outcome)
            line = (
                f"{_LABELS[outcome.outcome]}  /{outcome.agent} {outcome.example or ''} {shorten(outcome.request, 70)}"
            )
            say(line.rstrip() + (f"\n      {outcome.reason}" if outcome.reason else ""), err=as_json)
    counts = Counter[str](outcome.outcome for outcome in outcomes)
    if as_json:
        print_json({"tests": outcomes, **{verdict: counts[verdict] for verdict in _LABELS}})
    else:
        say(", ".join(f"{count} {verdict}" for verdict, count in counts.items()) or "No agent lists examples.")
    return 0 if counts["passed"] and not counts["failed"] else 1


COMMANDS = (test,)
