"""The meta-analytic t-test of the mean effect size of several studies."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, Unpack

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.studies import TStudies
from bayesmodels.analytic.ttest import TLikelihood
from bayesmodels.core.hypothesis_test import normalise
from bayesmodels.data.table import DataTable, Tabular, complete_rows
from bayesmodels.errors import Argument, InputError
from bayesmodels.models.meta.data_models import FixedEffectData, StatisticsData
from bayesmodels.models.meta.studies_test import StudiesTest, by_study
from bayesmodels.models.ttest.summary import TSummary
from bayesmodels.priors import Prior
from bayesmodels.records import Description, Fact, Floats, Numbers, RowCount

if TYPE_CHECKING:
    from bayesmodels.core.options import HypothesisOptions


@dataclass(frozen=True, eq=False, repr=False)
class MetaTTest(StudiesTest):
    """A test of the mean effect size δ of several t-tests, whose true effects may differ.

    Each study's own effect size is normal around δ, with standard deviation τ. The result's
    `effects` gives the evidence for the "effect" and for "heterogeneity".

    Parameters
    ----------
    t : sequence of float
        Each study's Student (not Welch) t, all signed in the same direction. A study without
        one is dropped and counted.
    n1, n2 : int or sequence of int
        Group sizes. Leave `n2` out for one-sample studies, or for studies of `n1` pairs.
    heterogeneity : Prior, optional
        τ under every hypothesis. By default half of its mass is at zero, and half is
        InverseGamma(1, 0.15). ``Point(0)`` gives a fixed-effect analysis.
    prior : Prior, default Cauchy(0, √2/2)
        δ under H1.
    alternative : {"two-sided", "greater", "less"}
        "greater" is the direction of a positive t.
    hypotheses : mapping of str to Prior, optional
        Any number of priors on δ, in place of `prior` and `alternative`.
    equivalence : pair of float, optional
        Tests δ inside these bounds (H0) against outside them (H1).

    Examples
    --------
    >>> t, n1, n2 = [6.1, -1.2, 0.4, 7.3, -0.8], [40, 55, 30, 60, 35], [40, 50, 32, 60, 35]
    >>> round(bm.MetaTTest(t, n1, n2).compare().log_bayes_factor("H1", "H0"), 4)
    -0.2825

    References
    ----------
    Rouder and Morey (2011), A Bayes factor meta-analysis of Bem's ESP claim. Gronau, Heck,
    Berkhout, Haaf and Wagenmakers (2021), A primer on Bayesian model-averaged meta-analysis.
    """

    t: Numbers
    n1: Numbers
    n2: Numbers | None = None

    def __post_init__(self) -> None:
        assert self.data_model.integrated_likelihood  # Making it checks the data and τ's prior.
        normalise(self, t=copy.copy(self.t), n1=copy.copy(self.n1), n2=copy.copy(self.n2))
        super().__post_init__()

    @classmethod
    def from_data(
        cls,
        data: Tabular,
        t: str,
        n1: str,
        n2: str | None = None,
        *,
        heterogeneity: Prior | None = None,
        **options: Unpack[HypothesisOptions],
    ) -> Self:
        """From the named columns of a table with one row a study."""
        column = DataTable.of(data).numbers
        second = None if n2 is None else column(n2)
        return cls(column(t), column(n1), second, heterogeneity=heterogeneity, **options)

    @cached_property
    def _complete(self) -> tuple[Floats, RowCount, np.ndarray]:
        sizes = {"n1": self.n1} if self.n2 is None else {"n1": self.n1, "n2": self.n2}
        given = by_study({"t": self.t, **sizes})
        kept, rows = complete_rows(given.shape[1], {"without a t": np.isnan(given[0])})
        if not rows.used:
            raise InputError(Argument("t"), " must hold the statistic of at least one study.")
        if np.isnan(given[2:, kept]).any():
            raise InputError(
                "n2 is missing for some studies. One-sample and two-sample effect sizes are on "
                "different scales, so give n2 for every study or for none."
            )
        return given[:, kept], rows, np.arange(rows.given)[kept]

    @cached_property
    def data_model(self) -> StatisticsData:
        values, tau = self._complete[0], self.tau_prior
        studies = TStudies(TLikelihood(*values))
        labels = tuple(f"study {number + 1}" for number in self._complete[2])
        if not self.is_fixed:
            return StatisticsData(studies, tau, labels)
        summaries = [TSummary(t, int(n1), int(n2[0]) if n2 else None) for t, n1, *n2 in values.T]
        return FixedEffectData(studies, tau, labels, summaries)

    def describe(self) -> Description:
        values, rows, _ = self._complete
        kind = "one-sample or paired" if self.n2 is None else "two-sample"
        studies = f"{rows.used:,} {kind} {'study' if rows.used == 1 else 'studies'}"
        facts = [
            Fact.parameter("δ, the studies' mean effect size in standard deviations"),
            self.direction_fact(),
            Fact.model(f"{self.spread_in_words}; normal errors; Jeffreys's prior on each σ"),
        ]
        data = f"{studies} with {values[1:].sum():,.0f} observations"
        parameters = ["delta"] if self.is_fixed else ["delta", "tau"]
        return Description.of("Bayesian meta-analytic t-test", data, facts, parameters, rows)

    def continuing(self, earlier: Self) -> Self:
        if (self.n2 is None) != (earlier.n2 is None):
            raise InputError("One-sample and two-sample effect sizes are on different scales.")
        return super().continuing(earlier)

    def _on(self, values: Floats) -> Self:
        return replace(self, t=values[0], n1=values[1], n2=None if self.n2 is None else values[2])

    def after_steps(self, steps: int) -> Self:
        return self._on(self._complete[0][:, : checks.count("steps", steps, 1)])

    def at_sample_size(self, n: int) -> Self:
        """With larger studies or, where BIC counts the studies, with copies of them."""
        values, n = self._complete[0], checks.count("n", n, 2)
        if not self.is_fixed:
            return self._on(self.copies(values, n))
        sizes = np.round(values[1:] * (n / values[1:].sum()))
        growth = TLikelihood(values[0], *sizes).df / self.data_model.studies.statistics.df
        return self._on(np.vstack([values[0] * np.sqrt(growth), sizes]))
