"""A plan's chances as labelled data, and in words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels.records import Floats
from bayesmodels.studies.planning.boundaries import EDGES
from bayesmodels.studies.planning.sampling import Simulation

if TYPE_CHECKING:
    import xarray as xr

TRUTHS = ("H1", "H0")
OUTCOMES = ("compelling", "misleading", "inconclusive")
_QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]


def chances(
    results: Sequence[tuple[Floats, Floats]], sizes: np.ndarray, simulation: Simulation | None
) -> xr.Dataset:
    """From each truth's chances of evidence for H1 and for H0, and their errors."""
    import xarray as xr

    shares, errors = np.stack([np.array(results[0]), np.array(results[1])[:, ::-1]], axis=2)
    rest = np.maximum(1 - shares.sum(axis=0), 0)
    rest_error = simulation.error(rest) if simulation else errors.sum(axis=0)
    variables = {}
    for name, share, error in zip(OUTCOMES, [*shares, rest], [*errors, rest_error], strict=True):
        variables[name] = ("truth", "n"), share
        variables[f"{name}_se"] = ("truth", "n"), error
    attrs: dict[str, Any] = {"method": "exact"}
    if simulation:
        attrs = {"method": "simulation", "simulations": simulation.studies}
        attrs["random_seed"] = simulation.seed
    return xr.Dataset(variables, {"truth": list(TRUTHS), "n": sizes}, attrs)


def with_boundaries(plan: xr.Dataset, edges: Floats, symbol: str) -> xr.Dataset:
    boundary = ("n", "edge"), edges, {"statistic": symbol}
    return plan.assign(boundary=boundary).assign_coords(edge=list(EDGES))


def _percent(share: float, error: float) -> str:
    if error < 5e-4:
        return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"
    return f"{share:.1%} (± {100 * error:.1f})"


def describe(plan: xr.Dataset, n: int, preposition: str = "With") -> str:
    lower, upper = plan.attrs["bounds"]
    sentences = [
        f"{preposition} {n:,} {plan.attrs['unit']}, and bounds {lower:.3g} and {upper:.3g}:"
    ]
    for truth in TRUTHS:
        case = plan.sel(truth=truth, n=n)
        compelling, misleading = (
            _percent(case[name].item(), case[f"{name}_se"].item()) for name in OUTCOMES[:2]
        )
        sentences.append(
            f"if {truth} is true, the chance of compelling evidence is {compelling} and that of "
            f"misleading evidence {misleading}{';' if truth == TRUTHS[0] else '.'}"
        )
    return " ".join(sentences)


def with_sample_size(plan: xr.Dataset, truth: str, target: float, needed: int) -> xr.Dataset:
    """The error of n is that of its chance over the curve's slope."""
    case = plan.sel(truth=truth)
    span = np.array([max(0.85 * needed - 1, case["n"].values[0]), 1.15 * needed + 1])
    slope = np.diff(np.interp(span, case["n"], case["compelling"]))[0] / np.diff(span)[0]
    error = case["compelling_se"].sel(n=needed).item() / max(slope, 1e-300)
    blur = f" (± {error:,.0f})" if error >= 0.5 else ""
    summary = (
        f"If {truth} is true, {needed:,}{blur} {plan.attrs['unit']} give compelling evidence with "
        f"a chance of at least {100 * target:g}%. {describe(plan, needed)}"
    )
    plan = plan.assign(n_needed=needed, n_needed_se=error)
    return plan.assign_attrs(target=target, target_truth=truth, summary=summary)


def with_stopping(plan: xr.Dataset, target: float, studies: float) -> xr.Dataset:
    """Adds the distribution of the final size, of that many simulated studies."""
    sizes, ended = plan["n"].values, 1 - plan["inconclusive"].values
    ended[:, -1] = 1
    stopping = np.diff(ended, prepend=0)
    mean = stopping @ sizes
    variance = (stopping * (sizes - mean[:, None]) ** 2).sum(axis=1)
    places = (ended[..., None] >= np.array(_QUANTILES) - 1e-12).argmax(axis=1)
    reached = plan["compelling"].values >= target
    plan = plan.assign(
        stopping=(("truth", "n"), stopping),
        mean_n=("truth", mean),
        mean_n_se=("truth", np.sqrt(variance / studies)),
        n_quantile=(("truth", "probability"), sizes[places]),
        n_needed=("truth", np.where(reached.any(axis=1), sizes[reached.argmax(axis=1)], np.nan)),
    ).assign_coords(probability=_QUANTILES)
    summary = (
        f"{describe(plan, sizes[-1], 'With up to')} On average the study ends at {mean[0]:,.0f} "
        f"if H1 is true, and at {mean[1]:,.0f} if H0 is."
    )
    return plan.assign_attrs(target=target, summary=summary)
