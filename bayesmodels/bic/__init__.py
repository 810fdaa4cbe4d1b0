"""BIC's approximate Bayes factors from printed output (Wagenmakers, 2007).

Each function returns a `Comparison` that holds BIC alone: read it with
``bic_bayes_factor("H1", "H0")``, ``summary()`` or ``print``.
"""

from bayesmodels.bic.fitted import from_statsmodels
from bayesmodels.bic.linear import from_f, from_r_squared, from_sums_of_squares, from_t
from bayesmodels.bic.printed import from_log_likelihoods, from_values

__all__ = [
    "from_f",
    "from_log_likelihoods",
    "from_r_squared",
    "from_statsmodels",
    "from_sums_of_squares",
    "from_t",
    "from_values",
]
