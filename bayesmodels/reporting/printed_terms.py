"""BIC for each term of a printed ANOVA table, as a reader sees it."""

import pandas as pd

from bayesmodels.data.printed_anova import PrintedAnova
from bayesmodels.records import Classical
from bayesmodels.reporting import formats, tables
from bayesmodels.reporting.follow_ups import FollowUp
from bayesmodels.reporting.sections import Column, Section, grade_column


def terms_follow_up(anova: PrintedAnova, table: pd.DataFrame) -> FollowUp:
    tests = [Classical("F", *row) for row in table[["f", "df", "p_value"]].to_numpy()]
    columns = [
        tables.index_column(table, "Term"),
        tables.factor_column("By BIC", table["bic_log_bf"]),
        grade_column(table["bic_log_bf"]),
        Column("Classical test", list(map(formats.classical, tests)), numeric=False),
    ]
    notes = [
        "Each row compares the table's whole model with the same model less that one term, as "
        "its F-test does. Above 1 favours the term.",
        f"n = {anova.n:,} {'subjects' if anova.is_within else 'independent observations'}, "
        "by the table's degrees of freedom.",
    ]
    if anova.ss_type in ("I", "1", "") and len(table) > 1:
        notes.append(
            "With Type I sums of squares, such as R's, only the last row is exact without balance."
        )
    return FollowUp(
        "terms", table.to_dict("index"), [Section("BIC for each term", (), columns, notes)]
    )
