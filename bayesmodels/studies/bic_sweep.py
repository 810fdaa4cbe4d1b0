"""BIC's error as the sample grows and the observed effect stays the same."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.hypothesis_test import HypothesisTest
from bayesmodels.core.protocols import Resizable
from bayesmodels.errors import InputError, NotApplicable
from bayesmodels.records import Seed
from bayesmodels.studies.following import underlying_test

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

_MOST_SIZES = 1_000
_DEFAULT_SIZES = 16
_COLUMNS = ("log_bf", "bic_log_bf", "log_ratio", "unit_log_bf", "prior_gap", "approximation_gap")


def _bic_n(test: HypothesisTest, reference: str) -> int:
    """The n of the reference's BIC, if another hypothesis has a BIC to set against it."""
    bics = dict(zip(test.models, test.models.bics(), strict=True))
    base = bics.pop(reference)
    reasons = [bic.reason for bic in bics.values()]
    if base.reason or all(reasons):
        raise InputError(
            f"There is no error to sweep. BIC does not apply: {base.reason or reasons[0]}."
        )
    return round(base.n)


def _default_tests(test: Resizable, own: int) -> list[HypothesisTest]:
    """At the default sizes that the design allows."""
    tests = [test.at_sample_size(own)]
    largest = min(100 * own, max(4 * own, 100_000), limits.COUNT)
    for size in np.geomspace(max(own / 4, 4), largest, _DEFAULT_SIZES):
        try:
            tests.append(test.at_sample_size(round(size)))
        except InputError:
            continue
    return tests


def bic_sweep(
    test: HypothesisTest | Comparison,
    sizes: Sequence[int] | None = None,
    *,
    reference: str | None = None,
    random_seed: Seed = None,
) -> xr.Dataset:
    """`bic_check` at many sample sizes, with the observed effect held fixed.

    The estimate (the rate, effect size, r or R²) stays as observed, so the evidence for a
    non-zero effect grows with n. No data are simulated.

    Parameters
    ----------
    test : a built-in test, or its comparison
    sizes : sequence of int, optional
        Values of BIC's n, each moved to the nearest that the design allows. By default they
        run from a quarter of the test's own to a hundred times it, or less if it is large.
    reference : str, optional
        The hypothesis that the others are set over; by default the first.
    random_seed : int or Generator, optional
        For hypotheses that need SMC.

    Returns
    -------
    xarray.Dataset
        By `hypothesis` and `n`: `log_bf` with its `se`, `bic_log_bf`, their difference
        `log_ratio`, `unit_log_bf`, `prior_gap` and `approximation_gap`.

    Examples
    --------
    >>> sweep = bm.bic_sweep(bm.TTest.from_statistic(3, 6), [6, 60])
    >>> np.exp(sweep["log_ratio"].sel(hypothesis="H1", n=6)).item() > 2
    True

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    import xarray as xr

    declared = underlying_test(test)
    if not isinstance(declared, Resizable):
        raise NotApplicable(f"{type(declared).__name__} cannot be restated at another sample size.")
    if getattr(declared, "bic_n", None) or getattr(declared, "bic_k", None):
        raise InputError("The sweep counts BIC's n and k itself. Leave out bic_n and bic_k.")
    models = declared.models
    base = next(iter(models)) if reference is None else models.resolve(reference)
    own = _bic_n(declared, base)
    if sizes is None:
        tests = _default_tests(declared, own)
    elif np.ndim(sizes) != 1 or not len(sizes):
        raise InputError(f"sizes must be a list of sample sizes, not {checks.shown(sizes)}.")
    else:
        limits.within(len(sizes), _MOST_SIZES, "sample sizes")
        tests = [declared.at_sample_size(checks.count("Each of sizes", n, 1)) for n in sizes]
    by_size = dict(sorted({_bic_n(each, base): each for each in tests}.items()))
    others = [name for name in models if name != base]
    tables = []
    for each in by_size.values():
        result = each.compare(random_seed=random_seed)
        errors = [result.log_bayes_factor_error(name, base) for name in others]
        tables.append(result.bic_check(base)[list(_COLUMNS)].assign(se=errors))
    variables: dict[str, Any] = {
        column: (("hypothesis", "n"), np.column_stack([table[column] for table in tables]))
        for column in tables[0]
    }
    return xr.Dataset(
        variables,
        coords={"hypothesis": others, "n": list(by_size)},
        attrs={"reference": base, "observed_n": own, "held_fixed": "the observed effect"},
    )


def plot_bic_sweep(sweep: xr.Dataset, hypothesis: str | None = None) -> Figure:
    """Both Bayes factors, and BIC's error with its two parts, against the sample size.

    Parameters
    ----------
    sweep : xarray.Dataset
        From `bic_sweep`.
    hypothesis : str, optional
        By default the best supported at the observed sample size, of those that have a BIC.

    Examples
    --------
    >>> figure = bm.plot_bic_sweep(bm.bic_sweep(bm.BinomialTest(9, 12)))
    """
    from bayesmodels.reporting.plots.sweep import sweep_figure

    if "log_ratio" not in getattr(sweep, "data_vars", ()):
        raise InputError(f"sweep must come from bic_sweep, not be {type(sweep).__name__}.")
    names = sweep["hypothesis"].values.tolist()
    if hypothesis is None:
        observed = sweep.sel(n=sweep.attrs["observed_n"], method="nearest")
        support = observed["log_bf"].where(observed["bic_log_bf"].notnull(), -math.inf)
        hypothesis = names[int(support.values.argmax())]
    if hypothesis not in names:
        raise checks.unknown("hypothesis", hypothesis, names)
    return sweep_figure(sweep.sel(hypothesis=hypothesis))
