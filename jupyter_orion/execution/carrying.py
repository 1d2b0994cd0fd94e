"""Brings back what a failed or replaced cell had defined, where a later cell relied on it."""

import re
from collections.abc import Iterator, Sequence

from jupyter_orion.execution.cell import REPLAY_ONLY, Cell
from jupyter_orion.reviewing.flow import flow_of, statements_before
from jupyter_orion.text import without_terminal_codes


def with_carried_over(cells: Sequence[Cell]) -> list[Cell]:
    """`cells`, and new ones above those that would otherwise meet a NameError when the notebook is run again."""
    given_up = sorted(
        (cell for cell in cells if cell.began and cell.is_skipped(run_has_ended=True)), key=lambda cell: cell.began
    )
    done = {cell: part for cell in given_up if (part := _what_ran(cell))}
    gives = {cell: flow_of(part).gives for cell, part in done.items()}
    defined: set[str] = set()

    def needed_by(source: str, began: str) -> Iterator[Cell]:
        flow = flow_of(source)
        for name in sorted(flow.takes):
            givers = [cell for cell in gives if name in gives[cell] and cell.began < began]
            if givers and name not in defined:
                giver = givers[-1]
                del gives[giver]
                yield from needed_by(done[giver], giver.began)
                note = f"# What an earlier attempt at {giver.name.lower()} had done, which the next cell relies on"
                yield Cell(
                    f"{note}\n{done[giver]}", "model", id=f"from-{giver.id}"[:64], metadata={"tags": [REPLAY_ONLY]}
                )
        defined.update(flow.gives)

    carried: list[Cell] = []
    for cell in cells:
        if gives and cell.runnable and not cell.is_skipped(run_has_ended=True):
            carried += needed_by(cell.source, cell.began)
        carried.append(cell)
    return carried


def _what_ran(cell: Cell) -> str:
    if cell.state == "ok":
        return cell.source
    tracebacks = (
        without_terminal_codes("\n".join(output["traceback"])) for output in cell.outputs if "ename" in output
    )
    lines = (re.search(rf"Cell In ?\[{cell.execution_count}\], line (\d+)", text) for text in tracebacks)
    return next((statements_before(cell.source, int(line[1])) for line in lines if line), "")
