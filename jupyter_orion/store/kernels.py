"""What the user has said about each workspace's kernel."""

from pathlib import Path

from jupyter_orion.store.database import Database
from jupyter_orion.store.folders import folder_id


class KernelChoices:
    """Stores the kernel chosen for a workspace, and the answer to whether its own environment may be used."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def chosen(self, workspace: Path) -> str | None:
        """A kernelspec's name, or the absolute path of a Python."""
        rows = await self._database.execute(
            "SELECT kernel FROM workspace_kernels WHERE folder = ?", folder_id(workspace)
        )
        return next((str(workspace / kernel) if "/" in kernel else kernel for (kernel,) in rows), None)

    async def choose(self, workspace: Path, kernel: str) -> None:
        # A Python inside the workspace moves with it.
        stored = f"./{Path(kernel).relative_to(workspace).as_posix()}" if workspace in Path(kernel).parents else kernel
        await self._database.execute("REPLACE INTO workspace_kernels VALUES (?, ?)", folder_id(workspace), stored)

    async def reset(self, workspace: Path) -> None:
        """Forget the choice, and any refusal of the project's environment."""
        identity = folder_id(workspace)
        await self._database.execute("DELETE FROM workspace_kernels WHERE folder = ?", identity)
        await self._database.execute("DELETE FROM environments WHERE folder = ? AND NOT is_accepted", identity)

    async def is_accepted(self, workspace: Path, environment: Path) -> bool | None:
        """The user's answer, or None if they were never asked about this very folder."""
        sql = "SELECT is_accepted FROM environments WHERE folder = ? AND environment = ?"
        rows = await self._database.execute(sql, folder_id(workspace), folder_id(environment))
        return bool(rows[0][0]) if rows else None

    async def record_answer(self, workspace: Path, environment: Path, *, is_accepted: bool) -> None:
        sql = "REPLACE INTO environments VALUES (?, ?, ?)"
        await self._database.execute(sql, folder_id(workspace), folder_id(environment), is_accepted)
