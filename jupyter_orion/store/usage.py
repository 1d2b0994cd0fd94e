"""Calls, tokens and cost, by day, agent and model."""

from collections import defaultdict
from datetime import date, timedelta

from jupyter_orion.errors import StorageError
from jupyter_orion.events import Usage, UsageRow
from jupyter_orion.store.database import Database
from jupyter_orion.utils.debounce import DebouncedWriter
from jupyter_orion.utils.log import get_logger

_COUNTS = (
    "model_calls",
    "tool_calls",
    "input_tokens",
    "output_tokens",
    "cost",
    "estimated",
    "cached_tokens",
    "cache_saving",
)
_ADD = """
    INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (day, agent, model) DO UPDATE SET
        model_calls = model_calls + excluded.model_calls,
        tool_calls = tool_calls + excluded.tool_calls,
        input_tokens = input_tokens + excluded.input_tokens,
        output_tokens = output_tokens + excluded.output_tokens,
        cost = coalesce(cost + excluded.cost, cost, excluded.cost),
        estimated = estimated OR excluded.estimated,
        cached_tokens = cached_tokens + excluded.cached_tokens,
        cache_saving = cache_saving + excluded.cache_saving
"""


class UsageStore:
    """Adds up usage for each day, agent and model, and writes it to the database in batches."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: dict[tuple[str, str, str], Usage] = defaultdict(Usage)
        self._is_saved = True
        self._debounced = DebouncedWriter(self._save, delay=0.25)

    def add(self, agent: str, model: str, usage: Usage) -> None:
        """Record usage. It is written in the background, so that a model's turn does not wait for the disk."""
        self._unsaved[date.today().isoformat(), agent, model] += usage
        self._is_saved = False
        self._debounced.changed()

    async def flush(self) -> str | None:
        """Save now. If that fails, the usage is kept for the next try, and the cause is returned."""
        try:
            if not self._is_saved:
                await self._debounced.flush()
        except StorageError as error:
            return f"Usage could not be recorded. {error}"
        return None

    async def rows(self, days: int) -> list[UsageRow]:
        """Return the usage of the last `days` local calendar days, including today, newest first."""
        if failure := await self.flush():
            raise StorageError(failure)
        first = date.today() - timedelta(days=min(days, 36_500) - 1)
        sql = (
            f"SELECT day, agent, model, {', '.join(_COUNTS)} FROM usage WHERE day >= ? ORDER BY day DESC, agent, model"
        )
        return [
            UsageRow(day=day, agent=agent, model=model, **dict(zip(_COUNTS, counts, strict=True)))
            for day, agent, model, *counts in await self._database.execute(sql, first.isoformat())
        ]

    async def tokens_today(self) -> int:
        return sum(row.input_tokens + row.output_tokens for row in await self.rows(days=1))

    async def _save(self) -> None:
        unsaved, self._unsaved = self._unsaved, defaultdict(Usage)
        rows = [(*key, *(getattr(usage, name) for name in _COUNTS)) for key, usage in unsaved.items()]
        try:
            await self._database.transact(lambda connection: connection.executemany(_ADD, rows).rowcount)
        except StorageError as error:
            get_logger().error("Usage is not recorded yet. %s", error)
            for key, usage in unsaved.items():
                self._unsaved[key] += usage
            raise
        self._is_saved = not self._unsaved
