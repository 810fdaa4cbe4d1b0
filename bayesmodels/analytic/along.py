"""A t-test or a correlation in every cell of labelled raw data, along one named dimension."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic import correlation, ttest
from bayesmodels.analytic.broadcast import CHUNK
from bayesmodels.analytic.equal_variances import SUSPECT_P, bartlett_p, check_pooling
from bayesmodels.analytic.marginal import analytic_prior, log_marginal
from bayesmodels.analytic.sample_statistics import Association, Moments
from bayesmodels.errors import InputError
from bayesmodels.numerics.links import CORRELATION, REAL
from bayesmodels.numerics.rounding import rounding_noise
from bayesmodels.priors import Point, Prior
from bayesmodels.records import Floats

if TYPE_CHECKING:
    import xarray as xr

_VALUES_AT_ONCE = 250_000
_LEAST_CHANGE, _MOST_CHECKED = 0.1, 20


def _refuse(faulty: np.ndarray, fault: str) -> None:
    if faulty.any():
        raise InputError(
            f"In some cells {fault}, up to rounding. Leave them out or set them to NaN, as with "
            "x.where(x.std(dim) > 0) for a flat channel."
        )


def _check_pooling(
    moments: Moments, samples: Sequence[Floats], mu: float, prior: Prior, p: float
) -> None:
    """`TTest`'s check, in the cells where pooling changes the standard error most."""
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = (moments.sds / moments.pooled_spread) ** 2 * moments.df
        change = abs(np.log((shares / moments.sizes).sum(axis=0) / (1 / moments.sizes).sum(axis=0)))
    suspect = (bartlett_p(moments.sds, moments.sizes - 1) < p) & (change > _LEAST_CHANGE)
    cells = suspect.nonzero()[0]
    for cell in cells[np.argsort(-change[cells])][:_MOST_CHECKED]:
        check_pooling(Moments.of([each[cell] for each in samples]), mu, [Point(0), prior])


def _ttest_cells(prior: Prior, mu: float, paired: bool, p: float, *samples: Floats) -> Floats:
    moments = Moments.of((samples[0] - samples[1],) if paired else samples)
    enough = moments.are_enough
    _refuse(enough & moments.are_constant(rounding_noise(*samples)), "there is no variation")
    if p and len(moments.sizes) == 2:
        _check_pooling(moments, samples, mu, prior, p)
    result = np.vstack([np.full((2, len(enough)), np.nan), moments.sizes])
    if enough.any():
        with np.errstate(divide="ignore", invalid="ignore"):
            t = moments.t(mu)[enough]
        likelihood = ttest.TLikelihood(t, *moments.sizes[:, enough])
        result[:2, enough] = log_marginal(likelihood, prior)[0], t
    return result


def _correlation_cells(prior: Prior, x: Floats, y: Floats) -> Floats:
    complete = ~(np.isnan(x) | np.isnan(y))
    n = complete.sum(axis=1).astype(float)
    result, enough = np.vstack([np.full((2, len(n)), np.nan), n]), n >= 3
    if enough.any():
        pairs = Association.of(*(np.where(complete, each, np.nan)[enough] for each in (x, y)))
        _refuse(np.logical_or(*pairs.is_constant), "there is no variation")
        _refuse(pairs.is_perfect, "x and y fit a line perfectly (|r| = 1)")
        likelihood = correlation.CorrelationLikelihood(pairs.fisher_z, n[enough])
        result[:2, enough] = log_marginal(likelihood, prior)[0], likelihood.r
    return result


def _in_blocks(kernel: Callable[..., Floats], outputs: int, *arrays: Any) -> tuple[Floats, ...]:
    """Apply a kernel to a few cells at a time, so that nothing large is broadcast or copied."""
    shape = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
    cells, grid = math.prod(shape), (1, *shape)
    views = [np.broadcast_to(array, grid + array.shape[-1:]) for array in arrays]
    step = min(max(_VALUES_AT_ONCE // max(array.shape[-1] for array in arrays), 1), CHUNK)
    result = np.empty((outputs, cells))
    for start in range(0, cells, step):
        places = np.unravel_index(np.arange(start, min(start + step, cells)), grid)
        blocks = [view[places].astype(float, copy=False) for view in views]
        for name, block in zip("xy", blocks, strict=False):
            checks.every(name, block, ~(np.abs(block) > 1e300), "finite, or NaN where missing")
        result[:, start : start + step] = kernel(*blocks)
    return tuple(row.reshape(shape) for row in result)


def _checked(name: str, array: Any, dim: Hashable) -> xr.DataArray:
    import xarray as xr

    if not isinstance(array, xr.DataArray):
        raise InputError(
            f"{name} must be an xarray.DataArray, not a {type(array).__name__}. Name its "
            "dimensions, as in xr.DataArray(values, dims=['subject', 'time'])."
        )
    if dim not in array.dims:
        raise checks.unknown(f"dimension of {name} called", dim, array.dims)
    if array.dtype.kind not in "fiub" or not array.sizes[dim]:
        raise InputError(
            f"{name} must hold numbers along {dim!r}, not {array.sizes[dim]} {array.dtype}."
        )
    return array.chunk({dim: -1}) if array.chunks else array


def _matched(x: xr.DataArray, y: xr.DataArray, dim: Hashable) -> xr.DataArray:
    """y in x's order, where both label the dimension."""
    own, other = x.indexes.get(dim), y.indexes.get(dim)
    if x.sizes[dim] == y.sizes[dim]:
        if own is None or other is None or own.equals(other):
            return y
        if own.is_unique and other.is_unique and own.isin(other).all():
            return y.isel({dim: other.get_indexer(own)})
    raise InputError(
        f"Paired x and y must have the same length and labels along {dim!r}. Line them up first, "
        "as with xr.align(x, y, join='outer')."
    )


def _apply(
    kernel: Callable[..., Floats], names: list[str], dim: Hashable, paired: bool, x: Any, y: Any
) -> xr.Dataset:
    import xarray as xr

    arrays = [_checked("x", x, dim)]
    if y is not None or paired:
        y = _checked("y", y, dim)
        arrays.append(_matched(x, y, dim) if paired else y)
    # Each array gets a core dimension of its own, as independent groups may differ in size.
    cores = [f"{dim} of {name}" for name in "xy"[: len(arrays)]]
    arrays = [
        array.drop_vars([key for key, c in array.coords.items() if dim in c.dims]).rename(
            {dim: core}
        )
        for array, core in zip(arrays, cores, strict=True)
    ]
    try:
        xr.align(*arrays, join="exact", copy=False)
    except ValueError as error:
        raise InputError(f"The labels of x and y do not agree: {error}") from error
    results = xr.apply_ufunc(
        partial(_in_blocks, kernel, len(names)),
        *(xr.unify_chunks(*arrays)),
        input_core_dims=[[core] for core in cores],
        output_core_dims=[[]] * len(names),
        dask="parallelized",
        output_dtypes=[float] * len(names),
        keep_attrs=False,
    )
    return xr.Dataset(dict(zip(names, results, strict=True)))


def ttest_along(
    x: xr.DataArray,
    y: xr.DataArray | None = None,
    *,
    dim: Hashable,
    paired: bool = False,
    mu: float = 0,
    prior: Prior = ttest.DEFAULT_PRIOR,
    equal_var: Literal[True] | None = None,
) -> xr.Dataset:
    """What `TTest` gives in each cell, from the observations along `dim`.

    Missing values are dropped cell by cell, and a cell with too few left is NaN. Dask-backed
    arrays stay lazy.

    Parameters
    ----------
    x, y : xarray.DataArray
        Their other dimensions broadcast together. Pairs are matched by their labels on `dim`.
    paired, mu
        As for `TTest`.
    prior : Prior
        Truncate it for a one-sided or interval test.
    equal_var : True, optional
        Variances are pooled. By default the test stops if that changes the verdict in a cell whose
        variances differ by more than chance allows among so many cells; True goes on.

    Returns
    -------
    xarray.Dataset
        `log_bf` for the prior over δ = 0, `t`, and the values used: `n`, or `n1` and `n2`.

    Examples
    --------
    >>> import xarray as xr
    >>> x = xr.DataArray([[1, 2, 4, 3], [-1, 2, 0, 1]], dims=["channel", "subject"])
    >>> bm.analytic.ttest_along(x, dim="subject")["log_bf"].values.round(2)
    array([ 1.2 , -0.62])

    References
    ----------
    Rouder, Speckman, Sun, Morey and Iverson (2009), Bayesian t tests.
    """
    checked = analytic_prior(prior, REAL, "an effect size")
    if equal_var is not None and not checks.flag("equal_var", equal_var):
        raise InputError("ttest_along pools the variances. Use TTest for each cell.")
    sizes_by_dim = {**getattr(x, "sizes", {}), **getattr(y, "sizes", {})}
    cells = math.prod(size for name, size in sizes_by_dim.items() if name != dim)
    p = 0.0 if equal_var else SUSPECT_P / max(cells, 1)
    kernel = partial(
        _ttest_cells, checked, checks.finite("mu", mu), checks.flag("paired", paired), p
    )
    sizes = ["n"] if y is None or paired else ["n1", "n2"]
    return _apply(kernel, ["log_bf", "t", *sizes], dim, paired, x, y)


def correlation_along(
    x: xr.DataArray, y: xr.DataArray, *, dim: Hashable, prior: Prior = correlation.DEFAULT_PRIOR
) -> xr.Dataset:
    """What `Correlation` gives in each cell, from the pairs along `dim`.

    The arguments are as for a paired `ttest_along`. Often y has the one dimension `dim`, such as
    a score for each subject.

    Returns
    -------
    xarray.Dataset
        `log_bf` for the prior over ρ = 0, `r`, and the number of complete pairs `n`.

    Examples
    --------
    >>> import xarray as xr
    >>> x = xr.DataArray([[1, 2, 4, 3], [-1, 2, 0, 1]], dims=["channel", "subject"])
    >>> age = xr.DataArray([20, 25, 40, 31], dims="subject")
    >>> bm.analytic.correlation_along(x, age, dim="subject")["log_bf"].values.round(2)
    array([ 1.47, -0.52])

    References
    ----------
    Ly, Verhagen and Wagenmakers (2016), Harold Jeffreys's default Bayes factor hypothesis tests.
    """
    kernel = partial(_correlation_cells, analytic_prior(prior, CORRELATION, "a correlation"))
    return _apply(kernel, ["log_bf", "r", "n"], dim, True, x, y)
