"""A few plots of a profile, drawn to be legible in a side panel."""

import io
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from IPython.display import Image

from jupyter_orion.profiling.findings import findings, percent
from jupyter_orion.profiling.report import day
from jupyter_orion.profiling.statistics import Column, Profile
from jupyter_orion.utils.text import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH = 4.6
_DPI = 140
_BLUE, _ORANGE = "#4c8bc9", "#f0a35e"
_MOST_DISTRIBUTIONS = 8
_MOST_ROWS = 10
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.edgecolor": "#999999",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "text.parse_math": False,
}


def draw(profile: Profile) -> list[Image]:
    """Plot the distributions, and then the correlations and missing values if there are any."""
    import matplotlib

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        plots = (*_distributions(profile), *_correlations(profile), *_missing(profile))
        return [_image(figure, description) for figure, description in plots]


def _figure(height: float, title: str) -> Figure:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(_WIDTH, height), dpi=_DPI)
    figure.text(0.03, 1 - 0.22 / height, title, fontsize=11, fontweight="bold")
    return figure


def _axes(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Add axes at a position in inches from the top left. A layout engine would take longer than the drawing."""
    tall = figure.get_figheight()
    return figure.add_axes((left / _WIDTH, 1 - (top + height) / tall, width / _WIDTH, height / tall))


def _image(figure: Figure, description: str) -> Image:
    png = io.BytesIO()
    figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
    return Image(png.getvalue(), format="png", width=round(_WIDTH * 100), alt=description)


def _distributions(profile: Profile) -> Iterator[tuple[Figure, str]]:
    """Plot a few columns in the file's order, preferring those that have findings."""
    noted = list(dict.fromkeys(name for finding in findings(profile) for name in finding.about))
    plottable = [c for c in profile.columns if c.distinct > 1 and c.type != "text" and not c.is_identifier]
    ranked = sorted(plottable, key=lambda c: noted.index(c.name) if c.name in noted else len(noted))
    names = {column.name for column in ranked[:_MOST_DISTRIBUTIONS]}
    if not (chosen := [column for column in plottable if column.name in names]):
        return
    share = f" of {len(chosen)} of the {len(profile.columns)} columns" if len(chosen) < len(profile.columns) else ""
    figure = _figure(0.4 + 1.4 * ((len(chosen) + 1) // 2), f"Distributions{share}")
    for index, column in enumerate(chosen):
        axes = _axes(figure, 0.2 + 2.25 * (index % 2), 0.6 + 1.4 * (index // 2), 1.95, 0.85)
        axes.set_title(shorten(column.name, 26))
        if column.spread:
            _histogram(axes, column)
        else:
            _bars(axes, [(label, count, f"{count:,}") for label, count in column.top[:5]], _BLUE, label_length=18)
    yield figure, f"Distributions of {', '.join(column.name for column in chosen)}"


def _histogram(axes: Axes, column: Column) -> None:
    from matplotlib.ticker import FuncFormatter, MaxNLocator

    spread = column.spread
    assert spread is not None
    axes.stairs(spread.counts, spread.edges, fill=True, color=_BLUE)
    axes.set_yticks([])
    if column.type == "date":
        ends = spread.edges[[0, -1]]
        axes.set_xticks(ends, [day(end)[:10] for end in ends])
        for label, side in zip(axes.get_xticklabels(), ("left", "right"), strict=True):
            label.set(horizontalalignment=side)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5], min_n_ticks=2, integer=spread.is_whole))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    if off_scale := column.present - int(spread.counts.sum()):
        axes.text(1, 0.85, f"{off_scale:,} off scale", transform=axes.transAxes, ha="right", fontsize=8)


def _bars(axes: Axes, bars: list[tuple[str, int, str]], colour: str, label_length: int) -> None:
    longest = max(count for _, count, _ in bars)
    axes.barh(range(len(bars)), [count for _, count, _ in bars], color=colour, alpha=0.55, height=0.85)
    for row, (label, _, figure) in enumerate(bars):
        axes.text(longest * 0.02, row, shorten(label, label_length), va="center", fontsize=8.5)
        axes.text(longest * 0.98, row, figure, va="center", ha="right", fontsize=8.5)
    axes.set(xlim=(0, longest), ylim=(max(len(bars), 3) - 0.5, -0.5))
    axes.set_axis_off()


def _correlations(profile: Profile) -> Iterator[tuple[Figure, str]]:
    if len(profile.correlated) < 3:
        return
    strengths = np.nan_to_num(np.abs(profile.correlations)) * (1 - np.eye(len(profile.correlated)))
    chosen = np.sort(np.argsort(-strengths.max(axis=1), kind="stable")[:_MOST_DISTRIBUTIONS])
    names = [shorten(profile.correlated[index], 20) for index in chosen]
    matrix = profile.correlations[np.ix_(chosen, chosen)][1:, :-1].copy()
    size = len(matrix)
    matrix[np.triu_indices(size, k=1)] = np.nan
    figure = _figure(1.35 + 0.3 * size, "Correlations (Pearson’s r)")
    axes = _axes(figure, 1.55, 0.4, min(2.9, 0.7 * size), 0.3 * size)
    axes.pcolormesh(matrix, cmap="RdBu_r", vmin=-1, vmax=1, edgecolors="white")
    for (row, column), r in np.ndenumerate(matrix):
        if np.isfinite(r):
            colour = "white" if abs(r) > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, f"{r:z.2f}", ha="center", va="center", color=colour, fontsize=8.5)
    for index in range(size):
        axes.text(-0.1, index + 0.5, names[index + 1], ha="right", va="center")
        axes.text(index + 0.6, size + 0.25, names[index], ha="right", va="center", rotation=35, rotation_mode="anchor")
    axes.set(ylim=(size, 0))
    axes.set_axis_off()
    yield figure, f"Correlations among {', '.join(names)}"


def _missing(profile: Profile) -> Iterator[tuple[Figure, str]]:
    gaps = sorted((column for column in profile.columns if column.missing), key=lambda column: -column.missing)
    if len(gaps) < 2:
        return
    bars = [(c.name, c.missing, f"{c.missing:,} ({percent(c.missing, profile.table.rows)})") for c in gaps[:_MOST_ROWS]]
    height = 0.22 * max(3, len(bars))
    figure = _figure(0.5 + height, "Missing values")
    _bars(_axes(figure, 0.2, 0.38, 4.2, height), bars, _ORANGE, label_length=36)
    yield figure, f"Missing values in {', '.join(name for name, _, _ in bars)}"
