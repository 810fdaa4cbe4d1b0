"""Priors made from other priors, or from the data's information."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from bayesmodels import checks
from bayesmodels.errors import InputError
from bayesmodels.numerics.links import RATE, REAL
from bayesmodels.priors.base import Derived, Prior
from bayesmodels.priors.external import PriorLike, as_prior
from bayesmodels.priors.parts import Part

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable


@dataclass(frozen=True, repr=False)
class LogOdds(Derived):
    """A prior on a rate, stated for its log odds. Bounds given to `truncate` are rates.

    Examples
    --------
    >>> test = bm.BinomialTest(9, 12, prior=bm.LogOdds(bm.Normal(0, 1)))
    >>> round(test.compare().bayes_factor("H1", "H0"), 2)
    1.68
    """

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior", as_prior(self.prior))
        bounded = any(part.link != REAL for part in self.prior.parts or ())
        if bounded or isinstance(self.prior, UnitInformation):
            raise InputError(f"LogOdds needs a prior such as Logistic(0, 1), not {self.prior}.")

    @cached_property
    def parts(self) -> tuple[Part, ...] | None:
        if self.prior.parts is None:
            return None
        return tuple(replace(part, link=RATE) for part in self.prior.parts)

    @property
    def support(self) -> tuple[float, float]:
        lower, upper = self.prior.support
        return float(RATE.to_value(lower)), float(RATE.to_value(upper))

    @property
    def bic_obstacle(self) -> str:
        return self.prior.bic_obstacle

    def _restricted(self, intervals: tuple[tuple[float, float], ...]) -> Prior:
        if self.parts is not None:
            return super()._restricted(intervals)
        moved = tuple((RATE.to_line(lower), RATE.to_line(upper)) for lower, upper in intervals)
        return LogOdds(self.prior._restricted(moved))

    def to_pymc(self, name: str) -> TensorVariable:
        from bayesmodels.priors.translation import rate_from_log_odds

        return rate_from_log_odds(name, self.prior)


@dataclass(frozen=True, repr=False, init=False)
class Mixture(Prior):
    """A weighted average of priors: ``Mixture({prior: weight})``. Weights are normalised.

    Examples
    --------
    >>> either = bm.Mixture({bm.Point(0.25): 1, bm.Point(0.75): 1})
    >>> test = bm.BinomialTest(9, 12, prior=either)
    >>> round(test.compare().bayes_factor("H1", "H0"), 2)
    2.41
    """

    components: tuple[tuple[Prior, float], ...]

    def __init__(self, components: Mapping[PriorLike, float]) -> None:
        if not isinstance(components, Mapping) or not components:
            raise InputError("Mixture needs a mapping of priors to weights, such as {prior: 0.5}.")
        weights = [checks.positive("A mixture weight", weight) for weight in components.values()]
        priors = [as_prior(prior, "A mixture component") for prior in components]
        if any(isinstance(prior, UnitInformation) for prior in priors):
            raise InputError("UnitInformation() cannot be part of a mixture.")
        shares = (weight / math.fsum(weights) for weight in weights)
        object.__setattr__(self, "components", tuple(zip(priors, shares, strict=True)))

    @cached_property
    def parts(self) -> tuple[Part, ...] | None:
        if any(prior.parts is None for prior, _ in self.components):
            return None
        return tuple(
            part.reweighted(math.log(weight))
            for prior, weight in self.components
            for part in prior._known_parts()
        )

    @property
    def support(self) -> tuple[float, float]:
        lowers, uppers = zip(*(prior.support for prior, _ in self.components), strict=True)
        return min(lowers), max(uppers)

    @property
    def spread(self) -> float | None:
        return max((prior.spread or 0.0 for prior, _ in self.components), default=0.0) or None

    def widened(self, factor: float) -> Mixture:
        return Mixture({prior.widened(factor): weight for prior, weight in self.components})

    @property
    def is_symmetric(self) -> bool:
        if self.parts is None:
            return all(prior.is_symmetric for prior, _ in self.components)
        return super().is_symmetric

    @property
    def bic_obstacle(self) -> str:
        return "the hypothesis is a mixture"

    def to_pymc(self, name: str) -> TensorVariable:
        from bayesmodels.priors.translation import one_of

        if self.parts is not None:
            return super().to_pymc(name)
        options = [prior.to_pymc(f"{name}_{i}") for i, (prior, _) in enumerate(self.components)]
        return one_of(name, options, [weight for _, weight in self.components])

    def __repr__(self) -> str:
        shown = (f"{prior}: {weight:.4g}" for prior, weight in self.components)
        return f"Mixture({{{', '.join(shown)}}})"


@dataclass(frozen=True, repr=False)
class UnitInformation(Prior):
    """The prior that BIC approximates.

    It is normal, centred on the estimate, and holds the information of one observation. A
    built-in test works it out from its data.

    Examples
    --------
    >>> test = bm.TTest.from_statistic(2.5, 30, prior=bm.UnitInformation())
    >>> round(test.compare().bayes_factor("H1", "H0"), 2)
    3.35

    References
    ----------
    Kass and Wasserman (1995), A reference Bayesian test for nested hypotheses.
    """

    @property
    def is_symmetric(self) -> bool:
        """It follows the estimate, whichever way that is signed."""
        return True

    def _known_parts(self) -> tuple[Part, ...]:
        raise InputError(
            "UnitInformation() depends on the data: give it whole, as the prior of a two-sided "
            "built-in test."
        )
