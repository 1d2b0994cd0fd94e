"""Stays with a run until it ends, for an interface that has one call to answer."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from jupyter_orion.errors import Conflict
from jupyter_orion.events import Answer, Event, Question, Result, RunChanged

if TYPE_CHECKING:
    from jupyter_orion.orion import Orion

Ask = Callable[[Question], Awaitable[Answer]]


async def attend(
    orion: "Orion", started: Result, ask: Ask | None = None, on_event: Callable[[Event], None] = lambda event: None
) -> Result:
    """Cancelling this stops the run. A question is withdrawn if the run moves on without its answer."""
    run_id, question_id = started.run_id, None
    asking: asyncio.Task[None] | None = None

    async def answer(question: Question, ask: Ask) -> None:
        try:
            given = await ask(question)
        except Exception as error:
            given = Answer(decision="deny", text=f"The user could not be asked: {error}")
        with suppress(Conflict):
            await orion.answer(run_id, question.id, given)

    try:
        async for event in orion.watch(run_id):
            on_event(event)
            if (
                isinstance(event, RunChanged)
                and (question := event.run.question and event.run.question.id) != question_id
            ):
                if asking:
                    asking.cancel()
                question_id = question
                asking = asyncio.create_task(answer(event.run.question, ask)) if event.run.question and ask else None
    except asyncio.CancelledError:
        await asyncio.shield(orion.stop(run_id))
        raise
    finally:
        if asking:
            asking.cancel()
    return await orion.result(run_id)
