"""`Definition`, which is a parsed agent notebook, and `Problem`, which is an error or a warning about one."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from jupyter_orion.definitions.names import agent_name
from jupyter_orion.definitions.options import Options, RunMode
from jupyter_orion.definitions.steps import WorkflowStep
from jupyter_orion.definitions.tags import CHECK, DELEGATE, OUTPUTS
from jupyter_orion.errors import WrongCall
from jupyter_orion.events import BaseSchema
from jupyter_orion.parameters.parameter import Parameter
from jupyter_orion.utils.text import did_you_mean
from jupyter_orion.workspace import DefinitionScope

SUFFIX = ".agent.ipynb"
GENERAL = "general"


def slash_command(name: str, text: str) -> str:
    """The message that runs an agent by name."""
    if not agent_name(name):
        raise WrongCall(f"{name!r} is not an agent's name.")
    return f"/{agent_name(name)}" + (f" {text}" if text else "")


def _commented(text: str) -> str:
    return "\n".join(f"# {line.lstrip('# ')}" for line in text.splitlines() if line.strip())


def _as_script(cell: dict[str, Any]) -> str:
    tags = [tag for tag in cell["metadata"].get("tags", []) if tag in (CHECK, DELEGATE, OUTPUTS)]
    source = cell["source"] if cell["cell_type"] == "code" or DELEGATE in tags else _commented(cell["source"])
    return f"# tags: {', '.join(tags)}\n{source}" if tags else source


class Problem(BaseSchema):
    """Something wrong with a definition or a skill. An error keeps it from running; a warning does not."""

    name: str
    path: str
    severity: Literal["error", "warning"]
    message: str


class Definition(BaseSchema):
    """An agent as parsed from its notebook: the header, the options, the parameters and the cells."""

    model_config = ConfigDict(frozen=True)

    name: str
    title: str
    icon: str
    description: str
    path: str
    source: DefinitionScope
    model: str | None
    run: RunMode
    options: Options
    parameters: list[Parameter]
    outputs: list[str]
    """The names that its cells tagged `outputs` assign."""
    steps: list[WorkflowStep]
    """The lines of its delegate cells, in order."""

    system_prompt: str = Field(exclude=True)
    language: str = Field(exclude=True)
    kernel_name: str | None = Field(exclude=True)
    metadata: dict[str, Any] = Field(exclude=True)
    cells: list[dict[str, Any]] = Field(exclude=True)
    header_cells: tuple[int, ...] = Field(exclude=True)
    fingerprint: str = Field(exclude=True)
    overrides: Definition | None = Field(default=None, exclude=True)

    def in_full(self) -> dict[str, Any]:
        return {**self.model_dump(mode="json"), "system_prompt": self.system_prompt}

    def parameter(self, name: str) -> Parameter:
        parameters = {parameter.name: parameter for parameter in self.parameters}
        if name not in parameters:
            known = f" It takes {', '.join(parameters)}." if parameters else " It takes none."
            raise WrongCall(f"/{self.name} has no parameter {name}.{did_you_mean(name, parameters) or known}")
        return parameters[name]

    def code(self) -> str:
        """The sources of all code cells, joined."""
        return "\n".join(cell["source"] for cell in self.cells if cell["cell_type"] == "code")

    def as_script(self) -> str:
        """Return every cell as one script, with text cells as comments, for a user to review before trusting it.

        The prompt is included because it directs what the model does.
        """
        return "\n\n".join(filter(None, map(_as_script, self.cells)))

    @property
    def workflow_start(self) -> int:
        return self.header_cells[-1] + 1

    @property
    def has_code(self) -> bool:
        return any(cell["cell_type"] == "code" and cell["source"].strip() for cell in self.cells)

    @property
    def has_workflow(self) -> bool:
        return self.has_code or bool(self.steps)

    @property
    def has_gates(self) -> bool:
        """Whether it has steps or checks, whose failure no model's answer makes up for."""
        return bool(self.steps) or any(CHECK in cell["metadata"].get("tags", []) for cell in self.cells)

    @property
    def runs_without_model(self) -> bool:
        return self.has_workflow and self.run == "all"

    @property
    def is_built_in_workflow(self) -> bool:
        return self.source == "built-in" and self.has_code

    @property
    def wants_sandbox(self) -> bool:
        """An author's cells have full access, unless the agent asks for the sandbox or is a built-in."""
        by_default = self.name == GENERAL or self.source == "built-in" or not self.has_code
        return by_default if self.options.sandbox is None else self.options.sandbox

    @property
    def is_from_workspace(self) -> bool:
        return self.source in ("agents", "orion")

    @property
    def model_invocable(self) -> bool:
        """Whether a model may choose this agent."""
        return bool(self.description) and not (self.options.archived or self.options.disable_model_invocation)

    def require_open_to_models(self) -> None:
        if not self.model_invocable:
            raise WrongCall(
                f"{self.name} is {'archived' if self.options.archived else 'not open to calls from a model'}."
            )

    @property
    def user_invocable(self) -> bool:
        """Whether a user may call this agent by name."""
        return self.options.user_invocable and not self.options.archived
