"""Averaging a one-parameter likelihood over a prior, and the posterior that results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from bayesmodels.errors import EvidenceError, InputError
from bayesmodels.numerics import quadrature
from bayesmodels.numerics.links import Link
from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.priors import Prior, as_prior
from bayesmodels.priors.parts import Part, draw_from, log_density_of
from bayesmodels.records import Floats

_LARGEST_ERROR = 1e-5
_ROWS_AT_ONCE = 128


class Likelihood:
    """The likelihoods of several data sets, one a row, as functions of one parameter.

    Each is a ratio to the likelihood at a reference value, usually the null.
    """

    link: Link
    size: int
    # Of `log_ratio`, where that is itself an integral.
    error: float = 0.0

    def anchor(self) -> tuple[Floats, Floats]:
        """Roughly where each row peaks on the link's line, and how wide it is."""
        raise NotImplementedError

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        """At points z of shape (len(rows), any) on the link's line, whose ends are allowed."""
        raise NotImplementedError

    def prepare(self, part: Part) -> float:
        """Get ready to be averaged over a part, and return any error that depends on the part."""
        return 0.0

    def shortcut(self, part: Part) -> tuple[Floats, Floats] | None:
        """A quicker exact integral against an unweighted part, and its error.

        Rows that are NaN fall back on quadrature.
        """
        return None

    def log_ratio_at(self, values: Floats) -> Floats:
        """The first row's log ratio at values of the parameter."""
        z = np.reshape(self.link.to_line(values), (1, -1))
        return self.log_ratio(z, np.zeros(1, dtype=int)).reshape(np.shape(values))


def check_range(prior: Prior, link: Link, parameter: str) -> None:
    """Refuse a prior with mass where the parameter cannot be."""
    lower, upper = prior.support
    if lower < link.lower or upper > link.upper:
        raise InputError(
            f"The prior {prior} reaches outside the range of {parameter}, which is "
            f"{link.lower:g} to {link.upper:g}. Truncate it, or choose another."
        )


def analytic_prior(prior: object, link: Link, parameter: str) -> Prior:
    """The prior given to a broadcasting function, checked."""
    checked = as_prior(prior)
    if checked.parts is None:
        raise InputError(f"{checked} has no analytic route. Give it to a test class instead.")
    check_range(checked, link, parameter)
    return checked


def _integrand(likelihood: Likelihood, part: Part, rows: np.ndarray) -> quadrature.LogIntegrand:
    def log_f(z: Floats, local_rows: np.ndarray) -> Floats:
        assert part.shape is not None
        moved = likelihood.link.from_line_of(part.link, z)
        return likelihood.log_ratio(moved, rows[local_rows]) + part.shape.log_shape(z)

    return log_f


def _by_quadrature(likelihood: Likelihood, part: Part, rows: np.ndarray) -> quadrature.Integral:
    assert part.shape is not None
    peak, width = (values[rows] for values in likelihood.anchor())
    if part.link != likelihood.link:
        sides = np.array([peak - width, peak + width])
        sides = np.clip(part.link.from_line_of(likelihood.link, sides), -1e9, 1e9)
        peak, width = sides.mean(axis=0), np.clip(sides[1] - sides[0], 1e-15, 1e3) / 2
    edges = quadrature.edges_around([(peak, width), part.shape.anchor], part.lower, part.upper)
    return quadrature.integrate(_integrand(likelihood, part, rows), edges)


def over_part(likelihood: Likelihood, part: Part) -> tuple[Floats, Floats]:
    """The log of each row's integral against one part of a prior, and its error."""
    size, own_error = likelihood.size, likelihood.prepare(part)
    if part.shape is None:
        z = np.full((size, 1), likelihood.link.from_line_of(part.link, part.lower))
        return likelihood.log_ratio(z, np.arange(size))[:, 0] + part.log_weight, np.full(
            size, own_error
        )
    log, error = likelihood.shortcut(part) or (np.full(size, np.nan), np.zeros(size))
    remaining = np.isnan(log).nonzero()[0]
    for start in range(0, len(remaining), _ROWS_AT_ONCE):
        rows = remaining[start : start + _ROWS_AT_ONCE]
        integral = _by_quadrature(likelihood, part, rows)
        if not np.all(integral.error < _LARGEST_ERROR + 1e-14 * np.abs(integral.log)):
            raise EvidenceError(
                f"The integral over {part.shape} did not converge. Its tails are too heavy, or "
                "its scale too extreme, for these data."
            )
        log[rows], error[rows] = integral.log, integral.error
    return log + part.log_weight, error + own_error


def log_marginal(likelihood: Likelihood, prior: Prior) -> tuple[Floats, Floats]:
    """The log of each row's likelihood ratio averaged over the prior, and its error."""
    assert prior.parts is not None
    results = [over_part(likelihood, part) for part in prior.parts]
    if len(results) == 1:
        return results[0][0], results[0][1] + likelihood.error
    logs, errors = np.array(results).transpose(1, 2, 0)
    total = log_sum_exp(logs)
    shares = np.exp(logs - np.maximum(total, -1e308)[:, None])
    return total, (errors * shares).sum(axis=1) + likelihood.error


class Posterior:
    """The exact posterior of the parameter, given the likelihood's first row."""

    def __init__(self, likelihood: Likelihood, prior: Prior) -> None:
        assert prior.parts is not None
        self._likelihood, self._parts = likelihood, prior.parts
        self._prior = prior
        # One density needs no weight, and its quantiles no integral but their own.
        if len(self._parts) == 1 and self._parts[0].shape is not None:
            likelihood.prepare(self._parts[0])
        else:
            assert self._log_total is not None

    @cached_property
    def _log_masses(self) -> Floats:
        return np.array([over_part(self._likelihood, part)[0][0] for part in self._parts])

    @cached_property
    def _log_total(self) -> float:
        if (total := float(log_sum_exp(self._log_masses))) == -np.inf:
            raise InputError(
                f"The data are impossible under {self._prior}, so it has no posterior."
            )
        return total

    @cached_property
    def _quantiles(self) -> Sequence[Callable[[Floats], Floats]]:
        def quantile_of(part: Part) -> Callable[[Floats], Floats]:
            if part.shape is None:
                return part.quantile
            row = np.zeros(1, dtype=int)
            integral = _by_quadrature(self._likelihood, part, row)
            inverse = quadrature.InverseCdf(_integrand(self._likelihood, part, row), integral)
            return lambda probabilities: part.link.to_value(inverse(probabilities))

        return [quantile_of(part) for part in self._parts]

    def logpdf(self, values: Floats) -> Floats:
        """The log density of the continuous part."""
        values = np.asarray(values, dtype=float)
        log_prior = log_density_of(self._parts, values)
        return log_prior + self._likelihood.log_ratio_at(values) - self._log_total

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return draw_from(self._quantiles, list(self._log_masses), size, rng)

    def quantile(self, probabilities: Floats) -> Floats:
        probabilities = np.asarray(probabilities, dtype=float)
        if len(self._parts) == 1:
            return self._quantiles[0](probabilities)
        grid = (np.arange(20_000) + 0.5) / 20_000
        values = np.concatenate([quantile(grid) for quantile in self._quantiles])
        weights = np.repeat(normalised(self._log_masses), len(grid))
        return np.quantile(values, probabilities, weights=weights, method="inverted_cdf")
