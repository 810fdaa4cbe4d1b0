"""Sparse normal means, whose many funnels no fitted density covers, with exact evidences."""

import numpy as np
import pymc as pm
from scipy import special, stats

LOCAL_SCALES = {
    "horseshoe": (lambda n: pm.HalfCauchy("local", 1, shape=n), stats.halfcauchy()),
    "log_normal": (lambda n: pm.LogNormal("local", 0, 2, shape=n), stats.lognorm(2)),
}


def sparse_means(family, size, signals, noise):
    """The model, and its log evidence by quadrature over the global and each local scale."""
    y = np.random.default_rng(size).normal(0, noise, size)
    y[:signals] += np.linspace(2, 6, signals)
    local, density = LOCAL_SCALES[family]
    with pm.Model() as model:
        means = pm.HalfCauchy("tau", 0.1) * local(size) * pm.Normal("z", shape=size)
        pm.Normal("y", means, noise, observed=y)
    step = 0.1
    scales = np.exp(np.arange(-25, 25, step))
    log_widths = np.log(step * scales)
    sds = np.hypot(np.outer(scales, scales), noise)
    given_tau = sum(
        special.logsumexp(stats.norm.logpdf(each, 0, sds) + density.logpdf(scales) + log_widths, 1)
        for each in y
    )
    return model, special.logsumexp(
        given_tau + stats.halfcauchy.logpdf(scales, 0, 0.1) + log_widths
    )
