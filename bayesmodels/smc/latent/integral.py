"""The density of the other variables, with the groups summed and integrated out.

Each group's categories are summed, and its real values averaged over a lattice about their mode.
The lattice's random shift is a hash of the other variables, so the result is a fixed function of
them whose integral is the evidence, and the sampler can treat it as any other density.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesmodels.graph.target import Target
from bayesmodels.numerics.banded import BandedFactor
from bayesmodels.numerics.lattice import LatticeRule, hashed_uniforms
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.latent.conditional import Conditional
from bayesmodels.smc.space import Flags, defined

_CHUNK_NUMBERS = 2**21


@dataclass(frozen=True)
class Guess:
    """Where Newton's method starts: a regression of the groups' values on the other variables."""

    median: Floats
    low: Floats
    high: Floats
    coefficients: Floats

    @classmethod
    def fit(cls, rest: Floats, values: Floats) -> "Guess":
        low, high = np.quantile(rest, [0.002, 0.998], axis=0)
        guess = cls(np.median(values, axis=0), low, high, np.empty(0))
        features = guess._features(rest)
        deviations = np.clip(values - guess.median, -6, 6).reshape(len(rest), -1)
        gram = features.T @ features + 0.1 * np.eye(features.shape[1])
        return replace(guess, coefficients=np.linalg.solve(gram, features.T @ deviations))

    def _features(self, rest: Floats) -> Floats:
        places = (rest - (self.low + self.high) / 2) / (self.high - self.low + 1e-300)
        return np.column_stack([np.ones(len(rest)), np.clip(np.nan_to_num(places), -0.7, 0.7)])

    def __call__(self, rest: Floats) -> Floats:
        shifts = self._features(rest) @ self.coefficients
        return self.median + shifts.reshape(len(rest), *self.median.shape)


@dataclass(frozen=True)
class Average:
    """Weighted draws, with the axes (draw and combination, row, group, ...)."""

    values: Floats
    log_weights: Floats
    common: Floats

    @property
    def log(self) -> Floats:
        return defined(log_sum_exp(self.log_weights, axis=0).sum(axis=1) + self.common)


@dataclass(frozen=True)
class GroupIntegral:
    """A `Target.density` over the columns that are not local.

    If none of those is real, a standard normal one comes first, to give the hash its bits. A
    `steady` integral uses one shift throughout: it is biased, but smooth enough to optimise.
    """

    whole: Target
    flags: Flags
    conditional: Conditional
    guess: Guess
    rule: LatticeRule
    exact: bool
    steady: bool = False

    @property
    def spare(self) -> int:
        """The number of columns that serve the hash alone."""
        return int(not (self.conditional.rest < self.whole.dimension).any())

    @property
    def cost(self) -> float:
        conditional = self.conditional
        steps = 1 if self.exact else 4 if self.steady else 1.5
        gradients = steps * (conditional.colouring.count + 1) * bool(conditional.reals.size)
        each = conditional.terms.cost + conditional.reals.size / 30
        algebra = steps * conditional.reals.size * conditional.colouring.bandwidth**2 / 4000
        by_case = self.whole.cost + (2 * gradients + self.rule.count) * each + algebra
        return len(conditional.combinations) * by_case

    def __call__(self, points: Floats, flags: Flags) -> list[Floats]:
        logs = np.concatenate([self._average(chunk).log for chunk in self.chunks(points)])
        return [np.zeros(len(points)), logs + self._of_spare(points)]

    def with_blended_gradient(self) -> Callable[..., list[Floats]] | None:
        return self._with_gradient if self.steady and self.whole.gradient else None

    def _with_gradient(self, points: Floats, flags: Flags, beta: float) -> list[Floats]:
        """The whole density's gradient has the right mean, and at opposite draws little noise."""
        assert self.whole.gradient is not None
        logs, slopes = [], []
        for chunk in self.chunks(points):
            average = self._average(chunk)
            shifts = self._uniforms(chunk)
            modes = self.modes(chunk)
            pair = self.weighed(chunk, modes, LatticeRule(2).scores(shifts[0]), LatticeRule(2))
            by_combination = log_sum_exp(
                average.log_weights.reshape(self.rule.count, -1, *average.log_weights.shape[1:]), 0
            )
            both = [
                self._chosen(chunk, Average(values, by_combination, average.common), uniforms)
                for values, uniforms in zip(
                    np.split(pair.values, 2), (shifts[1], 1 - shifts[1]), strict=True
                )
            ]
            slope = sum(self.whole.gradient(raw, self.flags, 1.0)[2] for raw in both) / 2
            logs.append(average.log)
            slopes.append(np.hstack([-chunk[:, : self.spare], slope[:, self.conditional.rest]]))
        total = np.concatenate(logs) + self._of_spare(points)
        return [np.zeros(len(points)), total, np.concatenate(slopes)]

    def completed(self, points: Floats) -> Floats:
        """Whole raw particles, each group's values drawn by their weights."""
        return np.concatenate(
            [
                self._chosen(chunk, self._average(chunk), self._uniforms(chunk)[1])
                for chunk in self.chunks(points)
            ]
        )

    def natural(self, points: Floats, flags: Flags) -> list[Floats]:
        return self.whole.natural(self.completed(points), self.flags)

    def reduced(self, raw: Floats, rng: np.random.Generator) -> Floats:
        """The part of whole particles that this is a density of."""
        spare = rng.standard_normal((len(raw), self.spare))
        return np.hstack([spare, raw[:, self.conditional.rest]])

    def through(self, points: Floats, raw: Floats, rng: np.random.Generator) -> Floats:
        """The log density, with each lattice shifted to pass through the whole particle's values.

        For a posterior particle, that is distributed as the density at a posterior point is, so
        it shows the values that the lattices would rarely reach.
        """
        logs = []
        for chunk, whole in zip(self.chunks(points), self.chunks(raw), strict=True):
            modes = self.modes(chunk)
            scores = self.own_scores(whole, modes, rng)
            logs.append(self.log_through(chunk, modes, scores, rng))
        return np.concatenate(logs) + self._of_spare(points)

    def own_scores(
        self, raw: Floats, modes: tuple[Floats, BandedFactor], rng: np.random.Generator
    ) -> Floats:
        """The standard scores of whole particles' values, under their own categories."""
        conditional, (centres, factor) = self.conditional, modes
        padding = rng.standard_normal((len(raw), *conditional.reals.shape))
        values = np.where(conditional.reals >= 0, conditional.standardised(raw), padding)
        count = len(conditional.combinations)
        scores = factor.whiten(values.repeat(count, axis=0) - centres)
        own = np.where(conditional.categories >= 0, raw[:, conditional.categories], 0)
        matches = (own[:, None] == conditional.combinations[:, None]).all(axis=-1)
        scores = scores.reshape(len(raw), count, *values.shape[1:])
        return np.where(matches[..., None], scores, 0).sum(axis=1)

    def log_through(
        self,
        points: Floats,
        modes: tuple[Floats, BandedFactor],
        scores: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        lattice = self.rule.scores(self.rule.shifts(scores, rng.random(scores.shape)))
        # Far out, a uniform can't hold a score's digits.
        lattice[0] = scores
        return self.weighed(points, modes, lattice, self.rule).log

    def modes(self, points: Floats) -> tuple[Floats, BandedFactor]:
        conditional = self.conditional
        rest, categories = conditional.cases(points[:, self.spare :])
        start = self.guess(rest)
        if not start.size:
            return start, BandedFactor(np.ones((*start.shape, 1)))
        if self.exact:
            return conditional.exact_modes(rest, categories, start)
        return conditional.modes(rest, categories, start, self.guess.median)

    def weighed(
        self, points: Floats, modes: tuple[Floats, BandedFactor], scores: Floats, rule: LatticeRule
    ) -> Average:
        """The draws with these scores, which have the axes (draw, row, group, coordinate)."""
        conditional, (centres, factor) = self.conditional, modes
        count = len(conditional.combinations)
        values = scores.repeat(count, axis=1)
        if values.size:
            values = centres + factor.solve(values, transposed=True)
        logps = conditional.log_densities(*conditional.cases(points[:, self.spare :]), values)
        proposal = rule.log_density(scores).repeat(count, axis=1) + factor.log_determinant
        log_weights = logps[..., :-1] - proposal - np.log(len(scores))
        # Values that differ by less than their rounding aren't drawn from the stated density.
        log_weights[:, (factor.bands[..., 0] * abs(centres) > 1e13).any(axis=-1)] = -np.inf
        log_weights[:, ~np.tile(conditional.possible, (len(points), 1))] = -np.inf

        def by_row(array: Floats) -> Floats:
            split = array.reshape(len(scores), len(points), count, *array.shape[2:])
            return split.swapaxes(1, 2).reshape(len(scores) * count, len(points), *array.shape[2:])

        return Average(by_row(values), by_row(log_weights), by_row(logps[..., -1]).max(axis=0))

    def chunks(self, rows: Floats) -> Iterator[Floats]:
        conditional = self.conditional
        draws = max(self.rule.count, conditional.colouring.count + 1)
        numbers = draws * (len(conditional.term_order) + conditional.reals.size)
        numbers += conditional.reals.size * conditional.colouring.bandwidth
        step = max(1, _CHUNK_NUMBERS // (numbers * len(conditional.combinations)))
        return (rows[first : first + step] for first in range(0, len(rows), step))

    def _of_spare(self, points: Floats) -> Floats:
        return LatticeRule(1).log_density(points[:, : self.spare])

    def _uniforms(self, points: Floats) -> tuple[Floats, Floats]:
        """Each group's shift, and a uniform to choose among its draws."""
        groups, order = self.conditional.reals.shape
        keys = np.zeros((len(points), 1)) if self.steady else points
        uniforms = hashed_uniforms(keys, groups * (order + 1)).reshape(len(points), groups, -1)
        return uniforms[..., :-1], uniforms[..., -1]

    def _average(self, points: Floats) -> Average:
        scores = self.rule.scores(self._uniforms(points)[0])
        return self.weighed(points, self.modes(points), scores, self.rule)

    def _chosen(self, points: Floats, average: Average, uniforms: Floats) -> Floats:
        conditional, log_weights = self.conditional, average.log_weights
        cumulative = np.exp(log_weights - log_weights.max(axis=0)).cumsum(axis=0)
        chosen = (cumulative < uniforms * cumulative[-1]).sum(axis=0)
        values = np.take_along_axis(average.values, chosen[None, ..., None], axis=0)[0]
        categories = conditional.combinations[chosen % len(conditional.combinations)]
        raw = np.empty((len(points), self.whole.size))
        raw[:, conditional.rest] = points[:, self.spare :]
        raw[:, conditional.local] = conditional.columns(values, categories)
        return raw


def tuned(
    integral: GroupIntegral, raw: Floats, rng: np.random.Generator
) -> GroupIntegral | None:
    """With the rule that serves best at these posterior particles, if any serves at all."""
    points, best, lowest = integral.reduced(raw, rng), None, np.inf
    order = integral.conditional.reals.shape[1]

    def noise(candidate: GroupIntegral, modes: tuple[Floats, BandedFactor]) -> float:
        """The variance of the log density at one point."""
        log_through = partial(candidate.log_through, points, modes, rng=rng)
        own = candidate.own_scores(raw, modes, rng)
        drawn = candidate.rule.scores(rng.random(own.shape))[0]
        return float(np.mean(np.fmin((log_through(own) - log_through(drawn)) ** 2, 100)) / 2)

    exact = replace(integral, rule=LatticeRule(1), exact=True)
    if noise(exact, exact.modes(points)) < settings.EXACT_NOISE:
        return exact
    modes = integral.modes(points)
    for doublings in range(1, settings.LATTICE_DOUBLINGS + 1) if order else ():
        scale = 0.55 + 0.12 * doublings / order**0.7 if order <= settings.LOGISTIC_GROUP else 0.0
        candidate = replace(integral, rule=LatticeRule(2**doublings, scale))
        variance = noise(candidate, modes)
        if (price := np.log(candidate.cost) + 3 * variance) < lowest and variance < settings.NOISE:
            best, lowest = candidate, price
        # Twice the draws cost at most twice as much, and roughly halve the variance.
        if variance < 0.05 or variance > 2 ** (settings.LATTICE_DOUBLINGS - doublings + 1):
            break
    return best


def is_separable(integral: GroupIntegral, raw: Floats, rng: np.random.Generator) -> bool:
    """Whether each group's density really is the same whatever values the others take."""
    conditional, mismatches = integral.conditional, []
    for chunk in integral.chunks(integral.reduced(raw, rng)):
        rule = LatticeRule(2, integral.rule.logistic_scale)
        scores = rule.scores(rng.random((len(chunk), *conditional.reals.shape)))
        average = integral.weighed(chunk, integral.modes(chunk), scores, rule)
        draws, groups = np.arange(len(average.values)), np.arange(len(conditional.reals))
        rest, options = chunk[:, integral.spare :], conditional.cases(chunk[:1])[1]
        categories = options[draws % len(options), None]
        apart = conditional.log_densities(rest, categories, average.values)[..., :-1]
        picks = rng.integers(len(draws), size=apart.shape[1:])
        picked = picks, np.arange(len(chunk))[:, None], groups
        mixed = conditional.log_densities(
            rest, options[picks % len(options), groups], average.values[picked][None]
        )
        mismatches.append(~np.isclose(mixed[0, :, :-1], apart[picked], 1e-8, 1e-6).all(axis=1))
    return bool(np.concatenate(mismatches).mean() <= settings.INSEPARABLE_SHARE)
