"""``bayesmodels ranks``."""

import argparse

from bayesmodels.cli import samples
from bayesmodels.cli.command import add_prior_options, command_for_test, hypothesis_options
from bayesmodels.cli.parser import Args, given, number, require
from bayesmodels.models.ranks import RankTest


def _add_options(parser: argparse.ArgumentParser) -> None:
    samples.add_options(parser)
    parser.add_argument("--mu", type=number, help="the centre, or shift, under H0; by default 0")
    add_prior_options(parser, "Cauchy(0, sqrt(2)/2)", "X tends to exceed Y, or --mu")


def _declare(args: Args) -> RankTest | dict[str, RankTest]:
    require(args, ["file"], "ranks")
    return samples.declare(RankTest, args, hypothesis_options(args) | given(args, "mu"))


COMMAND = command_for_test(
    name="ranks",
    summary="compare two samples, or pairs, by their ranks",
    examples=[
        "toothgrowth.csv --y len --group supp",
        "sleep.csv --y extra --group group --subject ID",
    ],
    add_options=_add_options,
    declare=_declare,
)
