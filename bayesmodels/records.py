"""The plain values that the parts of the library hand to each other."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from collections.abc import Callable

type Floats = NDArray[np.float64]
type Seed = int | np.random.Generator | np.random.SeedSequence | None


@dataclass(frozen=True, slots=True)
class Evidence:
    """The log marginal likelihood of one hypothesis.

    Attributes
    ----------
    log : float
        Natural log of the marginal likelihood.
    se : float
        Its numerical error: a standard error where points are random or scrambled, and an
        estimated bound for a deterministic rule.
    method : str
        The route that ran: ``"analytic"`` or ``"smc"``.
    """

    log: float
    se: float
    method: str
    # What `log` is too large to hold. Bayes factors keep their digits when two logs cancel.
    remainder: float = field(default=0.0, repr=False, compare=False)

    @classmethod
    def relative_to(cls, baseline: float, log_ratio: float, se: float = 0.0) -> Evidence:
        """An analytic evidence, given as its log ratio to a baseline that hypotheses share."""
        log = baseline + log_ratio
        remainder = math.fsum((baseline, log_ratio, -log)) if math.isfinite(log) else 0.0
        return cls(float(log), float(se), "analytic", remainder)


@dataclass(frozen=True, slots=True)
class Bic:
    """The BIC of one hypothesis with its ingredients, or the reason why it has none."""

    value: float
    k: float = math.nan
    n: float = math.nan
    log_likelihood: float = math.nan
    reason: str = ""

    @classmethod
    def from_fit(cls, log_likelihood: float, k: float, n: float) -> Bic:
        """From the maximum of the log likelihood, k free parameters and n observations."""
        return cls(float(k * math.log(n) - 2 * log_likelihood), k, n, float(log_likelihood))

    @classmethod
    def withheld(cls, reason: str) -> Bic:
        """No value. The reason completes the sentence "BIC does not apply: ..."."""
        return cls(math.nan, reason=reason)


@dataclass(frozen=True, slots=True)
class Classical:
    """A classical test of the same data, such as ``Classical("t", 2.1, (18,), 0.05)``."""

    symbol: str
    statistic: float
    df: tuple[float, ...]
    p_value: float


# The label of a fact that stops being true when `prior_probs` is given.
MODEL_PRIOR = "Model prior"


@dataclass(frozen=True)
class Description:
    """What a reader must know of a test to interpret its numbers.

    Attributes
    ----------
    title : str
        Such as "Bayesian paired t-test".
    facts : mapping of str to str
        Labelled lines, in order: the data used and dropped, the direction, the shared priors.
    parameters : tuple of str
        The variables that answer the research question, the main one first. Empty means all.
    """

    title: str
    facts: Mapping[str, str] = field(default_factory=dict)
    parameters: tuple[str, ...] = ()


@dataclass(frozen=True)
class Densities:
    """Exact prior and posterior of the tested parameter under one hypothesis.

    The two log densities describe the continuous part alone; `quantile` is the posterior's.
    """

    parameter: str
    symbol: str
    support: tuple[float, float]
    log_prior: Callable[[Floats], Floats]
    log_posterior: Callable[[Floats], Floats]
    quantile: Callable[[Floats], Floats]
    null: float | None


@dataclass(frozen=True)
class Predictive:
    """What one hypothesis predicted for a statistic of the data, before they were seen.

    `density` holds the probability of each of the `values` if they are `discrete`.
    """

    statistic: str
    observed: float
    values: Floats
    density: Floats
    discrete: bool
