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
        self._all_code = False
        self._open: dict[str, asyncio.Future[Answer]] = {}

    async def ask(self, question: Question, show: Callable[[Question | None], None]) -> Answer:
        """Answer from what the user has allowed, or else `show` the question and wait for `answer`."""
        async with self._one_at_a_time:
            return await self._auto_answer(question) or await self._prompt_user(question, show)

    async def _auto_answer(self, question: Question) -> Answer | None:
        """The answer, where nobody has to be asked for it or nobody can be."""
        # `yes` holds for one call, so it does not cover saving an agent, which would stay trusted.
        is_covered = self.yes and question.kind in ("approval", "trust")
        if is_covered or (question.kind == "approval" and await self._allows_code()):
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
        if question.kind == "approval" and answer.decision == "workspace":
            await self._store.permissions.grant(self._root.workspace)
        elif question.kind == "approval" and answer.decision == "chat":
            self._all_code = True
            if self._root.chat_id:
                await self._store.permissions.grant(self._root.workspace, self._root.chat_id)
        return answer

    def answer(self, question_id: str, answer: Answer) -> None:
        """Give the user's answer. The id ties it to exactly the code that was shown."""
        waiting = self._open.get(question_id)
        if waiting is None or waiting.done():
            raise Conflict("The run is no longer waiting for that answer.")
        waiting.set_result(answer)

    async def _allows_code(self) -> bool:
        return self._all_code or await self._store.permissions.is_granted(self._root.chat_id, self._root.workspace)
