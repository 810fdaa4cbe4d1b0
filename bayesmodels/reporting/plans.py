"""A design analysis, as a reader sees it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from bayesmodels.reporting import formats
from bayesmodels.reporting.sections import Column, Section
from bayesmodels.reporting.tables import spaced

if TYPE_CHECKING:
    import xarray as xr

_ROWS_SHOWN = 21


def plan_sections(design: Mapping[str, str], plan: xr.Dataset) -> list[Section]:
    is_sequential, attrs = "stopping" in plan, plan.attrs
    method = attrs["method"]
    if "simulations" in attrs:
        method = f"{attrs['simulations']:,} simulated studies, with seed {attrs['random_seed']}"
    facts = [(name.replace("_", " ").capitalize(), text) for name, text in design.items()]
    sections = [Section(pairs=[*facts, ("n counts", attrs["unit"]), ("Method", method)])]
    for truth in ("H1", "H0"):
        case = plan.sel(truth=truth)
        shown = case.isel(n=spaced(case.sizes["n"], _ROWS_SHOWN))
        columns = [Column("By n" if is_sequential else "n", [f"{n:,}" for n in shown["n"].values])]
        for outcome in ("compelling", "misleading", "inconclusive"):
            chances = list(map(formats.probability, shown[outcome].values))
            columns.append(Column(outcome.capitalize(), chances))
        if "simulations" in attrs:
            errors = shown["compelling_se"].values
            columns.insert(2, Column("Error", [formats.probability(error) for error in errors]))
        notes = [_stopping(case)] if is_sequential else []
        sections.append(Section(f"Chances of each outcome if {truth} is true", (), columns, notes))
    return [*sections, Section("Conclusion", paragraphs=[attrs["summary"]])]


def _stopping(case: xr.Dataset) -> str:
    low, middle, high = case["n_quantile"].sel(probability=[0.05, 0.5, 0.95]).values
    needed = case["n_needed"].item()
    when = "at no look" if math.isnan(needed) else f"by n = {needed:,.0f}"
    return (
        f"The final n has median {middle:,}, and lies from {low:,} to {high:,} in 90% of studies. "
        f"The chance of compelling evidence reaches {case.attrs['target']:g} {when}."
    )
