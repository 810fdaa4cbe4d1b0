"""Post hoc pairs, as t-tests on subjects' means."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Unpack

import numpy as np

from bayesmodels import checks
from bayesmodels.data.factors import Factor
from bayesmodels.data.samples import independent_samples, paired_samples
from bayesmodels.design.units import Units
from bayesmodels.errors import Argument, InputError
from bayesmodels.models.anova.contrasts import ContrastTest, contrast_test
from bayesmodels.models.linear.post_hoc import Pair, PairSummary, pair_tests, post_hoc_table
from bayesmodels.models.ttest.test import TTest
from bayesmodels.priors import PriorLike

if TYPE_CHECKING:
    import pandas as pd

    from bayesmodels.core.options import RouteOptions


@dataclass(frozen=True, eq=False)
class Pairs:
    """The pairs of one factor's levels."""

    units: Units
    factor: Factor

    @property
    def adjusted_for(self) -> list[str]:
        """The other between-subject factors, and the covariates."""
        others = [other.name for other in self.units.between if other is not self.factor]
        return [*others, *self.units.sample.predictors.covariates]

    def tests(
        self, prior: PriorLike | None, equal_var: bool | None
    ) -> dict[Pair, TTest | ContrastTest]:
        if equal_var is False and self.adjusted_for:
            raise InputError(
                Argument("equal_var", False),
                f" cannot adjust for {checks.listed(self.adjusted_for)}. Use a t-test.",
            )
        return pair_tests(self.factor, prior, lambda pair: self._test(pair, prior, equal_var))

    def _test(
        self, levels: Pair, prior: PriorLike | None, equal_var: bool | None
    ) -> TTest | ContrastTest:
        units, factor, response = self.units, self.factor, self.units.sample.response
        first, second = map(factor.levels.index, levels)
        if self.adjusted_for:
            weights = dict(zip(levels, (1, -1), strict=True))
            return replace(contrast_test(units, [factor.name], weights, equal_var), prior=prior)
        if paired := factor in units.within:
            indicators = np.eye(len(factor.levels))[[first, second]]
            scores = [units.scores([factor], indicator) for indicator in indicators]
        else:
            means, groups = units.scores([], np.ones(())), factor.codes[units.row]
            scores = [means[groups == level] for level in (first, second)]
        values = (response.centre + response.unit * z for z in scores)
        samples = (paired_samples if paired else independent_samples)(*values)
        names = f"{factor.name} {levels[0]}", f"{factor.name} {levels[1]}"
        samples = replace(samples, names=names, is_selection=True)
        return TTest(samples, paired=paired, prior=prior, equal_var=equal_var)

    def _summary(self, _: Pair, test: TTest | ContrastTest) -> PairSummary:
        summary = test.statistics
        own = test.samples.rows if isinstance(test, TTest) and test.samples else None
        given = own.given if own else self.units.count
        return PairSummary(summary.difference, summary.n, given - summary.n)

    def table(
        self, prior: PriorLike | None, equal_var: bool | None, **options: Unpack[RouteOptions]
    ) -> pd.DataFrame:
        note = f"Each is adjusted for {', '.join(self.adjusted_for)}." if self.adjusted_for else ""
        return post_hoc_table(
            self.factor, self.tests(prior, equal_var), self._summary, note, **options
        )
