"""The likelihood of the log odds ratio ψ of two binomial rates, whose log odds are β ± ψ/2."""

from __future__ import annotations

import numpy as np
from scipy import special

from bayesmodels.analytic.marginal import Likelihood
from bayesmodels.numerics.latent import Latent
from bayesmodels.numerics.links import REAL
from bayesmodels.numerics.peak import locate_peak
from bayesmodels.numerics.special import binomial_log_pmf, log_rate_ratio, log_sum_exp
from bayesmodels.records import Floats

_SIDES = np.array([0.5, -0.5])
# Beyond it, the likelihood is constant or nothing.
_LARGEST = 200.0
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(40)
_LOG_WEIGHTS = np.log(_WEIGHTS) + _NODES**2 / 2
_MOST_STEPS = 100


class ProportionLikelihood(Likelihood):
    """One row, relative to ψ = 0, with β ~ Normal(0, 1) integrated out (Kass and Vaidyanathan)."""

    link, size = REAL, 1

    def __init__(self, successes: Floats, trials: Floats) -> None:
        self.successes, self.trials = successes, trials
        rates = (successes + 0.5) / (trials + 1)
        self._logits, self._precisions = special.logit(rates), (trials + 1) * rates * (1 - rates)
        self._at_logits = float(binomial_log_pmf(successes, trials, rates).sum())
        self._at_null = float(self._integral(np.zeros(1))[0])
        self.log_baseline = self._at_logits + self._at_null - np.log(2 * np.pi) / 2
        self.error = 1e-8 + 1e-15 * abs(self._at_null)

    def _fit(self, beta: Floats, psi: Floats) -> Floats:
        """The log likelihood over that at the smoothed rates."""
        groups = zip(
            _SIDES, self._logits, self.successes, self.trials - self.successes, strict=True
        )
        first, second = (log_rate_ratio(beta + side * psi, *data) for side, *data in groups)
        return first + second

    def _mode(self, psi: Floats) -> tuple[Floats, Floats]:
        """Of β given each ψ, and its width: Newton's method inside a shrinking bracket."""
        shifts = psi[:, None] * _SIDES
        beta = (self._logits - shifts) @ self._precisions / (1 + self._precisions.sum())
        lower, upper = -_LARGEST + 0 * psi, _LARGEST + 0 * psi
        for _ in range(_MOST_STEPS):
            rates = special.expit(beta[:, None] + shifts)
            slope = self.successes.sum() - rates @ self.trials - beta
            bend = 1 + (rates * (1 - rates)) @ self.trials
            if (slope**2 < 1e-3 * bend).all():
                break
            lower, upper = np.where(slope > 0, beta, lower), np.where(slope < 0, beta, upper)
            moved = beta + slope / bend
            is_safe = abs(moved - beta) <= (upper - lower) / 2
            beta = np.where(is_safe, moved, (lower + upper) / 2)
        return beta, bend**-0.5

    def _integral(self, psi: Floats) -> Floats:
        mode, width = self._mode(psi)
        beta = mode[:, None] + width[:, None] * _NODES
        logs = self._fit(beta, psi[:, None]) - beta**2 / 2 + _LOG_WEIGHTS
        return log_sum_exp(logs) + np.log(width)

    def anchor(self) -> tuple[Floats, Floats]:
        return -np.diff(self._logits), np.sqrt([(1 / self._precisions).sum()])

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        psi, which = np.unique(np.clip(z, -_LARGEST, _LARGEST), return_inverse=True)
        return np.where(z == 0, 0, self._integral(psi)[which].reshape(z.shape) - self._at_null)

    def maximum_log_likelihood(self, psi: float | None) -> float:
        if psi is None:
            rates = self.successes / np.maximum(self.trials, 1)
            return float(binomial_log_pmf(self.successes, self.trials, rates).sum())
        fixed, reach = np.array(psi), 60 + abs(psi)
        best = locate_peak(lambda beta: self._fit(beta, fixed), -reach, reach, 1e-12)
        return self._at_logits + float(self._fit(np.array(best), fixed))

    def draw_mean_log_odds(self, psi: Floats, rng: np.random.Generator) -> Floats:
        """Exact draws of β, one given each ψ."""
        psi = np.clip(psi, -_LARGEST, _LARGEST)

        def log_f(beta: Floats, rows: np.ndarray) -> Floats:
            return self._fit(beta, psi[rows, None]) - beta**2 / 2

        return Latent(log_f, np.linspace(-140, 140, 29), len(psi)).draws(rng)
