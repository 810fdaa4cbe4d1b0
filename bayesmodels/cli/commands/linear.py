"""What ``anova`` and ``regression`` share: a space of models, and estimates averaged over it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from bayesmodels.cli.parser import Args
from bayesmodels.cli.prior_syntax import parse_prior
from bayesmodels.models.linear.comparison import LinearComparison
from bayesmodels.records import INCLUSIONS
from bayesmodels.reporting.follow_ups import EFFECT_SIZES

if TYPE_CHECKING:
    import pandas as pd


def _model_prior(text: str) -> object:
    return parse_prior(text) if "(" in text else text


def add_space_options(add: Callable[..., object], default: str) -> None:
    """Takes the `add_argument` of the group that is to list the options."""
    add("--keep", nargs="+", metavar="TERM", help="terms in every model, the null included")
    add(
        "--model-prior",
        type=_model_prior,
        metavar="PRIOR",
        help="uniform, beta-binomial, or a Beta or Point prior on each term's chance of being in; "
        f"by default {default}",
    )


def add_estimate_options(add: Callable[..., object]) -> None:
    """Takes the `add_argument` of the group that is to list the options."""
    add(
        "--effects",
        nargs="?",
        const="matched",
        choices=INCLUSIONS,
        help="inclusion Bayes factors over matched models, as by default, or also over all",
    )
    add("--coefficients", action="store_true", help="the slopes, with credible intervals")
    add(
        "--effect-sizes",
        nargs="?",
        const="partial_eta_squared",
        choices=EFFECT_SIZES,
        help="each term's, with credible intervals",
    )


def estimates(args: Args, result: LinearComparison) -> Iterator[pd.DataFrame]:
    """What `add_estimate_options` asks for."""
    if args.effects:
        yield result.effects(args.effects)
    if args.coefficients:
        yield result.coefficients()
    if args.effect_sizes:
        yield result.effect_sizes(args.effect_sizes)
