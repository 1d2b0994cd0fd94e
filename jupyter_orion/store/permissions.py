"""What the user has allowed: code that runs unasked, and definitions that are trusted."""

from typing import Literal

from jupyter_orion.store.database import Database


class Permissions:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def grant(self, scope: Literal["chat", "workspace"], key: str) -> None:
        await self._database.execute("REPLACE INTO grants VALUES (?, ?)", scope, key)

    async def is_granted(self, chat_id: str | None, workspace: str) -> bool:
        sql = "SELECT 1 FROM grants WHERE (scope, key) IN (VALUES ('chat', ?), ('workspace', ?))"
        return bool(await self._database.execute(sql, chat_id, workspace))

    async def revoke(self, workspace: str) -> int:
        """Withdraw the standing approvals of a workspace and of its chats, and count them."""
        sql = """DELETE FROM grants WHERE (scope = 'workspace' AND key = ?)
                 OR (scope = 'chat' AND key IN (SELECT id FROM chats WHERE workspace = ?)) RETURNING key"""
        return len(await self._database.execute(sql, workspace, workspace))

    async def trust(self, path: str, fingerprint: str) -> None:
        await self._database.execute("REPLACE INTO trust VALUES (?, ?)", path, fingerprint)

    async def is_trusted(self, path: str, fingerprint: str) -> bool:
        return bool(
            await self._database.execute("SELECT 1 FROM trust WHERE path = ? AND fingerprint = ?", path, fingerprint)
        )
