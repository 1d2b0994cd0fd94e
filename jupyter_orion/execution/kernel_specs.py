"""Chooses the kernelspec that a definition runs on."""

import sys
from dataclasses import dataclass

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpec, KernelSpecManager, NoSuchKernel

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.errors import KernelError


@dataclass(frozen=True)
class ChosenSpec:
    name: str
    spec: KernelSpec
    imports_from_workspace: bool = True
    notice: str | None = None

    @property
    def is_python(self) -> bool:
        return self.spec.language.lower() == "python"

    @property
    def is_plain_ipykernel(self) -> bool:
        launches_ipykernel = self.spec.argv[1:3] == ["-m", "ipykernel_launcher"]
        return launches_ipykernel and "kernel_provisioner" not in self.spec.metadata


def choose_spec(agent: Definition, specs: KernelSpecManager) -> ChosenSpec:
    if agent.source == "built-in":
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        own = KernelSpec(argv=argv, display_name="Python 3 (ipykernel)", language="python")
        return ChosenSpec(NATIVE_KERNEL_NAME, own, imports_from_workspace=False)
    if agent.kernel_name:
        try:
            return ChosenSpec(agent.kernel_name, specs.get_kernel_spec(agent.kernel_name))
        except NoSuchKernel:
            pass
    installed = specs.get_all_specs()
    same_language = [name for name, found in installed.items() if found["spec"]["language"].lower() == agent.language]
    if not same_language:
        raise KernelError(
            f"/{agent.name} needs the kernel {agent.kernel_name or agent.language}, and no {agent.language} "
            f"kernel is installed. Installed kernels: {', '.join(sorted(installed)) or 'none'}."
        )
    name = NATIVE_KERNEL_NAME if NATIVE_KERNEL_NAME in same_language else min(same_language)
    notice = f"The kernel {agent.kernel_name} is not installed, so this ran on {name}." if agent.kernel_name else None
    return ChosenSpec(name, specs.get_kernel_spec(name), notice=notice)
