"""BIC for two nested linear models, from the statistics that papers print."""

from __future__ import annotations

import math
from collections.abc import Mapping

from bayesmodels import checks
from bayesmodels.bic.printed import PrintedModel, PrintedOutput
from bayesmodels.core.comparison import Comparison
from bayesmodels.errors import Argument, InputError
from bayesmodels.numerics.tails import f_test, t_p_value
from bayesmodels.records import Bic, Classical, Fact, PriorProbs


def _nested(
    source: str,
    data: str,
    log_error_ratio: float,
    *,
    extra: int,
    n: int,
    dimensions: int | None = None,
    tests: Mapping[str, Classical] | None = None,
) -> PrintedOutput:
    """From log(SSE0 / SSE1), for errors that span `dimensions` values; n unless repeated."""
    gain = (dimensions or n) / 2 * log_error_ratio
    added = f"{extra:,} more parameter{'s' * (extra > 1)}"
    models = {
        "H0": PrintedModel(Bic.from_fit(0.0, 0, n), "the smaller model"),
        "H1": PrintedModel(Bic.from_fit(gain, extra, n), f"the larger model, with {added}"),
    }
    scale = Fact("Scale", "BIC and k are relative to H0; only their differences matter", "{}.")
    return PrintedOutput(source, models, data, [scale], tests or {})


def _check_room(n: int, parameters: int, name: str) -> None:
    if n <= parameters:
        raise InputError(
            f"n ({n}) must be above the larger model's {parameters} {name}, "
            "or no degrees of freedom are left for error."
        )


def _f_test(f: float, df1: int, df2: int) -> dict[str, Classical]:
    return {"F-test": f_test(f, df1, df2)}


def from_sums_of_squares(
    sse0: float, sse1: float, n: int, extra_parameters: int, *, prior_probs: PriorProbs = None
) -> Comparison:
    """From the error sums of squares of two nested models (Wagenmakers's Equation 14).

    Parameters
    ----------
    sse0, sse1 : float
        Of the smaller model H0 and the larger model H1. To test one row of an ANOVA table,
        `sse1` is the error's sum of squares, and `sse0` is that plus the row's.
    n : int
        The number of independent observations. For repeated measures use `from_f`.
    extra_parameters : int
        How many more parameters H1 has: the row's degrees of freedom.
    prior_probs : mapping or sequence, optional

    Examples
    --------
    >>> result = bm.bic.from_sums_of_squares(120, 100, 40, 1)
    >>> round(result.bic_bayes_factor("H1", "H0"), 2)
    6.06

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    sse0, sse1 = checks.positive("sse0", sse0), checks.positive("sse1", sse1)
    n, extra = checks.count("n", n, 2), checks.count("extra_parameters", extra_parameters, 1)
    _check_room(n, extra, "extra_parameters")
    if sse1 > sse0:
        raise InputError(
            f"sse1 ({sse1:g}) cannot exceed sse0 ({sse0:g}): a model cannot fit worse than one "
            "nested in it. Give the smaller model's error sum of squares first."
        )
    excess = (sse0 - sse1) / sse1
    log_ratio = math.log1p(excess) if excess < 1 else math.log(sse0) - math.log(sse1)
    data = f"error sums of squares {sse0:.6g} (H0) and {sse1:.6g} (H1), n = {n:,}"
    return _nested("sums of squares", data, log_ratio, extra=extra, n=n).by_bic(prior_probs)


def _whole_df(name: str, value: float) -> int:
    if checks.positive(name, value) % 1:
        raise InputError(
            f"{name} must be a whole number, not {value}. BIC needs the uncorrected F-test, "
            "without a Greenhouse–Geisser, Huynh–Feldt or Welch correction."
        )
    return checks.count(name, value, 1)


def _within_subject_df(df1: int, df2: int, subjects: int, groups: int) -> int:
    """The stratum's degrees of freedom within one subject; 1 for a between-subject effect."""
    _check_room(subjects, groups, "groups")
    within, remainder = divmod(df2, subjects - groups)
    if remainder or df1 % within or df1 // within > max(groups - 1, 1):
        raise InputError(
            f"The degrees of freedom do not add up: F({df1}, {df2}) cannot come from {subjects} "
            f"subjects in {groups} group{'s' * (groups > 1)}. A within-subject effect has "
            "df2 = df1 × (subjects − groups). In a mixed design, give the number of "
            "between-subject cells as groups."
        )
    return within


def from_f(
    f: float,
    df1: int,
    df2: int,
    n: int | None = None,
    *,
    subjects: int | None = None,
    groups: int = 1,
    prior_probs: PriorProbs = None,
) -> Comparison:
    """From an F statistic, between subjects (give `n`) or repeated (give `subjects`).

    Parameters
    ----------
    f : float
    df1, df2 : int
        The effect's and the error's degrees of freedom, uncorrected.
    n : int, optional
        The number of independent observations. In a one-way design it is df1 + df2 + 1.
    subjects : int, optional
        The number of subjects of a repeated-measures or mixed design, which is then BIC's n.
    groups : int
        With `subjects`: the number of between-subject cells.
    prior_probs : mapping or sequence, optional

    Examples
    --------
    >>> result = bm.bic.from_f(6.2, 1, 38, 40)
    >>> round(result.bic_bayes_factor("H1", "H0"), 2)
    3.25

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    f = checks.between("f", f, 0, 1e200)
    df1, df2 = _whole_df("df1", df1), _whole_df("df2", df2)
    if (n is None) == (subjects is None):
        raise InputError(
            "Give either n, the number of independent observations (df1 + df2 + 1 = "
            f"{df1 + df2 + 1} in a one-way design), or subjects for repeated measures."
        )
    data = f"F({df1:,}, {df2:,}) = {f:.6g}"
    if subjects is not None:
        n, groups = checks.count("subjects", subjects, 2), checks.count("groups", groups, 1)
        dimensions = n * _within_subject_df(df1, df2, n, groups)
        data += f", repeated measures; n is the number of subjects, {n:,}"
    elif groups != 1:
        raise InputError(Argument("groups", groups), " belongs with subjects, not with n.")
    else:
        dimensions = n = checks.count("n", n, 2)
        if n < df1 + df2:
            raise InputError(
                f"The degrees of freedom do not add up: F({df1}, {df2}) needs n of at least "
                f"{df1 + df2}, not {n}. For repeated measures give subjects instead of n."
            )
        data += f", n = {n:,}"
    log_ratio, tests = math.log1p(f * df1 / df2), _f_test(f, df1, df2)
    output = _nested("F", data, log_ratio, extra=df1, n=n, dimensions=dimensions, tests=tests)
    return output.by_bic(prior_probs)


def from_t(
    t: float, n1: int, n2: int | None = None, *, prior_probs: PriorProbs = None
) -> Comparison:
    """From Student's (not Welch's) t, two-sided.

    Parameters
    ----------
    t : float
    n1, n2 : int
        The sample sizes. Leave `n2` out for one sample, or for `n1` pairs. For the t of a
        regression coefficient, use ``from_f(t**2, 1, df, n)``.
    prior_probs : mapping or sequence, optional

    Examples
    --------
    >>> result = bm.bic.from_t(2.5, 20, 20)
    >>> round(result.bic_bayes_factor("H1", "H0"), 2)
    3.32

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    t = checks.between("t", t, -1e100, 1e100)
    sizes = [checks.count("n1", n1, 1), *([] if n2 is None else [checks.count("n2", n2, 1)])]
    n, df = sum(sizes), sum(sizes) - len(sizes)
    _check_room(n, len(sizes), "mean" if n2 is None else "means")
    data = f"t({df:,}) = {t:.6g}, n = {' and '.join(f'{size:,}' for size in sizes)}"
    tests = {"Student's t-test, two-sided": Classical("t", t, (df,), t_p_value(t, df, "two-sided"))}
    return _nested("t", data, math.log1p(t * t / df), extra=1, n=n, tests=tests).by_bic(prior_probs)


def _share(name: str, value: float) -> float:
    if not 0 <= (share := checks.finite(name, value)) < 1:
        raise InputError(f"{name} must be at least 0 and below 1 (and not adjusted), not {value}.")
    return share


def from_r_squared(
    r_squared: float,
    n: int,
    predictors: int,
    *,
    null_r_squared: float = 0,
    null_predictors: int = 0,
    prior_probs: PriorProbs = None,
) -> Comparison:
    """From the R² of a regression with an intercept (Wagenmakers's Equation 13).

    Parameters
    ----------
    r_squared : float
        Of the larger model H1; not the adjusted R².
    n : int
    predictors : int
        H1's number of coefficients, without the intercept.
    null_r_squared, null_predictors : float and int
        The same of the model H0 nested in it, by default the intercept alone.
    prior_probs : mapping or sequence, optional

    Examples
    --------
    >>> result = bm.bic.from_r_squared(0.15, 100, 3)
    >>> round(result.bic_bayes_factor("H1", "H0"), 2)
    3.38

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    larger, smaller = _share("r_squared", r_squared), _share("null_r_squared", null_r_squared)
    n, predictors = checks.count("n", n, 2), checks.count("predictors", predictors, 1)
    null_predictors = checks.count("null_predictors", null_predictors)
    _check_room(n, predictors + 1, "coefficients")
    if (extra := predictors - null_predictors) < 1:
        raise InputError(
            f"predictors ({predictors}) must be above null_predictors ({null_predictors})."
        )
    if smaller and not null_predictors:
        raise InputError(f"null_r_squared={smaller:g} needs null_predictors of 1 or more.")
    if larger < smaller:
        raise InputError(
            f"r_squared ({larger:g}) cannot be below null_r_squared ({smaller:g}): a model "
            "cannot fit worse than one nested in it."
        )
    excess, df2 = (larger - smaller) / (1 - larger), n - predictors - 1
    data = f"R² = {smaller:.6g} (H0) and {larger:.6g} (H1), n = {n:,}"
    tests = _f_test(excess * df2 / extra, extra, df2)
    output = _nested("R²", data, math.log1p(excess), extra=extra, n=n, tests=tests)
    return output.by_bic(prior_probs)
