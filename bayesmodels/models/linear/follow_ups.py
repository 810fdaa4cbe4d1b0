"""Post hoc pairs, and the slices that simple effects are tested in."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.design.columns import grid_codes
from bayesmodels.design.formula import Formula, Term
from bayesmodels.design.linear import Design
from bayesmodels.design.matrices import COVARIATES
from bayesmodels.design.units import Units
from bayesmodels.errors import InputError
from bayesmodels.labels import label_of_log
from bayesmodels.models.linear.scales import DEFAULTS
from bayesmodels.models.ttest import TTest

if TYPE_CHECKING:
    import pandas as pd


def pairs(design: Design, name: str, prior: Any) -> dict[tuple[Any, Any], TTest]:
    import pandas as pd

    factor, units, response = design.factor(name), Units(design), design.response
    count, paired = len(factor.levels), factor in units.within
    limits.within(math.comb(count, 2), limits.ANOVA_MODELS, "pairs")
    if paired:
        scores = [units.scores([factor], indicator) for indicator in np.eye(count)]
    else:
        means = units.scores([], np.ones(()))
        scores = [means[factor.codes[units.row] == level] for level in range(count)]
    samples = {
        level: pd.Series(response.centre + response.unit * z, name=f"{factor.name} {level}")
        for level, z in zip(factor.levels, scores, strict=True)
    }
    tests = {}
    for pair in itertools.combinations(factor.levels, 2):
        try:
            tests[pair] = TTest(samples[pair[0]], samples[pair[1]], paired=paired, prior=prior)
        except InputError as error:
            raise InputError(f"For the levels {checks.listed(pair)}: {error}") from error
    return tests


def post_hoc(tests: Mapping[tuple[Any, Any], TTest]) -> pd.DataFrame:
    import pandas as pd

    chance_equal = 0.5 ** (2 / len(set(itertools.chain(*tests))))
    prior_odds, rows = (1 - chance_equal) / chance_equal, {}
    for pair, test in tests.items():
        result, summary = test.compare(random_seed=0), test.statistics
        log_bf = result.log_bayes_factor("H1", "H0")
        assert test.samples
        rows[pair] = {
            "difference": summary.t * summary.sd / summary.effective_size**0.5,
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


def slices(design: Design, by: Sequence[str]) -> Iterator[tuple[Any, Design]]:
    """The design within each cell of some factors, without the terms that hold them."""
    fixed = [design.factor(other) for other in by]
    names = {factor.name for factor in fixed}
    if not fixed or len(names) < len(fixed):
        raise InputError("by must name one or more different factors.")
    terms = [term for term in design.formula.terms if not names & set(term)]
    formula = Formula.of(design.formula.response, terms)
    codes, _ = grid_codes(fixed, design.size)
    for code, cell in enumerate(itertools.product(*(factor.levels for factor in fixed))):
        try:
            yield cell if len(cell) > 1 else cell[0], design.subset(codes == code, formula)
        except InputError as error:
            raise InputError(f"At {checks.listed(cell)}: {error}") from error


def inherited_scales(scales: Mapping[Term, float], design: Design) -> dict[Term, float]:
    """A slice's scales. It may have a random term that the whole design lacks."""
    random = [term.names for term in design.random_terms]
    fixed = {
        term: scale for term, scale in scales.items() if term in (*design.formula.terms, COVARIATES)
    }
    return fixed | {term: scales.get(term, DEFAULTS["random"]) for term in random}
