"""Mixtures of Student-t densities times independent categories: the sampler's proposals."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bayesmodels.records import Floats
from bayesmodels.smc.flow import Flow
from bayesmodels.smc.weights import log_sum


@dataclass(frozen=True)
class Component:
    """One weighted term of a mixture.

    With a flow, `mean` and `factor` describe its hubs, and its residuals are standard.
    `tables` has a row of probabilities for each categorical coordinate.
    """

    weight: float
    mean: Floats
    factor: Floats
    df: float
    tables: Floats
    flow: Flow | None = None

    @cached_property
    def inverse(self) -> Floats:
        return np.linalg.inv(self.factor)

    def whiten(self, real: Floats) -> Floats:
        """Standard scores of real coordinates that have passed through the flow."""
        hubs = len(self.mean)
        scores = (real[:, :hubs] - self.mean) @ self.inverse.T
        return scores if self.flow is None else np.concatenate([scores, real[:, hubs:]], axis=1)

    def colour(self, scores: Floats, categories: NDArray[np.intp]) -> Floats:
        """The particles that have these standard scores and categories."""
        hubs = len(self.mean)
        real = self.mean + scores[:, :hubs] @ self.factor.T
        if self.flow:
            real = self.flow.backward(real, scores[:, hubs:], categories)
        return np.hstack([real, categories])

    def log_density(self, real: Floats, categories: NDArray[np.intp]) -> Floats:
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

    def categories(self, uniforms: Floats) -> NDArray[np.intp]:
        chosen = np.empty(uniforms.shape, dtype=np.intp)
        for index, table in enumerate(self.tables):
            chosen[:, index] = _choose(table, uniforms[:, index])
        return chosen


def _choose(weights: Floats, uniforms: Floats) -> NDArray[np.intp]:
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, uniforms * cumulative[-1])


@dataclass(frozen=True)
class Mixture:
    """A normalised density over particles."""

    components: tuple[Component, ...]

    @classmethod
    def blend(cls, *groups: tuple[float, "tuple[Component, ...] | list[Component]"]) -> "Mixture":
        """Groups of components, each group with a share of the whole."""
        whole = sum(share for share, group in groups if group)
        return cls(
            tuple(
                replace(each, weight=share / whole * each.weight / sum(c.weight for c in group))
                for share, group in groups
                for each in group
            )
        )

    def _split(self, points: Floats) -> tuple[Floats, NDArray[np.intp]]:
        dimension = points.shape[1] - len(self.components[0].tables)
        return points[:, :dimension], points[:, dimension:].astype(np.intp)

    def log_terms(self, points: Floats) -> Floats:
        """Each component's weighted log density, a row for each component."""
        real, categories = self._split(points)
        flows = {id(each.flow): each.flow for each in self.components}
        views = {
            key: flow.forward(real, categories) if flow else (real, 0.0)
            for key, flow in flows.items()
        }
        terms = np.empty((len(self.components), len(points)))
        for row, component in zip(terms, self.components, strict=True):
            view, log_jacobian = views[id(component.flow)]
            row[:] = component.log_density(view, categories) + log_jacobian
        return np.fmax(terms, -np.inf)

    def log_density(self, points: Floats) -> Floats:
        return log_sum(self.log_terms(points))

    def from_uniforms(self, uniforms: Floats) -> Floats:
        """Particles from points of the unit cube, which has two coordinates more than they do."""
        points = np.empty((len(uniforms), uniforms.shape[1] - 2))
        dimension = points.shape[1] - len(self.components[0].tables)
        chosen = _choose(np.array([each.weight for each in self.components]), uniforms[:, 0])
        for index, component in enumerate(self.components):
            rows = uniforms[chosen == index]
            shape = component.df / 2
            stretch = np.sqrt(shape / special.gammaincinv(shape, rows[:, 1:2]))
            scores = stretch * special.ndtri(rows[:, 2 : 2 + dimension])
            categories = component.categories(rows[:, 2 + dimension :])
            points[chosen == index] = component.colour(scores, categories)
        return points

    def draw(self, count: int, size: int, rng: np.random.Generator) -> Floats:
        return self.from_uniforms(np.maximum(rng.random((count, size + 2)), 1e-17))

    def nudge(self, points: Floats, steps: Floats, rng: np.random.Generator) -> Floats:
        """Proposals that are reversible under this mixture, with steps between 0 and 1.

        Given its component and the precision that makes that a Student-t, a point is normal,
        and takes an autoregressive step.
        """
        terms = self.log_terms(points)
        chosen = np.argmax(terms + rng.gumbel(size=terms.shape), axis=0)
        proposals = np.empty_like(points)
        for index, component in enumerate(self.components):
            rows = chosen == index
            (real, categories), step = self._split(points[rows]), steps[rows, None]
            flow = component.flow
            scores = component.whiten(flow.forward(real, categories)[0] if flow else real)
            rate = (component.df + (scores**2).sum(axis=1, keepdims=True)) / 2
            precision = rng.gamma((component.df + real.shape[1]) / 2, size=rate.shape) / rate
            noise = rng.standard_normal(scores.shape) / np.sqrt(precision)
            fresh = component.categories(1 - rng.random(categories.shape))
            proposals[rows] = component.colour(
                np.sqrt(1 - step**2) * scores + step * noise,
                np.where(rng.random(categories.shape) < step**2, fresh, categories),
            )
        return proposals
