"""Registers the handlers, and ties the runtime's life to the server's."""

import asyncio
import gc
from datetime import UTC, datetime
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jupyter_server.extension.application import ExtensionApp
from tornado.ioloop import PeriodicCallback

from jupyter_orion.server import (
    agents,
    attachments,
    authoring,
    chats,
    drive,
    kernel,
    notebooks,
    reports,
    run_files,
    runs,
    settings,
)
from jupyter_orion.server.paths import DRIVE_NAME, PathResolver
from jupyter_orion.settings import load_settings

if TYPE_CHECKING:
    from jupyter_orion.orion import Orion

ROUTES = [
    *agents.ROUTES,
    *runs.ROUTES,
    *run_files.ROUTES,
    *reports.ROUTES,
    *kernel.ROUTES,
    *notebooks.ROUTES,
    *chats.ROUTES,
    *attachments.ROUTES,
    *authoring.ROUTES,
    *settings.ROUTES,
    *drive.ROUTES,
]
_ACTIVITY_MILLISECONDS = 10_000


def _import_runtime() -> None:
    import_module("jupyter_orion.orion")
    import_module("jupyter_orion.kernels.kernel")
    # Runs allocate enough to cause full collections. Each would walk all that the server has loaded, and stop it for
    # 0.1 s or more, twice as long as a small run takes. A server that never uses the extension is left alone.
    gc.freeze()


class OrionExtension(ExtensionApp):
    """The Jupyter Server extension. It holds one `Orion`, which all handlers share."""

    name = "orion"
    _activity: PeriodicCallback | None = None

    @cached_property
    def paths(self) -> PathResolver:
        assert self.serverapp is not None
        return PathResolver(Path(self.serverapp.root_dir).resolve())

    @cached_property
    def imported(self) -> asyncio.Future[None]:
        """Done once the runtime is imported. That starts at first use, in a thread."""
        return asyncio.ensure_future(asyncio.to_thread(_import_runtime))

    @cached_property
    def orion(self) -> Orion:
        """The runtime. It is made at first use, so that a server that never needs it does not pay for it."""
        from jupyter_orion.orion import Orion

        assert self.serverapp is not None
        orion = Orion(
            self.paths.root,
            settings=load_settings(self.serverapp.config),
            kernel_specs=self.serverapp.kernel_spec_manager,
        )
        self._activity = PeriodicCallback(self._report_activity, _ACTIVITY_MILLISECONDS)
        self._activity.start()
        return orion

    @cached_property
    def notebook_requests(self) -> dict[str, notebooks.PendingRequest]:
        """The requests that await a browser tab, by id."""
        return {}

    def open_notebooks(self, tab: str | None, *, may_use_kernels: bool) -> notebooks.BrowserNotebooks:
        assert self.serverapp is not None
        seconds = self.orion.settings.cell_seconds
        return notebooks.BrowserNotebooks(
            self.serverapp, self.paths, self.notebook_requests, tab, may_use_kernels, seconds
        )

    def initialize_settings(self) -> None:
        assert self.serverapp is not None
        # A tab that subscribes hears only of the schemas that are registered by then.
        events: Any = self.serverapp.event_logger
        events.register_event_schema(notebooks.EVENT_SCHEMA)
        events.register_event_schema(chats.EVENT_SCHEMA)
        contents: Any = self.serverapp.contents_manager
        usual = contents.get_kernel_path

        # Sessions ask only the main contents manager where a kernel starts, and it knows no other drive.
        def get_kernel_path(path: str, **options: Any) -> Any:
            drive_name, _, on_drive = path.partition(":")
            return on_drive.rpartition("@")[0].strip("/") if drive_name == DRIVE_NAME else usual(path=path, **options)

        contents.get_kernel_path = get_kernel_path

    def initialize_handlers(self) -> None:
        self.handlers = [*((f"/orion/api/{pattern}", handler) for pattern, handler in ROUTES), drive.EXPORT_ROUTE]

    def current_activity(self) -> list[str]:
        """The ids of the runs at work. One that waits for its user must not keep the server from being culled."""
        live = self.orion.runs.live_results() if self._activity else []
        return [run.run_id for run in live if run.status == "running"]

    async def stop_extension(self) -> None:
        if self._activity:
            self._activity.stop()
            await self.orion.close()

    def _report_activity(self) -> None:
        if self.serverapp and self.current_activity():
            self.serverapp.web_app.settings["orion_last_activity"] = datetime.now(UTC)
