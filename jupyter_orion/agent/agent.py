"""The agent: it runs a definition's workflow, and then lets the model work until it answers."""

import re
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress

from jupyter_orion.agent import prompts
from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.inputs import unread_files, variables_to_load
from jupyter_orion.agent.messages import add_images, first_messages, user_message
from jupyter_orion.agent.model_client import ModelClient
from jupyter_orion.agent.opening import opening_messages
from jupyter_orion.agent.session import NotebookSession
from jupyter_orion.agent.tools import build_toolsets
from jupyter_orion.agent.tools.base import ToolManager
from jupyter_orion.agent.values import resolve_values
from jupyter_orion.agent.workflow import Workflow
from jupyter_orion.definitions.links import named_collaborators
from jupyter_orion.definitions.skills import scan_skills
from jupyter_orion.definitions.tags import SKIP
from jupyter_orion.errors import KernelError, LimitReached, ModelError, NeedsModel
from jupyter_orion.events import Figure, Question, Variable
from jupyter_orion.models.base import Message
from jupyter_orion.notebook.cell import INJECTED
from jupyter_orion.parameters.translators import assignments
from jupyter_orion.utils.text import REDACTED, redact

_CALL_AS_TEXT = re.compile(
    r"(?<!`)(?:<tool_call>\s*[{<]|<function=\w+>|\[TOOL_CALLS\]\s*[\[\w])"
    r'|\A\s*(?:```\w*\s*)?\[?\s*\{\s*"(?:type": *"function",\s*")?name":.*"(?:arguments|parameters)":',
    re.DOTALL,
)


class Agent:
    """One agent doing one task. It holds the conversation with the model; `Run` decides the status."""

    def __init__(self, context: RunContext, session: NotebookSession, resources: AsyncExitStack) -> None:
        """`resources` closes what the tools open, once the run has ended."""
        self.session = session
        self.answer = ""
        self.evidence: list[Figure] = []
        self._may_revise = True
        self._context = context
        self._definition = context.spec.definition
        self._resources = resources
        self._skills = scan_skills(context.spec.workspace)[0] if context.leads_chat else {}
        loaded = dict.fromkeys([*(name for turn in context.chat for name in turn.skills), *context.spec.skills])
        context.result.skills = [name for name in loaded if name in self._skills]
        self.messages = first_messages(context, session, [self._skills[name] for name in context.result.skills])
        choice = context.models.choose(self._definition.model)
        if choice.notice:
            context.notice(choice.notice)
        self.model = ModelClient(context, choice.endpoint, choice.fallback) if choice.endpoint else None
        self._workflow = Workflow(context, session)
        self._was_unusable = False
        self._must_run_a_cell = self._definition.has_code and not context.spec.conversation

    async def run(self) -> None:
        """Do the task. Returns only if it is done; otherwise the error says why not."""
        context, is_follow_up = self._context, self._context.spec.conversation is not None
        self._require_model_if_needed()
        tools = await self._prepare_model() if self.model else None
        await (self._load_variables(context.spec.request.variables) if is_follow_up else self._start_workflow())
        while self.model and tools and (context.inbox or self._needs_model()):
            await self.step(self.model, tools)
            if self.answer and not context.inbox:
                await self._revise(self.model, tools)
        if not is_follow_up:
            await self._workflow.finish()
        for cell in self.session.notebook.outstanding()[:1]:
            context.notice(f"The workflow is still unfinished, from {cell.name.lower()} on.")
        if self._definition.has_code and not (self.session.ran or is_follow_up):
            context.notice("No cell ran: this answer comes from the model alone.")

    async def step(self, model: ModelClient, tools: ToolManager) -> None:
        """Call the model once. Carry out its tool calls, or take its words as the answer, or send them back."""
        await self._read_inbox()
        reply = await model.reply(self.messages, tools.specs)
        if reply.calls:
            self.messages.append(reply)
            await tools.execute(reply.calls, self.messages)
            await self._resume_workflow()
        elif fault := _unusable(reply.text_without_thinking):
            if self._was_unusable:
                raise ModelError(f"The model twice sent {fault}. It may be too small, or served without tool calling.")
            self._was_unusable = True
            self.messages.append(
                Message(role="user", text=f"You sent {fault}. Make a real tool call, or answer in words.")
            )
        elif complaint := self._validate_output():
            self.messages += [reply, Message(role="user", text=complaint)]
        else:
            self.messages.append(reply)
            answer = reply.text_without_thinking.strip()
            self.answer, self.evidence = answer, await self._context.evidence_for(answer, self.messages)

    async def _revise(self, model: ModelClient, tools: ToolManager) -> None:
        """Once a run, send back the figures that nothing bears out. If no new answer comes, the first one stands."""
        unsupported = [figure for figure in self.evidence if not figure.origin]
        if not (unsupported and self._may_revise):
            return
        first, evidence = self.answer, self.evidence
        self.answer, self._may_revise = "", False
        self.messages.append(prompts.unsupported_figures(first, unsupported))
        try:
            while not self.answer:
                await self.step(model, tools)
        except (ModelError, LimitReached) as error:
            self._context.notice(f"The model did not get to correct its figures. {error}")
        finally:
            if not self.answer:
                self.messages.append(Message(role="assistant", text=first))
            # A reply such as "Sorry, I dropped it" must not take the place of the figures that were right.
            if not self.answer or (not self.evidence and len(unsupported) < len(evidence)):
                self.answer, self.evidence = first, evidence

    def report_unused(self) -> None:
        """Add a notice for collaborators and files that the run was given and did not use."""
        context, result = self._context, self._context.result
        if context.spec.conversation or not (self.session.ran or self.answer):
            return
        called = {child.agent for child in result.children}
        if (names := named_collaborators(self._definition.options)) and called <= {
            step.agent for step in self._definition.steps
        } - {*names}:
            why = "" if self.model else "With no model connected, "
            context.notice(f"{why}/{result.agent} did not call its collaborators: {', '.join(f'/{n}' for n in names)}.")
        # The cell that loads a variable only has it ready.
        sources = [cell.source for cell in self.session.ran if INJECTED not in cell.tags]
        if unread := unread_files(context.spec, result, sources, has_model=bool(self.model)):
            context.notice(f"These files were unused: {', '.join(unread)}")

    def _needs_model(self) -> bool:
        return not self.answer and (self._context.spec.needs_summary or bool(self.session.notebook.outstanding()))

    def _require_model_if_needed(self) -> None:
        definition, notebook = self._definition, self.session.notebook
        own_work = [cell for cell in notebook.code if "parameters" not in cell.tags and SKIP not in cell.tags]
        only_delegates = bool(definition.options.collaborators) and not (own_work or definition.steps)
        if not self.model and (only_delegates or self._context.spec.conversation or not notebook.outstanding()):
            can_run_all = definition.run == "model" and bool(notebook.code) and not only_delegates
            raise NeedsModel(definition.name, can_run_all=can_run_all, collaborators=definition.options.collaborators)

    async def _prepare_model(self) -> ToolManager:
        """Add the sandbox's rules, any images and, where the model writes the code, its opening. Returns its tools."""
        context, task = self._context, self.messages[-1]
        kernel = self.session.kernel.current.process.spec if self.session.kernel.current else None
        with suppress(KernelError):  # The first cell reports that.
            kernel = kernel or await self.session.kernel.launch_spec()
        context.result.sandbox = bool(kernel and kernel.is_sandboxed)
        if kernel and kernel.is_sandboxed:
            self.messages[0].text += f"\n\n{prompts.SANDBOX}"
        if redact(context.spec.binding.prose, context.models.secrets) != context.spec.binding.prose:
            context.notice(
                f"Part of your message is the value of a key or a password, so the model saw {REDACTED} there."
            )
        await add_images(task, context.spec.binding.attachments, context)
        if self._definition.run == "model" or context.leads_chat or not self._definition.has_workflow:
            self.messages[-1:] = [*await opening_messages(context, kernel, self.messages), task]
        return await build_toolsets(context, self.session, self._skills, self._resources, self.messages)

    async def _read_inbox(self) -> None:
        """Pass on the messages that the user has sent since the last model call."""
        while self._context.inbox:
            request, self.answer = self._context.inbox.popleft(), ""
            where = prompts.active_notebook(request.notebook) if self._context.leads_chat else ""
            text = "\n\n".join(filter(None, [prompts.STEERED, where, request.text]))
            self.messages.append(message := user_message(text, request.attachments, request))
            await add_images(message, request.attachments, self._context)
            await self._load_variables(request.variables)

    async def _start_workflow(self) -> None:
        """Inject the parameters, run the workflow's cells, and show the model how that went."""
        context, definition, session = self._context, self._definition, self.session
        await self._approve_if_unconfined()
        values = await resolve_values(context, session, self.model)
        variables = await session.kernel.readable(variables_to_load(context.spec, values))
        session.notebook.inject(assignments(values, definition.language, definition.parameters), variables)
        defaults = {parameter.name: parameter.default for parameter in definition.parameters}
        copies = {variable.name: f"@{variable.name}" for variable in variables}
        context.parameters_set(defaults | values | copies, len(session.notebook.outstanding()))
        await self._workflow.run()
        if self.model and definition.cells[definition.workflow_start :]:
            # The task stays last, where a small model does not lose sight of it.
            self.messages.insert(-1, prompts.notebook(session.notebook.workflow, context.settings.output_characters))
        self.messages += [Message(role="user", text=advice) for advice in prompts.advice(session)]

    async def _approve_if_unconfined(self) -> None:
        """Ask before running an agent that wants a sandbox and can have none. A model may have written its cells."""
        definition = self._definition
        if not (definition.options.sandbox and definition.has_code) or await self.session.is_sandboxed():
            return
        if reason := (await self.session.kernel.launch_spec()).why_no_sandbox:
            text = f"/{definition.name} is meant to be sandboxed, but there is no sandbox, as {reason}."
            question = Question(
                kind="approval",
                text=f"{text} Run it with full access?",
                code=definition.code(),
                language=definition.language,
            )
            await self._context.require_approval(question, f"{text} It was not allowed to run without.")

    async def _load_variables(self, variables: Sequence[Variable]) -> None:
        if loader := self.session.notebook.inject("", await self.session.kernel.readable(variables)):
            await self.session.run(loader)

    async def _resume_workflow(self) -> None:
        """If the model's calls repaired the workflow, run the rest and add it to the last call's result."""
        if cells := await self._workflow.run():
            report = prompts.cell_report(self.session, cells, self._context.settings.output_characters)
            self.messages[-1].text += f"\n\nThe rest of the workflow then ran.\n\n{report}"
            self.messages[-1].images += prompts.plots(cells)

    def _validate_output(self) -> str | None:
        """Why the model's answer is sent back, if it is. One that ran none of the agent's cells is, once."""
        must_run_a_cell, self._must_run_a_cell = self._must_run_a_cell, False
        return prompts.NOTHING_RAN if must_run_a_cell and not self.session.ran else None


def _unusable(text: str) -> str | None:
    """What is wrong with a reply that has no tool call, if anything."""
    if not text.strip():
        return "an empty reply"
    return "a tool call as plain text" if _CALL_AS_TEXT.search(text) else None
