"""What ``anova`` and ``regression`` share: a space of models, and estimates averaged over it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from bayesmodels.cli.parser import Args
from bayesmodels.cli.parts import Part, estimates_section, evidence_columns, index_column
from bayesmodels.cli.prior_syntax import parse_prior
from bayesmodels.reporting.sections import Section


def _model_prior(text: str) -> Any:
    return parse_prior(text) if "(" in text else text


def add_space_options(add: Callable[..., object], default: str) -> None:
    """Takes the `add_argument` of the group that is to list the options."""
    add("--keep", nargs="+", metavar="TERM", help="terms in every model, the null included")
    add(
        "--model-prior",
        type=_model_prior,
        metavar="PRIOR",
        help="uniform, beta-binomial, or a Beta or Point prior on each term's chance of being in; "
        f"by default {default}",
    )


def add_estimate_options(add: Callable[..., object]) -> None:
    """Takes the `add_argument` of the group that is to list the options."""
    add(
        "--effects",
        nargs="?",
        const="matched",
        choices=("matched", "all"),
        help="inclusion Bayes factors over matched models, as by default, or also over all",
    )
    add("--coefficients", action="store_true", help="the slopes, with credible intervals")
    add(
        "--effect-sizes",
        nargs="?",
        const="partial_eta_squared",
        choices=("partial_eta_squared", "cohens_f"),
        help="each term's, with credible intervals",
    )


def estimate_parts(args: Args, result: Any) -> Iterator[Part]:
    """What `add_estimate_options` asks for."""
    if args.effects:
        table = result.effects(args.effects)
        # The result's own text already has the matched ones.
        if args.effects == "all":
            note = "All models with the term against all without it, as JASP does by default."
            columns = [index_column(table, "Term"), *evidence_columns(table)]
            section = Section("Bayes factors for each effect, over all models", (), columns, [note])
            yield Part("effects_over_all_models", table.to_dict("index"), [section])
    if args.coefficients:
        table = result.coefficients()
        section = estimates_section("Coefficients", table, "Term", "Covariates are centred.")
        yield Part("coefficients", table.to_dict("index"), [section])
    if args.effect_sizes:
        table = result.effect_sizes(args.effect_sizes)
        measure = "Cohen's f" if args.effect_sizes == "cohens_f" else "partial η²"
        section = estimates_section(f"Effect sizes: {measure}", table, "Term")
        yield Part("effect_sizes", table.to_dict("index"), [section], args.effect_sizes)
