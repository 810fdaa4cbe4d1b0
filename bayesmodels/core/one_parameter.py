"""What tests of a single parameter have in common."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.marginal import check_range
from bayesmodels.core import posteriors, sizes
from bayesmodels.core.hypotheses import Hypotheses, Parameter
from bayesmodels.core.hypothesis_test import BuiltInTest, Result, normalise
from bayesmodels.core.parameter_model import DataModel, ParameterModel
from bayesmodels.core.protocols import Focus, ScaleAxis
from bayesmodels.core.scores import Scores
from bayesmodels.errors import Argument, InputError, NotApplicable
from bayesmodels.model import Models
from bayesmodels.priors import Point, Prior, PriorLike, as_prior
from bayesmodels.records import Alternative, Classical, Fact
from bayesmodels.reporting import formats
from bayesmodels.reporting.digest import Digest, Estimate, Statement
from bayesmodels.reporting.phrases import fill


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OneParameterTest(BuiltInTest[Result]):
    """A test whose hypotheses are priors on one parameter.

    A subclass names its `parameter` and gives its `data_model`. Its ``__post_init__`` checks its
    own fields, and then calls this one's.
    """

    prior: PriorLike | None = None
    alternative: Alternative | None = None
    hypotheses: Mapping[str, PriorLike] | None = None
    equivalence: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        parameter, given = self.parameter, (self.prior, self.alternative, self.hypotheses)
        bounds = None if self.equivalence is None else self._bounds(self.equivalence)
        normalise(self, hypotheses=Hypotheses.declare(parameter, self.usual_null, *given, bounds))
        unrestricted = [] if self.prior is None else [as_prior(self.prior)]
        is_default = self.prior is None and not self.priors.are_listed
        for hypothesis in () if is_default else (*unrestricted, *self.priors.values()):
            check_range(self.model_of(hypothesis).prior, parameter.link, parameter.name)

    def _bounds(self, given: tuple[float, float]) -> tuple[float, float]:
        """The bounds of equivalence, on the parameter's scale."""
        if np.shape(given) != (2,):
            raise InputError(
                Argument("equivalence"), f" must be two bounds, not {checks.shown(given)}."
            )
        lower, upper = (checks.finite("equivalence", bound) for bound in np.asarray(given).tolist())
        if not self.parameter.link.lower < lower < upper < self.parameter.link.upper:
            raise InputError(
                Argument("equivalence"),
                f" must be a lower and a higher bound inside the range of {self.parameter.symbol}.",
            )
        return lower, upper

    @property
    def parameter(self) -> Parameter:
        raise NotImplementedError

    @property
    def usual_null(self) -> float:
        """The parameter's value under the default H0."""
        return 0.0

    @property
    def data_model(self) -> DataModel:
        raise NotImplementedError

    @property
    def priors(self) -> Hypotheses:
        """`hypotheses`, as the type that they have once the test is made."""
        return cast(Hypotheses, self.hypotheses)

    def model_of(self, hypothesis: PriorLike) -> ParameterModel:
        prior = as_prior(hypothesis, "hypothesis")
        return ParameterModel(self.data_model, self.parameter, prior, self.priors.null)

    @property
    def models(self) -> Models:
        return Models(self.priors, self.model_of)

    @property
    def classical_null(self) -> float | None:
        """The value for a classical test. Among several points with no null there is none."""
        return self.priors.null if self.priors.have_point else self.usual_null

    def point_null_tests(self) -> Mapping[str, Classical]:
        """The classical tests of `classical_null`."""
        return {}

    def classical(self) -> Mapping[str, Classical]:
        if not self.priors.bounds:
            return self.point_null_tests()
        # Schuirmann's two one-sided tests.
        (lower, upper), prior = self.priors.bounds, self.parameter.default_prior
        tests: dict[str, Classical] = {}
        for bound, side in ((lower, (lower, None)), (upper, (None, upper))):
            one_sided = self.with_hypotheses({"H0": Point(bound), "H1": prior.truncate(*side)})
            tests.update(one_sided.point_null_tests())
        return tests

    def classical_name(self, test: str) -> str:
        """A classical test's name, with its null unless that goes without saying."""
        is_plain = self.priors.null == self.usual_null
        of = "" if is_plain else f" of {self.parameter.symbol} = {self.classical_null:g}"
        return f"{test}{of}, {self.priors.direction}"

    def direction_fact(self, claim: str = "") -> Fact:
        """`claim` is the one-sided claim in the data's words, if the null is the usual one."""
        priors, text = self.priors, "equivalence" if self.priors.bounds else "two-sided"
        if priors.direction != "two-sided":
            plain = f"{self.parameter.symbol} is {priors.direction} than {priors.null:g}"
            text = f"one-sided: {claim if claim and priors.null == self.usual_null else plain}"
        return Fact("Direction", text, f"The test was {'one of ' * bool(priors.bounds)}{{}}.")

    def estimating(self, scores: Scores) -> tuple[str, ParameterModel]:
        """The most probable hypothesis with the parameter free, and its unrestricted model."""
        name = "H1" if not self.priors.are_listed else posteriors.estimable(scores)
        prior = sizes.unrestricted(self.model_of(self.priors[name]), self.parameter.default_prior)
        return name, self.model_of(prior)

    def reported(self, estimate: Estimate) -> Estimate:
        """The parameter's estimate, on the scale that papers report."""
        return replace(estimate, is_fraction=self.parameter.link.upper == 1)

    def own_digest(self) -> Digest:
        """What the data say. Its topic is that of H1, and its method says what the parameter is."""
        return Digest({"": Statement("an effect", "no effect")})

    def digest_of(self, scores: Scores) -> Digest:
        own, priors, parameter = self.own_digest(), self.priors, self.parameter
        size, basis = sizes.of_parameter(scores, *self.estimating(scores))
        main = replace(own.main, size=size and self.reported(size))
        symbol, method = parameter.symbol, own.method
        if priors.are_listed:
            main = replace(main, topic="", absence="")
            method = fill("{} as {}", symbol, method) if method else f"those priors on {symbol}"
        else:
            prior = f"the prior {formats.short(parameter.describe(priors.unrestricted))}"
            if priors.direction != "two-sided":
                prior += f" restricted to {symbol} {self.sided('', '>', '<')} {priors.null:g}"
            method = fill("{}, where {} is {}", prior, symbol, method) if method else prior
        if priors.bounds:
            lower, upper = priors.bounds
            topic = f"an effect outside the bounds {lower:.4g} < {symbol} < {upper:.4g}"
            main = replace(main, topic=topic, absence="equivalence")
        return replace(own, statements={**own.statements, "": main}, method=method, basis=basis)

    def sided(self, either: str, greater: str, less: str) -> str:
        """One of three wordings, by the direction of the hypotheses."""
        return {"two-sided": either, "greater": greater, "less": less}[self.priors.direction]

    def with_hypotheses(self, hypotheses: Mapping[str, Prior]) -> Self:
        """The same data and options."""
        return replace(self, **self.only(hypotheses))

    @staticmethod
    def only(hypotheses: Mapping[str, Prior]) -> dict[str, Any]:
        """The fields of a test that has these hypotheses and no others."""
        return {"prior": None, "alternative": None, "equivalence": None, "hypotheses": hypotheses}

    def continuing(self, earlier: Self) -> Self:
        """This batch of data, signed as an earlier one is. Refused if it measures another thing."""
        return self

    def _spread(self, names: list[str]) -> float:
        spreads = [spread for name in names if (spread := self.priors[name].spread)]
        if not spreads:
            raise NotApplicable("None of these hypotheses has a prior with a scale to vary.")
        return spreads[-1]

    def _widened(self, factor: float) -> Self:
        return self.with_hypotheses(self.priors.changed(lambda _, prior: prior.widened(factor)))

    @property
    def prior_scale(self) -> float:
        return self._spread(list(self.priors))

    def with_prior_scale(self, scale: float) -> Self:
        return self._widened(checks.positive("scale", scale) / self.prior_scale)

    def scale_axis(self, focus: Focus, vary: str | None) -> ScaleAxis:
        if vary is not None:
            raise InputError(Argument("vary"), " has no effect: this test has one scale.")
        own = self._spread(list(self.priors) if focus.term else [focus.b, focus.a])
        return ScaleAxis(self.parameter.symbol, own, lambda scale: self._widened(scale / own))
