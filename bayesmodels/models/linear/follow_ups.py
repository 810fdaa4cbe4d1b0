"""Questions inside an ANOVA: post hoc pairs, simple effects and planned contrasts."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.analytic.ttest import TLikelihood
from bayesmodels.design import screening
from bayesmodels.design.columns import Factor, grid_codes
from bayesmodels.design.formula import Formula, Term
from bayesmodels.design.linear import Design
from bayesmodels.errors import InputError
from bayesmodels.labels import label_of_log
from bayesmodels.models.linear.scales import DEFAULTS
from bayesmodels.models.ttest import TTest
from bayesmodels.models.ttest_summary import TSummary
from bayesmodels.records import Description, Floats

if TYPE_CHECKING:
    import pandas as pd


class _Units:
    """The independent units, subjects or else rows, with their means in each within cell."""

    def __init__(self, design: Design) -> None:
        if len(design.groupings) > 1:
            raise InputError(
                "Tests on subjects' means would ignore the other random factors. State the "
                "question as a bm.Order or bm.Constraint, or use simple_effects."
            )
        rows = np.arange(design.size)
        self.codes = design.groupings[0].codes if design.groupings else rows
        names = design.within[design.groupings[0].name] if design.groupings else ()
        self.within = [design.factors[name] for name in names]
        self.count = int(self.codes.max()) + 1
        self.row = np.empty(self.count, dtype=int)
        self.row[self.codes] = rows
        cell, cells = grid_codes(self.within, design.size)
        limits.within(self.count * cells, 10 * limits.ROWS, "cells of subjects")
        index, size = self.codes * cells + cell, self.count * cells
        with np.errstate(invalid="ignore"):
            means = np.bincount(index, design.response.z, size) / np.bincount(index, minlength=size)
        self.means = means.reshape(self.count, *(len(factor.levels) for factor in self.within))

    def scores(self, factors: Sequence[Factor], weights: Floats) -> Floats:
        """A weighted sum of each unit's marginal means; NaN if a cell that counts is missing."""
        kept = [self.within.index(factor) + 1 for factor in factors]
        moved = np.moveaxis(self.means, kept, range(1, len(kept) + 1))
        marginal = moved.reshape(self.count, weights.size, -1).mean(axis=2)
        counted = weights.ravel() != 0
        return marginal[:, counted] @ weights.ravel()[counted]


def post_hoc(design: Design, name: str, prior: Any) -> pd.DataFrame:
    import pandas as pd

    factor, units, rows = design.factor(name), _Units(design), {}
    count, paired = len(factor.levels), factor in units.within
    limits.within(math.comb(count, 2), limits.ANOVA_MODELS, "pairs")
    if paired:
        samples = [units.scores([factor], indicator) for indicator in np.eye(count)]
    else:
        means = units.scores([], np.ones(()))
        samples = [means[factor.codes[units.row] == level] for level in range(count)]
    chance_equal = 0.5 ** (2 / count)
    prior_odds = (1 - chance_equal) / chance_equal
    for first, second in itertools.combinations(range(count), 2):
        pair = factor.levels[first], factor.levels[second]
        try:
            test = TTest(samples[first], samples[second], paired=paired, prior=prior)
        except InputError as error:
            raise InputError(f"For the levels {checks.listed(pair)}: {error}") from error
        result, summary = test.compare(random_seed=0), test.statistics
        log_bf = result.log_bayes_factor("H1", "H0")
        assert test.samples
        rows[pair] = {
            "difference": summary.t
            * summary.sd
            / summary.effective_size**0.5
            * design.response.unit,
            "n": summary.n,
            "dropped": test.samples.dropped,
            "log_bf": log_bf,
            "se": result.log_bayes_factor_error("H1", "H0"),
            "label": label_of_log(log_bf),
            "bic_log_bf": result.bic_log_bayes_factor("H1", "H0"),
            "prior_odds": prior_odds,
            "log_posterior_odds": log_bf + math.log(prior_odds),
            "posterior_prob": math.exp(-np.logaddexp(0, -log_bf - math.log(prior_odds))),
        }
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=["first", "second"]))


def slices(
    design: Design, name: str, by: Sequence[str]
) -> Iterator[tuple[tuple[Any, ...], Design]]:
    """The design within each cell of some factors, without the terms that hold them."""
    fixed = [design.factor(other) for other in by]
    names = {factor.name for factor in fixed}
    if not fixed or len(names) < len(fixed) or design.factor(name).name in names:
        raise InputError("simple_effects needs a factor, and one or more other factors in by.")
    terms = [term for term in design.formula.terms if not names & set(term)]
    formula = Formula.of(design.formula.response, terms)
    codes, _ = grid_codes(fixed, design.size)
    for code, cell in enumerate(itertools.product(*(factor.levels for factor in fixed))):
        try:
            yield cell, design.subset(codes == code, formula)
        except InputError as error:
            raise InputError(f"At {checks.listed(cell)}: {error}") from error


def inherited_scales(scales: Mapping[Term, float], design: Design) -> dict[Term, float]:
    """A slice's scales. It may have a random term that the whole design lacks."""
    random = [term.names for term in design.random_terms]
    return dict.fromkeys(random, DEFAULTS["random"]) | dict(scales)


def by_cell(rows: Mapping[tuple[Any, ...], pd.Series], by: Sequence[str]) -> pd.DataFrame:
    import pandas as pd

    index = pd.MultiIndex.from_tuples(rows, names=by)
    return pd.DataFrame(list(rows.values())).set_axis(
        index if len(by) > 1 else index.get_level_values(0)
    )


@dataclass(frozen=True)
class _ContrastSummary(TSummary):
    """`n1` counts the units; the rest of the model takes degrees of freedom from them."""

    error_df: int = 1
    information: float = 1.0

    @property
    def df(self) -> int:
        return self.error_df

    @property
    def effective_size(self) -> float:
        return self.information


@dataclass(frozen=True, init=False, repr=False, eq=False)
class ContrastTest(TTest):
    """The t-test of one contrast, with flat priors on the rest of the linear model."""

    facts: Mapping[str, str] | None = None

    @cached_property
    def marginal_likelihood(self) -> TLikelihood:
        likelihood = TLikelihood(
            np.array([self.statistics.t]), np.array([self.statistics.df + 1.0])
        )
        likelihood.effective_size = np.array([self.statistics.effective_size])
        return likelihood

    def describe(self) -> Description:
        sides = {
            "two-sided": "two-sided",
            "greater": "one-sided: δ > 0",
            "less": "one-sided: δ < 0",
        }
        facts = {**(self.facts or {}), "Direction": sides[self.alternative]}
        return Description("Bayesian planned contrast", facts, (self.parameter,))

    def at_sample_size(self, n: int) -> Any:
        raise InputError("A contrast cannot be resized. Sweep the ANOVA instead.")


def _weight_grid(factors: Sequence[Factor], weights: Mapping[Any, float]) -> Floats:
    if not isinstance(weights, Mapping):
        raise InputError("weights must map levels to numbers, such as {'a': -1, 'b': 1}.")
    grid = np.zeros([len(factor.levels) for factor in factors])
    for key, weight in weights.items():
        cell = key if isinstance(key, tuple) else (key,)
        if len(cell) != len(factors):
            raise InputError(f"{checks.shown(key)} must name one level of each of the factors.")
        index = tuple(factor.position(level) for factor, level in zip(factors, cell, strict=True))
        grid[index] += checks.finite(f"The weight of {checks.shown(key)}", weight)
    if not grid.any() or abs(grid.sum()) > 1e-9 * np.abs(grid).sum():
        raise InputError(
            f"A contrast's weights must sum to zero and not all be zero: {dict(weights)}."
        )
    # A difference between two averages, whatever the size of the weights.
    return grid * 2 / np.abs(grid).sum()


def _between_columns(design: Design, units: _Units) -> tuple[np.ndarray, Floats]:
    """Which fixed columns describe whole units, and their values."""
    for name, covariate in design.covariates.items():
        if not np.array_equal(covariate.z, covariate.z[units.row][units.codes]):
            raise InputError(
                f"A contrast cannot adjust for {name!r}, which varies within subjects."
            )
    within = {factor.name for factor in units.within}
    spans = [span for term, span in design.spans.items() if not within & set(term)]
    chosen = np.concatenate([[0], *spans])
    return chosen, design.fixed_columns(units.row)[:, chosen]


def contrast_test(
    design: Design,
    names: Sequence[str],
    weights: Mapping[Any, float],
    prior: Any = None,
    alternative: str | None = None,
    hypotheses: Mapping[str, Any] | None = None,
) -> ContrastTest:
    """Each unit gets a score from its within cells, and the scores a between-unit regression."""
    factors, units = [design.factor(name) for name in names], _Units(design)
    if len(set(factors)) < max(1, len(factors)):
        raise InputError("A contrast needs one or more different factors.")
    grid = _weight_grid(factors, weights)
    within = [factor for factor in factors if factor in units.within]
    between = [factor for factor in factors if factor not in within]
    matrix = grid.transpose([factors.index(factor) for factor in between + within])
    matrix = matrix.reshape(math.prod(len(factor.levels) for factor in between), -1)
    if np.linalg.matrix_rank(matrix, 1e-9) > 1:
        raise InputError(
            "These weights mix different within-subject contrasts across groups, so they have "
            "no single error term. State the question as a bm.Constraint."
        )
    across = matrix[:, np.abs(matrix).sum(axis=0).argmax()]
    across = across * (2 if abs(across.sum()) < 1e-9 else 1) / np.abs(across).sum()
    scores = units.scores(within, across @ matrix / (across @ across))
    chosen, columns = _between_columns(design, units)
    row = across @ design.cell_columns([factor.name for factor in between])[:, chosen]
    if np.abs(row).max() < 1e-9:
        raise InputError(
            "This contrast is always zero under the formula, which lacks its interaction."
        )
    complete = ~np.isnan(scores)
    screening.check_error_df(count := int(complete.sum()), len(chosen))
    root = np.linalg.qr(np.column_stack([columns, scores])[complete], mode="r")
    if np.linalg.matrix_rank(root[:-1, :-1]) < len(chosen):
        raise InputError("Some group has no subject with all the cells that this contrast needs.")
    direction, df = np.linalg.solve(root[:-1, :-1].T, row), count - len(chosen)
    sd, estimate = abs(root[-1, -1]) / math.sqrt(df), float(direction @ root[:-1, -1])
    screening.check_residual(sd, 1e-13)
    information = 1 / float(direction @ direction)
    summary = _ContrastSummary(
        estimate / sd * information**0.5, count, None, error_df=df, information=information
    )
    unit = "subjects" if design.groupings else "rows"
    facts = {
        "Contrast": f"{', '.join(names)}: "
        + ", ".join(f"{k} {w:+.4g}" for k, w in weights.items()),
        "Data": f"{count:,} {unit} used; {len(scores) - count:,} dropped as incomplete",
        "Estimate": f"{estimate * design.response.unit:.5g}, t({df:,}) = {summary.t:.4g}",
        "Parameter": "δ, that difference of averages in residual standard deviations",
    }
    test = object.__new__(ContrastTest)
    test._assign(statistics=replace(summary, sd=sd * design.response.unit), facts=facts)
    test._declare(0.0, prior, alternative, hypotheses)
    return test
