"""``bayesmodels ttest``."""

import argparse
import itertools

from bayesmodels.cli import files, samples
from bayesmodels.cli.command import add_prior_options, command_for_test, hypothesis_options
from bayesmodels.cli.parser import Args, given, number, refuse, require
from bayesmodels.errors import InputError
from bayesmodels.models.ttest.test import TTest

_RAW = ("mu", "likelihood", "df")
_VARIANCES = ("equal_variances", "unequal_variances")


def _add_options(parser: argparse.ArgumentParser) -> None:
    samples.add_options(parser)
    add = parser.add_argument_group("a published result").add_argument
    add("--t", type=number, help="Student's t, not Welch's")
    add(
        "--mean", nargs="+", type=number, help="or each group's mean; for pairs, their differences'"
    )
    add("--sd", nargs="+", type=number, help="with each one's standard deviation")
    add("--n", nargs="+", type=number, help="the number of values or pairs, or two group sizes")
    add = parser.add_argument_group("model").add_argument
    add("--mu", type=number, help="the mean, or difference, under H0; by default 0")
    add("--unequal-variances", action="store_true", help="one variance a group")
    add("--equal-variances", action="store_true", help="pool them, even if they clearly differ")
    add("--likelihood", choices=("normal", "student_t"), help="student_t resists outliers")
    add("--df", type=number, help="of the student_t likelihood; by default 4")
    add("--equivalence-units", choices=("standardised", "raw"), help="of --equivalence")
    add_prior_options(parser, "Cauchy(0, sqrt(2)/2)", "X exceeds Y, or the mean exceeds --mu")


def _declare(args: Args) -> TTest | dict[str, TTest]:
    options = hypothesis_options(args) | given(args, *_RAW, "equivalence_units")
    if args.unequal_variances:
        refuse(args, ["equal_variances"], "beside --unequal-variances")
    if args.unequal_variances or args.equal_variances:
        options["equal_var"] = args.equal_variances
    if args.file is not None:
        refuse(args, ("t", "n", "mean", "sd"), "beside a file")
        return samples.declare(TTest, args, options)
    files.refuse_file(args, (*samples.LONG, "columns", "likelihood", "df"), "without a file")
    require(
        args, ("mean", "sd", "n") if args.mean or args.sd else ("t", "n"), "Without a file, ttest"
    )
    if len(args.n) not in ((1,) if args.paired else (2,) if args.independent else (1, 2)):
        raise InputError("--n takes one size for one sample or for pairs, and two for two groups.")
    if args.mean is None:
        refuse(args, ("mu", "equivalence_units", *_VARIANCES), "beside --t")
        return TTest.from_statistic(args.t, *args.n, **options)
    refuse(args, ["t"], "beside --mean")
    if not len(args.mean) == len(args.sd) == len(args.n):
        raise InputError("--mean, --sd and --n each take one value a group.")
    groups = zip(args.mean, args.sd, args.n, strict=True)
    return TTest.from_summary(*itertools.chain(*groups), **options)


COMMAND = command_for_test(
    name="ttest",
    summary="compare two means, or one mean with a value",
    examples=[
        "toothgrowth.csv --y len --group supp",
        "sleep.csv --y extra --group group --levels 2 1 --subject ID --alternative greater",
        "--mean 20.7 17.0 --sd 6.6 8.3 --n 30 30 --equivalence -2 2 --equivalence-units raw",
        "scores.xlsx --columns after before --paired",
        '--t 2.5 --n 20 22 --prior "Normal(0.3, 0.15).truncate(0, None)"',
    ],
    add_options=_add_options,
    declare=_declare,
)
