"""The lines of a delegate cell: `/NAME name=value ...`, where `{name}` refers to a variable or an earlier output."""

import json
import re
from collections.abc import Mapping
from typing import Any

from jupyter_orion.definitions.names import agent_name, variable_name
from jupyter_orion.definitions.words import Word, words_of
from jupyter_orion.errors import DefinitionError
from jupyter_orion.events import BaseSchema
from jupyter_orion.utils.text import shorten

LINE = re.compile(
    r"^[ \t]*(?:(?P<alias>[^\W\d]\w*) *= *)?/(?P<agent>[^\s/]+)(?P<arguments>(?:[ \t].*)?)$", re.MULTILINE
)
_REFERENCE = re.compile(r"\{(\{[\w.-]+\})\}|\{([^\W\d][\w-]*(?:\.\w+)*)\}")
_SPACED_EQUALS = re.compile(r"""("[^"]*"|'[^']*')|(?<=\w) += *""")


class WorkflowStep(BaseSchema):
    """One line of a delegate cell. The lines of one cell run at once."""

    agent: str
    variable: str
    """The name of the dict that gets its outputs."""
    cell: int
    """The number of its cell in the definition."""
    arguments: str

    @property
    def words(self) -> list[Word]:
        """Its values and other words, up to any comment."""
        words = list(words_of(_SPACED_EQUALS.sub(lambda found: found[1] or "=", self.arguments)))
        return words[: next((index for index, word in enumerate(words) if word.source == "#"), len(words))]

    @property
    def references(self) -> list[str]:
        return list(dict.fromkeys(name for word in self.words for name in references_in(word.text)))


def read_steps(source: str, cell: int) -> list[WorkflowStep]:
    """The steps of a delegate cell. Raises DefinitionError for a line that is neither a step nor a comment."""
    steps = []
    for line in (line for line in source.split("\n") if line.strip() and not line.lstrip().startswith("#")):
        found = LINE.fullmatch(line.rstrip())
        if not (found and (agent := agent_name(found["agent"]))):
            raise DefinitionError(
                f"Cell {cell} is tagged delegate, so each line must be `/NAME name=value ...` or a comment. "
                f"This one is not: {shorten(line, 80)}"
            )
        variable = found["alias"] or variable_name(agent)
        steps.append(WorkflowStep(agent=agent, variable=variable, cell=cell, arguments=found["arguments"].strip()))
    return steps


def references_in(text: str) -> list[str]:
    return [_normal(name) for _, name in _REFERENCE.findall(text) if name]


def filled(word: Word, values: Mapping[str, Any]) -> Any:
    """The word with its references replaced. One that is nothing but a reference keeps the value's type."""
    if not word.is_quoted and (whole := _REFERENCE.fullmatch(word.text)) and whole[2]:
        return values[_normal(whole[2])]
    is_literal = not word.is_quoted and re.match(r"""\[|\{["']""", word.text) is not None

    def replacement(found: re.Match[str]) -> str:
        value = found[1] or values[_normal(found[2])]
        is_text = isinstance(value, str) and (found[1] or not is_literal or word.text[found.start() - 1] in "\"'")
        return value if is_text else json.dumps(value, ensure_ascii=False)

    return _REFERENCE.sub(replacement, word.text)


def _normal(reference: str) -> str:
    """`{quality-check.rows}` means `{quality_check.rows}`."""
    head, dot, rest = reference.partition(".")
    return variable_name(head) + dot + rest if dot else reference
