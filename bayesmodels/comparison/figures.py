"""A comparison's plots. Matplotlib loads only when one is asked for."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bayesmodels import checks
from bayesmodels.comparison import reading
from bayesmodels.comparison.posteriors import Names, Posteriors
from bayesmodels.errors import InputError
from bayesmodels.records import Predictive

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS = 6


class Figures(Posteriors):
    """Plots. A Matplotlib figure shows itself in a notebook; elsewhere, call its `savefig`."""

    def _estimable(self) -> str:
        """The most probable hypothesis that leaves something to estimate."""
        chosen = self._chosen(None)
        for name in chosen:
            # Only a point prior has a support of no width.
            support = getattr(self.test.declared[name], "support", None)
            is_point = isinstance(support, tuple) and support[0] == support[1]
            is_point |= name in self.runs and not self.test.to_pymc(name).free_RVs
            if not is_point and name not in ("H0", "null"):
                return name
        return chosen[0]

    def plot_prior_posterior(self, name: str | None = None, *, prob: float = 0.95) -> Figure:
        """The prior and posterior of the tested parameter, with its credible interval.

        Where the densities are exact, dots mark them at the null value: their ratio is the
        Bayes factor (Savage–Dickey). Otherwise the curves are estimated from draws.

        Parameters
        ----------
        name : str, optional
            By default, the most probable hypothesis that is not a point.
        """
        from bayesmodels.reporting.plots import densities

        name = self._estimable() if name is None else self.test.resolve(name)
        checks.between("prob", prob, 0.01, 0.999)
        if self.has_evidence and (exact := self.test.densities(self.test.declared[name])):
            return densities.plot_exact(exact, name, prob)

        from bayesmodels.posterior.summary import prior_and_posterior

        tree = self._tree(name, draws=2500)
        if not (pairs := prior_and_posterior(tree, self.test.describe().parameters, _MOST_PANELS)):
            raise InputError(
                f"Under {name!r} no continuous variable of at most {_MOST_PANELS} elements "
                "varies and has a proper prior. "
                "plot_posterior() shows the posterior alone."
            )
        return densities.plot_drawn(pairs, name, prob)

    def _predictive(self, name: str) -> Predictive:
        if exact := self.test.predictive(self.test.declared[name]):
            return exact

        from bayesmodels.posterior.prediction import simulated_predictive
        from bayesmodels.posterior.sampling import prior_tree

        if not self.has_evidence:
            raise InputError("This comparison holds BIC alone, and so has no predictions.")
        return simulated_predictive(prior_tree(self.test, name, self.random_seed or 0))

    def plot_predictive(self, names: Names = None) -> Figure:
        """What each hypothesis predicted before the data, with the observed value marked.

        Two discrete distributions stand back to back. By default the plot has every
        hypothesis, or the five most probable of many.
        """
        from bayesmodels.reporting.plots.predictive import plot_predictive

        chosen = self.names if names is None and len(self.names) <= 5 else self._chosen(names)
        return plot_predictive({name: self._predictive(name) for name in chosen})

    def plot_probabilities(self, best: int = 10) -> Figure:
        """The prior and posterior probabilities of the `best` hypotheses, with BIC's."""
        from bayesmodels.reporting.plots.evidence import plot_probabilities

        return plot_probabilities(reading.findings_of(self, best))

    def plot_bic(self, best: int = 10) -> Figure:
        """Full Bayes beside BIC, for the `best` hypotheses over the reference."""
        from bayesmodels.reporting.plots.evidence import plot_contrasts

        contrasts = [row.contrast for row in reading.findings_of(self, best).rows[1:]]
        return plot_contrasts(contrasts, f"Bayes factor over {self.names[0]}")

    def plot_effects(self, models: str = "matched") -> Figure:
        """Full Bayes beside BIC, for each row of `effects`."""
        from bayesmodels.reporting.plots.evidence import plot_contrasts

        label = f"Bayes factor for the effect, across {models} models"
        return plot_contrasts(reading.effect_contrasts(self, models), label)

    def plot_posterior(self, name: str | None = None, **options: Any) -> Any:
        """ArviZ's plot of the tested parameters' posterior, with 95% intervals.

        Returns a ``PlotCollection``. `options` go to ``az.plot_dist``.
        """
        from bayesmodels.reporting.plots.through_arviz import plot_posterior

        tree = self._tree(self._estimable() if name is None else name)
        return plot_posterior(tree, self.test.describe().parameters, **options)

    def plot_ppc(self, name: str | None = None, **options: Any) -> Any:
        """ArviZ's plot of the data among replicates, by default of the most probable hypothesis.

        Returns a ``PlotCollection``. `options` go to ``az.plot_ppc_dist``.
        """
        from bayesmodels.reporting.plots.through_arviz import plot_ppc

        if not self.test.fit_can_be_checked:
            raise InputError("A posterior predictive plot needs the raw data.")
        return plot_ppc(self._tree(self.ranked()[0] if name is None else name), **options)

    def _figures(self) -> dict[str, Callable[[], Figure]]:
        """The HTML page's figures by caption. One that raises `InputError` is left out."""
        from bayesmodels.reporting.plots.through_arviz import figure_of

        figures: dict[str, Callable[[], Figure]] = {}
        if reading.has_effects(self):
            figures["Evidence for each effect"] = self.plot_effects
        figures["Bayes factors"] = self.plot_bic
        figures["Probabilities of the hypotheses"] = self.plot_probabilities
        if self.has_evidence:
            if not reading.has_effects(self):
                figures["Prior and posterior"] = self.plot_prior_posterior
                figures["What each hypothesis predicted"] = self.plot_predictive
            caption = "The data among replicates from the most probable hypothesis"
            figures[caption] = lambda: figure_of(self.plot_ppc())
        return figures
