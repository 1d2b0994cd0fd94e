"""One agent on many files, each in a run of its own."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from jupyter_orion.agent.spec import RunSpec
from jupyter_orion.definitions.mentions import mentioned_files
from jupyter_orion.errors import OrionError, WrongCall
from jupyter_orion.events import Answer, Question, Request, Result
from jupyter_orion.parameters.written_paths import written_paths
from jupyter_orion.runs.manager import Ask, RunManager
from jupyter_orion.runs.results import new_result
from jupyter_orion.runs.routing import route
from jupyter_orion.workspace import Workspace

_STEM = "{stem}"


@dataclass
class Batch:
    """Runs one request once for each file, as many at a time as there may be kernels."""

    runs: RunManager
    workspace: Workspace
    request: Request
    files: Sequence[str]
    _templated_defaults: dict[str, Any] = field(default_factory=dict)
    _at_work: set[str] = field(default_factory=set)
    _is_stopped: bool = False
    _refusal: str = ""

    async def run(
        self, *, yes: bool, ask: Ask | None = None, on_result: Callable[[str, Result], None] = lambda *_: None
    ) -> list[Result]:
        """A result for each file, in their order. A call that is wrong for all of them raises before any runs."""
        if not self.files:
            return []
        sample = next(filter(self.workspace.find_file, self.files), self.files[0])
        spec = await self._check(sample)
        unset = (one for one in spec.definition.parameters if one.name not in spec.binding.values and not one.computed)
        self._templated_defaults = {one.name: one.default for one in unset if _STEM in str(one.default)}
        spec = await self._check(sample) if self._templated_defaults else spec
        room = asyncio.Semaphore(self.runs.settings.max_kernels)

        async def one(file: str) -> Result:
            async with room:
                result = await self._run(file, spec, yes, ask)
            on_result(file, result)
            return result

        # The agent may write to any file that all the runs are given, so one run shows first whether it does.
        shared = await self._shared_files(spec)
        before = list(map(_version, shared.values()))
        first = [await one(self.files[0])] if shared and len(self.files) > 1 else []
        for (name, path), version in zip(shared.items(), before, strict=True):
            if first and _version(path) != version:
                self._refusal = _one_output(name, path)
        return [*first, *await asyncio.gather(*map(one, self.files[len(first) :]))]

    async def stop(self) -> None:
        self._is_stopped = True
        await asyncio.gather(*map(self.runs.stop, self._at_work))

    async def _run(self, file: str, spec: RunSpec, yes: bool, ask: Ask | None) -> Result:
        unrun = new_result(spec, self.request.text).model_copy(update={"attachments": [file]})
        if self._is_stopped:
            return unrun.model_copy(update={"status": "stopped", "error": "The batch was stopped before this file."})
        if self._refusal:
            return unrun.model_copy(update={"status": "failed", "error": self._refusal})
        try:
            started = await self.runs.start(
                await route(self._request_for(file), self.workspace, self.runs), interactive=bool(ask), yes=yes
            )
        except OrionError as error:
            return unrun.model_copy(update={"status": "failed", "error": str(error)})
        self._at_work.add(started.run_id)
        if self._is_stopped:
            await self.runs.stop(started.run_id)

        def ask_about_file(question: Question) -> Awaitable[Answer]:
            assert ask is not None
            return ask(question.model_copy(update={"text": f"For {file}: {question.text}"}))

        result = await self.runs.wait(started, ask_about_file if ask else None)
        self._at_work.remove(started.run_id)
        return result

    def _request_for(self, file: str) -> Request:
        stem = Path(file).stem
        changes = {
            "attachments": [file, *self.request.attachments],
            "text": re.sub(
                r"(\w=)([^\s\"']*\{stem}\S*)", lambda m: f'{m[1]}"{m[2]}"' if " " in stem else m[0], self.request.text
            ).replace(_STEM, stem),
            "parameters": {
                name: str(value).replace(_STEM, stem)
                if _STEM in str(value) and isinstance(value, str | PurePath)
                else value
                for name, value in (self._templated_defaults | self.request.parameters).items()
            },
        }
        return self.request.model_copy(update=changes)

    async def _shared_files(self, spec: RunSpec) -> dict[str, Path]:
        """The files that all runs share, by parameter or by path. Raises WrongCall if one is an output parameter."""
        given = spec.binding.values
        is_templated = _STEM in f"{self.request.text}{self.request.parameters}{self._templated_defaults}"
        stems = [Path(file).stem for file in self.files]
        if is_templated and len(set(stems)) < len(stems):
            raise WrongCall(
                f"Several files are called {max(stems, key=stems.count)}, so {_STEM} would not tell them apart."
            )
        last = next(filter(self.workspace.find_file, reversed(self.files)), self.files[-1])
        other = (await self._check(last)).binding.values if len(stems) > 1 else given
        shared = {}
        for parameter in spec.definition.parameters:
            value = given.get(parameter.name, None if parameter.computed else parameter.default)
            is_own = value == spec.binding.attachments[0] or given.get(parameter.name) != other.get(parameter.name)
            if isinstance(value, str) and re.fullmatch(r".*\w\.[A-Za-z]\w{0,7}", value) and not is_own:
                shared[parameter.name] = path = self.workspace.root / value
                if parameter.is_output and len(self.files) > 1:
                    raise WrongCall(_one_output(parameter.name, path))
        written = written_paths(spec.definition.cells, given) & written_paths(spec.definition.cells, other)
        return {path: self.workspace.root / path for path in sorted(written)} | shared

    async def _check(self, file: str) -> RunSpec:
        """The spec of one file's run. Raises WrongCall if the agent would not read the file."""
        spec = await route(self._request_for(file), self.workspace, self.runs)
        inputs = [parameter.name for parameter in spec.definition.parameters if parameter.is_input_path]
        # A file that the message mentions comes before the attachments.
        taken = len(mentioned_files(self.request.text, self.workspace))
        if inputs and (taken >= len(inputs) or spec.binding.attachments[0] not in spec.binding.values.values()):
            raise WrongCall(f"The files would go unread, as the call already gives {' and '.join(inputs)} a value.")
        if not inputs and not self.runs.models.choose(spec.definition.model).endpoint:
            raise WrongCall(
                f"/{spec.definition.name} has no input path for the files. Give it a parameter called path."
            )
        return spec


def _version(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError, ValueError:
        return None


def _one_output(name: str, path: Path) -> str:
    example = path.with_stem(f"{path.stem}-{_STEM}").name
    advice = f"as in {name}={example}" if name.isidentifier() else f"through a parameter with {_STEM} in its value"
    return f"Each run would overwrite the same {name}. Put the input file's name in it, {advice}"
