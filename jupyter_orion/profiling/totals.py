"""Finds rows that add up other rows, whatever they are called."""

from math import isclose

from jupyter_orion.findings import code
from jupyter_orion.profiling.table import Table
from jupyter_orion.utils.text import listed

_MOST_VALUES = 500_000


def doubts_about_totals(table: Table) -> list[str]:
    for f in [f for f in table.fields if f.kind == "number"][: _MOST_VALUES // max(1, table.rows)]:
        values = table.query(f"SELECT rowid + 1, {f.sql} FROM data WHERE {f.sql} <> 0 ORDER BY rowid")
        if rows := sorted(_totals(values) or _totals(values[::-1])):
            at_end = "add `footer=1`, plus 1 for each note below" if rows == [table.rows] else "filter `table.df()`"
            fix = "add `header_rows=2`" if rows == [1] else at_end
            found = f"{code(f.name)} is the sum of other rows in data row {listed(list(map(str, rows)))}"
            return [f"{found}. To leave such totals out of the figures, {fix}. If they are data, add `footer=0`."]
    return []


def _totals(values: list[tuple[int, float]]) -> list[int]:
    """Return the last row if it sums all the others, or the subtotals if every value has one below it."""
    if len(values) < 4 or abs(values[-1][1]) < 10:  # Few or small numbers add up by chance.
        return []
    if isclose(values[-1][1], sum(value for _, value in values[:-1]), rel_tol=0.001):  # The parts may be rounded.
        return [values[-1][0]]
    rows, parts, group, whole = list[int](), 0, 0.0, 0.0
    for row, value in values:
        if parts != 1 and isclose(value, group if parts else whole):
            rows.append(row)
            parts, group, whole = 0, 0.0, whole + group
        else:
            parts, group = parts + 1, group + value
    return [] if parts else rows
