"""``bayesmodels plan``: what a study will show, before it is run."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from bayesmodels import planning
from bayesmodels.cli import files, terminal
from bayesmodels.cli.command import Command
from bayesmodels.cli.parser import (
    Args,
    by_name,
    given,
    maybe_named_number,
    named_number,
    named_or_listed,
    number,
    refuse,
    sizes,
)
from bayesmodels.cli.prior_syntax import parse_prior
from bayesmodels.cli.study_options import add_bounds, bounds_option, joined
from bayesmodels.errors import InputError
from bayesmodels.records import ALTERNATIVES
from bayesmodels.reporting.plans import plan_sections
from bayesmodels.reporting.text import as_text
from bayesmodels.reporting.values import as_json, dataset_values

if TYPE_CHECKING:
    import xarray as xr

_EFFECTS = {
    "binomial": "the true rate",
    "ttest": "the true effect size, in standard deviations (of the differences, for pairs)",
    "correlation": "the true correlation",
    "anova": "the term's true Cohen's f",
}


def _effect(text: str) -> object:
    return parse_prior(text) if "(" in text else number(text)


def _add_design_options(parser: argparse.ArgumentParser, test: str) -> None:
    group = parser.add_argument_group("design")
    add = group.add_argument
    add("--effect", type=_effect, required=True, help=f"{_EFFECTS[test]}, or a prior on it")
    if test == "anova":
        several: dict[str, Any] = {"nargs": "+", "type": maybe_named_number}
        add(
            "--levels", **several, required=True, metavar="[FACTOR=]K", help="such as 3, or A=2 B=3"
        )
        add("--term", help="the one to test, such as A:B")
        add("--within", nargs="*", metavar="FACTOR", help="within-subject factors; by itself, all")
        add("--correlation", type=number, help="between a subject's measures; by default 0.5")
        add("--others", nargs="+", type=named_number, metavar="TERM=F", help="others' true f")
        add("--scale", **several, metavar="[TERM=]SCALE", help="of the prior; by default 0.5")
        return
    if test == "ttest":
        text = "1 for one sample or pairs; with 2, n is the size of each"
        add("--groups", type=int, choices=(1, 2), required=True, help=text)
    if test == "binomial":
        add("--null", type=number, metavar="RATE", help="under H0; by default 0.5")
    add("--prior", type=parse_prior, help="that the analysis will use under H1")
    add("--alternative", choices=ALTERNATIVES)


def _add_question_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("question; without --n or --looks, the n that is needed")
    add = group.add_mutually_exclusive_group().add_argument
    add("--n", nargs="+", type=sizes, help="fixed sizes, such as 50 100, or 20-200:10")
    add("--looks", nargs="+", type=sizes, metavar="N", help="stop at the first that hits a bound")
    add = group.add_argument
    add("--target", type=number, help="the wanted chance of compelling evidence; by default 0.8")
    add("--truth", choices=("H1", "H0"), help="for which the n is needed; by default H1")
    add_bounds(add, "10")
    add("--simulations", type=number, metavar="N", help="where nothing is exact; by default 10000")
    add("--seed", type=int, help="makes simulations repeat")
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object in place of the text")
    files.add_plot_option(add, "the chances against n")


def _anova(args: Args) -> planning.Design:
    levels = named_or_listed("--levels", args.levels)
    if isinstance(levels, list) and len(levels) > 1:
        raise InputError("With several factors, --levels needs their names, such as A=2 B=3.")
    return planning.anova(
        args.effect,
        levels[0] if isinstance(levels, list) else levels,
        args.term,
        within=args.within or args.within is not None,
        correlation=args.correlation,
        others=by_name("--others", args.others or ()),
        scales=by_name("--scale", ((name or "fixed", scale) for name, scale in args.scale or ())),
    )


def _design(test: str, args: Args) -> planning.Design:
    if test == "anova":
        return _anova(args)
    own = {"ttest": ["groups"], "binomial": ["null"]}.get(test, [])
    declare: Callable[..., planning.Design] = getattr(planning, test)
    return declare(args.effect, **given(args, *own, "prior", "alternative"))


def _answer(design: planning.Design, args: Args) -> xr.Dataset:
    options = given(args, "simulations") | bounds_option(args) | {"random_seed": args.seed}
    if args.n:
        refuse(args, ("target", "truth"), "beside --n")
        return design.fixed(joined(args.n), **options)
    if args.looks:
        refuse(args, ["truth"], "beside --looks, which answers for both")
        return design.sequential(joined(args.looks), **given(args, "target"), **options)
    return design.sample_size(**given(args, "target", "truth"), **options)


def _run(test: str, args: Args) -> None:
    files.check_plot(args.plot, None)
    design = _design(test, args)
    with terminal.working("working out the plan"):
        plan = _answer(design, args)
    if "simulations" not in plan.attrs:
        refuse(args, ("simulations", "seed"), "here: this plan is exact, and nothing is simulated")
    if args.json:
        text = as_json(dataset_values(plan))
    else:
        text = as_text("Bayes factor design analysis", plan_sections(design.facts, plan))
    if args.plot is not None:
        files.write_whole(args.plot, files.image_of(planning.plot_plan(plan), args.plot))
    terminal.show(text)


_EXAMPLES = {
    "binomial": ["--effect 0.7 --n 50 100 200"],
    "ttest": ["--effect 0.5 --groups 2", "--effect 0.5 --groups 2 --looks 20-200:10 --bounds 6"],
    "correlation": ['--effect "Normal(0.3, 0.1).truncate(0, 1)" --n 100 --alternative greater'],
    "anova": [
        "--effect 0.25 --levels A=2 B=3 --term A:B --n 40",
        "--effect 0.3 --levels group=2 time=3 --within time --term group:time --n 30",
    ],
}


def _add_options(parser: argparse.ArgumentParser, test: str) -> None:
    _add_design_options(parser, test)
    _add_question_options(parser)


def _add_tests(parser: argparse.ArgumentParser) -> None:
    listing = parser.add_subparsers(title="tests", metavar="TEST", required=True)
    for test, examples in _EXAMPLES.items():
        Command(
            name=test,
            summary=f"plan a study for bayesmodels {test}",
            examples=examples,
            add_options=partial(_add_options, test=test),
            run=partial(_run, test),
        ).register(listing)


COMMAND = Command(
    name="plan",
    summary="find the sample size, or the chance of compelling evidence, before a study",
    examples=[f"{test} {line}" for test, lines in _EXAMPLES.items() for line in lines],
    add_options=_add_tests,
)
