"""What the commands over a space of models share, with the estimates averaged over it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from bayesmodels.cli.parser import Args, by_name, maybe_named_number, refuse
from bayesmodels.cli.prior_syntax import parse_prior
from bayesmodels.errors import InputError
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


def add_levels_option(add: Callable[..., object]) -> None:
    """Takes the `add_argument` of the group that is to list the option."""
    text = "the order of a factor's levels; repeat it for each factor"
    add("--levels", action="append", nargs="+", metavar=("FACTOR", "LEVEL"), help=text)


def levels_of(args: Args) -> dict[str, list[str]]:
    """What `add_levels_option` gathered."""
    return by_name("--levels", ((words[0], words[1:]) for words in args.levels or ()))


def add_scale_option(add: Callable[..., object], kinds: str, usual: str = "fixed") -> None:
    """`kinds` lists the kinds of term with their defaults."""
    text = f"for {kinds} or a term; NAME is {usual} by default"
    add("--scale", nargs="+", type=maybe_named_number, metavar="[NAME=]SCALE", help=text)


def scales_of(args: Args, usual: str = "fixed") -> dict[str, float]:
    """What `add_scale_option` gathered."""
    return by_name("--scale", ((name or usual, scale) for name, scale in args.scale or ()))


def named_models(args: Args) -> list[tuple[str, str]]:
    """What --model gathered."""
    models = [text.partition("=")[::2] for text in args.model or ()]
    if not all(terms for _, terms in models):
        raise InputError("--model needs the form NAME=TERMS, such as 'additive=a + b'.")
    return models


def add_means_option(add: Callable[..., object]) -> None:
    """Takes the `add_argument` of the group that is to list the option."""
    text = "cell means or, for the factors named, marginal means"
    add("--means", action="append", nargs="*", metavar="FACTOR", help=text)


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
    add("--standardised", action="store_true", help="those, and simple slopes, in SDs")
    add(
        "--simple-slopes",
        action="append",
        nargs="+",
        metavar=("COVARIATE", "BY"),
        help="its slope in each group, or at each value, of what it interacts with",
    )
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
        yield result.coefficients(standardised=args.standardised)
    elif not args.simple_slopes:
        refuse(args, ["standardised"], "without --coefficients or --simple-slopes")
    for covariate, *by in args.simple_slopes or ():
        yield result.simple_slopes(covariate, by or None, standardised=args.standardised)
    if args.effect_sizes:
        yield result.effect_sizes(args.effect_sizes)
