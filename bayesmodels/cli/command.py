"""What every command shares. A new test needs only a call of `command_for_test`."""

from __future__ import annotations

import argparse
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bayesmodels.cli import files, terminal
from bayesmodels.cli.parser import Args, by_name, given, maybe_named_number, named_or_listed, number
from bayesmodels.cli.parts import Part, as_json, bic_check_part
from bayesmodels.cli.prior_syntax import parse_hypothesis, parse_prior
from bayesmodels.cli.study_options import add_study_options, check_study_options, study_parts
from bayesmodels.comparison import Comparison
from bayesmodels.errors import InputError
from bayesmodels.models.base import HypothesisTest
from bayesmodels.models.one_parameter import ALTERNATIVES
from bayesmodels.reporting.formats import printable
from bayesmodels.reporting.text import as_text

_BEST = 8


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
        parser.set_defaults(run=self.run)


def command_for_test(
    *,
    name: str,
    summary: str,
    examples: Sequence[str],
    add_options: Callable[[argparse.ArgumentParser], None],
    declare: Callable[[Args], HypothesisTest],
    follow_up: Callable[[Args, Any], Iterable[Part]] = lambda args, result: (),
) -> Command:
    """A command that declares a test, compares its hypotheses, and shows the result.

    Parameters
    ----------
    add_options : callable
        Adds the test's own arguments, `file` among them, to a parser.
    declare : callable
        From the arguments to the test.
    follow_up : callable
        From the arguments and the result to any further parts of the output.
    """

    def add_all_options(parser: argparse.ArgumentParser) -> None:
        add_options(parser)
        add = parser.add_argument_group("computation").add_argument
        add_prior_probs(add)
        add("--method", choices=("auto", "analytic", "smc"), help="auto is analytic if it can be")
        add("--seed", type=int, help="makes SMC and posterior draws repeat")
        add("--target-error", type=number, metavar="SE", help="of each log evidence under SMC")
        add("--diagnostics", action="store_true", help="check the posteriors and the models' fit")
        add_study_options(parser)
        add_output_options(parser)
        files.add_reading_options(parser)

    def run(args: Args) -> None:
        check_outputs(args)
        check_study_options(args)
        options = given(args, "method", "target_error")
        test = declare(args)
        with terminal.working("weighing the hypotheses"):
            result = test.compare(prior_probs=prior_probs(args), random_seed=args.seed, **options)
        parts = [*follow_up(args, result), *study_parts(args, result, options)]
        if args.diagnostics:
            with terminal.working("checking the posteriors"):
                table = result.diagnostics()
            parts.append(Part("diagnostics", table.to_dict("index"), table.sections()))
        present(args, result, parts)

    return Command(
        name=name, summary=summary, examples=examples, add_options=add_all_options, run=run
    )


def add_prior_options(parser: argparse.ArgumentParser, default: str, greater: str) -> None:
    """For a test of one parameter: its default prior, and what "greater" claims."""
    add = parser.add_argument_group("hypotheses").add_argument
    add("--prior", type=parse_prior, help=f"under H1; by default '{default}'")
    add("--alternative", choices=ALTERNATIVES, help=f"greater: {greater}")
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
    return {"prior": args.prior, "alternative": args.alternative, "hypotheses": hypotheses}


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


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """For a command whose result is a `Comparison`."""
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object in place of the text")
    add("--report", metavar="FILE.html", help="write a self-contained page with plots")
    add("--apa", action="store_true", help="add a paragraph in APA style")
    add("--classical", action="store_true", help="add the classical test and its p value")
    add("--bic-check", action="store_true", help="add how far, and why, BIC departs")
    add("--best", type=number, default=_BEST, metavar="N", help="list the N best alternatives")


def check_outputs(args: Args) -> None:
    """Before any work is done."""
    if args.report is not None:
        files.check_destination("--report", args.report, (".html", ".htm"), args.file)


def present(args: Args, result: Comparison, parts: list[Part]) -> None:
    """Nothing is printed or written until all of it has been computed."""
    text = result.to_text(args.classical, best=args.best)
    if args.bic_check:
        parts = [bic_check_part(result.bic_check(), result.ranked()[: args.best + 1]), *parts]
    apa = result.report() if args.apa else ""
    if args.json:
        text = as_json(result.to_dict() | ({"apa": apa} if apa else {}), parts)
    else:
        text += "".join(as_text("", part.sections) for part in parts)
        # One unbroken line, to paste into a manuscript.
        text += f"\n\nIn APA style\n  {printable(apa)}" if apa else ""
    outputs = {}
    with terminal.working("making the report and plots"):
        if args.report is not None:
            # The page has diagnostics of its own.
            sections = [s for part in parts if part.key != "diagnostics" for s in part.sections]
            figures = {part.sections[0].heading: part.plot() for part in parts if part.plot}
            page = result.to_html(args.command_line, sections=sections, figures=figures)
            outputs[args.report] = page.encode("utf-8", "backslashreplace")
        for part in parts:
            if part.plot and args.plot is not None:
                outputs[args.plot] = files.image_of(part.plot(), args.plot)
    for path, content in outputs.items():
        files.write_whole(path, content)
    terminal.show(text)
