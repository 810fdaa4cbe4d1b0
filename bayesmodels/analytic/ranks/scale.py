"""Where each rank lies on the latent scale, at each of several effect sizes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesmodels.analytic.ranks.blocks import Blocks, log_mass, log_normal
from bayesmodels.errors import EvidenceError
from bayesmodels.records import Floats

_MOST_STEPS = 300
_MOST_KNOTS = 48


@dataclass(frozen=True, eq=False)
class RankScale:
    """The expected number of values below each of some latent points. Arrays have a row a δ.

    Attributes
    ----------
    cuts, cut_sds
        The most likely boundaries between the blocks, and the SD of each given its neighbours.
    reach
        How far at most each boundary strays from there.
    stretch
        How many times more ranks a boundary's uncertainty spans than it would at δ = 0.
    """

    points: Floats
    ranks: Floats
    cuts: Floats
    cut_sds: Floats
    reach: Floats
    stretch: float

    @classmethod
    def of(cls, blocks: Blocks, deltas: Floats) -> RankScale:
        cuts, cut_sds, marginal_sds = _most_likely_cuts(blocks, deltas)
        bottom, top = blocks.range(deltas)
        edges, sizes = np.column_stack([bottom, cuts, top]), blocks.sizes
        knots = np.minimum(sizes, _MOST_KNOTS)
        knots[[0, -1]] = _MOST_KNOTS
        block = np.repeat(np.arange(len(sizes)), knots)
        share = (np.arange(len(block)) + 1 - (knots.cumsum() - knots)[block]) / knots[block]
        points = edges[:, block] + share * np.diff(edges)[:, block]
        ranks = np.tile(sizes.cumsum()[block].astype(float), (len(deltas), 1))
        inner = (share < 1).nonzero()[0]
        lower, upper = edges[:, block[inner]], edges[:, block[inner] + 1]
        if blocks.zeros:
            lower = np.where(block[inner] == 0, -upper, lower)
        for mean, counts in zip(blocks.means(deltas).T[..., None], blocks.counts.T, strict=True):
            above = log_mass(points[:, inner] - mean, upper - mean)
            if blocks.zeros:
                below = log_mass(lower - mean, -points[:, inner] - mean)
                above = np.where(block[inner] == 0, np.logaddexp(above, below), above)
            ranks[:, inner] -= counts[block[inner]] * np.exp(
                above - log_mass(lower - mean, upper - mean)
            )
        points, ranks = np.column_stack([bottom, points]), np.column_stack([0 * bottom, ranks])
        # Data that contradict δ crowd together, and still shift as far as a whole.
        quartiles = [
            np.interp([blocks.n / 4, blocks.n * 3 / 4], *row)
            for row in zip(ranks, points, strict=True)
        ]
        usual = 0.83 if blocks.is_signed else 1.35
        stretch = max(1.0, usual / np.diff(quartiles).min())
        return cls(points, ranks, cuts, cut_sds, 9 * marginal_sds + 30 * cut_sds, stretch)

    def points_at(self, ranks: Floats) -> Floats:
        """A rank of 0 or less is the bottom of the range, and one above them all the top."""
        found = np.array(
            [np.interp(ranks, *row) for row in zip(self.ranks, self.points, strict=True)]
        )
        return np.where(ranks <= 0, self.points[:, :1], found)


def _most_likely_cuts(blocks: Blocks, deltas: Floats) -> tuple[Floats, Floats, Floats]:
    """With their conditional and marginal SDs, by Newton's method on an ordinal probit model."""
    from scipy.linalg import cho_solve_banded, cholesky_banded

    shares = blocks.sizes.cumsum()[:-1] / blocks.n
    start = special.ndtri((1 + shares) / 2 if blocks.is_signed else shares)
    cuts = np.tile(start, (len(deltas), 1))
    bottom, top = (end[:, None] for end in blocks.range(deltas))
    for _ in range(_MOST_STEPS):
        edges = np.hstack([bottom, cuts, top])
        slope, bend, coupling = _derivatives(blocks, deltas, edges)
        beside = np.pad(coupling, ((0, 0), (1, 0))).ravel()
        factor = cholesky_banded([beside, bend.ravel()])
        step = cho_solve_banded((factor, False), slope.ravel()).reshape(cuts.shape)
        if ((step * slope).sum(axis=1) < 0.02).all():
            backwards = cholesky_banded([np.roll(beside, -1)[::-1], bend.ravel()[::-1]])
            precisions = (factor[1] ** 2 + backwards[1, ::-1] ** 2).reshape(cuts.shape) - bend
            return cuts, bend**-0.5, np.maximum(precisions, 1e-3) ** -0.5
        shrinkage = -np.diff(step, prepend=0, append=0) / np.diff(edges)
        excess = np.maximum(shrinkage.max(axis=1) / 0.7, abs(step).max(axis=1) / 3)
        cuts = cuts + step / np.maximum(excess, 1)[:, None]
    raise EvidenceError("The likelihood of these ranks cannot be found at such a large effect.")


def _derivatives(blocks: Blocks, deltas: Floats, edges: Floats) -> tuple[Floats, Floats, Floats]:
    """The gradient in the cuts, and the diagonal and off-diagonal of minus the Hessian."""
    scores = edges - blocks.means(deltas).T[..., None]
    lower, upper, counts = scores[..., :-1].copy(), scores[..., 1:], blocks.counts.T[:, None]
    if blocks.zeros:
        lower[..., 0] -= edges[:, 1]
    mass = log_mass(lower, upper)
    at_lower, at_upper = np.exp(log_normal(lower) - mass), np.exp(log_normal(upper) - mass)
    lower_bend, upper_bend = at_lower * (at_lower - lower), at_upper * (at_upper + upper)
    coupling = -at_lower * at_upper
    if blocks.zeros:
        # The zeros' interval is (-t, t), so the first cut moves both of its ends.
        upper_bend[..., 0] += lower_bend[..., 0] - 2 * coupling[..., 0]
        at_upper[..., 0] += at_lower[..., 0]
    at_lower, at_upper, lower_bend, upper_bend, coupling = (
        (counts * each).sum(axis=0)
        for each in (at_lower, at_upper, lower_bend, upper_bend, coupling)
    )
    slope, bend = at_upper[:, :-1] - at_lower[:, 1:], upper_bend[:, :-1] + lower_bend[:, 1:]
    # In the gap between separated groups the likelihood is flat.
    return slope, bend * (1 + 1e-12) + 1e-3, coupling[:, 1:-1]
