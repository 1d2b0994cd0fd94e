"""Ceilings on what a run may spend, checked before each call."""

from dataclasses import dataclass
from typing import Self

from jupyter_orion.definitions.options import Limits
from jupyter_orion.errors import LimitReached
from jupyter_orion.events import Usage
from jupyter_orion.settings import OrionSettings
from jupyter_orion.store.usage import UsageStore


@dataclass(eq=False)
class _Ceiling:
    name: str
    limit: int
    used: int = 0

    def check(self) -> None:
        if self.used >= self.limit:
            raise LimitReached(f"The limit on {self.name} was reached: {self.limit:,}.", self)


class UsageLimiter:
    """Counts one run's calls and tokens against its ceilings, and against those of every run above it."""

    def __init__(self, settings: OrionSettings, limits: Limits, above: Self | None = None) -> None:
        def ceiling(name: str, by_user: int, by_author: int | None) -> list[_Ceiling]:
            return [_Ceiling(name, by_user if by_author is None else min(by_user, by_author))]

        self._model_calls = ceiling("model-calls", settings.max_model_calls, limits.model_calls)
        self._tool_calls = ceiling("tool-calls", settings.max_tool_calls, limits.tool_calls)
        self._tokens = ceiling("tokens", settings.max_tokens, limits.tokens)
        if above:
            self._model_calls[:0] = above._model_calls
            self._tool_calls[:0] = above._tool_calls
            self._tokens[:0] = above._tokens

    def shares(self, limit: LimitReached) -> bool:
        """Whether a limit that a run below has met is one of this run's too."""
        return limit.ceiling in (*self._model_calls, *self._tool_calls, *self._tokens)

    def take_model_call(self) -> None:
        """Count a call that is about to be made, or raise LimitReached."""
        for ceiling in self._tokens:
            ceiling.check()
        _take(self._model_calls)

    def take_tool_call(self) -> None:
        _take(self._tool_calls)

    def add_tokens(self, usage: Usage) -> None:
        for ceiling in self._tokens:
            ceiling.used += usage.input_tokens + usage.output_tokens


async def check_daily_tokens(settings: OrionSettings, usage: UsageStore) -> None:
    """Raise LimitReached if all runs together have used up today's tokens."""
    if settings.daily_tokens:
        _Ceiling("tokens a day", settings.daily_tokens, await usage.tokens_today()).check()


def _take(ceilings: list[_Ceiling]) -> None:
    for ceiling in ceilings:
        ceiling.check()
    for ceiling in ceilings:
        ceiling.used += 1
