"""``bayesmodels contingency``."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from bayesmodels.cli import files
from bayesmodels.cli.command import command_for_test
from bayesmodels.cli.parser import Args, given, number, refuse, require
from bayesmodels.errors import InputError
from bayesmodels.models.contingency.test import SAMPLINGS, ContingencyTest
from bayesmodels.records import ALTERNATIVES

if TYPE_CHECKING:
    import pandas as pd

_LONG = ("counts", "row_levels", "column_levels")


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", help=files.FILE_HELP)
    add("--rows", metavar="COLUMN", help="the variable whose levels are the table's rows")
    add(
        "--columns",
        nargs="+",
        metavar="COLUMN",
        help="the other variable; or, if the file is the table itself, its columns of counts",
    )
    add("--counts", metavar="COLUMN", help="how many observations each row stands for")
    add("--row-levels", nargs="+", metavar="LEVEL", help="those to use, in order")
    add("--column-levels", nargs="+", metavar="LEVEL", help="those to use, in order")
    add(
        "--row",
        nargs="+",
        action="append",
        type=number,
        metavar="COUNT",
        help="in place of a file: the counts of one row; repeat it for each",
    )
    add = parser.add_argument_group("hypotheses").add_argument
    add("--sampling", choices=SAMPLINGS, help="what the design fixed; by default the row totals")
    add("--concentration", type=number, help="of the Dirichlet prior; by default 1")
    add(
        "--alternative",
        choices=ALTERNATIVES,
        help="for 2 x 2; greater: the first column's share is larger in the first row",
    )


def _declare(args: Args) -> ContingencyTest:
    options = given(args, "sampling", "concentration", "alternative")
    if args.file is None:
        require(args, ("row",), "Without a file, contingency")
        files.refuse_file(args, ("rows", "columns", *_LONG), "beside --row")
        return ContingencyTest(args.row, **options)
    require(args, ("rows", "columns"), "With a file, contingency")
    refuse(args, ("row",), "beside a file")
    if len(args.columns) > 1:
        return ContingencyTest(_crosstab(args), **options)
    names = args.rows, args.columns[0]
    levels = dict(zip(names, (args.row_levels, args.column_levels), strict=True))
    args.unweighted |= args.counts is not None  # The counts take the place of any case weights.
    data = files.read(args, [args.counts, *names], levels)
    return ContingencyTest.from_data(data, names[0], names[1], **given(args, *_LONG), **options)


def _crosstab(args: Args) -> pd.DataFrame:
    refuse(args, _LONG, "when --columns names several columns of counts")
    data = files.read(args, [*args.columns, args.rows])
    if (gaps := data[args.rows].isna()).any():
        raise InputError(f"Row {gaps.idxmax()} has an empty cell in {args.rows!r}. Name the row.")
    return data.set_index(args.rows)


COMMAND = command_for_test(
    name="contingency",
    summary="test for association in a table of counts",
    examples=[
        "--row 12 5 --row 7 16",
        "patients.csv --rows treatment --columns outcome --sampling joint",
        "crosstab.xlsx --rows treatment --columns better same worse",
    ],
    add_options=_add_options,
    declare=_declare,
)
