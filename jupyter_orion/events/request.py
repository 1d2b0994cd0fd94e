"""What a user sends: a message with its context, the chat that it is in, and answers to a run's questions."""

from collections.abc import Sequence
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any, Literal

from pydantic import ConfigDict, Field

from jupyter_orion.events.schema import BaseSchema, new_id, now

Decision = Literal["once", "chat", "workspace", "deny"]


class DiffPart(BaseSchema):
    change: Literal["same", "removed", "added"]
    text: str


def diff(before: Sequence[str], after: Sequence[str]) -> list[DiffPart]:
    parts = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        parts += [DiffPart(change="same" if tag == "equal" else "removed", text=text) for text in before[start:end]]
        parts += [DiffPart(change="added", text=text) for text in after[new_start:new_end] if tag != "equal"]
    return parts


class Snippet(BaseSchema):
    """Text that goes with a message, such as a cell or a selection."""

    label: str
    text: str


class Variable(BaseSchema):
    """A copy of a variable in the user's kernel. A table is a Parquet file, and is pickled too only if it must be."""

    name: str = Field(pattern=r"^\w+$")
    pickle: str | None = None
    table: str | None = None
    library: Literal["pandas", "polars"] = "pandas"
    """What reads `table` back, where there is no pickle."""
    kernel_id: str | None = None


class Question(BaseSchema):
    """What a waiting run needs from the user: leave to run `code`, to trust or save a definition, or words."""

    id: str = Field(default_factory=new_id)
    kind: Literal["approval", "trust", "save", "words"]
    agent: str = ""
    text: str
    code: str = ""
    language: str = ""
    diff: list[DiffPart] = []
    """For an edit: from the cell as it is to `code`, by lines."""


class Answer(BaseSchema):
    """`text` is the reason for a denial, or the answer in words."""

    decision: Decision
    text: str = ""

    @classmethod
    def typed(cls, question: Question, words: str) -> "Answer":
        """Anything but a plain yes is a no, and its reason."""
        words = words.strip()
        if question.kind == "words":
            return cls(decision="once" if words else "deny", text=words)
        if words.lower().rstrip(".!") in ("y", "yes"):
            return cls(decision="once")
        return cls(decision="deny", text="" if words.lower() in ("n", "no") else words)


class Chat(BaseSchema):
    id: str = Field(default_factory=new_id)
    title: str
    workspace: str
    updated: datetime = Field(default_factory=now)


class Request(BaseSchema):
    """A message to run. Without `agent`, its text decides who answers."""

    model_config = ConfigDict(extra="forbid")

    text: str = ""
    agent: str | None = None
    parameters: dict[str, Any] = {}
    attachments: list[str] = []
    context: list[Snippet] = []
    variables: list[Variable] = []
    run_all: bool = False
    follow_up: str | None = None
    """The id of a finished run to continue."""
    chat_id: str | None = None
