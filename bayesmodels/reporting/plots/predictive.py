"""What the hypotheses predicted, beside what happened."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayesmodels.records import Predictive
from bayesmodels.reporting.plots.style import COLOURS, LINES, MARKERS, new_axes, plain

_MOST_BARS = 120


def plot_predictive(predictions: Mapping[str, Predictive]) -> Figure:
    """Two discrete distributions back to back, as in Etz and others (2020); any others overlaid."""
    first = next(iter(predictions.values()))
    discrete = all(each.discrete for each in predictions.values())
    figure, axes = new_axes(
        6.0, 4.0, xlabel=first.statistic, ylabel="Probability" if discrete else "Density"
    )
    values = np.concatenate([each.values for each in predictions.values()])
    few = discrete and np.ptp(values) <= _MOST_BARS
    if few and len(predictions) == 2:
        _back_to_back(axes, predictions)
    else:
        styles = zip(cycle(COLOURS), cycle(LINES), cycle(MARKERS))
        for (name, each), (colour, line, marker) in zip(predictions.items(), styles, strict=False):
            axes.plot(
                each.values,
                each.density,
                color=colour,
                linestyle=line,
                linewidth=0.9 if few else 1.6,
                marker=marker if few else "",
                markersize=3.5,
                label=plain(name, 32),
            )
        axes.set_ylim(bottom=0)
        observed = f"Observed: {first.observed:,.{12 if discrete else 4}g}"
        axes.axvline(first.observed, color="black", linewidth=1, label=observed)
    if discrete:
        axes.xaxis.set_major_locator(MaxNLocator(nbins=7, integer=True, steps=[1, 2, 5, 10]))
    columns = 2 if max(map(len, predictions)) > 8 else 3
    figure.legend(loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    return figure


def _back_to_back(axes: Axes, predictions: Mapping[str, Predictive]) -> None:
    for (name, each), side, colour in zip(
        predictions.items(), (-1, 1), COLOURS[1::-1], strict=True
    ):
        seen, heights = each.values == each.observed, side * each.density
        axes.bar(each.values, heights, 0.8, color=colour, alpha=0.4, label=plain(name, 32))
        axes.bar(each.values[seen], heights[seen], 0.8, color=colour, edgecolor="black")
    observed = each.observed
    chances = [one.density[one.values == observed].sum() for one in predictions.values()]
    axes.axhline(0, color="black", linewidth=0.8)
    axes.axvline(observed, color="black", linestyle=":", linewidth=0.8, zorder=0)
    above, below = f"{chances[1]:#.3g} above the axis", f"{chances[0]:#.3g} below"
    title = f"Observed: {observed:,.0f}, with probability {above} and {below}"
    axes.set_title(title, loc="left", fontsize=9.5)
    axes.yaxis.set_major_formatter(lambda value, _: f"{abs(value):.3g}")
