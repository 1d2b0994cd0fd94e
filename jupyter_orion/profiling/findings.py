"""What a careful analyst would point out about a table, most important first."""

import re
from collections.abc import Iterator

import numpy as np

from jupyter_orion.findings import Finding, code
from jupyter_orion.profiling.statistics import Column, Profile, Spread
from jupyter_orion.utils.text import listed, plural

_PLACEHOLDERS = (-99, -999, -9999, -99999, 999, 9999, 99999, 999999)
_STRONG = 0.7


def number(value: float) -> str:
    if abs(value) >= 1e15 or 0 < abs(value) < 1e-4:
        return f"{value:.3g}"
    if value == int(value) or abs(value) >= 10_000:
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
    return f"{value:.4g}" if abs(value) < 1000 else f"{value:.1f}".removesuffix(".0")


def percent(part: int, whole: int) -> str:
    share = part / whole
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}".replace(".0%", "%")


def share(count: int, noun: str, whole: int) -> str:
    return f"{plural(count, noun)} ({percent(count, whole)})"


def findings(profile: Profile) -> list[Finding]:
    found = [*_about_rows(profile), *_about_gaps(profile), *_about_correlations(profile)]
    for column in profile.columns:
        about = (*_about_values(column), *_about_numbers(column))
        found += [Finding(weight, f"{code(column.name)} {text}", (column.name,)) for weight, text in about]
    return sorted(found, key=lambda finding: -finding.weight)


def _about_rows(profile: Profile) -> Iterator[Finding]:
    if not (table := profile.table).rows:
        yield Finding(100, "The file has a header but no rows.")
    if profile.duplicates:
        # Duplicates matter less where the columns have so few distinct values that rows would repeat by chance.
        could_differ = sum(np.log(max(1, column.distinct)) for column in profile.columns) > 2 * np.log(table.rows)
        weight = (70 if could_differ else 30) + 25 * profile.duplicates / table.rows
        repeats = share(profile.duplicates, "duplicate row", table.rows)
        yield Finding(weight, f"{repeats}, equal in every column to an earlier one.")


def _about_gaps(profile: Profile) -> Iterator[Finding]:
    rows = profile.table.rows
    if empty := [code(column.name) for column in profile.columns if rows and column.missing == rows]:
        yield Finding(65, f"Entirely empty: {listed(empty)}.")
    if constant := [code(one.name) for one in profile.columns if one.distinct == 1 and one.present == rows > 1]:
        yield Finding(35, f"Constant, with the same value in every row: {listed(constant)}.")
    by_count: dict[int, list[str]] = {}
    for column in profile.columns:
        if 0 < column.missing < rows:
            by_count.setdefault(column.missing, []).append(column.name)
    for count, names in by_count.items():
        who = f"{listed([code(name) for name in names])} {'is' if len(names) == 1 else 'are each'}"
        text = f"{who} missing in {share(count, 'row', rows)}."
        yield Finding(30 + 65 * (count / rows) ** 0.4, text, tuple(names))


def _about_correlations(profile: Profile) -> Iterator[Finding]:
    strengths = np.triu(np.nan_to_num(np.abs(profile.correlations)), k=1)
    for flat in np.argsort(-strengths, axis=None, kind="stable")[:3] if profile.table.rows >= 10 else []:
        first, second = np.unravel_index(flat, strengths.shape)
        if (strength := strengths[first, second]) >= _STRONG:
            names = profile.correlated[first], profile.correlated[second]
            how = "almost perfectly correlated, so one may be redundant" if strength >= 0.98 else "strongly correlated"
            text = f"{code(names[0])} and {code(names[1])} are {how} (r = {profile.correlations[first, second]:.2f})."
            yield Finding(58 if strength >= 0.98 else 45 * strength, text, names)


def _about_values(column: Column) -> Iterator[tuple[float, str]]:
    if (field := column.field).invalid_count:
        examples = ", ".join(map(code, field.examples))
        yield 85, f"has {plural(field.invalid_count, 'non-' + field.kind)} ({examples}), left out of its figures."
    if column.spellings and column.type in ("category", "boolean"):
        groups = [" / ".join(map(code, group)) for group in column.spellings]
        yield 68, f"spells one label in several ways: {listed(groups, 3)}."
    if column.is_identifier and 0.9 * column.present < column.distinct < column.present:
        yield 72, f"looks like a key, but has {plural(column.present - column.distinct, 'repeated value')}."
    if column.distinct > 1 and column.top and column.top[0][1] >= 0.95 * column.present:
        label, count = column.top[0]
        yield 33, f"is {code(label)} in {percent(count, column.present)} of its values."


def _about_numbers(column: Column) -> Iterator[tuple[float, str]]:
    spread = column.spread
    if not spread or column.field.kind != "number" or column.is_identifier:
        return
    if spread.infinite:
        yield 80, f"has {plural(spread.infinite, 'infinite value')}, left out of its figures."
    if re.search(r"(?i)(\b|_)date(\b|_)", column.name) and 20_000 < spread.low <= spread.high < 60_000:
        yield 71, "looks like dates saved as a spreadsheet's day numbers. Format it as dates and save it again."
    if spread.outliers and column.present >= 8:
        yield from _about_outliers(spread, column.present)


def _about_outliers(spread: Spread, count: int) -> Iterator[tuple[float, str]]:
    """Yield a finding about a column's outliers, weighted by how likely they are to be errors.

    A normal distribution has 0.7% mild outliers and a long tail has many far ones, but a few far ones are suspect.
    """
    ends = (spread.low, spread.at_low), (spread.high, spread.at_high)
    extreme, repeats = max(ends, key=lambda end: abs(end[0] - spread.median))
    ranges_away = abs(extreme - spread.median) / spread.reach
    outliers = share(spread.outliers, "outlier", count)
    text = f"has {outliers}, as far as {number(extreme)} against a median of {number(spread.median)}."
    if extreme in _PLACEHOLDERS and ranges_away > 6:
        yield 82, f"has the outlier {number(extreme)} in {plural(repeats, 'row')}, likely standing for a missing value."
    elif ranges_away > 8 and spread.far_outliers <= max(3, count / 1000):
        yield 75, text
    elif spread.far_outliers > count / 10_000:
        yield 42 + 20 * spread.outliers / count, text
    elif spread.outliers > count / 100 or count < 1000:
        yield 20, text
