"""Stage 4: reasons to doubt a reference, each of which raises `EvidenceError`."""

import numpy as np

from bayesmodels.errors import EvidenceError
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.anneal import Path, Population


def uncovered_level(rehearsal: Population) -> float:
    """The log ratio of integrand to reference above which the replicates would never arrive."""
    level = rehearsal.log_evidence + np.log(settings.UNCOVERED_RATIO)
    # Tempering reaches further into the reference's tails than its own draws do.
    return max(level, rehearsal.log_ratio.max() + 1) if rehearsal.stages else level


def missed_mass(path: Path, rehearsal: Population, explorers: Floats) -> float:
    """The share of the first stage's particles that lie where the reference doesn't reach."""
    missed = float(np.mean(path.log_ratio(explorers) > uncovered_level(rehearsal)))
    if missed > settings.MAX_MISSED_MASS:
        raise EvidenceError(
            f"the fitted density misses {missed:.1%} of the posterior, as happens with funnels, "
            "thin curved ridges and many modes"
        )
    return missed


def check_defined(rehearsal: Population) -> None:
    if rehearsal.undefined_share > settings.MAX_UNDEFINED_SHARE:
        raise EvidenceError(
            "the model's log density is NaN or +inf close to the posterior; look for a log, root "
            "or power of a negative number"
        )
