"""Works out how saving a definition would change its collaborators."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from jupyter_orion.definitions.catalog import Catalog
from jupyter_orion.definitions.links import EVERYONE, chain, cycle_through, links_of, named_collaborators
from jupyter_orion.definitions.options import read_options
from jupyter_orion.definitions.reader import NotebookFile, notebook_from, read_notebook
from jupyter_orion.definitions.tagged_cells import steps_in
from jupyter_orion.errors import DefinitionError, WrongCall


def changed_links(catalog: Catalog, name: str, path: Path, content: Any) -> set[str]:
    """The collaborators that saving `content` adds or removes. Raises WrongCall if it would close a cycle."""
    before = _links(lambda: read_notebook(path))
    after = links_in(content)
    if cycle := cycle_through(name, {**links_of(catalog.agents), name: sorted(after - before)}):
        raise WrongCall(f"This would make agents delegate in a circle: {chain(cycle)}. Remove that collaborator.")
    return before ^ after


def links_in(notebook: Any) -> set[str]:
    return _links(lambda: notebook_from(notebook))


def _links(read: Callable[[], NotebookFile]) -> set[str]:
    """Return the collaborators that a notebook names. One that cannot load has none, so it can still be saved."""
    try:
        notebook = read()
        options, _ = read_options(notebook.metadata)
    except DefinitionError:
        return set()
    links = {*named_collaborators(options), *({EVERYONE} & set(options.collaborators))}
    with suppress(DefinitionError):
        links |= {step.agent for step in steps_in(notebook.cells)}
    return links
