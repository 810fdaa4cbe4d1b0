"""``bayesmodels meta``."""

import argparse
from collections.abc import Callable

from bayesmodels.cli import files
from bayesmodels.cli.command import add_prior_options, command_for_test, hypothesis_options
from bayesmodels.cli.parser import Args, given, number, refuse, require
from bayesmodels.cli.prior_syntax import parse_prior
from bayesmodels.data.table import DataTable
from bayesmodels.errors import InputError
from bayesmodels.models.meta.analysis import MetaAnalysis
from bayesmodels.models.meta.test import MetaTTest

# What the studies report, the test of it, and the options that go with it.
_MEASURES: dict[str, tuple[Callable[..., MetaTTest | MetaAnalysis], tuple[str, ...]]] = {
    "t": (MetaTTest, ("n1", "n2")),
    "d": (MetaAnalysis.from_d, ("n1", "n2")),
    "r": (MetaAnalysis.from_r, ("n1",)),
    "mean1": (MetaAnalysis.from_means, ("sd1", "n1", "mean2", "sd2", "n2")),
    "effect": (MetaAnalysis, ("se",)),
}


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", help=f"{files.FILE_HELP}, with one row a study")
    add("--study", metavar="COLUMN", help="the studies' names")
    group = parser.add_argument_group("the studies: each a column of the file, or the values")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("--t", nargs="+", help="Student's t, with --n1 and perhaps --n2")
    add("--d", nargs="+", help="Cohen's d, likewise")
    add("--r", nargs="+", help="correlations, with --n1")
    add("--effect", nargs="+", help="any effects, with --se")
    add("--mean1", nargs="+", help="the first groups' means, with each group's SD and size")
    add = group.add_argument
    add("--sd1", nargs="+", help="the first groups' standard deviations")
    add("--mean2", nargs="+", help="the second groups' means; the effect is first less second")
    add("--sd2", nargs="+", help="their standard deviations")
    add("--n1", nargs="+", help="the sizes, or the numbers of pairs")
    add("--n2", nargs="+", help="the second groups' sizes, if there are two groups")
    add("--se", nargs="+", help="the standard errors")
    add(
        "--heterogeneity",
        type=parse_prior,
        metavar="PRIOR",
        help="of the true effects' SD; by default half 'Point(0)', half 'InverseGamma(1, 0.15)'",
    )
    add_prior_options(parser, "Cauchy(0, sqrt(2)/2)", "the mean effect is positive")


def _declare(args: Args) -> MetaTTest | MetaAnalysis:
    options = hypothesis_options(args) | given(args, "heterogeneity")
    (measure,) = given(args, *_MEASURES)
    make, details = _MEASURES[measure]
    require(args, details if measure == "mean1" else details[:1], f"--{measure}")
    others = (name for _, names in _MEASURES.values() for name in names if name not in details)
    refuse(args, others, f"beside --{measure}")
    refuse(args, ["study"] * (measure == "t"), "beside --t")
    lists = given(args, measure, *details).values()
    if args.file is not None:
        if any(len(names) > 1 for names in lists):
            raise InputError("With a file, each option of the studies names one column.")
        names = [names[0] for names in lists]
        data = files.read(args, list(dict.fromkeys([*names, args.study])))
        options |= {"labels": list(data[args.study])} if args.study else {}
        return make(*map(DataTable.of(data).numbers, names), **options)
    files.refuse_file(args, ["study"], "without a file")
    try:
        values, *sizes = ([number(text) for text in texts] for texts in lists)
    except argparse.ArgumentTypeError as error:
        raise InputError(f"{error}. To name columns, give a file before the options.") from error
    return make(values, *(n if len(n) > 1 else n[0] for n in sizes), **options)


COMMAND = command_for_test(
    name="meta",
    summary="test the mean effect of several studies, and their heterogeneity",
    examples=[
        "--t 2.1 -0.4 1.8 --n1 20 35 50",
        "--effect 0.42 0.11 0.35 --se 0.18 0.12 0.25",
        "--mean1 5.1 4.8 --sd1 1.2 1.4 --n1 20 35 --mean2 4.4 4.6 --sd2 1.1 1.5 --n2 22 30",
        "studies.csv --t t --n1 treated --n2 controls",
    ],
    add_options=_add_options,
    declare=_declare,
)
