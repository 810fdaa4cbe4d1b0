"""Reasons to doubt a model's density near its posterior, each of which raises `EvidenceError`."""

import numpy as np

from bayesmodels.errors import EvidenceError
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.space import Space
from bayesmodels.smc.start import Unrecoverable


def check_representable(space: Space, points: Floats) -> None:
    """Refuse a posterior that ends only where the exponential of a coordinate overflows."""
    raw = space.to_raw(points)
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


def check_defined(space: Space, points: Floats, rng: np.random.Generator) -> None:
    """Refuse NaN a short step from the posterior. Far away, overflow is expected and harmless."""
    points = points.copy()
    points[:, : space.target.dimension] += rng.normal(0, 0.1, (len(points), space.target.dimension))
    if np.mean(~(space.unchecked_log_density(points) < np.inf)) > settings.MAX_UNDEFINED_SHARE:
        raise EvidenceError(
            "the model's log density is NaN or +inf close to the posterior; look for a log, root "
            "or power of a negative number"
        )
