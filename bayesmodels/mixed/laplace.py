"""Laplace's approximation to the likelihood with the random effects integrated out; its maxima."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bayesmodels.mixed.curvature import Curvature, ScaledDesign
from bayesmodels.mixed.problem import Problem, Target
from bayesmodels.mixed.quadratic import Quadratic, restricted
from bayesmodels.numerics.ascent import ascend
from bayesmodels.records import Floats

_STEP = 1e-5
_NEWTON_STEPS = 60
# Beyond this, normal scores lose their digits.
LARGEST_SCORE = 7.5

# From hyperparameters (draws, dimensions) to each grouping's factors, and σ or the dispersion.
type Unpacking = Callable[[Floats], tuple[list[Floats], Floats]]


class Integrated:
    """The approximation and its gradient. Each search for the effects starts from the last."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.effects = np.zeros(sum(grouping.size for grouping in problem.groupings))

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
            rows = self._log_likelihoods(base + design.matrix @ effects, extra)
            return float(np.nan_to_num(rows.sum() - effects @ effects / 2, nan=-np.inf))

        effects = max(self.effects, 0 * self.effects, key=height)
        value = height(effects)
        for _ in range(_NEWTON_STEPS if value > -1e300 else 0):
            slopes, weights = self._derivatives(base + design.matrix @ effects, extra)
            curvature, gradient = Curvature(design, weights), design.matrix.T @ slopes - effects
            step = curvature.solve(gradient)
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
        design = ScaledDesign(self.problem, factors)
        value, observed = self._mode(design, base, extra)
        eta = base + design.matrix @ self.effects
        slopes, weights = self._derivatives(eta, extra)
        expected = self._information(eta, extra)
        curvature = observed if expected is None else Curvature(design, expected)
        solutions = curvature.row_solutions()
        variances = curvature.variances(solutions)

        def penalty(eta: Floats, extra: Floats) -> Floats:
            own = self._information(eta, extra)
            return -variances / 2 * (self._derivatives(eta, extra)[1] if own is None else own)

        # The determinant moves with the mode, whose own movement this adjoint accounts for.
        tilt = (penalty(eta + _STEP, extra) - penalty(eta - _STEP, extra)) / (2 * _STEP)
        adjoint = observed.solve(design.matrix.T @ tilt)
        shift = design.matrix @ adjoint
        on_eta = slopes + tilt - weights * shift

        def total(extra: Floats) -> float:
            rows = self._log_likelihoods(eta, extra) + penalty(eta, extra)
            return float(rows.sum() + shift @ self._derivatives(eta, extra)[0])

        steps = _STEP * (np.abs(extra) if self.problem.family.has_spread else np.ones(len(extra)))
        on_extra = np.array([total(extra + d) - total(extra - d) for d in np.diag(steps)])
        on_factors, start = [], 0
        for grouping, solution in zip(self.problem.groupings, solutions, strict=True):
            own = start + grouping.positions
            rows = on_eta[:, None] * self.effects[own] + slopes[:, None] * adjoint[own]
            rows -= (weights if expected is None else expected)[:, None] * solution
            on_factors.append(grouping.columns.T @ rows)
            start += grouping.size
        return value - curvature.log_determinant / 2, on_factors, on_eta, on_extra / (2 * steps)


@dataclass(frozen=True, eq=False)
class Optimum:
    """`curvature` is in the hyperparameters, at these coefficients."""

    value: float
    hyperparameters: Floats
    coefficients: Floats
    eta: Floats
    converged: bool
    curvature: Callable[[], Floats]


def _maximise(
    problem: Problem,
    target: Target,
    unpack: Unpacking,
    start: Floats,
    log_prior: Callable[[Floats, Floats], tuple[float, Floats]],
    tolerance: float,
) -> Optimum:
    integrated, count, family = Integrated(problem), len(start), problem.family
    columns, thresholds = problem.fixed @ target.expansion, family.thresholds
    nudges = np.vstack([np.zeros(count), _STEP * np.eye(count), -_STEP * np.eye(count)])

    def objective(point: Floats) -> tuple[float, Floats]:
        own, coefficients = point[:count], point[count:]
        prior, gradient = log_prior(own, coefficients)
        factors, spread = unpack(own + nudges)
        extra = coefficients[:thresholds] if thresholds else spread[:, 0]
        try:
            value, on_factors, on_eta, on_extra = integrated(
                [factor[0] for factor in factors], problem.offset + columns @ coefficients, extra
            )
        except np.linalg.LinAlgError:
            return -math.inf, gradient
        moved = np.zeros(len(nudges)) if thresholds else on_extra @ spread
        for factor, on_factor in zip(factors, on_factors, strict=True):
            moved += (factor * on_factor).sum(axis=(1, 2))
        gradient[:count] += (moved[1 : count + 1] - moved[count + 1 :]) / (2 * _STEP)
        gradient[count:] += on_eta @ columns
        gradient[count : count + thresholds] += on_extra[:thresholds]
        return value + prior, gradient

    def state(point: Floats) -> tuple[ScaledDesign, Floats, Floats]:
        factors, spread = unpack(point[None, :count])
        design = ScaledDesign(problem, [factor[0] for factor in factors])
        eta = problem.offset + columns @ point[count:] + design.matrix @ integrated.effects
        return design, eta, point[count : count + thresholds] if thresholds else spread[:, 0]

    def scaling(point: Floats) -> Floats:
        """A rough inverse curvature, without which the coefficients would be slow to settle."""
        design, eta, extra = state(point)
        products = Quadratic.around(problem, eta, 0 * eta, extra).marginal(design)[0]
        precision = restricted(products, target.expansion)[0] + 0.01 * np.eye(target.width)
        inverse = np.eye(len(point)) / max((g.levels for g in problem.groupings), default=10)
        if family.has_spread:
            inverse[count - 1, count - 1] = 1 / problem.counts.sum()
        inverse[count:, count:] = np.linalg.inv(precision)
        return inverse

    point = np.concatenate([start, family.start(problem.counts, problem.offset)])
    point = np.pad(point, (0, count + target.width - len(point)))
    point, value, converged = ascend(objective, point, scaling, tolerance)
    eta = state(point)[1]

    def curvature() -> Floats:
        steps = 1e-3 * np.eye(len(point))[:count]
        here = objective(point)[1]
        rows = np.reshape([(here - objective(point + d)[1])[:count] for d in steps], (count, count))
        return np.nan_to_num(rows + rows.T) / 2e-3

    return Optimum(value, point[:count], point[count:], eta, converged, curvature)


@np.errstate(all="ignore")
def maximum_likelihood(problem: Problem, target: Target) -> tuple[float, int]:
    """The largest log likelihood, NaN if it was not found; and the number of free parameters."""
    entries = [block.free_entries for block in problem.blocks]
    count = sum(map(len, entries))

    def unpack(values: Floats) -> tuple[list[Floats], Floats]:
        pairs = zip(problem.by_block(values, lambda b: len(b.free_entries)), entries, strict=True)
        spread = np.exp(values[:, count:].T)
        factors = problem.assembled([np.tensordot(own, basis, 1) for own, basis in pairs])
        return [f * spread.T[:, None] for f in factors] if problem.is_gaussian else factors, spread

    def flat(own: Floats, coefficients: Floats) -> tuple[float, Floats]:
        return 0.0, np.zeros(len(own) + len(coefficients))

    diagonal = [0.4 * (np.trace(basis, axis1=1, axis2=2) > 0) for basis in entries]
    start = np.concatenate([*diagonal, np.full(int(problem.family.has_spread), -0.3)])
    found = _maximise(problem, target, unpack, start, flat, 1e-7)
    value = found.value + problem.constant if found.converged else math.nan
    return value, len(start) + target.width


@np.errstate(all="ignore")
def posterior_mode(problem: Problem, target: Target) -> Optimum:
    """Roughly, to start a proposal from. The hyperparameters are scores, and then any log σ."""
    count = problem.dimensions

    def unpack(values: Floats) -> tuple[list[Floats], Floats]:
        scores = np.clip(values[:, :count], -LARGEST_SCORE, LARGEST_SCORE)
        if not problem.is_gaussian:
            return problem.factors(scores), problem.dispersion(scores)
        sigma = np.exp(values[:, count:].T)
        return [factor * sigma.T[:, None] for factor in problem.factors(scores)], sigma

    def log_prior(own: Floats, coefficients: Floats) -> tuple[float, Floats]:
        # Wider than the real prior, whose peak at zero would be a mode of its own.
        spreads = np.maximum(target.scales, 1) ** 2 + target.squares(coefficients)
        precisions = target.precisions(spreads[None], problem.family.location_sd)[0]
        scores, located = own * (np.arange(len(own)) < count), slice(problem.locations)
        value = scores @ scores + np.log(spreads).sum()
        value += precisions[located] @ coefficients[located] ** 2
        return -value / 2, -np.concatenate([scores, precisions * coefficients])

    start = np.concatenate([*(_low_sds(b.size, len(b.widths)) for b in problem.blocks), []])
    start = np.append(start, np.full(int(problem.family.has_spread), -0.3))
    return _maximise(problem, target, unpack, start, log_prior, 1e-3)


def _low_sds(size: int, terms: int) -> Floats:
    return np.where(np.arange(size) < terms, -0.6, 0.0)
