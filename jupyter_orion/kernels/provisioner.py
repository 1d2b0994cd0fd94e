"""The `jupyter_client` provisioner of a kernel that is forked, sandboxed or both."""

from typing import Any

from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.provisioning.local_provisioner import LocalProvisioner

from jupyter_orion.kernels.prewarm.forkserver import ForkServer, ForkServerFailed
from jupyter_orion.kernels.sandbox import KernelSandbox
from jupyter_orion.utils.log import get_logger


class OwnProvisioner(LocalProvisioner):
    """Forks its kernel from `fork_server`, or starts it in the usual way if there is none or that fails."""

    fork_server: ForkServer | None
    sandbox: KernelSandbox | None
    process: Any
    pid: Any
    pgid: Any

    async def launch_kernel(self, cmd: list[str], **kwargs: Any) -> KernelConnectionInfo:
        if self.fork_server:
            try:
                self.process = await self.fork_server.fork(
                    cmd, kwargs["env"], kwargs["cwd"], kwargs["stderr"].name, self.sandbox
                )
                self.pid = self.pgid = self.process.pid
                return self.connection_info
            except ForkServerFailed:
                # A plain start either works or shows why Python does not.
                get_logger().info("jupyter_orion could not fork a kernel, so it starts one with %s", cmd[0])
        if self.sandbox:
            cmd, kwargs["env"] = self.sandbox.command(cmd), kwargs["env"] | self.sandbox.variables
        return await super().launch_kernel(cmd, **kwargs)
