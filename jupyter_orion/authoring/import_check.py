"""Finds the agents whose kernel lacks a package that they import."""

import asyncio
import shlex

from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import Definition, Problem
from jupyter_orion.errors import KernelError
from jupyter_orion.kernels.imports import missing_imports
from jupyter_orion.kernels.install import WELL_KNOWN, install_command, package_of
from jupyter_orion.runs.manager import RunManager
from jupyter_orion.runs.workspace_kernel import WorkspaceKernel
from jupyter_orion.workspace import Workspace

_AT_ONCE = 4


async def import_problems(runs: RunManager, workspace: Workspace) -> list[Problem]:
    """An error for each missing package. Each agent is tried on the kernel that it would get with nobody to ask."""
    kernels, room = WorkspaceKernel(workspace, runs.settings, runs.kernels, runs.store), asyncio.Semaphore(_AT_ONCE)

    async def problems_of(definition: Definition) -> list[Problem]:
        where = {"name": definition.name, "path": definition.path}
        try:
            async with room:
                kernel = await kernels.accepted_for(definition, None, yes=False)
                spec = await runs.kernels.launch_spec(
                    definition, workspace.root, kernel, may_import=True, full_access=True
                )
                missing = await missing_imports(definition, spec)
        except (KernelError, OSError) as error:
            return [Problem(**where, severity="warning", message=f"Its imports could not be checked. {error}")]
        problems = []
        for name in missing:
            message = f"It imports {name}, which its kernel, {kernel or spec.name}, does not have."
            if spec.python and (package := package_of(name)) in WELL_KNOWN:
                message += f" To install it, run: {shlex.join(install_command(spec.python, str(package)))}"
            problems.append(Problem(**where, severity="error", message=message))
        return problems

    agents = scan(workspace).agents.values()
    own = (one for one in agents if one.has_code and one.source != "built-in" and not one.options.archived)
    return [problem for problems in await asyncio.gather(*map(problems_of, own)) for problem in problems]
