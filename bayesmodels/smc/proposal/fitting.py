"""Fit mixtures to weighted particles by EM, and choose among them on held-out particles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesmodels.graph.target import Target
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.particles import cholesky, covariance, effective_size
from bayesmodels.smc.proposal.flow import Features, fit_flow
from bayesmodels.smc.proposal.marginals import Marginals
from bayesmodels.smc.proposal.mixture import Component, Reshaping, StudentMixture
from bayesmodels.smc.space import Space

_FITTING_DF = 50.0


@dataclass(frozen=True)
class WeightedSample:
    """Weighted particles, with their log densities where a fit is to be judged by those.

    `categories` counts the values of each categorical coordinate.
    """

    points: Floats
    weights: Floats
    categories: NDArray[np.int64]
    logps: Floats

    @classmethod
    def of(
        cls,
        points: Floats,
        categories: NDArray[np.int64],
        weights: Floats | None = None,
        logps: Floats | None = None,
    ) -> "WeightedSample":
        weights = np.ones(len(points)) if weights is None else weights
        logps = np.full(len(points), np.nan) if logps is None else logps
        kept = weights > 1e-12 * weights.max()
        return cls(points[kept], weights[kept] / weights[kept].sum(), categories, logps[kept])

    @property
    def dimension(self) -> int:
        return self.points.shape[1] - len(self.categories)

    @property
    def real(self) -> Floats:
        return self.points[:, : self.dimension]

    def part(self, rows: slice) -> "WeightedSample":
        return self.of(self.points[rows], self.categories, self.weights[rows], self.logps[rows])

    def held_out(self) -> tuple["WeightedSample", "WeightedSample"]:
        """Three quarters to fit on, and a quarter to judge by."""
        if len(self.points) < 8:
            return self, self
        cut = len(self.points) // 4
        return self.part(slice(cut, None)), self.part(slice(cut))

    def score(self, mixture: StudentMixture) -> float:
        return float(self.weights @ mixture.log_density(self.points))


def moments(sample: WeightedSample, weights: Floats | None = None) -> Component:
    """The component with the mean, covariance and frequencies of these particles."""
    weights = sample.weights if weights is None else weights
    share = weights.sum()
    weights = weights / share
    tables = np.zeros((len(sample.categories), sample.categories.max(initial=0)))
    # Every value stays possible, at a cost that doesn't grow with the number of coordinates.
    floor = min(0.02, 0.1 / max(len(tables), 1))
    for index, count in enumerate(sample.categories):
        values = sample.points[:, sample.dimension + index].astype(np.intp)
        tables[index, :count] = (1 - floor) * np.bincount(values, weights, count) + floor / count
    factor = cholesky(covariance(sample.real, weights))
    return Component(share, weights @ sample.real, factor, _FITTING_DF, tables)


def _enough(sample: WeightedSample, weights: Floats) -> bool:
    return bool(weights.sum() > 1e-12) and effective_size(weights) > 3 * (sample.dimension + 3)


def _responsibilities(mixture: StudentMixture, sample: WeightedSample) -> tuple[Floats, float]:
    terms = mixture.log_terms(sample.points)
    total = log_sum_exp(terms, axis=0)
    return np.nan_to_num(np.exp(terms - total)) * sample.weights, float(sample.weights @ total)


def improve(mixture: StudentMixture, sample: WeightedSample, iterations: int) -> StudentMixture:
    """EM steps. A component with too few particles keeps its shape."""
    previous = -np.inf
    for _ in range(iterations):
        shares, score = _responsibilities(mixture, sample)
        if score - previous < settings.MIN_GAIN / 10:
            break
        previous = score
        components = [
            moments(sample, weights)
            if _enough(sample, weights)
            else replace(component, weight=weights.sum())
            for component, weights in zip(mixture.components, shares, strict=True)
            if weights.sum() > 1e-6
        ]
        mixture = StudentMixture.blend((1.0, components)) if components else mixture
    return mixture


def _split(mixture: StudentMixture, sample: WeightedSample, limit: int) -> StudentMixture:
    """Cut the heaviest components in two, each across the axis along which it's least normal."""
    shares, _ = _responsibilities(mixture, sample)
    room = limit - len(mixture.components)
    components = []
    for index in np.argsort(-shares.sum(axis=1)):
        component, weights = mixture.components[index], shares[index]
        side = _side(component, sample, weights) if room > 0 and _enough(sample, weights) else None
        if side is not None and all(_enough(sample, weights * half) for half in (side, ~side)):
            components += [moments(sample, weights * half) for half in (side, ~side)]
            room -= 1
        else:
            components.append(component)
    return StudentMixture.blend((1.0, components))


def _side(component: Component, sample: WeightedSample, weights: Floats) -> NDArray[np.bool_]:
    """The cut whose two halves are most unlike in spread, or most apart."""
    weights = weights / weights.sum()
    scores = component.whiten(sample.real)
    cuts = []
    if sample.dimension:
        squares = (scores**2).sum(axis=1)
        _, kurtosis_axes = np.linalg.eigh((scores.T * (weights * squares)) @ scores)
        skew_axis = (weights * squares) @ scores
        _, principal_axes = np.linalg.eigh(component.factor @ component.factor.T)
        cuts += [scores @ axis > 0 for axis in (skew_axis, *kurtosis_axes.T[[0, -1]])]
        cuts.append((sample.real - component.mean) @ principal_axes[:, -1] > 0)
    for index in np.argsort(component.tables.max(axis=1, initial=0))[:8]:
        values, table = sample.points[:, sample.dimension + index], component.tables[index]
        cuts.append(values == table.argmax())
        if np.count_nonzero(table) > 3:
            cuts.append(values < weights @ values)

    def gain(side: NDArray[np.bool_]) -> float:
        if not all(_enough(sample, weights * half) for half in (side, ~side)):
            return -np.inf
        halves = [moments(sample, weights * half) for half in (side, ~side)]
        return sum(half.weight * (np.log(half.weight) - _entropy(half)) for half in halves)

    return max(cuts, key=gain)


def _entropy(component: Component) -> float:
    tables = component.tables[component.tables > 0]
    return float(np.log(np.diag(component.factor)).sum() - tables @ np.log(tables))


def fit_mixture(
    train: WeightedSample,
    test: WeightedSample,
    limit: int,
    start: StudentMixture | None = None,
    iterations: int = 12,
) -> StudentMixture:
    """A mixture of at most `limit` components, or as many as `start` has."""
    best = StudentMixture((moments(train),))
    if start is not None:
        best = max(best, improve(start, train, iterations), key=test.score)
    score = test.score(best)
    while len(best.components) < limit and train.points.shape[1]:
        larger = improve(_split(best, train, limit), train, iterations)
        gain = test.score(larger) - score
        if not gain > settings.MIN_GAIN or len(larger.components) <= len(best.components):
            break
        best, score = larger, score + gain
    return best


def with_best_tails(
    mixture: StudentMixture, score: Callable[[StudentMixture], float]
) -> StudentMixture:
    """The same components, with the degrees of freedom that fit best, and never very light."""

    def with_df(df: float) -> StudentMixture:
        # A Student-t with a normal's covariance would be too narrow at its shoulders.
        shrink = np.sqrt((df - 1) / df)
        return StudentMixture(
            tuple(replace(each, df=df, factor=each.factor * shrink) for each in mixture.components)
        )

    first = mixture.components[0]
    lightest = 10.0 * (len(first.mean) + (len(first.flow.rest) if first.flow else 0) + 1)
    return max((with_df(df) for df in np.geomspace(4, lightest, 4)), key=score)


def best_fit(
    space: Space,
    sample: WeightedSample,
    limit: int,
    previous: StudentMixture | None,
    flows: bool = True,
) -> tuple[StudentMixture, StudentMixture]:
    """The best fit with up to `limit` components, and the plain mixture that was tried first."""
    train, test = sample.held_out()
    logps, log_weights = test.logps, np.log(test.weights)

    def score(fit: StudentMixture) -> float:
        # Between the log score, which ignores rare large weights, and their noisy variance.
        terms = log_weights + (logps - fit.log_density(test.points)) / 2
        return float(np.nan_to_num(-2 * log_sum_exp(terms, axis=0), nan=-np.inf))

    def misfit(fit: StudentMixture) -> float:
        log_ratio = logps - fit.log_density(test.points)
        return float(test.weights @ (log_ratio - test.weights @ log_ratio) ** 2)

    small = space.target.dimension <= settings.MIXTURE_DIMENSION
    plain = fit_mixture(train, test, limit if small else 1, previous)
    best = with_best_tails(plain, score)
    if (
        not flows
        or len(train.points) < settings.MIN_FLOW_POINTS
        or misfit(best) < settings.CLOSE_FIT
    ):
        return best, plain
    best_score = score(best)
    for candidate in _behind_flows(space, train, test, limit):
        fit = with_best_tails(candidate, score)
        if (new_score := score(fit)) > best_score + settings.MIN_GAIN:
            best, best_score = fit, new_score
            if misfit(best) < settings.CLOSE_FIT:
                break
    return best, plain


def _behind_flows(
    space: Space, train: WeightedSample, test: WeightedSample, limit: int
) -> Iterator[StudentMixture]:
    """Mixtures of normal scores, and then of the conditioners behind a flow for the rest."""
    target, dimension = space.target, space.target.dimension
    categories = train.points[:, dimension:].astype(np.intp)
    if 0 < dimension <= settings.MIXTURE_DIMENSION:
        marginals = Marginals.fit(train.real, train.weights)
        scores = (
            replace(
                s,
                points=np.hstack(
                    [marginals.forward(s.real, categories)[0], s.points[:, dimension:]]
                ),
            )
            for s in (train, test)
        )
        yield _behind(marginals, fit_mixture(next(scores), next(scores), limit))
    for conditioners in _conditioner_choices(target):
        columns = np.r_[conditioners, dimension : target.size]
        on_train, on_test = (replace(s, points=s.points[:, columns]) for s in (train, test))
        marginal = fit_mixture(on_train, on_test, limit)
        scale = space.scale[conditioners]
        rates = np.where(~space.heavy[conditioners] & (scale > 0.01) & (scale < 1.5), scale, 0)
        features = Features(rates, target.categories)
        yield _behind(
            fit_flow(train.real, categories, train.weights, conditioners, features), marginal
        )


def _behind(flow: Reshaping, mixture: StudentMixture) -> StudentMixture:
    return StudentMixture(tuple(replace(each, flow=flow) for each in mixture.components))


def _conditioner_choices(target: Target) -> list[NDArray[np.intp]]:
    """The smallest variables, as locations and scales are; of a few, one or the rest."""
    everything = np.arange(target.dimension)
    if target.dimension <= 4:
        alone = list(everything[:, None]) if target.dimension > 2 else []
        return alone + [np.delete(everything, index) for index in everything if target.size > 1]
    real = sorted((s for s in target.slots if s.kind != "category"), key=lambda slot: slot.size)
    conditioners: list[int] = []
    for slot in real[:-1]:
        if len(conditioners) + slot.size <= settings.MAX_CONDITIONERS:
            conditioners += range(slot.first, slot.first + slot.size)
    return [np.array(sorted(conditioners), dtype=np.intp)]
