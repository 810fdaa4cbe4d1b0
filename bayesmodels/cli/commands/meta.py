"""``bayesmodels meta``."""

import argparse

from bayesmodels.cli import files
from bayesmodels.cli.command import add_prior_options, command_for_test, hypothesis_options
from bayesmodels.cli.parser import Args, given, number
from bayesmodels.cli.prior_syntax import parse_prior
from bayesmodels.errors import InputError
from bayesmodels.models.meta.test import MetaTTest


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", help=f"{files.FILE_HELP}, with one row a study")
    add("--t", nargs="+", required=True, help="the file's column of Student's t, or the values")
    add("--n1", nargs="+", required=True, help="likewise the sizes, or the numbers of pairs")
    add("--n2", nargs="+", help="likewise the second groups' sizes, if there are two groups")
    add(
        "--heterogeneity",
        type=parse_prior,
        metavar="PRIOR",
        help="of the true effects' SD; by default half 'Point(0)', half 'InverseGamma(1, 0.15)'",
    )
    add_prior_options(parser, "Cauchy(0, sqrt(2)/2)", "the direction of a positive t")


def _declare(args: Args) -> MetaTTest:
    options = hypothesis_options(args) | given(args, "heterogeneity")
    lists = given(args, "t", "n1", "n2").values()
    if args.file is not None:
        if any(len(names) > 1 for names in lists):
            raise InputError("With a file, --t, --n1 and --n2 each name one column.")
        names = [names[0] for names in lists]
        return MetaTTest.from_data(files.read(args, list(dict.fromkeys(names))), *names, **options)
    files.refuse_file(args, (), "without a file")
    try:
        t, *sizes = ([number(text) for text in texts] for texts in lists)
    except argparse.ArgumentTypeError as error:
        raise InputError(f"{error}. To name columns, give a file before the options.") from error
    return MetaTTest(t, *(n if len(n) > 1 else n[0] for n in sizes), **options)


COMMAND = command_for_test(
    name="meta",
    summary="test the mean effect of several t-tests, and their heterogeneity",
    examples=["--t 2.1 -0.4 1.8 --n1 20 35 50", "studies.csv --t t --n1 treated --n2 controls"],
    add_options=_add_options,
    declare=_declare,
)
