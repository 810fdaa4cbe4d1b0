"""Laplace's approximation to the likelihood with the random effects integrated out; its maxima."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bayesmodels.mixed.curvature import Curvature, ScaledDesign
from bayesmodels.mixed.generalised import Generalised
from bayesmodels.mixed.proposals import LARGEST_SCORE
from bayesmodels.mixed.quadratic import Quadratic
from bayesmodels.numerics.ascent import ascend
from bayesmodels.numerics.context import numerical_context
from bayesmodels.records import Floats

_STEP = 1e-5
_NEWTON_STEPS = 60

# From hyperparameters (dimensions, draws) to each grouping's factors, and any dispersion.
type Unpacking = Callable[[Floats], tuple[list[Floats], Floats]]


def _on_rows(design: ScaledDesign, effects: Floats) -> Floats:
    return np.ravel(design.times(effects[:, None, None]))


class Integrated:
    """The approximation and its gradient. Each search for the effects starts from the last."""

    def __init__(self, problem: Generalised) -> None:
        self.problem = problem
        self.effects = np.zeros(sum(coding.size for coding in problem.codings))

    def _derivatives(self, eta: Floats, extra: Floats) -> list[Floats]:
        pair = self.problem.family.derivatives(eta[:, None], extra[:, None])
        return [self.problem.counts * each[:, 0] for each in pair]

    def _log_likelihoods(self, eta: Floats, extra: Floats) -> Floats:
        rows = self.problem.family.log_likelihood(eta[:, None], extra[:, None])
        return self.problem.counts * rows[:, 0]

    def _information(self, eta: Floats, extra: Floats) -> Floats | None:
        expected = self.problem.family.information(eta[:, None], extra[:, None])
        return None if expected is None else self.problem.counts * expected[:, 0]

    def _mode(self, design: ScaledDesign, base: Floats, extra: Floats) -> tuple[float, Curvature]:
        """Newton's method on the effects. Raises `LinAlgError` where it cannot go on."""

        def height(effects: Floats) -> float:
            rows = self._log_likelihoods(base + _on_rows(design, effects), extra)
            return float(np.nan_to_num(rows.sum() - effects @ effects / 2, nan=-np.inf))

        effects = max(self.effects, 0 * self.effects, key=height)
        value = height(effects)
        for _ in range(_NEWTON_STEPS if value > -1e300 else 0):
            slopes, weights = self._derivatives(base + _on_rows(design, effects), extra)
            curvature = Curvature(design, weights[:, None])
            gradient = design.transposed_times(slopes[:, None, None]).ravel() - effects
            step = curvature.solve(gradient[:, None, None]).ravel()
            if not np.isfinite(step).all():
                break
            if (gain := gradient @ step) < 1e-13 * (1 + len(step)):
                self.effects = effects
                return value, curvature
            while (higher := height(effects + step)) < value and gain > 1e-6:
                step, gain = step / 2, gain / 2
            effects, value = effects + step, higher
        raise np.linalg.LinAlgError

    def __call__(
        self, factors: Sequence[Floats], base: Floats, extra: Floats
    ) -> tuple[float, list[Floats], Floats, Floats]:
        """The value, and its gradients in the factors, in the fixed part of η and in `extra`."""
        design = ScaledDesign(self.problem.codings, [factor[..., :1] for factor in factors])
        value, observed = self._mode(design, base, extra)
        eta = base + _on_rows(design, self.effects)
        slopes, weights = self._derivatives(eta, extra)
        expected = self._information(eta, extra)
        curvature = observed if expected is None else Curvature(design, expected[:, None])
        solutions = curvature.row_solutions()
        variances = np.ravel(curvature.variances(solutions))

        def penalty(eta: Floats, extra: Floats) -> Floats:
            own = self._information(eta, extra)
            return -variances / 2 * (self._derivatives(eta, extra)[1] if own is None else own)

        # The determinant moves with the mode, whose own movement this adjoint accounts for.
        tilt = (penalty(eta + _STEP, extra) - penalty(eta - _STEP, extra)) / (2 * _STEP)
        adjoint = observed.solve(design.transposed_times(tilt[:, None, None])).ravel()
        shift = np.broadcast_to(_on_rows(design, adjoint), eta.shape)
        on_eta = slopes + tilt - weights * shift

        def total(extra: Floats) -> float:
            rows = self._log_likelihoods(eta, extra) + penalty(eta, extra)
            return float(rows.sum() + shift @ self._derivatives(eta, extra)[0])

        steps = _STEP * (
            np.abs(extra) if self.problem.family.has_dispersion else np.ones(len(extra))
        )
        on_extra = np.array([total(extra + d) - total(extra - d) for d in np.diag(steps)])
        on_factors, start = [], 0
        for coding, solution in zip(self.problem.codings, solutions, strict=True):
            own = start + coding.positions
            rows = on_eta[:, None] * self.effects[own] + slopes[:, None] * adjoint[own]
            rows -= (weights if expected is None else expected)[:, None] * solution[..., 0]
            on_factors.append(coding.columns.T @ rows)
            start += coding.size
        return value - curvature.log_determinant[0] / 2, on_factors, on_eta, on_extra / (2 * steps)


class _Objective:
    """Of hyperparameters that `unpack` understands, and then of a submodel's coefficients."""

    def __init__(
        self,
        problem: Generalised,
        columns: np.ndarray,
        unpack: Unpacking,
        count: int,
        log_prior: Callable[[Floats, Floats], tuple[float, Floats]],
    ) -> None:
        self.problem, self.columns, self.unpack, self.count = problem, columns, unpack, count
        self.log_prior, self.integrated = log_prior, Integrated(problem)
        self._fixed, self._thresholds = problem.fixed[:, columns], problem.family.thresholds
        self._nudges = _STEP * np.hstack([np.zeros((count, 1)), np.eye(count), -np.eye(count)])

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        count, thresholds = self.count, self._thresholds
        own, coefficients = point[:count], point[count:]
        prior, gradient = self.log_prior(own, coefficients)
        factors, spread = self.unpack(own[:, None] + self._nudges)
        extra = coefficients[:thresholds] if thresholds else spread[:, 0]
        base = self.problem.offset + self._fixed @ coefficients
        try:
            value, on_factors, on_eta, on_extra = self.integrated(factors, base, extra)
        except np.linalg.LinAlgError:
            return -math.inf, gradient
        moved = np.zeros(2 * count + 1) if thresholds else on_extra @ spread
        for factor, on_factor in zip(factors, on_factors, strict=True):
            moved += np.tensordot(on_factor, factor)
        gradient[:count] += (moved[1 : count + 1] - moved[count + 1 :]) / (2 * _STEP)
        gradient[count:] += on_eta @ self._fixed
        gradient[count : count + thresholds] += on_extra[:thresholds]
        return value + prior, gradient

    def state(self, point: Floats) -> tuple[ScaledDesign, Floats, Floats]:
        """The design, η and the family's further parameters, with the effects last found."""
        factors, spread = self.unpack(point[: self.count, None])
        design, coefficients = ScaledDesign(self.problem.codings, factors), point[self.count :]
        eta = self.problem.offset + self._fixed @ coefficients
        extra = coefficients[: self._thresholds] if self._thresholds else spread[:, 0]
        return design, eta + _on_rows(design, self.integrated.effects), extra

    def _scaling(self, point: Floats) -> Floats:
        """A rough inverse curvature, without which the coefficients would be slow to settle."""
        problem, count, (design, eta, extra) = self.problem, self.count, self.state(point)
        products = Quadratic.around(problem, eta, 0 * eta, extra).marginal(design)[0][..., 0]
        precision = products[np.ix_(self.columns, self.columns)] + 0.01 * np.eye(len(point) - count)
        inverse = np.eye(len(point)) / max((c.levels for c in problem.codings), default=10)
        if problem.family.has_dispersion:
            inverse[count - 1, count - 1] = 1 / problem.counts.sum()
        inverse[count:, count:] = np.linalg.inv(precision)
        return inverse

    def maximum(self, start: Floats, tolerance: float) -> tuple[Floats, float, bool]:
        """From a start for the hyperparameters."""
        point = np.append(
            start, self.problem.family.start(self.problem.counts, self.problem.offset)
        )
        point = np.pad(point, (0, self.count + self.columns.sum() - len(point)))

        def objective(points: Floats, _: np.ndarray) -> tuple[Floats, Floats]:
            value, gradient = self(points[0])
            return np.array([value]), gradient[None]

        found = ascend(objective, point[None], lambda at, _: self._scaling(at[0])[None], tolerance)
        return found[0][0], float(found[1][0]), bool(found[2][0])


@numerical_context()
def maximum_log_likelihood(problem: Generalised, columns: np.ndarray) -> float:
    """NaN if it was not found."""
    hyperprior = problem.hyperprior

    def unpack(values: Floats) -> tuple[list[Floats], Floats]:
        return hyperprior.free_factors(values), np.exp(values[hyperprior.free_size :])

    def flat(own: Floats, coefficients: Floats) -> tuple[float, Floats]:
        return 0.0, np.zeros(len(own) + len(coefficients))

    start = np.append(0.4 * hyperprior.is_free_diagonal, [-0.3] * hyperprior.has_dispersion)
    _, value, converged = _Objective(problem, columns, unpack, len(start), flat).maximum(
        start, 1e-7
    )
    return value + problem.constant if converged else math.nan


class Mode(NamedTuple):
    """The scores, with their variances given the rest; all the fixed coefficients; and η."""

    scores: Floats
    variances: Floats
    coefficients: Floats
    eta: Floats


def posterior_mode(problem: Generalised, columns: np.ndarray) -> Mode:
    """Roughly, and with no correlations, to start a proposal from."""
    hyperprior, prior = problem.hyperprior, problem.prior
    to_scores = np.eye(hyperprior.dimensions)[:, hyperprior.is_spread]
    to_fixed, count = np.eye(len(columns))[:, columns], to_scores.shape[1]

    def unpack(values: Floats) -> tuple[list[Floats], Floats]:
        scores = to_scores @ values.clip(-LARGEST_SCORE, LARGEST_SCORE)
        return hyperprior.factors(scores), hyperprior.dispersion(scores)

    def log_prior(own: Floats, coefficients: Floats) -> tuple[float, Floats]:
        # Wider than the real prior, whose peak at zero would be a mode of its own.
        spreads = np.maximum(prior.scales, 1) ** 2 + prior.squares(to_fixed @ coefficients)
        pulls = prior.precisions(spreads[:, None], columns)[..., 0] @ coefficients
        value = own @ own + np.log(spreads).sum() + (pulls * coefficients)[: prior.locations].sum()
        return -value / 2, -np.concatenate([own, pulls])

    objective = _Objective(problem, columns, unpack, count, log_prior)
    point, value, _ = objective.maximum(np.full(count, -0.5), 0.01)
    if not math.isfinite(value):
        raise np.linalg.LinAlgError
    here, eta = objective(point)[1], objective.state(point)[1]
    steps = 1e-3 * np.eye(len(point))[:count]
    curvatures = np.array([(here - objective(point + step)[1]) @ step for step in steps]) / 1e-6
    scores = to_scores @ point[:count].clip(1 - LARGEST_SCORE, LARGEST_SCORE - 1)
    return Mode(scores, 1 / np.fmax(to_scores @ curvatures, 1), to_fixed @ point[count:], eta)
