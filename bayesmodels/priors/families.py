"""The named families of priors."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks
from bayesmodels.errors import InputError
from bayesmodels.numerics.links import CORRELATION, POSITIVE, RATE
from bayesmodels.numerics.special import (
    LOG_2PI,
    log_beta_kernel,
    log_rate_ratio,
    stirling_remainder,
    t_log_pdf,
)
from bayesmodels.priors.base import Prior
from bayesmodels.priors.parts import Part

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable


def _validate(prior: Prior, **rules: Any) -> None:
    for name, rule in rules.items():
        value = rule(f"{type(prior).__name__}'s {name}", getattr(prior, name))
        object.__setattr__(prior, name, value)


def _size(name: str, value: object) -> float:
    return checks.between(name, checks.positive(name, value), 1e-100, 1e100)


def _position(name: str, value: object) -> float:
    return checks.between(name, value, -1e15, 1e15)


def _pymc() -> Any:
    import pymc

    return pymc


@dataclass(frozen=True, repr=False)
class Point(Prior):
    """All mass on one value.

    Examples
    --------
    >>> test = bm.BinomialTest(9, 12, prior=bm.Point(0.75))
    >>> round(test.compare().bayes_factor("H1", "H0"), 2)
    4.81
    """

    value: float

    def __post_init__(self) -> None:
        _validate(self, value=checks.finite)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return (Part(None, self.value, self.value),)

    def __repr__(self) -> str:
        return f"Point({self.value:.10g})"


@dataclass(frozen=True, repr=False)
class Beta(Prior):
    """The beta distribution on (0, 1). Its `spread` is 2 / (a + b).

    Examples
    --------
    >>> test = bm.BinomialTest(9, 12, prior=bm.Beta(2, 2))
    >>> round(test.compare().bayes_factor("H1", "H0"), 2)
    1.64
    """

    a: float
    b: float

    def __post_init__(self) -> None:
        _validate(self, a=_size, b=_size)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return (Part(self, link=RATE),)

    @property
    def anchor(self) -> tuple[float, float]:
        return math.log(self.a / self.b), min(1.0, math.sqrt(1 / self.a + 1 / self.b))

    @cached_property
    def _log_height(self) -> float:
        small, large = sorted((self.a, self.b))
        return float(log_beta_kernel(small, large, small / (small + large)))

    def log_shape(self, z: Any, xp: ModuleType = np) -> Any:
        return self._log_height + log_rate_ratio(z, self.anchor[0], self.a, self.b, xp)

    @property
    def mean(self) -> float:
        return self.a / (self.a + self.b)

    @property
    def spread(self) -> float:
        return 2 / (self.a + self.b)

    def widened(self, factor: float) -> Beta:
        return Beta(self.a / factor, self.b / factor)

    def to_pymc(self, name: str) -> TensorVariable:
        return _pymc().Beta(name, self.a, self.b)


@dataclass(frozen=True, repr=False)
class StretchedBeta(Prior):
    """Beta(1/kappa, 1/kappa) stretched to (-1, 1). Its `spread` is kappa.

    Examples
    --------
    >>> test = bm.Correlation.from_statistic(0.39, 46, prior=bm.StretchedBeta(1 / 3))
    >>> round(test.compare().bayes_factor("H1", "H0"), 2)
    8.18

    References
    ----------
    Ly, Verhagen and Wagenmakers (2016), Harold Jeffreys's default Bayes factor hypothesis tests.
    """

    kappa: float

    def __post_init__(self) -> None:
        _validate(self, kappa=_size)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return (Part(Beta(1 / self.kappa, 1 / self.kappa), link=CORRELATION),)

    @property
    def spread(self) -> float:
        return self.kappa

    def widened(self, factor: float) -> StretchedBeta:
        return StretchedBeta(self.kappa * factor)


@dataclass(frozen=True, repr=False)
class Uniform(Prior):
    """Equal density between two bounds.

    Examples
    --------
    >>> test = bm.BinomialTest(9, 12, prior=bm.Uniform(0.5, 1))
    >>> round(test.compare().bayes_factor("H1", "H0"), 2)
    2.73
    """

    lower: float
    upper: float

    def __post_init__(self) -> None:
        _validate(self, lower=_position, upper=_position)
        if not self.lower < self.upper:
            raise InputError(f"{self} needs its lower bound below its upper bound.")

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return (Part(self, self.lower, self.upper),)

    @property
    def anchor(self) -> tuple[float, float]:
        return (self.lower + self.upper) / 2, self.upper - self.lower

    def log_shape(self, z: Any, xp: ModuleType = np) -> Any:
        return xp.zeros_like(z) - math.log(self.upper - self.lower)

    def to_pymc(self, name: str) -> TensorVariable:
        return _pymc().Uniform(name, self.lower, self.upper)


@dataclass(frozen=True, repr=False)
class InverseGamma(Prior):
    """Density proportional to ``x^-(shape + 1) exp(-scale / x)``. Its `spread` is its scale.

    Examples
    --------
    >>> tau = bm.InverseGamma(1, 0.15)
    >>> round(bm.weigh.summarise(tau).median, 3)
    0.216

    References
    ----------
    Gronau, Heck, Berkhout, Haaf and Wagenmakers (2021), Bayesian model-averaged meta-analysis.
    """

    shape: float
    scale: float

    def __post_init__(self) -> None:
        _validate(self, shape=_size, scale=_size)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return (Part(self, link=POSITIVE),)

    @property
    def anchor(self) -> tuple[float, float]:
        return math.log(self.scale / self.shape), min(1.0, self.shape**-0.5)

    @cached_property
    def _log_height(self) -> float:
        return (math.log(self.shape) - LOG_2PI) / 2 - float(stirling_remainder(self.shape))

    def log_shape(self, z: Any, xp: ModuleType = np) -> Any:
        # The density is long since zero at the cap, which keeps the exponential finite.
        below = xp.minimum(self.anchor[0] - z, 400.0)
        return self._log_height - self.shape * (xp.expm1(below) - below)

    @property
    def spread(self) -> float:
        return self.scale

    def widened(self, factor: float) -> InverseGamma:
        return InverseGamma(self.shape, self.scale * factor)

    def to_pymc(self, name: str) -> TensorVariable:
        return _pymc().InverseGamma(name, alpha=self.shape, beta=self.scale)


class _LocationScale(Prior):
    """A family on the real line, whose `spread` is its scale."""

    loc: float
    scale: float

    def __post_init__(self) -> None:
        _validate(self, loc=_position, scale=_size)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return (Part(self),)

    @property
    def anchor(self) -> tuple[float, float]:
        return self.loc, self.scale

    def log_shape(self, z: Any, xp: ModuleType = np) -> Any:
        return self._log_standard((z - self.loc) / self.scale, xp) - math.log(self.scale)

    def _log_standard(self, z: Any, xp: ModuleType) -> Any:
        raise NotImplementedError

    @property
    def spread(self) -> float:
        return self.scale

    def widened(self: Any, factor: float) -> Prior:
        return replace(self, scale=self.scale * factor)

    def to_pymc(self, name: str) -> TensorVariable:
        return getattr(_pymc(), type(self).__name__)(name, self.loc, self.scale)


@dataclass(frozen=True, repr=False)
class Normal(_LocationScale):
    """The normal distribution; `scale` is its standard deviation.

    Examples
    --------
    >>> test = bm.TTest.from_statistic(2.5, 30, prior=bm.Normal(0.4, 0.2))
    >>> round(test.compare().bayes_factor("H1", "H0"), 2)
    12.01
    """

    loc: float
    scale: float

    def _log_standard(self, z: Any, xp: ModuleType) -> Any:
        return -(z * z + LOG_2PI) / 2


@dataclass(frozen=True, repr=False)
class Cauchy(_LocationScale):
    """The Cauchy distribution; half of its mass lies within `scale` of `loc`.

    Examples
    --------
    >>> test = bm.TTest.from_statistic(2.5, 30, prior=bm.Cauchy(0, 1))
    >>> round(test.compare().bayes_factor("H1", "H0"), 2)
    2.22

    References
    ----------
    Rouder, Speckman, Sun, Morey and Iverson (2009), Bayesian t tests.
    """

    loc: float
    scale: float

    def _log_standard(self, z: Any, xp: ModuleType) -> Any:
        return -xp.log1p(z * z) - math.log(math.pi)


@dataclass(frozen=True, repr=False)
class Logistic(_LocationScale):
    """The logistic distribution.

    Examples
    --------
    >>> test = bm.BinomialTest(9, 12, prior=bm.LogOdds(bm.Logistic(0, 0.5)))
    >>> round(test.compare().bayes_factor("H1", "H0"), 2)
    1.62
    """

    loc: float
    scale: float

    def _log_standard(self, z: Any, xp: ModuleType) -> Any:
        return -abs(z) - 2 * xp.log1p(xp.exp(-abs(z)))


@dataclass(frozen=True, repr=False)
class StudentT(_LocationScale):
    """Student's t distribution, shifted and scaled.

    Examples
    --------
    >>> test = bm.TTest.from_statistic(2.5, 30, prior=bm.StudentT(3, 0.35, 0.102))
    >>> round(test.compare().bayes_factor("H1", "H0"), 2)
    12.92

    References
    ----------
    Gronau, Ly and Wagenmakers (2020), Informed Bayesian t-tests.
    """

    df: float
    loc: float
    scale: float

    def __post_init__(self) -> None:
        super().__post_init__()
        _validate(self, df=_size)

    def _log_standard(self, z: Any, xp: ModuleType) -> Any:
        return t_log_pdf(z, self.df, xp)

    def to_pymc(self, name: str) -> TensorVariable:
        return _pymc().StudentT(name, nu=self.df, mu=self.loc, sigma=self.scale)
