"""Turns one notebook file into a definition."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from jupyter_orion.definitions.definition import Definition
from jupyter_orion.definitions.examples import example_warnings
from jupyter_orion.definitions.header import read_header
from jupyter_orion.definitions.options import read_options
from jupyter_orion.definitions.reader import NotebookFile, tags_of
from jupyter_orion.definitions.tagged_cells import outputs_in, steps_in, tag_warnings
from jupyter_orion.errors import DefinitionError
from jupyter_orion.parameters.file_use import file_use
from jupyter_orion.parameters.parameter import Parameter
from jupyter_orion.parameters.translators import LANGUAGES, unread_assignments
from jupyter_orion.utils.text import as_object
from jupyter_orion.workspace import DefinitionScope

PLACEHOLDER = "Say here what this agent does, and when to delegate to it."


def parse_definition(
    name: str, path: Path, source: DefinitionScope, notebook: NotebookFile
) -> tuple[Definition, list[str]]:
    """Return the definition and its warnings. Raises DefinitionError, which says how to fix it, if it cannot load."""
    header = read_header(notebook.cells)
    options, warnings = read_options(notebook.metadata)
    kernelspec = as_object(notebook.metadata.get("kernelspec"))
    language = notebook.language
    parameters, parameter_warnings = _parameters(notebook.cells, language)
    steps, outputs = steps_in(notebook.cells), outputs_in(notebook.cells, language)
    if steps and (options.run == "model" or language not in LANGUAGES):
        why = 'the setting "run" is "model"' if options.run == "model" else "only Python, R and bash agents have steps"
        raise DefinitionError(f"Cell {steps[0].cell} is tagged delegate, to run in a fixed order, but {why}.")
    warnings += [*parameter_warnings, *tag_warnings(notebook.cells, language), *example_warnings(options.examples)]
    if not header.description:
        warnings.append("The description is empty: the agent can be called by name, but will never be chosen.")
    if PLACEHOLDER in header.description:
        warnings.append("The description is still the placeholder, so routing cannot tell when to use it.")
    if notebook.has_outputs:
        warnings.append("It holds saved outputs, which may carry data or secrets. Clear them before sharing it.")
    definition = Definition(
        name=name,
        title=header.title,
        icon=_icon(header.title),
        description=header.description,
        path=str(path),
        source=source,
        model=options.model or None,
        run=options.run or ("model" if notebook.saved_by_orion and not steps else "all"),
        options=options,
        parameters=parameters,
        outputs=outputs,
        steps=steps,
        system_prompt=header.system_prompt,
        language=language,
        kernel_name=str(kernelspec.get("name") or "") or None,
        metadata=notebook.metadata,
        cells=notebook.cells,
        header_cells=header.cells,
        fingerprint=notebook.fingerprint,
    )
    return definition, warnings


def _icon(title: str) -> str:
    """The emoji that opens the title, or else its initials."""
    first_word = title.split()[0]
    if unicodedata.category(first_word[0]) == "So" and not any(map(str.isalnum, first_word)):
        return first_word
    return "".join(word[0] for word in re.findall(r"[^\W_]+", title)[:2]).upper()


def is_parameters_cell(cell: dict[str, Any]) -> bool:
    return cell["cell_type"] == "code" and "parameters" in tags_of(cell)


def _parameters(cells: list[dict[str, Any]], language: str) -> tuple[list[Parameter], list[str]]:
    numbers = [number for number, cell in enumerate(cells, 1) if is_parameters_cell(cell)]
    if not numbers:
        return [], []
    first, *others = numbers
    if language not in LANGUAGES:
        return [], [f"Cell {first} is tagged parameters, but only Python, R and bash agents can be given values."]
    warnings = [f"Cell {n} is tagged parameters too, but only cell {first} counts. Join them." for n in others]
    try:
        parameters = LANGUAGES[language].parameters(cells[first - 1]["source"])
    except SyntaxError as error:
        return [], [f"Cell {first} gives no parameters, as line {error.lineno} is not Python: {error.msg}."]
    except (ValueError, RecursionError, MemoryError) as error:
        return [], [f"Cell {first} gives no parameters, as it cannot be read: {error}."]
    code = "\n".join(cell["source"] for cell in cells if cell["cell_type"] == "code" and not is_parameters_cell(cell))
    for parameter in (parameter for parameter in parameters if parameter.type in ("str", "any", "list")):
        parameter.use = file_use(parameter.name, code)
    unread = unread_assignments(cells[first - 1]["source"], parameters) if language != "python" else []
    return parameters, warnings + [
        f"In cell {first}, {name} is no parameter. Give it a plain value on a line of its own." for name in unread
    ]
