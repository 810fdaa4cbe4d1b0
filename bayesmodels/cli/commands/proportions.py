"""``bayesmodels proportions``."""

import argparse

from bayesmodels.cli import files
from bayesmodels.cli.command import add_prior_options, command_for_test, hypothesis_options
from bayesmodels.cli.parser import Args, given, number, refuse, require
from bayesmodels.models.proportions import ProportionTest


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", help=f"{files.FILE_HELP}, with one row a trial")
    add("--y", metavar="COLUMN", help="the outcomes")
    add("--success", metavar="LEVEL", help="the outcome that is counted; by default 1")
    add("--group", metavar="COLUMN", help="the groups")
    add("--levels", nargs=2, metavar=("FIRST", "SECOND"), help="the two to compare")
    add = parser.add_argument_group("counts").add_argument
    add("--successes", nargs=2, type=number, metavar="K", help="in each group")
    add("--trials", nargs=2, type=number, metavar="N", help="in each group")
    add_prior_options(parser, "Normal(0, 1)", "the first group's rate is the higher")


def _declare(args: Args) -> ProportionTest:
    options = hypothesis_options(args)
    if args.file is None:
        require(args, ("successes", "trials"), "Without a file, proportions")
        files.refuse_file(args, ("y", "success", "group", "levels"), "beside --successes")
        return ProportionTest(args.successes, args.trials, **options)
    require(args, ("y", "group"), "With a file, proportions")
    refuse(args, ("successes", "trials"), "beside a file")
    data = files.read(args, [args.y, args.group], {args.group: args.levels})
    options |= given(args, "success", "levels")
    return ProportionTest.from_data(data, args.y, args.group, **options)


COMMAND = command_for_test(
    name="proportions",
    summary="compare two rates, as in an A/B test",
    examples=[
        "--successes 38 24 --trials 100 100 --alternative greater",
        "trials.csv --y outcome --success well --group arm --levels drug placebo",
    ],
    add_options=_add_options,
    declare=_declare,
)
