"""The Python API. The server and the CLI are built on it."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from jupyter_client.kernelspec import KernelSpecManager

from jupyter_orion.agent.file_changes import undo
from jupyter_orion.agent.open_notebooks import OpenNotebooks
from jupyter_orion.agent.secrets import remember_nearby, typed_secrets
from jupyter_orion.authoring.manager import AuthoringManager
from jupyter_orion.definitions.binding import find_attachments
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import GENERAL, slash_command
from jupyter_orion.errors import WrongCall
from jupyter_orion.events import ActiveNotebook, Chat, Request, Result, UsageRow, now, root_id
from jupyter_orion.kernels.pool import KernelPool
from jupyter_orion.kernels.sandbox import probe
from jupyter_orion.models.registry import ModelRegistry
from jupyter_orion.models.setup import ModelSetup
from jupyter_orion.reports.comparison import Comparison, compare_runs
from jupyter_orion.reports.files import require_report_path, write_report
from jupyter_orion.reports.record import load_record
from jupyter_orion.runs.batch import Batch
from jupyter_orion.runs.manager import RunManager
from jupyter_orion.runs.routing import checked, route
from jupyter_orion.runs.suggestions import matching
from jupyter_orion.runs.workspace_kernel import KernelState, WorkspaceKernel
from jupyter_orion.settings import OrionSettings, load_settings
from jupyter_orion.store.store import Store
from jupyter_orion.utils.text import redact
from jupyter_orion.workspace import Workspace

File = str | PathLike[str]
Files = Sequence[File]


class Orion:
    """Runs agents. `root` is the workspace; by default it is found from the current folder."""

    def __init__(
        self,
        root: str | PathLike[str] | Workspace | None = None,
        *,
        settings: OrionSettings | None = None,
        kernel_specs: KernelSpecManager | None = None,
    ) -> None:
        if isinstance(root, Workspace):
            self.workspace = root
        else:
            self.workspace = Workspace.discover(Path.cwd()) if root is None else Workspace.from_root(Path(root))
        self.settings = settings = settings or load_settings()
        self._models = ModelRegistry(settings)
        self.secrets = self._models.secrets
        self.store = Store(Path(settings.data_dir), self.secrets)
        self.store.folders.see(self.workspace.root)
        self._kernels = KernelPool(
            settings, kernel_specs, self._models.providers.key_variables(), self._models.keys, self.secrets
        )
        self.runs = runs = RunManager(settings, self._models, self._kernels, self.store)
        self.result, self.watch, self.answer, self.stop = runs.result, runs.watch, runs.answer, runs.stop

    @cached_property
    def authoring(self) -> AuthoringManager:
        return AuthoringManager(self.runs)

    @cached_property
    def model_setup(self) -> ModelSetup:
        return ModelSetup(self._models)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.runs.close()
        await self._kernels.close()
        await self._models.close()
        await self.store.aclose()

    async def run(
        self,
        name: str,
        text: str = "",
        *,
        parameters: Mapping[str, Any] | None = None,
        attachments: Files = (),
        run_all: bool = False,
        kernel: File | None = None,
        yes: bool = False,
    ) -> Result:
        """Run an agent by name. Nobody is asked anything: without `yes`, what needs approval is denied."""
        request = Request(text=slash_command(name, text), parameters=dict(parameters or {}), run_all=run_all)
        return await self._complete(request, attachments, kernel, yes)

    async def run_each(
        self,
        name: str,
        files: Files,
        text: str = "",
        *,
        parameters: Mapping[str, Any] | None = None,
        kernel: File | None = None,
        yes: bool = False,
    ) -> list[Result]:
        """Run an agent once for each file, several at a time. One failure does not stop the rest."""
        request = Request(text=slash_command(name, text), parameters=dict(parameters or {}), kernel=_path(kernel))
        return await Batch(self.runs, self.workspace, request, _paths(files)).run(yes=yes)

    async def ask(
        self,
        text: str,
        *,
        agent: str | None = None,
        chat_id: str | None = None,
        attachments: Files = (),
        notebook: File | None = None,
        full_access: bool = False,
        kernel: File | None = None,
        yes: bool = False,
    ) -> Result:
        """Send a message, as the panel does. `notebook` is the active notebook."""
        active = ActiveNotebook(path=fspath(notebook)) if notebook else None
        request = Request(text=text, agent=agent, chat_id=chat_id, notebook=active, full_access=full_access)
        return await self._complete(request, attachments, kernel, yes)

    async def follow_up(
        self, run_id: str, text: str, *, attachments: Files = (), kernel: File | None = None, yes: bool = False
    ) -> Result:
        return await self._complete(Request(text=text, follow_up=run_id), attachments, kernel, yes)

    def workspace_kernel(self, workspace: Workspace | None = None) -> WorkspaceKernel:
        return WorkspaceKernel(workspace or self.workspace, self.settings, self._kernels, self.store)

    async def kernel(self) -> KernelState:
        """The workspace's kernel, and the others that could be chosen."""
        return await self.workspace_kernel().state()

    async def choose_kernel(self, kernel: File | None) -> KernelState:
        """Choose the workspace's kernel by its name or its Python. With None, it is decided automatically again."""
        await self.workspace_kernel().choose(_path(kernel))
        return await self.kernel()

    def rank(self, text: str) -> list[str]:
        """The names of the agents that match `text`, best first. No model is called."""
        return [definition.name for definition in matching(scan(self.workspace), text)]

    async def warm(self, name: str, workspace: Workspace | None = None, notebook_kernel: str | None = None) -> None:
        """Get a kernel ready for an agent that is likely to be run. Nothing is started that is not trusted."""
        workspace = workspace or self.workspace
        definition = scan(workspace).get(name)
        runs_code = definition.has_workflow or (definition.name == GENERAL and self._models.default)
        if runs_code and await self.store.permissions.is_trusted(definition):
            kernel, source = await self.workspace_kernel(workspace).for_agent(definition, notebook_kernel) or (None, "")
            if source != "unaccepted" or definition.name != GENERAL:
                await self._kernels.warm(definition, workspace.root, None if source == "unaccepted" else kernel)

    async def why_no_sandbox(self) -> str | None:
        """Try a sandbox for the parent's kernel, and return the reason if there can be none."""
        if not self.settings.sandbox:
            return "the setting sandbox is off"
        spec = await self._kernels.launch_spec(scan(self.workspace).get(GENERAL), self.workspace.root, None)
        return await probe(spec, self.settings) if spec.is_sandboxed else spec.why_no_sandbox or "/general turns it off"

    async def new_chat(self, title: str, workspace: Workspace | None = None) -> Chat:
        """Create a chat. Messages sent with its id share a history and use its workspace."""
        root = (workspace or self.workspace).root
        remember_nearby(Request(text=title), root, self.secrets)
        # The panel's title is the first message, whose values have yet to be bound.
        chat = Chat(title=redact(title, filter(None, typed_secrets(title).values())), workspace=str(root))
        await self.store.save_chat(chat)
        return chat

    async def delete_chat(self, chat_id: str) -> None:
        """Stop a chat's runs, and delete them and the chat from the store. Their notebooks are kept."""
        for run in self.runs.live_results():
            if run.chat_id == chat_id:
                await self.stop(root_id(run.run_id))
        await self.store.delete_chat(chat_id)

    async def usage(self, days: int = 30) -> list[UsageRow]:
        return await self.store.usage.rows(days)

    async def start(
        self,
        request: Request,
        workspace: Workspace | None = None,
        *,
        interactive: bool = True,
        yes: bool = False,
        open_notebooks: OpenNotebooks | None = None,
    ) -> Result:
        """Route a message, start its run, and return the result so far.

        An interactive run waits for `answer` when it has a question. `result`, `watch` and `stop` take its id too.
        """
        chat = await self.store.chat(request.chat_id) if request.chat_id else None
        workspace = workspace or self.workspace
        if chat and chat.workspace != str(workspace.root):
            workspace = replace(Workspace.from_root(Path(chat.workspace), workspace.current), picked=workspace.picked)
        spec = await route(request, workspace, self.runs)
        if chat:
            await self.store.save_chat(chat.model_copy(update={"updated": now()}))
        return await self.runs.start(spec, interactive=interactive, yes=yes, open_notebooks=open_notebooks)

    async def steer(self, run_id: str, message: str | Request, workspace: Workspace | None = None) -> Result:
        """Send a message to a run that is at work. If the run has asked a question, the message answers it."""
        workspace = workspace or Workspace.from_root(Path((await self.result(run_id)).workspace))
        request = checked(Request(text=message) if isinstance(message, str) else message, workspace, self.runs)
        if not request.text.strip():
            raise WrongCall("The message is empty.")
        request.attachments = find_attachments(request.attachments, workspace)
        return await self.runs.steer(run_id, request)

    async def undo(self, run_id: str) -> list[str]:
        """Put back the files that a run changed, and return their paths. Raises Conflict if one has changed since."""
        return await asyncio.to_thread(undo, await self.result(run_id))

    async def export(self, run_id: str, output: File | None = None) -> str:
        """Return the run's report as one HTML page, and write it to `output` if that is given."""
        if output:
            require_report_path(Path(output))
        page = await self._report([await self.result(run_id)])
        if output:
            await asyncio.to_thread(write_report, Path(output), page)
        return page

    async def export_chat(self, chat_id: str) -> str:
        """Return a report of all the chat's runs as one HTML page."""
        return await self._report(await self.store.runs_in_chat(chat_id), (await self.store.chat(chat_id)).title)

    async def diff(self, run_id: str, later_run_id: str | None = None) -> Comparison:
        """Compare two runs. With one id, compare its agent's previous run with it."""
        later = await self.result(later_run_id or run_id)
        return await compare_runs(self.store, await self.result(run_id) if later_run_id else None, later)

    async def _report(self, runs: Sequence[Result], chat_title: str | None = None) -> str:
        for workspace in {run.workspace for run in runs}:
            remember_nearby(Request(), Path(workspace), self.secrets)
        records = [await load_record(self.store, run) for run in runs]

        def render() -> str:
            from jupyter_orion.reports.report import report_html  # nbconvert takes most of a second to import.

            return report_html(records, self.secrets, chat_title)

        return await asyncio.to_thread(render)

    async def _complete(self, request: Request, attachments: Files, kernel: File | None, yes: bool) -> Result:
        request.attachments, request.kernel = _paths(attachments), _path(kernel)
        return await self.runs.wait(await self.start(request, interactive=False, yes=yes))


def _path(file: File | None) -> str | None:
    return fspath(file) if file else None


def _paths(files: Files) -> list[str]:
    """Convert `files` to a list of strings. A single path is accepted too."""
    return [fspath(file) for file in ([files] if isinstance(files, str | PathLike) else files)]
