"""The SQLite connection, kept on a thread of its own so that a slow disk never stalls the event loop."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from jupyter_orion.errors import StorageError
from jupyter_orion.store.migrations import migrate


class Database:
    """Runs SQLite transactions on one worker thread. The database is opened and migrated on first use.

    Statements must work on SQLite 3.34, which RHEL 9 has: no RETURNING, and ON CONFLICT names its columns.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / "orion.sqlite3"
        self._thread = ThreadPoolExecutor(1, "orion-store")
        self._connection: sqlite3.Connection | None = None

    async def transact[T](self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._transact, work)
        except (sqlite3.Error, OSError) as error:
            raise StorageError(f"The store {self._path} cannot be used: {error}") from error

    async def execute(self, sql: str, *values: Any) -> list[Any]:
        return await self.transact(lambda connection: connection.execute(sql, values).fetchall())

    async def change(self, sql: str, *values: Any) -> int:
        """Return the number of rows that a statement changed."""
        return await self.transact(lambda connection: connection.execute(sql, values).rowcount)

    async def close(self) -> None:
        if self._connection:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._connection.close)
        self._thread.shutdown(wait=False)

    def _transact[T](self, work: Callable[[sqlite3.Connection], T]) -> T:
        if self._connection is None:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The default rollback journal stays: homes on a hub are often NFS, where WAL is unsafe.
            connection = sqlite3.connect(self._path, timeout=30)
            connection.create_function("casefold", 1, str.casefold, deterministic=True)
            try:
                migrate(connection)
            except BaseException:
                connection.close()
                raise
            self._connection = connection
        with self._connection:
            return work(self._connection)
