"""The density of the other variables, with the groups summed and integrated out.

Each group's categories are summed, and its real values averaged over a lattice about their mode.
The lattice's random shift is a hash of the other variables, so the result is a fixed function of
them whose integral is the evidence, and the sampler can treat it as any other density.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayesmodels.graph.target import Target
from bayesmodels.numerics.banded import BandedFactor
from bayesmodels.numerics.lattice import LatticeRule, hashed_uniforms
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.latent.conditional import Conditional
from bayesmodels.smc.latent.proposals import GroupProposal, Guess, log_shares
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.space import Flags, defined

_CHUNK_NUMBERS = 2**20

type Modes = tuple[Floats, BandedFactor]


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
        by_case = self.whole.cost + (2 * gradients + 1.25 * self.rule.count) * each + algebra
        return len(conditional.combinations) * by_case

    def __call__(self, points: Floats, flags: Flags) -> list[Floats]:
        logs = [self.average(chunk, self.modes(chunk)).log for chunk in self.chunks(points)]
        return [np.zeros(len(points)), np.concatenate(logs)]

    def with_blended_gradient(self) -> Callable[..., list[Floats]] | None:
        return self._with_gradient if self.steady and self.whole.gradient else None

    def _with_gradient(self, points: Floats, flags: Flags, beta: float) -> list[Floats]:
        """The whole density's gradient has the right mean, and at opposite draws little noise."""
        assert self.whole.gradient is not None
        logs, slopes, count = [], [], len(self.conditional.combinations)
        for chunk in self.chunks(points):
            modes, (shifts, choices) = self.modes(chunk), self._uniforms(chunk)
            average = self.average(chunk, modes)
            weights = log_sum_exp(average.log_weights.reshape(-1, count, *choices.shape), axis=0)
            pair = self._by_row(GroupProposal(*modes, LatticeRule(2)).values(shifts[0]))
            both = [
                self._chosen(chunk, Average(values, weights, average.common), uniforms)
                for values, uniforms in zip(np.split(pair, 2), (choices, 1 - choices), strict=True)
            ]
            slope = self.whole.gradient(np.vstack(both), self.flags, 1.0)[2]
            slope = slope.reshape(2, len(chunk), -1).mean(axis=0)[:, self.conditional.rest]
            logs.append(average.log)
            slopes.append(np.hstack([-chunk[:, : self.spare], slope]))
        return [np.zeros(len(points)), np.concatenate(logs), np.concatenate(slopes)]

    def completed(self, points: Floats) -> Floats:
        """Whole raw particles, each group's values drawn by their weights."""
        wholes = [
            self._chosen(chunk, self.average(chunk, self.modes(chunk)), self._uniforms(chunk)[1])
            for chunk in self.chunks(points)
        ]
        return np.concatenate(wholes)

    def natural(self, points: Floats, flags: Flags) -> list[Floats]:
        return self.whole.natural(self.completed(points), self.flags)

    def reduced(self, raw: Floats, rng: np.random.Generator) -> Floats:
        """The part of whole particles that this is a density of."""
        spare = rng.standard_normal((len(raw), self.spare))
        return np.hstack([spare, raw[:, self.conditional.rest]])

    def through(
        self, points: Floats, raw: Floats, rng: np.random.Generator, modes: Modes | None = None
    ) -> Floats:
        """The log density, with each group's lattice shifted to pass through a whole particle.

        For a posterior particle, that is distributed as the density at a posterior point is, so
        it shows the values that the lattices would rarely reach.
        """
        if modes is None:
            pairs = zip(self.chunks(points), self.chunks(raw), strict=True)
            return np.concatenate([self.through(p, r, rng, self.modes(p)) for p, r in pairs])
        conditional, proposals = self.conditional, self.proposals(points, modes)
        count, shape = len(conditional.combinations), (len(raw), *conditional.reals.shape)
        own = np.where(
            conditional.reals >= 0, conditional.standardised(raw), rng.normal(size=shape)
        )
        own = own.repeat(count, axis=0)
        categories = np.where(conditional.categories >= 0, raw[:, conditional.categories], 0)
        is_own = (categories[:, None] == conditional.combinations[:, None]).all(axis=-1)
        shares = log_shares(proposals, own)[0]
        drawn_by = (shares + rng.gumbel(size=shares.shape)).argmax(axis=0).reshape(is_own.shape)
        values = []
        for index, proposal in enumerate(proposals):
            here = (is_own & (drawn_by == index))[..., None]
            scores = np.where(here, proposal.scores(own).reshape(*is_own.shape, -1), 0).sum(axis=1)
            shifts = proposal.rule.shifts(scores, rng.random(shape))
            values.append(proposal.values(np.where(here.any(axis=1), shifts, rng.random(shape))))
            # Far out, a uniform can't hold a score's digits.
            values[-1][0] = np.where(here.reshape(len(own), -1, 1), own, values[-1][0])
        return self._weighed(points, proposals, values).log

    def modes(self, points: Floats) -> Modes:
        conditional = self.conditional
        rest, categories = conditional.cases(points[:, self.spare :])
        start = self.guess(rest)
        if not start.size:
            return start, BandedFactor(np.ones((*start.shape, 1)))
        if self.exact:
            return conditional.exact_modes(rest, categories, start)
        return conditional.modes(rest, categories, start, self.guess.median)

    def proposals(self, points: Floats, modes: Modes) -> list[GroupProposal]:
        """A small group may have a second mode or a curved ridge, which the usual values cover."""
        about_mode = GroupProposal(*modes, self.rule)
        if not self.rule.logistic_scale:
            return [about_mode]
        usual = self.guess(self.conditional.cases(points[:, self.spare :])[0])
        factor = BandedFactor(np.broadcast_to(1 / self.guess.spread, usual.shape)[..., None])
        rule = LatticeRule(max(1, self.rule.count // 4), settings.USUAL_SCALE)
        priority = settings.USUAL_PRIORITY * np.sqrt(rule.count / len(self.conditional.reals))
        return [about_mode, GroupProposal(usual, factor, rule, priority)]

    def average(self, points: Floats, modes: Modes) -> Average:
        proposals = self.proposals(points, modes)
        shifts = self._uniforms(points)[0]
        values = [each.values(own) for each, own in zip(proposals, shifts, strict=False)]
        return self._weighed(points, proposals, values)

    def _weighed(
        self, points: Floats, proposals: list[GroupProposal], draws: list[Floats]
    ) -> Average:
        conditional, values = self.conditional, np.concatenate(draws)
        logps = conditional.log_densities(*conditional.cases(points[:, self.spare :]), values)
        counts = np.array([len(each) for each in draws])
        source = np.repeat(np.arange(len(draws)), counts), np.arange(len(values))
        shares, densities = log_shares(proposals, values)
        log_weights = logps[..., :-1] + shares[source] - densities[source]
        log_weights = defined(log_weights - np.log(counts)[source[0], None, None])
        log_weights[:, ~np.tile(conditional.possible, (len(points), 1))] = -np.inf
        spare = LatticeRule(1).log_density(points[:, : self.spare])
        common = self._by_row(logps[..., -1]).max(axis=0) + spare
        return Average(self._by_row(values), self._by_row(log_weights), common)

    def _by_row(self, array: Floats) -> Floats:
        """From the axes (draw, case, ...) to those of an `Average`."""
        count, (draws, cases, *rest) = len(self.conditional.combinations), array.shape
        split = array.reshape(draws, cases // count, count, *rest)
        return split.swapaxes(1, 2).reshape(draws * count, cases // count, *rest)

    def chunks(self, rows: Floats) -> Iterator[Floats]:
        conditional = self.conditional
        draws = max(self.rule.count, conditional.colouring.count + 1)
        numbers = draws * (len(conditional.term_order) + conditional.reals.size)
        numbers += conditional.reals.size * conditional.colouring.bandwidth
        step = max(1, _CHUNK_NUMBERS // (numbers * len(conditional.combinations)))
        return (rows[first : first + step] for first in range(0, len(rows), step))

    def _uniforms(self, points: Floats) -> tuple[list[Floats], Floats]:
        """Each group's shift for each of two proposals, and a uniform to choose among its draws."""
        groups, order = self.conditional.reals.shape
        keys = np.zeros((len(points), 1)) if self.steady else points
        uniforms = hashed_uniforms(keys, groups * (2 * order + 1)).reshape(len(points), groups, -1)
        return [uniforms[..., :order], uniforms[..., order:-1]], uniforms[..., -1]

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
    integral: GroupIntegral, raw: Floats, rng: np.random.Generator, report: Report
) -> GroupIntegral | None:
    """With the rule that serves best at these posterior particles, if any serves at all."""
    points, best, lowest = integral.reduced(raw, rng), None, np.inf
    order = integral.conditional.reals.shape[1]

    def noise(candidate: GroupIntegral, modes: Modes) -> float:
        """The variance of the log density at one point."""
        report("")
        gaps = candidate.through(points, raw, rng, modes) - candidate.average(points, modes).log
        return float(np.mean(np.fmin(gaps**2, 25)) / 2)

    exact = replace(integral, exact=True)
    if noise(exact, exact.modes(points)) < settings.EXACT_NOISE:
        return exact
    modes = integral.modes(points)
    for doublings in range(1, settings.LATTICE_DOUBLINGS + 1) if order else ():
        rule = LatticeRule(2**doublings)
        if order <= settings.LOGISTIC_GROUP:
            rule = LatticeRule.logistic(rule.count, order)
        candidate = replace(integral, rule=rule)
        variance = noise(candidate, modes)
        if (price := np.log(candidate.cost) + 2 * variance) < lowest and variance < settings.NOISE:
            best, lowest = candidate, price
        # Twice the draws cost nearly twice as much, and roughly halve the variance.
        hopeless = variance > 5 and (doublings > 3 or not rule.logistic_scale)
        if variance < 0.2 or hopeless:
            break
    return best


def is_separable(integral: GroupIntegral, raw: Floats, rng: np.random.Generator) -> bool:
    """Whether each group's density really is the same whatever values the others take."""
    conditional, mismatches = integral.conditional, []
    integral = replace(integral, rule=replace(integral.rule, count=2))
    for chunk in integral.chunks(integral.reduced(raw, rng)):
        average = integral.average(chunk, integral.modes(chunk))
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
