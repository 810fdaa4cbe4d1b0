"""The largest inputs that are accepted. Anything larger is refused before work starts."""

from bayesmodels.errors import Argument, InputError

COUNT = 10**12
ROWS = 20_000_000
FILE_BYTES = 1_000_000_000
FORMULA_LENGTH = 5_000
FORMULA_NESTING = 20
FACTORS = 10
TERMS = 128
DEGREE = 6
ANOVA_MODELS = 10_000
REGRESSION_MODELS = 2**20
COLUMNS = 2_000
COLUMNS_A_SUBJECT = 256
CONTRASTS = 100
STUDIES = 10_000
TESTS = 500_000
TABLE_CELLS = 1_000_000


def within(
    size: float,
    limit: int,
    what: str,
    *way_out: str | Argument,
    error: type[InputError] = InputError,
) -> None:
    """Refuse a size above its limit."""
    if size > limit:
        excess = f"{size:,.0f} {what} exceed the limit of {limit:,}."
        raise error(excess, " " if way_out else "", *way_out)
