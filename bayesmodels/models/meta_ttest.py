"""The meta-analytic t-test of one effect size that several studies share."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from bayesmodels import checks, limits
from bayesmodels.analytic.meta import MetaLikelihood
from bayesmodels.analytic.studies import TStudies
from bayesmodels.analytic.ttest import DEFAULT_PRIOR, TLikelihood
from bayesmodels.design.columns import as_frame, as_numbers, column
from bayesmodels.errors import InputError
from bayesmodels.models.one_parameter import OneParameterTest
from bayesmodels.models.ttest_summary import TSummary
from bayesmodels.numerics.links import REAL
from bayesmodels.numerics.peak import locate_peak
from bayesmodels.priors import Normal, Point, Prior
from bayesmodels.records import Bic, Classical, Description, Floats

MOST_STUDIES = 10_000


def _studies(given: Mapping[str, Any]) -> Floats:
    """One row a statistic and one column a study. A single size stands for every study."""
    t = as_numbers([given["t"]] if np.isscalar(given["t"]) else given["t"], "t")
    limits.within(len(t), MOST_STUDIES, "studies")
    indexes = [values.index for values in given.values() if hasattr(values, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError("t, n1 and n2 must have the same labels, in the same order.")
    rows = []
    for name, values in given.items():
        rows.append(as_numbers([values] * len(t) if np.isscalar(values) else values, name))
        if len(rows[-1]) != len(t):
            raise InputError(f"{name} has {len(rows[-1])} values, but t has {len(t)}.")
    return np.array(rows)


@dataclass(frozen=True, init=False, repr=False, eq=False)
class MetaTTest(OneParameterTest):
    """A test of the effect size δ that several t-tests have in common (a fixed effect).

    Parameters
    ----------
    t : sequence of float
        Each study's Student (not Welch) t, all signed in the same direction. A study without
        one is dropped and counted.
    n1, n2 : int or sequence of int
        Group sizes. Leave `n2` out for one-sample studies, or for studies of `n1` pairs.
    prior : Prior, default Cauchy(0, √2/2)
        δ under H1.
    alternative : {"two-sided", "greater", "less"}
        "greater" is the direction of a positive t.
    hypotheses : mapping of str to Prior, optional
        Any number of priors on δ, in place of `prior` and `alternative`.
    """

    parameter, symbol, link, default_prior = "delta", "δ", REAL, DEFAULT_PRIOR

    studies: Floats
    hypotheses: Mapping[str, Prior]
    dropped: int = 0

    def __init__(
        self,
        t: Any,
        n1: Any,
        n2: Any = None,
        *,
        prior: Any = None,
        alternative: str | None = None,
        hypotheses: Mapping[str, Any] | None = None,
    ) -> None:
        given = _studies({"t": t, "n1": n1} | ({} if n2 is None else {"n2": n2}))
        studies = given[:, ~np.isnan(given[0])]
        if not studies.size:
            raise InputError("t must hold the statistic of at least one study.")
        if np.isnan(studies[2:]).any():
            raise InputError(
                "n2 is missing for some studies. One-sample and two-sample effect sizes are on "
                "different scales, so give n2 for every study or for none."
            )
        studies.flags.writeable = False
        self._assign(studies=studies, dropped=given.shape[1] - studies.shape[1])
        assert self.marginal_likelihood  # Making it checks t and the sizes.
        self._declare(0.0, prior, alternative, hypotheses)

    @classmethod
    def from_data(cls, data: Any, t: str, n1: str, n2: str | None = None, **options: Any) -> Self:
        """From the named columns of a table with one row a study. Options as for `MetaTTest`."""
        frame = as_frame(data)
        names = [t, n1] if n2 is None else [t, n1, n2]
        values = (as_numbers(column(frame, name), f"Column {name!r}") for name in names)
        return cls(*values, **options)

    @cached_property
    def _statistics(self) -> TLikelihood:
        return TLikelihood(*self.studies)

    @cached_property
    def _width(self) -> float:
        return float((self._statistics.anchor()[1] ** -2).sum() ** -0.5)

    @cached_property
    def marginal_likelihood(self) -> MetaLikelihood:
        return MetaLikelihood(TStudies(self._statistics), Point(0))

    @cached_property
    def log_baseline(self) -> float:
        return float(self._statistics.log_baseline().sum())

    @cached_property
    def _summaries(self) -> list[TSummary]:
        rows = self.studies.T.tolist()
        return [TSummary(t, int(n1), int(n2[0]) if n2 else None) for t, n1, *n2 in rows]

    @property
    def _observations(self) -> int:
        return int(self.studies[1:].sum())

    def _profile(self, deltas: Floats) -> Floats:
        """The log likelihood of all the raw data, at each study's best mean and σ."""
        return np.sum([summary.log_likelihood(deltas) for summary in self._summaries], axis=0)

    @cached_property
    def _estimate(self) -> float:
        peaks, widths = self._statistics.anchor()
        bracket = (peaks - 3 * widths).min(), (peaks + 3 * widths).max()
        return locate_peak(self._profile, *bracket, 1e-6 * self._width)

    def build(self, hypothesis: Prior) -> None:
        from bayesmodels.models.ttest_pymc import observe_statistics

        delta = self.concrete(hypothesis).to_pymc(self.parameter)
        observe_statistics(delta, self._statistics)

    def fit(self, value: float | None) -> Bic:
        log_likelihood = self._profile(np.array([self._estimate if value is None else value]))[0]
        k = self.studies[1:].size + (value is None)
        return Bic.from_fit(log_likelihood, k, self._observations)

    def unit_information_prior(self) -> Prior:
        step = self._width / 10
        heights = self._profile(self._estimate + step * np.array([-1, 0, 1]))
        information = -np.diff(heights, 2)[0] / step**2
        if not information > 0:
            raise InputError("These studies are too large for UnitInformation() to be computed.")
        # The shared priors on each study's mean and σ lack a factor that BIC assumes.
        ends = np.array([0, self._estimate])
        lacking = np.diff(self.marginal_likelihood.log_ratio_at(ends) - self._profile(ends))[0]
        scale = math.sqrt(self._observations / information) * math.exp(lacking)
        return Normal(self._estimate, scale)

    def nuisance_draws(self, values: Floats, rng: np.random.Generator) -> dict[str, Any]:
        studies = self._statistics
        ratios = [studies.draw_sd_ratio(values, rng, row) for row in range(studies.size)]
        return {"sd_ratio": (("draw", "study"), np.column_stack(ratios))}

    def classical(self) -> Mapping[str, Classical]:
        estimates, errors = self._statistics.anchor()
        pooled = np.average(estimates, weights=errors**-2)
        z = float(pooled / self._width)
        tails = {"greater": special.ndtr(-z), "less": special.ndtr(z)}
        p_value = float(tails.get(self.alternative, 2 * min(tails.values())))
        tests = {f"inverse-variance z-test, {self.alternative}": Classical("z", z, (), p_value)}
        if df := len(estimates) - 1:
            q = float((((estimates - pooled) / errors) ** 2).sum())
            p_value = float(special.chdtrc(df, q))
            tests["Cochran's test of heterogeneity"] = Classical("Q", q, (df,), p_value)
        return tests

    def describe(self) -> Description:
        kind = "two-sample" if len(self.studies) == 3 else "one-sample or paired"
        count = self.studies.shape[1]
        facts = {
            "Data": f"{count:,} {kind} {'study' if count == 1 else 'studies'} with "
            f"{self._observations:,} observations; {self.dropped:,} dropped for lack of a t",
            "Parameter": "δ, the effect size in standard deviations",
            "Direction": self.describe_direction(),
            "Model": "one δ common to all studies; normal errors; Jeffreys's prior on each σ",
        }
        return Description("Bayesian meta-analytic t-test", facts, (self.parameter,))

    def sequence(self) -> tuple[int, str]:
        return self.studies.shape[1], "studies"

    def after_steps(self, steps: int) -> Self:
        return self._replaced(studies=self.studies[:, : checks.count("steps", steps, 1)])

    def at_sample_size(self, n: int) -> Self:
        sizes = np.round(self.studies[1:] * (checks.count("n", n, 2) / self._observations))
        growth = TLikelihood(self.studies[0], *sizes).df / self._statistics.df
        return self._replaced(studies=np.vstack([self.studies[0] * np.sqrt(growth), sizes]))
