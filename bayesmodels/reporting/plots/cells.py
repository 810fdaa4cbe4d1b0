"""The data in each cell of up to three factors, with observed and estimated means."""

import math
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import special

from bayesmodels import limits
from bayesmodels.data.factors import Factor
from bayesmodels.data.observations import Descriptives, Observations
from bayesmodels.errors import InputError, NotApplicable
from bayesmodels.records import Floats
from bayesmodels.reporting.phrases import level, name
from bayesmodels.reporting.plots.style import (
    COLOURS,
    GREY,
    LINES,
    MARKERS,
    label_levels,
    new_panels,
    plain,
    scatter_of,
    thinned,
)
from bayesmodels.reporting.style import Style

_MOST_LEVELS = (60, 14, 12)
_MOST_POINTS, _MOST_LINES = 300, 120


@dataclass(frozen=True)
class Means:
    """Estimates and their intervals' ends, as (3, levels of each factor), and what they are."""

    values: Floats
    label: str


def plot_cells(
    observed: Observations,
    means: Means | None,
    style: Style,
    title: str = "",
    reference: float | None = None,
) -> Figure:
    """The first factor runs along the axis, the second has colours, and the third panels.

    Without `means`, each cell's observed mean gets the interval that a flat prior gives it.
    """
    factors = list(observed.factors)
    if len(factors) > 3:
        raise InputError(f"A plot shows one to three factors, not {len(factors)}.")
    for factor, most in zip(factors, _MOST_LEVELS, strict=False):
        what = f"levels of {factor.name!r}"
        limits.within(len(factor.levels), most, what, "Plot other factors.", error=NotApplicable)
    blank = Factor("", ("",), np.zeros(len(observed.values), dtype=int))
    along, colours, panels = [*factors, *[blank] * (3 - len(factors))]
    has_differences = means is None and observed.subject is not None and len(along.levels) == 2
    columns = min(len(panels.levels), 3)
    rows = math.ceil(len(panels.levels) / columns)
    inches = max(5.2 / columns**0.6, 0.42 * len(along.levels) * len(colours.levels) ** 0.7)
    width = 0.8 + min(inches * columns, 13) + (len(colours.levels) > 1)
    figure, grid = new_panels(
        columns + has_differences, rows, width, 1.3 + 2.8 * rows, sharey=not has_differences
    )
    shape = (3, *(len(factor.levels) for factor in (along, colours, panels)))
    estimates = None if means is None else means.values.reshape(shape)
    for axes, panel in zip(grid, panels.shown_order, strict=False):
        looks = zip(colours.shown_order, cycle(COLOURS), cycle(MARKERS), cycle(LINES))
        for slot, (hue, *look) in enumerate(looks):
            own = None if estimates is None else estimates[:, along.shown_order, hue, panel]
            chosen = (panels.codes == panel) & (colours.codes == hue)
            label = plain(style.word(level(colours.name, colours.levels[hue], False)), 18)
            _series(
                axes,
                observed,
                along.as_shown(),
                chosen,
                own,
                (slot, len(colours.levels)),
                look,
                label,
            )
        ticks = [style.word(level(along.name, along.levels[i], False)) for i in along.shown_order]
        label_levels(axes, ticks, (width - 2) / (columns + has_differences))
        axes.set_xlabel(plain(style.word(name(along.name)), round(9 * inches)))
        if panels is not blank:
            words = name(panels.name), level(panels.name, panels.levels[panel], False)
            axes.set_title(plain(": ".join(map(style.word, words)), 28), fontsize=9.5)
    for unused in grid[len(panels.levels) + has_differences :]:
        unused.remove()
    for axes in grid[: len(panels.levels) : columns]:
        axes.set_ylabel(plain(style.word(name(observed.response)), 36))
    if has_differences:
        _differences(grid[1], observed, style)
    if reference is not None:
        grid[-1].axhline(reference, color=GREY, linewidth=0.8, linestyle=":")
    if title:
        figure.suptitle(plain(title, round(11 * width)), fontsize=9.5)
    if colours is not blank:
        heading = plain(style.word(name(colours.name)), 18)
        handles = grid[0].get_legend_handles_labels()
        figure.legend(
            *handles, loc="outside right center", title=heading, frameon=False, fontsize=9
        )
    _key(figure, observed, means)
    return figure


def _series(
    axes: Axes,
    observed: Observations,
    along: Factor,
    chosen: np.ndarray,
    estimates: Floats | None,
    slot: tuple[int, int],
    look: list[str],
    label: str,
) -> None:
    """One colour: in each cell, the points on the left and the estimate on their right."""
    (colour, marker, dashes), room = look, (0.8 if slot[1] > 2 else 0.66) / slot[1]
    centres = np.arange(len(along.levels)) + (slot[0] - (slot[1] - 1) / 2) * room
    room = min(room, 0.5)
    values, codes, left = observed.values[chosen], along.codes[chosen], centres - 0.17 * room
    flat = np.full((3, len(centres)), np.nan)
    has_lines = observed.subject is not None and observed.is_within(along)
    if observed.subject is not None and has_lines:
        _subject_lines(
            axes, values, codes, observed.subject.codes[chosen], left, 0.2 * room, colour
        )
    for code in np.unique(codes):
        own = values[codes == code]
        if not (has_lines or _is_binary(observed)):
            shown = thinned(np.sort(own), _MOST_POINTS)
            x = left[code] + 0.2 * room * scatter_of(len(shown))
            axes.plot(x, shown, ".", color=colour, alpha=0.4, markersize=5, markeredgewidth=0)
        n, mean, sd = Descriptives.by_cell(own, ()).values[0, :3]
        flat[:, code] = mean + np.array([0, 1, -1]) * np.nan_to_num(
            special.stdtrit(n - 1, 0.025) * sd / n**0.5
        )
    dark = "black" if slot[1] == 1 else tuple(0.6 * part for part in to_rgb(colour))
    axes.hlines(
        flat[0], left - 0.25 * room, left + 0.25 * room, color=dark, linewidth=1.6, zorder=3
    )
    middle, lower, upper = flat if estimates is None else estimates
    right = centres + 0.25 * room
    axes.vlines(right, lower, upper, color=colour, linewidth=1.8, zorder=4)
    dashes = dashes if estimates is not None and (slot[1] > 1 or has_lines) else "none"
    axes.plot(
        right,
        middle,
        color=colour,
        marker=marker,
        linestyle=dashes,
        linewidth=1.4,
        label=label,
        zorder=5,
    )


def _subject_lines(
    axes: Axes,
    values: Floats,
    codes: np.ndarray,
    who: np.ndarray,
    at: Floats,
    reach: float,
    colour: str,
) -> None:
    subjects, who = np.unique(who, return_inverse=True)
    table = np.full((len(subjects), len(at)), np.nan)
    table[who, codes] = values
    table = thinned(table[np.lexsort(table.T)], _MOST_LINES)
    x = at + reach * scatter_of(len(table))[:, None]
    alpha = float(np.clip(1.3 / max(len(table), 1) ** 0.5, 0.12, 0.45))
    axes.plot(
        x.T,
        table.T,
        ".-",
        color=colour,
        alpha=alpha,
        linewidth=0.6,
        markersize=5,
        markeredgewidth=0,
    )


def _differences(axes: Axes, observed: Observations, style: Style) -> None:
    (group,), (first, second) = observed.factors, observed.values.reshape(2, -1)
    one = Factor("", ("",), np.zeros(len(first), dtype=int))
    look = [COLOURS[0], MARKERS[0], "none"]
    _series(axes, Observations("", first - second), one, one.codes == 0, None, (0, 1), look, "")
    words = " − ".join(style.word(level(group.name, x)) for x in group.levels)
    axes.set(xticks=[], xlim=(-0.6, 0.6), xlabel=plain(words, 26), ylabel="Difference")


def _is_binary(observed: Observations) -> bool:
    return bool(np.isin(observed.values, (0, 1)).all())


def _key(figure: Figure, observed: Observations, means: Means | None) -> None:
    unit = "Subject" if observed.subject else "Observation"
    cells = math.prod(len(factor.levels) for factor in observed.factors)
    is_thinned = len(observed.values) > cells * (_MOST_LINES if observed.subject else _MOST_POINTS)
    handles = [
        Line2D(
            [], [], color=GREY, marker=".", linestyle="none", label=unit + " (thinned)" * is_thinned
        ),
        Line2D([], [], color="black", label="Observed mean"),
        Line2D(
            [],
            [],
            color=GREY,
            marker="o",
            linestyle="none",
            label=means.label if means else "Its 95% interval",
        ),
    ]
    shown = handles[_is_binary(observed) :]
    figure.legend(
        handles=shown,
        loc="outside lower center",
        ncols=3,
        frameon=False,
        fontsize=8.5,
        handletextpad=0.4,
        columnspacing=1.2,
    )
