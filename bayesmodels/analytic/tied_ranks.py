"""Spearman's likelihood where ties are heavy, as an integral over the blocks' boundaries.

The tied values of a variable form blocks. Without correlation, the blocks' largest latent values
cut the unit interval into Dirichlet shares, and every other value is uniform in its block. Given
those boundaries, the normal copula is averaged over each pair's cell exactly. That leaves an
integral whose noise does not grow with n, which is importance-sampled at a lattice of correlations.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesmodels.analytic.marginal import Likelihood, over_part
from bayesmodels.numerics import bivariate
from bayesmodels.numerics.links import Link
from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.priors.parts import Part
from bayesmodels.records import Floats

# Beyond the latent values of any sample.
_FAR = 9.0
# The lattice is at Fisher's z = 2 sinh(k / 8), for k up to this.
_LAST_NODE, _FINER = 20, 12
_NEGLIGIBLE_NATS = 14.0
_MOST_MODES, _MOST_STEPS, _TAIL_DF = 7, 8, 16
_FEWEST_DRAWS, _MOST_DRAWS, _CELLS_DRAWN, _CELLS_AT_ONCE = 128, 1024, 25_000, 100_000
# The highest few nodes get more batches of draws.
_REFINED, _BATCHES, _GOOD_ENOUGH = 4, 16, 0.01
MOST_CELLS = 4_000


class _Margin:
    """One variable's blocks, and the block of each cell of the table."""

    def __init__(self, blocks: np.ndarray, counts: np.ndarray) -> None:
        self.blocks, self.sizes = blocks, np.bincount(blocks, counts)
        # The top block needs no largest value.
        self.is_bounded = blocks < len(self.sizes) - 1
        self.is_single = (self.sizes[blocks] == 1) & self.is_bounded
        self.order = np.argsort(blocks, kind="stable")
        self.starts = np.searchsorted(blocks[self.order], np.arange(len(self.sizes)))

    @property
    def modes(self) -> Floats:
        """The smoothest ways in which the boundaries can move, as orthonormal columns."""
        scores = special.ndtri((self.sizes.cumsum() - self.sizes / 2) / self.sizes.sum())
        powers = np.vander(scores, min(len(scores), _MOST_MODES + 1), increasing=True)
        return np.linalg.qr(powers * np.sqrt(self.sizes)[:, None])[0][:, 1:]

    def boundaries(self, normal: Floats) -> tuple[Floats, Floats]:
        """From standard normal draws: the latent boundaries, and each cell's block's log share."""
        shapes = self.sizes + (np.arange(len(self.sizes)) == len(self.sizes) - 1)
        gammas, many = -special.log_ndtr(-normal), shapes > 1
        tails, is_high = special.ndtr(-np.minimum(abs(normal[:, many]), 30)), normal[:, many] > 0
        wide = np.broadcast_to(shapes[many], tails.shape)
        tails[is_high] = special.gammainccinv(wide[is_high], tails[is_high])
        tails[~is_high] = special.gammaincinv(wide[~is_high], tails[~is_high])
        gammas[:, many] = tails
        shares = np.maximum(gammas / gammas.sum(axis=1, keepdims=True), 1e-15)
        inner = special.ndtri(np.minimum(shares.cumsum(axis=1)[:, :-1], 1 - 1e-16))
        edges = np.pad(inner, ((0, 0), (1, 1)), constant_values=((0, 0), (-_FAR, _FAR)))
        return edges, np.log(shares)[:, self.blocks]

    def holders(self, logs: Floats, noise: Floats | None) -> tuple[Floats, np.ndarray]:
        """Averages over which value of each block is its largest, and draws that value's cell."""
        ordered, blocks = logs[:, self.order], self.blocks[self.order]
        top = np.maximum.reduceat(ordered, self.starts, axis=1)
        totals = top + np.log(
            np.add.reduceat(np.exp(ordered - top[:, blocks]), self.starts, axis=1)
        )
        chosen = np.zeros(logs.shape, dtype=bool)
        if noise is not None:
            best = np.maximum.reduceat((logs + noise)[:, self.order], self.starts, axis=1)
            chosen = (logs + noise == best[:, self.blocks]) & self.is_bounded
        return (totals - np.log(self.sizes))[:, :-1].sum(axis=1), chosen


class RankTable:
    """The pairs, counted by their blocks of x and of y. Only the occupied cells are kept."""

    def __init__(self, x_ranks: np.ndarray, y_ranks: np.ndarray) -> None:
        cells, self.counts = np.unique([x_ranks, y_ranks], axis=1, return_counts=True)
        self.x, self.y = (_Margin(blocks, self.counts) for blocks in cells)
        self.dimensions = len(self.x.sizes) + len(self.y.sizes)
        self._is_box = ~(self.x.is_single | self.y.is_single)
        corners = cells[:, None, self._is_box] + np.array([[0, 0, 1, 1], [0, 1, 0, 1]])[..., None]
        self._corners, which = np.unique(corners.reshape(2, -1), axis=1, return_inverse=True)
        self._corners_of = which.reshape(4, -1)

    def log_copula(self, normal: Floats, zeta: float, noise: Floats | None = None) -> Floats:
        """The log of the pairs' copula densities, averaged given each row's boundaries.

        Without Gumbel `noise`, it overlooks that one pair may be the largest in both its blocks.
        """
        step = max(_CELLS_AT_ONCE // len(self.counts), 1)
        parts = [slice(start, start + step) for start in range(0, len(normal), step)]
        return np.concatenate(
            [
                self._log_copula(normal[p], zeta, None if noise is None else noise[:, p])
                for p in parts
            ]
        )

    def _log_copula(self, normal: Floats, zeta: float, noise: Floats | None) -> Floats:
        x, y, counts, is_box = self.x, self.y, self.counts, self._is_box
        rho, spread = math.tanh(zeta), 1 / math.cosh(zeta)
        x_edges, x_share = x.boundaries(normal[:, : len(x.sizes)])
        y_edges, y_share = y.boundaries(normal[:, len(x.sizes) :])
        a = np.array([x_edges[:, x.blocks], x_edges[:, x.blocks + 1]])
        b = np.array([y_edges[:, y.blocks], y_edges[:, y.blocks + 1]])
        # The mean density at a cell's upper corner, along its two upper edges, and inside it.
        corner = (b[1] ** 2 - ((b[1] - rho * a[1]) / spread) ** 2) / 2 - math.log(spread)
        x_top = bivariate.log_interval(*((b - rho * a[1]) / spread)) - y_share
        y_top = bivariate.log_interval(*((a - rho * b[1]) / spread)) - x_share
        x_top, y_top = np.where(y.is_single, corner, x_top), np.where(x.is_single, corner, y_top)
        inside = np.where(x.is_single, x_top, y_top)
        below = bivariate.cdf(x_edges[:, self._corners[0]], y_edges[:, self._corners[1]], zeta)
        boxes = np.array([1, -1, -1, 1]) @ below[:, self._corners_of]
        logs = bivariate.log_rectangle(boxes, a[..., is_box], b[..., is_box], zeta)
        inside[:, is_box] = logs - (x_share + y_share)[:, is_box]
        noises = (None, None) if noise is None else noise
        x_total, x_chosen = x.holders(np.log(counts) + x_top - inside, noises[0])
        y_total, y_chosen = y.holders(np.log(counts) + y_top - inside, noises[1])
        with np.errstate(divide="ignore"):
            one_pair = np.logaddexp(np.log(counts - 1), corner + inside - x_top - y_top)
        shared = np.where(x_chosen & y_chosen, one_pair - np.log(counts), 0).sum(axis=1)
        return inside @ counts + x_total + y_total + shared


def _normal_fit(log_f: Callable[[Floats], Floats], size: int) -> tuple[Floats, Floats]:
    """A mode and a root of its covariance, by Newton's method with differences of one SD."""
    centre, root, axes = np.zeros(size), np.eye(size), np.eye(size)
    first, second = np.triu_indices(size, 1)
    offsets, lengths = np.vstack([axes, axes[first] + axes[second]]), 0.5 ** np.arange(6)
    for _ in range(_MOST_STEPS):
        values = log_f(centre + np.vstack([np.zeros(size), offsets, -offsets]) @ root.T)
        ahead, behind = (values[1:] - values[0]).reshape(2, -1)
        bends = -ahead - behind
        curvature = np.diag(bends[:size])
        crossed = (bends[size:] - bends[first] - bends[second]) / 2
        curvature[first, second] = curvature[second, first] = crossed
        precisions, directions = np.linalg.eigh(curvature)
        whitening = directions / np.sqrt(np.maximum(precisions, 0.25))
        step, root = (ahead - behind)[:size] / 2 @ whitening, root @ whitening
        trials = centre + np.outer(np.append(lengths, 0), root @ step)
        centre = trials[log_f(trials).argmax()]
        if step @ step < 1 and precisions.max() < 6:
            break
    return centre, root


class _Node(NamedTuple):
    """The log likelihood at one correlation, its standard error, and the boundaries' mode."""

    log: float
    error: float
    centre: Floats


class TiedRankLikelihood(Likelihood):
    """The integrand at the boundaries' mode, times a smooth remainder from the lattice."""

    size = 1

    def __init__(self, table: RankTable, link: Link) -> None:
        from scipy.linalg import block_diag

        self.table, self.link = table, link
        self._modes = block_diag(table.x.modes, table.y.modes)
        self._nodes = {0: _Node(0.0, 0.0, np.zeros(self._modes.shape[1]))}
        self._cover(0)
        for node in sorted(self._nodes, key=self._log_at)[-_REFINED:]:
            if node and self._nodes[node].error > _GOOD_ENOUGH:
                self._nodes[node] = self._sampled(node, _BATCHES)

    def _log_integrand(self, zeta: float, points: Floats) -> Floats:
        """Along the smooth modes alone."""
        return self.table.log_copula(points @ self._modes.T, zeta) - (points**2).sum(axis=1) / 2

    def _sampled(self, node: int, batches: int = 1) -> _Node:
        """By Student-t draws along the smooth modes, and normal ones across them."""
        table, modes, zeta, rng = (
            self.table,
            self._modes,
            float(_zeta(node)),
            np.random.default_rng(0),
        )
        size, cells = modes.shape[1], len(table.counts)
        count = int(np.clip(_CELLS_DRAWN // cells, _FEWEST_DRAWS, _MOST_DRAWS))
        centre, root = _normal_fit(partial(self._log_integrand, zeta), size)
        constant = math.lgamma(_TAIL_DF / 2) - math.lgamma((_TAIL_DF + size) / 2)
        constant += size / 2 * math.log(_TAIL_DF / 2) + np.linalg.slogdet(root)[1]
        logs = np.full((batches, count), constant)
        for batch in logs:
            normal = rng.normal(size=(count, table.dimensions))
            along = normal @ modes * np.sqrt(_TAIL_DF / rng.chisquare(_TAIL_DF, (count, 1)))
            points, noise = centre + along @ root.T, rng.gumbel(size=(2, count, cells))
            batch += table.log_copula(normal + (points - normal @ modes) @ modes.T, zeta, noise)
            batch += (_TAIL_DF + size) / 2 * np.log1p((along**2).sum(axis=1) / _TAIL_DF)
            batch -= (points**2).sum(axis=1) / 2
        variance = max((normalised(logs.ravel()) ** 2).sum() - 1 / logs.size, 0)
        return _Node(float(log_sum_exp(logs.ravel())) - math.log(logs.size), variance**0.5, centre)

    def _cover(self, start: int) -> None:
        """Fill the lattice from zero to a node, and both ways on while the likelihood matters."""
        for node in range(min(start, 0), max(start, 0) + 1):
            self._log_at(node)
        for sign in (-1, 1):
            node, best = start, self._log_at(start)
            while abs(node + sign) <= _LAST_NODE and self._log_at(node) > best - _NEGLIGIBLE_NATS:
                node += sign
                best = max(best, self._log_at(node))

    def _log_at(self, node: int) -> float:
        if node not in self._nodes:
            self._nodes[node] = self._sampled(node)
            vars(self).pop("_curves", None)
        return self._nodes[node].log

    @cached_property
    def _curves(self) -> tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]:
        """The log likelihood and its error, as functions of a place on the lattice."""
        from scipy.interpolate import CubicSpline, PchipInterpolator

        nodes = np.array(sorted(self._nodes))
        logs, errors, centres = map(np.array, zip(*map(self._nodes.get, nodes), strict=True))
        ends = self._places(np.array([-np.inf, np.inf]))
        fine = np.arange(_FINER * ends[0], _FINER * ends[1] + 1) / _FINER
        inner = np.clip(fine, nodes[0], nodes[-1])
        path = zip(_zeta(fine), CubicSpline(nodes, centres)(inner)[:, None], strict=True)
        heights = np.concatenate([self._log_integrand(*place) for place in path])
        remainders = logs - np.interp(nodes, fine, heights)
        # Between nodes, half the gap from a straight line counts as error.
        curved, straight = (
            PchipInterpolator(nodes, remainders)(inner),
            np.interp(inner, nodes, remainders),
        )
        errors = np.interp(inner, nodes, errors) + abs(curved - straight) / 2
        return CubicSpline(fine, heights + curved), lambda places: np.interp(places, fine, errors)

    def _places(self, z: Floats) -> Floats:
        ends = max(min(self._nodes) - 1, -_LAST_NODE), min(max(self._nodes) + 1, _LAST_NODE)
        return np.clip(8 * np.arcsinh(z / 4), *ends)

    def anchor(self) -> tuple[Floats, Floats]:
        z = 2 * _zeta(np.linspace(min(self._nodes), max(self._nodes), 2001))
        peak = z[self.log_ratio(z, z).argmax()]
        return np.array([peak]), np.array([2 / math.sqrt(self.table.counts.sum())])

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        return np.where(z == 0, 0.0, self._curves[0](self._places(z)))

    def sampling_error(self, part: Part) -> float:
        """How far the average over a part moves if the curve rises by its own error."""
        place = part.lower if part.shape is None else part.shape.anchor[0]
        z = self.link.from_line_of(part.link, np.clip(place, part.lower, part.upper))
        self._cover(int(np.clip(np.round(8 * np.arcsinh(z / 4)), -_LAST_NODE, _LAST_NODE)))
        usual, raised = over_part(_Raised(self), part)[0]
        return float(raised - usual) if math.isfinite(usual) else 0.0


class _Raised(Likelihood):
    """Two rows: a likelihood, and the same with its error added."""

    size = 2

    def __init__(self, likelihood: TiedRankLikelihood) -> None:
        self._of, self.link = likelihood, likelihood.link

    def anchor(self) -> tuple[Floats, Floats]:
        peak, width = self._of.anchor()
        return np.tile(peak, 2), np.tile(width, 2)

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        errors = self._of._curves[1](self._of._places(z)) * (z != 0)
        return self._of.log_ratio(z, rows) + rows[:, None] * errors


def _zeta(node: float | np.ndarray) -> Floats:
    return 2 * np.sinh(np.asarray(node) / 8)
