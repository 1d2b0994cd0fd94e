"""Starts one kernel from a launch spec."""

import asyncio
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from jupyter_orion.kernels.local import LocalProcess
from jupyter_orion.kernels.prewarm.forkserver import ForkServer
from jupyter_orion.kernels.process import KernelProcess
from jupyter_orion.kernels.specs import KernelLaunchSpec
from jupyter_orion.settings import OrionSettings
from jupyter_orion.utils.tasks import BackgroundTasks, start_task

if TYPE_CHECKING:
    from jupyter_orion.kernels.kernel import Kernel

_ATTEMPTS = 3


async def start_kernel(
    spec: KernelLaunchSpec,
    settings: OrionSettings,
    secrets: Sequence[str],
    tasks: BackgroundTasks,
    fork_server: ForkServer | None = None,
) -> Kernel:
    """Start a kernel and wait until it answers. A process whose start fails or is cancelled is ended in `tasks`."""
    # nbclient is slow to import, so that happens while the kernel boots.
    importing = asyncio.ensure_future(asyncio.to_thread(import_module, "jupyter_orion.kernels.kernel"))
    attempts = 0
    while True:
        process = _new_process(spec, settings, fork_server)
        try:
            language_info = await process.start(settings.kernel_start_seconds)
            kernel: Kernel = (await importing).Kernel(process, language_info, secrets)
            return kernel
        except BaseException as error:
            start_task(tasks, process.shutdown(now=True))
            attempts += 1
            # Another process can take a port between its being chosen and the kernel's binding it.
            if attempts == _ATTEMPTS or "address already in use" not in str(error).lower():
                raise


def _new_process(spec: KernelLaunchSpec, settings: OrionSettings, fork_server: ForkServer | None) -> KernelProcess:
    if spec.is_on_gateway:
        from jupyter_orion.kernels.gateway import GatewayProcess  # It imports Jupyter Server, which the CLI can skip.

        return GatewayProcess(spec)
    return LocalProcess(spec, fork_server, settings)
