"""Calls, tokens and cost, by day, agent and model."""

import asyncio
import logging
from datetime import date, timedelta

from jupyter_orion.errors import StorageError
from jupyter_orion.events import Usage, UsageRow
from jupyter_orion.store.database import Database

log = logging.getLogger(__name__)

_COUNTS = ("model_calls", "tool_calls", "input_tokens", "output_tokens", "cost", "estimated")
_ADD = """
    INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        model_calls = model_calls + excluded.model_calls,
        tool_calls = tool_calls + excluded.tool_calls,
        input_tokens = input_tokens + excluded.input_tokens,
        output_tokens = output_tokens + excluded.output_tokens,
        cost = coalesce(cost + excluded.cost, cost, excluded.cost),
        estimated = estimated OR excluded.estimated
"""


class UsageBook:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._writes: set[asyncio.Task[None]] = set()

    def add(self, agent: str, model: str, usage: Usage) -> None:
        """Written in the background, so that a model's turn does not wait for the disk."""
        row = (date.today().isoformat(), agent, model, *(getattr(usage, name) for name in _COUNTS))
        write = asyncio.create_task(self._write(row))
        self._writes.add(write)
        write.add_done_callback(self._writes.discard)

    async def settle(self) -> None:
        if self._writes:
            await asyncio.wait(self._writes)

    async def rows(self, days: int) -> list[UsageRow]:
        """Today and the days before it, by the local calendar. Newest first."""
        await self.settle()
        first = date.today() - timedelta(days=min(days, 36_500) - 1)
        sql = (
            f"SELECT day, agent, model, {', '.join(_COUNTS)} FROM usage WHERE day >= ? ORDER BY day DESC, agent, model"
        )
        return [
            UsageRow(day=day, agent=agent, model=model, **dict(zip(_COUNTS, counts, strict=True)))
            for day, agent, model, *counts in await self._database.execute(sql, first.isoformat())
        ]

    async def _write(self, row: tuple[object, ...]) -> None:
        try:
            await self._database.execute(_ADD, *row)
        except StorageError as error:
            log.error("Usage was not recorded. %s", error)
