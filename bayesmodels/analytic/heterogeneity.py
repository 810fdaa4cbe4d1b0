"""The lines on which the heterogeneity τ is integrated, drawn and maximised."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bayesmodels.analytic.studies import Studies
from bayesmodels.numerics import quadrature
from bayesmodels.numerics.latent import Latent
from bayesmodels.numerics.links import REAL
from bayesmodels.priors.parts import Part
from bayesmodels.records import Floats

_TAILS = 2.0 ** np.arange(8)
_LOG_RANGE, _LINK_RANGE = 700.0, 1e15


def _log_taus(studies: Studies) -> Floats:
    """A grid of log τ that parts the likelihood's peaks, which are at least a unit or so apart."""
    reach = np.abs(studies.estimates).max() + studies.errors.max()
    first = math.log(studies.unit) - math.log(studies.size) / 4 - 2
    core = np.arange(first, math.log(reach) + 2, 0.5)
    return np.concatenate([core[0] - _TAILS[::-1], core, core[-1] + _TAILS])


class TauLine:
    """A continuous part of τ's prior, on the line of its link, or of log τ if it has none."""

    def __init__(self, part: Part, studies: Studies) -> None:
        assert part.shape is not None
        self.part, self._shape, self._logged = part, part.shape, part.link == REAL
        fan = quadrature.edges_around([part.shape.anchor], part.lower, part.upper)[0]
        centre, width = part.shape.anchor
        grid, fan = _log_taus(studies), np.append(fan[np.abs(fan - centre) < 30 * width], centre)
        if self._logged:
            with np.errstate(divide="ignore"):
                ends = np.clip(np.log([part.lower, part.upper]), -_LOG_RANGE, _LOG_RANGE / 2)
            fan = np.log(fan[fan > 0])
        else:
            ends = np.clip([part.lower, part.upper], -_LINK_RANGE, _LINK_RANGE)
            grid = part.link.to_line(np.exp(grid))
            # Keeps the outermost cells within a few times their distance from the rest.
            fan = np.append(fan, centre + np.outer([-1, 1], 8.0 ** np.arange(2, 5)))
        grid = np.unique(np.clip(np.concatenate([grid, fan, ends]), *ends))
        # Rounding would make false peaks of points that nearly coincide.
        self.grid = grid[np.append(np.diff(grid) > 1e-9 * np.abs(grid[1:]), True)]
        self.grid = np.union1d(self.grid, ends[:1]) if len(self.grid) < 2 else self.grid

    def taus(self, z: Floats) -> Floats:
        values = np.exp(z) if self._logged else self.part.link.to_value(z)
        return np.clip(values, *self.part.support)

    @np.errstate(over="ignore")
    def log_prior(self, z: Floats) -> Floats:
        """The weighted density on the line."""
        shape = self._shape.log_shape(np.exp(z)) + z if self._logged else self._shape.log_shape(z)
        return np.maximum(shape, -1e300) + self.part.log_weight

    def posterior(
        self, log_likelihood: Callable[[Floats, np.ndarray], Floats], size: int
    ) -> Latent:
        """The prior times each of `size` likelihoods, which take flat arrays of τ and of rows."""

        def log_f(z: Floats, rows: np.ndarray) -> Floats:
            values = log_likelihood(self.taus(z).ravel(), np.repeat(rows, z.shape[1]))
            return values.reshape(z.shape) + self.log_prior(z)

        return Latent(log_f, self.grid, size)


class Maximum(NamedTuple):
    """The largest log likelihood, and where it is."""

    log_likelihood: float
    delta: float
    tau: float


# The hypotheses and the table of effects ask for the same fits.
@lru_cache(maxsize=8)
def maximum_likelihood(studies: Studies, delta: float | None, tau: float | None) -> Maximum:
    """The global maximum over those of δ and τ ≥ 0 that are None."""

    def profile(taus: Floats) -> tuple[Floats, Floats]:
        deltas = studies.peak(taus, 1e-3)[0] if delta is None else np.full(len(taus), delta)
        return studies.log_ratio(deltas[:, None], taus)[:, 0], deltas

    def log_f(z: Floats, _: np.ndarray) -> Floats:
        return profile(studies.unit * np.sinh(z).ravel())[0].reshape(z.shape)

    if tau is None:
        reach = 2 * (np.abs(studies.estimates).max() + studies.errors.max() + abs(delta or 0))
        grid = np.arange(0, math.asinh(reach / studies.unit) + 1, 0.2)
        tau = studies.unit * math.sinh(Latent(log_f, grid).maximum()[0])
    (height,), (best,) = profile(np.array([tau], dtype=float))
    return Maximum(studies.log_baseline + float(height), float(best), tau)
