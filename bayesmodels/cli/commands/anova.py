"""``bayesmodels anova``."""

from __future__ import annotations

import argparse
import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bayesmodels import limits
from bayesmodels.cli import files, terminal
from bayesmodels.cli.command import command_for_test
from bayesmodels.cli.commands.factorial import (
    add_follow_up_options,
    add_hypothesis_options,
    follow_ups,
    hypotheses_of,
)
from bayesmodels.cli.commands.linear import (
    add_levels_option,
    add_scale_option,
    add_space_options,
    levels_of,
    scales_of,
)
from bayesmodels.cli.parser import Args, by_name, given, number, refuse, require
from bayesmodels.core.hypothesis_test import HypothesisTest
from bayesmodels.data import wide
from bayesmodels.design.formula import parse
from bayesmodels.design.roles import Roles
from bayesmodels.errors import InputError
from bayesmodels.models.anova.test import ANOVA

if TYPE_CHECKING:
    import pandas as pd

_PRINTED = ("f", "df", "n", "subjects", "groups", "cells")
_RAW = (
    *("subject", "no_average", "random", "no_random_slopes", "incomplete", "covariates", "levels"),
    *("between", "within", "equal_variances", "columns", "keep", "model_prior", "bic_n", "order"),
    *("constraint", "model", "post_hoc", "simple_effects", "contrast", "means", "effects"),
    *("coefficients", "standardised", "simple_slopes", "effect_sizes", "differences"),
)


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", help=files.FILE_HELP)
    parser.add_argument(
        "formula",
        metavar="FORMULA",
        nargs="?",
        help="such as 'y ~ a * b', with `backticks` around names that have spaces",
    )
    add = parser.add_argument_group("design").add_argument
    add("--subject", metavar="COLUMN", help="the ids, for repeated measures")
    add("--no-average", action="store_true", help="keep each trial, in place of each cell's mean")
    add("--random", nargs="+", metavar="COLUMN", help="further random factors, such as items")
    add("--no-random-slopes", action="store_true", help="random intercepts only")
    add("--incomplete", nargs="+", metavar="FACTOR", help="within factors with heavy dropout")
    add("--covariates", nargs="+", metavar="COLUMN", help="the predictors that are not factors")
    repeated: dict[str, Any] = {"action": "append", "nargs": "+", "metavar": ("FACTOR", "LEVEL")}
    add_levels_option(add)
    add("--between", nargs="+", metavar="FACTOR", help="between-subject factors; ids may recur")
    add(
        "--within",
        **repeated,
        help="within-subject factors or, for wide data, one with its levels; repeat it for each",
    )
    add("--equal-variances", action="store_true", help="pool them, even if they clearly differ")
    add = parser.add_argument_group("wide data, for which the formula is optional").add_argument
    add(
        "--columns",
        nargs="+",
        metavar="COLUMN",
        help="one a cell, the last factor varying fastest; by default the levels joined by _",
    )
    add = parser.add_argument_group("a published result, in place of a file").add_argument
    add("--f", type=number, help="with --df, and --n or --subjects")
    add("--df", nargs=2, type=number, metavar=("EFFECT", "ERROR"), help="uncorrected")
    add("--n", type=number, help="the observations of a between-subject design")
    add("--subjects", type=number, metavar="N", help="those of a repeated-measures design")
    add("--groups", type=number, metavar="N", help="its number of between-subject cells")
    add("--cells", type=number, metavar="N", help="how many of those the effect compares")
    add = parser.add_argument_group("priors and models").add_argument
    add_scale_option(add, "fixed (0.5), random (1), covariates (0.354)")
    add_space_options(add, "uniform")
    add("--bic-n", type=number, metavar="N", help="by default the number of subjects, or of rows")
    add_hypothesis_options(parser)
    add_follow_up_options(parser, has_t_tests=True)


def _from_statistic(args: Args) -> HypothesisTest:
    require(args, ("f", "df"), "Without a file, anova")
    files.refuse_file(args, _RAW, "beside --f")
    options, scales = given(args, *_PRINTED[2:]), scales_of(args)
    if set(scales) - {"fixed"}:
        raise InputError("Beside --f, --scale takes one number.")
    return ANOVA.from_statistic(
        args.f, args.df[0], args.df[1], scale=scales.get("fixed", 0.5), **options
    )


def _declare(args: Args) -> HypothesisTest:
    if args.file is None:
        return _from_statistic(args)
    refuse(args, _PRINTED, "beside a file")
    options = given(
        args, "subject", "random", "covariates", "keep", "model_prior", "bic_n", "incomplete"
    )
    options |= {"random_slopes": not args.no_random_slopes, "average": not args.no_average}
    options["equal_var"] = args.equal_variances or None
    options["levels"] = levels_of(args)
    options["scales"] = scales_of(args)
    within = list(itertools.chain(*args.within or ()))
    if within and not (args.formula and set(within) <= set(parse(args.formula).variables)):
        return _from_wide(args, options)
    refuse(args, ["columns"], "without --within and its levels")
    options |= {"within": within, **given(args, "between")}
    if args.formula is None:
        raise InputError("Give a formula right after the file, such as 'y ~ a * b'.")
    formula, covariates = parse(args.formula), args.covariates or []
    Roles(covariates, args.subject, args.random or ()).check(formula)
    factors = [name for name in formula.variables if name not in covariates]
    data = _read(args, [formula.response, *covariates], factors)
    return ANOVA(formula, data, hypotheses=hypotheses_of(args, data), **options)


def _groupings(args: Args) -> list[str]:
    return [name for name in (args.subject, *(args.random or ())) if name is not None]


def _read(args: Args, numbers: Sequence[str], factors: Sequence[str]) -> pd.DataFrame:
    data = files.read(args, [*numbers, *factors, *_groupings(args)])
    for name in factors:
        if files.is_as_written(args, name):  # A categorical vouches that numbers are levels.
            data[name] = data[name].astype("category")
    return data


def _from_wide(args: Args, options: dict[str, Any]) -> ANOVA:
    within = by_name("--within", ((words[0], words[1:]) for words in args.within))
    limits.within(math.prod(map(len, within.values())), limits.COLUMNS, "within-subject cells")
    cells = list(itertools.product(*within.values()))
    columns, covariates = args.columns or ["_".join(c) for c in cells], args.covariates or []
    if min(map(len, within.values())) < 2 or len(columns) != len(cells):
        raise InputError(
            "Each --within needs a factor's name and then two or more levels, and --columns one "
            "name for each combination of levels."
        )
    between = args.between or []
    if args.formula is not None:
        refuse(args, ["between"], "beside a formula, which names the factors itself")
        formula = parse(args.formula)
        wide.check_in_formula(within, formula.variables)
        between = [name for name in formula.variables if name not in (*within, *covariates)]
        options |= {"formula": args.formula, "outcome": formula.response}
    data = _read(args, [*columns, *covariates], between)
    if args.columns and len(within) > 1:
        pairs = (f"{name} is {', '.join(cell)}" for name, cell in zip(columns, cells, strict=True))
        terminal.tell(f"note: By {', '.join(within)}: {'; '.join(pairs)}.")
    hypotheses = hypotheses_of(args, {**data, **within})
    return ANOVA.from_wide(data, within, columns, between=between, hypotheses=hypotheses, **options)


COMMAND = command_for_test(
    name="anova",
    summary="test main effects and interactions, between or within subjects",
    examples=[
        'toothgrowth.csv "len ~ supp * dose" --report out.html',
        'toothgrowth.csv "len ~ supp * dose" --post-hoc dose --simple-effects supp dose --means',
        'toothgrowth.csv "len ~ supp * dose" --order dose 0.5 1 2',
        'toothgrowth.csv "len ~ supp * dose" --contrast "[dose=2] - [dose=0.5]"',
        'trials.csv "rt ~ group * cue + age" --subject id --covariates age',
        "wide.sav --within time pre post late --between group",
        "--f 5.2 --df 2 38 --subjects 20",
    ],
    add_options=_add_options,
    declare=_declare,
    follow_up=follow_ups,
)
