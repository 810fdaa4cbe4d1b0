"""What every prior can do, restriction to part of its range included."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayesmodels import checks
from bayesmodels.errors import InputError
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.priors.parts import Part, draw_from, log_density_of
from bayesmodels.records import Floats, Seed

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable

SYMMETRY_PROBES = np.geomspace(1e-3, 1e2, 41)


def _bounds(lower: float | None, upper: float | None) -> tuple[float, float]:
    low, high = (
        end
        if value is None or (isinstance(value, float) and value == end)
        else checks.finite(name, value)
        for name, value, end in (("lower", lower, -math.inf), ("upper", upper, math.inf))
    )
    if not low < high:
        raise InputError(f"lower must be below upper, but they are {low:g} and {high:g}.")
    return low, high


@dataclass(frozen=True, repr=False)
class Prior:
    """A probability distribution for one parameter.

    Examples
    --------
    >>> positive = bm.Cauchy(0, 1).truncate(0, None)
    >>> round(bm.weigh.summarise(positive).median, 3)
    1.0
    """

    @property
    def parts(self) -> tuple[Part, ...] | None:
        """The prior as points and stretches of density; None if only PyMC can evaluate it."""
        return None

    def _known_parts(self) -> tuple[Part, ...]:
        if self.parts is None:
            raise InputError(f"{self} has no closed form here; use it inside a test.")
        return self.parts

    @property
    def support(self) -> tuple[float, float]:
        """The smallest and largest values that the prior allows."""
        lowers, uppers = zip(*(part.support for part in self._known_parts()), strict=True)
        return min(lowers), max(uppers)

    @property
    def spread(self) -> float | None:
        """The width that a robustness analysis varies, if the prior has one."""
        return None

    @property
    def is_symmetric(self) -> bool:
        """Whether the prior treats a value and its negative alike."""
        masses: dict[float, float] = defaultdict(float)
        for part in self._known_parts():
            if part.shape is None:
                masses[abs(part.support[0])] += np.sign(part.support[0]) * math.exp(part.log_weight)
        # Stretches may end anywhere, so their ends are probed as well.
        ends = np.abs([end for part in self._known_parts() for end in part.support if end])
        probes = np.append(SYMMETRY_PROBES, np.outer(ends[ends < np.inf], [1 - 1e-6, 1 + 1e-6]))
        is_even = np.allclose(self.logpdf(probes), self.logpdf(-probes))
        return is_even and all(abs(excess) < 1e-12 for excess in masses.values())

    def widened(self, factor: float) -> Prior:
        """The same prior with its `spread` multiplied."""
        return self

    @property
    def bic_obstacle(self) -> str:
        """Why BIC cannot stand for this prior, or nothing."""
        return ""

    def truncate(self, lower: float | None, upper: float | None) -> Prior:
        """The prior confined to an interval and renormalised. None is an open end."""
        return self._restricted((_bounds(lower, upper),))

    def outside(self, lower: float | None, upper: float | None) -> Prior:
        """The prior with an interval cut out, renormalised."""
        low, high = _bounds(lower, upper)
        sides = ((-math.inf, low), (high, math.inf))
        return self._restricted(tuple(side for side in sides if side[0] < side[1]))

    def _restricted(self, intervals: tuple[tuple[float, float], ...]) -> Prior:
        return Restricted(self, intervals)

    def logpdf(self, value: ArrayLike) -> Floats:
        """The log density of the prior's continuous part."""
        return log_density_of(self._known_parts(), np.asarray(value, dtype=float))

    def probability(self, lower: float | None, upper: float | None) -> float:
        """The prior's mass in a closed interval. None is an open end."""
        inside = (part.clipped(*_bounds(lower, upper)) for part in self._known_parts())
        return min(1.0, math.fsum(math.exp(part.log_mass) for part in inside if part))

    def sample(self, size: int | tuple[int, ...], random_seed: Seed = None) -> Floats:
        """Independent draws."""
        parts, rng = self._known_parts(), np.random.default_rng(random_seed)
        return draw_from([p.quantile for p in parts], [p.log_mass for p in parts], size, rng)

    def to_pymc(self, name: str) -> TensorVariable:
        """Add the parameter to the PyMC model on the context stack, and return it."""
        from bayesmodels.priors.translation import variable_from_parts

        return variable_from_parts(name, self._known_parts())

    def __repr__(self) -> str:
        values = (getattr(self, field.name) for field in fields(self))
        shown = (f"{value:.6g}" if isinstance(value, float) else repr(value) for value in values)
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, repr=False)
class Derived(Prior):
    """A prior made from one other, whose spread it shares."""

    prior: Prior

    @property
    def spread(self) -> float | None:
        return self.prior.spread

    def widened(self, factor: float) -> Prior:
        return replace(self, prior=self.prior.widened(factor))


@dataclass(frozen=True, repr=False)
class Restricted(Derived):
    """A prior confined to some intervals, as `truncate` and `outside` return it."""

    intervals: tuple[tuple[float, float], ...]

    def __post_init__(self) -> None:
        if not self.parts:
            raise InputError(f"{self} is empty: the prior has no mass there.")

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        clipped = (
            part.clipped(*interval)
            for interval in self.intervals
            for part in self.prior._known_parts()
        )
        kept = [part for part in clipped if part]
        log_mass = float(log_sum_exp(np.array([-np.inf, *(part.log_mass for part in kept)])))
        return tuple(part.reweighted(-log_mass) for part in kept)

    @property
    def support(self) -> tuple[float, float]:
        """A bound that the user gave comes back as given, without the rounding of a link."""
        bounds = [bound for interval in self.intervals for bound in interval]
        lower, upper = (
            next(
                (
                    bound
                    for bound in bounds
                    if math.isclose(bound, end, abs_tol=1e-15, rel_tol=1e-13)
                ),
                end,
            )
            for end in super().support
        )
        return lower, upper

    @property
    def bic_obstacle(self) -> str:
        return "the hypothesis is one-sided or an interval"

    def __repr__(self) -> str:
        if len(self.intervals) == 2:
            verb, ends = "outside", (self.intervals[0][1], self.intervals[1][0])
        elif self.intervals:
            verb, ends = "truncate", self.intervals[0]
        else:
            verb, ends = "outside", (-math.inf, math.inf)
        shown = ("None" if math.isinf(end) else f"{end:.10g}" for end in ends)
        return f"{self.prior}.{verb}({', '.join(shown)})"
