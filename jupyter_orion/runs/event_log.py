"""The one stream of a run's events: numbered, resumable and saved."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from jupyter_orion.events import CellChanged, Event, EventPage, Result, RunChanged, TextAdded
from jupyter_orion.store.store import Store
from jupyter_orion.utils.debounce import DebouncedWriter
from jupyter_orion.utils.redaction import redacted


class EventLog:
    """The events of one message's runs, for clients to read and for the store.

    An event about a run or a cell replaces the one before it, so the log stays as small as the state.
    """

    def __init__(self, store: Store, root: Result, secrets: Sequence[str]) -> None:
        self._secrets = secrets
        self._store = store
        self._root = root
        self._seq = 0
        self._events: dict[str, Event] = {}
        self._drafts: dict[str, list[str]] = {}
        self._unsaved: dict[str, CellChanged] = {}
        self._changed = asyncio.Event()
        self._debounced = DebouncedWriter(self._save, delay=0.25)
        self._to_save = self._state = RunChanged(run=root)

    @property
    def result(self) -> Result:
        return self._state.run

    def run_changed(self) -> None:
        self._to_save = self._state = self._snapshot()
        self._publish("run", self._state)
        self._debounced.changed()

    def cell_changed(self, event: CellChanged) -> None:
        key, event = f"{event.run_id}/{event.cell.id}", redacted(event, self._secrets)
        self._publish(key, event)
        self._unsaved[key] = event
        self._debounced.changed()

    def text_added(self, event: TextAdded) -> None:
        if not event.text:
            for key in self._drafts.pop(event.run_id, []):
                del self._events[key]
        key = f"text/{self._seq}"
        self._drafts.setdefault(event.run_id, []).append(key)
        self._publish(key, event)

    async def flush(self) -> None:
        await self._debounced.flush()

    async def close(self) -> bool:
        """Store the final status, and only then publish it. Returns whether it could be stored."""
        is_stored = True
        self._to_save = final = self._snapshot()
        try:
            await self.flush()
        except Exception as error:
            is_stored = False
            final.run.notices.append(f"This run is missing from the history. {error}")
        self._state = final
        self._publish("run", final)
        return is_stored

    async def read(self, after: int, wait: float) -> EventPage:
        if after >= self._seq and self.result.live:
            await self.wait_for_change(wait)
        newest_first = takewhile(lambda event: event.seq > after, reversed(self._events.values()))
        return EventPage(events=[*newest_first][::-1], live=self.result.live)

    async def wait_for_change(self, wait: float | None) -> None:
        with suppress(TimeoutError):
            # Not `wait_for`, which loses a cancellation that comes together with the change.
            async with asyncio.timeout(wait):
                await self._changed.wait()

    def _snapshot(self) -> RunChanged:
        return RunChanged(seq=self._seq + 1, run=redacted(self._root.snapshot(), self._secrets))

    def _publish(self, key: str, event: Event) -> None:
        event.seq = self._seq = self._seq + 1
        self._events.pop(key, None)
        self._events[key] = event
        self._changed.set()
        self._changed = asyncio.Event()

    async def _save(self) -> None:
        cells = dict(self._unsaved)
        await self._store.save_run(self._to_save, cells)
        self._unsaved = {key: event for key, event in self._unsaved.items() if cells.get(key) is not event}
