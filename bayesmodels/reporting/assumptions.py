"""The checks that every printed result has: when each one fails, and how it says so."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from bayesmodels.analytic import assumptions as tests
from bayesmodels.records import Floats
from bayesmodels.reporting import formats
from bayesmodels.reporting.digest import Check
from bayesmodels.reporting.phrases import fill, sentence, series
from bayesmodels.reporting.sections import worded

VARIANCES, OUTLIERS, DEPENDENCE = "unequal variances", "outliers", "dependent rows"
SPHERICITY = "non-sphericity"
_TOO_FEW = "too few values"

# A check fails only if the departure is both clear and large enough to matter.
LEVEL, _LENIENT_LEVEL = 0.01, 0.05
_SD_RATIO, _SIZE_RATIO, _CORRELATION, _EPSILON = 1.5, 1.5, 0.1, 0.9
_FEWEST = 5


def lines(checks: Sequence[Check]) -> list[tuple[str, str]]:
    """A warning for each check that failed, and one line for the others."""
    if not checks:
        return [("Checks", "none here; diagnostics() checks the fit of any model of raw data")]
    warnings = [
        ("Warning", fill("{} {}", sentence(fill("{}: {}", c.name, c.finding)), c.advice))
        for c in checks
        if c.finding
    ]
    parts = []
    if passed := [check.name for check in checks if not (check.finding or check.skipped)]:
        parts.append(f"no sign of {series(passed, 'or')}")
    for reason in dict.fromkeys(check.skipped for check in checks if check.skipped):
        parts.append(
            f"{series(c.name for c in checks if c.skipped == reason)} not checked ({reason})"
        )
    return [*warnings, *[("Checks", "; ".join(parts))] * bool(parts)]


def _p(value: float) -> str:
    return worded(f", {formats.p_value(value)}")


def variances(
    residuals: Floats, groups: np.ndarray, name_of: Callable[[int], str], advice: str, of: str = ""
) -> Check:
    """Residuals here and below are in units of about their own size."""
    sds, p_value = tests.unequal_spread(residuals, groups)
    if math.isnan(p_value):
        return Check(VARIANCES, skipped=_TOO_FEW)
    widest, narrowest, sizes = (
        np.nanargmax(sds),
        np.nanargmin(sds),
        np.bincount(groups)[~np.isnan(sds)],
    )
    # Groups of about one size bear unequal variances better.
    level = _LENIENT_LEVEL if sizes.max() >= _SIZE_RATIO * sizes.min() else LEVEL
    if not (p_value < level and sds[widest] > _SD_RATIO * sds[narrowest]):
        return Check(VARIANCES)
    groups_named = name_of(int(widest)), name_of(int(narrowest))
    if sds[narrowest] < 1e-9 * sds[widest]:
        return Check(
            VARIANCES, fill("the values varied for {} but not for {}", *groups_named), advice
        )
    ratio = f"{sds[widest] / sds[narrowest]:,.1f}"
    finding = fill(
        "the SD{} for {} was {} times that for {}{}",
        of,
        groups_named[0],
        ratio,
        groups_named[1],
        _p(p_value),
    )
    return Check(VARIANCES, finding, advice)


def variance_trend(residuals: Floats, fitted: Floats, advice: str) -> Check:
    ratio, p_value = tests.spread_trend(residuals, fitted)
    if math.isnan(p_value):
        return Check(VARIANCES, skipped=_TOO_FEW)
    if not (p_value < LEVEL and abs(math.log(ratio or 1e-9)) > math.log(_SD_RATIO) / 2):
        return Check(VARIANCES)
    change = "grew" if ratio > 1 else "shrank"
    return Check(
        VARIANCES, fill("the residuals {} with the predicted value{}", change, _p(p_value)), advice
    )


def outliers(
    sets: Sequence[tuple[Floats, np.ndarray]], advice: str, kind: str = "the value"
) -> Check:
    """Each set has residuals of one variance, and the values or the ids that they belong to."""
    if not (sets := [each for each in sets if len(each[0]) >= _FEWEST]):
        return Check(OUTLIERS, skipped=_TOO_FEW)
    found = [
        values[i]
        for residuals, values in sets
        for i in tests.outliers(residuals, LEVEL / len(sets))
    ]
    if not (
        shown := list(dict.fromkeys(f"{x:.6g}" if isinstance(x, float) else str(x) for x in found))
    ):
        return Check(OUTLIERS)
    listed = series([*shown[:3], *["others"] * (len(shown) > 3)])
    return Check(OUTLIERS, f"{kind}{'s' * (len(shown) > 1)} {listed}", advice)


def dependence(
    residuals: Floats, values: Floats, advice: str, unit: str = "rows", runs: int = 1
) -> Check:
    """Between neighbours. Values that only rise or only fall, within `runs` groups, were sorted."""
    steps = np.diff(values)
    r, p_value = tests.correlation(residuals[:-1], residuals[1:])
    if math.isnan(p_value):
        return Check(DEPENDENCE, skipped=_TOO_FEW)
    if min((steps > 0).sum(), (steps < 0).sum()) < runs <= len(values) / 3:
        return Check(DEPENDENCE, skipped="they are sorted")
    return _correlated(r, p_value, f"neighbouring {unit}", advice)


def pairing(first: Floats, second: Floats, advice: str) -> Check:
    """Between the values at the same place in two groups of one size."""
    return _correlated(
        *tests.correlation(first, second), "values at the same place in the two groups", advice
    )


def _correlated(r: float, p_value: float, what: str, advice: str) -> Check:
    if not (p_value < LEVEL and r > _CORRELATION):
        return Check(DEPENDENCE)
    return Check(DEPENDENCE, f"{what} were alike", advice)


def sphericity(strata: Sequence[tuple[str, Floats, int]], advice: str) -> Check:
    """Each stratum has its term, its subjects' residual contrasts and their degrees of freedom."""
    results = [(term, *tests.sphericity(residuals, df)) for term, residuals, df in strata]
    if all(math.isnan(p_value) for *_, p_value in results):
        return Check(SPHERICITY, skipped="too few subjects with every cell")
    failed = [
        fill("ε = {} for {}{}", formats.without_zeros(f"{epsilon:.2f}"), term, _p(p_value))
        for term, epsilon, p_value in results
        if p_value < _LENIENT_LEVEL and epsilon < _EPSILON
    ]
    return Check(SPHERICITY, series(failed, between="; "), advice) if failed else Check(SPHERICITY)
