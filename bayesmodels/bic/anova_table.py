"""BIC for each term of a printed ANOVA table."""

import pandas as pd

from bayesmodels.bic.linear import from_f
from bayesmodels.data.printed_anova import PrintedAnova


def term_table(anova: PrintedAnova) -> pd.DataFrame:
    """For each term, the table's whole model over the same without it, and the term's F-test."""
    rows = {}
    for term, error, groups in anova.f_tests():
        test = (term.ss / term.df) / (error.ss / error.df), int(term.df), int(error.df)
        is_within = anova.is_within
        result = (
            from_f(*test, subjects=anova.n, groups=groups) if is_within else from_f(*test, anova.n)
        )
        classical = result.test.classical()["F-test"]
        rows[term.name] = {
            "bic_log_bf": result.bic_log_bayes_factor("H1", "H0"),
            "f": classical.statistic,
            "df": classical.df,
            "p_value": classical.p_value,
            "n": anova.n,
        }
    return pd.DataFrame(rows.values(), list(rows))
