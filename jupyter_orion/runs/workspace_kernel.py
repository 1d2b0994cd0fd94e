"""Decides which kernel a workspace has, and which agents run on it."""

import asyncio
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpec

from jupyter_orion.agent.context import RunContext
from jupyter_orion.definitions.definition import GENERAL, Definition
from jupyter_orion.errors import KernelError, NotFound
from jupyter_orion.events import BaseSchema, Question, Result
from jupyter_orion.kernels.environments import interpreter_in, prefix_of, project_python
from jupyter_orion.kernels.pool import KernelPool
from jupyter_orion.kernels.specs import has_gateway, kernelspec_for
from jupyter_orion.notebook.user_file import kernel_named_by
from jupyter_orion.settings import OrionSettings
from jupyter_orion.store.store import Store
from jupyter_orion.utils.text import did_you_mean
from jupyter_orion.workspace import Workspace

KernelSource = Literal["choice", "notebook", "project", "unaccepted", "default"]
"""Why a workspace has its kernel. "unaccepted" is the project's environment, until the user has said yes."""

_CHOOSE_ANOTHER = "Choose another above the panel's message box, or with `jupyter orion kernel NAME` or `--reset`."


class KernelOption(BaseSchema):
    name: str
    display_name: str


class KernelState(BaseSchema):
    """A workspace's kernel, and the others that the user could choose."""

    kernel: str
    display_name: str
    source: KernelSource
    problem: str | None
    options: list[KernelOption]


class WorkspaceKernel:
    """The kernel of one workspace. It is named by its kernelspec, or by the absolute path of its Python."""

    def __init__(self, workspace: Workspace, settings: OrionSettings, pool: KernelPool, store: Store) -> None:
        self._workspace, self._root = workspace, workspace.root
        self._config, self._pool, self._choices = settings.config, pool, store.kernels

    async def state(self, notebook_kernel: str | None = None) -> KernelState:
        name, source = await self.resolve(notebook_kernel)
        specs = await self._pool.kernelspecs()
        pythons = (python for python in (self._project_python(), name) if python and Path(python).is_absolute())
        specs = {python: kernelspec_for(python) for python in pythons if Path(python).is_file()} | specs
        return KernelState(
            kernel=name,
            display_name=specs[name].display_name if name in specs else name,
            source=source,
            problem=None if name in specs else _is_gone(name),
            options=[KernelOption(name=name, display_name=spec.display_name) for name, spec in specs.items()],
        )

    async def choose(self, kernel: str | None) -> None:
        """Make `kernel` the workspace's, or with None go back to deciding automatically."""
        await (self._choices.choose(self._root, await self.find(kernel)) if kernel else self._choices.reset(self._root))

    async def find(self, given: str) -> str:
        """The kernel that the user means by a name, a Python or an environment's folder. Raises NotFound if none."""
        specs = await self._pool.kernelspecs()
        for name in (name for name in (given, given.lower()) if name in specs):
            return name
        for base in () if has_gateway(self._config) else (self._workspace.current, self._root):
            path = Path(os.path.normpath(base / os.path.expanduser(given)))  # noqa: PTH111
            is_python = re.match("python|pypy", path.name) and os.path.isfile(path)  # noqa: PTH113
            if python := path if is_python else interpreter_in(path):
                return str(python)
        raise NotFound(
            f"{given} is neither an installed kernel nor the path of a Python.{did_you_mean(given, specs)} "
            f"Installed kernels: {', '.join(sorted(specs)) or 'none'}."
        )

    async def resolve(self, notebook_kernel: str | None, requested: str | None = None) -> tuple[str, KernelSource]:
        if chosen := requested or await self._choices.chosen(self._root):
            return chosen, "choice"
        if notebook_kernel and notebook_kernel in await self._pool.kernelspecs():
            return notebook_kernel, "notebook"
        if python := self._project_python():
            is_accepted = await self._choices.is_accepted(self._root, prefix_of(Path(python)))
            if is_accepted is not False:
                return python, "project" if is_accepted else "unaccepted"
        return self.default(), "default"

    async def for_agent(
        self, definition: Definition, notebook_kernel: str | None, requested: str | None = None
    ) -> tuple[str, KernelSource] | None:
        """The kernel that takes the place of the agent's own, if one does."""
        if definition.is_built_in_workflow or re.search(r"\b(?:from|import) jupyter_orion\b", definition.code()):
            return None
        is_parent, own = definition.name == GENERAL, (definition.kernel_name or NATIVE_KERNEL_NAME).lower()
        # Another agent's results must not depend on which notebook happens to be open.
        name, source = await self.resolve(notebook_kernel if is_parent else None, requested)
        if source == "default" and not (is_parent and own == NATIVE_KERNEL_NAME):
            return None
        specs = await self._pool.kernelspecs()
        if own != NATIVE_KERNEL_NAME and own in specs:
            return None
        language = specs[name].language.lower() if name in specs else "python"
        takes_any_language = is_parent and not definition.has_code
        return (name, source) if takes_any_language or language == definition.language else None

    async def accepted_for(self, definition: Definition, requested: str | None, *, yes: bool) -> str | None:
        """The kernel that takes the place of a sub-agent's own, if one does and needs no question."""
        name, source = await self.for_agent(definition, None, requested) or (None, "default")
        return name if yes or source != "unaccepted" else None

    async def kernelspec(self, name: str) -> KernelSpec:
        """Raises KernelError if the kernel has been deleted since it was chosen."""
        if Path(name).is_absolute() and Path(name).is_file():
            return kernelspec_for(name)
        if name not in (specs := await self._pool.kernelspecs()):
            raise KernelError(_is_gone(name))
        return specs[name]

    def _project_python(self) -> str | None:
        python = None if has_gateway(self._config) else project_python(self._root)
        return str(python) if python else None

    def default(self) -> str:
        sections = ("AsyncMappingKernelManager", "MappingKernelManager", "MultiKernelManager")
        named = (self._config.get(section, {}).get("default_kernel_name") for section in sections)
        return str(next(filter(None, named), NATIVE_KERNEL_NAME))


async def workspace_kernel_for(context: RunContext, *, yes: bool, interactive: bool) -> tuple[str, str] | None:
    """The workspace's kernel and its language, if the run's agent runs on it. Asks before a project's own is used."""
    spec, request = context.spec, context.spec.request
    kernels = WorkspaceKernel(spec.workspace, context.settings, context.kernels, context.store)
    of_notebook = request.notebook.kernel if request.notebook else last_notebook_kernel(context.chat)
    if spec.active_notebook and not of_notebook:
        of_notebook = await asyncio.to_thread(kernel_named_by, spec.workspace.root / spec.active_notebook)
    name, source = await kernels.for_agent(spec.definition, of_notebook, request.kernel) or (None, "default")
    if name and source == "unaccepted" and not yes:
        if spec.definition.name != GENERAL:
            return None
        if not await _ask(context, Path(name), interactive=interactive):
            name, source = kernels.default(), "default"
    if not name or (source == "default" and name not in await context.kernels.kernelspecs()):
        return None
    if request.notebook and of_notebook and source not in ("choice", "notebook") and spec.active_notebook:
        context.notice(f"The kernel {of_notebook} of {request.notebook.path} is not installed, so this used {name}.")
    return name, (await kernels.kernelspec(name)).language.lower()


def last_notebook_kernel(chat: Sequence[Result]) -> str | None:
    """The kernel that a chat had when a notebook was last active. Closing that notebook must not lose its variables."""
    name = next((turn.kernel for turn in reversed(chat) if turn.active_notebook), None)
    return None if not name or Path(name).is_absolute() else name


async def _ask(context: RunContext, python: Path, *, interactive: bool) -> bool:
    workspace, environment = context.spec.workspace, prefix_of(python)
    folder = workspace.relative(environment)
    if not interactive:
        context.notice(
            f"The project's environment {folder} was not used, as it needs your yes. "
            f"Give it with `jupyter orion kernel {folder}`, or with --yes for one call."
        )
        return False
    text = (
        f"This workspace has its own Python environment, {folder}. Use it? Starting it runs its code, so say no if it "
        "came with a repository that you do not trust. Jupyter's default kernel is used then."
    )
    answer = await context.ask(Question(kind="trust", text=text, code=str(python)))
    if not (is_accepted := answer.decision != "deny"):
        context.notice(f"The project's environment {folder} was not used. Choose it above the message box to use it.")
    if is_accepted or not answer.text:  # A message about something else is no answer to keep.
        await context.store.kernels.record_answer(workspace.root, environment, is_accepted=is_accepted)
    return is_accepted


def _is_gone(name: str) -> str:
    what = "no longer exists" if Path(name).is_absolute() else "is no longer installed"
    return f"The workspace's kernel, {name}, {what}. {_CHOOSE_ANOTHER}"
