"""The questions that ``anova`` answers after comparing its models."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import Any

from bayesmodels.cli.commands.linear import add_estimate_options, estimate_parts
from bayesmodels.cli.means_syntax import parse_contrast
from bayesmodels.cli.parser import Args, given, refuse
from bayesmodels.cli.parts import (
    Part,
    estimates_section,
    evidence_columns,
    index_column,
    records,
)
from bayesmodels.cli.prior_syntax import parse_prior
from bayesmodels.errors import InputError
from bayesmodels.models.one_parameter import ALTERNATIVES
from bayesmodels.reporting import formats
from bayesmodels.reporting.sections import Column, Section


def add_follow_up_options(parser: argparse.ArgumentParser) -> None:
    """Post hoc pairs, simple effects, contrasts and estimates."""
    add = parser.add_argument_group("follow-ups").add_argument
    add("--post-hoc", nargs="+", metavar="FACTOR", help="a t-test of each pair of levels")
    add(
        "--simple-effects",
        action="append",
        nargs="+",
        metavar=("FACTOR", "BY"),
        help="the first factor's effect at each level of the others",
    )
    add("--contrast", action="append", metavar="SUM", help="such as '[a=1] - ([a=2] + [a=3]) / 2'")
    add("--alternative", choices=ALTERNATIVES, help="of the contrasts; greater: above 0")
    add("--prior", type=parse_prior, help="on the effect size of contrasts and post hoc pairs")
    add(
        "--means",
        action="append",
        nargs="*",
        metavar="FACTOR",
        help="cell means or, for the factors named, marginal means",
    )
    add_estimate_options(add)


def follow_up_parts(args: Args, result: Any) -> Iterator[Part]:
    """What `add_follow_up_options` asks for."""
    if not args.contrast:
        refuse(args, ["alternative"], "without --contrast. For an ANOVA's direction, use --order")
    if not (args.contrast or args.post_hoc):
        refuse(args, ["prior"], "without --contrast or --post-hoc. For the ANOVA's, use --scale")
    yield from estimate_parts(args, result)
    for factor in args.post_hoc or ():
        yield _post_hoc(result.test, factor, args.prior)
    for factor, *by in args.simple_effects or ():
        yield _simple_effects(result.test, factor, by)
    for text in args.contrast or ():
        yield _contrast(result.test, text, given(args, "prior", "alternative"))
    for factors in args.means or ():
        table = result.means(*factors)
        name = ", ".join(table.index.names)
        yield Part("means", records(table), [estimates_section(f"Means by {name}", table)], name)


def _post_hoc(test: Any, factor: str, prior: Any) -> Part:
    table = test.post_hoc(factor, prior=prior)
    columns = [
        index_column(table, "Pair", " − "),
        Column("Difference", [f"{value:.4g}" for value in table["difference"]]),
        *evidence_columns(table),
        Column("P(differ)", list(map(formats.probability, table["posterior_prob"]))),
    ]
    notes = [
        "Above 1 favours a difference. The Bayes factors are uncorrected; P(differ) starts from "
        f"prior odds of {table['prior_odds'].iloc[0]:.3g}, corrected for the number of pairs."
    ]
    if dropped := table["dropped"].max():
        notes.append(f"Up to {dropped:,} subjects a pair were dropped as incomplete.")
    return Part(
        "post_hoc", records(table), [Section(f"Post hoc: {factor}", (), columns, notes)], factor
    )


def _simple_effects(test: Any, factor: str, by: list[str]) -> Part:
    if not by or factor in by:
        raise InputError("--simple-effects needs a factor, and then one or more other factors.")
    table, name = test.simple_effects(factor, by), f"{factor} by {', '.join(by)}"
    note = f"Above 1 favours an effect of {factor}. Each row rests on its own data alone."
    columns = [index_column(table), *evidence_columns(table)]
    section = Section(f"Simple effects of {name}", (), columns, [note])
    return Part("simple_effects", records(table), [section], name)


def _contrast(test: Any, text: str, options: dict[str, Any]) -> Part:
    result = test.contrast(*parse_contrast(text), **options)
    table = result.summary().iloc[1:].assign(se=result.log_bayes_factor_error("H1", "H0"))
    data = result.to_dict()
    facts = [*data["facts"].items(), *data["priors"].items()]
    columns = [Column("", ["H1 over H0"], numeric=False), *evidence_columns(table)]
    return Part("contrasts", data, [Section(f"Planned contrast: {text}", facts, columns)], text)
