"""The meta-analytic t-test of the mean effect size of several studies."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, Unpack

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.analytic.meta import DEFAULT_HETEROGENEITY
from bayesmodels.analytic.studies import TStudies
from bayesmodels.analytic.ttest import TLikelihood
from bayesmodels.core.hypothesis_test import normalise
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.core.protocols import Focus, ScaleAxis
from bayesmodels.data.columns import as_numbers
from bayesmodels.data.table import DataTable, Tabular, complete_rows
from bayesmodels.errors import Argument, InputError, NotApplicable
from bayesmodels.models.meta.data_models import FixedEffectData, RandomEffectsData
from bayesmodels.models.meta.models import MetaModels
from bayesmodels.models.ttest.data_models import EFFECT_SIZE
from bayesmodels.models.ttest.summary import TSummary
from bayesmodels.numerics.tails import chi_squared_test, z_test
from bayesmodels.priors import Point, Prior, as_prior
from bayesmodels.records import Classical, Description, Fact, Floats, Numbers, RowCount

if TYPE_CHECKING:
    from bayesmodels.core.options import HypothesisOptions


def _by_study(given: Mapping[str, Any]) -> Floats:
    """One row a statistic and one column a study. A single size stands for every study."""
    t = as_numbers([given["t"]] if np.isscalar(given["t"]) else given["t"], "t")
    limits.within(len(t), limits.STUDIES, "studies")
    indexes = [values.index for values in given.values() if hasattr(values, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError("t, n1 and n2 must have the same labels, in the same order.")
    rows = []
    for name, values in given.items():
        rows.append(as_numbers([values] * len(t) if np.isscalar(values) else values, name))
        if len(rows[-1]) != len(t):
            raise InputError(Argument(name), f" has {len(rows[-1])} values, but t has {len(t)}.")
    return np.array(rows)


@dataclass(frozen=True, eq=False, repr=False)
class MetaTTest(OneParameterTest):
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

    parameter: ClassVar = EFFECT_SIZE

    t: Numbers
    n1: Numbers
    n2: Numbers | None = None
    _: KW_ONLY
    heterogeneity: Prior | None = None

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
    def _complete(self) -> tuple[Floats, RowCount]:
        sizes = {"n1": self.n1} if self.n2 is None else {"n1": self.n1, "n2": self.n2}
        given = _by_study({"t": self.t, **sizes})
        kept, rows = complete_rows(given.shape[1], {"without a t": np.isnan(given[0])})
        if not rows.used:
            raise InputError(Argument("t"), " must hold the statistic of at least one study.")
        if np.isnan(given[2:, kept]).any():
            raise InputError(
                "n2 is missing for some studies. One-sample and two-sample effect sizes are on "
                "different scales, so give n2 for every study or for none."
            )
        return given[:, kept], rows

    @cached_property
    def data_model(self) -> RandomEffectsData:
        values, given = self._complete[0], self.heterogeneity
        studies = TStudies(TLikelihood(*values))
        tau = DEFAULT_HETEROGENEITY if given is None else as_prior(given, "heterogeneity")
        if tau != Point(0):
            return RandomEffectsData(studies, tau)
        summaries = [TSummary(t, int(n1), int(n2[0]) if n2 else None) for t, n1, *n2 in values.T]
        return FixedEffectData(studies, tau, summaries)

    @cached_property
    def models(self) -> MetaModels:
        return MetaModels(self.priors, self.data_model)

    @property
    def _is_fixed(self) -> bool:
        return isinstance(self.data_model, FixedEffectData)

    def classical(self) -> Mapping[str, Classical]:
        """Inverse-variance tests; with random effects, DerSimonian and Laird's (1986)."""
        studies, tests = self.data_model.studies, {}
        estimates, weights, df = studies.estimates, studies.errors**-2, studies.size - 1
        q = float(weights @ (estimates - np.average(estimates, weights=weights)) ** 2)
        if df and not self._is_fixed:
            tau_squared = max(q - df, 0) / (weights.sum() - weights @ weights / weights.sum())
            weights = 1 / (1 / weights + tau_squared)
        if (null := self.classical_null) is not None:
            name = "inverse-variance z-test" if self._is_fixed else "random-effects z-test"
            z = float(weights @ (estimates - null) / weights.sum() ** 0.5)
            tests[self.classical_name(name)] = z_test(z, self.priors.direction)
        if df:
            tests["Cochran's test of heterogeneity"] = chi_squared_test(q, df, "Q")
        return tests

    def describe(self) -> Description:
        (values, rows), tau = self._complete, self.data_model.heterogeneity
        kind = "one-sample or paired" if self.n2 is None else "two-sample"
        studies = f"{rows.used:,} {kind} {'study' if rows.used == 1 else 'studies'}"
        spread = f"each study's effect size normal around δ, with an SD τ ~ {tau}"
        facts = [
            Fact.parameter("δ, the studies' mean effect size in standard deviations"),
            self.direction_fact(),
            Fact.model(
                f"{'one δ common to all studies' if self._is_fixed else spread}; normal errors; "
                "Jeffreys's prior on each σ"
            ),
        ]
        data = f"{studies} with {values[1:].sum():,.0f} observations"
        parameters = ["delta"] if self._is_fixed else ["delta", "tau"]
        return Description.of("Bayesian meta-analytic t-test", data, facts, parameters, rows)

    def scale_axis(self, focus: Focus, vary: str | None) -> ScaleAxis:
        which = checks.choice("vary", vary or focus.term or "effect", ("effect", "heterogeneity"))
        if which == "effect":
            return super().scale_axis(focus, None)
        tau = self.data_model.heterogeneity
        if not (own := tau.spread):
            raise NotApplicable(f"{tau} has no scale to vary.")
        return ScaleAxis(
            "τ", own, lambda scale: replace(self, heterogeneity=tau.widened(scale / own))
        )

    def continuing(self, earlier: Self) -> Self:
        taus = {test.data_model.heterogeneity for test in (earlier, self)}
        if len(taus) > 1 or not isinstance(taus.pop(), Point):
            raise NotApplicable(
                "The batches share τ as well as δ, and only δ can be carried over. Give all the "
                "studies to one MetaTTest, or fix τ in both with ",
                Argument("heterogeneity", Point(0)),
                ".",
            )
        if (self.n2 is None) != (earlier.n2 is None):
            raise InputError("One-sample and two-sample effect sizes are on different scales.")
        return self

    def _on(self, values: Floats) -> Self:
        return replace(self, t=values[0], n1=values[1], n2=None if self.n2 is None else values[2])

    def sequence(self) -> tuple[int, str]:
        return self.data_model.studies.size, "studies"

    def after_steps(self, steps: int) -> Self:
        return self._on(self._complete[0][:, : checks.count("steps", steps, 1)])

    def at_sample_size(self, n: int) -> Self:
        """With larger studies or, where BIC counts the studies, with copies of them."""
        values, n = self._complete[0], checks.count("n", n, 2)
        if not self._is_fixed:
            if (copies := round(n / values.shape[1])) < 1:
                raise InputError(f"These studies can only grow in multiples of {values.shape[1]}.")
            limits.within(copies * values.shape[1], limits.STUDIES, "studies")
            return self._on(np.tile(values, copies))
        sizes = np.round(values[1:] * (n / values[1:].sum()))
        growth = TLikelihood(values[0], *sizes).df / self.data_model.studies.statistics.df
        return self._on(np.vstack([values[0] * np.sqrt(growth), sizes]))
