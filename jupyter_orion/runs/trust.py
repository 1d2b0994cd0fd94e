"""Keeps a cloned repository from running code just by being chatted with."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.reader import read_notebook
from jupyter_orion.errors import DefinitionError, Denied
from jupyter_orion.events import Question
from jupyter_orion.kernels.imports import wanted_modules
from jupyter_orion.runs.run import Run
from jupyter_orion.runs.spec import RunSpec
from jupyter_orion.store.permissions import Permissions


class Trust:
    def __init__(self, permissions: Permissions) -> None:
        self._permissions = permissions

    async def holds_for(self, definition: Definition) -> bool:
        return not definition.is_from_workspace or await self._permissions.is_trusted(
            definition.path, definition.fingerprint
        )

    async def grant(self, definition: Definition) -> None:
        if definition.is_from_workspace:
            await self._permissions.trust(definition.path, definition.fingerprint)

    async def require(self, spec: RunSpec, run: Run) -> None:
        """Returns once the job's definition may run."""
        definition = spec.agent
        if await self.holds_for(definition):
            return
        usurped = await self._trusted_below(definition)
        if usurped or not spec.by_name:
            answer = await run.ask(_question(definition, usurped))
            if answer.decision == "deny":
                raise Denied(
                    f"/{definition.name} is not trusted, so it did not run. Read {definition.path}, "
                    f"then run `jupyter orion trust {definition.name}`. In a shell, --yes allows it for one call."
                )
            if run.tree.questions.yes:
                return
        await self.grant(definition)

    async def allows_imports(self, spec: RunSpec, run: Run) -> bool:
        """Whether an agent from the home folder may import the workspace's modules. It must name one to be let."""
        definition = spec.agent
        if definition.is_from_workspace or definition.source == "built-in":
            return False
        if definition.language != "python":
            return spec.by_name
        modules = wanted_modules(definition, run.tree.workspace.root)
        if modules and not spec.by_name:
            text = f"/{definition.name} imports code from this workspace. Let it run?"
            question = Question(kind="approval", text=text, code=f"import {', '.join(modules)}", language="python")
            if (await run.ask(question)).decision == "deny":
                raise Denied(f"/{definition.name} was not allowed to import {', '.join(modules)} from this workspace.")
        return bool(modules)

    @asynccontextmanager
    async def kept_through_edit(self, path: Path, new_path: Path | None = None) -> AsyncIterator[None]:
        """An edit by the user keeps the trust that a file had, and never gives it any."""
        before = _fingerprint(path)
        was_trusted = before and await self._permissions.is_trusted(str(path), before)
        yield
        if was_trusted and (after := _fingerprint(new_path or path)):
            await self._permissions.trust(str(new_path or path), after)

    async def _trusted_below(self, definition: Definition) -> Definition | None:
        lower = definition.overrides
        while lower and not await self.holds_for(lower):
            lower = lower.overrides
        return lower


def _fingerprint(path: Path) -> str | None:
    with suppress(DefinitionError):
        return read_notebook(path).fingerprint
    return None


def _question(definition: Definition, usurped: Definition | None) -> Question:
    why = f"replaces the trusted one in {Path(usurped.path).parent}" if usurped else "is new or has changed"
    text = f"/{definition.name} comes from this workspace and {why}. Trust it to run its code?"
    return Question(kind="trust", text=text, code=definition.as_script(), language=definition.language)
