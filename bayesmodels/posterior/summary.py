"""Estimates and sampling diagnostics of a posterior, through ``az.summary``."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence

import arviz_stats as azs
import numpy as np
import pandas as pd
import xarray as xr

from bayesmodels import checks
from bayesmodels.errors import InputError

# Larger variables, such as one effect for each subject, are summarised only on request.
MOST_ELEMENTS = 200


def elements(array: xr.DataArray) -> int:
    """How many numbers one draw of a variable holds."""
    return math.prod(array.shape[2:])


def chosen_variables(
    posterior: xr.Dataset, first: Sequence[str], var_names: Sequence[str] | None = None
) -> list[str]:
    """Those of `var_names` that a posterior has; by default all but its largest, `first` first."""
    if var_names is not None:
        return [name for name in var_names if name in posterior.data_vars]
    ordered = [n for n in dict.fromkeys([*first, *map(str, posterior)]) if n in posterior.data_vars]
    small = [name for name in ordered if elements(posterior[name]) <= MOST_ELEMENTS]
    return small or [min(ordered, key=lambda name: elements(posterior[name]))]


def summarise(posterior: xr.Dataset, prob: float = 0.95, kind: str = "eti") -> pd.DataFrame:
    """``az.summary`` unrounded. A constant has no R-hat or effective sample size."""
    if not 0 < checks.finite("prob", prob) < 1:
        raise InputError(f"prob must lie between 0 and 1, such as 0.95, not {prob}.")
    checks.choice("kind", kind, ("eti", "hdi"))
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)
        table = azs.summary(posterior.astype(float), ci_prob=prob, ci_kind=kind, round_to="none")
    constant = table["sd"] <= 1e-14 * table["mean"].abs()
    table.loc[constant, ["sd", "mcse_mean", "mcse_sd"]] = 0.0
    table.loc[constant, ["ess_bulk", "ess_tail", "r_hat"]] = np.nan
    return table.rename_axis("parameter")


def scalars(dataset: xr.Dataset, names: Sequence[str], most: int) -> dict[str, np.ndarray]:
    """The draws of each element that varies, for as many whole variables as fit in `most`."""
    found: dict[str, np.ndarray] = {}
    for name in names:
        if name not in dataset.data_vars or len(found) + elements(dataset[name]) > most:
            continue
        array = dataset[name]
        for position in np.ndindex(array.shape[2:]):
            labels = [
                str(array[d].values[i]) for d, i in zip(array.dims[2:], position, strict=True)
            ]
            draws = array.values[:, :, *position].ravel().astype(float)
            if np.ptp(draws) > 0:
                found[f"{name}[{', '.join(labels)}]" if labels else name] = draws
    return found
