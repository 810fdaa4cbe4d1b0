"""``bayesmodels bic TABLE``: BIC for each term, and full Bayes where the table allows it."""

from __future__ import annotations

from dataclasses import replace

from bayesmodels.bic.anova_table import term_table
from bayesmodels.cli import files, terminal
from bayesmodels.cli.command import prior_probs
from bayesmodels.cli.outputs import present
from bayesmodels.cli.parser import Args, given, refuse
from bayesmodels.data.reading.read import checked_request
from bayesmodels.errors import InputError
from bayesmodels.models.anova.test import ANOVA
from bayesmodels.reporting.apa import Tables
from bayesmodels.reporting.follow_ups import joined
from bayesmodels.reporting.printed_terms import terms_follow_up
from bayesmodels.reporting.sections import Section, restyled
from bayesmodels.reporting.style import Style
from bayesmodels.reporting.text import as_text
from bayesmodels.reporting.values import as_json

_TITLE = "BIC from an ANOVA table"


def present_table(args: Args) -> None:
    """Read the command's table, and print what follows from it."""
    from bayesmodels.data.reading.anova_table import read_anova_table

    anova = read_anova_table(args.file, checked_request(**files.reading_options(args)))
    anova = replace(anova, said_to_be_between=bool(args.n or args.balanced))
    if args.n not in (None, [anova.n]):
        raise InputError(f"--n does not fit this table, whose degrees of freedom give {anova.n:,}.")
    terms = terms_follow_up(anova, term_table(anova))
    if anova.obstacle and args.balanced:
        raise InputError(f"--balanced does not fit this table: {anova.obstacle}.")
    if not anova.obstacle and (args.balanced or anova.shows_balance):
        result = ANOVA.from_table(anova).compare(prior_probs=prior_probs(args))
        return present(args, result, [terms])
    reason = (
        f"{anova.obstacle}. Give the raw data to bayesmodels anova"
        if anova.obstacle
        else "this table does not show whether all cells are equally large. If they are, and "
        "every term is a between-subject factor, add --balanced"
    )
    options = (
        "report",
        "apa",
        "bic_check",
        "prior_probs",
        "plot",
        "names",
        "details",
        "no_bic",
        "descriptives",
    )
    refuse(args, options, f"without the full Bayes factor, which is lacking because {reason}")
    note = Section("Full Bayes", paragraphs=[f"There is no full Bayes factor: {reason}."])
    sections = [restyled(section, Style(**given(args, "labels"))) for section in terms.sections]
    for path in args.tables or ():
        files.write_whole(path, Tables(sections).content_for(path))
    if args.json:
        whole = {"title": _TITLE, "hypotheses": None, "note": note.paragraphs[0]}
        return terminal.show(as_json(joined(whole, [terms])))
    terminal.show(as_text(_TITLE, [*sections, note]))
