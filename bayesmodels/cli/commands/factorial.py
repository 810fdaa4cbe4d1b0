"""What ``anova`` and ``glm`` share: hypotheses about means, and the questions that follow."""

from __future__ import annotations

import argparse
from typing import Any, cast

from bayesmodels.cli.command import route_options
from bayesmodels.cli.commands.linear import (
    add_estimate_options,
    add_means_option,
    estimates,
    named_models,
)
from bayesmodels.cli.means_syntax import parse_constraint, parse_contrast, parse_order
from bayesmodels.cli.parser import Args, by_name, given, refuse
from bayesmodels.cli.prior_syntax import parse_prior
from bayesmodels.core.findings import as_follow_up
from bayesmodels.core.reports import FollowUps
from bayesmodels.models.linear.comparison import LinearComparison
from bayesmodels.models.linear.factorial_test import FactorialTest
from bayesmodels.records import ALTERNATIVES


def add_hypothesis_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("hypotheses, in place of all models; repeat any").add_argument
    text = "means rise along the levels; A=B ties two"
    add("--order", action="append", nargs="+", metavar=("FACTOR", "LEVEL"), help=text)
    add("--constraint", action="append", metavar="[NAME=]RULE", help="such as '[a=1] > [a=2]'")
    add("--model", action="append", metavar="NAME=TERMS", help="such as 'additive=a + b'")


def hypotheses_of(args: Args, levels: Any) -> dict[str, Any] | None:
    """What `add_hypothesis_options` gathered. `levels` maps factors to their values."""
    orders = [parse_order(words, levels.get(words[0], ())) for words in args.order or ()]
    named = [
        *((str(order), order) for order in orders),
        *map(parse_constraint, args.constraint or ()),
        *named_models(args),
    ]
    return by_name("The list of hypotheses", named) or None


def add_follow_up_options(parser: argparse.ArgumentParser, has_t_tests: bool) -> None:
    """Post hoc pairs, simple effects, contrasts and estimates."""
    add = parser.add_argument_group("follow-ups").add_argument
    add("--post-hoc", nargs="+", metavar="FACTOR", help="a test of each pair of levels")
    if has_t_tests:
        add("--unequal-variances", action="store_true", help="in those tests")
    add(
        "--simple-effects",
        action="append",
        nargs="+",
        metavar=("FACTOR", "BY"),
        help="the first factor's effect at each level of the others",
    )
    add("--contrast", action="append", metavar="SUM", help="such as '[a=1] - ([a=2] + [a=3]) / 2'")
    add("--alternative", choices=ALTERNATIVES, help="of the contrasts; greater: above 0")
    add("--prior", type=parse_prior, help="on the effect size of contrasts and post hoc pairs")
    add_means_option(add)
    add(
        "--differences",
        action="append",
        nargs="+",
        metavar=("FACTOR", "BY"),
        help="between its levels' means, with any odds ratios, at each level of the others",
    )
    add_estimate_options(add)


def follow_ups(args: Args, result: LinearComparison) -> FollowUps:
    """What `add_follow_up_options` asks for."""
    if not args.contrast:
        refuse(
            args,
            ["alternative"],
            "without --contrast. For a direction of the whole test, use --order",
        )
    if not (args.contrast or args.post_hoc):
        refuse(
            args, ["prior"], "without --contrast or --post-hoc. For the whole test's, use --scale"
        )
    unequal: dict[str, Any] = (
        {"equal_var": False} if getattr(args, "unequal_variances", False) else {}
    )
    if unequal and not args.post_hoc:
        refuse(args, ["unequal_variances"], "without --post-hoc")
    test, options = cast(FactorialTest, result.test), route_options(args)
    yield from estimates(args, result)
    for factor in args.post_hoc or ():
        yield test.post_hoc(factor, prior=args.prior, **unequal, **options)
    for factor, *by in args.simple_effects or ():
        yield test.simple_effects(factor, by, models=args.effects or "matched", **options)
    for text in args.contrast or ():
        claim = given(args, "prior", "alternative")
        names, weights = parse_contrast(text)
        yield as_follow_up(test.contrast(names, weights, **claim, **options).scores, text)
    for factors in args.means or ():
        yield result.means(*factors)
    for factor, *by in args.differences or ():
        yield result.differences(factor, by)
