"""Quick tests of a normal model's assumptions, from its residuals. Each gives a size and a p."""

import math

import numpy as np
from scipy import special

from bayesmodels.records import Floats

# In larger samples the groups' means serve as their centres, which saves sorting.
_MOST_FOR_MEDIANS = 20_000
_MOST_OUTLIERS = 10


def unequal_spread(residuals: Floats, groups: np.ndarray) -> tuple[Floats, float]:
    """Each group's SD, NaN for one of under three values; and Brown and Forsythe's (1974) p."""
    sizes = np.bincount(groups)
    counted, safe = sizes >= 3, np.maximum(sizes, 2)
    centres = np.bincount(groups, residuals) / np.maximum(sizes, 1)
    sds = np.sqrt(np.bincount(groups, (residuals - centres[groups]) ** 2) / (safe - 1))
    if counted.sum() < 2:
        return sds * np.nan, math.nan
    if len(groups) <= _MOST_FOR_MEDIANS:
        ordered, starts = residuals[np.lexsort((residuals, groups))], sizes.cumsum() - sizes
        centres = (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2
    gaps, groups = abs(residuals - centres[groups])[counted[groups]], groups[counted[groups]]
    means = np.bincount(groups, gaps, len(sizes)) / safe
    between, within = (
        ((means[groups] - gaps.mean()) ** 2).sum(),
        ((gaps - means[groups]) ** 2).sum(),
    )
    df = counted.sum() - 1, len(gaps) - counted.sum()
    f = between / df[0] / max(within / df[1], 1e-24)
    return np.where(counted, sds, np.nan), float(special.fdtrc(*df, f))


def spread_trend(residuals: Floats, fitted: Floats) -> tuple[float, float]:
    """The residuals' SD in the upper half of the fit over the lower; and Koenker's (1981) p."""
    squares, upper = residuals**2, fitted > np.median(fitted)
    if len(fitted) < 10 or not (upper.any() and np.ptp(squares) > 1e-12 and squares[~upper].any()):
        return math.nan, math.nan
    p_value = special.chdtrc(1, len(fitted) * np.corrcoef(squares, fitted)[0, 1] ** 2)
    return math.sqrt(squares[upper].mean() / squares[~upper].mean()), float(p_value)


def outliers(residuals: Floats, level: float) -> list[int]:
    """The positions of those that Rosner's (1983) test finds, the farthest first."""
    n, most = len(residuals), min(_MOST_OUTLIERS, 1 + len(residuals) // 12)
    deviations = residuals - np.median(residuals)
    suspects = np.argpartition(-abs(deviations), most - 1)[:most]
    suspects = suspects[np.argsort(-abs(deviations[suspects]))]
    # The sums of what is left as the suspects are removed one by one.
    rest, values = np.delete(deviations, suspects), deviations[suspects]
    sums = rest.sum() + values[::-1].cumsum()[::-1]
    squares = rest @ rest + (values**2)[::-1].cumsum()[::-1]
    left = n - np.arange(most)
    sds = np.sqrt(np.maximum(squares - sums**2 / left, 0) / (left - 1))
    t = special.stdtrit(left - 2, level / (2 * left))
    bounds = (left - 1) * abs(t) / np.sqrt((left - 2 + t**2) * left)
    found = (abs(values - sums / left) > bounds * sds + 1e-9).nonzero()[0]
    return suspects[: found[-1] + 1].tolist() if len(found) else []


def correlation(first: Floats, second: Floats) -> tuple[float, float]:
    """Of two sets of residuals, with the one-sided p of so high a value."""
    scale = math.sqrt(float(first @ first) * float(second @ second))
    if len(first) < 5 or scale < 1e-20:
        return math.nan, math.nan
    r, df = float(first @ second) / scale, len(first) - 1
    return r, float(special.stdtr(df, -r * math.sqrt(df / max(1 - r * r, 1e-16))))


def sphericity(residuals: Floats, df: int) -> tuple[float, float]:
    """Greenhouse and Geisser's ε of orthonormal contrasts, one a column; and Mauchly's p."""
    width, roots = residuals.shape[1], np.linalg.svdvals(residuals) ** 2
    if df < width or not roots.any():
        return math.nan, math.nan
    log_w = np.log(np.maximum(roots / roots.mean(), 1e-300)).sum()
    statistic = -(df - (2 * width**2 + width + 2) / (6 * width)) * log_w
    p_value = special.chdtrc(width * (width + 1) / 2 - 1, max(statistic, 0))
    return float(roots.sum() ** 2 / (width * roots @ roots)), float(p_value)
