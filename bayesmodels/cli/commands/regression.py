"""``bayesmodels regression``."""

import argparse
from typing import Any

from bayesmodels.cli import files
from bayesmodels.cli.command import command_for_test
from bayesmodels.cli.commands.linear import (
    add_estimate_options,
    add_levels_option,
    add_scale_option,
    add_space_options,
    estimates,
    levels_of,
    scales_of,
)
from bayesmodels.cli.parser import Args, given, number, refuse, require
from bayesmodels.core.hypothesis_test import HypothesisTest
from bayesmodels.data.reading.request import folded
from bayesmodels.design.formula import columns_in, has_dot
from bayesmodels.errors import InputError
from bayesmodels.models.regression import Regression

_PRINTED = ("r_squared", "n", "predictors")
_SPACE = ("keep", "model_prior", "factors")


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", help=files.FILE_HELP)
    parser.add_argument("formula", metavar="FORMULA", nargs="?", help="such as 'y ~ x1 + x2'")
    add = parser.add_argument_group("design").add_argument
    add("--factors", nargs="+", metavar="COLUMN", help="numeric predictors that are factors")
    add_levels_option(add)
    add = parser.add_argument_group("a published result").add_argument
    add("--r-squared", type=number, metavar="R2", help="not adjusted")
    add("--n", type=number, help="the number of observations")
    add("--predictors", type=number, metavar="K", help="their number, without the intercept")
    add = parser.add_argument_group("priors and models").add_argument
    add_scale_option(add, "covariates (sqrt(2)/4), fixed (0.5, for factors)", "covariates")
    add_space_options(add, "beta-binomial")
    add_estimate_options(parser.add_argument_group("follow-ups").add_argument)


def _declare(args: Args) -> HypothesisTest:
    scales = scales_of(args, "covariates")
    scale: dict[str, Any] = {"scale": scales.pop("covariates")} if "covariates" in scales else {}
    if args.file is None:
        require(args, _PRINTED, "Without a file, regression")
        follow_ups = ("effects", "coefficients", "effect_sizes", "standardised", "simple_slopes")
        files.refuse_file(args, (*_SPACE, *follow_ups, "levels"), "beside --r-squared")
        if scales:
            raise InputError("Beside --r-squared, --scale takes one number.")
        return Regression.from_statistic(**given(args, *_PRINTED), **scale)
    refuse(args, _PRINTED, "beside a file")
    if args.formula is None:
        raise InputError("Give a formula right after the file, such as 'y ~ x1 + x2'.")
    data = files.read(args, None if has_dot(args.formula) else columns_in(args.formula))
    if has_dot(args.formula):
        spelled = {folded(name): name for name in columns_in(args.formula) if name not in data}
        data = data.rename(columns=lambda name: spelled.get(folded(name), name))
    return Regression(
        args.formula, data, levels=levels_of(args), scales=scales, **scale, **given(args, *_SPACE)
    )


COMMAND = command_for_test(
    name="regression",
    summary="compare all subsets of some predictors",
    examples=[
        'survey.csv "rating ~ complaints + learning + raises" --coefficients',
        'toothgrowth.csv "len ~ supp * poly(dose, 2)" --simple-slopes dose supp',
        "--r-squared 0.31 --n 60 --predictors 3",
    ],
    add_options=_add_options,
    declare=_declare,
    follow_up=estimates,
)
