"""Whether a hypothesis's numbers can be trusted, and whether its model suits the data."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from bayesmodels.posterior.predictive_checks import (
    CHECKS,
    PredictiveChecks,
    discrepancy_p_values,
    predictive_checks,
)
from bayesmodels.posterior.summary import chosen_variables, main_variables, summarise
from bayesmodels.records import Discrepancy, Evidence

# Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
LARGEST_R_HAT, SMALLEST_ESS = 1.01, 400
LARGEST_EVIDENCE_ERROR = 0.05
# With four checks, about one right model in fifty is flagged.
SMALLEST_P = 0.005


def diagnose(
    tree: xr.DataTree,
    evidence: Evidence,
    parameters: Sequence[str],
    groups: np.ndarray | None,
    most_observations: int,
    checkable: bool,
    discrepancies: Mapping[str, Discrepancy],
) -> dict[str, Any]:
    """One hypothesis's row of `Comparison.diagnostics`."""
    posterior = tree["posterior"].to_dataset()
    # Independent draws have no chains that could disagree about one subject and not the rest.
    choose = main_variables if tree.attrs["sampler"] == "exact" else chosen_variables
    table = summarise(posterior, choose(posterior, parameters))
    varying = table[table["sd"] != 0]
    statistics: Any = tree["sample_stats"] if "sample_stats" in tree.children else {}
    row = {
        "sampler": tree.attrs["sampler"],
        "r_hat": varying["r_hat"].max(),
        "ess_bulk": varying["ess_bulk"].min(),
        "ess_tail": varying["ess_tail"].min(),
        "mcse_over_sd": (varying["mcse_mean"] / varying["sd"]).max(),
        "divergences": int(statistics["diverging"].sum()) if "diverging" in statistics else 0,
        "evidence_se": evidence.se,
    }
    size = observation_count(tree)
    obstacle = "" if checkable else "that needs the raw data"
    if size > most_observations:
        obstacle = f"{size:,} observations exceed most_observations={most_observations:,}"
    found = PredictiveChecks() if obstacle else predictive_checks(tree, groups)
    row |= {f"p_{check}": found.p_values.get(check, math.nan) for check in CHECKS}
    own = {} if obstacle else discrepancy_p_values(tree, discrepancies)
    row |= {f"p_{name}": p_value for name, (p_value, _) in own.items()}
    numerical, misfits = _numerical_problems(row), _misfits(found, own)
    if not found.p_values:
        fit = [f"Fit was not checked: {obstacle or 'the model cannot simulate its data'}."]
    else:
        ran = ", ".join([*(check for check in CHECKS if check in found.p_values), *own])
        fit = misfits or [f"The predictive checks ({ran}) find no misfit."]
    verdict = " ".join([*(numerical or ["The computation is sound."]), *fit])
    return row | {"ok": not (numerical or misfits), "verdict": verdict}


def observation_count(tree: xr.DataTree) -> int:
    """How many numbers the model observes."""
    observed = tree["observed_data"].data_vars.values() if "observed_data" in tree.children else ()
    return sum(array.size for array in observed)


def _numerical_problems(row: Mapping[str, Any]) -> list[str]:
    problems = []
    if row["r_hat"] > LARGEST_R_HAT:
        problems.append(f"The chains disagree (R-hat {row['r_hat']:.3f}): take more draws.")
    if (ess := np.fmin(row["ess_bulk"], row["ess_tail"])) < SMALLEST_ESS:
        problems.append(f"The effective sample size is only {ess:.0f}: take more draws.")
    if row["divergences"]:
        problems.append(f"NUTS diverged {row['divergences']:,} times: raise target_accept.")
    if row["evidence_se"] > LARGEST_EVIDENCE_ERROR:
        error = f"{row['evidence_se']:.0%}"
        problems.append(f"The evidence has a numerical error of {error}: lower target_error.")
    return problems


def _misfits(found: PredictiveChecks, own: Mapping[str, tuple[float, str]]) -> list[str]:
    meanings = {
        "outliers": f"The data have outliers: the value {found.farthest_value:.6g} lies further "
        "out than the model expects",
        "variances": f"The groups have unequal variances: the residual SD of {found.widest_group} "
        f"is about {found.sd_ratio:,.1f} times that of {found.narrowest_group}",
        "skew": "The residuals are skewed in a way that the model does not expect",
        "spread": "The data lie further from the model's predictions than it expects",
    }
    general = [(found.p_values.get(check, 1), meaning) for check, meaning in meanings.items()]
    return [
        f"{meaning} (predictive p = {p_value:.1g})."
        for p_value, meaning in (*own.values(), *general)
        if p_value <= SMALLEST_P
    ]
