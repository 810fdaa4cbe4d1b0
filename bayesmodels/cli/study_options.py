"""``--robustness`` and ``--sequential``, for any test."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from bayesmodels import studies
from bayesmodels.cli import files, terminal
from bayesmodels.cli.parser import Args, given, number, refuse, sizes
from bayesmodels.cli.parts import Part, dataset_values, evidence_columns, spaced
from bayesmodels.comparison import Comparison
from bayesmodels.errors import InputError
from bayesmodels.reporting.sections import Column, Section

if TYPE_CHECKING:
    import xarray as xr

_ROWS_SHOWN = {"scale": 9, "n": 12}


def add_study_options(parser: argparse.ArgumentParser) -> None:
    """The two studies, and which Bayes factor they follow."""
    group = parser.add_argument_group("how the Bayes factor changes")
    add = group.add_argument
    add("--robustness", action="store_true", help="with the prior's scale")
    add("--sequential", action="store_true", help="as the data came in, in the file's order")
    add("--robustness-scales", nargs="+", type=number, metavar="SCALE", help="the scales to try")
    add("--looks", nargs="+", type=sizes, metavar="N", help="when to look, such as 20-100:10")
    files.add_plot_option(add, "one of the two")
    add_bounds(add, "3 for --robustness and 10 for --sequential")
    add = group.add_mutually_exclusive_group().add_argument
    add("--follow", nargs=2, metavar=("A", "B"), help="A over B; by default last over first")
    add("--term", help="a term's inclusion Bayes factor, in an ANOVA or regression")


def add_bounds(add: Any, default: str) -> None:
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
        refuse(args, ["robustness_scales"], "without --robustness")
    if not args.sequential:
        refuse(args, ["looks"], "without --sequential")
    if args.plot is not None and args.robustness == args.sequential:
        raise InputError("--plot draws one study. Give either --robustness or --sequential.")
    files.check_plot(args.plot, args.file)
    if not (args.robustness or args.sequential):
        refuse(args, ["bounds", "follow", "term"], "without --robustness or --sequential")


def study_parts(args: Args, result: Comparison, options: dict[str, Any]) -> Iterator[Part]:
    """The studies that were asked for. `options` are those that `result` was computed with."""
    options = options | given(args, "term") | bounds_option(args)
    if args.term and getattr(args, "effects", None):
        options["models"] = args.effects
    if args.sequential and args.file is None:
        raise InputError("--sequential needs a file of raw data, in the order of collection.")
    pair, looks = args.follow or (), args.looks and joined(args.looks)
    if args.robustness:
        with terminal.working("varying the prior's scale"):
            study = studies.robustness(result, *pair, scales=args.robustness_scales, **options)
        section = _section(study, "Robustness", "scale", "Prior scale")
        plot = partial(studies.plot_robustness, study)
        yield Part("robustness", dataset_values(study), [section], plot=plot)
    if args.sequential:
        with terminal.working("analysing the data step by step"):
            study = studies.sequential(result, *pair, looks=looks, **options)
        section = _section(study, "Sequential analysis", "n", study.attrs["unit"].capitalize())
        plot = partial(studies.plot_sequential, study)
        yield Part("sequential", dataset_values(study), [section], plot=plot)


def _section(study: xr.Dataset, title: str, axis: str, header: str) -> Section:
    names = [name for name in study.data_vars if study[name].dims == (axis,)]
    table, size = study[names].to_dataframe(), study.sizes[axis]
    table = table.loc[table["log_bf"].notna().idxmax() :]
    shown = table.iloc[spaced(len(table), _ROWS_SHOWN[axis])]
    steps = [f"{value:,}" if axis == "n" else f"{value:.3g}" for value in shown.index]
    notes = [study.attrs["summary"]]
    if len(shown) < size:
        notes.append(f"These are {len(shown)} of {size:,} rows; --json has them all.")
    heading = f"{title}: {study.attrs['a']} over {study.attrs['b']}"
    heading += f", in {study.attrs['models']} models" if "models" in study.attrs else ""
    return Section(heading, (), [Column(header, steps), *evidence_columns(shown)], notes)
