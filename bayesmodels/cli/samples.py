"""The options that give one or two samples from a file, for the t-test and the rank tests."""

import argparse
from typing import Any

from bayesmodels.cli import files
from bayesmodels.cli.parser import Args, given, refuse, require
from bayesmodels.errors import InputError, at
from bayesmodels.models.ranks import RankTest
from bayesmodels.models.ttest.test import TTest

LONG = ("y", "group", "levels", "subject")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", help=files.FILE_HELP)
    add = parser.add_argument_group("long data: one column of values").add_argument
    add("--y", nargs="+", metavar="COLUMN", help="the values; several columns give a test each")
    add("--group", metavar="COLUMN", help="the groups or conditions; without it, one sample")
    add("--levels", nargs=2, metavar=("X", "Y"), help="the two to compare; the effect is X - Y")
    add("--subject", metavar="COLUMN", help="ids; subjects with both levels make the test paired")
    group = parser.add_argument_group("wide data: one column a condition")
    group.add_argument("--columns", nargs=2, metavar=("X", "Y"), help="the effect is X - Y")
    add = group.add_mutually_exclusive_group().add_argument
    add("--paired", action="store_true", help="each row is one subject")
    add("--independent", action="store_true", help="the groups are different people")


def declare[T: (TTest, RankTest)](
    kind: type[T], args: Args, options: dict[str, Any]
) -> T | dict[str, T]:
    """One test, or one for each of several columns."""
    if args.columns:
        return _from_wide(kind, args, options)
    if args.y is None:
        raise InputError("Name the values with --y COLUMN, or two columns with --columns X Y.")
    if args.paired or args.independent or args.levels:
        needs = ("group", "subject") if args.paired else ("group",)
        require(args, needs, "A paired test" if args.paired else "A comparison of groups")
    data = files.read(args, [*args.y, args.group, args.subject], {args.group: args.levels})
    options = options | given(args, "group", "levels", "subject", "paired")
    options |= {"paired": False} if args.independent else {}
    if len(args.y) == 1:
        return kind.from_data(data, args.y[0], **options)
    tests = {}
    for outcome in args.y:
        with at(outcome):
            tests[outcome] = kind.from_data(data, outcome, **options)
    return tests


def _from_wide[T: (TTest, RankTest)](kind: type[T], args: Args, options: dict[str, Any]) -> T:
    refuse(args, LONG, "beside --columns")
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
    return kind(samples[0], samples[1], paired=args.paired, **options)
