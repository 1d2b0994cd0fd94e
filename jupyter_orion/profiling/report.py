"""A profile in Markdown."""

from datetime import datetime, timedelta
from typing import Literal

from jupyter_orion.findings import code, ranked
from jupyter_orion.profiling.findings import findings, number, share
from jupyter_orion.profiling.statistics import Column, Profile
from jupyter_orion.utils.text import listed, plural

_MOST_FINDINGS = 15
_MOST_COLUMNS = 100
_MOST_DOUBTS = 10


def report(profile: Profile, most_findings: int = _MOST_FINDINGS, most_columns: int = _MOST_COLUMNS) -> str:
    table, found = profile.table, findings(profile)
    missing = sum(column.missing for column in profile.columns)
    gaps = share(missing, "missing value", table.rows * len(profile.columns)) if missing else "no missing values"
    size = f"**{plural(table.rows, 'row')}** and **{plural(len(profile.columns), 'column')}**"
    repeats = plural(profile.duplicates, "duplicate row") if profile.duplicates else "no duplicate rows"
    doubts = [*table.source.doubts, *_about_columns(profile, "doubt", "")]
    doubts[_MOST_DOUBTS:] = [f"And {len(doubts) - _MOST_DOUBTS} more."] if len(doubts) > _MOST_DOUBTS else []
    notes = [*dict.fromkeys(table.notes), *_about_columns(profile, "note", ".")]
    if profile.correlations.size and profile.correlated_rows < table.rows:
        notes.append(f"Correlations are over {profile.correlated_rows:,} random rows; all else is over every row.")
    columns = ["| Column | Type | Missing | Distinct | Values |", "|:--|:--|--:|--:|:--|"]
    columns += map(_row, profile.columns[:most_columns])
    if (rest := len(profile.columns) - most_columns) > 0:
        columns.append(f"\nNot shown: {plural(rest, 'more column')}. In the notebook, pass `most_columns` to `report`.")
    sections = {
        "Check first": [f"- {doubt}" for doubt in doubts],
        "Findings": [ranked(found, most_findings)] if found or not doubts else [],
        "Columns": columns,
        "Tables": table.source.contents,
        "How it was read": [f"- {note}" for note in notes],
    }
    parts = (f"### {title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines)
    return "\n\n".join([f"{code(table.name, 100)} has {size}, with {gaps} and {repeats}.", *parts])


def day(seconds: float) -> str:
    try:
        moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    except OverflowError:
        return "out of range"
    return moment.isoformat(" ", "minutes").removesuffix(" 00:00")


def _row(column: Column) -> str:
    cells = (code(column.name), column.type, f"{column.missing:,}", f"{column.distinct:,}", _values(column))
    return "| " + " | ".join(cell.replace("\\|", "\\ |").replace("|", "\\|") for cell in cells) + " |"


def _values(column: Column) -> str:
    spread = column.spread
    if spread and column.type == "date":
        return f"{day(spread.low)} to {day(spread.high)}"
    if spread:
        extent = f"{number(spread.low)} to {number(spread.high)}"
        centre = f", median {number(spread.median)}, mean {number(spread.mean)}, sd {number(spread.deviation)}"
        return extent if column.is_identifier else extent + centre
    if column.distinct == column.present and column.top:
        return f"all different, such as {code(column.top[0][0], 24)}"
    top = ", ".join(f"{code(label, 24)} {count:,}" for label, count in column.top[:3])
    return top + (", …" if column.distinct > 3 else "")


def _about_columns(profile: Profile, remark: Literal["note", "doubt"], ending: str) -> list[str]:
    """A line for each note or doubt on the columns' types, with the columns that share it."""
    names: dict[str, list[str]] = {}
    for column in profile.columns:
        names.setdefault(getattr(column.field.column_type, remark), []).append(code(column.name))
    return [f"{listed(names[text])}: {text}{ending}" for text in names if text]
