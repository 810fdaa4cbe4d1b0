"""Leave-one-out cross-validation of several hypotheses, by Pareto smoothing."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesmodels.posterior.pareto_smoothing import largest_reliable_k, leave_one_out
from bayesmodels.records import Floats

_MOST_VALUES = 50_000_000
_FEWEST_DRAWS = 250
COLUMNS = ("elpd_loo", "elpd_se", "elpd_diff", "elpd_diff_se", "p_loo", "pareto_k", "loo_note")


def loo_table(trees: Mapping[str, xr.DataTree], log_evidences: Mapping[str, float]) -> pd.DataFrame:
    """One row a hypothesis. Differences are from the first that has a value."""
    rows, base = {}, None
    for name, tree in trees.items():
        rows[name], pointwise = _loo(tree, log_evidences[name])
        if pointwise is None:
            continue
        base = pointwise if base is None else base
        rows[name] |= {"elpd_loo": pointwise.sum(), "elpd_se": _error_of_sum(pointwise)}
        if len(pointwise) == len(base):
            gaps = pointwise - base
            rows[name] |= {"elpd_diff": gaps.sum(), "elpd_diff_se": _error_of_sum(gaps)}
    table = pd.DataFrame(list(rows.values()), index=list(rows), columns=list(COLUMNS))
    return table.astype(dict.fromkeys(COLUMNS[:-1], float))


def _error_of_sum(values: Floats) -> float:
    return math.sqrt(len(values) * values.var()) if len(values) > 1 else math.nan


def _loo(tree: xr.DataTree, log_evidence: float) -> tuple[dict[str, Any], Floats | None]:
    if "log_likelihood" not in tree.children:
        return {"loo_note": "the model observes nothing"}, None
    terms = tree["log_likelihood"].to_dataset()
    chains, size = terms.sizes["chain"], sum(math.prod(v.shape[2:]) for v in terms.values())
    if size == 1:
        note = "the data are one observation, and leaving it out gives the log evidence"
        return {"loo_note": note}, np.array([log_evidence])
    draws = _MOST_VALUES // (chains * size)
    if draws < _FEWEST_DRAWS:
        most = _MOST_VALUES // (chains * _FEWEST_DRAWS)
        return {"loo_note": f"{size:,} observations exceed the limit of {most:,}"}, None
    terms = terms.isel(draw=slice(draws))
    count = chains * terms.sizes["draw"]
    arrays = (terms[name].values.reshape(count, -1) for name in sorted(map(str, terms)))
    # The draws are independent, or nearly so.
    elpd, parameters, shapes = np.hstack(list(map(leave_one_out, arrays)))
    doubtful = int((shapes > largest_reliable_k(count)).sum())
    note = f"unreliable: Pareto k is too high for {doubtful:,} of {size:,}" if doubtful else ""
    row = {"p_loo": parameters.sum(), "pareto_k": np.fmax.reduce(shapes), "loo_note": note}
    return row, elpd
