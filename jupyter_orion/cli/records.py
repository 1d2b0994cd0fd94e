"""The commands that read or change the store: `runs`, `undo`, `usage`, `revoke` and `clean`."""

from collections import defaultdict
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jupyter_orion.cli.base import command, print_json, print_table, say
from jupyter_orion.cli.report import cost_text, print_result
from jupyter_orion.events import Usage
from jupyter_orion.utils.text import plural, shorten
from jupyter_orion.workspace import Workspace

if TYPE_CHECKING:
    from jupyter_orion.store.store import Store


def _store() -> aclosing[Store]:
    from jupyter_orion.settings import load_settings
    from jupyter_orion.store.store import Store

    return aclosing(Store(Path(load_settings().data_dir)))


@command("runs")
@click.argument("run_id", required=False)
@click.option("--limit", "-n", default=20, type=click.IntRange(min=1), show_default=True)
async def runs(workspace: Workspace, as_json: bool, run_id: str | None, limit: int) -> None:
    """List the workspace's latest runs, or show the result of one."""
    async with _store() as store:
        if run_id:
            print_result((await store.run(run_id)).run.find(run_id), as_json=as_json)
            return
        found = await store.runs_in_workspace(workspace.root, limit)
    if as_json:
        print_json({"runs": found})
    elif found:
        rows = [
            (r.run_id, f"{r.started.astimezone():%Y-%m-%d %H:%M}", r.agent, r.status, shorten(r.message, 50))
            for r in found
        ]
        print_table([("RUN", "STARTED", "AGENT", "STATUS", "MESSAGE"), *rows])
    else:
        say(f"Nothing has run in {workspace.root} yet.")


@command("undo")
@click.argument("run_id")
async def undo(workspace: Workspace, as_json: bool, run_id: str) -> None:
    """Put back the files that a run changed, unless one has changed since."""
    from jupyter_orion.agent import file_changes

    async with _store() as store:
        restored = file_changes.undo((await store.run(run_id)).run.find(run_id))
    if as_json:
        print_json({"restored": restored})
    else:
        say(f"Put back {', '.join(restored)}." if restored else "Its changes have been undone already.")


@command("usage")
@click.option("--days", default=30, type=click.IntRange(min=1), show_default=True)
@click.option("--by", type=click.Choice(["day", "agent", "model"]), multiple=True, help="Add up by these alone.")
async def usage(workspace: Workspace, as_json: bool, days: int, by: tuple[str, ...]) -> None:
    """Show calls, tokens and cost by day, agent and model, over all workspaces."""
    async with _store() as store:
        rows = await store.usage.rows(days)
    keys = by or ("day", "agent", "model")
    groups: dict[tuple[str, ...], Usage] = defaultdict(Usage)
    for row in rows:
        groups[tuple(getattr(row, key) for key in keys)] += row
    total = sum(groups.values(), Usage())
    if as_json:
        grouped = [{**dict(zip(keys, group, strict=True)), **used.model_dump()} for group, used in groups.items()]
        print_json({"usage": grouped, "total": total})
        return
    table = [(*map(str.upper, keys), "MODEL CALLS", "TOOL CALLS", "TOKENS IN", "CACHED", "TOKENS OUT", "COST")]
    for group, used in [*groups.items(), (("total", *[""] * (len(keys) - 1)), total)]:
        tokens = (
            f"{'~' * used.estimated}{count:,}" for count in (used.input_tokens, used.cached_tokens, used.output_tokens)
        )
        table.append((*group, f"{used.model_calls:,}", f"{used.tool_calls:,}", *tokens, cost_text(used) or "unknown"))
    print_table(table)


@command("revoke")
async def revoke(workspace: Workspace, as_json: bool) -> None:
    """Have model-written code ask again, in this workspace and its chats."""
    async with _store() as store:
        count = await store.permissions.revoke(str(workspace.root))
    if as_json:
        print_json({"revoked": count})
    else:
        say(f"Withdrew {plural(count, 'standing approval')} in {workspace.root}.")


@command("clean")
@click.option(
    "--days", default=30.0, type=click.FloatRange(0, 36_500), show_default=True, help="Keep runs this recent."
)
@click.option("--dry-run", is_flag=True, help="Say what would go, and delete nothing.")
async def clean(workspace: Workspace, as_json: bool, days: float, dry_run: bool) -> None:
    """Delete the workspace's old runs, with their notebooks and uploads."""
    from jupyter_orion.runs import cleanup

    async with _store() as store:
        done = await cleanup.clean(store, workspace, days, dry_run=dry_run)
    if as_json:
        print_json(done)
        return
    counts = f"{plural(done.runs, 'run')} older than {days:g} days and {plural(done.notebooks, 'notebook')}"
    say(f"{'Would delete' if dry_run else 'Deleted'} {counts}: {done.bytes / 1e6:,.1f} MB of files.")
    for name in done.edited:
        say(f"Kept, as it was edited after its run: {name}")


COMMANDS = (runs, undo, usage, revoke, clean)
