"""The pairs of a factor's levels, and the table of their tests."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Unpack

from scipy import special

from bayesmodels import checks, limits
from bayesmodels.core.hypothesis_test import HypothesisTest
from bayesmodels.data.factors import Factor, Level
from bayesmodels.errors import Argument, InputError, at
from bayesmodels.labels import label_of_log
from bayesmodels.priors import PriorLike, as_prior
from bayesmodels.reporting.follow_ups import marked

if TYPE_CHECKING:
    import pandas as pd

    from bayesmodels.core.options import RouteOptions

type Pair = tuple[Level, Level]


class PairSummary(NamedTuple):
    """The first level's mean less the second's, and how many units were used and dropped."""

    difference: float
    n: int
    dropped: int


def pair_tests[T](
    factor: Factor, prior: PriorLike | None, test_of: Callable[[Pair], T]
) -> dict[Pair, T]:
    limits.within(math.comb(len(factor.levels), 2), limits.ANOVA_MODELS, "pairs")
    if prior is not None and not as_prior(prior).is_symmetric:
        raise InputError(
            Argument("prior"),
            f" must be symmetric about 0, unlike {as_prior(prior)}: pairs have no direction. "
            "State a prediction with ",
            Argument("contrast", python="contrast()"),
            ".",
        )
    tests = {}
    for pair in itertools.combinations(factor.levels, 2):
        with at(f"For the levels {checks.listed(pair)}"):
            tests[pair] = test_of(pair)
    return tests


def post_hoc_table[T: HypothesisTest](
    factor: Factor,
    tests: Mapping[Pair, T],
    summary: Callable[[Pair, T], PairSummary],
    note: str,
    **options: Unpack[RouteOptions],
) -> pd.DataFrame:
    import pandas as pd

    chance_equal = 0.5 ** (2 / len(factor.levels))
    prior_odds, rows = (1 - chance_equal) / chance_equal, {}
    options["random_seed"] = options.get("random_seed") or 0
    for pair, test in tests.items():
        result = test.compare(**options)
        log_bf = result.log_bayes_factor("H1", "H0")
        rows[pair] = summary(pair, test)._asdict() | {
            "log_bf": log_bf,
            "se": result.log_bayes_factor_error("H1", "H0"),
            "label": label_of_log(log_bf),
            "bic_log_bf": result.bic_log_bayes_factor("H1", "H0"),
            "prior_odds": prior_odds,
            "log_posterior_odds": log_bf + math.log(prior_odds),
            "posterior_prob": float(special.expit(log_bf + math.log(prior_odds))),
        }
    index = pd.MultiIndex.from_tuples(rows, names=["first", "second"])
    return marked(pd.DataFrame(rows.values(), index), "post_hoc", factor.name, note)
