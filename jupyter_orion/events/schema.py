"""The base class of every type that is sent or stored as JSON, and the default factories for ids and times."""

from datetime import UTC, datetime
from uuid import uuid4

from pydantic import BaseModel, ConfigDict


def new_id() -> str:
    return uuid4().hex[:12]


def now() -> datetime:
    return datetime.now(UTC)


class BaseSchema(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True, defer_build=True)
