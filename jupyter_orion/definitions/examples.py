"""The cases that an author lists under `examples`, for `jupyter orion test`."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from jupyter_orion.errors import DefinitionError
from jupyter_orion.events import BaseSchema
from jupyter_orion.utils.text import as_list, did_you_mean

Texts = Annotated[list[str], BeforeValidator(as_list)]


class Example(BaseSchema):
    """One test case for an agent: a request, and what its routing or its result must be."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    request: str = ""
    routes: bool | None = None
    """Whether the request, sent as a plain message, must or must not reach this agent."""
    expect: Texts = []
    prints: Texts = []
    outputs: dict[str, Any] = {}
    """Values that the run's outputs must have."""
    parameters: dict[str, Any] = {}
    files: dict[Annotated[str, Field(pattern=r"^\w[\w .-]*$")], str] = {}
    """Small text files to attach, by name."""

    @property
    def runs(self) -> bool:
        return bool(self.expect or self.prints or self.outputs)

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.routes is None and not self.runs:
            raise ValueError("it checks nothing; give it routes, expect, prints or outputs")
        if self.routes is not None and not self.request.strip():
            raise ValueError("routes needs a request")
        if not all(text.strip() for text in (*self.expect, *self.prints)):
            raise ValueError("every result holds empty text")
        return self


def read_example(number: int, given: Any) -> Example:
    try:
        return Example.model_validate(given)
    except ValidationError as error:
        wrong = error.errors()[0]
        key = ".".join(map(str, wrong["loc"]))
        if wrong["type"] == "extra_forbidden":
            known = did_you_mean(key, Example.model_fields) or f" It takes {', '.join(Example.model_fields)}."
            raise DefinitionError(f"Example {number} has the unknown key {key}.{known}") from None
        why = (
            'write an object such as {"request": "...", "routes": true}'
            if wrong["type"] == "model_type"
            else wrong["msg"]
        )
        raise DefinitionError(
            f"Example {number} is wrong{f' at {key}' * bool(key)}: {why.removeprefix('Value error, ')}."
        ) from None


def example_warnings(examples: list[Any]) -> list[str]:
    """Return a warning for each invalid example. Such an example fails its test, but the agent still runs."""
    warnings = []
    for number, given in enumerate(examples, 1):
        try:
            read_example(number, given)
        except DefinitionError as error:
            warnings.append(str(error))
    return warnings
