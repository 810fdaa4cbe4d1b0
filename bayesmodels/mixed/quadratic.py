"""A quadratic in place of each row's log likelihood, which makes a weighted linear mixed model."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bayesmodels.mixed.curvature import Curvature, ScaledDesign
from bayesmodels.mixed.families import Ordinal
from bayesmodels.mixed.problem import Problem
from bayesmodels.records import Floats

_NODES, _SHARES = np.polynomial.hermite_e.hermegauss(7)
_SHARES = _SHARES / _SHARES.sum()
_SMALLEST_WEIGHT = 1e-12


@dataclass(frozen=True, eq=False)
class Quadratic:
    """Weighted least squares of the last of `columns` on the others and the random effects.

    Attributes
    ----------
    gaps : ndarray
        Further cross-products of the columns: what ordinal rows say of the thresholds' gaps.
    """

    weights: Floats
    columns: Floats
    gaps: Floats

    @classmethod
    def around(cls, problem: Problem, eta: Floats, variances: Floats, extra: Floats) -> Quadratic:
        """With the mean slope and curvature over a normal distribution of each η."""
        family, size = problem.family, problem.fixed.shape[1] + 1
        nodes = eta[:, None] + np.sqrt(variances)[:, None] * _NODES
        columns = np.column_stack([problem.fixed, eta - problem.offset])
        gaps = np.zeros((size, size))
        if not isinstance(family, Ordinal):
            slope, weights = (x @ _SHARES for x in family.derivatives(nodes, extra[:, None]))
            weights = np.maximum(weights, _SMALLEST_WEIGHT)
        else:
            upper, lower, on_upper, on_lower, on_gap = family.sides(nodes, extra[:, None]) @ _SHARES
            sides, count = np.eye(family.thresholds + 2)[:, 1:-1], family.thresholds
            above, below = sides[family.category + 1], sides[family.category]
            on_upper = on_upper + _SMALLEST_WEIGHT * above.sum(axis=1)
            on_lower = on_lower + _SMALLEST_WEIGHT * below.sum(axis=1)
            slope, weights = -upper - lower, on_upper + on_lower
            # A row acts through a weighted mean of its two thresholds, and through their gap.
            shares = (on_upper[:, None] * above + on_lower[:, None] * below) / weights[:, None]
            columns[:, :count], gap = -shares, above - below
            columns[:, -1] -= shares @ extra
            on_gap = problem.counts * (on_gap + on_upper * on_lower / weights)
            # The gap of a rare category has a long tail, like a gamma variable's.
            sizes = np.bincount(family.category, problem.counts)[family.category]
            on_gap *= sizes / (sizes + 3)
            pulls = upper[:, None] * above + lower[:, None] * below + slope[:, None] * shares
            gaps[:count, :count] = gap.T @ (on_gap[:, None] * gap)
            linear = problem.counts @ pulls + gaps[:count, :count] @ extra
            gaps[:count, -1] = gaps[-1, :count] = linear
        columns[:, -1] += slope / weights
        return cls(problem.counts * weights, columns, gaps)

    def without(self, rows: np.ndarray) -> Quadratic:
        return replace(self, weights=self.weights * ~rows)

    @property
    def gram(self) -> Floats:
        return self.columns.T @ (self.weights[:, None] * self.columns) + self.gaps

    def marginal(self, design: ScaledDesign) -> tuple[Floats, Floats, Curvature]:
        """The columns' cross-products with the random effects integrated out; and those effects'
        regression on the columns, and their precision."""
        curvature = Curvature(design, self.weights)
        against = design.matrix.T @ (self.weights[:, None] * self.columns)
        slopes = curvature.solve(against)
        return self.gram - against.T @ slopes, slopes, curvature


def restricted(products: Floats, expansion: Floats) -> tuple[Floats, Floats]:
    """A submodel's precision and linear term, from cross-products that end with the response."""
    return expansion.T @ products[..., :-1, :-1] @ expansion, products[..., :-1, -1] @ expansion
