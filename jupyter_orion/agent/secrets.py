"""Finds the secrets that a run could meet, so that they are blanked, and those that its kernel is given."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from jupyter_orion.agent.spec import RunSpec
from jupyter_orion.definitions.definition import Definition
from jupyter_orion.errors import WrongCall
from jupyter_orion.events import Request
from jupyter_orion.models.registry import ModelRegistry
from jupyter_orion.settings import OrionSettings
from jupyter_orion.utils.secret_values import is_secret_parameter, remember, secrets_among
from jupyter_orion.utils.text import REDACTED

_TYPED_VALUE = re.compile(r"""(?<![^\s-])(\w+)=(?:"([^"\n]*)"|'([^'\n]*)'|([^\s()]+)(?!\S))""")


def typed_secrets(text: str) -> dict[str, str]:
    """The values that a message gives as `password=...` and the like."""
    return {name: "".join(values) for name, *values in _TYPED_VALUE.findall(text) if is_secret_parameter(name)}


def remember_nearby(request: Request, workspace: Path, secrets: list[str]) -> None:
    """Note the secrets in the environment, in the workspace's `.env` and in the message."""
    given = {name: str(value) for name, value in request.parameters.items()}
    in_message = {"": request.text[:100_000], **typed_secrets(request.text[:100_000])}
    for variables in (dict(os.environ), _dotenv(workspace), in_message, {"": " ".join(given.values())}):
        remember(secrets, secrets_among(variables))


def kernel_secrets(spec: RunSpec, models: ModelRegistry, settings: OrionSettings) -> dict[str, str]:
    """The variables that the agent declares. They and its secret parameters are blanked from now on.

    Raises WrongCall if one is missing.
    """
    definition, found = spec.definition, {}
    available = {**_dotenv(spec.workspace.root), **os.environ} if definition.options.secrets else {}
    for name in definition.options.secrets:
        if not available.get(name):
            raise WrongCall(
                f"/{definition.name} needs the secret {name}. Set it in Jupyter's environment, "
                f"or as {name}=... in {spec.workspace.root / '.env'}."
            )
        if name in models.providers.key_variables() and name not in settings.pass_keys:
            raise WrongCall(f"/{definition.name} asks for {name}, a model's key. List it in the setting pass_keys.")
        found[name] = available[name]
    remember(models.secrets, [*found.values(), *_parameter_values(definition, spec.binding.values)])
    return found


def _parameter_values(definition: Definition, given: dict[str, object]) -> Iterator[str]:
    for parameter in (parameter for parameter in definition.parameters if parameter.is_secret):
        if REDACTED in str(given.get(parameter.name)):
            raise WrongCall(f"The value of {parameter.name} is a secret, so it was not kept. Type it again.")
        values = (given.get(parameter.name), None if parameter.computed else parameter.default)
        yield from (str(value) for value in values if isinstance(value, str | int))


def _dotenv(workspace: Path) -> dict[str, str]:
    if not os.path.isfile(path := workspace / ".env") or not os.access(path, os.R_OK):  # noqa: PTH113
        return {}
    from dotenv import dotenv_values

    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return {name: value for name, value in dotenv_values(stream=file, interpolate=False).items() if value}
