"""The result of an ANOVA or a regression on raw data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.core.comparison import Comparison
from bayesmodels.data.observations import Observations
from bayesmodels.design.formula import quoted
from bayesmodels.errors import NotApplicable
from bayesmodels.models.linear.estimates import Estimator, Measure
from bayesmodels.models.linear.row_models import RowModels
from bayesmodels.reporting.page import Plot
from bayesmodels.reporting.style import Style, Wording

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_CURVE_DRAWS = 4000


class LinearComparison(Comparison):
    """The result of an ANOVA, a regression or a GLM: a `Comparison` with estimates.

    These take `model`, a hypothesis's name; by default they average over all by their posterior
    probabilities. `prob` is the equal-tailed interval's probability. They rest on `draws` exact
    draws, which are the same on every run unless `compare` had another seed. There are 20,000 by
    default, or 4,000 with crossed groupings or a mixed model that is not normal.

    Examples
    --------
    >>> bm.ANOVA("len ~ supp * dose", teeth).compare().means("supp")["mean"].round().to_dict()
    {'VC': 17.0, 'OJ': 20.0}

    References
    ----------
    Olejnik and Algina (2003), Generalized eta and omega squared statistics.
    """

    @property
    def _models(self) -> RowModels:
        return cast(RowModels, self.scores.models)

    def means(
        self, *factors: str, model: str | None = None, prob: float = 0.95, draws: int | None = None
    ) -> pd.DataFrame:
        """Cell means or, for some of the factors, marginal means.

        Other factors' levels count equally, and covariates are held at their means.
        """
        return Estimator(self.scores, self._models, model, prob, draws).means(factors)

    def differences(
        self,
        factor: str,
        by: str | Sequence[str] | None = None,
        *,
        model: str | None = None,
        prob: float = 0.95,
        draws: int | None = None,
    ) -> pd.DataFrame:
        """For each pair of a factor's levels, the first's mean less the second's, as in `means`.

        With `by`, there is a row for each of its cells. A logit link adds the `odds_ratio` with its
        interval, and a log link or a lognormal family the `ratio`; these are geometric means.
        """
        estimator = Estimator(self.scores, self._models, model, prob, draws)
        return estimator.differences(factor, checks.names("by", by))

    def coefficients(
        self,
        *,
        standardised: bool = False,
        model: str | None = None,
        prob: float = 0.95,
        draws: int | None = None,
    ) -> pd.DataFrame:
        """The intercept, the covariates' slopes, and each level's departure from the average.

        Covariates are centred, so the intercept is the prediction at their means. A row is zero
        in a model that lacks its term; `inclusion_prob` is the chance that it is in. Values are
        in the data's units or, if `standardised`, those of z-scored response and covariates.
        """
        return Estimator(self.scores, self._models, model, prob, draws).coefficients(standardised)

    def simple_slopes(
        self,
        covariate: str,
        by: str | Sequence[str] | None = None,
        *,
        standardised: bool = False,
        model: str | None = None,
        prob: float = 0.95,
        draws: int | None = None,
    ) -> pd.DataFrame:
        """A covariate's slope in each group of `by`, by default all that it interacts with.

        Another covariate is set at its mean, and one standard deviation either side of it.
        """
        estimator = Estimator(self.scores, self._models, model, prob, draws)
        return estimator.simple_slopes(covariate, by, standardised)

    def effect_sizes(
        self,
        measure: Measure = "partial_eta_squared",
        *,
        model: str | None = None,
        prob: float = 0.95,
        draws: int | None = None,
    ) -> pd.DataFrame:
        """The size of each term, which is zero in a model that lacks it.

        Parameters
        ----------
        measure : {"partial_eta_squared", "cohens_f", "generalised_eta_squared"}
            f² is the term's variance over that of its own error stratum, as in its F-test, and
            partial η² is f² / (1 + f²). Generalised η² takes the error and all the random terms
            in place of that stratum, and so can be compared across designs.
        """
        return Estimator(self.scores, self._models, model, prob, draws).effect_sizes(measure)

    def _data(self, names: Wording) -> tuple[Observations, Style]:
        data = cast(Observations, self.scores.test.shown_data())
        return data, self._findings(1, Style(names=names)).style

    def plot_interaction(
        self, *factors: str, model: str | None = None, prob: float = 0.95, names: Wording = None
    ) -> Figure:
        """The data in the cells of up to three factors, with their observed means and `means`.

        The first factor is along the x axis. Each subject has a line along a within-subject one.
        """
        from bayesmodels.reporting.plots.cells import Means, plot_cells

        (data, style), predictors = self._data(names), self._models.predictors
        if not data.factors:
            raise NotApplicable("This model has no factor. plot_slopes() shows its covariates.")
        by_size = sorted(data.factors, key=lambda f: (not data.is_within(f), -len(f.levels)))
        chosen = [predictors.factor(name) for name in factors] or by_size[:3]
        columns = [factor.name for factor in chosen]
        table = self.means(*columns, model=model, prob=prob)
        values = table.iloc[:, [0, 2, 3]].to_numpy().T.reshape(3, *(len(f.levels) for f in chosen))
        for axis, factor in enumerate(chosen, 1):
            values = values.take(np.argsort(factor.shown_order), axis)
        return plot_cells(
            data.over(columns), Means(values, f"Estimate, with {100 * prob:g}% CrI"), style
        )

    def plot_slopes(
        self,
        *covariates: str,
        by: str | None = None,
        model: str | None = None,
        prob: float = 0.95,
        names: Wording = None,
    ) -> Figure:
        """The data against up to six covariates, with the fitted line of each group of `by`.

        By default these are the covariates with the most evidence, and the first factor that one
        of them interacts with, or else the first factor. Other predictors are at their means.
        """
        from bayesmodels.reporting.plots.scatter import MOST_PANELS, Curves, plot_scatter

        (data, style), predictors = self._data(names), self._models.predictors
        if not data.covariates:
            raise NotApplicable("This model has no covariate. plot_interaction() shows its cells.")
        shown = [checks.choice("covariates", name, list(data.covariates)) for name in covariates]
        limits.within(len(shown), MOST_PANELS, "panels")
        shown = shown or self._leading_covariates(MOST_PANELS)
        partners = (n for t in predictors.formula.terms if set(t) & set(shown) for n in t)
        group = next((n for n in (*partners, *predictors.factors) if n in predictors.factors), None)
        group = group if by is None else by
        factors = [] if group is None else [predictors.factor(group)]
        estimator = Estimator(self.scores, self._models, model, prob, _CURVE_DRAWS)
        curves = {n: Curves(*estimator.curves(n, [f.name for f in factors])) for n in shown}
        note = f"Lines are estimates with {100 * prob:g}% credible intervals"
        note += ", with the other predictors at their means" * (
            len(predictors.formula.variables) > 1 + len(factors)
        )
        points = replace(data, factors=factors, covariates={n: data.covariates[n] for n in shown})
        return plot_scatter(points, curves, style, note=f"{note}.")

    def _leading_covariates(self, most: int) -> list[str]:
        names = list(self._models.predictors.covariates)
        if len(names) > most and self._models.is_space:
            logs = self.effects()["log_bf"]
            names.sort(key=lambda name: -logs.get(quoted(name), -np.inf))
        return names[:most]

    def plot_data(self, *, names: Wording = None) -> Figure:
        """`plot_slopes` if a covariate is tested, and otherwise `plot_interaction`."""
        predictors, kept = self._models.predictors, self._models.space.terms_of(0)
        tested = (term for term in predictors.formula.terms if term not in kept)
        has_slopes = any(map(predictors.has_covariate, tested))
        return self.plot_slopes(names=names) if has_slopes else self.plot_interaction(names=names)

    def plots(self, style: Style) -> dict[str, Plot]:
        predictors, plots = self._models.predictors, super().plots(style)
        has_both = bool(predictors.factors and predictors.covariates)
        caption = "The data, with estimates averaged over the models"
        cells = Plot(caption, partial(self.plot_interaction, names=style.names))
        slopes = Plot(caption, partial(self.plot_slopes, names=style.names))
        # A page has these two in place of the one that `plot_data` picks.
        first = {"data": replace(plots.pop("data"), caption=caption * (not has_both))}
        others = {"slopes": slopes, "interaction": cells}
        return (
            first
            | {key: replace(p, caption=caption * has_both) for key, p in others.items()}
            | plots
        )
