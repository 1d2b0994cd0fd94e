"""Checks a draft: a definition that is open in an editor and may have unsaved changes."""

from pathlib import Path
from typing import Any

from jupyter_orion.definitions.catalog import Catalog, name_of_file
from jupyter_orion.definitions.definition import Definition, Problem
from jupyter_orion.definitions.parser import parse_definition
from jupyter_orion.definitions.reader import notebook_from
from jupyter_orion.definitions.validation import check
from jupyter_orion.errors import DefinitionError
from jupyter_orion.events import BaseSchema


class DraftReport(BaseSchema):
    agent: Definition | None
    header_cells: list[int]
    """The indexes of the title, description and system prompt cells."""
    problems: list[Problem]
    others: list[Definition]


def parse_draft(path: Path, notebook: Any) -> tuple[Definition, list[str]]:
    return parse_definition(name_of_file(path.name) or "", path, "agents", notebook_from(notebook))


def report_on(catalog: Catalog, path: Path, notebook: Any, max_depth: int) -> DraftReport:
    """Report the problems that `jupyter orion check` would find if this draft were saved."""
    name = name_of_file(path.name) or ""
    others = [definition for definition in catalog.agents.values() if definition.name != name]
    try:
        definition, warnings = parse_draft(path, notebook)
    except DefinitionError as error:
        problem = Problem(name=name, path=str(path), severity="error", message=str(error))
        return DraftReport(agent=None, header_cells=[0, 1, 2], problems=[problem], others=others)
    problems = [Problem(name=name, path=str(path), severity="warning", message=text) for text in warnings]
    with_draft = Catalog({**catalog.agents, name: definition}, catalog.problems)
    problems += [problem for problem in check(with_draft, max_depth) if problem.name == name]
    return DraftReport(agent=definition, header_cells=list(definition.header_cells), problems=problems, others=others)
