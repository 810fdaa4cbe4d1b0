"""Posterior predictive checks: do the data look like data that the fitted model makes?

Each observation is standardised by its own predictive centre and spread. Statistics of those
residuals are then compared with the same statistics of replicated data. All but the spread are
free of location and scale, so under a normal model their p values are close to uniform.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from bayesmodels.records import Discrepancy, Floats

CHECKS = ("outliers", "variances", "skew", "spread")
_BLOCK_VALUES = 2_000_000
_TOTAL_VALUES = 20_000_000
_FEWEST_REPLICATES, _MOST_REPLICATES = 200, 2_000
# These resolve a p of 0.005 on either side.
_ENOUGH_REPLICATES = 600
_FEWEST_DF, _DISCREPANCY_REPLICATES = 4, 800


@dataclass(frozen=True)
class PredictiveChecks:
    """The p value of each check that could run, and where the data stray most."""

    p_values: dict[str, float] = field(default_factory=dict)
    farthest_value: float = np.nan
    widest_group: str = ""
    narrowest_group: str = ""
    sd_ratio: float = np.nan


class _Statistics:
    """Statistics of rows of residuals, about their groups' means where there are groups."""

    def __init__(self, size: int, groups: np.ndarray | None) -> None:
        self.labels, codes = np.array([""]), np.zeros(size, dtype=int)
        if groups is not None and len(groups) == size:
            labels, found = np.unique(groups, return_inverse=True)
            if size - len(labels) >= _FEWEST_DF:
                self.labels, codes = labels, found
        self.order, self.counts = np.argsort(codes, kind="stable"), np.bincount(codes)
        self.starts, self.df = np.cumsum(self.counts) - self.counts, self.counts - 1

    def centred(self, residuals: Floats) -> Floats:
        """Sorted by group, with equal variance whatever the group's size. A lone value is 0."""
        rows = residuals[:, self.order]
        rows -= np.repeat(np.add.reduceat(rows, self.starts, axis=1) / self.counts, self.counts, 1)
        rows *= np.repeat(np.sqrt(self.counts / np.maximum(self.df, 1)), self.counts)
        return rows

    def variances(self, squares: Floats) -> Floats:
        """Each group's variance over the pooled one, kept off zero so that ties raise no alarm."""
        variances = np.add.reduceat(squares, self.starts, axis=1) / self.counts
        pooled = variances @ self.df / self.df.sum()
        return (self.df * variances / pooled[:, None] + 0.25) / (self.df + 0.25)

    @np.errstate(all="ignore")
    def __call__(self, residuals: Floats) -> dict[str, Floats]:
        found = {"spread": np.einsum("ij,ij->i", residuals, residuals)}
        if self.df.sum() >= _FEWEST_DF:
            centred = self.centred(residuals)
            squares = centred * centred
            total = squares.sum(axis=1)
            found["outliers"] = squares.max(axis=1) / total
            found["skew"] = np.einsum("ij,ij->i", squares, centred) / total**1.5
            if (self.df > 0).sum() > 1:
                found["variances"] = -np.log(self.variances(squares)) @ self.df  # Bartlett's
        return found


def _replicates(predictive: xr.Dataset, first: int, last: int, size: int) -> Iterator[Floats]:
    """Blocks of replicated data sets, one a row. Draws are counted through the chains in turn."""
    length, step = predictive.sizes["draw"], max(1, _BLOCK_VALUES // size)
    while first < last:
        chain, draw = divmod(first, length)
        count = min(step, length - draw, last - first)
        block = predictive.isel(chain=chain, draw=slice(draw, draw + count))
        yield np.hstack([v.values.reshape(count, -1) for v in block.values()], dtype=float)
        first += count


def predictive_checks(tree: xr.DataTree, groups: np.ndarray | None) -> PredictiveChecks:
    """Run every check that the data allow, in memory that does not grow with the draws."""
    if "posterior_predictive" not in tree.children:
        return PredictiveChecks()
    predictive = tree["posterior_predictive"].to_dataset()
    given = tree["observed_data"].to_dataset()
    data = np.hstack([given[name].values.ravel() for name in predictive], dtype=np.float64)
    size, available = len(data), predictive.sizes["chain"] * predictive.sizes["draw"]
    wanted = int(np.clip(_TOTAL_VALUES // size, _FEWEST_REPLICATES, _MOST_REPLICATES))
    wanted = min(wanted, max(_TOTAL_VALUES // (6 * size), _ENOUGH_REPLICATES))
    # Separate draws give the centre and spread, or replicates would fit them better than data do.
    split = min(wanted // 2, available // 3)
    centre, scale = _centre_and_scale(predictive, split, data)
    statistics = _Statistics(size, groups)
    residuals = ((data - centre) / scale)[None]
    observed = statistics(residuals)
    if not all(_has_shape(given[name].values) for name in predictive):
        observed = {"spread": observed["spread"]}
    blocks = _replicates(predictive, split, min(split + wanted, available), size)
    replicated = [statistics((block - centre) / scale) for block in blocks]
    p_values = {}
    for name, value in observed.items():
        reference = np.concatenate([block[name] for block in replicated])
        # Counted so that a NaN, from data without variation, raises no alarm.
        above = 1 - (reference < value).sum() / (1 + len(reference))
        below = 1 - (reference > value).sum() / (1 + len(reference))
        p_values[name] = float(min(1, 2 * min(above, below)) if name == "skew" else above)
    with np.errstate(all="ignore"):
        squares = statistics.centred(residuals) ** 2
        variances = np.where(statistics.df > 0, statistics.variances(squares)[0], np.nan)
    farthest = float(data[statistics.order[squares.argmax()]])
    if "variances" not in p_values or np.isnan(variances).all():
        return PredictiveChecks(p_values, farthest)
    widest, narrowest = np.nanargmax(variances), np.nanargmin(variances)
    ratio = float(np.sqrt(variances[widest] / variances[narrowest]))
    labels = statistics.labels
    return PredictiveChecks(p_values, farthest, str(labels[widest]), str(labels[narrowest]), ratio)


def discrepancy_p_values(
    tree: xr.DataTree, discrepancies: Mapping[str, Discrepancy]
) -> dict[str, tuple[float, str]]:
    """Each one's p value, and what it would mean if that were small."""
    if not discrepancies or "posterior_predictive" not in tree.children:
        return {}
    predictive = tree["posterior_predictive"].to_dataset()
    given = tree["observed_data"].to_dataset()
    data = np.hstack([given[name].values.ravel() for name in predictive], dtype=np.float64)
    count = min(_DISCREPANCY_REPLICATES, predictive.sizes["chain"] * predictive.sizes["draw"])
    blocks = itertools.chain(data[None, None], _replicates(predictive, 0, count, len(data)))
    parts = [
        [each.features(block).astype("f4") for each in discrepancies.values()] for block in blocks
    ]
    found = {}
    for (name, each), own in zip(discrepancies.items(), zip(*parts, strict=True), strict=True):
        # The data count among the replicates, so that all are treated alike.
        features = np.vstack(own)
        features -= features.mean(axis=0)
        variances = np.square(features, out=features).mean(axis=0)
        distances = features @ (1 / (variances + 0.1 * variances.mean() + 1e-30))
        far, near = (distances >= distances[0]).mean(), (distances <= distances[0]).mean()
        p_value = min(1, 2 * min(far, near)) if each.too_near else far
        found[name] = (
            float(p_value),
            each.too_near if each.too_near and near < far else each.too_far,
        )
    return found


def _has_shape(values: np.ndarray) -> bool:
    """Binary outcomes have no outliers or skew to check, nor has a lone summary statistic."""
    return values.ndim > 0 and not (values.dtype.kind in "biu" and np.isin(values, (0, 1)).all())


def _centre_and_scale(predictive: xr.Dataset, count: int, data: Floats) -> tuple[Floats, Floats]:
    """Each observation's predictive mean, and half the mean gap between two of its replicates."""
    shift, gaps, previous = np.zeros(len(data)), np.zeros(len(data)), np.empty((0, len(data)))
    for block in _replicates(predictive, 0, count, len(data)):
        shift += (block - data).sum(axis=0)
        gaps += abs(np.diff(np.vstack([previous, block]), axis=0)).sum(axis=0)
        previous = block[-1:]
    # A rare outcome may never have turned up.
    logs = np.log(np.where(gaps > 0, gaps, gaps[gaps > 0].min() if gaps.any() else 1.0))
    # Differences of spread that simulation noise can explain are shrunk away.
    noise = 1.5 / count
    logs -= (logs - logs.mean()) * noise / max(logs.var(), noise)
    return data + shift / count, np.exp(logs) / (2 * count)
