"""Linear tests from printed sums of squares, which are sufficient for orthogonal terms."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.analytic import factorial
from bayesmodels.analytic.cross_products import CrossProducts
from bayesmodels.analytic.g_integral import posterior_g
from bayesmodels.analytic.linear_model import Group, LinearModel
from bayesmodels.analytic.regression import log_bf_from_odds
from bayesmodels.design.formula import Term, label
from bayesmodels.design.space import ModelSpace
from bayesmodels.errors import InputError
from bayesmodels.models.linear.naming import Names
from bayesmodels.models.linear.over_models import ModelSpaceTest, f_test, unit_information_log_bfs
from bayesmodels.priors import Beta, Point
from bayesmodels.records import Bic, Classical, Description, Evidence, Floats

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, repr=False, eq=False)
class TableTest(ModelSpaceTest):
    """What `ANOVA.from_table` and `Regression.from_statistic` return.

    A table does not show which way an effect points, so posteriors report each term's size
    alone, as Cohen's f. `cells` is the number of cells among each term's factors.
    """

    shared = ("log_sigma_standardised",)
    fit_can_be_checked = False

    title: str
    space: ModelSpace
    hypotheses: Mapping[str, Any]
    inclusion: Beta | Point
    scales: Mapping[Term, float]
    ss: Floats
    df: Floats
    cells: Floats
    ss_error: float
    df_error: int

    @property
    def rows(self) -> int:
        return int(self.df.sum()) + self.df_error + 1

    @property
    def _total(self) -> float:
        return float(self.ss.sum() + self.ss_error)

    @property
    def _scales(self) -> Floats:
        return np.array([self.scales[term] for term in self.space.formula.terms])

    def analytic_evidences(self) -> Sequence[Evidence]:
        half_df, half_error = (self.rows - 1) / 2, self.df_error / 2
        baseline = math.lgamma(half_df) - math.lgamma(half_error) - math.log(2 * self.ss_error)
        baseline += half_error * math.log(self.ss_error / self._total)
        baseline -= self.df.sum() / 2 * math.log(math.pi * self._total)
        if len(self.ss) == 1:
            data = self.ss / self.ss_error, np.array([float(self.rows)]), self.df
            log_bfs = np.append(0, log_bf_from_odds(*data, self._scales[0] / self.cells[0] ** 0.5))
        else:
            table = self.ss, self.df, self.rows / self.cells, self._scales, self.ss_error
            log_bfs = factorial.log_evidences(*table, self.df_error, self.space.membership)
        errors = factorial.numerical_error(len(self.ss), self.rows, log_bfs)
        return [Evidence.relative_to(baseline, *pair) for pair in zip(log_bfs, errors, strict=True)]

    def _fits(self) -> tuple[Floats, Floats]:
        membership = self.space.membership
        fits = factorial.maximum_log_likelihoods(self.ss, self.ss_error, self.rows, membership)
        return fits, membership @ self.df

    def bics(self) -> Sequence[Bic]:
        return [
            Bic.from_fit(fit, int(k) + 2, self.rows) for fit, k in zip(*self._fits(), strict=True)
        ]

    def unit_information_evidences(self) -> Floats:
        return unit_information_log_bfs(*self._fits(), self.rows)

    def _coordinates(self) -> list[Floats]:
        """Each term's projection of the data, in a basis whose first axis follows it."""
        return [np.sqrt(ss) * (np.arange(df) == 0) for ss, df in zip(self.ss, self.df, strict=True)]

    def build(self, hypothesis: int) -> None:
        import pymc as pm

        from bayesmodels.models.linear.translation import cauchy_vector, observe_table
        from bayesmodels.models.ttest_pymc import shared_sigma

        names, means = Names(self.space.formula.variables), []
        sigma = shared_sigma(math.sqrt(self._total / self.rows))
        for index, term in enumerate(self.space.formula.terms):
            theta = np.zeros(int(self.df[index]))
            if self.space.membership[hypothesis, index]:
                theta = cauchy_vector(names, term, len(theta), self.scales[term])
                size = pm.math.sqrt((theta**2).sum() / self.cells[index])
                pm.Deterministic(names.variable("cohens_f", term), size)
            means.append(sigma * math.sqrt(self.rows / self.cells[index]) * theta)
        projections = np.concatenate(self._coordinates())
        observe_table(pm.math.concatenate(means), sigma, projections, self.ss_error, self.df_error)

    def exact_draws(self, hypothesis: int, size: int, rng: np.random.Generator) -> xr.Dataset:
        import xarray as xr

        inside = self.space.membership[hypothesis].nonzero()[0]
        widths, norms = self.df[inside].astype(int), self.rows / self.cells[inside]
        limits.within(widths.sum(), limits.COLUMNS, "coefficients")
        unit = math.sqrt(self._total / self.rows)
        root = np.diag(np.sqrt([self.rows, *np.repeat(norms, widths), 0]))
        root[1:-1, -1] = np.concatenate([[], *(self._coordinates()[i] for i in inside)]) / unit
        root[-1, -1] = math.sqrt(self.ss_error + np.delete(self.ss, inside).sum()) / unit
        groups = [
            Group(*values) for values in zip(widths, norms, self._scales[inside], strict=True)
        ]
        columns = np.append(-1, np.repeat(np.arange(len(inside)), widths))
        products = CrossProducts.without_random_terms(root)
        model = LinearModel(products, columns, groups, 0, self.rows, self.ss_error / self._total)
        sigma, values = model.draw(*posterior_g(model, size, rng), rng)
        names = Names(self.space.formula.variables)
        variables: dict[str, Any] = {"sigma": ("draw", unit * sigma)}
        for group, index in enumerate(inside):
            term, theta = (
                self.space.formula.terms[index],
                values[:, columns == group] / sigma[:, None],
            )
            sizes = np.sqrt((theta**2).sum(axis=1) / self.cells[index])
            variables[names.variable("cohens_f", term)] = "draw", sizes
            variables[names.variable("theta", term)] = (
                ("draw", names.basis(term, widths[group])),
                theta,
            )
        return xr.Dataset(variables, names.coords)

    def classical(self) -> Mapping[str, Classical]:
        sources = zip(self.space.formula.terms, self.ss, self.df, strict=True)
        return {
            label(term): f_test(ss, df, self.ss_error, self.df_error) for term, ss, df in sources
        }

    def describe_hypothesis(self, hypothesis: int) -> str:
        if self.spans_space:
            return ""
        return f"all {self.df.sum():.0f} predictors" if hypothesis else "the intercept alone"

    def describe(self) -> Description:
        share, names = self.ss.sum() / self._total, Names(self.space.formula.variables)
        facts = {"Data": f"a summary of {self.rows:,} observations; R² = {share:.6g}"}
        sizes = (names.variable("cohens_f", term) for term in self.space.formula.terms)
        return Description(self.title, facts | self.prior_facts(), (*sizes, "sigma"))

    def at_sample_size(self, n: int) -> Self:
        step = math.lcm(*self.cells.astype(int))
        rows = step * round(checks.count("n", n, 1) / step)
        if (df_error := rows - 1 - int(self.df.sum())) < 1:
            raise InputError(f"n = {n} leaves this design no error degrees of freedom.")
        growth = rows / self.rows
        return self._replaced(
            ss=self.ss * growth, ss_error=self.ss_error * growth, df_error=df_error
        )
