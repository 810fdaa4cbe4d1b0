"""Mixtures of Student-t densities times independent categories: the sampler's proposals."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.records import Floats
from bayesmodels.smc.proposal.flow import Flow
from bayesmodels.smc.proposal.marginals import Marginals

type Indices = NDArray[np.intp]
type Reshaping = Flow | Marginals


@dataclass(frozen=True)
class Component:
    """One weighted term of a mixture.

    With a flow, `mean` and `factor` describe its conditioners, and its residuals are standard.
    `tables` has a row of probabilities for each categorical coordinate.
    """

    weight: float
    mean: Floats
    factor: Floats
    df: float
    tables: Floats
    flow: Reshaping | None = None

    @cached_property
    def inverse(self) -> Floats:
        return np.linalg.inv(self.factor)

    def whiten(self, real: Floats) -> Floats:
        """Standard scores of real coordinates that have passed through the flow."""
        conditioners = len(self.mean)
        scores = (real[:, :conditioners] - self.mean) @ self.inverse.T
        return (
            scores
            if self.flow is None
            else np.concatenate([scores, real[:, conditioners:]], axis=1)
        )

    def colour(self, scores: Floats) -> Floats:
        """The inverse of `whiten`."""
        conditioners = len(self.mean)
        return np.hstack(
            [self.mean + scores[:, :conditioners] @ self.factor.T, scores[:, conditioners:]]
        )

    def log_density(self, real: Floats, categories: Indices) -> Floats:
        scores, df, dimension = self.whiten(real), self.df, real.shape[1]
        distance = np.einsum("ij,ij->i", scores, scores)
        constant = (
            np.log(self.weight)
            + special.gammaln((df + dimension) / 2)
            - special.gammaln(df / 2)
            - dimension / 2 * np.log(df * np.pi)
            - np.log(np.diag(self.factor)).sum()
        )
        log_density = constant - (df + dimension) / 2 * np.log1p(distance / df)
        if len(self.tables):
            log_density += np.log(self.tables)[np.arange(len(self.tables)), categories].sum(axis=1)
        return log_density

    def categories(self, uniforms: Floats) -> Indices:
        chosen = np.empty(uniforms.shape, dtype=np.intp)
        for index, table in enumerate(self.tables):
            chosen[:, index] = _choose(table, uniforms[:, index])
        return chosen


def _choose(weights: Floats, uniforms: Floats) -> Indices:
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, uniforms * cumulative[-1])


@dataclass(frozen=True)
class StudentMixture:
    """A normalised density over particles."""

    components: tuple[Component, ...]

    @classmethod
    def blend(
        cls, *groups: tuple[float, "tuple[Component, ...] | list[Component]"]
    ) -> "StudentMixture":
        """Groups of components, each group with a share of the whole."""
        whole = sum(share for share, group in groups if group)
        return cls(
            tuple(
                replace(each, weight=share / whole * each.weight / sum(c.weight for c in group))
                for share, group in groups
                for each in group
            )
        )

    def _split(self, points: Floats) -> tuple[Floats, Indices]:
        dimension = points.shape[1] - len(self.components[0].tables)
        return points[:, :dimension], points[:, dimension:].astype(np.intp)

    def _views(
        self, real: Floats, categories: Indices
    ) -> dict[Reshaping | None, tuple[Floats, Any]]:
        """The real coordinates as each flow sees them, with its log Jacobian."""
        flows = {each.flow for each in self.components}
        return {flow: flow.forward(real, categories) if flow else (real, 0.0) for flow in flows}

    def _assemble(self, chosen: Indices, views: Floats, categories: Indices) -> Floats:
        """Particles, each from its view through the flow of its chosen component."""
        for flow in {each.flow for each in self.components}:
            if flow:
                rows = np.array([each.flow is flow for each in self.components])[chosen]
                conditioners, residuals = np.hsplit(views[rows], [len(flow.conditioners)])
                views[rows] = flow.backward(conditioners, residuals, categories[rows])
        return np.hstack([views, categories])

    def _log_terms(
        self, views: dict[Reshaping | None, tuple[Floats, Any]], categories: Indices
    ) -> Floats:
        terms = np.empty((len(self.components), len(categories)))
        for row, component in zip(terms, self.components, strict=True):
            view, log_jacobian = views[component.flow]
            row[:] = component.log_density(view, categories) + log_jacobian
        return np.fmax(terms, -np.inf)

    def log_terms(self, points: Floats) -> Floats:
        """Each component's weighted log density, a row for each component."""
        real, categories = self._split(points)
        return self._log_terms(self._views(real, categories), categories)

    def log_density(self, points: Floats) -> Floats:
        blocks = np.array_split(points, 1 + len(points) // 8192)
        return np.concatenate([log_sum_exp(self.log_terms(block), axis=0) for block in blocks])

    def with_gradient(self, points: Floats) -> tuple[Floats, Floats]:
        """The log density and its gradient, for components without a flow."""
        terms, real = self.log_terms(points), self._split(points)[0]
        total, slope = log_sum_exp(terms, axis=0), np.zeros(real.shape)
        for share, each in zip(np.exp(terms - total), self.components, strict=True):
            scores = each.whiten(real)
            pull = (each.df + real.shape[1]) / (each.df + np.einsum("ij,ij->i", scores, scores))
            slope -= (share * pull)[:, None] * (scores @ each.inverse)
        return total, np.where(np.isfinite(slope), slope, 0.0)

    def from_uniforms(self, uniforms: Floats) -> Floats:
        """Particles from points of the unit cube, which has two coordinates more than they do."""
        views, categories = self._split(np.zeros((len(uniforms), uniforms.shape[1] - 2)))
        dimension = views.shape[1]
        chosen = _choose(np.array([each.weight for each in self.components]), uniforms[:, 0])
        for index, component in enumerate(self.components):
            rows = chosen == index
            own, shape = uniforms[rows], component.df / 2
            stretch = np.sqrt(shape / special.gammaincinv(shape, own[:, 1:2]))
            views[rows] = component.colour(stretch * special.ndtri(own[:, 2 : 2 + dimension]))
            categories[rows] = component.categories(own[:, 2 + dimension :])
        return self._assemble(chosen, views, categories)

    def draw(self, count: int, size: int, rng: np.random.Generator) -> Floats:
        return self.from_uniforms(np.maximum(rng.random((count, size + 2)), 1e-17))

    def autoregress(self, points: Floats, steps: Floats, rng: np.random.Generator) -> Floats:
        """Proposals that are reversible under this mixture, with steps between 0 and 1.

        Given its component and the precision that makes that a Student-t, a point is normal,
        and takes an autoregressive step.
        """
        real, categories = self._split(points)
        views = self._views(real, categories)
        terms = self._log_terms(views, categories)
        chosen = np.argmax(terms + rng.gumbel(size=terms.shape), axis=0)
        moved = np.empty_like(real)
        for index in np.unique(chosen):
            component, rows = self.components[index], chosen == index
            scores, step = component.whiten(views[component.flow][0][rows]), steps[rows, None]
            rate = (component.df + (scores**2).sum(axis=1, keepdims=True)) / 2
            precision = rng.gamma((component.df + real.shape[1]) / 2, size=rate.shape) / rate
            noise = rng.standard_normal(scores.shape) / np.sqrt(precision)
            moved[rows] = component.colour(np.sqrt(1 - step**2) * scores + step * noise)
            fresh = component.categories(1 - rng.random(categories[rows].shape))
            categories[rows] = np.where(rng.random(fresh.shape) < step**2, fresh, categories[rows])
        return self._assemble(chosen, moved, categories)
