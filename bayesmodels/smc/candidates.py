"""The shapes that a reference can take, and the choice among them on held-out particles."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.fitting import Sample, fit_mixture, with_best_tails
from bayesmodels.smc.flow import Features, fit_flows
from bayesmodels.smc.mixture import Mixture
from bayesmodels.smc.space import Space
from bayesmodels.smc.target import Target


def best_fit(
    space: Space, sample: Sample, limit: int, previous: Mixture | None
) -> tuple[Mixture, Mixture]:
    """The best fit with up to `limit` components, and the plain mixture that was tried first."""
    train, test = sample.held_out()
    heights, log_weights = space.log_density(test.points), np.log(test.weights)

    def score(fit: Mixture) -> float:
        # Between the log score, which ignores rare large weights, and their noisy variance.
        terms = log_weights + (heights - fit.log_density(test.points)) / 2
        return float(np.nan_to_num(-2 * log_sum_exp(terms, axis=0), nan=-np.inf))

    def misfit(fit: Mixture) -> float:
        log_ratio = heights - fit.log_density(test.points)
        return float(test.weights @ (log_ratio - test.weights @ log_ratio) ** 2)

    small = space.target.dimension <= settings.MIXTURE_DIMENSION
    plain = fit_mixture(train, test, limit if small else 1, previous)
    best = with_best_tails(plain, score)
    if len(train.points) < settings.MIN_FLOW_POINTS or misfit(best) < settings.CLOSE_FIT:
        return best, plain
    best_score = score(best)
    for candidate in _behind_flows(space, train, test, limit):
        fit = with_best_tails(candidate, score)
        if (new_score := score(fit)) > best_score + settings.MIN_GAIN:
            best, best_score = fit, new_score
            if misfit(best) < settings.CLOSE_FIT:
                break
    return best, plain


def _behind_flows(space: Space, train: Sample, test: Sample, limit: int) -> Iterator[Mixture]:
    """Mixtures over the hubs, each behind a flow for the other coordinates, simplest first."""
    target, dimension = space.target, space.target.dimension
    categories = train.points[:, dimension:].astype(np.intp)
    gradients = None
    if dimension > 2 * settings.HAMILTONIAN_DIMENSION and target.smooth:
        gradients = space.with_gradient(train.points)[1]
    for hubs in _hub_choices(target):
        columns = np.r_[hubs, dimension : target.size]
        on_train, on_test = (replace(s, points=s.points[:, columns]) for s in (train, test))
        marginal = fit_mixture(on_train, on_test, limit)
        # A fit given the hubs may weigh them in any way, and it's their tails that go wrong.
        rarity = -marginal.log_density(on_train.points)
        emphasis = np.clip(rarity - train.weights @ rarity, 0, 9) * settings.TAIL_EMPHASIS
        weights = normalised(np.log(train.weights) + emphasis)
        scale = space.scale[hubs]
        rates = np.where(~space.heavy[hubs] & (scale > 0.01) & (scale < 1.5), scale, 0)
        forms: list[tuple[Floats, Floats | None]] = [(0 * rates, None)]
        if rates.any():
            forms.append((rates, None))
        if len(hubs) and dimension - len(hubs) > 2:
            forms.append((0 * rates, space.scale))
        for tried, units in forms:
            features = Features(tried, target.categories)
            for flow in fit_flows(
                train.real, categories, weights, hubs, features, gradients, units
            ):
                yield Mixture(tuple(replace(each, flow=flow) for each in marginal.components))


def _hub_choices(target: Target) -> list[NDArray[np.intp]]:
    """The smallest variables, which is what locations and scales are; of a few, all but one."""
    everything = np.arange(target.dimension)
    if target.dimension <= 4:
        return [np.delete(everything, index) for index in everything if target.size > 1]
    real = sorted((s for s in target.slots if s.kind != "category"), key=lambda slot: slot.size)
    hubs: list[int] = []
    for slot in real[:-1]:
        if len(hubs) + slot.size <= settings.MAX_HUBS:
            hubs += range(slot.first, slot.first + slot.size)
    return [np.array(sorted(hubs), dtype=np.intp)]
