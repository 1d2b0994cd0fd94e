"""What a user sends: a message with its context, the chat that it is in, and answers to a run's questions."""

import os
import re
from collections.abc import Sequence
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator

from jupyter_orion.events.schema import BaseSchema, new_id, now

Decision = Literal["once", "chat", "workspace", "deny"]
# Only a plain yes. "Yes, but not on the real table" is a reason.
_YES = re.compile(
    r"(?:(?:y|yes|yeah|yep|ok|okay|sure|go ahead|do it|run it)\b[ ,.!]*(?:(?:please|thanks)[.!]*)?)+", re.I
)


class DiffPart(BaseSchema):
    """One line or word of a diff."""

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
    """A copy of a variable from the user's kernel.

    A table is saved as Parquet, and is also pickled if Parquet cannot restore it exactly.
    """

    name: str = Field(pattern=r"^\w+$")
    pickle: str | None = None
    table: str | None = None
    library: Literal["pandas", "polars"] = "pandas"
    """The library that reads `table` when there is no pickle."""
    kernel_id: str | None = None


class ActiveNotebook(BaseSchema):
    """The notebook that the user is working in when they send a message."""

    path: str
    kernel: str | None = None
    """The name of its kernelspec. By default, the one that the file names."""
    cell: str | None = None
    """The id of its active cell."""
    sources: dict[str, str] = {}
    """Each cell's source as the user saw it, by id. A model's edit never replaces what was typed later."""


class Question(BaseSchema):
    """What a waiting run asks the user for: approval to run `code`, to trust or save an agent, or a text answer."""

    id: str = Field(default_factory=new_id)
    kind: Literal["approval", "trust", "save", "words"]
    agent: str = ""
    text: str
    code: str = ""
    language: str = ""
    diff: list[DiffPart] = []
    """For an edit, the line diff from the cell's current source to `code`."""
    scope: Literal["code", "notebook", "call", "person"] = "code"
    """What may answer an approval in the user's place: `--yes`, or a standing approval given for that same scope.

    "call" can have no standing approval, and "person" is not covered by `--yes` either.
    """

    @property
    def can_stand(self) -> bool:
        """Whether it can be allowed for the whole chat or workspace."""
        return self.kind == "approval" and self.scope in ("code", "notebook")


class Answer(BaseSchema):
    """The user's answer to a `Question`. `text` is the reason for a denial, or the answer to a "words" question."""

    decision: Decision
    text: str = ""

    @classmethod
    def typed(cls, question: Question, words: str) -> Answer:
        """Interpret a typed reply. Where a decision is needed, anything but yes denies, with the text as the reason."""
        words = words.strip()
        if question.kind == "words":
            return cls(decision="once" if words else "deny", text=words)
        if _YES.fullmatch(words):
            return cls(decision="once")
        return cls(decision="deny", text="" if words.lower().rstrip(".!") in ("n", "no") else words)


class Chat(BaseSchema):
    """A series of messages that share a history and a workspace."""

    id: str = Field(default_factory=new_id)
    title: str
    workspace: str
    updated: datetime = Field(default_factory=now)


class Request(BaseSchema):
    """A message to run. If `agent` is not set, the message is routed by its text."""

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
    kernel: str | None = None
    """The workspace's kernel for this message alone: a kernelspec's name, or the path of a Python."""
    notebook: ActiveNotebook | None = None
    notices: list[str] = []
    """What could not be done for this message, such as copying a variable. The user and the model are both told."""
    full_access: bool = False
    """Run without the sandbox, and so ask before running a model's code."""

    @field_validator("notebook", mode="before", json_schema_input_type=ActiveNotebook | str | None)
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": os.fspath(value)} if isinstance(value, str | os.PathLike) else value
