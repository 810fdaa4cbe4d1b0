"""``bayesmodels bic``."""

from __future__ import annotations

import argparse
from typing import Any

from bayesmodels import bic
from bayesmodels.cli import files
from bayesmodels.cli.command import Command, add_prior_probs, prior_probs
from bayesmodels.cli.outputs import add_output_options, check_outputs, present
from bayesmodels.cli.parser import (
    Args,
    flag,
    given,
    maybe_named_number,
    named_or_listed,
    number,
    refuse,
    require,
)
from bayesmodels.core.comparison import Comparison
from bayesmodels.errors import InputError

# Each way in, with the options that it needs and those that it may have.
_FORMS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "file": ((), ("balanced", "n")),
    "values": ((), ()),
    "log_likelihoods": (("k", "n"), ()),
    "sse": (("n", "extra_parameters"), ()),
    "f": (("df",), ("n", "subjects", "groups")),
    "t": (("n",), ()),
    "r_squared": (("n", "predictors"), ("null_r_squared", "null_predictors")),
}
_DETAILS = dict.fromkeys(name for form in _FORMS.values() for names in form for name in names)


def _add_options(parser: argparse.ArgumentParser) -> None:
    several: dict[str, Any] = {"nargs": "+", "type": maybe_named_number, "metavar": "[NAME=]X"}
    parser.add_argument("file", metavar="TABLE", nargs="?", help="an ANOVA table, in CSV or Excel")
    add = parser.add_argument_group("in place of a table, one of").add_argument
    add("--values", **several, help="each model's BIC; the first is the reference")
    add("--log-likelihoods", **several, help="each model's maximum, with --k and --n")
    add(
        "--sse",
        nargs=2,
        type=number,
        metavar=("SMALLER", "LARGER"),
        help="the error sums of squares of nested models, with --n and --extra-parameters",
    )
    add("--f", type=number, help="with --df, and --n or --subjects")
    add("--t", type=number, help="with --n: the number of values or pairs, or two group sizes")
    add("--r-squared", type=number, metavar="R2", help="with --n and --predictors")
    add = parser.add_argument_group("details").add_argument
    add("--balanced", action="store_true", help="the table's cells are equally large")
    add("--n", nargs="+", type=number, help="the number of independent observations")
    add("--k", **several, help="each model's number of free parameters")
    add("--extra-parameters", type=number, metavar="K", help="how many the larger model adds")
    add("--df", nargs=2, type=number, metavar=("EFFECT", "ERROR"), help="uncorrected")
    add("--subjects", type=number, metavar="N", help="of a repeated-measures design")
    add("--groups", type=number, metavar="N", help="its number of between-subject cells")
    add("--predictors", type=number, metavar="K", help="without the intercept")
    add("--null-r-squared", type=number, metavar="R2", help="of a smaller model; by default 0")
    add("--null-predictors", type=number, metavar="K", help="of that smaller model")
    add_prior_probs(add)
    add_output_options(parser)
    files.add_reading_options(parser)


def _from_numbers(form: str, args: Args) -> Comparison:
    options = given(args, *(name for name in _FORMS[form][1] if name != "n"))
    options["prior_probs"] = prior_probs(args)
    sizes = args.n or [None]
    if len(sizes) > (2 if form == "t" else 1):
        raise InputError(f"--n has too many values for {flag(form)}.")
    match form:
        case "values":
            return bic.from_values(named_or_listed("--values", args.values), **options)
        case "log_likelihoods":
            logs = named_or_listed("--log-likelihoods", args.log_likelihoods)
            k = named_or_listed("--k", args.k)
            return bic.from_log_likelihoods(logs, k, sizes[0], **options)
        case "sse":
            smaller, larger = args.sse
            extra = args.extra_parameters
            return bic.from_sums_of_squares(smaller, larger, sizes[0], extra, **options)
        case "f":
            return bic.from_f(args.f, args.df[0], args.df[1], sizes[0], **options)
        case "t":
            return bic.from_t(args.t, *sizes, **options)
    return bic.from_r_squared(args.r_squared, sizes[0], args.predictors, **options)


def _run(args: Args) -> None:
    forms = list(given(args, *_FORMS))
    if len(forms) != 1:
        raise InputError(f"Give exactly one of: {', '.join(map(flag, _FORMS))}.")
    form, (needed, optional) = forms[0], _FORMS[forms[0]]
    require(args, needed, flag(form))
    refuse(args, (n for n in _DETAILS if n not in needed + optional), f"beside {flag(form)}")
    check_outputs(args)
    if form == "file":
        from bayesmodels.cli.commands.bic_table import present_table

        return present_table(args)
    files.refuse_file(args, ("bic_check",), f"beside {flag(form)}")
    present(args, _from_numbers(form, args), [])


COMMAND = Command(
    name="bic",
    summary="approximate Bayes factors from printed output, such as F or an SPSS table",
    examples=[
        "--values additive=1216.4 interaction=1211.0",
        "--log-likelihoods -104.2 -99.7 --k 2 3 --n 40",
        "--sse 574.2 470.1 --n 40 --extra-parameters 1",
        "--f 5 --df 2 38 --subjects 20",
        "--r-squared 0.31 --n 60 --predictors 3",
        "between_subjects_effects.xlsx",
    ],
    add_options=_add_options,
    run=_run,
)
