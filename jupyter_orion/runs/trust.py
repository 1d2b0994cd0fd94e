"""Keeps a cloned repository from running code just by being chatted with."""

from collections.abc import Sequence
from pathlib import Path

from jupyter_orion.agent.context import RunContext
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.events import Question
from jupyter_orion.kernels.imports import wanted_modules
from jupyter_orion.store.permissions import Permissions


async def require_trust(context: RunContext, *, is_for_one_call: bool) -> None:
    """Return once the run's definition may run, asking if need be. It stays trusted unless `is_for_one_call`."""
    definition, permissions = context.spec.definition, context.store.permissions
    if await permissions.is_trusted(definition):
        return
    overridden = await _trusted_overridden(definition, permissions)
    if overridden or not context.spec.is_by_name:
        why = f"replaces the trusted one in {Path(overridden.path).parent}" if overridden else "is new or has changed"
        text = f"/{definition.name} comes from this workspace and {why}. Trust it to run its code?"
        text += f" It gets the secrets {', '.join(names)}." if (names := definition.options.secrets) else ""
        await context.require_approval(
            Question(kind="trust", text=text, code=definition.as_script(), language=definition.language),
            f"/{definition.name} is not trusted, so it did not run. Read {definition.path}, "
            f"then run `jupyter orion trust {definition.name}`. In a shell, --yes allows it for one call.",
        )
        if is_for_one_call:
            return
    await permissions.trust(definition)


async def require_team_trust(context: RunContext, team: Sequence[Definition], *, is_for_one_call: bool) -> None:
    """Ask once for all the steps that are not trusted, so that a workflow does not stop half-way to ask."""
    permissions = context.store.permissions
    untrusted = [definition for definition in team if not await permissions.is_trusted(definition)]
    if not untrusted or is_for_one_call:
        return
    names, secrets = [one.name for one in untrusted], {name for one in untrusted for name in one.options.secrets}
    text = f"It runs {', '.join(f'/{name}' for name in names)} from this workspace, new or changed. Trust their code?"
    text += f" They get the secrets {', '.join(sorted(secrets))}." if secrets else ""
    code = "\n\n\n".join(f"# ----- /{one.name} -----\n{one.as_script()}" for one in untrusted)
    await context.require_approval(
        Question(kind="trust", text=text, code=code, language=untrusted[0].language),
        f"Nothing ran, as a step is not trusted. Read the files, then run `jupyter orion trust {' '.join(names)}`. "
        "In a shell, --yes allows it for one call.",
    )
    for definition in untrusted:
        await permissions.trust(definition)


async def may_import_from_workspace(context: RunContext) -> bool:
    """Whether an agent from the home folder may import the workspace's modules, asking if need be."""
    spec, definition = context.spec, context.spec.definition
    if definition.is_from_workspace or definition.source == "built-in":
        return False
    if definition.language != "python":
        return spec.is_by_name
    modules = ", ".join(wanted_modules(definition, spec.workspace.root))
    if modules and not spec.is_by_name:
        text = f"/{definition.name} imports code from this workspace. Let it run?"
        await context.require_approval(
            Question(kind="approval", text=text, code=f"import {modules}", language="python"),
            f"/{definition.name} was not allowed to import {modules} from this workspace.",
        )
    return bool(modules)


async def _trusted_overridden(definition: Definition, permissions: Permissions) -> Definition | None:
    """The nearest trusted definition that this one takes the place of."""
    lower = definition.overrides
    while lower and not await permissions.is_trusted(lower):
        lower = lower.overrides
    return lower
