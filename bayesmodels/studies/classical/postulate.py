"""Equal p values are not equal evidence: the p postulate put to the test."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.analytic import binomial_log_bf
from bayesmodels.analytic.binomial import DEFAULT_PRIOR
from bayesmodels.errors import InputError
from bayesmodels.numerics.special import binomial_log_pmf
from bayesmodels.priors import Prior
from bayesmodels.studies.classical.arguments import sample_sizes

if TYPE_CHECKING:
    import xarray as xr


def t_for_p(p: float, df: float) -> float:
    """The positive t statistic whose two-sided p value is `p`.

    Examples
    --------
    >>> round(bm.classical.t_for_p(0.05, 20), 3)
    2.086
    """
    return -float(special.stdtrit(checks.positive("df", df), checks.inside_unit("p", p) / 2))


def p_postulate(
    sizes: Sequence[int],
    p: float = 0.05,
    *,
    null: float = 0.5,
    priors: Mapping[str, Prior] | None = None,
) -> xr.Dataset:
    """The evidence in binomial experiments that all have the same p value (Figures 5 and 6).

    Parameters
    ----------
    sizes : sequence of int
        Numbers of trials. Each gets the count above the null that is nearest to a two-sided
        `p` by the normal approximation.
    p : float
    null : float
    priors : mapping of str to Prior, optional
        The rate under H1; Beta(1, 1) by default. "oracle" (a point at the observed rate),
        "BIC" and "AIC" are always added.

    Returns
    -------
    xarray.Dataset
        `log_bf` of H1 over H0 and `null_prob`, H0's posterior probability from even odds, by
        `approach` and `n`, with the coordinate `successes`.

    Examples
    --------
    >>> list(bm.classical.p_postulate([50, 500]))
    ['log_bf', 'null_prob']

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    import xarray as xr

    n, null = sample_sizes("sizes", sizes), checks.inside_unit("null", null)
    z = -special.ndtri(checks.inside_unit("p", p) / 2)
    successes = np.rint(n * null + z * np.sqrt(n * null * (1 - null))).astype(int)
    checks.every("Each of sizes", n, successes <= n, f"large enough for a p value of {p:g}")
    oracle = binomial_log_pmf(successes, n, successes / n) - binomial_log_pmf(successes, n, null)
    fitted = {"oracle": oracle, "BIC": oracle - np.log(n) / 2, "AIC": oracle - 1}
    priors = {str(DEFAULT_PRIOR): DEFAULT_PRIOR} if priors is None else priors
    if not isinstance(priors, Mapping) or fitted.keys() & priors.keys():
        raise InputError(
            f"priors must map names other than {checks.listed(fitted)} to priors, "
            f"not {checks.shown(priors)}."
        )
    curves = {name: binomial_log_bf(successes, n, null, prior) for name, prior in priors.items()}
    curves |= fitted
    log_bf, dimensions = np.array(list(curves.values())), ("approach", "n")
    return xr.Dataset(
        {"log_bf": (dimensions, log_bf), "null_prob": (dimensions, special.expit(-log_bf))},
        coords={"approach": list(curves), "n": n, "successes": ("n", successes)},
    )
