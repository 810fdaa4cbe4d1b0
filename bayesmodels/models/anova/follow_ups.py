"""Post hoc pairs, and the slices that simple effects are tested in."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Unpack

import numpy as np
from scipy import special

from bayesmodels import checks, limits
from bayesmodels.data.factors import Factor, Level, grid_codes
from bayesmodels.data.samples import independent_samples, paired_samples
from bayesmodels.design.sample import LinearSample
from bayesmodels.design.units import Units
from bayesmodels.errors import Argument, InputError, at
from bayesmodels.labels import label_of_log
from bayesmodels.models.anova.contrasts import ContrastTest, contrast_test
from bayesmodels.models.ttest.test import TTest
from bayesmodels.priors import PriorLike, as_prior
from bayesmodels.reporting.follow_ups import marked

if TYPE_CHECKING:
    import pandas as pd

    from bayesmodels.core.options import RouteOptions

type Pair = tuple[Level, Level]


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
        limits.within(math.comb(len(self.factor.levels), 2), limits.ANOVA_MODELS, "pairs")
        if prior is not None and not as_prior(prior).is_symmetric:
            raise InputError(
                Argument("prior"),
                f" must be symmetric about 0, unlike {as_prior(prior)}: pairs have no direction. "
                "State a prediction with ",
                Argument("contrast", python="contrast()"),
                ".",
            )
        if equal_var is False and self.adjusted_for:
            raise InputError(
                Argument("equal_var", False),
                f" cannot adjust for {checks.listed(self.adjusted_for)}. Use a t-test.",
            )
        tests = {}
        for first, second in itertools.combinations(range(len(self.factor.levels)), 2):
            pair = self.factor.levels[first], self.factor.levels[second]
            with at(f"For the levels {checks.listed(pair)}"):
                tests[pair] = self._test(first, second, prior, equal_var)
        return tests

    def _test(
        self, first: int, second: int, prior: PriorLike | None, equal_var: bool | None
    ) -> TTest | ContrastTest:
        units, factor, response = self.units, self.factor, self.units.sample.response
        levels = factor.levels[first], factor.levels[second]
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

    def table(
        self, prior: PriorLike | None, equal_var: bool | None, **options: Unpack[RouteOptions]
    ) -> pd.DataFrame:
        import pandas as pd

        chance_equal = 0.5 ** (2 / len(self.factor.levels))
        prior_odds, rows = (1 - chance_equal) / chance_equal, {}
        options["random_seed"] = options.get("random_seed") or 0
        for pair, test in self.tests(prior, equal_var).items():
            result, summary = test.compare(**options), test.statistics
            log_bf = result.log_bayes_factor("H1", "H0")
            own = test.samples.rows if isinstance(test, TTest) and test.samples else None
            rows[pair] = {
                "difference": summary.difference,
                "n": summary.n,
                "dropped": (own.given if own else self.units.count) - summary.n,
                "log_bf": log_bf,
                "se": result.log_bayes_factor_error("H1", "H0"),
                "label": label_of_log(log_bf),
                "bic_log_bf": result.bic_log_bayes_factor("H1", "H0"),
                "prior_odds": prior_odds,
                "log_posterior_odds": log_bf + math.log(prior_odds),
                "posterior_prob": float(special.expit(log_bf + math.log(prior_odds))),
            }
        index = pd.MultiIndex.from_tuples(rows, names=["first", "second"])
        note = f"Each is adjusted for {', '.join(self.adjusted_for)}." if self.adjusted_for else ""
        return marked(pd.DataFrame(rows.values(), index), "post_hoc", self.factor.name, note)


def slices(sample: LinearSample, by: Sequence[Factor]) -> Iterator[tuple[Level, np.ndarray]]:
    """Each cell of some factors, with the positions of its rows in the user's table."""
    if not by or len(set(by)) < len(by):
        raise InputError(Argument("by"), " must name one or more different factors.")
    codes = grid_codes(by, sample.predictors.size)[0][sample.targets]
    for code, cell in enumerate(itertools.product(*(factor.levels for factor in by))):
        yield cell if len(cell) > 1 else cell[0], sample.used[codes == code]


def simple_effects_table(
    rows: Mapping[Level, pd.Series], factor: str, by: Sequence[str]
) -> pd.DataFrame:
    import pandas as pd

    table = pd.DataFrame(rows.values()).set_axis(pd.Index(list(rows))).rename_axis(by)
    note = f"Above 1 favours an effect of {factor}. Each row rests on its own data alone."
    return marked(table, "simple_effects", f"{factor} by {', '.join(by)}", note)
