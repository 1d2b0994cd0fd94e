"""Chooses the kernelspec that a definition runs on."""

import asyncio
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import takewhile

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpec, KernelSpecManager, NoSuchKernel
from traitlets.config import Config

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.errors import KernelError

_LOCAL_PROVISIONER = "local-provisioner"


@dataclass(frozen=True)
class KernelLaunchSpec:
    name: str
    spec: KernelSpec
    imports_from_workspace: bool = True
    is_on_gateway: bool = False
    notice: str | None = None

    @property
    def is_python(self) -> bool:
        return self.spec.language.lower() == "python"

    @property
    def may_be_remote(self) -> bool:
        return self.is_on_gateway or "kernel_provisioner" in self.spec.metadata

    @property
    def is_plain_ipykernel(self) -> bool:
        """`ipykernel install` puts an -X option first."""
        options = len(list(takewhile(lambda argument: argument.startswith("-X"), self.spec.argv[1:])))
        return self.spec.argv[1 + options : 3 + options] == ["-m", "ipykernel_launcher"] and not self.may_be_remote


class KernelSpecs:
    def __init__(self, config: Config, manager: KernelSpecManager | None) -> None:
        self._config = config
        self._manager = manager or KernelSpecManager(config=config)
        self._has_gateway = bool(config.get("GatewayClient", {}).get("url") or os.environ.get("JUPYTER_GATEWAY_URL"))

    def uses_gateway(self, definition: Definition) -> bool:
        """A built-in's cells are the product's own code, which a gateway's kernels do not have."""
        return self._has_gateway and not (definition.source == "built-in" and definition.has_code)

    async def choose(self, definition: Definition) -> KernelLaunchSpec:
        """Only a workspace's own agents import from it, so that a cloned `pandas.py` is not run by chance."""
        chosen = replace(await self._find(definition), imports_from_workspace=definition.is_from_workspace)
        provisioner = self._config.get("KernelProvisionerFactory", {}).get("default_provisioner_name")
        provisioner = provisioner or os.environ.get("JUPYTER_DEFAULT_PROVISIONER_NAME") or _LOCAL_PROVISIONER
        if provisioner != _LOCAL_PROVISIONER and not chosen.may_be_remote:
            chosen.spec.metadata = {**chosen.spec.metadata, "kernel_provisioner": {"provisioner_name": provisioner}}
        return chosen

    async def _find(self, definition: Definition) -> KernelLaunchSpec:
        if self.uses_gateway(definition):
            gateway = await asyncio.to_thread(import_module, "jupyter_orion.kernels.gateway")
            return _among(await gateway.gateway_specs(self._config), definition, is_on_gateway=True)
        if definition.source == "built-in":
            argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
            own = KernelSpec(argv=argv, display_name="Python 3 (ipykernel)", language="python")
            return KernelLaunchSpec(NATIVE_KERNEL_NAME, own)
        if definition.kernel_name and (spec := self._installed(definition.kernel_name)):
            return KernelLaunchSpec(definition.kernel_name, spec)
        installed = {name: spec for name in self._manager.find_kernel_specs() if (spec := self._installed(name))}
        return _among(installed, definition, is_on_gateway=False)

    def _installed(self, name: str) -> KernelSpec | None:
        """A kernel.json that is broken, or whose provisioner is missing, hides no other."""
        with suppress(NoSuchKernel, OSError, ValueError):
            return self._manager.get_kernel_spec(name)
        return None


def _among(specs: Mapping[str, KernelSpec], definition: Definition, *, is_on_gateway: bool) -> KernelLaunchSpec:
    if definition.kernel_name and definition.kernel_name in specs:
        return KernelLaunchSpec(definition.kernel_name, specs[definition.kernel_name], is_on_gateway=is_on_gateway)
    same_language = [name for name, spec in specs.items() if spec.language.lower() == definition.language]
    if not same_language:
        raise KernelError(
            f"/{definition.name} needs the kernel {definition.kernel_name or definition.language}, and no {definition.language} "
            f"kernel is installed. Installed kernels: {', '.join(sorted(specs)) or 'none'}."
        )
    name = NATIVE_KERNEL_NAME if NATIVE_KERNEL_NAME in same_language else min(same_language)
    notice = (
        f"The kernel {definition.kernel_name} is not installed, so this ran on {name}."
        if definition.kernel_name
        else None
    )
    return KernelLaunchSpec(name, specs[name], is_on_gateway=is_on_gateway, notice=notice)
