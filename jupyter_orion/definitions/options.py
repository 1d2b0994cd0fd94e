"""The settings in a definition's `metadata.orion.subagent`."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from jupyter_orion.errors import DefinitionError
from jupyter_orion.events import BaseSchema
from jupyter_orion.utils.text import as_list, did_you_mean

RunMode = Literal["all", "model"]
MAX_COLLABORATORS = 12


def _split_at_commas(value: Any) -> Any:
    """Accept `"a, b"` in place of a list."""
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _few(names: list[str]) -> list[str]:
    if len(names) > MAX_COLLABORATORS:
        raise ValueError(f'name at most {MAX_COLLABORATORS} agents, or "*" for all')
    return names


def _variable_names(names: list[str]) -> list[str]:
    if not all(name.isidentifier() for name in names):
        raise ValueError("give the names of environment variables, such as DB_PASSWORD, and never their values")
    return names


Names = Annotated[list[str], BeforeValidator(_split_at_commas)]
Switch = Annotated[bool, BeforeValidator(_lower)]


class _Hyphenated(BaseSchema):
    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"),
        serialize_by_alias=True,
        str_strip_whitespace=True,
        frozen=True,
    )


class Limits(_Hyphenated):
    """An agent's own limits on model calls, tool calls, tokens and time."""

    model_calls: PositiveInt | None = None
    tool_calls: Annotated[int, Field(ge=0)] | None = None
    tokens: PositiveInt | None = None
    reply_tokens: PositiveInt | None = None
    seconds: PositiveFloat | None = None
    cell_seconds: PositiveFloat | None = None


class Options(_Hyphenated):
    """An agent's settings. In the notebook's metadata, their names have hyphens in place of underscores."""

    model: str | None = None
    reasoning_effort: Annotated[str, BeforeValidator(_lower)] | None = None
    disable_model_invocation: Switch = False
    user_invocable: Switch = True
    keywords: Names = Field(default_factory=list)
    collaborators: Annotated[Names, AfterValidator(_few)] = Field(default_factory=list)
    archived: Switch = False
    run: Annotated[RunMode, BeforeValidator(_lower)] | None = None
    never_inferred: Names = Field(default_factory=list)
    limits: Limits = Field(default_factory=Limits)
    examples: Annotated[list[Any], BeforeValidator(as_list)] = Field(default_factory=list)
    sandbox: Switch | None = None
    secrets: Annotated[Names, AfterValidator(_variable_names)] = Field(default_factory=list)
    mcp_servers: Names = Field(default_factory=list)


def read_options(metadata: dict[str, Any]) -> tuple[Options, list[str]]:
    """Return the options in a notebook's metadata, and warnings about keys that were ignored."""
    orion = metadata.get("orion")
    given = (orion.get("subagent") if isinstance(orion, dict) else None) or {}
    if not isinstance(given, dict):
        raise DefinitionError('metadata.orion.subagent must be an object, such as {"run": "all"}.')
    given = {key: value for key, value in given.items() if value is not None}
    warnings = _unknown_keys(given, Options, "")
    # The Orion app accepts a wrong type for `model` and `disable-model-invocation`, so its notebooks must load here
    # too.
    if not isinstance(given.get("model", ""), str):
        warnings.append(f'The setting model is ignored: {given.pop("model")!r} is not text like "provider/model".')
    try:
        options = Options.model_validate(given)
    except ValidationError as error:
        wrong = error.errors()[0]
        key = ".".join(map(str, wrong["loc"]))
        if key != "disable-model-invocation" or error.error_count() > 1:
            raise DefinitionError(f"metadata.orion.subagent.{key} is {wrong['input']!r}. {wrong['msg']}.") from None
        warnings.append(f"The setting {key} is taken as true: {wrong['input']!r} is neither true nor false.")
        options = Options.model_validate({**given, key: True})
    return options, warnings + _unknown_keys(given.get("limits", {}), Limits, "limits.")


def _unknown_keys(given: dict[str, Any], shape: type[BaseSchema], prefix: str) -> list[str]:
    known = [str(field.alias) for field in shape.model_fields.values()]
    return [
        f"The setting {prefix}{key} is unknown and ignored.{did_you_mean(key, known)}"
        for key in given
        if key not in known
    ]
