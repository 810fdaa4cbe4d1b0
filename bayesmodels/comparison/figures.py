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
        if reading.has_effects(self):
            return next((name for name in chosen if name != self.names[0]), chosen[0])
        for name in chosen:
            # Only a point prior has a support of no width.
            lower, upper = getattr(self.test.declared[name], "support", (0, 1))
            if lower < upper:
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

        from bayesmodels.posterior.summary import scalars

        tree = self._tree(name, draws=2500)
        prior = tree["prior"].to_dataset() if "prior" in tree.children else None
        main = self.test.describe().parameters or list(map(str, prior or ()))
        before = {} if prior is None else scalars(prior, main, _MOST_PANELS)
        after = scalars(
            tree["posterior"].to_dataset(), [n for n in main if n in (prior or ())], _MOST_PANELS
        )
        if not (
            pairs := {label: (before[label], after[label]) for label in after if label in before}
        ):
            raise InputError(
                f"Under {name!r} no tested parameter varies and has a proper prior. "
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
