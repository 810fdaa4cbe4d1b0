"""``bayesmodels ttest``."""

import argparse
from typing import Any

from bayesmodels.cli import files
from bayesmodels.cli.command import add_prior_options, command_for_test, hypothesis_options
from bayesmodels.cli.parser import Args, given, number, refuse, require
from bayesmodels.errors import InputError
from bayesmodels.models.ttest.test import TTest

_LONG = ("y", "group", "levels", "subject")
_RAW = ("mu", "likelihood", "df")
_VARIANCES = ("equal_variances", "unequal_variances")


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", help=files.FILE_HELP)
    add = parser.add_argument_group("long data: one column of values").add_argument
    add("--y", metavar="COLUMN", help="the values; alone, it gives a one-sample test")
    add("--group", metavar="COLUMN", help="the groups or conditions")
    add("--levels", nargs=2, metavar=("X", "Y"), help="the two to compare; the effect is X - Y")
    add("--subject", metavar="COLUMN", help="ids; subjects with both levels make the test paired")
    group = parser.add_argument_group("wide data: one column a condition")
    group.add_argument("--columns", nargs=2, metavar=("X", "Y"), help="the effect is X - Y")
    add = group.add_mutually_exclusive_group().add_argument
    add("--paired", action="store_true", help="each row is one subject")
    add("--independent", action="store_true", help="the groups are different people")
    add = parser.add_argument_group("a published result").add_argument
    add("--t", type=number, help="Student's t, not Welch's")
    add("--n", nargs="+", type=number, help="the number of values or pairs, or two group sizes")
    add = parser.add_argument_group("model").add_argument
    add("--mu", type=number, help="the mean, or difference, under H0; by default 0")
    add("--unequal-variances", action="store_true", help="one variance a group")
    add("--equal-variances", action="store_true", help="pool them, even if they clearly differ")
    add("--likelihood", choices=("normal", "student_t"), help="student_t resists outliers")
    add("--df", type=number, help="of the student_t likelihood; by default 4")
    add_prior_options(parser, "Cauchy(0, sqrt(2)/2)", "X exceeds Y, or the mean exceeds --mu")


def _declare(args: Args) -> TTest:
    options = hypothesis_options(args)
    if args.file is None:
        return _from_statistic(args, options)
    refuse(args, ("t", "n"), "beside a file")
    options |= given(args, *_RAW)
    if args.unequal_variances:
        refuse(args, ["equal_variances"], "beside --unequal-variances")
    if args.unequal_variances or args.equal_variances:
        options["equal_var"] = args.equal_variances
    return (_from_wide if args.columns else _from_long)(args, options)


def _from_statistic(args: Args, options: dict[str, Any]) -> TTest:
    require(args, ("t", "n"), "Without a file, ttest")
    files.refuse_file(args, (*_LONG, *_RAW, "columns", *_VARIANCES), "beside --t")
    if len(args.n) not in ((1,) if args.paired else (2,) if args.independent else (1, 2)):
        raise InputError("--n takes one size for one sample or for pairs, and two for two groups.")
    return TTest.from_statistic(args.t, *args.n, **options)


def _from_wide(args: Args, options: dict[str, Any]) -> TTest:
    refuse(args, _LONG, "beside --columns")
    if not (args.paired or args.independent):
        raise InputError(
            "Add --paired if each row holds one subject's two values, or --independent if the "
            "columns are separate groups."
        )
    data = files.read(args, args.columns)
    samples = [data[name] for name in args.columns]
    if args.independent:
        # The blanks below the shorter column are not missing observations.
        samples = [sample.loc[: sample.last_valid_index()] for sample in samples]
    return TTest(samples[0], samples[1], paired=args.paired, **options)


def _from_long(args: Args, options: dict[str, Any]) -> TTest:
    if args.y is None:
        raise InputError("Name the values with --y COLUMN, or two columns with --columns X Y.")
    if args.paired or args.independent or args.levels:
        needs = ("group", "subject") if args.paired else ("group",)
        require(args, needs, "A paired test" if args.paired else "A comparison of groups")
    data = files.read(args, [args.y, args.group, args.subject], {args.group: args.levels})
    roles = given(args, "group", "levels", "subject", "paired")
    roles |= {"paired": False} if args.independent else {}
    return TTest.from_data(data, args.y, **roles, **options)


COMMAND = command_for_test(
    name="ttest",
    summary="compare two means, or one mean with a value",
    examples=[
        "toothgrowth.csv --y len --group supp",
        "sleep.csv --y extra --group group --levels 2 1 --subject ID --alternative greater",
        "scores.xlsx --columns after before --paired",
        '--t 2.5 --n 20 22 --prior "Normal(0.3, 0.15).truncate(0, None)"',
    ],
    add_options=_add_options,
    declare=_declare,
)
