"""``--robustness`` and ``--sequential``, for any test."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from bayesmodels.cli import terminal
from bayesmodels.cli.parser import Args, given, number, refuse, sizes
from bayesmodels.core.comparison import Comparison
from bayesmodels.errors import InputError
from bayesmodels.studies.robustness import robustness
from bayesmodels.studies.sequential import sequential

if TYPE_CHECKING:
    import xarray as xr


def add_study_options(parser: argparse.ArgumentParser) -> None:
    """The two studies, and which Bayes factor they follow."""
    group = parser.add_argument_group("how the Bayes factor changes")
    add = group.add_argument
    add("--robustness", action="store_true", help="with the prior's scale")
    add("--sequential", action="store_true", help="as the data came in, in the file's order")
    add("--robustness-scales", nargs="+", type=number, metavar="SCALE", help="the scales to try")
    add("--vary", metavar="NAME", help="whose scale: a term's, or fixed, random or covariates")
    add("--looks", nargs="+", type=sizes, metavar="N", help="when to look, such as 20-100:10")
    add_bounds(add, "3 for --robustness and 10 for --sequential")
    add = group.add_mutually_exclusive_group().add_argument
    add("--follow", nargs=2, metavar=("A", "B"), help="A over B; by default last over first")
    add("--term", help="a term's inclusion Bayes factor, as in the table of effects")


def add_bounds(add: Callable[..., object], default: str) -> None:
    """Takes the `add_argument` of the group that is to list the option."""
    text = f"evidence is compelling beyond K and 1/K, or give both; by default {default}"
    add("--bounds", nargs="+", type=number, metavar="K", help=text)


def bounds_option(args: Args) -> dict[str, Any]:
    """What `add_bounds` gathered, as a keyword."""
    if not args.bounds:
        return {}
    return {"bounds": tuple(args.bounds) if len(args.bounds) > 1 else args.bounds[0]}


def joined(spans: list[range]) -> list[int]:
    """All the sizes that an option lists."""
    return [size for span in spans for size in span]


def check_study_options(args: Args) -> None:
    """Stop at the details of a study that was not asked for."""
    if not args.robustness:
        refuse(args, ["robustness_scales", "vary"], "without --robustness")
    if not args.sequential:
        refuse(args, ["looks"], "without --sequential")
    if not (args.robustness or args.sequential):
        refuse(args, ["bounds", "follow", "term"], "without --robustness or --sequential")


def studies(args: Args, result: Comparison, options: dict[str, Any]) -> Iterator[xr.Dataset]:
    """The studies that were asked for. `options` are those that `result` was computed with."""
    options = options | given(args, "term") | bounds_option(args)
    if args.term and getattr(args, "effects", None):
        options["models"] = args.effects
    if args.sequential and args.file is None:
        raise InputError("--sequential needs a file of raw data, in the order of collection.")
    pair, looks = args.follow or (), args.looks and joined(args.looks)
    if args.robustness:
        with terminal.working("varying the prior's scale"):
            yield robustness(
                result, *pair, vary=args.vary, scales=args.robustness_scales, **options
            )
    if args.sequential:
        with terminal.working("analysing the data step by step"):
            yield sequential(result, *pair, looks=looks, **options)
