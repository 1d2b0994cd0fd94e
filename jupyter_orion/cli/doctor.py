"""Checks an installation from end to end."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from jupyter_core.paths import jupyter_path

from jupyter_orion.cli.base import command, open_orion, print_json, say
from jupyter_orion.definitions.listing import listing
from jupyter_orion.errors import NeedsModel, OrionError
from jupyter_orion.models.forms import CheckResult
from jupyter_orion.utils.text import plural
from jupyter_orion.workspace import Workspace

if TYPE_CHECKING:
    from jupyter_orion.orion import Orion


@command("doctor")
async def doctor(workspace: Workspace, as_json: bool) -> int:
    """Check the panel, the definitions, the store, the sandbox, and that the model makes a real tool call."""
    checks = []
    async with open_orion(workspace) as orion:
        async for name, check in _checks(orion):
            checks.append({"name": name, **check.model_dump()})
            if not as_json:
                say(f"{'ok  ' if check.ok else 'FAIL'}  {name}: {check.message}")
    if as_json:
        print_json({"checks": checks})
    return 0 if all(check["ok"] for check in checks) else 1


async def _checks(orion: Orion) -> AsyncIterator[tuple[str, CheckResult]]:
    panel = next((path for path in jupyter_path("labextensions", "jupyter-orion") if Path(path).is_dir()), None)
    yield "panel", CheckResult(ok=bool(panel), message=panel or "It is not in Jupyter's data folders. Install again.")

    found = listing(orion.workspace)
    broken = sum(problem.severity == "error" for problem in found.problems)
    trouble = f"; {plural(broken, 'file')} cannot load, see `jupyter orion check`" if broken else ""
    yield "agents", CheckResult(ok=not broken, message=f"{len(found.agents)} in {found.workspace}{trouble}")

    try:
        await orion.usage(days=1)
        yield "store", CheckResult(ok=True, message=orion.settings.data_dir)
    except OrionError as error:
        yield "store", CheckResult(ok=False, message=str(error))

    try:
        reason = await orion.why_no_sandbox()
    except OrionError as error:
        reason = str(error).rstrip(".")
    on, off = (
        "On. A probe was refused a write, a read and a connection.",
        f"Code needs your approval: there is no sandbox, as {reason}.",
    )
    yield "sandbox", CheckResult(ok=True, message=off if reason else on)

    state = orion.model_setup.state()
    if state.model:
        yield "model", await orion.model_setup.test()
    else:
        keys = "".join(
            f" A key for {provider.name} is there, unused." for provider in state.providers if provider.has_key
        )
        yield (
            "model",
            CheckResult(ok=True, message=f"None is connected, and agents run without.{keys} {NeedsModel.HOW}"),
        )


COMMANDS = (doctor,)
