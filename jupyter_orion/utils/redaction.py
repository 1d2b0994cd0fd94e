"""Blanks secrets in what leaves a run: its events, its notebook, its stored conversation and its model requests."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from jupyter_orion.utils.text import redact

T = TypeVar("T")

# These fields hold paths and are not redacted: a password may also be a word in a path, which must still open.
_PATHS = {"workspace", "folder", "notebook", "definition", "attachments", "variables"}


def redacted(value: T, secrets: Sequence[str]) -> T:
    """Return a copy of a pydantic model or a JSON value, with `secrets` redacted from its strings."""
    return _redacted(value, secrets) if secrets else value


def _redacted(value: Any, secrets: Sequence[str]) -> Any:
    if isinstance(value, str):
        return redact(value, secrets)
    if isinstance(value, list):
        return [_redacted(item, secrets) for item in value]
    if isinstance(value, dict):
        return {key: _redacted(item, secrets) for key, item in value.items()}
    if isinstance(value, BaseModel):
        fields = {name: item for name, item in vars(value).items() if item and name not in _PATHS}
        return value.model_copy(update=_redacted(fields, secrets))
    return value
