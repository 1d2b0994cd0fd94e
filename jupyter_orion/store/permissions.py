"""What the user has allowed: code that runs unasked, and definitions that are trusted."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.reader import read_notebook
from jupyter_orion.errors import DefinitionError
from jupyter_orion.store.database import Database
from jupyter_orion.store.folders import definition_id, folder_id


class Permissions:
    """Stores the user's standing approvals to run code, and the fingerprints of the definitions that they trust."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def grant(self, workspace: str, chat_id: str = "", scope: str = "code") -> None:
        """Allow one kind of action unasked in one chat, or in the whole workspace."""
        await self._database.execute("REPLACE INTO approvals VALUES (?, ?, ?)", folder_id(workspace), chat_id, scope)

    async def is_granted(self, chat_id: str | None, workspace: str, scope: str = "code") -> bool:
        sql = "SELECT 1 FROM approvals WHERE folder = ? AND chat_id IN ('', ?) AND scope = ?"
        return bool(await self._database.execute(sql, folder_id(workspace), chat_id, scope))

    async def revoke(self, workspace: str) -> int:
        """Withdraw the standing approvals of a workspace and of its chats, and count them."""
        return await self._database.change("DELETE FROM approvals WHERE folder = ?", folder_id(workspace))

    async def trust(self, definition: Definition) -> None:
        """Trust a workspace's agent as it is now. Built-ins and home agents always are."""
        if definition.is_from_workspace:
            await self._record(definition.path, definition.fingerprint)

    async def is_trusted(self, definition: Definition) -> bool:
        return not definition.is_from_workspace or await self.is_recorded(definition.path, definition.fingerprint)

    @asynccontextmanager
    async def preserve_trust(self, path: Path, new_path: Path | None = None) -> AsyncIterator[None]:
        """Keep a trusted file trusted while the user edits or renames it. An untrusted file stays untrusted."""
        before = _fingerprint(path)
        was_trusted = before and await self.is_recorded(str(path), before)
        yield
        if was_trusted and (after := _fingerprint(new_path or path)):
            await self._record(str(new_path or path), after)

    async def is_recorded(self, path: str, fingerprint: str) -> bool:
        """Whether the file at `path` was last trusted with this content."""
        sql = "SELECT 1 FROM trust WHERE definition = ? AND fingerprint = ?"
        return bool(await self._database.execute(sql, definition_id(path), fingerprint))

    async def _record(self, path: str, fingerprint: str) -> None:
        await self._database.execute("REPLACE INTO trust VALUES (?, ?)", definition_id(path), fingerprint)


def _fingerprint(path: Path) -> str | None:
    with suppress(DefinitionError):
        return read_notebook(path).fingerprint
    return None
