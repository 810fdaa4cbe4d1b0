"""The likelihood of the mean effect δ of several studies, averaged over their spread τ."""

from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from bayesmodels.analytic.given_tau import integrate_effect
from bayesmodels.analytic.heterogeneity import TauLine
from bayesmodels.analytic.marginal import Likelihood, Posterior
from bayesmodels.analytic.studies import Studies
from bayesmodels.errors import Argument, EvidenceError, InputError
from bayesmodels.numerics import chebyshev, latent, quadrature
from bayesmodels.numerics.latent import Latent
from bayesmodels.numerics.links import REAL
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.priors import InverseGamma, Mixture, Point, Prior
from bayesmodels.priors.parts import Part
from bayesmodels.records import Floats

DEFAULT_HETEROGENEITY = Mixture({Point(0): 0.5, InverseGamma(1, 0.15): 0.5})

_SHORTCUT_ERROR = 3e-8
_NEGLIGIBLE_NATS = 30.0
_MANY_POINTS = 500
# An edge this many widths from a peak is high enough for the quadrature to keep its panel.
_SEEN_FROM = 5.0
_NODES, _WEIGHTS = quadrature.clenshaw_curtis(16)


class _Joint(NamedTuple):
    """A log integral over δ and τ, the log of its absolute error, and the integrand over τ."""

    log: float
    log_error: float
    log_f: quadrature.LogIntegrand
    integral: quadrature.Integral


# A hypothesis, the evidence for heterogeneity and the estimates all need the same one.
@lru_cache(maxsize=8)
def _effect_first(studies: Studies, tau: Part, effect: Part) -> _Joint:
    line, seen = TauLine(tau, studies), list[Floats]()

    def log_f(z: Floats, _: np.ndarray) -> Floats:
        points = z.ravel()
        logs = np.array(integrate_effect(studies, effect, line.taus(points)))
        logs += line.log_prior(points)
        seen.append(np.array([points, logs[1]]))
        return logs[0].reshape(z.shape)

    integral = Latent(log_f, line.grid).on_panels()
    (log,), (error,) = integral.log, integral.error
    # The errors over δ are summed over every τ visited, each cell at its larger end.
    points, log_errors = np.hstack(seen)
    points, first = np.unique(points, return_index=True)
    cells = np.maximum(log_errors[first[1:]], log_errors[first[:-1]]) + np.log(np.diff(points))
    log_error = float(log_sum_exp(np.append(cells, log + np.log(error + 1e-300))))
    return _Joint(log, log_error, log_f, integral)


class _OnNodes(Likelihood):
    """The likelihood of δ, averaged over some values of τ."""

    link, size = REAL, 1

    def __init__(self, studies: Studies, taus: Floats, log_weights: Floats) -> None:
        self._studies, self._taus, self._log_weights = studies, taus, log_weights

    def anchor(self) -> tuple[Floats, Floats]:
        peaks, widths = self._studies.peak(self._taus)
        heights = self._studies.log_ratio(peaks[:, None], self._taus)[:, 0] + self._log_weights
        best = [(heights + np.log(widths)).argmax()]
        return peaks[best], widths[best]

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        logs = self._studies.log_ratio_on_grid(z.ravel(), self._taus) + self._log_weights[:, None]
        return log_sum_exp(logs, axis=0).reshape(z.shape)


class MetaLikelihood(Likelihood):
    """One row, relative to δ = τ = 0, for any prior on τ."""

    link, size = REAL, 1

    def __init__(self, studies: Studies, heterogeneity: Prior = DEFAULT_HETEROGENEITY) -> None:
        if heterogeneity.parts is None:
            raise InputError(Argument("heterogeneity"), " must be one of bayesmodels' own priors.")
        if heterogeneity.support[0] < 0:
            raise InputError(
                f"The heterogeneity is a standard deviation, but {heterogeneity} has mass below 0. "
                "Truncate it, or choose another."
            )
        self.studies = studies
        points = [part for part in heterogeneity.parts if part.shape is None]
        self._points = np.array([part.support[0] for part in points])
        self._log_weights = np.array([part.log_weight for part in points])
        self._lines = [TauLine(p, studies) for p in heterogeneity.parts if p.shape is not None]
        self.error = studies.error + (latent.ERROR if self._lines else 0)

    def _tau_given(self, line: TauLine, deltas: Floats) -> Latent:
        pairs = self.studies.log_ratio_at_pairs
        return line.posterior(lambda taus, rows: pairs(deltas[rows], taus), len(deltas))

    def _over_tau(self, line: TauLine, deltas: Floats) -> Floats:
        return self._tau_given(line, deltas).integral(self.error)[0]

    def _log_shares(self, deltas: Floats) -> Floats:
        """What each part of τ's prior adds to the ratio: one row a part, the points first."""
        deltas, which = np.unique(np.clip(deltas, -1e300, 1e300), return_inverse=True)
        pairs = self.studies.log_ratio_at_pairs
        shares = [
            pairs(deltas, np.full(len(deltas), tau)) + log_weight
            for tau, log_weight in zip(self._points, self._log_weights, strict=True)
        ]
        for line in self._lines:
            if len(deltas) < _MANY_POINTS:
                shares.append(self._over_tau(line, deltas))
            else:
                anchors = list(zip(*self._peaks, strict=True))
                edges = quadrature.edges_around(anchors, -np.inf, np.inf)[0]
                shares.append(chebyshev.interpolated(partial(self._over_tau, line), deltas, edges))
        return np.array(shares)[:, which]

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        return log_sum_exp(self._log_shares(z.ravel()), axis=0).reshape(z.shape)

    def _ridge(self, taus: Floats) -> tuple[Floats, Floats, Floats]:
        """At each τ, the best δ, its standard error, and the log ratio there."""
        peaks, widths = self.studies.peak(taus)
        return peaks, widths, self.studies.log_ratio(peaks[:, None], taus)[:, 0]

    @cached_property
    def _peaks(self) -> tuple[Floats, Floats]:
        """The peaks in δ and their widths: one for each likely τ, unless another buries it."""
        taus, log_weights = [self._points], [self._log_weights]
        for line in self._lines:
            z, width, _ = line.posterior(lambda taus, _: self._ridge(taus)[2], 1).peaks(1.0)[:, 0]
            taus.append(line.taus(z))
            log_weights.append(line.log_prior(z) + np.log(width))
        peaks, widths, heights = self._ridge(np.concatenate(taus))
        if len(peaks) == 1:
            return peaks, widths
        buried = self.log_ratio_at(peaks) - heights - np.concatenate(log_weights)
        kept = buried <= max(buried.min(), _NEGLIGIBLE_NATS)
        return peaks[kept], widths[kept]

    def anchor(self) -> tuple[Floats, Floats]:
        """The narrowest peak, with a width that puts a panel's edge on each of the others."""
        peaks, widths = self._peaks
        centre, width = peaks[widths.argmin()], widths.min()
        aimed = np.abs(peaks - centre) / width
        aimed = 3 ** (np.log(aimed[aimed > 1]) / np.log(3) % 1)
        for candidate in width * np.concatenate([[1], aimed, np.linspace(1, 3, 500)]):
            edges = quadrature.edges_around([(centre, candidate)], -np.inf, np.inf)
            if np.all(np.abs(edges - peaks[:, None]).min(axis=1) < _SEEN_FROM * widths):
                return np.array([centre]), np.array([candidate])
        raise EvidenceError(
            "These studies give the effect several sharp peaks, too far apart to integrate "
            "together. Analyse the components of the heterogeneity's prior one at a time."
        )

    def shortcut(self, part: Part) -> tuple[Floats, Floats] | None:
        if part.link != REAL:
            return None
        try:
            results = [
                np.add(self._joint(line, part)[:2], line.part.log_weight) for line in self._lines
            ]
        except EvidenceError:
            return None
        if self._points.size:
            at_points = np.array(integrate_effect(self.studies, part, self._points))
            results.extend((at_points + self._log_weights).T)
        log, log_error = log_sum_exp(np.array(results), axis=0)
        if not log_error < log + np.log(_SHORTCUT_ERROR + self.error):
            return None
        return np.array([log]), np.exp([log_error - log]) + latent.ROUNDING * abs(log)

    def _joint(self, line: TauLine, part: Part) -> _Joint:
        bare = (replace(each, log_weight=0.0) for each in (line.part, part))
        return _effect_first(self.studies, *bare)

    def _sole_part(self, prior: Prior) -> Part | None:
        """The prior's one stretch of density, if δ can be integrated over it first."""
        part, *others = prior.parts or ()
        return None if others or part.shape is None or self.shortcut(part) is None else part

    def quantiles(self, prior: Prior, levels: Floats) -> Floats:
        """Of δ's posterior. The nodes that integrated τ spare an integral at each δ."""
        if (part := self._sole_part(prior)) is None:
            return Posterior(self, prior).quantile(levels)
        taus, log_weights = [self._points], [self._log_weights]
        for line in self._lines:
            panels = self._joint(line, part).integral
            left, widths = panels.left[:, None], (panels.right - panels.left)[:, None]
            z = (left + widths * _NODES).ravel()
            weights = np.log((widths * _WEIGHTS).ravel()) + line.log_prior(z)
            shares = weights + integrate_effect(self.studies, part, line.taus(z))[0]
            matters = shares > shares.max() - _NEGLIGIBLE_NATS / 2
            taus.append(line.taus(z[matters]))
            log_weights.append(weights[matters])
        discrete = _OnNodes(self.studies, np.concatenate(taus), np.concatenate(log_weights))
        return Posterior(discrete, prior).quantile(levels)

    def tau_quantiles(self, prior: Prior, levels: Floats) -> Floats | None:
        """Of τ's posterior where it is above zero, if its prior there is one stretch of density."""
        if len(self._lines) != 1 or self._points.any() or (part := self._sole_part(prior)) is None:
            return None
        joint = self._joint(line := self._lines[0], part)
        return line.taus(quadrature.InverseCdf(joint.log_f, joint.integral)(levels))

    def draw_tau(self, deltas: Floats, rng: np.random.Generator) -> Floats:
        """Exact draws of τ, one given each δ."""
        chosen = np.zeros(len(deltas), dtype=int)
        if len(self._points) + len(self._lines) > 1:
            shares = self._log_shares(deltas)
            chosen = (shares - shares.max(axis=0) + rng.gumbel(size=shares.shape)).argmax(axis=0)
        taus = np.append(self._points, np.zeros(len(self._lines)))[chosen]
        for index, line in enumerate(self._lines, start=len(self._points)):
            here = chosen == index
            taus[here] = line.taus(self._tau_given(line, deltas[here]).draws(rng))
        return taus
