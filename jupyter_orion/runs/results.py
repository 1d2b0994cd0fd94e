"""Builds a run's result: as it starts, and once its agent has ended."""

from jupyter_orion.agent.agent import Agent
from jupyter_orion.agent.spec import RunSpec
from jupyter_orion.errors import LimitReached, OrionError
from jupyter_orion.events import Result, Status, Usage
from jupyter_orion.notebook.summary import LABEL, digest, figure_cells
from jupyter_orion.utils.log import get_logger
from jupyter_orion.utils.text import fenced

Outcome = tuple[Status, str | None]
"""How a run ended, and the error if there is one."""


def new_result(spec: RunSpec, message: str) -> Result:
    definition, workspace = spec.definition, spec.workspace
    return Result(
        agent=definition.name,
        title=definition.title,
        icon=definition.icon,
        definition=definition.path,
        route=spec.route,
        outputs_name=spec.outputs_name,
        message=message,
        attachments=spec.binding.attachments,
        follows=spec.conversation.id if spec.conversation else None,
        workspace=str(workspace.root),
        folder=workspace.relative(workspace.current),
        chat_id=spec.request.chat_id,
        full_access=spec.request.full_access,
        active_notebook=spec.active_notebook,
        notices=[*spec.notices, *(spec.request.notices if spec.route != "delegated" else ())],
        usage=spec.routing_usage or Usage(),
    )


def outcome_of(failure: BaseException | None) -> Outcome:
    """The status that an agent's error, or the lack of one, gives. An unexpected error is logged with its traceback."""
    if failure is None:
        return "done", None
    if isinstance(failure, OrionError):
        return "limit" if isinstance(failure, LimitReached) else "failed", str(failure)
    if isinstance(failure, OSError):
        return "failed", f"The system refused something that the run needs: {failure}"
    get_logger().error("jupyter_orion failed in a run", exc_info=failure)
    return "failed", f"jupyter_orion itself failed: {failure!r}"


def summarise(result: Result, agent: Agent | None, *, is_done: bool) -> None:
    """Fill in the summary, its plots and its evidence.

    A run that is not done, or that printed nothing itself, also has its collaborators' summaries.
    """
    if agent:
        session = agent.session
        result.summary = agent.answer or digest(session.ran, complete=is_done and not result.children)
        result.figure_cells = figure_cells(session.ran)
        result.has_repairs = session.notebook.has_repairs
        result.evidence = agent.evidence if agent.answer else []
        agent.report_unused()
    for child in [child for child in result.children if child.summary and not (is_done and result.summary)]:
        opening = f"{result.summary}\n\n**/{child.agent}**\n\n".lstrip()
        result.summary = opening + child.summary
        moved = [figure.model_copy(update={"start": len(opening) + figure.start}) for figure in child.evidence]
        result.evidence = [*result.evidence, *moved]
    if result.children and LABEL in result.summary and not any(run.model for run in result.tree()):
        result.summary = result.summary.replace(f"\n\n{LABEL}", "") + f"\n\n{LABEL}"


def closing_words(spec: RunSpec, summary: str, outcome: Outcome) -> str:
    """The Markdown cell that ends a run in its notebook."""
    status, error = outcome
    heading = f"## Follow-up\n\n{fenced(spec.task)}" if spec.conversation else "## Summary"
    ended = f"**The run ended as `{status}`.**" if status != "done" else ""
    return "\n\n".join(filter(None, [heading, summary, ended, error and fenced(error)]))
