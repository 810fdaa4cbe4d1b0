"""A quadratic in place of each row's log likelihood, which makes a weighted linear mixed model."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bayesmodels.mixed.cross_products import CrossProducts, row_products
from bayesmodels.mixed.curvature import Curvature, ScaledDesign
from bayesmodels.mixed.families import Ordinal
from bayesmodels.mixed.generalised import Generalised
from bayesmodels.mixed.linear import LinearMixed
from bayesmodels.records import Floats

_NODES, _SHARES = np.polynomial.hermite_e.hermegauss(7)
_SHARES = _SHARES / _SHARES.sum()
_SMALLEST_WEIGHT = 1e-12
_STEPS, _SETTLED = 10, 0.1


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
    def around(
        cls, problem: Generalised, eta: Floats, variances: Floats, extra: Floats
    ) -> Quadratic:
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

    @classmethod
    def settled(
        cls,
        problem: Generalised,
        columns: np.ndarray,
        eta: Floats,
        scores: Floats,
        coefficients: Floats,
        is_held: bool = False,
    ) -> Quadratic:
        """The best normal approximation at some scores, by damped fixed-point steps from η.

        The coefficients set the prior's g, and stay as they are if that `is_held`.
        """
        prior, thresholds = problem.prior, problem.family.thresholds
        design = ScaledDesign(problem, problem.hyperprior.factors(scores[:, None]))
        g = 2 * (prior.scales**2 + prior.squares(coefficients)) / (prior.sizes(columns) + 1)
        precision, own = prior.precisions(g[:, None], columns)[..., 0], np.ix_(columns, columns)
        extra, fixed = problem.extra(scores[:, None], coefficients[:, None])[:, 0], coefficients * 1
        quadratic = cls.around(problem, eta, variances := np.zeros(len(eta)), extra)
        for count in range(_STEPS if problem.codings or is_held else 0):
            products, slopes, curvature = quadratic.marginal(design)
            if not is_held:
                fixed[columns] = np.linalg.solve(
                    products[own] + precision, products[-1, :-1][columns]
                )
            step = problem.offset + problem.fixed @ fixed - eta
            step += design.matrix @ (slopes @ np.append(-fixed, 1))
            rate = 0.8 / max(1, np.abs(step).max() / 2)
            if thresholds:
                moved = extra + rate * (fixed[:thresholds] - extra)
                if (np.diff(moved) <= 0).any():
                    break
                extra = moved
            eta = eta + rate * step
            variances += 0.8 * (curvature.variances(curvature.row_solutions()) - variances)
            quadratic = cls.around(problem, eta, variances, extra)
            if quadratic.weights @ step**2 < _SETTLED and count > 1:
                break
        return quadratic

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

    def linear(self, problem: Generalised) -> LinearMixed:
        gram, *levels = row_products(problem.codings, self.columns, self.weights)
        gram[-len(self.gaps) :, -len(self.gaps) :] += self.gaps
        pull = self.gaps[-1, :-1]
        # The response's own square is only a constant, and this keeps the matrix definite.
        gram[-1, -1] += 1 + pull @ np.linalg.pinv(self.gaps[:-1, :-1], 1e-10) @ pull
        return LinearMixed(problem.hyperprior, problem.prior, CrossProducts.of(gram, *levels))
