"""The prior and the posterior of a parameter."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesmodels.records import Densities, Floats
from bayesmodels.reporting import formats
from bayesmodels.reporting.plots.style import FULL_BAYES, GREY, new_axes, new_panels, plain

_TAILS = np.array([0.0005, 0.9995])


def _levels(prob: float) -> Floats:
    return np.array([(1 - prob) / 2, 0.5, (1 + prob) / 2])


def _draw(
    axes: Axes, grid: Floats, prior: Floats, posterior: Floats, quantiles: Floats, prob: float
) -> str:
    """Draw both curves and shade the interval. Returns the estimate in words."""
    lower, _, upper = quantiles
    axes.plot(grid, prior, "--", color=GREY, linewidth=1.3, label="Prior")
    axes.plot(grid, posterior, color=FULL_BAYES, linewidth=1.8, label="Posterior")
    inside = (grid >= lower) & (grid <= upper)
    axes.fill_between(grid, posterior, where=inside, color=FULL_BAYES, alpha=0.15, linewidth=0)
    # A density may be infinite at an end of its range.
    middle = (grid > grid[0] + 0.01 * np.ptp(grid)) & (grid < grid[-1] - 0.01 * np.ptp(grid))
    heights = np.concatenate([prior[middle], posterior[middle], posterior[inside]])
    axes.set(xlim=(grid[0], grid[-1]), ylim=(0, 1.1 * heights[np.isfinite(heights)].max()))
    low, median, high = (formats.estimate(value, (upper - lower) / 4) for value in quantiles)
    return f"median {median}, {100 * prob:g}% credible interval [{low}, {high}]"


def _window(densities: Densities) -> tuple[float, float]:
    """The posterior and the null, with as much of the prior as leaves the posterior legible."""
    low, high = densities.quantile(_TAILS)
    (lower, upper), width = densities.support, high - low
    if upper - lower < 12 * width:
        return lower, upper
    if densities.null is not None and lower <= densities.null <= upper:
        low, high = min(low, densities.null), max(high, densities.null)
    margin = 0.3 * (high - low) or 1.0
    return max(low - margin, lower), min(high + margin, upper)


def plot_exact(
    densities: Densities, name: str, prob: float, bounds: tuple[float, float] | None = None
) -> Figure:
    """Exact curves, with the Savage–Dickey points where the null lies in the prior's range."""
    figure, axes = new_axes(6.0, 4.0, xlabel=densities.symbol, ylabel="Density")
    quantiles, (low, high) = densities.quantile(_levels(prob)), _window(densities)
    start, end = densities.quantile(_TAILS)
    fine = np.linspace(start, end, 400)
    grid = np.unique(np.concatenate([np.linspace(low, high, 600), fine, quantiles]))
    # At the very end of its range a density may be given as zero, whatever its limit.
    within = np.clip(grid, low + 1e-6 * (high - low), high - 1e-6 * (high - low))
    with np.errstate(all="ignore"):
        prior, posterior = np.exp([densities.log_prior(within), densities.log_posterior(within)])
    lines = [f"{plain(name, 60, 2)}: {_draw(axes, grid, prior, posterior, quantiles, prob)}"]
    if (null := densities.null) is not None and low <= null <= high:
        with np.errstate(all="ignore"):
            at_null = np.clip([null], low + 1e-12 * (high - low), high - 1e-12 * (high - low))
            logs = densities.log_prior(at_null)[0], densities.log_posterior(at_null)[0]
        if all(map(math.isfinite, logs)):
            dots: dict[str, Any] = {
                "color": "black",
                "markerfacecolor": "white",
                "clip_on": False,
                "zorder": 5,
            }
            where = f"{plain(densities.symbol)} = {null:g}"
            axes.plot([null, null], np.exp(logs), "o:", linewidth=1, label=f"At {where}", **dots)
            axes.set_ylim(top=max(axes.get_ylim()[1], 1.1 * math.exp(max(logs))))
            ratio = formats.typeset(formats.factor(logs[0] - logs[1], most_digits=3))
            lines.append(f"Bayes factor over {where}: {ratio}, the ratio of the dots' heights")
    if bounds:
        axes.axvspan(*bounds, color=GREY, alpha=0.15, linewidth=0, label="Equivalence")
    axes.set_title("\n".join(lines), loc="left", fontsize=9.5)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def plot_drawn(draws: Mapping[str, tuple[Floats, Floats]], name: str, prob: float) -> Figure:
    """Curves estimated from the prior's and the posterior's draws, one panel a parameter."""
    columns = min(len(draws), 2)
    rows = math.ceil(len(draws) / columns)
    figure, panels = new_panels(columns, rows, 4 + 2 * columns, 1.4 + 2.2 * rows)
    for axes, (label, (prior, posterior)) in zip(panels, draws.items(), strict=False):
        low, high = np.quantile(posterior, _TAILS)
        margin, both = 0.5 * (high - low) or 0.5, np.concatenate([prior, posterior])
        grid = np.linspace(max(low - margin, both.min()), min(high + margin, both.max()), 400)
        curves = _smoothed(prior, grid), _smoothed(posterior, grid)
        estimate = _draw(axes, grid, *curves, np.quantile(posterior, _levels(prob)), prob)
        axes.set_title(
            plain(estimate.replace("credible interval", "CrI"), 96 // columns),
            loc="left",
            fontsize=9,
        )
        axes.set(xlabel=plain(label, 40), ylabel="Density")
    for unused in panels[len(draws) :]:
        unused.remove()
    figure.suptitle(f"{plain(name, 50, 2)} (curves estimated from draws)", fontsize=9.5)
    handles = panels[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure


def _smoothed(draws: Floats, grid: Floats) -> Floats:
    """ArviZ's density estimate of the draws in view, which a heavy tail would otherwise blur."""
    from arviz_stats.base import array_stats

    visible = draws[(draws >= grid[0]) & (draws <= grid[-1])]
    if len(visible) < 20 or not np.ptp(visible):
        return np.full(len(grid), len(visible) / len(draws) / np.ptp(grid))
    span = np.ptp(grid)
    points, density, _ = array_stats.kde((visible - grid[0]) / span, bw="scott")
    places = (grid - grid[0]) / span
    reached = (places > points[0] - 0.01) & (places < points[-1] + 0.01)
    curve = np.interp(places, points, density) * reached
    return curve * len(visible) / len(draws) / span
