"""``bayesmodels correlation``."""

import argparse

from bayesmodels.cli import files
from bayesmodels.cli.command import add_prior_options, command_for_test, hypothesis_options
from bayesmodels.cli.parser import Args, number, refuse, require
from bayesmodels.models.correlation.test import Correlation


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", help=files.FILE_HELP)
    add("--x", metavar="COLUMN", help="one variable")
    add("--y", metavar="COLUMN", help="the other")
    add = parser.add_argument_group("a published result").add_argument
    add("--r", type=number, help="Pearson's r")
    add("--n", type=number, help="the number of pairs")
    add_prior_options(parser, "StretchedBeta(1)", "the correlation is positive")


def _declare(args: Args) -> Correlation:
    options = hypothesis_options(args)
    if args.file is None:
        require(args, ("r", "n"), "Without a file, correlation")
        files.refuse_file(args, ("x", "y"), "beside --r")
        return Correlation.from_statistic(args.r, args.n, **options)
    require(args, ("x", "y"), "With a file, correlation")
    refuse(args, ("r", "n"), "beside a file")
    return Correlation.from_data(files.read(args, [args.x, args.y]), args.x, args.y, **options)


COMMAND = command_for_test(
    name="correlation",
    summary="test a Pearson correlation",
    examples=["toothgrowth.csv --x dose --y len", "--r 0.3 --n 80 --alternative greater"],
    add_options=_add_options,
    declare=_declare,
)
