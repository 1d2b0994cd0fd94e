"""Runs the examples that agents list."""

import math
import shutil
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.examples import Example, read_example
from jupyter_orion.definitions.reader import read_saved
from jupyter_orion.definitions.search import rank
from jupyter_orion.definitions.step_faults import no_such_output
from jupyter_orion.errors import ModelError, OrionError, WrongCall
from jupyter_orion.events import BaseSchema, Request, Result
from jupyter_orion.notebook import outputs
from jupyter_orion.notebook.summary import LABEL
from jupyter_orion.runs.manager import RunManager
from jupyter_orion.runs.router import choose_agent, routable, router_endpoint
from jupyter_orion.runs.routing import checked, spec_for
from jupyter_orion.utils.text import shorten
from jupyter_orion.workspace import Workspace

TestStatus = Literal["passed", "failed", "skipped"]


class Outcome(BaseSchema):
    """How one example went."""

    agent: str
    example: int | None = None
    """Counted from 1. None for a definition that cannot load."""
    request: str = ""
    outcome: TestStatus
    reason: str = ""
    run_id: str | None = None


@dataclass
class ExampleRunner:
    """Tries the examples of the agents in `names`, or of all the user's agents."""

    runs: RunManager
    workspace: Workspace
    names: Sequence[str]
    yes: bool

    async def outcomes(self) -> AsyncIterator[Outcome]:
        """Try each example. With no names, those of the user's own agents, or of the built-ins if they have none."""
        catalog = scan(self.workspace)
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
            chosen, how = await self._routed_to(example.request)
            if (chosen == definition.name) != example.routes:
                outcome.reason = f"It goes to {f'/{chosen}' if chosen else 'no agent'}, by {how}."
                return
        has_model = self.runs.models.choose(definition.model).endpoint is not None
        if example.runs and not (has_model or definition.runs_without_model):
            outcome.outcome, outcome.reason = "skipped", "The run needs a model, and none is connected."
            return
        if example.runs:
            result = await self._run(definition, example)
            outcome.run_id, outcome.reason = result.run_id, _fault(result, example)
        outcome.outcome = "failed" if outcome.reason else "passed"

    async def _routed_to(self, text: str) -> tuple[str | None, str]:
        """The agent that a plain message would reach, and what chose it. With no model, the best match stands in."""
        catalog = scan(self.workspace)
        choice = await choose_agent(text, catalog, self.runs, use_router=True)
        for failure in choice.notices:
            raise ModelError(failure)
        if choice.route == "parent":
            return next((definition.name for definition in rank(routable(catalog), text)), None), "the ranking"
        how = "a keyword" if choice.route == "keyword" else router_endpoint(self.runs).name
        return choice.definition.name if choice.definition else None, how

    async def _run(self, definition: Definition, example: Example) -> Result:
        folder = self.workspace.new_attachments_folder()
        try:
            for name, text in example.files.items():
                (folder / name).write_text(text, encoding="utf-8")
            attachments = [str(folder / name) for name in example.files]
            request = Request(text=example.request, parameters=example.parameters, attachments=attachments)
            request = checked(request, self.workspace, self.runs)
            spec = spec_for(
                definition, "picker", request.text, request, self.workspace, "person" if self.names else "script"
            )
            return await self.runs.wait(await self.runs.start(spec, interactive=False, yes=self.yes))
        finally:
            shutil.rmtree(folder)


def _fault(result: Result, example: Example) -> str:
    if result.status != "done":
        return f"The run ended as {result.status}. {result.error or ''}".strip()
    for text in (text for text in example.expect if text not in result.summary.removesuffix(LABEL)):
        return f"The summary lacks “{text}”. It is: {shorten(result.summary, 300)}"
    for name, expected in example.outputs.items():
        if name not in result.outputs:
            return no_such_output(result.agent, name, list(result.outputs))
        if not _is_equal(result.outputs[name], expected):
            return (
                f"The output {name} is {shorten(repr(result.outputs[name]), 300)}, not {shorten(repr(expected), 300)}."
            )
    notebooks = (
        read_saved(Path(run.workspace, run.notebook)) for run in result.tree() if run.notebook and example.prints
    )
    printed = [outputs.as_text(cell.get("outputs", [])) for notebook in notebooks for cell in notebook["cells"]]
    for text in (text for text in example.prints if not any(text in output for output in printed)):
        return f"No cell printed “{text}”. See {result.notebook}."
    return ""


def _is_equal(value: Any, expected: Any) -> bool:
    """Whether two JSON values are the same. Numbers may differ by a float's rounding."""
    if isinstance(value, dict) and isinstance(expected, dict):
        return value.keys() == expected.keys() and all(_is_equal(value[key], expected[key]) for key in value)
    if isinstance(value, list) and isinstance(expected, list):
        return len(value) == len(expected) and all(map(_is_equal, value, expected, strict=True))
    if {type(value), type(expected)} in ({float}, {float, int}):
        return math.isclose(value, expected)
    return type(value) is type(expected) and bool(value == expected)
