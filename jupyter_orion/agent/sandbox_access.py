"""Opens a kernel's sandbox to what its run was given: attachments, output files and linked folders."""

import asyncio
import os
import re
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.run_files import RunFiles
from jupyter_orion.events import Question
from jupyter_orion.kernels.sandbox import KernelSandbox
from jupyter_orion.parameters.parameter import Parameter
from jupyter_orion.utils.secret_files import is_data_file, is_visible_name, is_visible_within
from jupyter_orion.utils.text import as_list, listed


class SandboxAccess:
    """What one run adds to the sandbox's policy. A model's word alone never adds to it."""

    def __init__(self, context: RunContext, files: RunFiles) -> None:
        self._context = context
        self._files = files
        self._root = context.spec.workspace.root
        self._named: list[str] = []
        self._outputs: set[str] = set()
        self._granted: object = None
        self._questions: set[Future[None]] = set()

    async def set_values(self, values: dict[str, Any], chosen_by_model: dict[str, Any]) -> None:
        """Take in the parameters' values. Raises Denied if a model's output file needs approval, and is refused."""
        doubtful: list[str] = []
        for parameter in self._context.spec.definition.parameters:
            value = values.get(parameter.name, None if parameter.computed else parameter.default)
            names = [name for name in as_list(value) if name and isinstance(name, str) and "\0" not in name]
            is_models = parameter.name in chosen_by_model and value != parameter.default
            if parameter.is_output:
                paths = [self._real(name) for name in names if "." in name or "/" in name or _is_folder(parameter)]
                self._outputs |= {f"{path}/" if _is_folder(parameter) else path for path in paths}
                doubtful += filter(None, (self._doubt(path, parameter) for path in paths if is_models))
            elif parameter.name in values and not is_models and parameter.name != "task":
                self._named += names
        if doubtful:
            text = f"The model chose where this agent writes, and that {listed(doubtful)}. Allow it?"
            code = "\n".join(f"{name} = {value!r}" for name, value in chosen_by_model.items())
            await self._context.require_approval(
                Question(kind="approval", scope="call", text=text, code=code),
                f"The output that the model chose was denied, so nothing ran: it {listed(doubtful)}.",
            )

    def grant(self, sandbox: KernelSandbox) -> None:
        """Bring the sandbox up to date, before each cell."""
        context, access, loop = self._context, sandbox.access, asyncio.get_running_loop()
        variables = [*context.spec.request.variables, *context.result.variables]
        wanted = sandbox, context.readable.picked, len(self._named), len(self._outputs), len(variables)
        if wanted == self._granted:
            return
        self._granted = wanted
        copies = [Path(name).parent for variable in variables for name in (variable.pickle, variable.table) if name]
        named = [*map(self._real, (*context.readable.picked, *self._named))]
        access.attached = access.attached | {path for path in named if os.path.isfile(path)}  # noqa: PTH113
        folders = (re.split(r"/[^/]*[*?\[]", path)[0] for path in map(self._real, self._named))
        access.folders = access.folders | {*filter(os.path.isdir, folders)} - {"/"} | {*map(os.path.realpath, copies)}
        for path in self._outputs:
            Path(os.path.dirname(path)).mkdir(parents=True, exist_ok=True)  # noqa: PTH120 - a folder's ends with /
        access.outputs = access.outputs | {path.rstrip("/") for path in self._outputs}
        access.before_write = self._files.before_write

        def ask(link: Path, target: Path) -> Future[None]:
            self._questions.add(question := asyncio.run_coroutine_threadsafe(self._ask(sandbox, link, target), loop))
            return question

        access.ask_about_link = ask

    def withdraw_questions(self) -> None:
        """Take back any question whose cell has ended."""
        while self._questions:
            self._questions.pop().cancel()

    def end(self, sandbox: KernelSandbox) -> None:
        """Until its next run, a kernel's threads may write nothing that this run could no longer undo.

        Links are asked about again, since the user may withdraw their answer meanwhile.
        """
        sandbox.access.linked = set()
        sandbox.access.outputs, sandbox.access.ask_about_link = set(), None
        if sandbox.supervisor.files:
            sandbox.supervisor.files.forget_answers()

    async def _ask(self, sandbox: KernelSandbox, link: Path, target: Path) -> None:
        context, scope = self._context, _link_scope(target)
        permissions, workspace = context.store.permissions, str(self._root)
        name = Path(os.path.relpath(os.path.realpath(link.parent), sandbox.access.workspace), link.name)
        if not await permissions.is_granted(None, workspace, scope):
            text = f"{name} is a link to {target}, outside the workspace. Let sandboxed code read there from now on?"
            is_hidden = any(part.startswith(".") for part in target.parts)
            answer = await context.ask(Question(kind="approval", scope="person" if is_hidden else "call", text=text))
            if answer.decision == "deny":
                context.notice(f"{name} leads to {target}, outside the workspace, and reading there was not allowed.")
                return
            if not context.has_yes:
                await permissions.grant(workspace, scope=scope)
        sandbox.access.linked = sandbox.access.linked | {str(target)}

    def _doubt(self, path: str, parameter: Parameter) -> str | None:
        if _is_folder(parameter):
            is_in_use = os.path.lexists(path) and (not Path(path).is_dir() or any(Path(path).iterdir()))
            return f"may replace files in {path}" if is_in_use else why_saving_asks(self._root, Path(path, "a.csv"))
        return why_saving_asks(self._root, Path(path))

    def _real(self, name: str) -> str:
        return os.path.realpath(self._root / os.path.expanduser(name))  # noqa: PTH111


async def is_behind_allowed_link(context: RunContext, name: str) -> bool:
    """Whether a path leaves the workspace through a link that the user has let code read, and is visible there."""
    root = context.spec.workspace.root
    path = Path(os.path.normpath(root / name))
    for link in reversed([path, *path.parents]) if path.is_relative_to(root) and "\0" not in name else ():
        if root in link.parents and not (target := Path(os.path.realpath(link))).is_relative_to(os.path.realpath(root)):
            is_visible = all(map(is_visible_name, link.relative_to(root).parts)) and is_visible_within(path, target)
            return is_visible and await context.store.permissions.is_granted(None, str(root), _link_scope(target))
    return False


def _link_scope(target: Path) -> str:
    return f"read {target}"


def why_saving_asks(workspace: Path, file: Path) -> str | None:
    """What is special about writing `file`, to follow "This ...". None for a new, visible data file."""
    real, root = Path(os.path.realpath(file)), os.path.realpath(workspace)
    if not real.is_relative_to(root):
        return f"{'replaces' if real.exists() else 'writes'} {real}, outside the workspace"
    name = real.relative_to(root)
    if os.path.lexists(file):
        return f"replaces {name.as_posix()}"
    is_in_environment = any((root / folder / "pyvenv.cfg").exists() for folder in name.parents)
    return (
        None
        if is_data_file(name) and not is_in_environment
        else f"adds {name.as_posix()}, which could run as code or steer an agent"
    )


def _is_folder(parameter: Parameter) -> bool:
    return re.search("dir|folder", parameter.name.lower()) is not None
