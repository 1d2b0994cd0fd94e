"""Seeded property tests: the same examples on every run."""

import ast
import json
import subprocess
from pathlib import Path

import nbformat
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic_core import to_json
from support.model_server import delta
from support.notebooks import markdown, parameters

from jupyter_orion.agent.limits import UsageLimiter
from jupyter_orion.definitions.binding import bind
from jupyter_orion.definitions.drafts import parse_draft
from jupyter_orion.definitions.options import Limits, Options
from jupyter_orion.errors import DefinitionError, LimitReached, WrongCall
from jupyter_orion.models.openai.chat import ChatCompletions
from jupyter_orion.notebook.run_notebook import RunNotebook
from jupyter_orion.parameters.translators import assignments
from jupyter_orion.settings import OrionSettings
from jupyter_orion.workspace import Workspace

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck)
)

PIECES = [
    "# ",
    "T",
    "\n",
    "\r\n",
    " ",
    "=",
    '"',
    "'",
    "Description",
    "System Prompt",
    ":",
    "x = 1",
    "\ud800",
    "\0",
    "é",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map("".join)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
HEADER = [markdown("# A"), markdown("Does things."), markdown("You are a.")]


def definition(*cells, header=HEADER, **metadata):
    return parse_draft(Path("a.agent.ipynb"), {"cells": [*header, *cells], "metadata": metadata})[0]


cell_metadata = st.dictionaries(
    st.sampled_from(["tags", "name", "collapsed", "scrolled", "jupyter", "format", "orion"]),
    json_values | st.just(["parameters"]),
    max_size=2,
)
odd_cells = st.fixed_dictionaries(
    {"cell_type": st.sampled_from(["markdown", "code", "raw"]), "source": texts, "metadata": cell_metadata},
    optional={"id": json_values, "attachments": json_values, "outputs": json_values},
)
options = st.dictionaries(
    st.sampled_from([field.alias for field in Options.model_fields.values()]), json_values, max_size=2
)


@seeded
@given(st.sampled_from([HEADER, HEADER[:1], []]), st.lists(odd_cells | json_values, max_size=4), options, json_values)
def test_any_notebook_loads_whole_or_is_refused_with_a_reason(header, cells, subagent, kernelspec):
    try:
        agent = definition(*cells, header=header, orion={"subagent": subagent}, kernelspec=kernelspec)
    except DefinitionError:
        return
    assert agent.title
    assert agent.system_prompt
    assert json.loads(to_json(agent.in_full()))["name"] == "a"
    copy = RunNotebook.copy_of(agent)
    saved = {
        "cells": [cell.to_json() for cell in copy.cells],
        "metadata": copy.metadata,
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    assert nbformat.validator.isvalid(saved)
    assert len({cell.id for cell in copy.cells}) == len(header) + len(cells)


TYPED = "text: str = ''\ncount: int = 1\nshare: float = 0.5\nflag: bool = False\nitems: list = [1]\n"
TYPED += "anything = None\npath: str = ''"
TYPES = {"text": str, "count": int, "share": float, "flag": bool, "items": list, "anything": object, "path": str}
words = (
    st.sampled_from([*(f"{name}=" for name in TYPES), " ", " ", "1", "true", "[", "]", "a.csv", "@", "1e999"]) | texts
)


@seeded
@given(st.lists(words, max_size=8).map("".join), st.dictionaries(st.sampled_from(list(TYPES)), json_values, max_size=2))
def test_bound_values_have_their_types_and_are_injected_as_the_same_literals(root, message, given_values):
    try:
        values = bind(definition(parameters(TYPED)), Workspace.from_root(root), message, given_values, []).values
    except WrongCall:
        return
    assert all(isinstance(value, TYPES[name]) for name, value in values.items())
    assert set(given_values) <= set(values)
    statements = ast.parse(assignments(values, "python")).body
    assert {line.targets[0].id: ast.literal_eval(line.value) for line in statements} == values


@settings(seeded, max_examples=60)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")) | st.sampled_from(["$(id)", "`id`", "a'b", "!!"]))
def test_any_text_reaches_bash_as_text(text):
    script = assignments({"value": text}, "bash") + '\nprintf %s "$value"'
    assert subprocess.check_output(["bash", "-c", script]).decode() == text


@seeded
@given(
    st.text(max_size=20),
    st.lists(st.dictionaries(st.text(max_size=3), st.text(max_size=5) | st.integers(), max_size=2), max_size=3),
    st.sampled_from(["index", "id", "both", "first id", "all zero"]),
    st.integers(1, 9),
)
def test_a_reply_is_the_same_however_it_is_cut_and_labelled(text, calls, style, size):
    def pieces(whole):
        return [whole[start : start + size] for start in range(0, len(whole), size)]

    chunks = [delta(content=piece) for piece in pieces(text)]
    for number, arguments in enumerate(calls):
        for position, piece in enumerate(pieces(json.dumps(arguments))):
            label = {
                "index": {"index": number},
                "id": {"id": f"c{number}"},
                "both": {"index": number, "id": f"c{number}"},
                "first id": {} if position else {"id": f"c{number}"},
                "all zero": {"index": 0, "id": ""},
            }[style]
            function = {"arguments": piece} if position else {"name": f"tool{number}", "arguments": piece}
            chunks += [delta(tool_calls=[{"function": function, **label}]), {"choices": []}]
    reader = ChatCompletions().reader()
    streamed = "".join(map(reader.read, chunks))
    message = reader.reply("m").message
    assert streamed == message.text == text
    assert [(call.name, call.arguments) for call in message.calls] == [(f"tool{n}", a) for n, a in enumerate(calls)]
    assert len({call.id for call in message.calls}) == len(calls)


@seeded
@given(
    st.integers(1, 12),
    st.lists(st.tuples(st.integers(0, 99), st.none() | st.integers(1, 15)), min_size=1, max_size=5),
    st.lists(st.integers(0, 99), max_size=30),
)
def test_a_call_is_granted_exactly_when_every_budget_above_it_has_room(ceiling, tree, callers):
    user = OrionSettings(max_model_calls=ceiling)
    budgets, lineages, room = [UsageLimiter(user, Limits())], [[0]], [ceiling]
    for parent, limit in tree:
        parent %= len(budgets)
        lineages.append([*lineages[parent], len(budgets)])
        budgets.append(UsageLimiter(user, Limits(**{"model-calls": limit}), budgets[parent]))
        room.append(min(ceiling, limit or ceiling))
    callers = [caller % len(budgets) for caller in callers]

    def take(caller):
        try:
            budgets[caller].take_model_call()
        except LimitReached as limit:
            return limit

    for caller, outcome in zip(callers, map(take, callers), strict=True):
        has_room = all(room[above] for above in lineages[caller])
        assert isinstance(outcome, LimitReached) != has_room
        for above in lineages[caller]:
            room[above] -= has_room
