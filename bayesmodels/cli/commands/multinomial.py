"""``bayesmodels multinomial``."""

import argparse
from typing import Any

from bayesmodels.cli import files
from bayesmodels.cli.command import command_for_test
from bayesmodels.cli.means_syntax import parse_order
from bayesmodels.cli.parser import Args, given, maybe_named_number, named_or_listed, require
from bayesmodels.errors import InputError
from bayesmodels.models.multinomial.test import MultinomialTest


def _add_options(parser: argparse.ArgumentParser) -> None:
    several: dict[str, Any] = {"nargs": "+", "type": maybe_named_number, "metavar": "[LEVEL=]X"}
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", help=files.FILE_HELP)
    add("--y", metavar="COLUMN", help="the file's column of categories")
    add("--counts", nargs="+", help="its column of counts; without a file, each [LEVEL=]COUNT")
    add("--levels", nargs="+", metavar="LEVEL", help="all the categories, in order")
    add = parser.add_argument_group("hypotheses").add_argument
    add("--null", **several, help="each category's weight under H0; by default equal")
    add(
        "--order",
        nargs="+",
        action="append",
        metavar="LEVEL",
        help="a further hypothesis, that the probabilities rise along the levels; A=B ties two",
    )
    add("--concentration", **several, help="of H1's Dirichlet prior, for all or each; by default 1")


def _declare(args: Args) -> MultinomialTest:
    options = {
        name: named_or_listed(f"--{name}", pairs)
        for name, pairs in given(args, "null", "concentration").items()
    }
    if isinstance(alpha := options.get("concentration"), list) and len(alpha) == 1:
        options["concentration"] = alpha[0]
    orders = [parse_order([args.y or "counts", *levels], ()) for levels in args.order or ()]
    options["hypotheses"] = {str(order): order for order in orders}
    if args.file is None:
        require(args, ["counts"], "Without a file, multinomial")
        files.refuse_file(args, ("y", "levels"), "without a file")
        try:
            counts = named_or_listed("--counts", list(map(maybe_named_number, args.counts)))
        except argparse.ArgumentTypeError as error:
            raise InputError(f"{error}. To name a column, give a file first.") from error
        return MultinomialTest(counts, **options)
    require(args, ["y"], "With a file, multinomial")
    column, *others = args.counts or [None]
    if others:
        raise InputError("With a file, --counts names one column.")
    args.unweighted |= column is not None  # The counts take the place of any case weights.
    data = files.read(args, [column, args.y])
    return MultinomialTest.from_data(data, args.y, column, levels=args.levels, **options)


COMMAND = command_for_test(
    name="multinomial",
    summary="test whether counts fit stated probabilities",
    examples=["--counts 315 108 101 32 --null 9 3 3 1", "answers.csv --y choice"],
    add_options=_add_options,
    declare=_declare,
)
