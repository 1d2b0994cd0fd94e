"""Finds problems between definitions: wrong steps, cycles, missing collaborators and overlapping descriptions."""

from collections.abc import Iterator

from jupyter_orion.definitions.catalog import Catalog
from jupyter_orion.definitions.definition import Definition, Problem
from jupyter_orion.definitions.links import chain, cycle_through, links_of, named_collaborators
from jupyter_orion.definitions.search import overlaps
from jupyter_orion.definitions.step_faults import step_faults
from jupyter_orion.utils.text import did_you_mean


def check(catalog: Catalog, max_depth: int) -> list[Problem]:
    faults = ((one, fault) for one in catalog.agents.values() for fault in step_faults(one, catalog))
    errors = (Problem(name=one.name, path=one.path, severity="error", message=fault) for one, fault in faults)
    return [*errors, *_link_problems(catalog, max_depth), *_rivals(catalog)]


def _link_problems(catalog: Catalog, max_depth: int) -> Iterator[Problem]:
    links = links_of(catalog.agents)
    for name, definition in catalog.agents.items():
        if cycle := cycle_through(name, links):
            message = f"Its collaborators lead back to it: {chain(cycle)}. Remove one of these links."
            yield Problem(name=name, path=definition.path, severity="error", message=message)
        elif deep := _chain_of_length(name, links, max_depth + 1):
            yield _warning(
                definition, f"The chain {chain(deep)} is deeper than max_depth, {max_depth}, and would fail."
            )
        for other in named_collaborators(definition.options):
            if other not in catalog.agents:
                yield _warning(definition, f"Its collaborator {other} is missing.{did_you_mean(other, catalog.agents)}")
            elif not catalog.agents[other].model_invocable:
                yield _warning(definition, f"Its collaborator {other} is archived, undescribed or closed to models.")


def _chain_of_length(start: str, links: dict[str, list[str]], hops: int) -> list[str] | None:
    chains = {start: [start]}
    for _ in range(hops):
        chains = {
            name: [*path, name]
            for last, path in chains.items()
            for name in links[last]
            if name in links and name not in path
        }
    return next(iter(chains.values()), None)


def _rivals(catalog: Catalog) -> Iterator[Problem]:
    for definition, other in overlaps(
        [definition for definition in catalog.agents.values() if definition.model_invocable]
    ):
        yield _warning(
            definition,
            f"Its description overlaps that of /{other.name}, so a model may confuse them. Say what sets it apart.",
        )
    owners: dict[str, Definition] = {}
    for definition in catalog.agents.values():
        for keyword in definition.options.keywords if definition.user_invocable else []:
            if (owner := owners.setdefault(keyword.casefold(), definition)) is not definition:
                yield _warning(definition, f"Its keyword “{keyword}” is also that of /{owner.name}, which gets it.")


def _warning(definition: Definition, message: str) -> Problem:
    return Problem(name=definition.name, path=definition.path, severity="warning", message=message)
