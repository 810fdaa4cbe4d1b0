"""A prior times some likelihoods, in the form that every other prior has."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from bayesmodels.analytic.curve import LikelihoodCurve
from bayesmodels.analytic.marginal import Likelihood
from bayesmodels.core.hypotheses import in_words
from bayesmodels.errors import EvidenceError
from bayesmodels.numerics import quadrature
from bayesmodels.numerics.links import Link
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.priors.base import Derived
from bayesmodels.priors.parts import Part, Shape
from bayesmodels.records import Floats

_SHALLOWEST_VALLEY = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class _Product:
    """The `Shape` of a prior's shape times the batches' likelihoods."""

    shape: Shape
    link: Link
    batches: tuple[LikelihoodCurve, ...]
    anchor: tuple[float, float]
    log_total: float = 0.0

    def log_shape(self, z: Any, xp: ModuleType = np) -> Any:
        log_likelihood = sum(batch.log_ratio(z, self.link, xp) for batch in self.batches)
        return self.shape.log_shape(z, xp) + (log_likelihood - self.log_total)

    def __repr__(self) -> str:
        return f"the posterior from {self.shape}"


def _valleys(product: _Product, edges: Floats) -> list[float]:
    """The low points between the product's peaks."""
    edges = np.unique(edges)
    grid = np.append(np.linspace(edges[:-1], edges[1:], 4, endpoint=False, axis=1), edges[-1])
    heights = np.maximum(product.log_shape(grid), -1e300)
    rims = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    deep = rims - heights > _SHALLOWEST_VALLEY + 1e-9 * abs(heights)
    basins = np.flatnonzero(np.diff(deep)).reshape(-1, 2) + 1
    return [float(grid[start + heights[start:end].argmin()]) for start, end in basins]


def _updated_parts(part: Part, batches: tuple[LikelihoodCurve, ...]) -> Iterator[Part]:
    """Not normalised. A shape has one anchor, so each peak becomes a part of its own."""
    if part.shape is None:
        z = np.array(part.lower)
        yield part.reweighted(float(sum(batch.log_ratio(z, part.link) for batch in batches)))
        return
    product = _Product(part.shape, part.link, batches, part.shape.anchor)
    # The product of many likelihoods peaks near their precision-weighted mean.
    peaks, widths = np.array([batch.anchor_on(part.link) for batch in batches]).T
    precision = (widths**-2).sum()
    anchors = [part.shape.anchor, (peaks @ widths**-2 / precision, precision**-0.5)]

    def log_f(z: Floats, _: np.ndarray) -> Floats:
        return product.log_shape(z)

    valleys = _valleys(product, quadrature.edges_around(anchors, part.lower, part.upper))
    for lower, upper in itertools.pairwise([part.lower, *valleys, part.upper]):
        integral = quadrature.integrate(log_f, quadrature.edges_around(anchors, lower, upper))
        log_total = float(integral.log[0])
        if not integral.error[0] < 1e-7 + 1e-14 * abs(log_total):
            raise EvidenceError(f"The integral of {product} did not converge.")
        low, middle, high = quadrature.InverseCdf(log_f, integral)(np.array([0.25, 0.5, 0.75]))
        shape = replace(product, anchor=(middle, (high - low) / 2), log_total=log_total)
        yield Part(shape, lower, upper, part.link, part.log_weight + log_total)


@dataclass(frozen=True, repr=False)
class Updated(Derived):
    """A posterior that no named family holds, fit to be the next test's prior."""

    likelihoods: tuple[Likelihood, ...]
    sources: tuple[str, ...]

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        batches = tuple(map(LikelihoodCurve, self.likelihoods))
        parts = [new for part in self.prior._known_parts() for new in _updated_parts(part, batches)]
        log_total = float(log_sum_exp(np.array([part.log_weight for part in parts])))
        return tuple(part.reweighted(-log_total) for part in parts if part.log_weight > -math.inf)

    @property
    def bic_obstacle(self) -> str:
        return self.prior.bic_obstacle

    def __repr__(self) -> str:
        return f"{in_words(self.prior)} updated by {' and by '.join(self.sources)}"
