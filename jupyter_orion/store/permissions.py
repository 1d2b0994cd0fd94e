"""What the user has allowed: code that runs unasked, and definitions that are trusted."""

from jupyter_orion.store.database import Database
from jupyter_orion.store.folders import definition_id, folder_id


class Permissions:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def grant(self, workspace: str, chat_id: str = "") -> None:
        """Let code run unasked in one chat, or in the whole workspace."""
        await self._database.execute("REPLACE INTO approvals VALUES (?, ?)", folder_id(workspace), chat_id)

    async def is_granted(self, chat_id: str | None, workspace: str) -> bool:
        sql = "SELECT 1 FROM approvals WHERE folder = ? AND chat_id IN ('', ?)"
        return bool(await self._database.execute(sql, folder_id(workspace), chat_id))

    async def revoke(self, workspace: str) -> int:
        """Withdraw the standing approvals of a workspace and of its chats, and count them."""
        sql = "DELETE FROM approvals WHERE folder = ? RETURNING chat_id"
        return len(await self._database.execute(sql, folder_id(workspace)))

    async def trust(self, path: str, fingerprint: str) -> None:
        await self._database.execute("REPLACE INTO trust VALUES (?, ?)", definition_id(path), fingerprint)

    async def is_trusted(self, path: str, fingerprint: str) -> bool:
        sql = "SELECT 1 FROM trust WHERE definition = ? AND fingerprint = ?"
        return bool(await self._database.execute(sql, definition_id(path), fingerprint))
