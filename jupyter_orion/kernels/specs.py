"""Decides how the kernel for a definition is launched."""

import asyncio
import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from itertools import takewhile
from pathlib import Path

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpec, KernelSpecManager, NoSuchKernel
from traitlets import TraitError
from traitlets.config import Config

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.errors import KernelError
from jupyter_orion.kernels.prewarm.preload import Preloads, preloads_for
from jupyter_orion.utils.log import get_logger

_LOCAL_PROVISIONER = "local-provisioner"


@dataclass(frozen=True)
class KernelLaunchSpec:
    """Everything that decides which kernel a run gets.

    Equal specs give interchangeable kernels, so this is also the warm pool's key.
    """

    name: str
    kernel_json: str
    """The kernelspec, as text so that it can be compared and hashed."""
    environment: tuple[tuple[str, str], ...] = field(repr=False)
    workspace: Path
    provisioner: str | None
    """The provisioner's name, or None if the kernelspec and the config name none."""
    preloads: Preloads
    imports_from_workspace: bool
    is_on_gateway: bool
    language: str
    notice: str | None = field(default=None, compare=False)
    """A notice for the user, if this is not the kernel that the definition names."""

    def kernelspec(self) -> KernelSpec:
        return KernelSpec(**json.loads(self.kernel_json))

    @property
    def is_python(self) -> bool:
        return self.language == "python"

    @property
    def may_be_remote(self) -> bool:
        return self.is_on_gateway or self.provisioner is not None

    @property
    def is_plain_ipykernel(self) -> bool:
        """Whether it is a local `python -m ipykernel_launcher`, which can be forked and started ahead of need."""
        argv = json.loads(self.kernel_json)["argv"]
        options = len(
            list(takewhile(lambda argument: argument.startswith("-X"), argv[1:]))
        )  # `ipykernel install` adds one.
        return argv[1 + options : 3 + options] == ["-m", "ipykernel_launcher"] and not self.may_be_remote


def uses_gateway(definition: Definition, config: Config) -> bool:
    """Whether its kernel comes from a gateway. A built-in's cells stay local, as they import jupyter_orion."""
    has_gateway = config.get("GatewayClient", {}).get("url") or os.environ.get("JUPYTER_GATEWAY_URL")
    return bool(has_gateway) and not (definition.source == "built-in" and definition.has_code)


async def resolve_launch_spec(
    definition: Definition,
    workspace: Path,
    environment: Mapping[str, str],
    manager: KernelSpecManager,
    config: Config,
    *,
    may_import: bool,
) -> KernelLaunchSpec:
    """Choose the definition's kernelspec, or another of its language. Raises KernelError if there is none."""
    is_on_gateway = uses_gateway(definition, config)
    if is_on_gateway:
        gateway = await asyncio.to_thread(import_module, "jupyter_orion.kernels.gateway")
        name, kernelspec, notice = _choose(await gateway.gateway_specs(config), definition, {})
    elif definition.source == "built-in":
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        name, notice = NATIVE_KERNEL_NAME, None
        kernelspec = KernelSpec(argv=argv, display_name="Python 3 (ipykernel)", language="python")
    else:
        name, kernelspec, notice = _choose_installed(manager, definition)
    default = config.get("KernelProvisionerFactory", {}).get("default_provisioner_name")
    default = default or os.environ.get("JUPYTER_DEFAULT_PROVISIONER_NAME") or _LOCAL_PROVISIONER
    if default != _LOCAL_PROVISIONER and not is_on_gateway:
        kernelspec.metadata = {"kernel_provisioner": {"provisioner_name": default}, **kernelspec.metadata}
    provisioner = kernelspec.metadata.get("kernel_provisioner")
    return KernelLaunchSpec(
        name=name,
        kernel_json=json.dumps({**kernelspec.to_dict(), "resource_dir": kernelspec.resource_dir}, sort_keys=True),
        environment=tuple(environment.items()),
        workspace=workspace,
        provisioner=None if provisioner is None else provisioner.get("provisioner_name", default),
        preloads=preloads_for(definition, workspace),
        # Other agents need `may_import`, so that they do not run a cloned repository's `pandas.py` by accident.
        imports_from_workspace=definition.is_from_workspace or may_import,
        is_on_gateway=is_on_gateway,
        language=kernelspec.language.lower(),
        notice=notice,
    )


def _choose_installed(manager: KernelSpecManager, definition: Definition) -> tuple[str, KernelSpec, str | None]:
    """Choose among the installed kernelspecs. One that cannot be loaded is logged and skipped."""
    names, wanted = list(manager.find_kernel_specs()), (definition.kernel_name or "").lower()
    specs: dict[str, KernelSpec] = {}
    broken: dict[str, str] = {}
    for name in sorted(names, key=lambda name: name != wanted):
        try:
            specs[name] = manager.get_kernel_spec(name)
        except (NoSuchKernel, OSError, ValueError, TypeError, TraitError) as error:
            broken[name] = "its provisioner is missing" if isinstance(error, NoSuchKernel) else f"kernel.json: {error}"
            get_logger().warning("jupyter_orion cannot load the kernelspec %s (%s)", name, broken[name])
        if name == wanted and name in specs:
            break
    return _choose(specs, definition, broken)


def _choose(
    specs: Mapping[str, KernelSpec], definition: Definition, broken: Mapping[str, str]
) -> tuple[str, KernelSpec, str | None]:
    """Return the name and kernelspec to use, and a notice if it is not the one that the definition names."""
    wanted, language = definition.kernel_name or "", definition.language
    for name in (name for name in (wanted, wanted.lower()) if name in specs):
        return name, specs[name], None
    cause = f"cannot be loaded ({broken[wanted.lower()]})" if wanted.lower() in broken else ""
    same_language = [name for name, spec in specs.items() if spec.language.lower() == language]
    if not same_language:
        missing = f"which {cause}" if cause else f"and no {language} kernel is installed"
        installed = ", ".join(sorted(specs)) or "none"
        raise KernelError(
            f"/{definition.name} needs the kernel {wanted or language}, {missing}. Installed kernels: {installed}."
        )
    name = NATIVE_KERNEL_NAME if NATIVE_KERNEL_NAME in same_language else min(same_language)
    notice = f"The kernel {wanted} {cause or 'is not installed'}, so this ran on {name}." if wanted else None
    return name, specs[name], notice
