"""The options that shape and save a result, and their effect."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bayesmodels import checks
from bayesmodels.cli import files, terminal
from bayesmodels.cli.parser import Args, by_name, given, named, number, refuse
from bayesmodels.core import reports
from bayesmodels.core.collection import Comparisons
from bayesmodels.core.comparison import LISTED, Comparison
from bayesmodels.core.reports import FollowUps
from bayesmodels.errors import InputError, at
from bayesmodels.labels import SCALES
from bayesmodels.reporting.apa import SUFFIXES, Tables
from bayesmodels.reporting.formats import printable
from bayesmodels.reporting.style import Style
from bayesmodels.reporting.values import Json, as_json

_FIGURES = (
    "data, interaction, slopes, forest, effects, bayes-factors, probabilities, prior-posterior, "
    "predictive, posterior, ppc, robustness or sequential"
)


def _figure(text: str) -> tuple[str, str]:
    """[NAME=]FILE."""
    found = re.fullmatch(r"([a-z-]+)=(.+)", text)
    return (found[1], found[2]) if found else ("", text)


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """For a command whose result is a `Comparison`."""
    add = parser.add_argument_group("output").add_argument
    add("--apa", action="store_true", help="add a paragraph in APA style")
    add(
        "--tables",
        nargs="+",
        metavar="FILE",
        help=f"write APA tables as {', '.join(SUFFIXES)}; with --apa, after the paragraph",
    )
    add(
        "--plot",
        nargs="+",
        type=_figure,
        metavar="[NAME=]FILE",
        help=f"save figures as .png, .pdf or .svg: {_FIGURES}; "
        "by default the study asked for, or else the data",
    )
    add("--report", metavar="FILE.html", help="write a self-contained page with all of these")
    add("--json", action="store_true", help="print one JSON object in place of the text")
    add("--names", nargs="+", type=named, metavar="NAME=WORDS", help="such as len='tooth length'")
    add("--labels", choices=SCALES, help="the words for evidence; jeffreys gives JASP's")
    add("--no-bic", action="store_true", help="leave BIC out")
    add("--classical", action="store_true", help="add the classical test and its p value")
    add("--bic-check", action="store_true", help="add how far, and why, BIC departs")
    add("--descriptives", action="store_true", help="list more cells, and add them to the JSON")
    add("--details", action="store_true", help="add each hypothesis's probabilities, BIC, k and n")
    add("--best", type=number, default=LISTED, metavar="N", help="list the N best alternatives")


def check_outputs(args: Args) -> None:
    """Before any work is done."""
    if args.report is not None:
        files.check_destination("--report", args.report, (".html", ".htm"), args.file)
    for path in args.tables or ():
        files.check_destination("--tables", path, SUFFIXES, args.file)
    for _, path in args.plot or ():
        files.check_plot(path, args.file)
    by_name("--plot", ((str(Path(path).resolve()), name) for name, path in args.plot or ()))
    refuse(args, ["bic_check"] * args.no_bic, "beside --no-bic")
    is_shown = not args.json or args.apa or args.report or args.tables or args.plot
    refuse(args, () if is_shown else ("labels", "no_bic", "names"), "in JSON")
    refuse(args, ["details"] * args.json, "in JSON, which has them all")


def _style(args: Args) -> dict[str, Any]:
    return given(args, "labels") | {
        "bic": not args.no_bic,
        "names": by_name("--names", args.names or ()),
    }


def present(args: Args, result: Comparison, asked: FollowUps) -> None:
    parts = [
        *([result.descriptives()] if args.descriptives else []),
        *([result.bic_check()] if args.bic_check else []),
        *asked,
    ]
    style = _style(args)
    shared: dict[str, Any] = style | {"follow_ups": parts, "classical": args.classical}
    studies = {
        each.key: each.plot for each in reports.gathered(result.scores, parts, 1) if each.plot
    }
    plots = {key: plot.draw for key, plot in result.plots(Style(**style)).items()} | studies
    if len(studies) > 1 and not all(name for name, _ in args.plot or ()):
        raise InputError("With two studies, --plot needs robustness=FILE or sequential=FILE.")
    _deliver(
        args,
        result.to_text(best=args.best, details=args.details, **shared),
        lambda: result.report(**shared),
        lambda: result.to_dict(follow_ups=parts),
        lambda: result.tables(paragraph=args.apa, **shared),
        lambda: result.to_html(args.command_line, follow_ups=parts, **style),
        plots | {"": plots[next(iter(studies), "data")]},
    )


def present_many(args: Args, results: Comparisons) -> None:
    style = _style(args)
    _deliver(
        args,
        results.to_text(**style),
        lambda: results.report(**style),
        results.to_dict,
        lambda: results.tables(paragraph=args.apa, **style),
        lambda: results.to_html(args.command_line, **style),
        dict.fromkeys(("", "bayes-factors"), lambda: results.plot(**style)),
    )


def _deliver(
    args: Args,
    text: str,
    paragraph: Callable[[], str],
    values: Callable[[], Json],
    tables: Callable[[], Tables],
    page: Callable[[], str],
    plots: Mapping[str, Callable[[], Any]],
) -> None:
    """Nothing is printed or written until all of it has been computed."""
    apa, outputs = paragraph() if args.apa else "", {}
    if args.json:
        text = as_json(values() | ({"apa": apa} if apa else {}))
    elif apa:
        # One unbroken line, to paste into a manuscript.
        text = f"{text}\n\nIn APA style\n  {printable(apa)}"
    with terminal.working("making the tables, figures and page"):
        for name, path in args.plot or ():
            if name not in plots:
                raise checks.unknown("figure of this analysis called", name, filter(None, plots))
            with at(f"--plot {name or 'data'}"):
                outputs[path] = files.image_of(plots[name](), path)
        outputs |= {path: tables().content_for(path) for path in args.tables or ()}
        if args.report is not None:
            outputs[args.report] = page().encode("utf-8", "backslashreplace")
    for path, content in outputs.items():
        files.write_whole(path, content)
    terminal.show(text)
