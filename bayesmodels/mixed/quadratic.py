"""A quadratic in place of each row's log likelihood, which makes a weighted linear mixed model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesmodels.mixed import matrices
from bayesmodels.mixed.cross_products import CrossProducts, row_products
from bayesmodels.mixed.curvature import Curvature, ScaledDesign, keep_definite
from bayesmodels.mixed.families import Ordinal
from bayesmodels.mixed.generalised import Generalised
from bayesmodels.mixed.linear import LinearMixed
from bayesmodels.records import Floats

NODES, SHARES = np.polynomial.hermite_e.hermegauss(9)
SHARES = SHARES / SHARES.sum()
SMALLEST_WEIGHT = 1e-9


@dataclass(frozen=True, eq=False)
class Quadratic:
    """`pulls` x - `weights` x²/2, where x is the `columns` times θ, plus the random effects.

    The weights and pulls are (rows, draws).

    Attributes
    ----------
    thresholds : ndarray
        Those that an ordinal row's x is measured from.
    gaps : ndarray
        Further cross-products of the columns and a response: what ordinal rows say of the gaps
        between thresholds.
    """

    weights: Floats
    pulls: Floats
    columns: Floats
    thresholds: Floats
    gaps: Floats

    @classmethod
    def around(
        cls, problem: Generalised, eta: Floats, variances: Floats, extra: Floats
    ) -> Quadratic:
        """With the mean slope and curvature over a normal distribution of each η."""
        family, size = problem.family, problem.fixed.shape[1] + 1
        nodes = eta[:, None] + np.sqrt(variances)[:, None] * NODES
        columns, x, gaps = problem.fixed.copy(), eta - problem.offset, np.zeros((size, size))
        if not isinstance(family, Ordinal):
            slope, weights = (x @ SHARES for x in family.derivatives(nodes, extra[:, None]))
            weights = np.maximum(weights, SMALLEST_WEIGHT)
        else:
            upper, lower, on_upper, on_lower, on_gap = family.sides(nodes, extra[:, None]) @ SHARES
            sides, count = np.eye(family.thresholds + 2)[:, 1:-1], family.thresholds
            above, below = sides[family.category + 1], sides[family.category]
            on_upper = on_upper + SMALLEST_WEIGHT * above.sum(axis=1)
            on_lower = on_lower + SMALLEST_WEIGHT * below.sum(axis=1)
            slope, weights = -upper - lower, on_upper + on_lower
            # A row acts through a weighted mean of its two thresholds, and through their gap.
            shares = (on_upper[:, None] * above + on_lower[:, None] * below) / weights[:, None]
            columns[:, :count], gap = -shares, above - below
            x -= shares @ extra
            on_gap = problem.counts * (on_gap + on_upper * on_lower / weights)
            pulls = upper[:, None] * above + lower[:, None] * below + slope[:, None] * shares
            # A gap is like a gamma variable, whose moments are those of one more row's peak.
            steps = np.diff(np.eye(count), axis=0) / np.diff(extra)[:, None]
            gaps[:count, :count] = gap.T @ (on_gap[:, None] * gap) + steps.T @ steps
            linear = problem.counts @ pulls + steps.sum(axis=0) + gaps[:count, :count] @ extra
            gaps[:count, -1] = gaps[-1, :count] = linear
        weights, pulls = problem.counts * np.array([weights, weights * x + slope])
        return cls(weights[:, None], pulls[:, None], columns, extra[: family.thresholds], gaps)

    def origins(self, problem: Generalised) -> Floats:
        """Each row's η at x = 0."""
        return problem.offset - self.columns[:, : len(self.thresholds)] @ self.thresholds

    def marginal(self, design: ScaledDesign) -> tuple[Floats, Floats, Curvature]:
        """With the random effects integrated out, the cross-products of the columns and the pulls.

        Also those effects' own cross-products with these, whitened; and their precision.
        """
        weights, columns = (np.asarray(x, design.kind) for x in (self.weights, self.columns))
        curvature, (rows, width) = Curvature(design, weights), columns.shape
        values = np.empty((rows, width + 1, weights.shape[1]), design.kind)
        np.multiply(columns[:, :, None], weights[:, None], out=values[:, :-1])
        values[:, -1] = self.pulls
        gram = (columns.T @ values.reshape(rows, -1)).reshape(width, width + 1, -1)
        keep_definite(matrices.diagonal(gram[:, :-1]))
        products = np.repeat(self.gaps[:, :, None], gram.shape[-1], axis=2)
        products[:-1] += gram
        products[-1, :-1] += gram[:, -1]
        whitened = curvature.whitened(design.transposed_times(values))
        turned = whitened.T.astype(float, order="C")
        return products - matrices.unstacked(turned @ turned.mT), whitened, curvature

    def linear(self, problem: Generalised, left_out: np.ndarray) -> LinearMixed:
        """Of the one draw, without some rows."""
        columns = np.hstack([self.columns, self.pulls / self.weights])
        gram, *levels = row_products(problem.codings, columns, self.weights[:, 0] * ~left_out)
        gram[-len(self.gaps) :, -len(self.gaps) :] += self.gaps
        pull = self.gaps[-1, :-1]
        # The response's own square is only a constant, and this keeps the matrix definite.
        gram[-1, -1] += 1 + pull @ np.linalg.pinv(self.gaps[:-1, :-1], 1e-10) @ pull
        return LinearMixed(problem.hyperprior, problem.prior, CrossProducts.of(gram, *levels))
