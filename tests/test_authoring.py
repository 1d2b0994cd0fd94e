import json

import pytest
from support.model_server import call, say
from support.notebooks import write_agent

from jupyter_orion.errors import ModelError

NEW = {
    "name": "Word Counter",
    "description": "Counts words.",
    "system_prompt": "Report the count.",
    "cells": ["print(1)"],
}


async def test_a_new_agent_is_checked_and_never_saved_unasked(root, assisted, model):
    await assisted.store.permissions.grant(str(root))
    attempts = [NEW | {"cells": ["def ("]}, NEW | {"name": "data-profiler"}, NEW]
    model.script(
        call("load_skill", name="create-agent"), *(call("create_agent", **new) for new in attempts), say("No luck.")
    )
    await assisted.ask("Create a sub-agent for counting words", yes=True)
    assert ["create_agent" in request.tools for request in model.requests[:2]] == [False, True]
    causes = ["not valid Python", "already exists", "nothing was saved"]
    assert [cause in said for cause, said in zip(causes, model.requests[-1].results[1:], strict=True)] == [True] * 3
    assert not (root / ".agents/subagents").exists()


async def test_a_rewrite_knows_the_other_agents_and_keeps_to_its_length(root, assisted, model):
    path = write_agent(root, "a")
    write_agent(root, "rival", description="Rival business.")

    def rewrite():
        return assisted.authoring.describe(assisted.workspace, path, json.loads(path.read_text()))

    model.script(say("Too short."), say("word " * 80), say("Short."), say("Short."))
    assert await rewrite() == ("Does a things.", " ".join(["word"] * 80))
    assert "rival: Rival business." in model.requests[0].text
    with pytest.raises(ModelError, match="75 to 150"):
        await rewrite()
    assert [(row.agent, row.model_calls) for row in await assisted.usage()] == [("a", 4)]
