"""Finds what differs between two runs: status, parameters, outputs, printed text, plots and files."""

import asyncio
import filecmp
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal

from jupyter_orion.errors import NotFound
from jupyter_orion.events import BaseSchema, DiffPart, Result, root_id
from jupyter_orion.notebook import outputs
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.notebook.run_folder import own_files, without_folders
from jupyter_orion.reports.record import RunRecord, alias_of, load_record
from jupyter_orion.store.store import Store
from jupyter_orion.utils.redaction import with_strings
from jupyter_orion.utils.text import as_text, shorten

_RECENT_RUNS = 50
_MOST_LINES = 200
_PLOT = re.compile(r"image/|application/vnd\.(?:plotly|vega)")
# An object's address, and the date and the random ids in an SVG plot.
_NOISE = re.compile(r' at 0x[0-9a-f]+|<dc:date>.*?</dc:date>|(?<=[#"])[a-z][0-9a-f]{10}\b')
_MARKS = {"same": " ", "removed": "-", "added": "+"}


class Change(BaseSchema):
    """One difference between two runs of an agent."""

    agent: str
    alias: str = ""
    """The name that a delegate line gave the step."""
    kind: Literal["status", "parameter", "output", "printed", "plot", "file"]
    name: str
    """The parameter, the output, the file or the cell."""
    before: Any = None
    after: Any = None
    """A value; for a plot, its data URL if it is an image. None also stands for one that is absent."""
    text: str = ""
    """The change in words, unless it is `printed`."""
    lines: list[DiffPart] = []


class ComparedRun(BaseSchema):
    run_id: str
    agent: str
    started: datetime


class Comparison(BaseSchema):
    before: ComparedRun
    after: ComparedRun
    changes: list[Change]

    def as_text(self) -> str:
        lines = [
            f"{mark} /{run.agent}, run {run.run_id}, {run.started.astimezone():%Y-%m-%d %H:%M}"
            for mark, run in (("-", self.before), ("+", self.after))
        ]
        for previous, change in zip([None, *self.changes], self.changes, strict=False):
            if not previous or (previous.agent, previous.alias) != (change.agent, change.alias):
                lines += ["", f"{change.alias} = " * bool(change.alias) + f"/{change.agent}"]
            lines.append(f"  {change.kind} {change.name}".rstrip() + f": {change.text}".rstrip())
            lines += [f"    {_MARKS[part.change]} {part.text}" for part in change.lines]
        return "\n".join(lines if self.changes else [*lines, "", "Nothing differs."])


async def compare_runs(store: Store, earlier: Result | None, later: Result) -> Comparison:
    """With no `earlier`, the run of the same agent before `later` is taken."""
    records = [await load_record(store, run) for run in (earlier or await _previous_run(store, later), later)]
    return await asyncio.to_thread(_compare, *records)


async def _previous_run(store: Store, run: Result) -> Result:
    """The latest earlier run of the same agent that is done, or failing that, the latest one that has ended."""
    found = await store.runs_of_agent(Path(run.workspace), run.agent, _RECENT_RUNS, run.started)
    found = [other for other in found if other.started < run.started]
    earlier = [other for other in found if root_id(other.run_id) != root_id(run.run_id) and not other.live]
    earlier = [other for other in earlier if other.outputs_name == run.outputs_name] or earlier
    if not earlier:
        raise NotFound(f"/{run.agent} has no earlier run in this workspace to compare with.")
    return next((other for other in earlier if other.status == "done"), earlier[0])


def _compare(before: RunRecord, after: RunRecord) -> Comparison:
    olds, news = ([*record.run.tree()][1:] for record in (before, after))
    # A team's steps pair by their lines, and a model's delegations by their values.
    pairs = _paired(
        olds, news, [lambda run: (run.agent, run.outputs_name or as_text(run.parameters)), lambda run: run.agent]
    )
    changes: list[Change] = []
    for old, new in [(before.run, after.run), *pairs]:
        run, found = next(filter(None, (new, old))), []
        was, now = (one.status if one else "not run" for one in (old, new))
        if was != now:
            found.append(Change(agent=run.agent, kind="status", name="", before=was, after=now, text=f"{was} → {now}"))
        if old and new:
            found += _value_changes(old, new)
            found += _cell_changes(old, before.cells[old.run_id], new, after.cells[new.run_id])
            found += _file_changes(old, new)
        changes += [change.model_copy(update={"alias": alias_of(run)}) for change in found]
    first, second = (
        ComparedRun(run_id=run.run_id, agent=run.agent, started=run.started) for run in (before.run, after.run)
    )
    return Comparison(before=first, after=second, changes=changes)


def _paired[T](
    olds: Sequence[T], news: Sequence[T], keys: Iterable[Callable[[T], Hashable]]
) -> list[tuple[T | None, T | None]]:
    """Each new item with the old one that has the same first key, or failing that the next; then the old ones left."""
    left, partners = dict(enumerate(olds)), dict[int, T]()
    for key in keys:
        waiting: dict[Hashable, list[int]] = {}
        for index, old in left.items():
            waiting.setdefault(key(old), []).append(index)
        for index, new in enumerate(news):
            if index not in partners and waiting.get(key(new)):
                partners[index] = left.pop(waiting[key(new)].pop(0))
    return [*((partners.get(index), new) for index, new in enumerate(news)), *((old, None) for old in left.values())]


def _value_changes(old: Result, new: Result) -> Iterator[Change]:
    kinds: tuple[Literal["parameter", "output"], ...] = ("parameter", "output")
    for kind in kinds:
        before, after = (_flat(run.parameters if kind == "parameter" else run.outputs, run) for run in (old, new))
        for name in (
            name for name in after | before if name not in before or name not in after or before[name] != after[name]
        ):
            said = (
                shorten(as_text(values[name]), 200) or '""' if name in values else "none" for values in (before, after)
            )
            one, other = before.get(name), after.get(name)
            delta = f" ({other - one:+,.10g})" if {type(one), type(other)} <= {int, float} and kind == "output" else ""  # type: ignore[operator]
            yield Change(agent=new.agent, kind=kind, name=name, before=one, after=other, text=" → ".join(said) + delta)


def _flat(values: dict[str, Any], run: Result, prefix: str = "") -> dict[str, Any]:
    """The values, with those of a nested dict under names such as `means.Adelie`."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, dict) and value:
            flat |= _flat(value, run, f"{prefix}{name}.")
        else:
            flat[prefix + name] = with_strings(value, lambda text: without_folders(text, run))
    return flat


def _cell_changes(old: Result, old_cells: list[Cell], new: Result, new_cells: list[Cell]) -> Iterator[Change]:
    olds, news = ([cell for cell in cells if cell.outputs] for cells in (old_cells, new_cells))
    for before, after in _paired(
        olds, news, [lambda cell: cell.source, lambda cell: cell.label, lambda cell: cell.number]
    ):
        label = next(cell.label for cell in (after, before) if cell)
        if lines := _changed_lines(_printed(before, old), _printed(after, new)):
            yield Change(agent=new.agent, kind="printed", name=label, lines=lines)
        for was, now in zip_longest(_plots(before), _plots(after)):
            if not (was and now) or _plot_data(was) != _plot_data(now):
                first, second = (next(outputs.images([plot]), None) if plot else None for plot in (was, now))
                text = "changed" if was and now else "new" if now else "gone"
                yield Change(agent=new.agent, kind="plot", name=label, before=first, after=second, text=text)


def _plots(cell: Cell | None) -> list[outputs.Output]:
    return [output for output in cell.outputs if _plot_data(output)] if cell else []


def _plot_data(output: outputs.Output) -> list[str]:
    return [_NOISE.sub("", as_text(data)) for kind, data in output.get("data", {}).items() if _PLOT.match(kind)]


def _printed(cell: Cell | None, run: Result) -> list[str]:
    shown = (one for one in (cell.outputs if cell else []) if one.get("name") != "stderr" and not _plot_data(one))
    brief = [outputs.error(one["ename"], one["evalue"]) if "ename" in one else one for one in shown]
    return without_folders(outputs.as_text(brief), run).splitlines()


def _changed_lines(before: list[str], after: list[str]) -> list[DiffPart]:
    """The lines that differ by more than a table's padding, below the first line, which may be a table's header."""
    old, new = ([" ".join(_NOISE.sub("", line).split()) for line in lines] for lines in (before, after))
    parts = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            parts += [DiffPart(change="removed", text=line) for line in before[start:end]]
            parts += [DiffPart(change="added", text=line) for line in after[new_start:new_end]]
    if len(parts) > _MOST_LINES:
        counts = Counter(part.change for part in parts)
        kept = [
            part for change in counts for part in [one for one in parts if one.change == change][: _MOST_LINES // 2]
        ]
        parts = [*kept, DiffPart(change="same", text=f"… and {len(parts) - len(kept):,} more lines")]
    return [DiffPart(change="same", text=after[0]), *parts] if parts and old[:1] == new[:1] else parts


def _file_changes(old: Result, new: Result) -> Iterator[Change]:
    before, after = (dict(_versions(run)) for run in (old, new))
    for name in after | before:
        one, other = before.get(name), after.get(name)
        are_paths = isinstance(one, Path) and isinstance(other, Path)
        if not (filecmp.cmp(str(one), str(other), shallow=False) if are_paths else one == other):
            yield Change(
                agent=new.agent, kind="file", name=name, text="changed" if one and other else "new" if other else "gone"
            )


def _versions(run: Result) -> Iterator[tuple[str, Path | str]]:
    """Each file that the run made: its path if it is in the run's own folder, and otherwise its hash at the time."""
    yield from own_files(run).items()
    yield from ((file.path, file.sha256) for file in run.files if file.sha256)
