"""Ceilings on what a run may spend, checked before each call."""

from dataclasses import dataclass
from typing import Protocol, Self

from jupyter_orion.definitions.options import Limits
from jupyter_orion.errors import LimitReached
from jupyter_orion.events import Usage
from jupyter_orion.settings import OrionSettings


@dataclass(eq=False)
class _Ceiling:
    name: str
    limit: int
    used: int = 0

    def check(self) -> None:
        if self.used >= self.limit:
            raise LimitReached(f"The limit on {self.name} was reached: {self.limit:,}.", self)


class Ledger(Protocol):
    """Where one run's spending is written down."""

    def spent(self, usage: Usage, model: str | None = None) -> None: ...
    async def tokens_today(self) -> int: ...


class UsageLimiter:
    """What is spent here counts against every budget above it too."""

    def __init__(self, settings: OrionSettings, limits: Limits, ledger: Ledger, above: Self | None = None) -> None:
        def ceiling(name: str, by_user: int, by_author: int | None) -> list[_Ceiling]:
            return [_Ceiling(name, by_user if by_author is None else min(by_user, by_author))]

        self._ledger = ledger
        self._daily_tokens = settings.daily_tokens
        self._model_calls = ceiling("model-calls", settings.max_model_calls, limits.model_calls)
        self._tool_calls = ceiling("tool-calls", settings.max_tool_calls, limits.tool_calls)
        self._tokens = ceiling("tokens", settings.max_tokens, limits.tokens)
        if above:
            self._model_calls[:0] = above._model_calls
            self._tool_calls[:0] = above._tool_calls
            self._tokens[:0] = above._tokens

    def shares(self, limit: LimitReached) -> bool:
        """Whether a limit that a run below has met is this budget's too."""
        return limit.ceiling in (*self._model_calls, *self._tool_calls, *self._tokens)

    async def take_model_call(self) -> None:
        if self._daily_tokens:
            _Ceiling("tokens a day", self._daily_tokens, await self._ledger.tokens_today()).check()
        for ceiling in self._tokens:
            ceiling.check()
        _take(self._model_calls)

    def take_tool_call(self) -> None:
        _take(self._tool_calls)
        self._ledger.spent(Usage(tool_calls=1))

    def spend(self, usage: Usage, model: str) -> None:
        for ceiling in self._tokens:
            ceiling.used += usage.input_tokens + usage.output_tokens
        self._ledger.spent(usage, model)


def _take(ceilings: list[_Ceiling]) -> None:
    for ceiling in ceilings:
        ceiling.check()
    for ceiling in ceilings:
        ceiling.used += 1
