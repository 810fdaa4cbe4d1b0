"""``bayesmodels glm``."""

from __future__ import annotations

import argparse

from bayesmodels.cli import files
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
from bayesmodels.cli.parser import Args, given
from bayesmodels.design.mixed_formula import parse_mixed
from bayesmodels.models.glm.outcome import LINKS
from bayesmodels.models.glm.test import GLM


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=files.FILE_HELP)
    parser.add_argument("formula", metavar="FORMULA", help="such as 'y ~ a * b + (1 + a | id)'")
    add = parser.add_argument_group("design").add_argument
    add("--family", choices=list(LINKS), help="by default binomial for two values, else gaussian")
    add("--link", choices=LINKS["binomial"], help="of a binomial or ordinal model")
    add("--trials", metavar="COLUMN", help="the totals, where the response counts successes")
    add("--factors", nargs="+", metavar="COLUMN", help="numeric predictors that are factors")
    add_levels_option(add)
    add = parser.add_argument_group("priors and models").add_argument
    add_scale_option(add, "fixed (0.5), covariates (0.354), both halved beside random terms,")
    add_space_options(add, "uniform")
    add_hypothesis_options(parser)
    add_follow_up_options(parser, has_t_tests=False)


def _declare(args: Args) -> GLM:
    formula = parse_mixed(args.formula)
    columns = [formula.fixed.response, *formula.variables, *formula.ids, *formula.offsets]
    data = files.read(args, list(dict.fromkeys([*columns, args.trials])))
    options = given(args, "family", "link", "trials", "factors", "keep", "model_prior")
    hypotheses = hypotheses_of(args, data)
    options["levels"] = levels_of(args)
    return GLM(formula, data, scales=scales_of(args), hypotheses=hypotheses, **options)


COMMAND = command_for_test(
    name="glm",
    summary="mixed models of accuracy, ratings, counts or times, over subjects and items",
    examples=[
        'trials.csv "correct ~ cue * load + (1 + cue | id) + (1 | item)" --differences cue',
        'trials.csv "rt ~ cue + (1 + cue || id)" --family lognormal',
        'herds.csv "ill ~ period + (1 | herd)" --trials size --factors period',
    ],
    add_options=_add_options,
    declare=_declare,
    follow_up=follow_ups,
)
