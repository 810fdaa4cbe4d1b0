"""``bayesmodels correlation``."""

import argparse

from bayesmodels.cli import files
from bayesmodels.cli.command import add_prior_options, command_for_test, hypothesis_options
from bayesmodels.cli.parser import Args, number, refuse, require
from bayesmodels.core.collection import Comparisons
from bayesmodels.errors import InputError
from bayesmodels.models.correlation.matrix import correlations
from bayesmodels.models.correlation.test import Correlation


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", help=files.FILE_HELP)
    add("--x", metavar="COLUMN", help="one variable")
    add("--y", metavar="COLUMN", help="the other")
    add("--columns", nargs="+", metavar="COLUMN", help="in their place, every pair of these")
    add("--coefficient", choices=("pearson", "kendall", "spearman"), help="by default pearson")
    add("--controls", nargs="+", metavar="COLUMN", help="to partial out; beside --r, their number")
    add = parser.add_argument_group("a published result").add_argument
    add("--r", type=number, help="Pearson's r, or Kendall's tau-b")
    add("--n", type=number, help="the number of pairs")
    add_prior_options(parser, "StretchedBeta(1)", "the correlation is positive")


def _declare(args: Args) -> Correlation | Comparisons:
    options = hypothesis_options(args)
    options["method"] = args.coefficient or "pearson"
    if args.file is None:
        require(args, ("r", "n"), "Without a file, correlation")
        files.refuse_file(args, ("x", "y", "columns"), "beside --r")
        count, *others = args.controls or ["0"]
        if others or not count.isdecimal():
            raise InputError("Beside --r, --controls is the number of the other variables.")
        return Correlation.from_statistic(args.r, args.n, controls=int(count), **options)
    refuse(args, ("r", "n"), "beside a file")
    if args.columns:
        refuse(args, ("x", "y", "controls", "hypothesis", "equivalence"), "beside --columns")
        return correlations(files.read(args, args.columns)[args.columns], **options)
    require(args, ("x", "y"), "With a file, correlation")
    data = files.read(args, [args.x, args.y, *(args.controls or ())])
    return Correlation.from_data(data, args.x, args.y, controls=args.controls or (), **options)


COMMAND = command_for_test(
    name="correlation",
    summary="test a correlation, or a matrix of them",
    examples=[
        "toothgrowth.csv --x dose --y len",
        "toothgrowth.csv --x dose --y len --coefficient kendall",
        "--r 0.3 --n 80 --alternative greater",
    ],
    add_options=_add_options,
    declare=_declare,
)
