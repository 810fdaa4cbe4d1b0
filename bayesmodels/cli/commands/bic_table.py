"""``bayesmodels bic TABLE``: BIC for each term, and full Bayes where the table allows it."""

from __future__ import annotations

import pandas as pd

from bayesmodels.cli import files, terminal
from bayesmodels.cli.command import present, prior_probs
from bayesmodels.cli.parser import Args, refuse
from bayesmodels.cli.parts import Part, as_json, factor_column, grade_column, index_column
from bayesmodels.cli.printed_anova import PrintedAnova, factors_of
from bayesmodels.cli.reading.anova_table import read_anova_table
from bayesmodels.errors import InputError
from bayesmodels.models.anova import ANOVA
from bayesmodels.models.base import HypothesisTest
from bayesmodels.reporting import formats
from bayesmodels.reporting.sections import Column, Section
from bayesmodels.reporting.text import as_text

_TITLE = "BIC from an ANOVA table"


def present_table(args: Args) -> None:
    """Read the command's table, and print what follows from it."""
    anova = PrintedAnova(read_anova_table(files.request_of(args)), bool(args.n or args.balanced))
    if args.n not in (None, [anova.n]):
        raise InputError(f"--n does not fit this table, whose degrees of freedom give {anova.n:,}.")
    terms = _terms_part(anova)
    if anova.obstacle and args.balanced:
        raise InputError(f"--balanced does not fit this table: {anova.obstacle}.")
    if not anova.obstacle and (args.balanced or anova.shows_balance):
        result = _full_test(anova).compare(prior_probs=prior_probs(args))
        return present(args, result, [terms])
    reason = (
        f"{anova.obstacle}. Give the raw data to bayesmodels anova"
        if anova.obstacle
        else "this table does not show whether all cells are equally large. If they are, and "
        "every term is a between-subject factor, add --balanced"
    )
    options = ("report", "apa", "bic_check", "prior_probs")
    refuse(args, options, f"without the full Bayes factor, which is lacking because {reason}")
    note = Section("Full Bayes", paragraphs=[f"There is no full Bayes factor: {reason}."])
    if args.json:
        whole = {"title": _TITLE, "hypotheses": None, "note": note.paragraphs[0]}
        return terminal.show(as_json(whole, [terms]))
    terminal.show(as_text(_TITLE, [*terms.sections, note]))


def _full_test(anova: PrintedAnova) -> HypothesisTest:
    terms, error = anova.strata[0]
    names = [*(":".join(factors_of(term)) for term in terms), "Error"]
    rows = [(int(source.df), source.ss) for source in (*terms, error)]
    return ANOVA.from_table(pd.DataFrame(rows, index=names, columns=["df", "ss"]))


def _terms_part(anova: PrintedAnova) -> Part:
    results = anova.term_tests()
    tests = [result.test.classical()["F-test"] for result in results.values()]
    table = pd.DataFrame(
        {
            "bic_log_bf": [result.bic_log_bayes_factor("H1", "H0") for result in results.values()],
            "f": [test.statistic for test in tests],
            "df": [test.df for test in tests],
            "p_value": [test.p_value for test in tests],
            "n": anova.n,
        },
        index=list(results),
    )
    columns = [
        index_column(table, "Term"),
        factor_column("By BIC", table["bic_log_bf"]),
        grade_column(table["bic_log_bf"]),
        Column("Classical test", list(map(formats.classical, tests)), numeric=False),
    ]
    notes = [
        "Each row compares the table's whole model with the same model less that one term, as "
        "its F-test does. Above 1 favours the term.",
        f"n = {anova.n:,} {'subjects' if anova.is_within else 'independent observations'}, "
        "by the table's degrees of freedom.",
    ]
    if anova.table.ss_type in ("I", "1", "") and len(results) > 1:
        notes.append(
            "With Type I sums of squares, such as R's, only the last row is exact without balance."
        )
    return Part("terms", table.to_dict("index"), [Section("BIC for each term", (), columns, notes)])
