"""A profile in Markdown."""

from datetime import datetime, timedelta

from jupyter_orion.findings import code, ranked
from jupyter_orion.profiling.findings import findings, number, share
from jupyter_orion.profiling.statistics import Column, Profile
from jupyter_orion.utils.text import listed, plural

_MOST_FINDINGS = 15
_MOST_COLUMNS = 100


def report(profile: Profile, most_findings: int = _MOST_FINDINGS, most_columns: int = _MOST_COLUMNS) -> str:
    table, found = profile.table, findings(profile)
    missing = sum(column.missing for column in profile.columns)
    gaps = share(missing, "missing value", table.rows * len(profile.columns)) if missing else "no missing values"
    size = f"**{plural(table.rows, 'row')}** and **{plural(len(profile.columns), 'column')}**"
    repeats = plural(profile.duplicates, "duplicate row") if profile.duplicates else "no duplicate rows"
    parts = [
        f"{code(table.name, 100)} has {size}, with {gaps} and {repeats}.",
        "### Findings",
        ranked(found, most_findings),
        "### Columns",
        "\n".join(
            [
                "| Column | Type | Missing | Distinct | Values |",
                "|:--|:--|--:|--:|:--|",
                *map(_row, profile.columns[:most_columns]),
            ]
        ),
        _rest(len(profile.columns) - most_columns),
    ]
    if notes := _notes(profile):
        parts += ["### How it was read", "\n".join(f"- {note}" for note in notes)]
    return "\n\n".join(filter(None, parts))


def day(seconds: float) -> str:
    try:
        moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    except OverflowError:
        return "out of range"
    return moment.isoformat(" ", "minutes").removesuffix(" 00:00")


def _rest(count: int) -> str:
    return (
        f"Not shown: {plural(count, 'more column')}. In the notebook, pass `most_columns` to `report`."
        if count > 0
        else ""
    )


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


def _notes(profile: Profile) -> list[str]:
    by_note: dict[str, list[str]] = {}
    for column in profile.columns:
        if note := column.field.column_type.note:
            by_note.setdefault(note, []).append(code(column.name))
    notes = [*dict.fromkeys(profile.table.notes), *(f"{listed(names)}: {note}." for note, names in by_note.items())]
    if profile.correlations.size and profile.correlated_rows < profile.table.rows:
        notes.append(f"Correlations are over {profile.correlated_rows:,} random rows; all else is over every row.")
    return notes
