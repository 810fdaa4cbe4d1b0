"""Cell means with their credible intervals."""

import math
import re
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesmodels import limits
from bayesmodels.errors import InputError, NotApplicable
from bayesmodels.reporting.plots.style import COLOURS, LINES, MARKERS, new_panels, plain

_MOST_LEVELS = (60, 14, 12)


def plot_interaction(means: pd.DataFrame, response: str) -> Figure:
    """The first factor runs along the axis, the second makes lines, and the third panels.

    Parameters
    ----------
    means : DataFrame
        Indexed by the levels of one to three factors, with the columns `mean` and an interval's
        bounds, such as `eti95_lb` and `eti95_ub`.
    """
    factors = means.index.names
    if len(factors) > 3:
        raise InputError(f"An interaction plot shows one to three factors, not {len(factors)}.")
    interval = next(filter(None, (re.fullmatch(r"(eti|hdi)([\d.]+)_lb", c) for c in means.columns)))
    bounds = means[["mean", interval[0], interval[0].replace("_lb", "_ub")]].to_numpy(float).T
    # Levels are told by position, since they can be of any type.
    coded = [pd.factorize(means.index.get_level_values(i)) for i in range(len(factors))]
    coded += [(np.zeros(len(means), dtype=int), pd.Index([""]))] * (3 - len(factors))
    for factor, (_, levels), most in zip(factors, coded, _MOST_LEVELS, strict=False):
        what = f"levels of {factor!r}"
        limits.within(len(levels), most, what, "Plot other factors.", error=NotApplicable)
    (along, ticks), (line, lines), (panel, titles) = coded
    columns = min(len(titles), 3)
    rows = math.ceil(len(titles) / columns)
    width = max(3.2 + 2.2 * columns, 0.22 * len(ticks) * columns)
    figure, panels = new_panels(
        columns, rows, width + (len(lines) > 1), 1.0 + 2.8 * rows, sharey=True
    )
    for number, (axes, title) in enumerate(zip(panels, titles, strict=False)):
        styles = zip(lines, cycle(COLOURS), cycle(MARKERS), cycle(LINES))
        for index, (level, colour, marker, dashes) in enumerate(styles):
            cells = np.flatnonzero((panel == number) & (line == index))
            cells = cells[np.argsort(along[cells])]
            x = along[cells] + (index - (len(lines) - 1) / 2) * min(0.08, 0.6 / len(lines))
            mean, lower, upper = bounds[:, cells]
            axes.vlines(x, lower, upper, color=colour, linewidth=1.3)
            axes.plot(
                x,
                mean,
                color=colour,
                marker=marker,
                linestyle=dashes,
                linewidth=1.1,
                label=plain(level, 18),
            )
        _label_levels(axes, ticks, width / columns)
        axes.set_xlabel(plain(factors[0], round(9 * width / columns)))
        if len(factors) == 3:
            axes.set_title(plain(f"{factors[2]}: {title}", 28), fontsize=9.5)
    for unused in panels[len(titles) :]:
        unused.remove()
    for axes in panels[::columns]:
        axes.set_ylabel(plain(response, 36))
    if len(factors) > 1:
        handles = panels[0].get_legend_handles_labels()
        title = plain(factors[1], 18)
        figure.legend(*handles, loc="outside right center", title=title, frameon=False, fontsize=9)
    figure.supxlabel(f"Posterior means with {interval[2]}% credible intervals", fontsize=9)
    return figure


def _label_levels(axes: Axes, levels: pd.Index, inches: float) -> None:
    room = int(9 * inches / len(levels))
    words = (word for level in levels for word in str(level).split())
    if max(map(len, words), default=0) <= room:
        axes.set_xticks(range(len(levels)), [plain(level, max(room, 2)) for level in levels])
    else:
        labels = [plain(level, 20, 1) for level in levels]
        axes.set_xticks(range(len(levels)), labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.5, len(levels) - 0.5)
