"""Runs the examples that agents list."""

import shutil
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from jupyter_orion.agent.summary import LABEL
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.examples import Example, read_example
from jupyter_orion.definitions.reader import read_saved
from jupyter_orion.errors import OrionError, WrongCall
from jupyter_orion.events import BaseSchema, Request, Result
from jupyter_orion.notebook import outputs
from jupyter_orion.orion import Orion
from jupyter_orion.runs.attending import attend
from jupyter_orion.runs.routing import spec_for
from jupyter_orion.runs.spec import RunSpec
from jupyter_orion.utils.text import shorten
from jupyter_orion.workspace import Workspace

TestStatus = Literal["passed", "failed", "skipped"]


class Outcome(BaseSchema):
    agent: str
    example: int | None = None
    """Counted from 1. None for a definition that cannot load."""
    request: str = ""
    outcome: TestStatus
    reason: str = ""
    run_id: str | None = None


@dataclass
class Tester:
    orion: Orion
    names: Sequence[str]
    yes: bool

    async def outcomes(self) -> AsyncIterator[Outcome]:
        """With no names: of the user's own agents, or of the built-ins where those have no examples."""
        catalog = scan(self.orion.workspace)
        agents = [catalog.get(name) for name in self.names]
        for definition in (definition for definition in agents if not definition.options.examples):
            raise WrongCall(f"/{definition.name} lists no examples in metadata.orion.subagent.examples.")
        if not agents:
            tested = [
                definition
                for definition in catalog.agents.values()
                if definition.options.examples and not definition.options.archived
            ]
            agents = [definition for definition in tested if definition.source != "built-in"] or tested
            for problem in (problem for problem in catalog.problems if problem.severity == "error"):
                yield Outcome(agent=problem.name, outcome="failed", reason=problem.message)
        for definition in agents:
            for number, given in enumerate(definition.options.examples, 1):
                outcome = Outcome(agent=definition.name, example=number, outcome="failed")
                try:
                    await self._try(definition, read_example(number, given), outcome)
                except OrionError as error:
                    outcome.reason = str(error)
                yield outcome

    async def _try(self, definition: Definition, example: Example, outcome: Outcome) -> None:
        outcome.request = example.request or " ".join(example.files)
        if example.routes is not None:
            chosen, how = await self.orion.chooser.choose(example.request, self.orion.workspace)
            if (chosen == definition.name) != example.routes:
                outcome.reason = f"It goes to {f'/{chosen}' if chosen else 'no agent'}, by {how}."
                return
        if example.runs and not (self.orion.has_model(definition) or (definition.has_code and definition.run == "all")):
            outcome.outcome, outcome.reason = "skipped", "The run needs a model, and none is connected."
            return
        if example.runs:
            result = await self._run(definition, example)
            outcome.run_id, outcome.reason = result.run_id, _fault(result, example)
        outcome.outcome = "failed" if outcome.reason else "passed"

    async def _run(self, definition: Definition, example: Example) -> Result:
        def assign(request: Request, workspace: Workspace) -> RunSpec:
            return replace(
                spec_for(definition, "picker", request.text, request, workspace), is_one_of_many=not self.names
            )

        folder = self.orion.workspace.new_attachments_folder()
        try:
            for name, text in example.files.items():
                (folder / name).write_text(text, encoding="utf-8")
            attachments = [str(folder / name) for name in example.files]
            request = Request(text=example.request, parameters=example.parameters, attachments=attachments)
            return await attend(
                self.orion, await self.orion.start(request, interactive=False, yes=self.yes, assign=assign)
            )
        finally:
            shutil.rmtree(folder)


def _fault(result: Result, example: Example) -> str:
    if result.status != "done":
        return f"The run ended as {result.status}. {result.error or ''}".strip()
    for text in (text for text in example.expect if text not in result.summary.removesuffix(LABEL)):
        return f"The summary lacks “{text}”. It is: {shorten(result.summary, 300)}"
    notebooks = (
        read_saved(Path(run.workspace, run.notebook)) for run in result.tree() if run.notebook and example.prints
    )
    printed = [outputs.as_text(cell.get("outputs", [])) for notebook in notebooks for cell in notebook["cells"]]
    for text in (text for text in example.prints if not any(text in output for output in printed)):
        return f"No cell printed “{text}”. See {result.notebook}."
    return ""
