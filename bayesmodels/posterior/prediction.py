"""What a hypothesis predicted, by simulation from its prior."""

import math

import numpy as np
import xarray as xr

from bayesmodels.errors import NotApplicable
from bayesmodels.records import Predictive

_MOST_VALUES = 20_000_000
_MOST_BARS = 200


def simulated_predictive(tree: xr.DataTree) -> Predictive:
    """The prior predictive distribution of the first observed variable, or of its mean."""
    if "prior_predictive" not in tree.children:
        raise NotApplicable(
            f"{tree.attrs['hypothesis']!r} predicts nothing that can be simulated: its prior is "
            "improper, or its likelihood has no random generator. plot_ppc() shows what it "
            "predicts once it is fitted."
        )
    name = str(next(iter(tree["prior_predictive"].data_vars)))
    simulated = tree["prior_predictive"].to_dataset()[name]
    data = tree["observed_data"].to_dataset()[name].values
    count = max(1, _MOST_VALUES // (data.size * simulated.sizes["chain"]))
    rows = simulated.isel(draw=slice(count)).values.reshape(-1, data.size)
    if data.size > 1 and (data.ndim > 1 or not np.ptp(rows.sum(axis=1))):
        raise NotApplicable(f"No single number sums up {name!r}, so its predictions have no plot.")
    means = rows.mean(axis=1)
    statistic, observed = (
        f"{'' if data.size == 1 else 'mean of '}{name} (simulated)",
        float(data.mean()),
    )
    if data.size == 1 and data.dtype.kind in "biu" and np.ptp(means) <= _MOST_BARS:
        values, counts = np.unique(means, return_counts=True)
        return Predictive(statistic, observed, values, counts / len(means), discrete=True)
    # The tails of a prior such as the Cauchy would leave nothing else to be seen.
    low, lower, upper, high = np.quantile(means, [0.001, 0.25, 0.75, 0.999])
    reach = 3 * (upper - lower) or high - low or 1.0
    low, high = min(max(low, lower - reach), observed), max(min(high, upper + reach), observed)
    width = (high - low or 1.0) / 40
    if data.dtype.kind in "biu":
        # Means of counts lie on a lattice, and each bin must hold as many of its points.
        width = math.ceil(width * data.size) / data.size
        low = (math.floor(low * data.size) - 0.5) / data.size
    counts, edges = np.histogram(means, np.arange(low, high + 2 * width, width))
    density = counts / (len(means) * width)
    return Predictive(statistic, observed, edges[:-1] + width / 2, density, discrete=False)
