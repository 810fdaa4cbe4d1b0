"""The result of integrating one model."""

from dataclasses import dataclass, field
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from bayesmodels.errors import InputError
from bayesmodels.records import Evidence, Floats, Seed
from bayesmodels.smc.anneal import Population
from bayesmodels.smc.estimate import Plan
from bayesmodels.smc.failures import as_evidence_errors
from bayesmodels.smc.parallel import numerical_context
from bayesmodels.smc.weights import effective_size, resample


@dataclass(frozen=True)
class Run:
    """The evidence of a model, with the means to draw from its posterior.

    Attributes
    ----------
    evidence : Evidence
        The log marginal likelihood and its standard error.
    diagnostics : dict of str to float
        How the sampler fared; ``docs/smc.md`` explains each entry.
    """

    evidence: Evidence
    diagnostics: dict[str, float]
    plan: Plan | None = field(default=None, repr=False, compare=False)

    def draws(self, chains: int, draws: int, rng: Seed = None) -> dict[str, NDArray]:
        """Nearly independent posterior draws of every free variable.

        Each chain is resampled from replicates of its own, as many as its length needs, and
        then moved by Metropolis steps that part the copies.

        Returns
        -------
        dict of str to ndarray
            By name, on the scale that the model declares, with shape ``(chains, draws, ...)``.
        """
        for name, count in (("chains", chains), ("draws", draws)):
            if not isinstance(count, Integral) or count < 1:
                raise InputError(f"{name} must be a positive integer, but it is {count!r}.")
        if self.plan is None:
            return {}
        generator = np.random.default_rng(rng)
        with numerical_context(), as_evidence_errors():
            points = [_chain(self.plan, chain, chains, draws, generator) for chain in range(chains)]
            values = self.plan.path.space.natural(np.concatenate(points))
        return {name: v.reshape(chains, draws, *v.shape[1:]) for name, v in values.items()}


def _chain(plan: Plan, chain: int, chains: int, draws: int, rng: np.random.Generator) -> Floats:
    populations: list[Population] = []
    # Within a tempered replicate, particles share ancestors and count for less.
    wanted, size = 2 * draws * (1 + len(plan.stages) / 2), 0.0
    while size < wanted:
        populations.append(plan.replicate(chain + chains * len(populations)))
        size += effective_size(populations[-1].weights)
    top = max(each.log_evidence for each in populations)
    weights = np.concatenate([e.weights * np.exp(e.log_evidence - top) for e in populations])
    chosen = resample(weights, draws, rng)
    points = np.concatenate([each.points for each in populations])[chosen]
    log_ratio = np.concatenate([each.log_ratio for each in populations])[chosen]
    step = plan.stages[-1].step if plan.stages else 1.0
    copies = np.ones(draws, dtype=bool)
    copies[np.unique(chosen, return_index=True)[1]] = False
    # The number of moves depends on the chain as a whole, so no particle's own fate stops it.
    for _ in range(50):
        if copies.mean() <= 0.002:
            break
        copies &= plan.path.move(points, log_ratio, 1.0, step, rng) == 0
    return points
