"""Maps between a parameter's range and the real line, on which it is integrated."""

import math
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Link:
    """The log odds of a value's position in (lower, upper); the identity without bounds.

    `xp` is NumPy or ``pytensor.tensor``, so that both routes share one formula.
    """

    lower: float = -math.inf
    upper: float = math.inf

    def to_line(self, value: Any, xp: ModuleType = np) -> Any:
        if math.isinf(self.lower):
            return value
        value = xp.clip(value, self.lower, self.upper)
        with np.errstate(divide="ignore"):
            return xp.log(value - self.lower) - xp.log(self.upper - value)

    def to_value(self, z: Any) -> Any:
        if math.isinf(self.lower):
            return z
        return self.lower + (self.upper - self.lower) * special.expit(z)

    def log_stretch(self, value: Any, xp: ModuleType = np) -> Any:
        """``log dz/dvalue``."""
        if math.isinf(self.lower):
            return 0.0
        room = (value - self.lower) * (self.upper - value)
        return math.log(self.upper - self.lower) - xp.log(room)

    def from_line_of(self, other: "Link", z: Any) -> Any:
        """A point on another link's line, moved to this one."""
        return z if other == self else self.to_line(other.to_value(z))


@dataclass(frozen=True)
class _LogLink(Link):
    """The log of a positive value, on which a power-law tail falls exponentially."""

    lower: float = 0.0

    def to_line(self, value: Any, xp: ModuleType = np) -> Any:
        with np.errstate(divide="ignore"):
            return xp.log(xp.maximum(value, 0.0))

    def to_value(self, z: Any) -> Any:
        with np.errstate(over="ignore"):
            return np.exp(z)

    def log_stretch(self, value: Any, xp: ModuleType = np) -> Any:
        return -xp.log(value)


REAL = Link()
POSITIVE = _LogLink()
RATE = Link(0.0, 1.0)
CORRELATION = Link(-1.0, 1.0)
