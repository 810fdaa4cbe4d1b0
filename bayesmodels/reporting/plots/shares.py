"""Observed shares of counts, with their intervals."""

from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy import special

from bayesmodels import limits
from bayesmodels.data.counts import Counts
from bayesmodels.errors import NotApplicable
from bayesmodels.records import Floats
from bayesmodels.reporting.phrases import level, name
from bayesmodels.reporting.plots.style import COLOURS, label_levels, new_axes, plain
from bayesmodels.reporting.style import Style

_MOST_BARS = 80


def plot_shares(
    counts: Counts, style: Style, title: str = "", expected: Floats | None = None
) -> Figure:
    """Each row's shares or, of a single row, each category's beside what the null `expected`."""
    limits.within(counts.values.size, _MOST_BARS, "bars", error=NotApplicable)
    if counts.values.ndim > 1:
        limits.within(counts.values.shape[1], len(COLOURS), "colours", error=NotApplicable)
    order, counts = next(iter(counts.shown_orders), slice(None)), counts.as_shown()
    totals = counts.values.sum(axis=-1, keepdims=True)
    shares = counts.values / np.maximum(totals, 1)
    ends = [
        special.betaincinv(counts.values + 0.5, totals - counts.values + 0.5, p)
        for p in (0.025, 0.975)
    ]
    heights = np.array([shares, *ends]).reshape(3, len(shares), -1)
    width, bars = min(4.6 + 0.22 * shares.size, 12), heights.shape[2]
    figure, axes = new_axes(width, 4.0, xlabel=style.word(name(counts.names[0])), ylabel="Share")
    for index, colour in zip(range(bars), cycle(COLOURS)):
        x = np.arange(len(shares)) + (index - (bars - 1) / 2) * 0.75 / bars
        label = plain(style.word(level(counts.names[-1], counts.levels[-1][index], False)), 18)
        axes.bar(
            x, heights[0, :, index], 0.68 / bars, color=colour, alpha=0.65, label=label * (bars > 1)
        )
        axes.vlines(x, *heights[1:, :, index], color="black", linewidth=1.1)
    if expected is not None:
        x = np.arange(len(shares), dtype=float)
        axes.hlines(expected[order], x - 0.42, x + 0.42, COLOURS[1], "--", label="Under H0")
    label_levels(
        axes, [style.word(level(counts.names[0], x, False)) for x in counts.levels[0]], width - 2
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if bars > 1 or expected is not None:
        heading = plain(style.word(name(counts.names[-1])), 18) * (bars > 1)
        figure.legend(loc="outside right center", title=heading, frameon=False, fontsize=9)
    figure.suptitle(plain(title, round(11 * width)), fontsize=9.5)
    figure.supxlabel("Observed shares, with 95% Jeffreys intervals", fontsize=8.5)
    return figure
