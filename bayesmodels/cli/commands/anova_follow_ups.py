"""The questions that ``anova`` answers after comparing its models."""

from __future__ import annotations

import argparse
from typing import cast

from bayesmodels.cli.command import route_options
from bayesmodels.cli.commands.linear import add_estimate_options, add_means_option, estimates
from bayesmodels.cli.means_syntax import parse_contrast
from bayesmodels.cli.parser import Args, given, refuse
from bayesmodels.cli.prior_syntax import parse_prior
from bayesmodels.core.findings import as_follow_up
from bayesmodels.core.reports import FollowUps
from bayesmodels.models.anova.test import ANOVA
from bayesmodels.models.linear.comparison import LinearComparison
from bayesmodels.records import ALTERNATIVES


def add_follow_up_options(parser: argparse.ArgumentParser) -> None:
    """Post hoc pairs, simple effects, contrasts and estimates."""
    add = parser.add_argument_group("follow-ups").add_argument
    add("--post-hoc", nargs="+", metavar="FACTOR", help="a t-test of each pair of levels")
    add("--unequal-variances", action="store_true", help="in those t-tests")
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
    add_estimate_options(add)


def follow_ups(args: Args, result: LinearComparison) -> FollowUps:
    """What `add_follow_up_options` asks for."""
    if not args.contrast:
        refuse(args, ["alternative"], "without --contrast. For an ANOVA's direction, use --order")
    if not (args.contrast or args.post_hoc):
        refuse(args, ["prior"], "without --contrast or --post-hoc. For the ANOVA's, use --scale")
    if not args.post_hoc:
        refuse(args, ["unequal_variances"], "without --post-hoc")
    test, options = cast(ANOVA, result.test), route_options(args)
    yield from estimates(args, result)
    for factor in args.post_hoc or ():
        equal_var = False if args.unequal_variances else None
        yield test.post_hoc(factor, prior=args.prior, equal_var=equal_var, **options)
    for factor, *by in args.simple_effects or ():
        yield test.simple_effects(factor, by, models=args.effects or "matched", **options)
    for text in args.contrast or ():
        claim = given(args, "prior", "alternative")
        names, weights = parse_contrast(text)
        yield as_follow_up(test.contrast(names, weights, **claim, **options).scores, text)
    for factors in args.means or ():
        yield result.means(*factors)
