"""What tests of a single parameter have in common."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.marginal import Likelihood, Posterior, check_range, log_marginal
from bayesmodels.declaration import check_names
from bayesmodels.errors import InputError
from bayesmodels.models.base import HypothesisTest
from bayesmodels.numerics.links import Link
from bayesmodels.priors import Point, Prior, Restricted, UnitInformation, as_prior
from bayesmodels.records import Bic, Densities, Evidence, Floats

if TYPE_CHECKING:
    import xarray as xr

ALTERNATIVES = ("two-sided", "greater", "less")


class OneParameterTest(HypothesisTest):
    """A test whose hypotheses are priors on one parameter.

    A subclass gives the likelihood with any nuisance parameters integrated out, and its
    maximum. Evidence, BIC, exact draws, densities and robustness follow from those.
    """

    parameter: ClassVar[str]
    symbol: ClassVar[str]
    link: ClassVar[Link]
    default_prior: ClassVar[Prior]
    hypotheses: Mapping[str, Prior]

    @property
    def marginal_likelihood(self) -> Likelihood | None:
        """One row, relative to `log_baseline`; None where there is no analytic route."""
        raise NotImplementedError

    @property
    def log_baseline(self) -> float:
        """The log evidence at the likelihood's reference value."""
        raise NotImplementedError

    def fit(self, value: float | None) -> Bic:
        """BIC with the parameter fixed at a value, or free."""
        raise NotImplementedError

    def unit_information_prior(self) -> Prior:
        """What ``UnitInformation()`` stands for, given these data."""
        raise NotImplementedError

    def nuisance_draws(self, values: Floats, rng: np.random.Generator) -> dict[str, Any]:
        """Draws of the other variables given the parameter's, as (dimensions, array) by name."""
        return {}

    def _declare(
        self,
        null: float,
        prior: object,
        alternative: str | None,
        hypotheses: Mapping[str, object] | None,
    ) -> None:
        """Set `hypotheses` from a constructor's arguments, once the data are in place."""
        if hypotheses is not None:
            if prior is not None or alternative is not None:
                raise InputError(
                    "Give either hypotheses=, or prior= and alternative=, not both. Within "
                    "hypotheses, prior.truncate(lower, upper) makes a one-sided hypothesis."
                )
            check_names(hypotheses)
            priors = {
                name: self._checked(h, f"Hypothesis {name!r}") for name, h in hypotheses.items()
            }
            return self._assign(hypotheses=priors)
        effect = self._checked(self.default_prior if prior is None else prior, "prior")
        if alternative is not None:
            checks.choice("alternative", alternative, ALTERNATIVES)
        if alternative in ("greater", "less"):
            effect = effect.truncate(*((null, None) if alternative == "greater" else (None, null)))
        self._assign(hypotheses={"H0": Point(null), "H1": effect})

    def _checked(self, value: object, name: str) -> Prior:
        prior = as_prior(value, name)
        check_range(self.concrete(prior), self.link, self.parameter)
        return prior

    def concrete(self, hypothesis: Prior) -> Prior:
        """The prior itself, or what ``UnitInformation()`` stands for."""
        is_unit = isinstance(hypothesis, UnitInformation)
        return self.unit_information_prior() if is_unit else hypothesis

    @property
    def null_value(self) -> float | None:
        """The value of the first point hypothesis."""
        return next((h.value for h in self.hypotheses.values() if isinstance(h, Point)), None)

    @property
    def alternative(self) -> str:
        """ "greater" or "less" if every other hypothesis lies on that side of the null."""
        null = self.null_value
        ends = [self.concrete(h).support for h in self.hypotheses.values()]
        if null is not None and all(lower >= null for lower, _ in ends):
            return "greater"
        if null is not None and all(upper <= null for _, upper in ends):
            return "less"
        return "two-sided"

    def describe_direction(self) -> str:
        if self.alternative == "two-sided":
            return self.alternative
        return f"one-sided: {self.symbol} is {self.alternative} than {self.null_value:g}"

    def analytic_evidence(self, hypothesis: Prior) -> Evidence | None:
        prior, likelihood = self.concrete(hypothesis), self.marginal_likelihood
        if likelihood is None or prior.parts is None:
            return None
        log_ratio, error = log_marginal(likelihood, prior)
        return Evidence.relative_to(self.log_baseline, log_ratio[0], error[0])

    def bic(self, name: str) -> Bic:
        prior = self.concrete(self.hypotheses[name])
        lower, upper = prior.support
        if lower == upper:
            return self.fit(lower)
        whole = (lower, upper) == (self.link.lower, self.link.upper)
        # Truncation to the parameter's own range restricts nothing.
        while whole and isinstance(prior, Restricted) and len(prior.intervals) == 1:
            prior = prior.prior
        if prior.bic_obstacle or not whole:
            return Bic.withheld(prior.bic_obstacle or "the hypothesis is one-sided or an interval")
        return self.fit(None)

    def unit_information_evidences(self) -> Floats | None:
        try:
            unit = self.unit_information_prior()
        except InputError:
            return None
        priors = (h if isinstance(h, Point) else unit for h in self.hypotheses.values())
        evidences = map(self.analytic_evidence, priors)
        return np.array([evidence.log if evidence else math.nan for evidence in evidences])

    def exact_posterior(self, hypothesis: Prior) -> Posterior | None:
        """The parameter's posterior, where there is an analytic route."""
        prior, likelihood = self.concrete(hypothesis), self.marginal_likelihood
        return None if likelihood is None or prior.parts is None else Posterior(likelihood, prior)

    def exact_draws(
        self, hypothesis: Prior, size: int, rng: np.random.Generator
    ) -> xr.Dataset | None:
        import xarray as xr

        if (posterior := self.exact_posterior(hypothesis)) is None:
            return None
        values = posterior.sample(size, rng)
        return xr.Dataset({self.parameter: ("draw", values), **self.nuisance_draws(values, rng)})

    def densities(self, hypothesis: Prior) -> Densities | None:
        prior = self.concrete(hypothesis)
        if all(part.shape is None for part in prior.parts or ()):
            return None
        if (posterior := self.exact_posterior(prior)) is None:
            return None
        curves = prior.logpdf, posterior.logpdf, posterior.quantile
        return Densities(self.parameter, self.symbol, prior.support, *curves, self.null_value)

    def describe_hypothesis(self, hypothesis: Prior) -> str:
        if isinstance(hypothesis, Point):
            return f"{self.symbol} = {hypothesis.value:.10g}"
        if not isinstance(hypothesis, Restricted):
            return f"{self.symbol} ~ {hypothesis}"
        regions = " or ".join(self._region(*interval) for interval in hypothesis.intervals)
        return f"{regions}, with {self.symbol} ~ {hypothesis.prior} cut to that range"

    def _region(self, lower: float, upper: float) -> str:
        if upper >= self.link.upper and lower > self.link.lower:
            return f"{self.symbol} > {lower:.10g}"
        below = f"{self.symbol} < {upper:.10g}"
        return below if lower <= self.link.lower else f"{lower:.10g} < {below}"

    @property
    def prior_scale(self) -> float:
        """The `spread` of the last hypothesis that has one."""
        spreads = [h.spread for h in self.hypotheses.values() if h.spread]
        if not spreads:
            raise InputError("None of these hypotheses has a prior with a scale to vary.")
        return spreads[-1]

    def with_prior_scale(self, scale: float) -> Self:
        factor = checks.positive("scale", scale) / self.prior_scale
        return self._replaced(hypotheses={n: h.widened(factor) for n, h in self.hypotheses.items()})
