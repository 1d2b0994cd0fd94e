"""Saves and loads chats, runs and conversations."""

import os
import sqlite3
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from jupyter_orion.errors import NotFound
from jupyter_orion.events import CellChanged, Chat, Result, RunChanged, root_id
from jupyter_orion.store.database import Database
from jupyter_orion.store.folders import FolderLocator, folder_id
from jupyter_orion.store.kernels import KernelChoices
from jupyter_orion.store.locks import ProcessLocks
from jupyter_orion.store.permissions import Permissions
from jupyter_orion.store.search import HOLDS_EVERY_WORD, run_holds, search_words
from jupyter_orion.store.usage import UsageStore
from jupyter_orion.utils.text import redact, shorten
from jupyter_orion.workspace import find_run_notebook

_LONGEST_TITLE = 80
_CHATS = "SELECT id, title, workspace, updated, folder FROM chats"
# A run keeps the folder that it started in, even if that is renamed meanwhile.
_SAVE_RUN = """INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)
               ON CONFLICT (id) DO UPDATE SET owner = excluded.owner, seq = excluded.seq, result = excluded.result"""


class Store:
    """The persistent record of chats, runs, permissions and usage. Several processes can share it."""

    def __init__(self, folder: Path, secrets: Sequence[str] = ()) -> None:
        """Use the store in `folder`. `secrets` are redacted from chat titles; callers redact everything else."""
        self.folders = FolderLocator()
        self._secrets = secrets
        self._database = Database(folder)
        self._locks = ProcessLocks(folder)
        self.permissions = Permissions(self._database)
        self.kernels = KernelChoices(self._database)
        self.usage = UsageStore(self._database)

    async def aclose(self) -> None:
        await self.usage.flush()
        await self._database.close()
        self._locks.release()

    async def save_run(self, state: RunChanged, cells: Mapping[str, CellChanged]) -> None:
        run = state.run

        def save(connection: sqlite3.Connection) -> None:
            started = run.started.isoformat()
            row = (
                run.run_id,
                run.chat_id,
                run.workspace,
                started,
                self._locks.claim(),
                state.seq,
                run.model_dump_json(),
                self.folders.see(run.workspace),
            )
            connection.execute(_SAVE_RUN, row)
            rows = [(run.run_id, key, event.seq, event.model_dump_json()) for key, event in cells.items()]
            connection.executemany("REPLACE INTO cells VALUES (?, ?, ?, ?)", rows)

        await self._database.transact(save)

    async def run(self, run_id: str) -> RunChanged:
        """Return the saved state of the root run that `run_id` belongs to, including its delegated runs."""
        for state in await self._runs("id = ?", root_id(run_id)):
            return state
        raise NotFound(f"There is no run {run_id}.")

    async def runs_in_chat(self, chat_id: str, limit: int = -1, before: str | None = None) -> list[Result]:
        """Return a chat's latest `limit` runs, oldest first. With `before`, only runs that started before that run."""
        clause = """chat_id = ? AND started < coalesce((SELECT started FROM runs WHERE id = ?), 'z')
                    ORDER BY started DESC LIMIT ?"""
        return [state.run for state in reversed(await self._runs(clause, chat_id, before, limit))]

    async def runs_in_workspace(self, workspace: Path, limit: int) -> list[Result]:
        """Return the workspace's latest `limit` runs, newest first."""
        await self._database.transact(lambda connection: _adopt_restored_runs(connection, workspace))
        identity = await self._see(workspace)
        found = await self._runs("folder = ? ORDER BY started DESC LIMIT ?", identity, limit)
        return [state.run for state in found]

    async def runs_of_agent(
        self, workspace: Path, agent: str, limit: int, before: datetime | None = None
    ) -> list[Result]:
        """Return an agent's latest runs in the workspace, newest first. Delegated runs count, and follow-ups do not."""
        clause = "folder = ? AND instr(result, ?) AND started < ? ORDER BY started DESC LIMIT ?"
        values = await self._see(workspace), f'"agent":"{agent}"', before.isoformat() if before else "z", limit
        runs = (run for state in await self._runs(clause, *values) for run in reversed([*state.run.tree()]))
        return [run for run in runs if run.agent == agent and not run.follows][:limit]

    async def workspace_now(self, recorded: Path) -> Path:
        """Return the current path of a workspace that had runs at `recorded`, and may have been renamed since."""

        def find(connection: sqlite3.Connection) -> Path:
            row = connection.execute("SELECT folder FROM runs WHERE workspace = ? LIMIT 1", [str(recorded)]).fetchone()
            return Path(self.folders.locate(row[0], str(recorded))) if row else recorded

        return recorded if recorded.is_dir() else await self._database.transact(find)

    async def cells(self, run_id: str, after: int, until: int) -> list[CellChanged]:
        rows = await self._database.execute(
            "SELECT event FROM cells WHERE run_id = ? AND seq > ? AND seq < ? ORDER BY seq",
            run_id,
            after,
            until,
        )
        return [CellChanged.model_validate_json(event) for (event,) in rows]

    async def save_chat(self, chat: Chat) -> None:
        chat.title = shorten(redact(chat.title, self._secrets), _LONGEST_TITLE)
        row = (chat.id, chat.title, chat.workspace, chat.updated.isoformat(), await self._see(Path(chat.workspace)))
        await self._database.execute("REPLACE INTO chats VALUES (?, ?, ?, ?, ?)", *row)

    async def chat(self, chat_id: str) -> Chat:
        def read(connection: sqlite3.Connection) -> Chat:
            for row in connection.execute(f"{_CHATS} WHERE id = ?", [chat_id]):
                return Chat(id=row[0], title=row[1], workspace=self.folders.locate(row[4], row[2]), updated=row[3])
            raise NotFound(f"There is no chat {chat_id}. It may have been deleted.")

        return await self._database.transact(read)

    async def chats(self, under: Path, limit: int, search: str = "") -> list[Chat]:
        """The latest chats that have a run and every word of `search`, of workspaces at or below a folder."""
        sql = f"""{_CHATS} WHERE place_of(folder, workspace) NOT NULL
                  AND EXISTS (SELECT 1 FROM runs WHERE chat_id = chats.id) AND {HOLDS_EVERY_WORD}
                  ORDER BY updated DESC LIMIT ?2"""

        @cache
        def place_of(identity: str, recorded: str) -> str | None:
            place = self.folders.locate(identity, recorded, may_search=False)
            return next((path for path in (place, os.path.realpath(place)) if Path(path).is_relative_to(under)), None)

        def read(connection: sqlite3.Connection) -> list[Chat]:
            self.folders.see(under)
            connection.create_function("place_of", 2, place_of)
            connection.create_function("run_holds", 2, run_holds)
            rows = connection.execute(sql, [search_words(search), limit]).fetchall()
            return [Chat(id=r[0], title=r[1], workspace=place_of(r[4], r[2]) or r[2], updated=r[3]) for r in rows]

        return await self._database.transact(read)

    async def delete_chat(self, chat_id: str) -> None:
        def delete(connection: sqlite3.Connection) -> None:
            run_ids = [row[0] for row in connection.execute("SELECT id FROM runs WHERE chat_id = ?", [chat_id])]
            _delete_runs(connection, run_ids)
            _delete_chats(connection, [chat_id])

        await self._database.transact(delete)

    async def runs_split_at(self, workspace: Path, cutoff: datetime) -> tuple[list[Result], list[Result]]:
        """Split the workspace's runs into old ones and ones to keep, each oldest first.

        A run is old if it ended by `cutoff` and no follow-up links it to a run that is kept.
        """
        runs = (await self.runs_in_workspace(workspace, -1))[::-1]
        kept = {run.run_id for run in runs if run.live or (run.ended or run.started) > cutoff}
        links = [(root.run_id, root_id(run.follows)) for root in runs for run in root.tree() if run.follows]
        while linked := {one for pair in links if kept.intersection(pair) for one in pair} - kept:
            kept |= linked
        return [run for run in runs if run.run_id not in kept], [run for run in runs if run.run_id in kept]

    async def forget_runs(self, run_ids: Sequence[str]) -> None:
        """Delete runs, and any chats that are left empty. Usage records are kept."""

        def delete(connection: sqlite3.Connection) -> None:
            has_runs = "SELECT 1 FROM runs WHERE chat_id = ? LIMIT 1"
            chats = _delete_runs(connection, run_ids)
            _delete_chats(connection, [chat for chat in chats if not connection.execute(has_runs, [chat]).fetchone()])

        if run_ids:
            await self._database.transact(delete)
            await self._database.execute("VACUUM")

    async def rename_agent(self, old_name: str, old_path: Path, name: str, path: Path) -> None:
        """Point a renamed agent's finished runs at it, so that follow-ups and Apply to definition still work."""
        rows = []
        for state in await self._runs("instr(result, ?)", f'"agent":"{old_name}"'):
            own = [
                run for run in state.run.tree() if os.path.realpath(run.definition or "") == os.path.realpath(old_path)
            ]
            for run in own:
                run.agent, run.definition = name, str(path)
            if own and not state.run.live:
                rows.append((state.run.model_dump_json(), state.run.run_id))
        sql = "UPDATE runs SET result = ? WHERE id = ?"
        await self._database.transact(lambda connection: connection.executemany(sql, rows).rowcount)

    async def conversation(self, conversation_id: str) -> tuple[str, str]:
        """The latest run of a conversation with one agent, and its messages as JSON."""
        rows = await self._database.execute("SELECT latest_run, messages FROM threads WHERE id = ?", conversation_id)
        return (rows[0][0], rows[0][1]) if rows else (conversation_id, "[]")

    async def continue_conversation(self, conversation_id: str, after: str, run_id: str) -> bool:
        """Make `run_id` the latest run, unless another has followed `after` meanwhile."""
        sql = """INSERT INTO threads VALUES (?, ?, '[]')
                 ON CONFLICT (id) DO UPDATE SET latest_run = excluded.latest_run WHERE latest_run = ?"""
        return bool(await self._database.change(sql, conversation_id, run_id, after))

    async def save_conversation(self, conversation_id: str, run_id: str, messages: str) -> None:
        await self._database.execute("REPLACE INTO threads VALUES (?, ?, ?)", conversation_id, run_id, messages)

    async def _see(self, workspace: Path) -> str:
        return await self._database.transact(lambda _: self.folders.see(workspace))

    async def _runs(self, clause: str, *values: Any) -> list[RunChanged]:
        def read(connection: sqlite3.Connection) -> list[RunChanged]:
            rows = connection.execute(f"SELECT folder, owner, seq, result FROM runs WHERE {clause}", values).fetchall()
            states, locate = [self._mark_interrupted(connection, *row[1:]) for row in rows], cache(self.folders.locate)
            for row, state in zip(rows, states, strict=True):
                state.run.move_to(locate(row[0], state.run.workspace))
            return states

        return await self._database.transact(read)

    def _mark_interrupted(self, connection: sqlite3.Connection, owner: str, seq: int, saved: str) -> RunChanged:
        run = Result.model_validate_json(saved)
        if run.live and not self._locks.is_alive(owner):
            # The owner may have finished the run, and left, since the row was read.
            seq, saved = connection.execute("SELECT seq, result FROM runs WHERE id = ?", [run.run_id]).fetchone()
            run = Result.model_validate_json(saved)
            for unfinished in (node for node in run.tree() if node.live):
                unfinished.status, unfinished.question, unfinished.step = "interrupted", None, ""
                unfinished.error = "The process that ran this ended first. The cells that ran are in the notebook."
                unfinished.notebook = unfinished.notebook or find_run_notebook(unfinished)
        return RunChanged(seq=seq, run=run)


def _adopt_restored_runs(connection: sqlite3.Connection, workspace: Path) -> None:
    """Reassign runs to a workspace that was restored from a backup.

    The restored folder has a new id, so it is recognised by the run notebooks in it.
    """
    identity = folder_id(workspace)
    others = """SELECT folder FROM runs WHERE workspace = ?1 AND folder < ?2
                UNION SELECT folder FROM runs WHERE workspace = ?1 AND folder > ?2"""
    latest = """SELECT json_extract(result, '$.notebook') AS notebook FROM runs
                WHERE folder = ? AND notebook NOT NULL ORDER BY started DESC LIMIT 1"""
    for (other,) in connection.execute(others, [str(workspace), identity]).fetchall():
        if any((workspace / notebook).is_file() for (notebook,) in connection.execute(latest, [other]).fetchall()):
            connection.execute("UPDATE runs SET folder = ? WHERE folder = ?", [identity, other])


def _delete_runs(connection: sqlite3.Connection, run_ids: Sequence[str]) -> set[str]:
    """Delete runs with their cells and conversations, and return the ids of the chats that they were in."""
    rows = [(run_id,) for run_id in run_ids]
    connection.executemany("DELETE FROM cells WHERE run_id = ?", rows)
    connection.executemany("DELETE FROM threads WHERE id >= ?1 AND id < ?1 || '.'", rows)
    sql = "SELECT chat_id FROM runs WHERE id = ?"
    chats = {chat for row in rows for (chat,) in connection.execute(sql, row).fetchall() if chat}
    connection.executemany("DELETE FROM runs WHERE id = ?", rows)
    return chats


def _delete_chats(connection: sqlite3.Connection, chat_ids: Sequence[str]) -> None:
    rows = [(chat_id,) for chat_id in chat_ids]
    connection.executemany("DELETE FROM approvals WHERE chat_id = ?", rows)
    connection.executemany("DELETE FROM chats WHERE id = ?", rows)
