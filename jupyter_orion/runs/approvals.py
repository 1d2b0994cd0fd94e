"""Gets a run its approvals and answers: from a standing grant, from the user, or as a refusal."""

import asyncio
from collections.abc import Callable

from jupyter_orion.errors import Conflict
from jupyter_orion.events import Answer, Question, Result
from jupyter_orion.store.store import Store


class ApprovalManager:
    """The approval policy of one message's runs: what is allowed unasked, what is asked, and what is refused."""

    def __init__(self, store: Store, root: Result, *, interactive: bool, yes: bool) -> None:
        self._store = store
        self._root = root
        self.interactive = interactive
        self.yes = yes
        self._one_at_a_time = asyncio.Lock()
        self._allowed_scopes: set[str] = set()
        self._open: dict[str, asyncio.Future[Answer]] = {}

    async def ask(self, question: Question, show: Callable[[Question | None], None]) -> Answer:
        """Answer from what the user has allowed, or else `show` the question and wait for `answer`."""
        async with self._one_at_a_time:
            return await self._auto_answer(question) or await self._prompt_user(question, show)

    async def _auto_answer(self, question: Question) -> Answer | None:
        """The answer, where nobody has to be asked for it or nobody can be."""
        # `yes` holds for one call, so it does not cover saving an agent, which would stay trusted.
        is_covered = self.yes and question.kind in ("approval", "trust") and question.scope != "person"
        if is_covered or (question.can_stand and await self._is_allowed(question.scope)):
            return Answer(decision="once")
        return None if self.interactive else Answer(decision="deny", text="Nobody is there to ask.")

    async def _prompt_user(self, question: Question, show: Callable[[Question | None], None]) -> Answer:
        self._open[question.id] = asyncio.get_running_loop().create_future()
        show(question)
        try:
            answer = await self._open[question.id]
        finally:
            del self._open[question.id]
            show(None)
        if question.can_stand and answer.decision == "workspace":
            await self._store.permissions.grant(self._root.workspace, scope=question.scope)
        elif question.can_stand and answer.decision == "chat":
            self._allowed_scopes.add(question.scope)
            if self._root.chat_id:
                await self._store.permissions.grant(self._root.workspace, self._root.chat_id, question.scope)
        return answer

    def answer(self, question_id: str, answer: Answer) -> None:
        """Give the user's answer. The id ties it to exactly the code that was shown."""
        waiting = self._open.get(question_id)
        if waiting is None or waiting.done():
            raise Conflict("The run is no longer waiting for that answer.")
        waiting.set_result(answer)

    async def _is_allowed(self, scope: str) -> bool:
        root = self._root
        return scope in self._allowed_scopes or await self._store.permissions.is_granted(
            root.chat_id, root.workspace, scope
        )
