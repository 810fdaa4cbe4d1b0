"""What posterior draws that the proposal didn't make say of the replicates' reach."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesmodels.errors import EvidenceError
from bayesmodels.records import Floats
from bayesmodels.smc import settings


@dataclass(frozen=True)
class Validation:
    """The draws' logs of integrand over proposal, a row for each sample of them.

    `log_evidence` is a pilot run's, and `tempered` says whether the replicates temper.
    """

    log_ratios: Floats
    log_evidence: float
    tempered: bool

    @cached_property
    def weights(self) -> Floats:
        """The posterior density over the proposal's."""
        return np.exp(self.log_ratios - self.log_evidence)

    def uncovered_level(self, highest: float) -> float:
        """The log ratio above which replicates don't arrive, given the highest that they met."""
        level = self.log_evidence + np.log(settings.UNCOVERED_RATIO)
        # Tempering reaches further into the proposal's tails than its own draws do.
        return max(level, highest + 1) if self.tempered else level

    def missed_mass(self, highest: float = -np.inf) -> float:
        """The largest share of any sample that lies above that level."""
        return float(np.mean(self.log_ratios > self.uncovered_level(highest), axis=1).max())

    def check_coverage(self, highest: float = -np.inf) -> None:
        """The limit ignores the target error: far more may be missed than the draws show."""
        if (missed := self.missed_mass(highest)) > settings.MAX_MISSED_MASS:
            raise EvidenceError(
                f"the fitted density misses {missed:.1%} of the posterior, as happens with "
                "funnels, thin curved ridges and many modes"
            )

    def unseen_variance(self, particles: int, highest: float) -> float:
        """From weights so rare that the replicates' spread may say nothing of them."""
        lacking = settings.SHORTFALL_FACTOR * self.missed_mass(highest)
        if self.tempered:
            return lacking**2
        # A share p of the posterior at weight w adds p·w/n to the variance of n draws. If it's
        # out of their reach, it adds the square of what is lacking.
        rare = np.where(self.weights > settings.THIN_COVER, self.weights, 0.0)
        most = settings.SHORTFALL_FACTOR**2 * np.mean(rare > 0, axis=1, keepdims=True)
        return float(np.minimum(rare / particles, most).mean(axis=1).max())

    @cached_property
    def levels(self) -> Floats:
        """Log ratios at which tempered replicates are compared with the draws.

        Resampling evens their weights out, so those say nothing of what they failed to reach.
        """
        shares = 1 - 0.5 ** np.arange(1, 9)
        levels = np.unique(np.quantile(self.log_ratios, shares, axis=1, method="lower"))
        high = levels > self.log_evidence + np.log(settings.THIN_COVER)
        # A little lower, so that rounding can't part equal ratios, such as those of one category.
        return levels[high & self.tempered] - 1e-6

    def shortfall(self, found: Floats) -> float:
        """The share of the evidence that is lacking, if the replicates find these at `levels`."""
        shares = (self.log_ratios[..., None] > self.levels).mean(axis=1).max(axis=0)
        independent = self.log_ratios.shape[1] / settings.DRAWS_WORTH_ONE
        chance = 3 * np.sqrt((found * (1 - found) + 1 / independent) / independent)
        return float(((shares - found - chance) / np.maximum(1 - shares, 0.1)).max(initial=0))
