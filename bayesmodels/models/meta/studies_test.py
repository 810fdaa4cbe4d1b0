"""What meta-analyses have in common, whatever each study reports."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.analytic.meta import DEFAULT_HETEROGENEITY
from bayesmodels.core.hypotheses import in_words
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.core.protocols import Focus, ScaleAxis
from bayesmodels.core.scores import Scores
from bayesmodels.data.columns import as_numbers
from bayesmodels.errors import Argument, InputError, NotApplicable
from bayesmodels.models.meta.comparison import MetaComparison
from bayesmodels.models.meta.data_models import RandomEffectsData
from bayesmodels.models.meta.models import MetaModels
from bayesmodels.models.ttest.data_models import EFFECT_SIZE
from bayesmodels.numerics.tails import chi_squared_test, z_test
from bayesmodels.priors import Point, Prior, as_prior
from bayesmodels.records import Classical, Floats
from bayesmodels.reporting import assumptions
from bayesmodels.reporting.digest import QUANTILES, Check, Digest, Estimate, Statement


def by_study(given: Mapping[str, object]) -> Floats:
    """One row an argument and one column a study. But for the first, one value serves them all."""
    (first, own), *_ = given.items()
    size = len(as_numbers([own] if np.isscalar(own) else own, first))
    limits.within(size, limits.STUDIES, "studies")
    indexes = [values.index for values in given.values() if hasattr(values, "iloc")]  # type: ignore[attr-defined]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError(f"{', '.join(given)} must have the same labels, in the same order.")
    rows = []
    for name, values in given.items():
        rows.append(as_numbers([values] * size if np.isscalar(values) else values, name))
        if len(rows[-1]) != size:
            raise InputError(
                Argument(name), f" has {len(rows[-1])} values, but {first} has {size}."
            )
    return np.array(rows)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StudiesTest(OneParameterTest[MetaComparison]):
    """A test of the mean δ of several studies' true effects, whose standard deviation is τ."""

    parameter: ClassVar = EFFECT_SIZE
    result_type: ClassVar = MetaComparison

    heterogeneity: Prior | None = None

    @property
    def data_model(self) -> RandomEffectsData:
        raise NotImplementedError

    @property
    def tau_prior(self) -> Prior:
        given = self.heterogeneity
        return DEFAULT_HETEROGENEITY if given is None else as_prior(given, "heterogeneity")

    @cached_property
    def models(self) -> MetaModels:
        return MetaModels(self.priors, self.data_model)

    @property
    def is_fixed(self) -> bool:
        """Whether all the studies have the one effect."""
        return self.tau_prior == Point(0)

    @property
    def spread_in_words(self) -> str:
        spread = (
            f"each study's effect size normal around δ, with an SD τ ~ {in_words(self.tau_prior)}"
        )
        return "one δ common to all studies" if self.is_fixed else spread

    @property
    def measure(self) -> str:
        """What each study's effect is."""
        return "effect size"

    def _outliers(self) -> Check:
        studies = self.data_model.studies
        weights = self._weights(is_fixed=False)[0]
        scores = (studies.estimates - np.average(studies.estimates, weights=weights)) * weights**0.5
        labels = np.array(self.data_model.labels, dtype=object)
        return assumptions.outliers(
            [(scores, labels)], "Check it, and compare again without it.", "the effect"
        )

    def own_digest(self) -> Digest:
        studies = self.data_model.studies
        count, positive = studies.size, int((studies.estimates > 0).sum())
        topic = self.sided("a mean effect", "a positive mean effect", "a negative mean effect")
        found = f"{positive:,} of the {count:,} studies had a positive effect" * (count > 1)
        spread = (
            "a fixed effect"
            if self.is_fixed
            else f"a between-study SD τ ~ {in_words(self.tau_prior)}"
        )
        return Digest(
            {
                "": Statement(topic, "no effect", found, is_signed=True),
                "heterogeneity": Statement("heterogeneity"),
            },
            checks=[self._outliers()],
            sample=f"{count:,} {'study' if count == 1 else 'studies'}",
            method=f"the mean {self.measure}, with {spread}",
        )

    def digest_of(self, scores: Scores) -> Digest:
        digest, prior = super().digest_of(scores), self.estimating(scores)[1].prior
        likelihood = self.data_model.integrated_likelihood
        if not prior.parts or (taus := likelihood.tau_quantiles(prior, QUANTILES)) is None:
            return digest
        spread = Statement("heterogeneity", size=Estimate("τ", *taus.tolist()))
        return replace(digest, statements={**digest.statements, "heterogeneity": spread})

    def _weights(self, is_fixed: bool) -> tuple[Floats, float]:
        """Inverse variances, with DerSimonian and Laird's τ unless fixed; and Cochran's Q."""
        studies = self.data_model.studies
        estimates, weights, df = studies.estimates, studies.errors**-2, studies.size - 1
        q = float(weights @ (estimates - np.average(estimates, weights=weights)) ** 2)
        if df and not is_fixed:
            tau_squared = max(q - df, 0) / (weights.sum() - weights @ weights / weights.sum())
            weights = 1 / (1 / weights + tau_squared)
        return weights, q

    def point_null_tests(self) -> Mapping[str, Classical]:
        """Inverse-variance tests; with random effects, DerSimonian and Laird's (1986)."""
        studies, (weights, q), tests = self.data_model.studies, self._weights(self.is_fixed), {}
        estimates, df = studies.estimates, studies.size - 1
        if (null := self.classical_null) is not None:
            name = "inverse-variance z-test" if self.is_fixed else "random-effects z-test"
            z = float(weights @ (estimates - null) / weights.sum() ** 0.5)
            tests[self.classical_name(name)] = z_test(z, self.priors.direction)
        if df:
            tests["Cochran's test of heterogeneity"] = chi_squared_test(q, df, "Q")
        return tests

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
                "studies to one test, or fix τ in both with ",
                Argument("heterogeneity", Point(0)),
                ".",
            )
        return self

    def sequence(self) -> tuple[int, str]:
        return self.data_model.studies.size, "studies"

    @staticmethod
    def copies(values: Floats, n: int) -> Floats:
        """About n studies, by repeating the columns."""
        if (copies := round(n / values.shape[1])) < 1:
            raise InputError(f"These studies can only grow in multiples of {values.shape[1]}.")
        limits.within(copies * values.shape[1], limits.STUDIES, "studies")
        return np.tile(values, copies)
