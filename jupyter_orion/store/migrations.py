"""The schema. A released migration is never edited: add the next one."""

import sqlite3
from functools import cache

from jupyter_orion.errors import StorageError
from jupyter_orion.store.folders import definition_id, folder_id

MIGRATIONS = (
    """
    CREATE TABLE chats (id TEXT PRIMARY KEY, title TEXT NOT NULL, workspace TEXT NOT NULL, updated TEXT NOT NULL);
    CREATE INDEX chats_by_age ON chats (updated);
    CREATE TABLE runs (
        id TEXT PRIMARY KEY, chat_id TEXT, workspace TEXT NOT NULL, started TEXT NOT NULL,
        owner TEXT NOT NULL, seq INTEGER NOT NULL, result TEXT NOT NULL
    );
    CREATE INDEX runs_by_chat ON runs (chat_id, started);
    CREATE INDEX runs_by_workspace ON runs (workspace, started);
    CREATE TABLE cells (
        run_id TEXT NOT NULL, key TEXT NOT NULL, seq INTEGER NOT NULL, event TEXT NOT NULL, PRIMARY KEY (run_id, key)
    );
    CREATE TABLE grants (scope TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (scope, key));
    CREATE TABLE trust (path TEXT PRIMARY KEY, fingerprint TEXT NOT NULL);
    CREATE TABLE threads (id TEXT PRIMARY KEY, latest_run TEXT NOT NULL, messages TEXT NOT NULL);
    CREATE TABLE usage (
        day TEXT NOT NULL, agent TEXT NOT NULL, model TEXT NOT NULL, model_calls INTEGER NOT NULL,
        tool_calls INTEGER NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
        cost REAL, estimated INTEGER NOT NULL, PRIMARY KEY (day, agent, model)
    )
    """,
    # Workspaces are identified by folder id. Their paths are kept as the place to look first.
    """
    ALTER TABLE chats ADD COLUMN folder TEXT NOT NULL DEFAULT '';
    UPDATE chats SET folder = folder_id(workspace);
    ALTER TABLE runs ADD COLUMN folder TEXT NOT NULL DEFAULT '';
    UPDATE runs SET folder = folder_id(workspace);
    DROP INDEX runs_by_workspace;
    CREATE INDEX runs_by_workspace ON runs (workspace, folder);
    CREATE INDEX runs_by_folder ON runs (folder, started);
    CREATE TABLE approvals (folder TEXT NOT NULL, chat_id TEXT NOT NULL, PRIMARY KEY (folder, chat_id));
    REPLACE INTO approvals SELECT folder_id(key), '' FROM grants WHERE scope = 'workspace';
    REPLACE INTO approvals SELECT folder, id FROM grants JOIN chats ON scope = 'chat' AND key = id;
    DROP TABLE grants;
    ALTER TABLE trust RENAME COLUMN path TO definition;
    UPDATE OR REPLACE trust SET definition = definition_id(definition)
    """,
    # A workspace has a kernel, and a standing approval covers one kind of action.
    """
    CREATE TABLE workspace_kernels (folder TEXT PRIMARY KEY, kernel TEXT NOT NULL);
    CREATE TABLE environments (
        folder TEXT NOT NULL, environment TEXT NOT NULL, is_accepted INTEGER NOT NULL, PRIMARY KEY (folder, environment)
    );
    CREATE TABLE grants (
        folder TEXT NOT NULL, chat_id TEXT NOT NULL, scope TEXT NOT NULL, PRIMARY KEY (folder, chat_id, scope)
    );
    INSERT INTO grants SELECT folder, chat_id, 'code' FROM approvals;
    DROP TABLE approvals;
    ALTER TABLE grants RENAME TO approvals
    """,
    """
    ALTER TABLE usage ADD COLUMN cached_tokens INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE usage ADD COLUMN cache_saving REAL NOT NULL DEFAULT 0
    """,
)


def migrate(connection: sqlite3.Connection) -> None:
    if _version(connection) == len(MIGRATIONS):
        return
    connection.create_function("folder_id", 1, cache(folder_id))
    connection.create_function("definition_id", 1, definition_id)
    with connection:
        # Another process may be migrating too, so the version is read again under the write lock.
        connection.execute("BEGIN IMMEDIATE")
        for migration in MIGRATIONS[_version(connection) :]:
            for statement in migration.split(";"):
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _version(connection: sqlite3.Connection) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise StorageError(f"The store has format {version}, from a newer jupyter_orion. Upgrade to open it.")
    return version
