"""Linear regression over all subsets of the predictors."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.analytic import factorial
from bayesmodels.analytic.regression import DEFAULT_SCALE, log_bf_from_odds, regression_log_bf
from bayesmodels.design.columns import as_frame
from bayesmodels.design.formula import Formula, Term, parse
from bayesmodels.design.linear import Design, RandomFactors
from bayesmodels.design.matrices import COVARIATES
from bayesmodels.design.space import ModelSpace, inclusion_prior
from bayesmodels.models.linear.on_rows import LinearTest
from bayesmodels.models.linear.on_table import TableTest
from bayesmodels.models.linear.scales import checked_scale
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.priors import Beta, Point
from bayesmodels.records import Description, Floats


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Regression(LinearTest):
    """All subsets of numeric predictors, under the Zellner–Siow prior.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ x1 + x2"``, or ``"y ~ ."`` for all other columns.
        An interaction is the product of centred predictors. For
        factors, use `ANOVA` with `covariates`.
    data : table
    scale : float, default √2/4
    keep : sequence of str
        Terms that are in every model, the null included.
    model_prior : {"beta-binomial", "uniform"} or Prior
        Or a Beta or Point prior on the chance that each term is included.
    """

    design: Design
    space: ModelSpace
    hypotheses: Mapping[str, Any]
    inclusion: Beta | Point
    scales: Mapping[Term, float]

    def __init__(
        self,
        formula: str | Formula,
        data: Any,
        *,
        scale: float = DEFAULT_SCALE,
        keep: Sequence[str] = (),
        model_prior: Any = "beta-binomial",
    ) -> None:
        frame = as_frame(data)
        parsed = parse(formula, list(map(str, frame.columns)))
        self._assign(scales={COVARIATES: checked_scale("scale", scale)})
        self._assign(design=Design.from_table(parsed, frame, parsed.variables, RandomFactors()))
        self._check_estimable()
        space = ModelSpace(parsed, checks.names("keep", keep), limits.REGRESSION_MODELS)
        self._assign(
            space=space, hypotheses=space.positions, inclusion=inclusion_prior(model_prior)
        )

    @staticmethod
    def from_statistic(
        r_squared: float, n: int, predictors: int, *, scale: float = DEFAULT_SCALE
    ) -> TableTest:
        """All the predictors ("H1") against the intercept alone ("H0"), from a printed R²."""
        r_squared, scale = checks.finite("r_squared", r_squared), checked_scale("scale", scale)
        n, predictors = checks.count("n", n), checks.count("predictors", predictors)
        regression_log_bf(r_squared, n, predictors)  # Checks how the three fit together.
        space = ModelSpace(Formula.of("", [["predictors"]]), (), 2)
        priors = space, {"H0": 0, "H1": 1}, Point(0.5), dict.fromkeys(space.formula.terms, scale)
        ss, df, cells = np.array([[r_squared], [predictors], [1.0]])
        return TableTest(
            "Bayesian regression", *priors, ss, df, cells, 1 - r_squared, n - 1 - predictors
        )

    @cached_property
    def _residual_shares(self) -> Floats:
        """1 - R² of every model, by Gram–Schmidt along the space's own enumeration."""
        # Kept terms are projected out first, once, rather than from every model.
        kept, root = self.space.kept, self.matrices.root
        order = np.append(np.argsort(~kept, kind="stable"), len(kept))
        free = np.linalg.qr(root[1:, 1:][:, order], mode="r")[kept.sum() :, kept.sum() :]
        remaining = free.T[None] / self.design.size**0.5
        for extended in itertools.compress(self.space.growth, ~kept):
            column, rest = remaining[extended, 0], remaining[extended, 1:]
            slopes = np.einsum("mcr,mr->mc", rest, column) / (column**2).sum(axis=1, keepdims=True)
            rest -= slopes[:, :, None] * column[:, None, :]
            remaining = np.concatenate([remaining[:, 1:], rest])
        return np.minimum(np.einsum("mcr,mcr->m", remaining, remaining), 1)[self.space.order]

    def _log_bayes_factors(self) -> tuple[Floats, Floats]:
        shares, rows = self._residual_shares, self.design.size
        sizes = self.space.membership.sum(axis=1)
        n = np.full(len(shares), float(rows))
        log_bfs = log_bf_from_odds((1 - shares) / shares, n, sizes, self.scales[COVARIATES])
        # Nearly collinear predictors magnify the rounding of each residual.
        condition = np.linalg.cond(self.matrices.root[:-1, :-1])
        return log_bfs, factorial.numerical_error(0, rows * condition / np.sqrt(shares), log_bfs)

    def _log_likelihoods(self) -> Floats:
        return -self.design.size / 2 * (np.log(self._residual_shares) + 1 + LOG_2PI)

    def describe(self) -> Description:
        return self._described(
            "Bayesian regression", {"Full model": f"R² = {1 - self.matrices.unexplained:.6g}"}
        )
