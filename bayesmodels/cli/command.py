"""What every command shares. A new test needs only a call of `command_for_test`."""

from __future__ import annotations

import argparse
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bayesmodels.cli import files, terminal
from bayesmodels.cli.outputs import add_output_options, check_outputs, present, present_many
from bayesmodels.cli.parser import (
    Args,
    by_name,
    given,
    maybe_named_number,
    named_or_listed,
    number,
    refuse,
)
from bayesmodels.cli.prior_syntax import parse_hypothesis, parse_prior
from bayesmodels.cli.study_options import add_study_options, check_study_options, studies
from bayesmodels.core.collection import Comparisons, each
from bayesmodels.core.comparison import LISTED
from bayesmodels.core.hypothesis_test import HypothesisTest
from bayesmodels.core.reports import FollowUps
from bayesmodels.errors import InputError
from bayesmodels.records import ALTERNATIVES, METHODS


@dataclass(frozen=True, kw_only=True)
class Command:
    """A subcommand: its help, its options, and what it does, unless it has subcommands."""

    name: str
    summary: str
    examples: Sequence[str]
    add_options: Callable[[argparse.ArgumentParser], None]
    run: Callable[[Args], None] | None = None

    def register(self, listing: Any) -> None:
        """Add the command to a parser's list of them."""
        description = textwrap.fill(f"{self.summary[0].upper()}{self.summary[1:]}.")
        parser = listing.add_parser(self.name, help=self.summary, description=description)
        parser.epilog = "examples:" + "".join(f"\n  {parser.prog} {line}" for line in self.examples)
        self.add_options(parser)
        parser.set_defaults(run=self.run, parser=parser)


def command_for_test(
    *,
    name: str,
    summary: str,
    examples: Sequence[str],
    add_options: Callable[[argparse.ArgumentParser], None],
    declare: Callable[[Args], HypothesisTest | Mapping[str, HypothesisTest] | Comparisons],
    follow_up: Callable[[Args, Any], FollowUps] = lambda args, result: (),
) -> Command:
    """A command that declares a test, compares its hypotheses, and shows the result.

    Parameters
    ----------
    add_options : callable
        Adds the test's own arguments, `file` among them, to a parser.
    declare : callable
        From the arguments to the test, to several by name, or to their results.
    follow_up : callable
        From the arguments and the result to the follow-ups that were asked for.
    """

    def add_all_options(parser: argparse.ArgumentParser) -> None:
        add_options(parser)
        add = parser.add_argument_group("computation").add_argument
        add_prior_probs(add)
        add("--method", choices=METHODS, help="auto is analytic if it can be")
        add("--seed", type=int, help="makes SMC and posterior draws repeat")
        add(
            "--target-error",
            type=number,
            metavar="SE",
            help="the largest to accept in a log evidence",
        )
        add("--diagnostics", action="store_true", help="check the posteriors and the models' fit")
        add_study_options(parser)
        add_output_options(parser)
        files.add_reading_options(parser)

    def run(args: Args) -> None:
        check_outputs(args)
        check_study_options(args)
        test, options = declare(args), route_options(args)
        if isinstance(test, Mapping):
            return _present_many(args, test)
        with terminal.working("weighing the hypotheses"):
            result = test.compare(prior_probs=prior_probs(args), **options)
        parts = [*follow_up(args, result), *studies(args, result, options)]
        if args.diagnostics:
            with terminal.working("checking the posteriors"):
                parts.append(result.diagnostics())
        present(args, result, parts)

    return Command(
        name=name, summary=summary, examples=examples, add_options=add_all_options, run=run
    )


def _present_many(args: Args, tests: Mapping[str, HypothesisTest] | Comparisons) -> None:
    singly = ("classical", "bic_check", "diagnostics", "robustness", "sequential", "prior_probs")
    lists = ("descriptives", "details", *["best"] * (args.best != LISTED))
    refuse(args, (*singly, *lists), "with several tests")
    if isinstance(tests, Comparisons):
        refuse(args, ("method", "target_error", "seed"), "with a matrix of correlations")
    with terminal.working("weighing the hypotheses"):
        results = tests if isinstance(tests, Comparisons) else each(tests, **route_options(args))
    present_many(args, results)


def route_options(args: Args) -> dict[str, Any]:
    """How the evidence is computed, for the test and for each of its follow-ups."""
    return given(args, "method", "target_error") | {"random_seed": args.seed}


def add_prior_options(parser: argparse.ArgumentParser, default: str, greater: str) -> None:
    """For a test of one parameter: its default prior, and what "greater" claims."""
    add = parser.add_argument_group("hypotheses").add_argument
    add("--prior", type=parse_prior, help=f"under H1; by default '{default}'")
    add("--alternative", choices=ALTERNATIVES, help=f"greater: {greater}")
    add(
        "--equivalence",
        nargs=2,
        type=number,
        metavar=("LOWER", "UPPER"),
        help="tests inside these bounds (H0) against outside them (H1)",
    )
    add_hypothesis_option(add)


def add_hypothesis_option(add: Callable[..., object]) -> None:
    """Takes the `add_argument` of the group that is to list the option."""
    add(
        "--hypothesis",
        action="append",
        type=parse_hypothesis,
        metavar="NAME=PRIOR",
        help="two or more, in place of --prior and --alternative; the first is the reference",
    )


def hypothesis_options(args: Args) -> dict[str, Any]:
    """What `add_prior_options` gathered, as a test's keywords."""
    if args.hypothesis and len(args.hypothesis) < 2:
        raise InputError("Give --hypothesis two or more times, or use --prior for H1 alone.")
    hypotheses = args.hypothesis and by_name("--hypothesis", args.hypothesis)
    return given(args, "prior", "alternative", *["equivalence"] * ("equivalence" in args)) | (
        {"hypotheses": hypotheses} if hypotheses else {}
    )


def add_prior_probs(add: Callable[..., object]) -> None:
    """Takes the `add_argument` of the group that is to list the option."""
    add(
        "--prior-probs",
        nargs="+",
        type=maybe_named_number,
        metavar="WEIGHT",
        help="one for each hypothesis, in order or as NAME=WEIGHT",
    )


def prior_probs(args: Args) -> Any:
    """What `add_prior_probs` gathered."""
    return named_or_listed("--prior-probs", args.prior_probs)
