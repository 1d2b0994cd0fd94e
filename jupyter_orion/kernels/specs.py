"""Decides how the kernel for a definition is launched."""

import asyncio
import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import takewhile
from pathlib import Path

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpec, KernelSpecManager, NoSuchKernel
from traitlets import TraitError
from traitlets.config import Config
from traitlets.utils.importstring import import_item

from jupyter_orion.definitions.definition import GENERAL, Definition
from jupyter_orion.errors import KernelError, WrongCall
from jupyter_orion.kernels.environments import activated, command_in, prefix_of, python_of
from jupyter_orion.kernels.prewarm.preload import Preloads, preloads_for
from jupyter_orion.utils.log import get_logger
from jupyter_orion.utils.secret_values import may_hold_secret
from jupyter_orion.workspace import Workspace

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
    runs_folder: Path
    is_sandboxed: bool = False
    why_no_sandbox: str | None = field(default=None, compare=False)
    """Set if a sandbox was wanted, and there can be none."""
    notice: str | None = field(default=None, compare=False)
    """A notice for the user, if this is not the kernel that the definition names."""

    def kernelspec(self) -> KernelSpec:
        return KernelSpec(**json.loads(self.kernel_json))

    @property
    def python(self) -> Path | None:
        """The kernel's interpreter, if it is on this machine and the kernelspec shows which it is."""
        return python_of(self.kernelspec()) if self.is_python and not self.may_be_remote else None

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


def sandboxed(spec: KernelLaunchSpec) -> KernelLaunchSpec:
    """The spec of the same kernel in a sandbox, whose environment has no secret."""
    variables = {name: value for name, value in spec.environment if not may_hold_secret(name, value)}
    kernelspec = json.loads(spec.kernel_json)
    kernelspec["env"] = {name: value for name, value in kernelspec["env"].items() if not may_hold_secret(name, value)}
    if (python := spec.python) and python.parent != Path("/usr/bin"):  # No other Python can be read there.
        variables["PATH"] = f"{python.parent}{os.pathsep}{variables.get('PATH', os.defpath)}"
    kernel_json = json.dumps(kernelspec, sort_keys=True)
    return replace(spec, is_sandboxed=True, environment=tuple(variables.items()), kernel_json=kernel_json)


def configured_manager(config: Config) -> KernelSpecManager:
    """The kernelspec manager that Jupyter Server would use with this config, such as nb_conda_kernels' own."""
    named = (config.get(section, {}).get("kernel_spec_manager_class") for section in ("ServerApp", "JupyterApp"))
    wanted = next(filter(None, named), KernelSpecManager)
    try:
        manager: KernelSpecManager = (import_item(wanted) if isinstance(wanted, str) else wanted)(config=config)
    except ImportError as error:
        raise WrongCall(f"Jupyter's kernel_spec_manager_class, {wanted}, cannot be imported: {error}") from None
    return manager


def has_gateway(config: Config) -> bool:
    return bool(config.get("GatewayClient", {}).get("url") or os.environ.get("JUPYTER_GATEWAY_URL"))


def uses_gateway(definition: Definition, config: Config) -> bool:
    """Whether its kernel comes from a gateway. A built-in's cells stay local, as they import jupyter_orion."""
    return has_gateway(config) and not definition.is_built_in_workflow


async def list_kernelspecs(manager: KernelSpecManager, config: Config) -> dict[str, KernelSpec]:
    """The kernelspecs that can be started: the gateway's if there is one, or else those that are installed."""
    if not has_gateway(config):
        return _load(manager)[0]
    gateway = await asyncio.to_thread(import_module, "jupyter_orion.kernels.gateway")
    specs: dict[str, KernelSpec] = await gateway.gateway_specs(config)
    return specs


def kernelspec_for(python: str) -> KernelSpec:
    """A kernelspec for a Python that has none."""
    argv = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    label = "ipykernel" if python == sys.executable else prefix_of(Path(python)).name
    return KernelSpec(argv=argv, display_name=f"Python 3 ({label})", language="python")


async def resolve_launch_spec(
    definition: Definition,
    workspace: Path,
    environment: Mapping[str, str],
    manager: KernelSpecManager,
    config: Config,
    *,
    may_import: bool,
    workspace_kernel: str | None,
) -> KernelLaunchSpec:
    """Choose `workspace_kernel`, the definition's kernelspec, or another of its language. Raises KernelError if none.

    `workspace_kernel` is a kernelspec's name, or the absolute path of a Python.
    """
    is_on_gateway, wanted = uses_gateway(definition, config), workspace_kernel or definition.kernel_name or ""
    if is_on_gateway:
        name, kernelspec, notice = _choose(await list_kernelspecs(manager, config), {}, wanted, definition)
    elif definition.is_built_in_workflow:
        name, kernelspec, notice = NATIVE_KERNEL_NAME, kernelspec_for(sys.executable), None
    elif workspace_kernel and Path(workspace_kernel).is_absolute():
        # The run notebook can name only an installed kernelspec.
        same = (name for name, spec in _load(manager)[0].items() if python_of(spec) == Path(workspace_kernel))
        name, kernelspec, notice = next(same, NATIVE_KERNEL_NAME), kernelspec_for(workspace_kernel), None
    else:
        name, kernelspec, notice = _choose(*_load(manager, wanted.lower()), wanted, definition)
    if not is_on_gateway and not kernelspec.metadata.get("kernel_provisioner"):
        kernelspec.argv = command_in(workspace, kernelspec.argv)
    if workspace_kernel and (python := python_of(kernelspec)):
        environment = activated(environment, python)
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
        imports_from_workspace=definition.is_from_workspace or definition.name == GENERAL or may_import,
        is_on_gateway=is_on_gateway,
        language=kernelspec.language.lower(),
        runs_folder=Workspace(workspace, workspace).runs_folder(definition.source),
        notice=notice,
    )


def _load(manager: KernelSpecManager, wanted: str = "") -> tuple[dict[str, KernelSpec], dict[str, str]]:
    """Load `wanted` or, failing that, every installed kernelspec. Also returns the fault of each that is broken."""
    names = list(manager.find_kernel_specs())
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
    return specs, broken


def _choose(
    specs: Mapping[str, KernelSpec], broken: Mapping[str, str], wanted: str, definition: Definition
) -> tuple[str, KernelSpec, str | None]:
    """Return the name and kernelspec to use, and a notice if it is not the one wanted."""
    language = definition.language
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
