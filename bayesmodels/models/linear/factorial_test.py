"""The questions that follow an ANOVA or a GLM: contrasts, pairs and simple effects."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from bayesmodels import checks
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.data.factors import Level, grid_codes
from bayesmodels.data.table import DataTable
from bayesmodels.design.formula import Formula, Term, label, quoted
from bayesmodels.errors import Argument, InputError, at
from bayesmodels.models.linear.contrasts import ContrastData, MixedContrast, Weights
from bayesmodels.models.linear.post_hoc import Pair, PairSummary, pair_tests, post_hoc_table
from bayesmodels.models.linear.space_test import RowTest
from bayesmodels.priors import PriorLike
from bayesmodels.records import Alternative, Inclusion
from bayesmodels.reporting.follow_ups import marked

if TYPE_CHECKING:
    import pandas as pd

    from bayesmodels.core.options import CompareOptions, RouteOptions

_MEAN_DRAWS = 4000


class FactorialTest(RowTest):
    """A subclass says what becomes of its arguments in a slice of the data."""

    def _in_slice(self, formula: Formula, gone: Collection[str]) -> dict[str, Any]:
        """The arguments that change once some factors are held constant, which leaves `formula`."""
        raise NotImplementedError

    def _contrast_test(self, names: Sequence[str], weights: Weights) -> OneParameterTest:
        return MixedContrast(ContrastData(self.models, tuple(names), weights))

    def contrast(
        self,
        factors: str | Sequence[str],
        weights: Weights,
        *,
        prior: PriorLike | None = None,
        alternative: Alternative | None = None,
        hypotheses: Mapping[str, PriorLike] | None = None,
        **options: Unpack[CompareOptions],
    ) -> Comparison:
        """A planned contrast of marginal means, tested as a standardised difference.

        In an ANOVA it is a t-test on subjects' means, where those suffice. With items, and in a
        GLM, it is a coefficient of the full model.

        Parameters
        ----------
        factors : str or sequence of str
        weights : mapping
            From levels (tuples, for several factors) to weights that sum to zero; others are 0.
        prior, alternative, hypotheses
            As for `TTest`.
        **options
            As for `compare`.
        """
        weights = dict(weights) if isinstance(weights, Mapping) else weights
        test = self._contrast_test(checks.names("factors", factors), weights)
        test = replace(test, prior=prior, alternative=alternative, hypotheses=hypotheses)
        return test.compare(**options)

    def pairs(
        self, factor: str, *, prior: PriorLike | None = None
    ) -> Mapping[Pair, OneParameterTest]:
        """The test of each pair of a factor's levels, as a `contrast`.

        `prior` is as for `TTest`, and symmetric about zero.
        """
        own = self.models.predictors.factor(factor)

        def test_of(pair: Pair) -> MixedContrast:
            weights = dict(zip(pair, (1, -1), strict=True))
            return MixedContrast(ContrastData(self.models, [own.name], weights), prior=prior)

        return pair_tests(own, prior, test_of)

    def post_hoc(
        self, factor: str, *, prior: PriorLike | None = None, **options: Unpack[RouteOptions]
    ) -> pd.DataFrame:
        """The results of `pairs`, with prior odds corrected for their number.

        The odds give probability 1/2 to all means being equal (Westfall, Johnson and Utts, 1997).
        `options` go to `compare`.
        """
        models, tests = self.models, FactorialTest.pairs(self, factor, prior=prior)
        own, full = models.predictors.factor(factor), len(models.space.names) - 1
        draws = models.draw_means(full, [own.name], _MEAN_DRAWS, np.random.default_rng(0))[1]
        means = dict(zip(own.levels, draws.mean(axis=0).tolist(), strict=True))

        def summary(pair: Pair, _: object) -> PairSummary:
            return PairSummary(means[pair[0]] - means[pair[1]], models.bic_size, 0)

        note = "Each is a contrast in the full model, whose estimated means give the differences."
        return post_hoc_table(own, tests, summary, note, **options)

    def slices(self, by: str | Sequence[str]) -> dict[Level, Self]:
        """The test of the other terms within each level, or cell, of `by`.

        Kept terms stay in every model, unless that would leave nothing to test.
        """
        return self._slices(checks.names("by", by), self.models.space.terms_of(0))

    def _slices(self, by: Sequence[str], kept: Sequence[Term]) -> dict[Level, Self]:
        sample, whole = self.models.sample, self.models.space.formula
        gone = {sample.predictors.factor(name).name for name in by}
        if not by or len(gone) < len(by):
            raise InputError(Argument("by"), " must name one or more different factors.")
        formula = Formula.of(whole.response, (t for t in whole.terms if not gone & set(t)))
        keep = [label(term) for term in formula.terms if term in kept]
        changes = self._in_slice(formula, gone)
        changes |= {"keep": keep if len(keep) < len(formula.terms) else (), "hypotheses": None}
        factors, tests = [sample.predictors.factor(name).as_shown() for name in by], {}
        codes = grid_codes(factors, sample.predictors.size)[0][sample.targets]
        for code, levels in enumerate(itertools.product(*(factor.levels for factor in factors))):
            cell, rows = levels if len(levels) > 1 else levels[0], sample.used[codes == code]
            with at(f"At {checks.shown(cell)}"):
                data = DataTable.of(self.data).select(rows)
                tests[cell] = replace(self, data=data, **changes)  # type: ignore[type-var]
        return tests

    def simple_effects(
        self,
        factor: str,
        by: str | Sequence[str],
        *,
        models: Inclusion = "matched",
        **options: Unpack[RouteOptions],
    ) -> pd.DataFrame:
        """The row of `factor` in ``effects(models)`` of each of the `slices`, even if it is kept.

        `options` go to `compare`.
        """
        import pandas as pd

        predictors, by = self.models.predictors, checks.names("by", by)
        name = predictors.factor(factor).name
        if not by or name in (predictors.factor(other).name for other in by):
            raise InputError(Argument("simple_effects"), " needs a factor, and then other factors.")
        tests = self._slices(by, [t for t in self.models.space.terms_of(0) if name not in t])
        results = {cell: test.compare(**options) for cell, test in tests.items()}
        rows = [result.effects(models).loc[quoted(name)] for result in results.values()]
        table = pd.DataFrame(rows).set_axis(pd.Index(list(results))).rename_axis(by)
        table.attrs["found"] = {
            str(cell): result.scores.digest.statements[quoted(name)].found
            for cell, result in results.items()
        }
        note = f"Above 1 favours an effect of {name}. Each row rests on its own data alone."
        return marked(table, "simple_effects", f"{name} by {', '.join(by)}", note)
