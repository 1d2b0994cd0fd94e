"""Kernels on a Kernel Gateway or an Enterprise Gateway, reached with Jupyter Server's own settings for one."""

import asyncio
import json
import subprocess
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from jupyter_client.kernelspec import KernelSpec
from jupyter_server.gateway.gateway_client import GatewayClient, gateway_request
from jupyter_server.gateway.managers import GatewayKernelManager, GatewayKernelSpecManager
from jupyter_server.utils import url_path_join
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.web import HTTPError
from tornado.websocket import WebSocketError
from traitlets import TraitError
from traitlets.config import Config

from jupyter_orion.errors import KernelError
from jupyter_orion.kernels.gateway_client import SocketClient
from jupyter_orion.kernels.process import KernelProcess
from jupyter_orion.kernels.specs import KernelLaunchSpec
from jupyter_orion.utils.log import get_logger

_END_SECONDS = 20

# A helper process that deletes the kernel when its stdin closes, which happens even if this process is killed.
_REAPER = """import json, sys
url, options = json.load(sys.stdin)
from tornado.httpclient import HTTPClient
HTTPClient().fetch(url, method="DELETE", **options)"""


async def gateway_specs(config: Config) -> dict[str, KernelSpec]:
    with _explained("list its kernels"):
        GatewayClient.instance(config=config)
        offered = json.loads((await gateway_request(GatewayKernelSpecManager().base_endpoint, method="GET")).body)[
            "kernelspecs"
        ]
    return {
        name: KernelSpec(display_name=found["spec"]["display_name"], language=found["spec"]["language"])
        for name, found in offered.items()
    }


class GatewayProcess(KernelProcess):
    """A kernel that runs on a gateway."""

    client: SocketClient

    def __init__(self, spec: KernelLaunchSpec) -> None:
        super().__init__(spec)
        self.client = SocketClient()
        self._manager: Any = GatewayKernelManager()
        self._creation: asyncio.Task[None] | None = None
        self._reaper: subprocess.Popen[bytes] | None = None

    async def start(self, seconds: float) -> dict[str, Any]:
        """The time is in addition to KERNEL_LAUNCH_TIMEOUT, which a gateway may take to get a kernel from a cluster."""
        gateway = GatewayClient.instance()
        return await super().start(seconds + max(gateway.request_timeout, gateway.KERNEL_LAUNCH_TIMEOUT))

    async def is_alive(self) -> bool:
        return await self.client.is_alive()

    async def interrupt(self) -> None:
        """Ask the gateway to interrupt the kernel. A failure is only logged, since the caller kills it next."""
        await self._try(self._manager.interrupt_kernel)

    async def kill(self) -> None:
        self.client.disconnect("was shut down")
        await self._try(self._manager.shutdown_kernel)

    async def exit_reason(self) -> str:
        return self.client.exit_reason or "ended"

    async def shutdown(self, *, now: bool) -> None:
        if self._creation:
            await asyncio.wait([self._creation])
        await self.kill()
        if self._reaper:
            self._reaper.kill()
            await asyncio.to_thread(self._reaper.communicate)

    async def _launch(self) -> None:
        gateway = GatewayClient.instance()
        with _explained(f"start the kernel {self.spec.name}"):
            # The gateway starts the kernel even if the run is stopped now, and its id is needed to shut it down.
            self._creation = asyncio.create_task(self._create())
            await asyncio.shield(self._creation)
            url = url_path_join(gateway.ws_url or "", gateway.kernels_endpoint, self._manager.kernel_id, "channels")
            await self.client.connect(HTTPRequest(url, **gateway.load_connection_args()))

    async def _create(self) -> None:
        await self._manager.start_kernel(kernel_name=self.spec.name, cwd=str(self.spec.workspace))
        quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
        self._reaper = subprocess.Popen([sys.executable, "-P", "-c", _REAPER], stdin=subprocess.PIPE, **quiet)
        assert self._reaper.stdin is not None
        options = GatewayClient.instance().load_connection_args()
        self._reaper.stdin.write(json.dumps([self._manager.kernel_url, options]).encode())
        self._reaper.stdin.flush()

    @staticmethod
    async def _try(request: Callable[[], Awaitable[None]]) -> None:
        """Send a request to the gateway, with retries, and log a final failure.

        A gateway answers with an error while it is replacing a dead kernel.
        """
        for pause in (0.5, 2, None):
            try:
                with _explained("end or interrupt a kernel"):
                    await asyncio.wait_for(request(), _END_SECONDS)
                return
            except KernelError as error:
                if pause is None or isinstance(error.__cause__, TimeoutError):
                    get_logger().warning("%s", error)
                    return
                await asyncio.sleep(pause)


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except (HTTPError, HTTPClientError, WebSocketError, OSError, TraitError, ValueError, LookupError) as error:
        raise KernelError(f"The gateway could not {action}: {str(error) or type(error).__name__}") from error
