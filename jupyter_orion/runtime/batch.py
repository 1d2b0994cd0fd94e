"""One agent on many files, each in a run of its own."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from jupyter_orion.definitions.mentions import mentioned_files
from jupyter_orion.errors import OrionError, WrongCall
from jupyter_orion.events import Answer, Question, Request, Result
from jupyter_orion.runtime.attending import Ask, attend
from jupyter_orion.runtime.job import Job
from jupyter_orion.runtime.routing import route
from jupyter_orion.runtime.run import new_result

if TYPE_CHECKING:
    from jupyter_orion.runtime.orion import Orion


@dataclass
class Batch:
    orion: "Orion"
    request: Request
    files: Sequence[str]
    _at_work: set[str] = field(default_factory=set)
    _is_stopped: bool = False

    async def run(
        self, *, yes: bool, ask: Ask | None = None, on_result: Callable[[str, Result], None] = lambda *_: None
    ) -> list[Result]:
        """A result for each file, in their order. A call that is wrong for all of them raises before any runs."""
        if not self.files:
            return []
        job = self._check(next(filter(self.orion.workspace.find_file, self.files), self.files[0]))
        room = asyncio.Semaphore(self.orion.settings.max_kernels)

        async def one(file: str) -> Result:
            async with room:
                result = await self._run(file, job, yes, ask)
            on_result(file, result)
            return result

        return await asyncio.gather(*map(one, self.files))

    async def stop(self) -> None:
        self._is_stopped = True
        await asyncio.gather(*map(self.orion.stop, self._at_work))

    async def _run(self, file: str, job: Job, yes: bool, ask: Ask | None) -> Result:
        unrun = new_result(job, self.request.text, self.orion.workspace, None).model_copy(
            update={"attachments": [file]}
        )
        if self._is_stopped:
            return unrun.model_copy(update={"status": "stopped", "error": "The batch was stopped before this file."})
        try:
            started = await self.orion.start(self._request_for(file), attended=bool(ask), yes=yes)
        except OrionError as error:
            return unrun.model_copy(update={"status": "failed", "error": str(error)})
        self._at_work.add(started.run_id)
        if self._is_stopped:
            await self.orion.stop(started.run_id)

        def ask_about_file(question: Question) -> Awaitable[Answer]:
            assert ask is not None
            return ask(question.model_copy(update={"text": f"For {file}: {question.text}"}))

        result = await attend(self.orion, started, ask_about_file if ask else None)
        self._at_work.remove(started.run_id)
        return result

    def _request_for(self, file: str) -> Request:
        return self.request.model_copy(update={"attachments": [file, *self.request.attachments]})

    def _check(self, file: str) -> Job:
        job = route(self._request_for(file), self.orion.workspace, use_router=False)
        inputs = [parameter.name for parameter in job.agent.parameters if parameter.is_input_path]
        # A file that the message mentions comes before the attachments.
        taken = len(mentioned_files(self.request.text, self.orion.workspace))
        if inputs and (taken >= len(inputs) or job.binding.attachments[0] not in job.binding.values.values()):
            raise WrongCall(f"The files would go unread, as the call already gives {' and '.join(inputs)} a value.")
        if not inputs and not self.orion.has_model(job.agent):
            raise WrongCall(f"/{job.agent.name} has no input path for the files. Give it a parameter called path.")
        return job
