"""Blanks secrets in what leaves a run: its events, its notebook, its stored conversation and its model requests."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from jupyter_orion.utils.text import redact

T = TypeVar("T")

# A password may also be a word in a path, and a run with another path could not be opened.
_PATHS = {"workspace", "folder", "notebook", "definition", "attachments", "variables"}


def redacted(value: T, secrets: Sequence[str]) -> T:
    """A copy of a record or of JSON, with `secrets` blanked in each of its texts."""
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
