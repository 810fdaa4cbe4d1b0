"""From raw values to t and r, along the last axis, in any units and with NaN for missing values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesmodels.numerics.rounding import rounding_noise
from bayesmodels.records import Floats

# Standardised x and y that differ by less than this have r = 1 to within a few roundings.
_LEAST_SCATTER = 1e-7


def root_sum_of_squares(values: Floats) -> Floats:
    """Without overflow or underflow."""
    unit = np.abs(values).max(axis=-1, initial=1e-300)
    scaled = values / unit[..., None]
    return unit * np.sqrt(np.vecdot(scaled, scaled))


@dataclass(frozen=True, eq=False)
class Moments:
    """The size, mean and spread of one or two groups. Arrays have one row a group.

    Attributes
    ----------
    origin : ndarray
        One of the values. `offsets` are the means less it, which keeps the digits of data far
        from zero.
    spreads : ndarray
        The roots of the sums of squared `deviations`.
    """

    sizes: Floats
    origin: Floats
    offsets: Floats
    spreads: Floats
    deviations: tuple[Floats, ...]

    @classmethod
    def of(cls, groups: Sequence[Floats]) -> Moments:
        origin = np.fmax.reduce(groups[0], axis=-1, initial=np.nan)
        rows, deviations = [], []
        for values in groups:
            present = ~np.isnan(values)
            size, rough = present.sum(axis=-1), np.where(present, values - origin[..., None], 0)
            offset = rough.sum(axis=-1) / np.maximum(size, 1)
            deviations.append((rough - offset[..., None]) * present)
            rows.append((size, offset, root_sum_of_squares(deviations[-1])))
        sizes, offsets, spreads = np.array(rows).swapaxes(0, 1)
        return cls(sizes, origin, offsets, spreads, tuple(deviations))

    @property
    def means(self) -> Floats:
        return self.origin + self.offsets

    @property
    def sds(self) -> Floats:
        return self.spreads / np.sqrt(np.maximum(self.sizes - 1, 1))

    @property
    def df(self) -> Floats:
        return self.sizes.sum(axis=0) - len(self.sizes)

    @property
    def are_enough(self) -> np.ndarray:
        """For a t statistic."""
        return (self.sizes.min(axis=0) > 0) & (self.df > 0)

    @property
    def pooled_spread(self) -> Floats:
        return np.hypot.reduce(self.spreads, axis=0)

    def are_constant(self, noise: Floats) -> np.ndarray:
        """Whether the values within groups differ by no more than rounding `noise`."""
        return self.pooled_spread <= noise * np.sqrt(self.sizes.sum(axis=0))

    def t(self, mu: float) -> Floats:
        """Student's statistic for the mean, or the first mean less the second, against mu."""
        offsets = self.offsets
        gap = self.origin - mu + offsets[0] if len(offsets) == 1 else offsets[0] - offsets[1] - mu
        return gap / self.pooled_spread * np.sqrt(self.df / (1 / self.sizes).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Association:
    """Fisher's z of Pearson's r between complete pairs, and what would make it meaningless."""

    fisher_z: Floats
    moments: tuple[Moments, Moments]
    is_constant: tuple[np.ndarray, np.ndarray]
    is_perfect: np.ndarray

    @classmethod
    @np.errstate(divide="ignore", invalid="ignore")
    def of(cls, x: Floats, y: Floats) -> Association:
        moments, noises = (Moments.of([x]), Moments.of([y])), (rounding_noise(x), rounding_noise(y))
        first, second = (each.deviations[0] / each.spreads[0][..., None] for each in moments)
        # The lengths of their sum and difference keep their digits as |r| nears 1.
        along, across = (np.linalg.norm(first + sign * second, axis=-1) for sign in (1, -1))
        blur = np.sqrt(moments[0].sizes[0]) * (
            noises[0] / moments[0].spreads[0] + noises[1] / moments[1].spreads[0]
        )
        is_constant = moments[0].are_constant(noises[0]), moments[1].are_constant(noises[1])
        is_perfect = np.minimum(along, across) <= np.maximum(blur, _LEAST_SCATTER)
        return cls(np.log(along / across), moments, is_constant, is_perfect)
