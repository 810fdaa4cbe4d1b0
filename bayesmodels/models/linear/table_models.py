"""Linear models of printed sums of squares, which are sufficient for orthogonal terms."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from bayesmodels import limits
from bayesmodels.analytic import factorial
from bayesmodels.analytic.regression import log_bf_from_odds
from bayesmodels.core.parameter_model import Variables
from bayesmodels.design.printed import FactorialTable
from bayesmodels.design.space import ModelSpace
from bayesmodels.mixed.covariance import Hyperprior
from bayesmodels.mixed.cross_products import CrossProducts
from bayesmodels.mixed.fixed import FixedPrior, Target
from bayesmodels.mixed.linear import LinearMixed
from bayesmodels.models.linear.naming import Names
from bayesmodels.models.linear.scales import Scales
from bayesmodels.models.linear.space_models import Place, SpaceModels, unit_information_log_bfs
from bayesmodels.priors import Beta, Point
from bayesmodels.records import Bic, Evidence, Floats

if TYPE_CHECKING:
    import xarray as xr


class TableModels(SpaceModels):
    """A table does not show which way an effect points, so posteriors give each term's size."""

    shared = ("log_sigma_standardised",)
    fit_can_be_checked = False

    def __init__(
        self,
        table: FactorialTable,
        space: ModelSpace,
        chosen: Mapping[str, str] | None,
        inclusion: Beta | Point,
        scales: Scales,
    ) -> None:
        super().__init__(space, chosen, inclusion, scales)
        self.table = table
        self._scales = np.array([scales.values[term] for term in space.formula.terms])

    def meaning(self, name: str) -> str:
        if self.is_space:
            return ""
        everything = f"all {self.table.df.sum():.0f} predictors"
        return everything if self.places[name] else "the intercept alone"

    def evidences_at(self, places: Sequence[Place]) -> list[Evidence]:
        table, membership = self.table, self.space.membership[np.array(places)]
        half_df, half_error = (table.rows - 1) / 2, table.df_error / 2
        baseline = math.lgamma(half_df) - math.lgamma(half_error) - math.log(2 * table.ss_error)
        baseline += half_error * math.log(table.ss_error / table.total)
        baseline -= table.df.sum() / 2 * math.log(math.pi * table.total)
        if len(table.ss) == 1:
            data = table.ss / table.ss_error, np.array([float(table.rows)]), table.df
            scale = self._scales[0] * math.sqrt(table.norms[0] / table.rows)
            log_bfs = membership @ log_bf_from_odds(*data, scale)
        else:
            terms = table.ss, table.df, table.norms, self._scales
            log_bfs = factorial.log_evidences(*terms, table.ss_error, table.df_error, membership)
        errors = factorial.numerical_error(len(table.ss), table.rows, log_bfs)
        return [Evidence.relative_to(baseline, *pair) for pair in zip(log_bfs, errors, strict=True)]

    def _fits(self, places: Mapping[str, Place]) -> tuple[Floats, Floats]:
        table, membership = self.table, self.space.membership[np.array(list(places.values()))]
        fits = factorial.maximum_log_likelihoods(table.ss, table.ss_error, table.rows, membership)
        return fits, membership @ table.df

    def bics_at(self, places: Mapping[str, Place]) -> list[Bic]:
        fits = zip(*self._fits(places), strict=True)
        return [Bic.from_fit(fit, int(k) + 2, self.table.rows) for fit, k in fits]

    def unit_information_evidences(self) -> Floats:
        return unit_information_log_bfs(*self._fits(self.places), self.table.rows)

    def _has(self, place: Place) -> np.ndarray:
        return self.space.membership[cast(int, place)]

    def _coordinates(self) -> list[Floats]:
        """Each term's projection of the data, in a basis whose first axis follows it."""
        return [
            np.sqrt(ss) * (np.arange(df) == 0)
            for ss, df in zip(self.table.ss, self.table.df, strict=True)
        ]

    def build(self, place: Place) -> None:
        import pymc as pm

        from bayesmodels.models.linear.translation import cauchy_vector, observe_table
        from bayesmodels.models.ttest.translation import shared_sigma

        names, means = Names(self.space.formula.variables), []
        sigma = shared_sigma(math.sqrt(self.table.total / self.table.rows))
        for index, term in enumerate(self.space.formula.terms):
            theta = np.zeros(int(self.table.df[index]))
            if self._has(place)[index]:
                theta = cauchy_vector(names, term, len(theta), self.scales.values[term])
                size = pm.math.sqrt((theta**2).sum() / self.table.cells[index])
                pm.Deterministic(names.variable("cohens_f", term), size)
            means.append(sigma * math.sqrt(self.table.norms[index]) * theta)
        projections = np.concatenate(self._coordinates())
        observe_table(
            pm.math.concatenate(means), sigma, projections, self.table.ss_error, self.table.df_error
        )

    def draws(self, place: Place, size: int, rng: np.random.Generator) -> xr.Dataset:
        import xarray as xr

        from bayesmodels.mixed.evidence import sampler_for

        inside = self._has(place).nonzero()[0]
        widths, norms = self.table.df[inside].astype(int), self.table.norms[inside]
        limits.within(widths.sum(), limits.COLUMNS, "coefficients")
        unit = math.sqrt(self.table.total / self.table.rows)
        root = np.diag(np.sqrt([self.table.rows, *np.repeat(norms, widths), 0]))
        root[1:-1, -1] = np.concatenate([[], *(self._coordinates()[i] for i in inside)]) / unit
        root[-1, -1] = (
            math.sqrt(self.table.ss_error + np.delete(self.table.ss, inside).sum()) / unit
        )
        prior = FixedPrior.spherical(widths, self._scales[inside])
        products = CrossProducts.without_random_terms(root.T @ root)
        unexplained = self.table.ss_error / self.table.total
        model = LinearMixed(Hyperprior(), prior, products, self.table.rows, unexplained)
        target = Target(self.space.names[cast(int, place)], np.ones(len(prior.groups), dtype=bool))
        draws = sampler_for(model, target).posterior(target.columns, size, rng, False)
        names = Names(self.space.formula.variables)
        variables: Variables = {"sigma": ("draw", unit * draws.sigma)}
        for group, index in enumerate(inside):
            term, theta = (
                self.space.formula.terms[index],
                draws.coefficients[prior.groups == group].T,
            )
            sizes = np.sqrt((theta**2).sum(axis=1) / self.table.cells[index])
            variables[names.variable("cohens_f", term)] = "draw", sizes
            variables[names.variable("theta", term)] = (
                ("draw", names.basis(term, widths[group])),
                theta,
            )
        return xr.Dataset(variables, names.coords)
