"""A change of each coordinate by itself that makes its distribution about normal.

The logs of scales are skewed, and no mixture of a few symmetric components fits many of them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bayesmodels.records import Floats

_FITTED = np.linspace(-2.6, 2.6, 14)
_SCORES = np.linspace(-4, 4, 33)


@dataclass(frozen=True, eq=False)
class Marginals:
    """Piecewise linear maps, from a row of `knots` for each coordinate to normal scores.

    It serves as a `Flow` in which every coordinate is a conditioner.
    """

    knots: Floats

    @classmethod
    def fit(cls, real: Floats, weights: Floats) -> "Marginals":
        """The log of each quantile function's slope is taken to be quadratic in the score."""
        levels = special.ndtr([*_FITTED, 0])
        *quantiles, median = np.quantile(real, levels, 0, weights=weights, method="inverted_cdf")
        slopes = np.maximum(np.diff(quantiles, axis=0) / np.diff(_FITTED)[:, None], 1e-6)
        fitted, wanted = ((each[1:] + each[:-1]) / 2 for each in (_FITTED, _SCORES))
        curve = np.polyfit(fitted, np.log(slopes), 2, w=np.exp(-(fitted**2) / 4))
        smooth = np.exp(np.vander(np.clip(wanted, -3, 3), 3) @ curve)
        knots = np.vstack([0 * median, (smooth * np.diff(_SCORES)[:, None]).cumsum(axis=0)])
        return cls((knots - knots[len(knots) // 2] + median).T)

    @property
    def conditioners(self) -> NDArray[np.intp]:
        return np.arange(len(self.knots))

    @property
    def rest(self) -> NDArray[np.intp]:
        return self.conditioners[:0]

    def forward(self, real: Floats, categories: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """The scores, and the log Jacobian of the map to them."""
        mapped = [_mapped(x, knots, _SCORES) for x, knots in zip(real.T, self.knots, strict=True)]
        scores, slopes = np.moveaxis(np.array(mapped), 0, -1)
        return scores, np.log(slopes).sum(axis=1)

    def backward(self, scores: Floats, residuals: Floats, categories: NDArray[np.intp]) -> Floats:
        pairs = zip(scores.T, self.knots, strict=True)
        return np.column_stack([_mapped(x, _SCORES, knots)[0] for x, knots in pairs])


def _mapped(values: Floats, starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """With the slopes. The outermost pieces go on for ever."""
    piece = np.searchsorted(starts[1:-1], values)
    slopes = (np.diff(ends) / np.diff(starts))[piece]
    return ends[piece] + slopes * (values - starts[piece]), slopes
