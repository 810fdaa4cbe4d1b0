"""``bayesmodels binomial``."""

import argparse

from bayesmodels.cli import files
from bayesmodels.cli.command import add_prior_options, command_for_test, hypothesis_options
from bayesmodels.cli.parser import Args, given, number
from bayesmodels.errors import InputError
from bayesmodels.models.binomial.test import BinomialTest


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="SUCCESSES", help="their number, or a file with one row a trial")
    add("trials", metavar="TRIALS", nargs="?", type=number, help="their number")
    add("--y", metavar="COLUMN", help="the file's column of outcomes")
    add("--success", nargs="+", metavar="LEVEL", help="what counts as one, unless it is 1 of 1/0")
    add("--null", type=number, metavar="RATE", help="under H0; by default 0.5")
    add_prior_options(parser, "Beta(1, 1)", "the rate is above --null")


def _declare(args: Args) -> BinomialTest:
    options = hypothesis_options(args) | given(args, "null")
    if args.trials is not None:
        files.refuse_file(args, ("y", "success"), "beside two counts")
        try:
            successes = number(args.file)
        except argparse.ArgumentTypeError as error:
            raise InputError(f"SUCCESSES: {error}.") from error
        return BinomialTest(successes, args.trials, **options)  # type: ignore[arg-type]
    if args.y is None:
        raise InputError("Give the numbers of successes and of trials, or a file and --y COLUMN.")
    return BinomialTest.from_data(
        files.read(args, [args.y]), args.y, success=args.success, **options
    )


COMMAND = command_for_test(
    name="binomial",
    summary="test a rate of success",
    examples=[
        "9 12",
        "20 30 --null 1/3 --alternative greater",
        '20 30 --hypothesis "chance=Point(0.5)" --hypothesis "skill=Beta(2, 2).truncate(0.5, 1)"',
        "trials.csv --y answer --success correct",
    ],
    add_options=_add_options,
    declare=_declare,
)
