"""Estimates and sampling diagnostics of a posterior, through ``az.summary``."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from itertools import product

import arviz_stats as azs
import numpy as np
import pandas as pd
import xarray as xr

from bayesmodels import checks
from bayesmodels.errors import InputError
from bayesmodels.records import Floats

# Larger variables, such as one effect for each subject, are summarised only on request.
MOST_ELEMENTS = 200


def elements(array: xr.DataArray) -> int:
    """How many numbers one draw of a variable holds."""
    return math.prod(array.shape[2:])


def _main(dataset: xr.Dataset, names: Sequence[str]) -> list[str]:
    """Those of the names that a group has, less any that exist only for the samplers' sake."""
    held = [name for name in dict.fromkeys(names) if name in dataset.data_vars]
    return [name for name in held if not dataset[name].attrs.get("auxiliary")] or held


def chosen_variables(
    posterior: xr.Dataset, first: Sequence[str], var_names: Sequence[str] | None = None
) -> list[str]:
    """Those of `var_names` that a posterior has; by default all but its largest, `first` first."""
    if var_names is not None:
        return [name for name in var_names if name in posterior.data_vars]
    ordered = _main(posterior, [*first, *map(str, posterior)])
    small = [name for name in ordered if elements(posterior[name]) <= MOST_ELEMENTS]
    return small or [min(ordered, key=lambda name: elements(posterior[name]))]


def main_variables(posterior: xr.Dataset, parameters: Sequence[str]) -> list[str]:
    """Those that the test names, and the scalars. So no effects of single subjects or items."""
    every = chosen_variables(posterior, parameters)
    return [name for name in every if name in parameters or posterior[name].ndim == 2] or every


def _by_element(dataset: xr.Dataset, names: Sequence[str]) -> dict[str, Floats]:
    """The draws of each element of some variables, as (chain, draw), under ArviZ's labels."""
    found = {}
    for name in names:
        array = dataset[name]
        values = array.values.astype(float).reshape(*array.shape[:2], -1)
        labels = product(*(map(str, array[dim].values) for dim in array.dims[2:]))
        for index, label in enumerate(labels):
            key = f"{name}[{', '.join(label)}]" if label else name
            found[f"{key} #{index}" if key in found else key] = values[:, :, index]
    return found


def summarise(
    posterior: xr.Dataset, names: Sequence[str], prob: float = 0.95, kind: str = "eti"
) -> pd.DataFrame:
    """``az.summary`` unrounded. A constant has no R-hat or effective sample size."""
    if not 0 < checks.finite("prob", prob) < 1:
        raise InputError(f"prob must lie between 0 and 1, such as 0.95, not {prob}.")
    checks.choice("kind", kind, ("eti", "hdi"))
    found = _by_element(posterior, names)
    values = np.stack(list(found.values()), axis=-1)
    # ArviZ takes fourth powers and has absolute thresholds, so it gets draws of unit range.
    origin, width = values[0, 0], np.ptp(values, axis=(0, 1))
    draws = xr.Dataset(
        {"x": (("chain", "draw", "element"), (values - origin) / np.where(width, width, 1))}
    )
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)
        table = azs.summary(draws, ci_prob=prob, ci_kind=kind, round_to="none")
    table.index = pd.Index(list(found), name="parameter")
    table.loc[width == 0, ["ess_bulk", "ess_tail", "r_hat"]] = np.nan
    table.loc[width == 0, ["sd", "mcse_mean", "mcse_sd"]] = 0.0
    for column in table.columns.drop(["ess_bulk", "ess_tail", "r_hat"]):
        is_spread = column in ("sd", "mcse_mean", "mcse_sd")
        table[column] = table[column] * width + (0 if is_spread else origin)
    return table


def leading_draws(dataset: xr.Dataset, names: Sequence[str], most: int) -> dict[str, Floats]:
    """The draws of each element that varies, in the first few of some continuous variables.

    They end where scalars give way to arrays or arrays to scalars, or at `most` elements.
    """
    found: dict[str, Floats] = {}
    kind = None
    for name in _main(dataset, names):
        if dataset[name].dtype.kind != "f":
            continue
        size = elements(dataset[name])
        if found and (len(found) + size > most or kind != (dataset[name].ndim > 2)):
            break
        if size <= most:
            each = _by_element(dataset, [name])
            found |= {label: draws.ravel() for label, draws in each.items() if np.ptp(draws)}
            kind = dataset[name].ndim > 2
    return found


def prior_and_posterior(
    tree: xr.DataTree, parameters: Sequence[str], most: int
) -> dict[str, tuple[Floats, Floats]]:
    """`leading_draws` before and after the data, of `parameters` or whatever has a prior."""
    if "prior" not in tree.children:
        return {}
    prior, posterior = tree["prior"].to_dataset(), tree["posterior"].to_dataset()
    names = [name for name in parameters if name in prior] or list(map(str, prior))
    before, after = (leading_draws(group, names, most) for group in (prior, posterior))
    return {label: (before[label], draws) for label, draws in after.items() if label in before}
