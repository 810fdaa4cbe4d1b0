"""Figures of robustness, sequential analyses and plans."""

import math

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from bayesmodels.errors import InputError
from bayesmodels.reporting import formats
from bayesmodels.reporting.plots.style import (
    BIC,
    COLOURS,
    FULL_BAYES,
    GREY,
    new_axes,
    new_panels,
    plain,
)

_OUTCOMES = {
    "compelling": (COLOURS[0], "-"),
    "misleading": (COLOURS[1], "--"),
    "inconclusive": (GREY, ":"),
}


def _check(study: object, variable: str, source: str) -> None:
    if variable not in getattr(study, "data_vars", ()):
        raise InputError(f"This plot needs the result of {source}, not a {type(study).__name__}.")


def _tick(log_bf: float) -> str:
    if abs(log_bf) > math.log(1001):
        return formats.typeset(f"× 10^{round(log_bf / math.log(10))}")[2:]
    return f"{'1/' if log_bf < 0 else ''}{math.exp(abs(log_bf)):,.0f}"


def _evidence_axes(study: xr.Dataset, along: str, xlabel: str) -> tuple[Figure, Axes]:
    """The full Bayes factor with its error, over the band in which it is inconclusive."""
    figure, axes = new_axes(6.4, 4.5, xlabel=xlabel, ylabel="Bayes factor")
    axes.set_title(plain(f"{study.attrs['a']} over {study.attrs['b']}", 70, 2), fontsize=10)
    x, log_bf, se = study[along].values, study["log_bf"].values, study["se"].values
    marker = "o" if len(x) <= 25 else ""
    axes.plot(x, log_bf, color=FULL_BAYES, marker=marker, markersize=3, label="full Bayes")
    if np.nanmax(se, initial=0) > 1e-3:
        band = log_bf - 2 * se, log_bf + 2 * se
        axes.fill_between(x, *band, color=FULL_BAYES, alpha=0.25, linewidth=0, label="± 2 errors")
    axes.axhline(0, color=GREY, linewidth=0.6)
    return figure, axes


def _finish(figure: Figure, axes: Axes, bounds: np.ndarray) -> Figure:
    with np.errstate(divide="ignore"):
        edges = np.log(bounds)
    for edge in edges[np.isfinite(edges)]:
        axes.axhline(edge, color=GREY, linewidth=0.8, linestyle=":")
    low, high = axes.get_ylim()
    axes.axhspan(*np.clip(edges, low, high), color="#EEEEEE", zorder=0, label="inconclusive")
    if high - low < 9:
        rungs = np.log(np.outer(10.0 ** np.arange(5), [1, 3]).ravel()[:7])
        ticks = np.unique([*rungs, *-rungs, *(math.log(10) * np.arange(-8, 9))])
        ticks = ticks[np.diff(ticks, prepend=-np.inf) > 0.1]
    else:
        powers = MaxNLocator(7, integer=True).tick_values(low / math.log(10), high / math.log(10))
        ticks = math.log(10) * np.asarray(powers)
    axes.set_yticks(ticks, [_tick(tick) for tick in ticks])
    axes.set_ylim(low, high)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return figure


def _log_x(axes: Axes) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 2e3 * low else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def robustness_figure(study: xr.Dataset) -> Figure:
    """The Bayes factor against the prior's scale."""
    _check(study, "max_scale", "robustness")
    figure, axes = _evidence_axes(study, "scale", plain(f"scale of {study.attrs['of']}", 70, 2))
    own = study.sel(scale=study.attrs["own_scale"])
    axes.plot(own["scale"], own["log_bf"], "o", color="black", label="chosen scale")
    peak = study["max_scale"], study["max_log_bf"]
    axes.plot(*peak, "^", color=COLOURS[2], label="maximum")
    if np.isfinite(study["bic_log_bf"]):
        axes.axhline(study["bic_log_bf"].item(), color=BIC, linestyle="--", label="BIC")
    span = study["verdict_range"].values
    strip = {"transform": axes.get_xaxis_transform(), "solid_capstyle": "butt", "linewidth": 4}
    axes.plot(span, [0.01, 0.01], color=COLOURS[4], label="same verdict", **strip)  # type: ignore[arg-type]
    _log_x(axes)
    return _finish(figure, axes, study.attrs["bounds"])


def sequential_figure(study: xr.Dataset) -> Figure:
    """Both Bayes factors against the amount of data."""
    _check(study, "stop", "sequential")
    figure, axes = _evidence_axes(study, "n", study.attrs["unit"])
    n, defined = study["n"].values, study["defined"].values
    if study["bic_log_bf"].notnull().any():
        axes.plot(n, study["bic_log_bf"], "--", color=BIC, linewidth=1.1, label="BIC")
    if not math.isnan(stop := study["stop"].item()):
        height = study["log_bf"].sel(n=int(stop))
        axes.plot(stop, height, "o", color="black", label=f"first at a bound: {stop:,.0f}")
    if not defined.all():
        axes.plot(n[~defined], 0 * n[~defined], "x", color=GREY, markersize=4, label="undefined")
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    return _finish(figure, axes, study.attrs["bounds"])


def plan_figure(plan: xr.Dataset) -> Figure:
    """A column for each truth: the outcomes' chances and, if sequential, where studies end."""
    _check(plan, "compelling", "a design's fixed, sample_size or sequential")
    rows, n = 1 + ("stopping" in plan), plan["n"].values
    figure, panels = new_panels(2, rows, 8, 1.8 + 2 * rows, sharex=True)
    for column, truth in enumerate(plan["truth"].values):
        case, axes = plan.sel(truth=truth), panels[column]
        for name, (colour, line) in _OUTCOMES.items():
            chance, se = case[name], case[f"{name}_se"]
            marker = "o" if len(n) <= 25 else ""
            axes.plot(n, chance, line, color=colour, marker=marker, markersize=3, label=name)
            axes.fill_between(n, chance - 2 * se, chance + 2 * se, color=colour, alpha=0.2, lw=0)
        if "n_needed" in case and plan.attrs.get("target_truth", truth) == truth:
            _mark_target(axes, case["n_needed"].item(), plan.attrs["target"])
        axes.set(ylim=(-0.02, 1.02), ylabel="chance by n" if rows == 2 else "chance")
        axes.set_title(f"if {truth} is true", fontsize=10)
        if rows == 2:
            _draw_stopping(panels[2 + column], case)
        panels[column - 2].set_xlabel(plain(f"n, {plan.attrs['unit']}"))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    lower, upper = plan.attrs["bounds"]
    title = f"{plan.attrs['test']}; {plan.attrs['effect']}; bounds {lower:.3g} and {upper:.3g}"
    figure.suptitle(plain(title, 90, 2), fontsize=10)
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return figure


def _mark_target(axes: Axes, needed: float, target: float) -> None:
    axes.axhline(target, color=GREY, linewidth=0.6)
    if not math.isnan(needed):
        axes.plot(needed, target, "o", color="black")
        place = needed, target
        axes.annotate(f"n = {needed:,.0f}", place, (4, -12), textcoords="offset points", fontsize=9)


def _draw_stopping(axes: Axes, case: xr.Dataset) -> None:
    n = case["n"].values
    axes.vlines(n, 0, case["stopping"], color=FULL_BAYES, linewidth=min(8, max(170 / len(n), 1)))
    axes.axvline(case["mean_n"].item(), color="black", linewidth=0.8, linestyle="--")
    axes.set_title(f"final size: mean {case['mean_n'].item():,.0f} (dashed)", fontsize=9)
    axes.set(ylim=(0, None), ylabel="chance of ending at n")
