"""Reasons to doubt a proposal, each of which raises `EvidenceError`."""

import numpy as np

from bayesmodels.errors import EvidenceError
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.anneal import Population
from bayesmodels.smc.estimate import Tail
from bayesmodels.smc.particles import resample
from bayesmodels.smc.proposal.adaptation import Candidate
from bayesmodels.smc.start import Unrecoverable


def uncovered_level(pilot: Population) -> float:
    """The log ratio of integrand to proposal above which the replicates would never arrive."""
    level = pilot.log_evidence + np.log(settings.UNCOVERED_RATIO)
    # Tempering reaches further into the proposal's tails than its own draws do.
    return max(level, pilot.log_ratio.max() + 1) if pilot.stages else level


def missed_mass(candidate: Candidate) -> float:
    """The largest share of any sample of validation draws that lies beyond the sampler's reach."""
    level = uncovered_level(candidate.pilot) - candidate.pilot.log_evidence
    return float(np.mean(np.log(candidate.validation_weights) > level, axis=1).max())


def check_coverage(candidate: Candidate) -> None:
    """The limit ignores the target error: far more may be missed than the validation draws show."""
    if (missed := missed_mass(candidate)) > settings.MAX_MISSED_MASS:
        raise EvidenceError(
            f"the fitted density misses {missed:.1%} of the posterior, as happens with funnels, "
            "thin curved ridges and many modes"
        )


def rare_weights(candidate: Candidate) -> Floats:
    """Each validation draw's importance weight if that's large, else 0.

    The replicates may not draw such a weight, and then their spread says nothing of it.
    """
    weights = max(
        candidate.validation_weights, key=lambda row: row[row > settings.THIN_COVER].sum()
    )
    if candidate.pilot.stages:
        # Tempering meets the weights that the pilot run met about as often as it should.
        reach = np.exp(candidate.pilot.log_ratio.max() - candidate.pilot.log_evidence)
        beyond = weights > max(reach, settings.THIN_COVER)
        return np.where(beyond, weights * (len(candidate.pilot.points) / reach), 0.0)
    return np.where(weights > settings.THIN_COVER, weights, 0.0)


def tail_of(candidate: Candidate) -> Tail:
    """Where tempered replicates are to be compared with the validation draws.

    Resampling evens their weights out, so those say nothing of what they failed to reach.
    """
    weights = candidate.validation_weights
    levels = np.unique(np.quantile(weights, 1 - 0.5 ** np.arange(1, 9), axis=1, method="lower"))
    levels = levels[(levels > settings.THIN_COVER) & bool(candidate.pilot.stages)]
    shares = (weights[..., None] >= levels).mean(axis=1).max(axis=0)
    # A little lower, so that rounding can't part equal ratios, such as those of one category.
    return Tail(np.log(levels) + candidate.pilot.log_evidence - 1e-6, shares, weights.shape[1])


def check_representable(candidate: Candidate, rng: np.random.Generator) -> None:
    """Refuse a posterior that ends only where the exponential of a coordinate overflows."""
    space, pilot = candidate.path.space, candidate.pilot
    raw = space.to_raw(pilot.points[resample(pilot.weights, 2048, rng)])
    for slot in space.target.slots:
        if not slot.transformed and slot.name in space.target.prior.drawn:
            continue
        for column in range(slot.first, slot.first + slot.size):
            outermost = raw[np.argsort(abs(raw[:, column]))[-5:]]
            values = outermost[:, column]
            if abs(values).min() < 30 or (abs(values).min() > 800 and not slot.transformed):
                continue
            values += np.sign(values) * max(1, np.ptp(raw[:, column]) / 4)
            if not np.isfinite(space.log_density(space.from_raw(outermost))).any():
                raise Unrecoverable(
                    f"The posterior of {slot.name!r} runs on beyond what floating-point numbers "
                    "can hold, and the evidence may be infinite. Give it a prior that falls off."
                )


def check_defined(candidate: Candidate) -> None:
    """Refuse NaN a short step from the posterior. Far away, overflow is expected and harmless."""
    space, pilot, rng = candidate.path.space, candidate.pilot, np.random.default_rng(0)
    points = pilot.points[resample(pilot.weights, 2048 // space.target.thinning, rng)]
    points[:, : space.target.dimension] += rng.normal(0, 0.1, (len(points), space.target.dimension))
    if np.mean(~(space.unchecked_log_density(points) < np.inf)) > settings.MAX_UNDEFINED_SHARE:
        raise EvidenceError(
            "the model's log density is NaN or +inf close to the posterior; look for a log, root "
            "or power of a negative number"
        )
