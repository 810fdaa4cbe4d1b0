"""A response against its covariates, with a fitted line for each group."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from bayesmodels import limits
from bayesmodels.data.factors import Factor
from bayesmodels.data.observations import Observations
from bayesmodels.errors import NotApplicable
from bayesmodels.records import Floats
from bayesmodels.reporting.phrases import level, name
from bayesmodels.reporting.plots.style import (
    COLOURS,
    LINES,
    MARKERS,
    new_panels,
    plain,
    scatter_of,
    thinned,
)
from bayesmodels.reporting.style import Style

MOST_PANELS = 6
_MOST_POINTS, _MOST_GROUPS = 1500, 14


@dataclass(frozen=True)
class Curves:
    """The fit and its interval's ends at each of `x`, as (3, groups, x)."""

    x: Floats
    values: Floats


def plot_scatter(
    observed: Observations,
    curves: Mapping[str, Curves],
    style: Style,
    title: str = "",
    note: str = "",
) -> Figure:
    """One panel a covariate. A factor, if there is one, has colours."""
    size = len(observed.values)
    (group,) = observed.factors or [Factor("", ("",), np.zeros(size, dtype=int))]
    limits.within(len(group.levels), _MOST_GROUPS, "groups in a plot", error=NotApplicable)
    columns = min(count := len(observed.covariates), 2 if count == 4 else 3)
    rows, width = math.ceil(count / columns), 3.3 + 2.1 * columns + bool(observed.factors)
    figure, panels = new_panels(columns, rows, width, 1.2 + 2.7 * rows, sharey=True)
    for axes, (covariate, x) in zip(panels, observed.covariates.items(), strict=False):
        looks = zip(group.shown_order, cycle(COLOURS), cycle(MARKERS), cycle(LINES))
        for code, colour, marker, dashes in looks:
            points = np.column_stack([x, observed.values])[group.codes == code]
            points = thinned(points[np.lexsort(points.T)], _MOST_POINTS // len(group.levels))
            moved = points + _apart(points, x, observed.values)
            alpha = float(np.clip(5 / size**0.5, 0.2, 0.6))
            axes.plot(*moved.T, marker, color=colour, alpha=alpha, markersize=4, markeredgewidth=0)
            if fit := curves.get(covariate):
                # A group's line ends where its data do.
                own = x[group.codes == code]
                places = np.clip(fit.x, own.min(), own.max())
                middle, lower, upper = (np.interp(places, fit.x, y) for y in fit.values[:, code])
                label = plain(style.word(level(group.name, group.levels[code], False)), 18)
                axes.fill_between(places, lower, upper, color=colour, alpha=0.15, linewidth=0)
                axes.plot(places, middle, dashes, color=colour, linewidth=1.6, label=label)
        axes.set_xlabel(plain(style.word(name(covariate)), round(9 * width / columns)))
    for unused in panels[count:]:
        unused.remove()
    for axes in panels[:count:columns]:
        axes.set_ylabel(plain(style.word(name(observed.response)), 36))
    if observed.factors:
        heading, handles = (
            plain(style.word(name(group.name)), 18),
            panels[0].get_legend_handles_labels(),
        )
        figure.legend(
            *handles, loc="outside right center", title=heading, frameon=False, fontsize=9
        )
    if title:
        figure.suptitle(plain(title, round(11 * width)), fontsize=9.5)
    notes = [note, "Points are thinned." * (size > _MOST_POINTS)]
    notes.append(
        "Ties are spread out." * any(map(_step, [observed.values, *observed.covariates.values()]))
    )
    if any(notes):
        figure.supxlabel(plain(" ".join(filter(None, notes)), round(14 * width)), fontsize=8.5)
    return figure


def _step(values: Floats) -> float:
    """The gap between the values of a coarse scale, and otherwise 0."""
    found = np.unique(values)
    return float(np.diff(found).min()) if 1 < len(found) <= min(12, len(values) // 4) else 0.0


def _apart(points: Floats, x: Floats, y: Floats) -> Floats:
    across = scatter_of(len(points))
    up = 2 * (np.arange(len(points)) * 2**0.5 % 1) - 1
    return np.column_stack([0.08 * _step(x) * across, 0.08 * _step(y) * up])


def least_squares(x: Floats, y: Floats) -> Curves:
    """The straight line, with the 95% interval that a flat prior gives it."""
    from scipy import special

    grid, dx, dy = np.linspace(x.min(), x.max(), 41), x - x.mean(), y - y.mean()
    slope, df = dx @ dy / (dx @ dx), len(x) - 2
    variance = (
        ((dy - slope * dx) ** 2).sum() / df * (1 / len(x) + (grid - x.mean()) ** 2 / (dx @ dx))
    )
    reach = np.outer([0, -1, 1], special.stdtrit(df, 0.975) * np.sqrt(variance))
    return Curves(grid, (y.mean() + slope * (grid - x.mean()) + reach)[:, None])
