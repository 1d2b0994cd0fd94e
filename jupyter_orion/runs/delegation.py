"""Starts runs on another run's behalf. Every rule is enforced here, when the call is made."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from jupyter_orion.agent.limits import UsageLimiter
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.agent.tools.delegation import DelegationToolset
from jupyter_orion.definitions.binding import Binding, bind_delegated
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.links import chain, collaborators, named_collaborators
from jupyter_orion.errors import DelegationError, LimitReached, WrongCall
from jupyter_orion.events import Result
from jupyter_orion.runs.conversations import Threads
from jupyter_orion.runs.run import Run, new_result
from jupyter_orion.runs.spec import RunSpec


@dataclass
class Delegation:
    run: Run
    session: NotebookSession
    budget: UsageLimiter
    chat: list[Result]
    threads: Threads
    max_depth: int
    carry_out: Callable[[Run], Awaitable[None]]

    def team(self) -> DelegationToolset:
        agents = scan(self.run.tree.workspace).agents
        me = self.run.spec.agent
        # A named link stays on offer even where it would fail, as that is the author's mistake to see.
        named = set(named_collaborators(me.options)) - {me.name}
        on_offer = [
            definition
            for definition in collaborators(me, agents)
            if definition.model_invocable and (definition.name in named or not self._bad_chain(definition.name))
        ]
        return DelegationToolset(on_offer, list(agents.values()), self.run.spec.task, self._delegate, self._follow_up)

    async def _delegate(self, name: str, task: str, values: dict[str, Any]) -> Result:
        agent = self._allowed(name)
        attachments = self.run.lineage[0].spec.binding.attachments
        binding = bind_delegated(agent, self.run.tree.workspace, task, values, attachments)
        return await self._start(RunSpec(agent, "delegated", task, binding))

    async def _follow_up(self, run_id: str, task: str) -> Result:
        known = {run.run_id for root in self.chat for run in (root, *root.children)}
        if run_id not in known | {child.run_id for child in self.run.result.children}:
            raise WrongCall(f"{run_id} is not a run of yours.")
        thread = await self.threads.open(run_id)
        binding = Binding({}, self.run.lineage[0].spec.binding.attachments, "")
        return await self._start(RunSpec(self._allowed(thread.latest.agent), "delegated", task, binding, thread=thread))

    def _allowed(self, name: str) -> Definition:
        catalog = scan(self.run.tree.workspace)
        definition = catalog.get(name)
        if all(other.name != name for other in collaborators(self.run.spec.agent, catalog.agents)):
            raise WrongCall(f"{name} is not one of your collaborators.")
        if fault := self._bad_chain(name):
            raise DelegationError(fault)
        definition.require_open_to_models()
        return definition

    def _bad_chain(self, name: str) -> str | None:
        above = [run.spec.agent.name for run in self.run.lineage]
        if name in above:
            return f"The delegation returns to an agent that is already on its chain: {chain([*above, name])}."
        if len(above) > self.max_depth:
            return f"The delegation goes deeper than max_depth, {self.max_depth}: {chain([*above, name])}."
        return None

    async def _start(self, spec: RunSpec) -> Result:
        parent = self.run
        result = new_result(spec, spec.task, parent.tree.workspace, parent.result.chat_id)
        result.run_id = f"{parent.lineage[0].result.run_id}-{len(parent.tree.runs)}"
        parent.result.children.append(result)
        child = Run(spec, result, parent.tree, parent)
        parent.step("Delegating")
        with self.session.waiting_for_others():
            await self._wait_for(child)
        failure = child.failure
        if isinstance(failure, DelegationError) or (isinstance(failure, LimitReached) and self.budget.shares(failure)):
            raise failure
        if result.status != "done":
            parent.notice(f"/{result.agent} ended as {result.status}. {result.error or ''}".strip())
        return result

    async def _wait_for(self, child: Run) -> None:
        """A child ends as its parent does, and its work is saved before the parent's."""
        finished = asyncio.ensure_future(self.carry_out(child))
        try:
            await asyncio.shield(finished)
        except asyncio.CancelledError:
            child.stop(*self.run.ending or ())
            await finished
            raise
        finally:
            self.run.tree.event_log.run_changed()
