"""The quick checks of one or two samples, of pairs, and of outcomes in order."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bayesmodels.data.counts import Counts
from bayesmodels.data.factors import cell_means
from bayesmodels.data.samples import Samples
from bayesmodels.records import Floats
from bayesmodels.reporting import assumptions
from bayesmodels.reporting.digest import Check

_SUBJECT = "If rows share a subject, give subject= (--subject); if another factor, use an ANOVA."
_PAIR = "If they are the same subjects, give paired=True or subject= (--subject)."
CLUSTERS = "If rows share a subject or a site, use a GLM with a random intercept."


def scaled(values: Floats) -> Floats:
    """Centred, and of about unit size."""
    centred = values - values[0] - (values - values[0]).mean()
    return centred / (abs(centred).max() or 1.0)


def residuals(values: Floats, groups: np.ndarray) -> Floats:
    return scaled(values - cell_means(values, groups, int(groups.max()) + 1)[groups])


def dependence(samples: Samples, groups: Sequence[Floats]) -> Check:
    """Of neighbouring rows and, in two groups of one size, of the values at the same place."""
    values, sides = np.concatenate(groups), np.repeat(range(len(groups)), list(map(len, groups)))
    left = residuals(values, sides)
    if samples.outcome and samples.arrival is not None:
        order = np.argsort(np.argsort(samples.arrival, kind="stable"))
        within = assumptions.dependence(left[order], values[order], _SUBJECT, runs=2)
    else:
        unit = "pairs" if samples.paired else "values"
        within = assumptions.dependence(left, values, CLUSTERS, unit, runs=len(groups))
    if within.skipped or len(groups) < 2 or len(groups[0]) != len(groups[1]):
        return within
    across = assumptions.pairing(left[sides == 0], left[sides == 1], _PAIR)
    return within if within.finding else across


def of_counts(counts: Counts) -> list[Check]:
    """Whether the last variable tends to repeat from row to row."""
    if counts.arrival is None:
        return [Check(assumptions.DEPENDENCE, skipped="counts have no order")]
    rows, outcomes = np.divmod(counts.arrival, counts.values.shape[-1])
    if np.count_nonzero(np.diff(outcomes)) < counts.values.size <= len(outcomes) / 3:
        return [Check(assumptions.DEPENDENCE, skipped="they are sorted")]
    is_commonest = (outcomes == np.bincount(outcomes).argmax()).astype(float)
    return [assumptions.dependence(residuals(is_commonest, rows), is_commonest, CLUSTERS, runs=0)]
