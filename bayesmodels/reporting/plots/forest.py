"""The forest plot of a meta-analysis."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from bayesmodels.reporting.plots.style import FULL_BAYES, GREY, new_axes, plain

if TYPE_CHECKING:
    import pandas as pd


def plot_forest(table: pd.DataFrame, name: str | None, prob: float, measure: str) -> Figure:
    """From one row a study, and last that of their mean, which is drawn as a diamond."""
    studies, mean, rows = table.iloc[:-1], table.iloc[-1], np.arange(len(table) - 1)
    figure, axes = new_axes(6.0, 1.6 + 0.3 * len(table), xlabel=measure[0].upper() + measure[1:])
    for columns, shift, colour, marker, label in (
        (["observed", "observed_lower", "observed_upper"], -0.15, GREY, "s", "Observed"),
        (
            ["mean", "lower", "upper"],
            0.15,
            FULL_BAYES,
            "o",
            f"Estimated under {plain(name, 30, 1)}" if name else "Estimated",
        ),
    ):
        centre, lower, upper = studies[columns].to_numpy().T
        axes.hlines(rows + shift, lower, upper, colour, linewidth=1.2)
        axes.plot(centre, rows + shift, marker, color=colour, markersize=4, label=label)
    corners = mean[["lower", "mean", "upper", "mean"]].to_numpy(dtype=float)
    axes.fill(corners, len(rows) + 0.3 + np.array([0, 0.3, 0, -0.3]), color=FULL_BAYES)
    axes.axvline(0, color="black", linewidth=0.8, linestyle=":")
    names = [*(plain(label, 30, 1) for label in studies.index), "Mean"]
    axes.set_yticks([*rows, len(rows) + 0.3], names)
    axes.set_ylim(len(rows) + 1, -0.7)
    axes.set_title(f"With {100 * prob:g}% intervals", loc="left", fontsize=9.5)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure
