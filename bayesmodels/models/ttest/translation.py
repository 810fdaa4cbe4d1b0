"""The PyMC likelihoods of t-tests."""

import math

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

from bayesmodels.analytic.ttest import TLikelihood
from bayesmodels.data.samples import Samples
from bayesmodels.models.ttest.summary import TSummary


def shared_sigma(unit: float) -> TensorVariable:
    """σ under Jeffreys's prior. The free variable is standardised for the samplers."""
    log_sigma = pm.Flat("log_sigma_standardised")
    return pm.Deterministic("sigma", np.float64(unit) * pm.math.exp(log_sigma))


def shared_mean(centre: float, unit: float) -> TensorVariable:
    """The grand mean under a flat prior, standardised likewise."""
    return pm.Deterministic(
        "mu", np.float64(centre) + np.float64(unit) * pm.Flat("mu_standardised")
    )


def observe_statistics(
    delta: TensorVariable, statistics: TLikelihood, tau: TensorVariable | float = 0.0
) -> None:
    """Noncentral t statistics, each a normal variable over its sample's SD in units of σ.

    Each study's own effect size, which is normal around δ with SD `tau`, is integrated out.
    """
    pm.modelcontext(None).add_coord("study", np.arange(statistics.size))
    df = statistics.df
    sd_ratio = pm.Deterministic(
        "sd_ratio",
        pm.math.sqrt(pm.Gamma("variance_ratio", df / 2, df / 2, dims="study")),
        dims="study",
    )
    shift = delta * np.sqrt(statistics.effective_size)
    spread = (1 + statistics.effective_size * tau**2) ** 0.5
    pm.Normal("t", shift / sd_ratio, spread / sd_ratio, observed=statistics.t, dims="study")


def observe_samples(
    delta: TensorVariable,
    samples: Samples,
    summary: TSummary,
    mu: float,
    equal_var: bool,
    tail_df: float | None,
) -> None:
    """One or two groups whose mean, or difference of means, is ``mu + σδ``."""
    values = np.concatenate(samples.groups)
    pm.modelcontext(None).add_coord("observation", np.arange(len(values)))
    scale = sigma = shared_sigma(summary.sd)
    mean = difference = pm.Deterministic("difference", np.float64(mu) + sigma * delta)
    if summary.n2:
        in_x = np.arange(summary.n) < summary.n1
        mean = shared_mean(summary.mean, summary.sd) + difference * (in_x - in_x.mean())
        if not equal_var:
            share = pm.Beta("variance_share", 1, 1)
            sds = [
                pm.Deterministic(name, sigma * pm.math.sqrt(2 * part))
                for name, part in (("sigma_x", share), ("sigma_y", 1 - share))
            ]
            scale = pm.math.where(in_x, *sds)
    if tail_df is None:
        pm.Normal("y", mean, scale, observed=values, dims="observation")
    else:
        scale = scale * math.sqrt((tail_df - 2) / tail_df)
        pm.StudentT("y", nu=tail_df, mu=mean, sigma=scale, observed=values, dims="observation")
