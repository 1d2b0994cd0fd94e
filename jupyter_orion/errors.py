"""Errors whose message is written for the user."""

from collections.abc import Sequence


class OrionError(Exception):
    """The base of every error whose message can be shown as it is."""


class WrongCall(OrionError):
    """The caller's request cannot be carried out as given, and nothing has run."""


class NotFound(WrongCall):
    """The request names something that does not exist."""


class Conflict(WrongCall):
    """The request does not fit the present state of a run or a file."""


class DefinitionError(OrionError):
    """An agent notebook, a skill or AGENTS.md cannot be loaded. The message says how to fix it."""


class ToolError(OrionError):
    """A tool call did not work. The model reads the message, and the run goes on."""


class TabClosed(ToolError):
    """The browser tab in which a run worked on the user's notebook has gone."""


class Denied(OrionError):
    """The user did not allow something. Inside a tool call the model reads this; anywhere else it fails the run."""


class DelegationError(OrionError):
    """A delegation loops or goes too deep. It fails every run above it."""


class WorkflowFailed(OrionError):
    """A cell of the workflow failed and was not repaired."""


class StepFailed(WorkflowFailed):
    """A line of a delegate cell failed. A run above fails too, unless its model runs that agent again with success."""


class CheckFailed(WorkflowFailed):
    """A cell tagged `check` failed. It fails every run above it."""


class NeedsModel(OrionError):
    """An agent cannot run without a model, and none is connected."""

    HOW = "To connect one, use the model button in the panel, or set JUPYTER_ORION_MODEL and its key."

    def __init__(self, agent: str, *, can_run_all: bool, collaborators: Sequence[str] = ()) -> None:
        self.can_run_all = can_run_all
        why = "lets a model choose its cells" if can_run_all else "has no cells to run, so it needs a model"
        if collaborators and not can_run_all:
            why = f"needs a model to call its collaborators ({', '.join(collaborators)})"
        instead = ' Or run every cell in order with --all ("Run all cells").' if can_run_all else ""
        super().__init__(f"/{agent} {why}, and no model is connected. {self.HOW}{instead}")


class KernelError(OrionError):
    pass


class SandboxError(KernelError):
    """A kernel cannot be confined. The message completes "There is no sandbox, as ..."."""


class McpError(OrionError):
    pass


class ModelError(OrionError):
    pass


class ModelUnavailable(ModelError):
    """The provider cannot be reached, or does not serve this model to this user."""


class ToolsRefused(ModelError):
    pass


class ContextOverflow(ModelError):
    pass


class LimitReached(OrionError):
    def __init__(self, message: str, ceiling: object) -> None:
        super().__init__(message)
        self.ceiling = ceiling


class StorageError(OrionError):
    pass


class UnreadableFile(OrionError):
    """A built-in agent cannot read its input file. It is raised in that agent's kernel."""

    def _render_traceback_(self) -> list[str]:
        """Make IPython show only the message, since a traceback would bury the cause."""
        return [f"{type(self).__name__}: {self}"]
