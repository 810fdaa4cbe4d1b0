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
from bayesmodels.design.units import Units
from bayesmodels.errors import InputError
from bayesmodels.labels import label_of_log
from bayesmodels.models.linear.scales import DEFAULTS
from bayesmodels.models.ttest import TTest

if TYPE_CHECKING:
    import pandas as pd


def post_hoc(design: Design, name: str, prior: Any) -> pd.DataFrame:
    import pandas as pd

    factor, units, rows = design.factor(name), Units(design), {}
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
