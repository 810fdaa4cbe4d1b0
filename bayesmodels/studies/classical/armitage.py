"""Armitage's (1957) restricted sequential design for paired preferences."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesmodels import checks
from bayesmodels.data.columns import as_numbers
from bayesmodels.errors import InputError

_MOST_PAIRS = 100_000


@dataclass(frozen=True)
class RestrictedDesign:
    """A trial that stops when one treatment's lead in preferences reaches a boundary.

    The boundaries are ±(`intercept` + `slope` × n) after n pairs, up to `max_pairs`.

    Parameters
    ----------
    rate : float
        The rate of preference to detect, above 0.5.
    alpha : float
        The two-sided level that the boundaries aim at. `rejection_rate` gives the exact one.
    power : float
        The chance of crossing the upper boundary at that rate.

    Examples
    --------
    >>> design = bm.classical.RestrictedDesign(0.85)
    >>> design.max_pairs
    30

    References
    ----------
    Armitage (1957), Restricted sequential procedures.
    """

    rate: float
    alpha: float = 0.05
    power: float = 0.95

    def __post_init__(self) -> None:
        for name in ("rate", "alpha", "power"):
            object.__setattr__(self, name, checks.inside_unit(name, getattr(self, name)))
        if self.rate <= 0.5:
            raise InputError(f"rate must be above 0.5, not {self.rate}: the design is symmetric.")
        if self.power <= self.alpha:
            raise InputError(f"power ({self.power}) must be above alpha ({self.alpha}).")

    @property
    def _log_odds(self) -> float:
        return math.log(self.rate / (1 - self.rate))

    @property
    def intercept(self) -> float:
        return 2 * math.log(self.power / (self.alpha / 2)) / self._log_odds

    @property
    def slope(self) -> float:
        return -math.log1p(-((2 * self.rate - 1) ** 2)) / self._log_odds

    def boundary(self, pairs: Any) -> Any:
        """The lead that stops the trial after a number of pairs, or an array of them."""
        return self.intercept + self.slope * np.asarray(pairs)

    def _crossings(self, rate: float) -> Iterator[tuple[float, float]]:
        """The exact chances of having crossed the upper and the lower boundary, pair by pair."""
        running, fewest, upper, lower = np.ones(1), 0, 0.0, 0.0
        for pairs in range(1, _MOST_PAIRS + 1):
            running = np.append(running * (1 - rate), 0) + np.append(0, running * rate)
            reach = float(self.boundary(pairs))
            start = max(math.floor((pairs - reach) / 2) + 1 - fewest, 0)
            end = math.ceil((pairs + reach) / 2) - fewest
            lower, upper = lower + running[:start].sum(), upper + running[end:].sum()
            running, fewest = running[start:end], fewest + start
            yield float(upper), float(lower)

    @cached_property
    def max_pairs(self) -> int:
        """The fewest pairs at which the trial has its power."""
        for pairs, (upper, lower) in enumerate(self._crossings(self.rate), start=1):
            if upper >= self.power:
                return pairs
            if lower > 1 - self.power:
                break
        raise InputError(
            f"{self} does not reach its power within {_MOST_PAIRS:,} pairs. "
            "Lower the power, or raise the rate."
        )

    def rejection_rate(self, rate: float = 0.5) -> float:
        """The exact chance of crossing either boundary at a true rate; by default the level."""
        crossings = self._crossings(checks.between("rate", rate, 0, 1))
        return sum(next(itertools.islice(crossings, self.max_pairs - 1, None)))

    def first_crossing(self, preferences: Sequence[float]) -> int | None:
        """The pair at which a series of 1s and 0s stops the trial; None if none in time does."""
        values = as_numbers(preferences, "preferences")
        checks.every("Each preference", values, (values == 0) | (values == 1), "1 or 0")
        lead = np.cumsum(2 * values[: self.max_pairs] - 1)
        crossed = np.flatnonzero(abs(lead) >= self.boundary(np.arange(1, len(lead) + 1)))
        return int(crossed[0]) + 1 if crossed.size else None
