"""The t-test of a standardised effect size."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.marginal import log_marginal
from bayesmodels.analytic.ttest import DEFAULT_PRIOR, TLikelihood
from bayesmodels.design import samples as sampling
from bayesmodels.design.samples import Samples
from bayesmodels.errors import InputError
from bayesmodels.models import ttest_description, ttest_summary
from bayesmodels.models.one_parameter import OneParameterTest
from bayesmodels.models.ttest_summary import TSummary
from bayesmodels.numerics.links import REAL
from bayesmodels.numerics.tails import t_p_value
from bayesmodels.priors import Normal, Prior
from bayesmodels.records import Bic, Classical, Description, Floats, Predictive


@dataclass(frozen=True, init=False, repr=False, eq=False)
class TTest(OneParameterTest):
    """A one-sample, paired or two-sample test of the effect size δ = (x - y - mu) / σ.

    Parameters
    ----------
    x, y : sequence of numbers
        Missing values are dropped and counted. Paired Series are matched by their index.
    paired : bool
    mu : float
        The mean, or difference of means, at which δ is zero.
    prior : Prior, default Cauchy(0, √2/2)
        δ under H1.
    alternative : {"two-sided", "greater", "less"}
        "greater" says that x exceeds y, or mu.
    hypotheses : mapping of str to Prior, optional
        Any number of priors on δ, in place of `prior` and `alternative`.
    equal_var : bool
        If False, each group has its own variance, and σ² is their mean. Needs SMC.
    likelihood : {"normal", "student_t"}
        Student-t errors with `df` degrees of freedom resist outliers. Needs SMC.
    df : float, default 4
        Above 2, so that σ stays the standard deviation.
    """

    parameter, symbol, link, default_prior = "delta", "δ", REAL, DEFAULT_PRIOR
    shared = ("mu_standardised", "log_sigma_standardised")

    statistics: TSummary
    hypotheses: Mapping[str, Prior]
    samples: Samples | None = None
    mu: float = 0.0
    equal_var: bool = True
    tail_df: float | None = None

    def __init__(
        self,
        x: Any,
        y: Any = None,
        *,
        paired: bool = False,
        mu: float = 0,
        prior: Any = None,
        alternative: str | None = None,
        hypotheses: Mapping[str, Any] | None = None,
        equal_var: bool = True,
        likelihood: str = "normal",
        df: float | None = None,
    ) -> None:
        paired, equal_var = checks.flag("paired", paired), checks.flag("equal_var", equal_var)
        if isinstance(x, Samples):
            samples = x
        elif y is not None:
            samples = (sampling.paired_samples if paired else sampling.independent_samples)(x, y)
        elif paired:
            raise InputError("paired=True needs both x and y.")
        else:
            samples = sampling.one_sample(x)
        if not equal_var and (samples.y is None or samples.paired):
            raise InputError("equal_var=False needs two independent groups.")
        if checks.choice("likelihood", likelihood, ("normal", "student_t")) == "student_t":
            self._assign(tail_df=4.0 if df is None else checks.between("df", df, 2.1, 1e6))
        elif df is not None:
            raise InputError("df belongs to likelihood='student_t'.")
        self._assign(mu=checks.finite("mu", mu), equal_var=equal_var)
        self._assign(samples=samples, statistics=self._summarised(samples))
        self._declare(0.0, prior, alternative, hypotheses)

    @classmethod
    def from_statistic(
        cls,
        t: float,
        n1: int,
        n2: int | None = None,
        *,
        prior: Any = None,
        alternative: str | None = None,
        hypotheses: Mapping[str, Any] | None = None,
    ) -> Self:
        """From Student's (not Welch's) t. Leave `n2` out for one sample, or for `n1` pairs."""
        test = object.__new__(cls)
        sizes = checks.count("n1", n1, 1), None if n2 is None else checks.count("n2", n2, 1)
        test._assign(statistics=TSummary(checks.finite("t", t), *sizes))
        test.statistics.likelihood(np.array([test.statistics.t]))  # Checks t and the sizes.
        test._declare(0.0, prior, alternative, hypotheses)
        return test

    @classmethod
    def from_data(
        cls,
        data: Any,
        outcome: str,
        *,
        group: str | None = None,
        levels: Sequence[Any] | None = None,
        subject: str | None = None,
        paired: bool | None = None,
        **options: Any,
    ) -> Self:
        """From a long table.

        Parameters
        ----------
        outcome, group, subject : str
            Column names. Subjects who have both levels of `group` make the test paired, and
            several rows of one subject in one group are averaged.
        levels : pair, optional
            The groups that are x and y. Needed unless every hypothesis is symmetric about zero.
        paired : bool, optional
            Overrides that: False where the groups reuse ids, True where few subjects are complete.
        **options
            As for `TTest`.
        """
        paired = None if paired is None else checks.flag("paired", paired)
        samples = sampling.samples_from_table(data, outcome, group, levels, subject, paired)
        if paired and not samples.paired:
            raise InputError("A paired test of long data needs subjects who have both levels.")
        test = cls(samples, **options)
        if group is not None and levels is None and not test._is_symmetric():
            raise InputError(
                f"This test has a direction, so give the levels of {group!r} in order: the first "
                "is x and the second y, and 'greater' means that x exceeds y."
            )
        return test

    def _is_symmetric(self) -> bool:
        probes = np.geomspace(1e-3, 1e2, 41)
        return not self.mu and all(
            prior.support[0] == -prior.support[1]
            and prior.parts is not None
            and np.allclose(prior.logpdf(probes), prior.logpdf(-probes))
            for prior in self.hypotheses.values()
        )

    def _summarised(self, samples: Samples) -> TSummary:
        statistics = ttest_summary.summarise(samples, self.mu)
        if not self.equal_var:
            ttest_summary.check_each_varies(samples)
        if self.tail_df:
            ttest_summary.check_ties(samples, self.tail_df, pooled=self.equal_var)
        return statistics

    @cached_property
    def marginal_likelihood(self) -> TLikelihood | None:
        if self.tail_df or not self.equal_var:
            return None
        return self.statistics.likelihood(np.array([self.statistics.t]))

    @cached_property
    def log_baseline(self) -> float:
        if self.samples is not None:
            return self.statistics.log_null_evidence()
        assert self.marginal_likelihood
        return float(self.marginal_likelihood.log_baseline()[0])

    def build(self, hypothesis: Prior) -> None:
        from bayesmodels.models import ttest_pymc

        delta = self.concrete(hypothesis).to_pymc(self.parameter)
        if self.samples is None:
            assert self.marginal_likelihood
            ttest_pymc.observe_statistics(delta, self.marginal_likelihood)
        else:
            ttest_pymc.observe_samples(
                delta, self.samples, self.statistics, self.mu, self.equal_var, self.tail_df
            )

    def bic(self, name: str) -> Bic:
        pooled = super().bic(name)
        if self.marginal_likelihood or pooled.reason:
            return pooled
        return self._numerical_bic(name, pooled.n, pooled.k + (not self.equal_var))

    def fit(self, value: float | None) -> Bic:
        summary = self.statistics
        k = summary.n - summary.df + (value is None)
        return Bic.from_fit(summary.log_likelihood(value), k, summary.n)

    def unit_information_prior(self) -> Prior:
        if self.marginal_likelihood is None:
            raise InputError("UnitInformation() needs equal variances and a normal likelihood.")
        summary = self.statistics
        ratio = summary.n / summary.effective_size
        estimate = summary.t * math.sqrt(ratio / summary.df)
        # Each other mean has a flat prior, which lacks the factor σ₁/σ₀ that BIC assumes.
        other_means = summary.n - summary.df - 1
        return Normal(estimate, math.sqrt(ratio * (1 + estimate**2 / ratio) ** -other_means))

    def nuisance_draws(self, values: Floats, rng: np.random.Generator) -> dict[str, Any]:
        assert self.marginal_likelihood
        sd_ratio = self.marginal_likelihood.draw_sd_ratio(values, rng)
        if self.samples is None:
            return {"sd_ratio": (("draw", "study"), sd_ratio[:, None])}
        summary = self.statistics
        sigma = summary.sd / sd_ratio
        draws = {"difference": self.mu + sigma * values, "sigma": sigma}
        if summary.n2:
            noise = rng.standard_normal(len(values)) / math.sqrt(summary.n)
            draws["mu"] = summary.mean + sigma * noise
        return {name: ("draw", draw) for name, draw in draws.items()}

    def observation_groups(self) -> np.ndarray | None:
        if self.samples is None or not self.statistics.n2:
            return None
        return np.repeat(self.samples.names, [self.statistics.n1, self.statistics.n2])

    def predictive(self, hypothesis: Prior) -> Predictive | None:
        prior, own = self.concrete(hypothesis), self.marginal_likelihood
        if own is None or prior.parts is None:
            return None
        reach = max(6, 1.3 * abs(self.statistics.t))
        t = np.union1d(np.linspace(-reach, reach, 201), np.linspace(-6, 6, 201))
        likelihood = self.statistics.likelihood(t)
        density = np.exp(likelihood.log_baseline() + log_marginal(likelihood, prior)[0])
        label = f"t statistic, {self.statistics.df:,} df"
        return Predictive(label, self.statistics.t, t, density, False)

    def classical(self) -> Mapping[str, Classical]:
        name, t, df = "Student's t-test", self.statistics.t, float(self.statistics.df)
        if self.samples and not self.equal_var:
            name, (t, df) = "Welch's t-test", ttest_summary.welch(self.samples, self.statistics)
        p_value = t_p_value(t, df, self.alternative)
        return {f"{name}, {self.alternative}": Classical("t", t, (df,), p_value)}

    def describe(self) -> Description:
        return ttest_description.describe(
            self.statistics, self.samples, self.mu, self.alternative, self.equal_var, self.tail_df
        )

    def at_sample_size(self, n: int) -> Self:
        if self.marginal_likelihood is None:
            raise InputError("Another sample size needs equal variances and a normal likelihood.")
        return self._replaced(samples=None, statistics=self.statistics.resized(n))

    def sequence(self) -> tuple[int, str]:
        if self.samples is None:
            return super().sequence()
        return self.samples.steps, "pairs" if self.samples.paired else "observations"

    def after_steps(self, steps: int) -> Self:
        if self.samples is None:
            return super().after_steps(steps)
        samples = self.samples.first(checks.count("steps", steps, 1))
        return self._replaced(samples=samples, statistics=self._summarised(samples))
