"""The noncentral t likelihood at very many points, for fixed degrees of freedom."""

import numpy as np

from bayesmodels.analytic.ttest import log_scale_integral
from bayesmodels.numerics import chebyshev
from bayesmodels.records import Floats


class NoncentralT:
    """`ttest.log_likelihood_ratio`, with its integral over σ tabulated once for each df.

    What that integral adds to Laplace's approximation is a small, smooth function on (-1, 1),
    which a short polynomial matches.
    """

    def __init__(self, df: Floats) -> None:
        self.df = df
        # The largest differences from direct integration, rounded up.
        self.error = np.where(df < 3, 2e-9, 1e-11)
        distinct, which = np.unique(df, return_inverse=True)
        nodes, fit, to_powers = chebyshev.rule(40 if distinct[0] < 20 else 20)
        k, nodes = distinct + 1, np.append(nodes, 0)[:, None]
        modes = np.sqrt(k * (1 + nodes) / (1 - nodes))
        logs = log_scale_integral(np.tile(k, len(nodes)), modes.ravel()).reshape(modes.shape)
        logs += np.log(k + modes**2) / 2
        series = fit @ (logs[:-1] - logs[-1])
        terms = 1 + (np.abs(series).max(axis=1) > 5e-14).nonzero()[0].max(initial=0)
        self._powers = (to_powers[:terms, :terms] @ series[:terms])[:, which]
        self._powers[0] = 0

    def log_ratio(self, shift: Floats, t: Floats) -> Floats:
        """The noncentral over the central density. The last axis runs over the df."""
        k, total = self.df + 1, self.df + t * t
        pull = shift * (t / np.sqrt(4 * k * total))
        log_growth, square = np.arcsinh(pull), 1 + pull * pull
        result = chebyshev.polynomial(self._powers, pull / np.sqrt(square))
        result += (k - 0.5) * log_growth + k * pull * np.exp(-log_growth) - np.log(square) / 4
        result -= shift * shift * (self.df / (2 * total))
        return result
