"""Finds, before anything runs, the delegate lines that name an unknown agent, parameter, output or variable."""

import re
from collections.abc import Iterator, Mapping

from jupyter_orion.definitions.catalog import Catalog
from jupyter_orion.definitions.definition import GENERAL, Definition
from jupyter_orion.definitions.steps import WorkflowStep, references_in
from jupyter_orion.errors import WrongCall
from jupyter_orion.utils.text import did_you_mean

_EXPRESSION = re.compile(r"(?<!\{)\{([^\W\d]\w*)[\w.]* *[-+*/%\[(:!][^{}]*\}")


def step_faults(definition: Definition, catalog: Catalog) -> Iterator[str]:
    for step in definition.steps:
        earlier = {other.variable: other.agent for other in definition.steps if other.cell < step.cell}
        faults = [*_expression_faults(step, definition), *_call_faults(step, catalog), *_name_faults(step, definition)]
        faults += filter(None, (_reference_fault(name, step, definition, earlier, catalog) for name in step.references))
        yield from (f"In cell {step.cell}, /{step.agent} cannot run. {fault}" for fault in faults)


def no_such_output(agent: str, output: str, outputs: list[str]) -> str:
    known = f" It has {', '.join(outputs)}." if outputs else " It has no cell tagged outputs."
    return f"/{agent} has no output {output}.{did_you_mean(output, outputs) or known}"


def _call_faults(step: WorkflowStep, catalog: Catalog) -> Iterator[str]:
    try:
        called = catalog.get(step.agent)
    except WrongCall as error:
        yield str(error)
        return
    if called.options.archived:
        yield "It is archived."
    if called.name == GENERAL:
        yield "It is the parent, which cannot be a step."
    for word in (word for word in step.words if word.name and word.name != "task"):
        try:
            parameter = called.parameter(word.name or "")
            if not (references_in(word.text) or parameter.is_input_path):
                parameter.convert(word.text)
        except WrongCall as error:
            yield str(error)


def _name_faults(step: WorkflowStep, definition: Definition) -> Iterator[str]:
    beside = (other for other in definition.steps if other.cell == step.cell and other.agent != step.agent)
    taken = {*(parameter.name for parameter in definition.parameters), *(other.variable for other in beside)}
    in_use = rf"(?<![\w.$]){step.variable}\(|^(?:from \S+ )?import (?:.*(?: as|,) )?{step.variable}(?! as)\b"
    if step.variable in taken or (definition.language == "python" and re.search(in_use, definition.code(), re.M)):
        yield f"Its outputs would replace {step.variable}. Name them, as in `{step.variable}_outputs = /{step.agent}`."


def _expression_faults(step: WorkflowStep, definition: Definition) -> Iterator[str]:
    known = {*re.findall(r"\w+", definition.code()), *(other.variable for other in definition.steps)}
    for found in (found for word in step.words for found in _EXPRESSION.finditer(word.text) if found[1] in known):
        if not references_in(found[0]):
            yield f"Braces take a name alone, not {found[0]}. Work the value out in a code cell above."


def _reference_fault(
    reference: str, step: WorkflowStep, definition: Definition, earlier: Mapping[str, str], catalog: Catalog
) -> str | None:
    name, _, path = reference.partition(".")
    if name in earlier:
        called, output = catalog.agents.get(earlier[name]), path.partition(".")[0]
        is_known = not (called and output) or output in called.outputs
        return None if is_known or not called else no_such_output(called.name, output, called.outputs)
    above = (cell["source"] for cell in definition.cells[: step.cell - 1] if cell["cell_type"] == "code")
    words = set(re.findall(r"[\w.]+" if definition.language == "r" else r"\w+", "\n".join(above)))
    if any(other.variable == name for other in definition.steps) and (path or name not in words):
        return f"{{{reference}}} is not ready, as the lines of a cell run at once. Put this line in a later cell."
    if reference in words or (name in words and definition.language != "bash"):
        return None
    known = [*earlier, *(parameter.name for parameter in definition.parameters)]
    return f"{{{reference}}} is no parameter, variable or earlier step.{did_you_mean(name, known)}"
