"""Offers to install a package that a run's kernel lacks."""

import shlex
from pathlib import Path

from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.file_listing import files_below
from jupyter_orion.errors import KernelError
from jupyter_orion.events import Question
from jupyter_orion.kernels.environments import installed_packages, prefix_of
from jupyter_orion.kernels.install import WELL_KNOWN, install_command, missing_package, run_program
from jupyter_orion.kernels.specs import KernelLaunchSpec


class PackageInstaller:
    """Makes a run's offers, one for each package."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._offered: set[str] = set()

    async def install_missing(self, error: str, kernel: KernelLaunchSpec, *, then: str = "") -> bool:
        """If `error` reports a missing package, offer to install it. Returns whether it was installed."""
        context, package = self._context, missing_package(error)
        if not (package and (python := kernel.python)) or package in self._offered:
            return False
        is_known = package in WELL_KNOWN
        if not (is_known or context.spec.kernel) or self._is_present(package, kernel):
            return False
        self._offered.add(package)
        environment, command = prefix_of(python), install_command(python, package)
        doubt = "" if is_known else " That name is taken from the import, so check that it is the package you mean."
        question = Question(
            kind="approval",
            scope="call" if is_known else "person",
            text=f"{package} is not installed in {environment}. Install it there{then}?{doubt}",
            code=shlex.join(command),
            language="bash",
        )
        if (await context.ask(question)).decision == "deny":
            context.notice(f"{package} is not installed in {environment}. To install it, run: {question.code}")
            return False
        context.step(f"Installing {package}")
        try:
            await run_program(command, context.kernels.environment())
        except KernelError as failure:
            context.notice(f"{package} could not be installed in {environment}. {failure}")
            return False
        context.notice(f"Installed {package} in {environment}.")
        return True

    def _is_present(self, package: str, kernel: KernelLaunchSpec) -> bool:
        """Whether the import failed for another reason, as it does for a project's module that is not on the path."""
        nearby = map(Path, files_below(kernel.workspace, most_folders=200, most_entries=1000))
        names = (name for path in nearby if path.suffix == ".py" for name in (path.stem, path.parent.name))
        is_projects = package not in WELL_KNOWN and package in map(str.lower, names)
        return is_projects or bool(kernel.python and package in installed_packages(kernel.python))
