"""The test of whether groups differ in variance."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypedDict, Unpack, cast

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.analytic.equal_variances import bartlett_statistic, pooling_misleads
from bayesmodels.core import posteriors, sizes
from bayesmodels.core.hypotheses import Hypotheses, Parameter, ReadOnly
from bayesmodels.core.hypothesis_test import BuiltInTest, normalise
from bayesmodels.core.parameter_model import ParameterModel
from bayesmodels.core.scores import Scores
from bayesmodels.data.factors import Level
from bayesmodels.data.observations import STATISTICS, Descriptives, Observations
from bayesmodels.data.spreads import Spreads
from bayesmodels.data.table import DataTable, Tabular
from bayesmodels.design.constraints import Order
from bayesmodels.errors import Argument, InputError, NotApplicable, if_applicable, keyword
from bayesmodels.labels import BayesFactor
from bayesmodels.model import Model
from bayesmodels.models import sample_checks
from bayesmodels.models.variances.models import OrderedVariances, SdRatioData, VarianceModel
from bayesmodels.numerics.links import RATE, REAL
from bayesmodels.numerics.tails import chi_squared_test, sided_p_value
from bayesmodels.priors import Normal, Prior, PriorLike
from bayesmodels.records import ALTERNATIVES, Alternative, Classical, Description, Fact, Numbers
from bayesmodels.reporting import assumptions, formats, observed
from bayesmodels.reporting.digest import Digest, Estimate, Statement
from bayesmodels.reporting.phrases import Phrase, fill, level, name
from bayesmodels.reporting.sections import worded

EQUAL = "equal"
_RATIO = Parameter("log_sd_ratio", "λ", REAL, Normal(0, 1))


class VarianceOptions(TypedDict, total=False):
    """The keywords of `VarianceTest`."""

    concentration: float
    alternative: Alternative | None
    prior: PriorLike | None
    hypotheses: Mapping[str, PriorLike | Order] | None


@dataclass(frozen=True, eq=False, repr=False, init=False)
class VarianceTest(BuiltInTest):
    """A test of equal variances (H0) against unequal ones (H1), in independent normal groups.

    It stops where the data have heavier tails than a normal, and its verdict rests on that.

    Parameters
    ----------
    *samples : sequences of numbers
        Two or more. Missing values are dropped and counted.
    concentration : float
        Of H1's Dirichlet prior on the groups' shares of the total precision. Larger values expect
        smaller differences.
    alternative : {"two-sided", "greater", "less"}
        For two groups. "greater" says that the first varies more.
    prior : Prior, optional
        For two groups, in place of the Dirichlet: the prior under H1 on λ, the log of the first's
        SD over the second's.
    hypotheses : mapping, optional
        Either `Order` objects, along which the SDs rise and which are compared with H0 and H1; or,
        for two groups, any number of priors on λ. Samples without names are numbered from 1.

    Examples
    --------
    >>> test = bm.VarianceTest.from_statistic([2.1, 1.3], [30, 35])
    >>> round(test.compare().log_bayes_factor("H1", "H0"), 3)
    1.494

    References
    ----------
    Dablander, van den Bergh, Wagenmakers and Ly (2024), Default Bayes factors for testing the
    (in)equality of several population variances.
    """

    _spreads: Spreads
    concentration: float
    alternative: Alternative | None
    prior: PriorLike | None
    hypotheses: Mapping[str, Any]

    def __init__(
        self,
        *samples: Numbers,
        concentration: float = 0.5,
        alternative: Alternative | None = None,
        prior: PriorLike | None = None,
        hypotheses: Mapping[str, PriorLike | Order] | None = None,
        _spreads: Spreads | None = None,
    ) -> None:
        normalise(
            self,
            _spreads=Spreads.of_samples(samples) if _spreads is None or samples else _spreads,
            concentration=checks.between("concentration", concentration, 1e-3, 1e6),
            alternative=alternative,
            prior=prior,
        )
        normalise(self, hypotheses=self._declared(hypotheses))
        if self._direction != "two-sided" and len(self._spreads.names) > 2:
            raise InputError(
                Argument("alternative", alternative),
                " needs just two groups. For more, state their ",
                Argument("order", python="bm.Order"),
                ".",
            )
        assert list(self.models.values())  # Making them checks the orders.
        if self._spreads.values is not None:
            self._check_tails()

    def _declared(self, given: Mapping[str, Any] | None) -> Mapping[str, Any]:
        """`dataclasses.replace` hands back what this returned."""
        if not isinstance(given, Mapping | None):
            raise InputError(Argument("hypotheses"), " must map names to orders, or to priors.")
        own = {
            n: h
            for n, h in (given or {}).items()
            if n not in ("H0", "H1") or not isinstance(h, str)
        }
        orders = {name: h for name, h in own.items() if isinstance(h, Order)}
        if self.prior is None and len(orders) == len(own):
            if orders.keys() & {"H0", "H1"}:
                raise InputError("An order needs a name other than H0 and H1.")
            side = checks.choice("alternative", self.alternative or "two-sided", ALTERNATIVES)
            return ReadOnly({"H0": EQUAL, "H1": side, **orders})
        if orders or len(self._spreads.names) > 2 or self.concentration != 0.5:
            raise InputError(
                "A prior on the ratio of SDs is for two groups, without orders or ",
                Argument("concentration"),
                ".",
            )
        priors = Hypotheses.declare(
            _RATIO, 0.0, self.prior, self.alternative, given if own else None
        )
        if any(part.link == RATE for prior in priors.values() for part in prior.parts or ()):
            raise InputError(
                "The prior is on the log of the ratio of SDs, and not on a share. For Beta(u, u) "
                "on the share of the precision, give u as ",
                Argument("concentration"),
                ".",
            )
        return priors

    @property
    def _priors(self) -> Hypotheses | None:
        """The hypotheses, if they are priors on λ."""
        return self.hypotheses if isinstance(self.hypotheses, Hypotheses) else None

    @property
    def _direction(self) -> Alternative:
        return self._priors.direction if self._priors else self.hypotheses["H1"]

    def _check_tails(self) -> None:
        """Heavy tails make sample variances noisier, as if of fewer values (Box, 1953)."""
        excess, p = self._spreads.excess_kurtosis()
        if p > 0.05:
            return
        counts = 1 + self._spreads.df / (1 + excess / 2)
        fewer = replace(self._spreads, sizes=counts, values=None)
        models = self.models, replace(self, _spreads=fewer).models
        logs = [[if_applicable(model.evidence) for model in each.values()] for each in models]
        for own, other in list(zip(*logs, strict=True))[1:]:
            if not (own and other and logs[0][0] and logs[1][0]):
                continue
            normal, corrected = own.log - logs[0][0].log, other.log - logs[1][0].log
            if not pooling_misleads(p, normal, corrected):
                continue
            raise InputError(
                f"The values have heavier tails than a normal (excess kurtosis {excess:.2g}), and "
                f"that changes the verdict: the Bayes factor is {BayesFactor(normal):.3g} if they "
                f"are taken for normal, and about {BayesFactor(corrected):.3g} if not. Transform "
                "them, as by logs. To take them for normal, give the groups' SDs and sizes."
            )

    @classmethod
    def from_statistic(cls, sds: Numbers, ns: Numbers, **options: Unpack[VarianceOptions]) -> Self:
        """From each group's standard deviation, with n − 1 in its divisor, and its size."""
        return cls(_spreads=Spreads.of_statistics(sds, ns), **options)

    @classmethod
    def from_data(
        cls,
        data: Tabular,
        outcome: str,
        group: str,
        *,
        levels: Sequence[Level] | None = None,
        **options: Unpack[VarianceOptions],
    ) -> Self:
        """From a long table. `levels` are the groups to use, in order; a direction needs them."""
        test = cls(_spreads=Spreads.of_table(DataTable.of(data), outcome, group, levels), **options)
        is_signed = test._priors.have_direction if test._priors else test._direction != "two-sided"
        if levels is None and is_signed:
            raise InputError(
                f"This test has a direction, so give the levels of {group!r} in order with ",
                keyword("levels"),
                ": 'greater' means that the first varies more.",
            )
        return test

    def model_of(self, hypothesis: Alternative | Order | Prior) -> Model:
        spreads = self._spreads
        if isinstance(hypothesis, Prior):
            null = self._priors.null if self._priors else 0.0
            return ParameterModel(SdRatioData(spreads), _RATIO, hypothesis, null)
        if isinstance(hypothesis, Order):
            if spreads.factor.name and hypothesis.factor != spreads.factor.name:
                raise checks.unknown("factor", hypothesis.factor, [spreads.factor.name])
            steps = hypothesis.positions(replace(spreads.factor, name=hypothesis.factor))
            return OrderedVariances(spreads, self.concentration, steps)
        checks.choice("hypothesis", hypothesis, (EQUAL, *ALTERNATIVES))
        return VarianceModel(
            spreads, self.concentration, None if hypothesis == EQUAL else hypothesis
        )

    def classical(self) -> Mapping[str, Classical]:
        df, ratios = self._spreads.df, self._spreads.ratios
        if len(df) > 2:
            statistic = float(bartlett_statistic(ratios, df))
            return {"Bartlett's test": chi_squared_test(statistic, len(df) - 1)}
        if self._priors and self._priors.null != 0:
            return {}
        f = float(ratios[0] / ratios[1])
        p_value = sided_p_value(special.fdtr(*df, f), special.fdtrc(*df, f), self._direction)
        return {f"F-test, {self._direction}": Classical("F", f, tuple(map(float, df)), p_value)}

    def describe(self) -> Description:
        spreads, model = self._spreads, VarianceModel(self._spreads, 1.0, self._direction)
        side, ratio = f"one-sided: {model.claim}", ""
        if self._priors:
            ratio = "λ, the log of the SD in {} over that in {}".format(*spreads.names)
            if self._priors.null:
                side = f"one-sided: λ is {self._direction} than {self._priors.null:g}"
        facts = [
            Fact(
                "Direction",
                "two-sided" if self._direction == "two-sided" else side,
                "The test was {}.",
            ),
            Fact.parameter(ratio),
            Fact.model("normal groups; flat priors on their means and on the log of the precision"),
        ]
        data = f"{spreads.sizes.sum():,.0f} values in {len(spreads.names):,} groups"
        parameters = ["sd_ratio", "sigma"] if len(spreads.names) == 2 else ["sigma"]
        return Description.of("Bayesian test of variances", data, facts, parameters, spreads.rows)

    @property
    def prior_scale(self) -> float:
        """The reciprocal of the concentration, or the width of the last prior on λ."""
        if self._priors is None:
            return 1 / self.concentration
        if not (spreads := [prior.spread for prior in self._priors.values() if prior.spread]):
            raise NotApplicable("None of these hypotheses has a prior with a scale to vary.")
        return spreads[-1]

    def with_prior_scale(self, scale: float) -> Self:
        # Whether the tails matter is for the test's own prior to settle.
        summary = replace(self._spreads, values=None)
        factor = checks.positive("scale", scale) / self.prior_scale
        if self._priors is None:
            return replace(self, _spreads=summary, concentration=1 / scale)
        priors = self._priors.changed(lambda _, prior: prior.widened(factor))
        return replace(self, _spreads=summary, prior=None, alternative=None, hypotheses=priors)

    def shown_data(self) -> Observations:
        spreads = self._spreads
        return Observations(spreads.response, spreads.in_order()[0], [spreads.factor])

    def _size(self, scores: Scores) -> tuple[Estimate | None, str]:
        """The ratio of two groups' SDs, under a prior without a direction."""
        if len(self._spreads.names) > 2:
            return None, ""
        if self._priors:
            best = posteriors.estimable(scores)
            own = cast(ParameterModel, self.model_of(self._priors[best]))
            whole = replace(own, hypothesis=sizes.unrestricted(own, _RATIO.default_prior))
            size, basis = sizes.of_parameter(scores, best, whole)
            return size and size.mapped("SD ratio", np.exp), basis
        draws = sizes.drawn(scores, self.model_of("two-sided"), "sd_ratio")
        basis = "under H1" if self._direction == "two-sided" else "under a two-sided prior"
        return Estimate.from_draws("SD ratio", draws), basis

    def digest_of(self, scores: Scores) -> Digest:
        spreads, (size, basis) = self._spreads, self._size(scores)
        factor, response = spreads.factor, name(spreads.response)
        groups = [level(factor.name or "group", x) for x in factor.levels]
        topic = (
            fill("unequal variances of {}", response)
            if factor.name
            else Phrase("unequal variances")
        )
        if self._direction != "two-sided":
            step = 1 if self._direction == "greater" else -1
            topic = fill("a greater variance for {} than for {}", *groups[::step])
        numbers = [f"SD = {formats.estimate(sd, spreads.sds.min() / 2)}" for sd in spreads.sds]
        found = observed.ranking("the spread", groups, list(spreads.sds), numbers)
        method = Phrase(
            f"a Dirichlet prior of concentration {self.concentration:g} "
            "on the groups' shares of the precision"
        )
        if self._priors:
            method = Phrase("priors on λ, the log of the SD ratio")
        if size:
            method = fill("{}, where the SD ratio is that of {} to {}", method, *groups)
            found = Phrase(found, worded("", f"; the ratio is of {groups[0]} to {groups[1]}"))
        is_plain = not self._priors
        statement = Statement(topic if is_plain else "", "equal variances", found, size)
        sample = f"{spreads.sizes.sum():,.0f} observations"
        digest = Digest({"": statement}, sample=sample, method=method, basis=basis)
        if spreads.values is None:
            values = np.full((len(groups), len(STATISTICS)), np.nan)
            values[:, 0], values[:, 2] = spreads.sizes, spreads.sds
            table = Descriptives((factor.name or "group",), [(x,) for x in factor.levels], values)
            return replace(
                digest, observed=observed.section(table), words=list(map(str, factor.levels))
            )
        data = self.shown_data()
        scaled = (
            sample_checks.residuals(data.values, factor.codes)
            / (spreads.sds / spreads.pooled)[factor.codes]
        )
        order = slice(None) if factor.name else np.argsort(factor.codes, kind="stable")
        sets = [
            (scaled[factor.codes == code], data.values[factor.codes == code])
            for code in range(len(groups))
        ]
        checked = [
            assumptions.outliers(sets, "Compare the groups' absolute deviations by RankTest."),
            assumptions.dependence(
                scaled[order], data.values[order], sample_checks.CLUSTERS, runs=len(groups)
            ),
        ]
        section = observed.section(data.descriptives(), spreads.response)
        return replace(digest, observed=section, checks=checked, words=data.words)

    def sequence(self) -> tuple[int, str]:
        return len(self._spreads.in_order()[0]), "observations"

    def after_steps(self, steps: int) -> Self:
        return replace(self, _spreads=self._spreads.first(checks.count("steps", steps, 1)))

    def at_sample_size(self, n: int) -> Self:
        own = self._spreads.sizes
        resized = np.round(own * (checks.count("n", n, 4) / own.sum()))
        checks.counts("Each group's size", resized, 2)
        return replace(self, _spreads=Spreads(self._spreads.sds, resized, self._spreads.factor))
