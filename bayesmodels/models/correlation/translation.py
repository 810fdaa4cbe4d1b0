"""The PyMC likelihoods of a correlation."""

import math

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmodels.data.samples import Samples
from bayesmodels.models.correlation.summary import PairSummary


def observe_pairs(rho: pt.TensorVariable, samples: Samples, summary: PairSummary) -> None:
    """Bivariate normal pairs, with flat priors on the means and on the logs of the SDs."""
    pm.modelcontext(None).add_coords({"observation": np.arange(summary.n), "measure": ["x", "y"]})
    centre, unit = np.array(summary.means), np.array(summary.sds)
    mu = centre + unit * pm.Flat("mu_standardised", dims="measure")
    sigma = unit * pt.exp(pm.Flat("log_sigma_standardised", dims="measure"))
    pm.CustomDist(
        "pairs",
        pm.Deterministic("mu", mu, dims="measure"),
        pm.Deterministic("sigma", sigma, dims="measure"),
        pt.as_tensor(rho, dtype="float64"),
        logp=_log_density,
        dist=_pairs,
        signature="(k),(k),()->(k)",
        observed=np.column_stack([samples.x, np.asarray(samples.y)]),
        dims=("observation", "measure"),
    )


def _log_density(
    pairs: pt.TensorVariable,
    mu: pt.TensorVariable,
    sigma: pt.TensorVariable,
    rho: pt.TensorVariable,
) -> pt.TensorVariable:
    """Written out, since `MvNormal` squares the SDs and factorises a matrix at each call."""
    scores, room = (pairs - mu) / sigma, (1 - rho) * (1 + rho)
    x, y = scores[..., 0], scores[..., 1]
    misfit = x**2 + (y - rho * x) ** 2 / room + pt.log(room)
    log_density = -misfit / 2 - pt.log(sigma).sum(axis=-1) - math.log(2 * math.pi)
    return pt.where(room > 0, log_density, -np.inf)


def _pairs(
    mu: pt.TensorVariable, sigma: pt.TensorVariable, rho: pt.TensorVariable, size: pt.TensorVariable
) -> pt.TensorVariable:
    x, noise = pm.Normal.dist(size=size), pm.Normal.dist(size=size)
    return mu + sigma * pt.stack([x, rho * x + pt.sqrt(1 - rho**2) * noise], axis=-1)


def observe_statistic(rho: pt.TensorVariable, t: float, n: int) -> None:
    """The t of r, which is normal given the sample SDs of x and of the residuals over their σ."""
    pm.modelcontext(None).add_coord("observation", [0])
    x, residual = (
        pt.sqrt(pm.Gamma(f"variance_ratio_{name}", np.float64(df / 2), np.float64(df / 2)))
        for name, df in (("x", n - 1), ("residual", n - 2))
    )
    shift = np.sqrt(n - 1.0) * x * rho / pt.sqrt((1 - rho) * (1 + rho))
    pm.Normal("t", shift / residual, 1 / residual, observed=[t], dims="observation")
