"""Print the JSON Schema of the HTTP API, from which `npm run types` generates the panel's types."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from jupyter_orion.authoring.promote import SavePreview
from jupyter_orion.authoring.repairs import RepairProposal
from jupyter_orion.definitions.drafts import DraftReport
from jupyter_orion.definitions.listing import Listing, Overview
from jupyter_orion.events import EventPage, NotebookRequest
from jupyter_orion.models.forms import CheckResult, ModelForm, ModelState
from jupyter_orion.reports.comparison import Comparison
from jupyter_orion.runs.workspace_kernel import KernelState
from jupyter_orion.server.agents import Rewrite
from jupyter_orion.server.chats import ChatContents
from jupyter_orion.server.notebooks import TabReply
from jupyter_orion.server.runs import AnswerRequest, RunRequest


class WithoutFieldTitles(GenerateJsonSchema):
    """A title would make each field a named type, and defaults would only add comments."""

    def default_schema(self, schema: Any) -> Any:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


_, schema = models_json_schema(
    [
        (Listing, "serialization"),
        (Overview, "serialization"),
        (DraftReport, "serialization"),
        (Rewrite, "serialization"),
        (Comparison, "serialization"),
        (RepairProposal, "serialization"),
        (SavePreview, "serialization"),
        (ModelState, "serialization"),
        (CheckResult, "serialization"),
        (ModelForm, "validation"),
        (EventPage, "serialization"),
        (ChatContents, "serialization"),
        (RunRequest, "validation"),
        (KernelState, "serialization"),
        (NotebookRequest, "serialization"),
        (TabReply, "validation"),
        (AnswerRequest, "validation"),
    ],
    title="Api",
    schema_generator=WithoutFieldTitles,
)
print(json.dumps({**schema, "type": "object"}))
