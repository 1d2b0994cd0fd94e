"""The types that callers send and receive. The panel, the CLI and the store all use them."""

from jupyter_orion.events.notebooks import CellEdit, NotebookReply, NotebookRequest, UserCell
from jupyter_orion.events.request import (
    ActiveNotebook,
    Answer,
    Chat,
    Decision,
    DiffPart,
    Question,
    Request,
    Snippet,
    Variable,
    diff,
)
from jupyter_orion.events.result import Figure, FileChange, Origin, Result, Route, Status, Usage, UsageRow, root_id
from jupyter_orion.events.schema import BaseSchema, new_id, now
from jupyter_orion.events.stream import (
    Author,
    CellChanged,
    CellState,
    CellView,
    Event,
    EventPage,
    RunChanged,
    TextAdded,
)

__all__ = [
    "ActiveNotebook",
    "Answer",
    "Author",
    "BaseSchema",
    "CellChanged",
    "CellEdit",
    "CellState",
    "CellView",
    "Chat",
    "Decision",
    "DiffPart",
    "Event",
    "EventPage",
    "Figure",
    "FileChange",
    "NotebookReply",
    "NotebookRequest",
    "Origin",
    "Question",
    "Request",
    "Result",
    "Route",
    "RunChanged",
    "Snippet",
    "Status",
    "TextAdded",
    "Usage",
    "UsageRow",
    "UserCell",
    "Variable",
    "diff",
    "new_id",
    "now",
    "root_id",
]
