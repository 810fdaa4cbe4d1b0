"""BIC's error against the sample size."""

import xarray as xr
from matplotlib.figure import Figure

from bayesmodels.reporting.plots.style import BIC, COLOURS, FULL_BAYES, GREY, new_panels, plain


def sweep_figure(sweep: xr.Dataset) -> Figure:
    """Two panels for one hypothesis of a sweep: the Bayes factors, and their difference."""
    figure, (factors, errors) = new_panels(2, width=8.6, height=4.2, sharex=True)
    curves = [
        (factors, "log_bf", "full Bayes", FULL_BAYES, "-o"),
        (factors, "bic_log_bf", "BIC", BIC, "--s"),
        (errors, "log_ratio", "in all", BIC, "-s"),
        (errors, "prior_gap", "due to the prior", COLOURS[2], "--^"),
        (errors, "approximation_gap", "due to the approximation", COLOURS[3], ":D"),
    ]
    for axes, column, label, colour, style in curves:
        if sweep[column].notnull().any():
            axes.plot(sweep["n"], sweep[column], style, color=colour, markersize=3, label=label)
    factors.set_yscale("symlog", linthresh=1)
    factors.set_ylabel("log Bayes factor")
    errors.set_ylabel("BIC's error in the log Bayes factor")
    for axes in (factors, errors):
        axes.axhline(0, color=GREY, linewidth=0.6)
        axes.axvline(sweep.attrs["observed_n"], color=GREY, linestyle=":", label="observed n")
        axes.set(xscale="log", xlabel="n, with the observed effect held fixed")
        axes.legend(
            frameon=False, fontsize=8, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.17)
        )
    title = f"{sweep['hypothesis'].item()} over {sweep.attrs['reference']}"
    figure.suptitle(plain(title, 90, 2), fontsize=11)
    return figure
