"""Blanks secrets in what leaves a run: its events, its notebook, its stored conversation and its model requests."""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel

from jupyter_orion.utils.secret_values import blank_connection_passwords
from jupyter_orion.utils.text import redact

# These fields hold paths and are not redacted: a password may also be a word in a path, which must still open.
_PATHS = {
    "workspace",
    "folder",
    "notebook",
    "definition",
    "attachments",
    "variables",
    "files",
    "kernel",
    "active_notebook",
    "path",
}


def redacted[T](value: T, secrets: Sequence[str]) -> T:
    """Return a copy of a pydantic model or a JSON value, with `secrets` redacted from its strings."""
    return with_strings(value, lambda text: redact(text, secrets)) if secrets else value


def without_connection_passwords[T](value: T) -> T:
    """Blank the password in each connection string. This is for output: code has to keep its own to work."""
    blanked: T = with_strings(value, blank_connection_passwords)
    return blanked


def with_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a pydantic model or a JSON value, with `change` applied to its strings."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [with_strings(item, change) for item in value]
    if isinstance(value, dict):
        return {key: with_strings(item, change) for key, item in value.items()}
    if isinstance(value, BaseModel):
        fields = {name: item for name, item in vars(value).items() if item and name not in _PATHS}
        return value.model_copy(update=with_strings(fields, change))
    return value
