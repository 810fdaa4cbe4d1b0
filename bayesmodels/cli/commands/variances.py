"""``bayesmodels variances``."""

import argparse

from bayesmodels.cli import files
from bayesmodels.cli.command import add_hypothesis_option, command_for_test, hypothesis_options
from bayesmodels.cli.means_syntax import parse_order
from bayesmodels.cli.parser import Args, given, number, refuse, require
from bayesmodels.cli.prior_syntax import parse_prior
from bayesmodels.models.variances.test import VarianceTest
from bayesmodels.records import ALTERNATIVES


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", help=files.FILE_HELP)
    add("--y", metavar="COLUMN", help="the values")
    add("--group", metavar="COLUMN", help="the independent groups")
    add("--levels", nargs="+", metavar="LEVEL", help="those to compare, in order")
    add = parser.add_argument_group("a published result").add_argument
    add("--sd", nargs="+", type=number, help="each group's standard deviation")
    add("--n", nargs="+", type=number, help="each group's size")
    add = parser.add_argument_group("hypotheses").add_argument
    add("--concentration", type=number, metavar="U", help="of H1's Dirichlet prior; by default 0.5")
    add("--alternative", choices=ALTERNATIVES, help="greater: the first of two varies more")
    add("--prior", type=parse_prior, help="for two groups, on the log of the ratio of their SDs")
    add_hypothesis_option(add)
    add(
        "--order",
        nargs="+",
        action="append",
        metavar="LEVEL",
        help="a further hypothesis, that the SDs rise along the levels or numbers; A=B ties two",
    )


def _declare(args: Args) -> VarianceTest:
    options = given(args, "concentration") | hypothesis_options(args)
    if args.order:
        refuse(args, ("hypothesis", "prior"), "beside --order")
        orders = (parse_order([args.group or "group", *levels], ()) for levels in args.order)
        options["hypotheses"] = {str(order): order for order in orders}
    if args.file is None:
        require(args, ("sd", "n"), "Without a file, variances")
        files.refuse_file(args, ("y", "group", "levels"), "beside --sd")
        return VarianceTest.from_statistic(args.sd, args.n, **options)
    require(args, ("y", "group"), "With a file, variances")
    refuse(args, ("sd", "n"), "beside a file")
    data = files.read(args, [args.y, args.group], {args.group: args.levels})
    return VarianceTest.from_data(data, args.y, args.group, levels=args.levels, **options)


COMMAND = command_for_test(
    name="variances",
    summary="test whether groups differ in variance",
    examples=["toothgrowth.csv --y len --group dose --order 2 1 0.5", "--sd 2.1 1.3 --n 30 35"],
    add_options=_add_options,
    declare=_declare,
)
