"""The result of an ANOVA or a regression on raw data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from bayesmodels.core.comparison import Comparison
from bayesmodels.models.linear.estimates import Estimator, Measure
from bayesmodels.models.linear.row_models import RowModels

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class LinearComparison(Comparison):
    """The result of an ANOVA or a regression: a `Comparison` with estimates.

    These take `model`, a hypothesis's name; by default they average over all by their posterior
    probabilities. `prob` is the equal-tailed interval's probability. They rest on `draws` exact
    draws, which are the same on every run unless `compare` had another seed.

    Examples
    --------
    >>> bm.ANOVA("len ~ supp * dose", teeth).compare().means("supp")["mean"].round().to_dict()
    {'OJ': 20.0, 'VC': 17.0}

    References
    ----------
    Olejnik and Algina (2003), Generalized eta and omega squared statistics.
    """

    @property
    def _models(self) -> RowModels:
        return cast(RowModels, self.scores.models)

    def means(
        self, *factors: str, model: str | None = None, prob: float = 0.95, draws: int = 20_000
    ) -> pd.DataFrame:
        """Cell means or, for some of the factors, marginal means.

        Other factors' levels count equally, and covariates are held at their means.
        """
        return Estimator(self.scores, self._models, model, prob, draws).means(factors)

    def coefficients(
        self,
        *,
        standardised: bool = False,
        model: str | None = None,
        prob: float = 0.95,
        draws: int = 20_000,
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
        draws: int = 20_000,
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
        draws: int = 20_000,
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

    def plot_interaction(
        self, *factors: str, model: str | None = None, prob: float = 0.95
    ) -> Figure:
        """`means` of up to three factors with their intervals; the first is along the x axis."""
        from bayesmodels.reporting.plots.interaction import plot_interaction

        known = self._models.predictors.factors
        by_size = sorted(known, key=lambda name: -len(known[name].levels))
        means = self.means(*(factors or by_size[:3]), model=model, prob=prob)
        return plot_interaction(means, self._models.predictors.formula.response)

    def _figures(self) -> dict[str, Callable[[], Figure]]:
        caption = "Means averaged over models, with 95% credible intervals"
        has_means = bool(self._models.predictors.factors)
        return super()._figures() | ({caption: self.plot_interaction} if has_means else {})
