"""PyMC distributions used as priors."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks
from bayesmodels.errors import Argument, InputError
from bayesmodels.priors.base import SYMMETRY_PROBES, Prior

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable

# One of our priors, or a scalar ``pm.X.dist(...)``.
type PriorLike = Prior | TensorVariable

# Below this mass pm.Truncated loses its digits, and then fails silently.
_SMALLEST_TRUNCATED_MASS = 1e-6


def is_pymc_distribution(value: object) -> bool:
    """Whether a value is a PyTensor variable, found without importing PyTensor."""
    tensor = sys.modules.get("pytensor.tensor")
    return tensor is not None and isinstance(value, tensor.TensorVariable)


def as_prior(value: object, name: str = "prior") -> Prior:
    """A prior of ours as it is, and a scalar ``pm.X.dist(...)`` wrapped as one."""
    if isinstance(value, Prior):
        return value
    if is_pymc_distribution(value):
        return PyMCPrior(value)
    raise InputError(
        Argument(name) if name.isidentifier() else name,
        " must be a prior such as bm.Point(0), bm.Cauchy(0, 1) or pm.Gamma.dist(2, 2), "
        f"not {checks.shown(value)}.",
    )


def _evaluated(expression: Any) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.asarray(expression.eval(mode="FAST_COMPILE"), dtype=float)


@dataclass(frozen=True, repr=False)
class PyMCPrior(Prior):
    """A scalar ``pm.X.dist(...)``. It has no analytic route, so tests integrate it by SMC."""

    distribution: Any
    restricted: bool = False

    def __post_init__(self) -> None:
        from pymc.logprob.abstract import MeasurableOp

        owner = self.distribution.owner
        if self.distribution.ndim or not owner or not isinstance(owner.op, MeasurableOp):
            raise InputError("A PyMC prior must be one scalar distribution: pm.X.dist(...).")
        if getattr(owner.op, "name", "") in ("flat", "half_flat"):
            raise InputError("A flat prior on the tested parameter leaves the evidence undefined.")

    @cached_property
    def support(self) -> tuple[float, float]:
        import pymc as pm
        import pytensor.tensor as pt

        if self._is_discrete:
            draws = pm.draw(self.distribution, 1000, random_seed=0, mode="FAST_COMPILE")
            return float(draws.min()), float(draws.max())
        with pm.Model(model=None) as model:
            variable = self.to_pymc("parameter")
        transform = model.rvs_to_transforms[variable]
        if transform is None:
            return -math.inf, math.inf
        far = pt.as_tensor(np.array([-700.0, 700.0]))
        ends = np.sort(_evaluated(transform.backward(far, *variable.owner.inputs)))
        ends = np.where(abs(ends) > 1e300, np.copysign(np.inf, ends), ends * (abs(ends) > 1e-290))
        return float(ends[0]), float(ends[1])

    @property
    def is_symmetric(self) -> bool:
        import pymc as pm

        sides = np.outer([1, -1], np.arange(1, 42) if self._is_discrete else SYMMETRY_PROBES)
        return np.allclose(*_evaluated(pm.logp(self.distribution, sides)))

    @property
    def _is_discrete(self) -> bool:
        return not self.distribution.dtype.startswith("float")

    @property
    def bic_obstacle(self) -> str:
        if self._is_discrete:
            return "the parameter is discrete"
        return "the hypothesis is one-sided or an interval" if self.restricted else ""

    def _restricted(self, intervals: tuple[tuple[float, float], ...]) -> Prior:
        import pymc as pm

        if len(intervals) != 1:
            raise InputError("A PyMC prior cannot have a gap. Use a Mixture of two truncations.")
        lower, upper = max(intervals[0][0], self.support[0]), min(intervals[0][1], self.support[1])
        below, up_to = (
            float(end > 0)
            if math.isinf(end)
            else math.exp(_evaluated(pm.logcdf(self.distribution, np.float64(end))))
            for end in (lower, upper)
        )
        if not up_to - below > _SMALLEST_TRUNCATED_MASS:
            raise InputError(
                f"{self} has almost no mass between {lower:g} and {upper:g}, so PyMC cannot "
                "truncate it accurately. Use one of bayesmodels' own priors."
            )
        ends = (None if math.isinf(end) else np.float64(end) for end in (lower, upper))
        return PyMCPrior(pm.Truncated.dist(self.distribution, *ends), restricted=True)

    def to_pymc(self, name: str) -> TensorVariable:
        import pymc as pm
        from pymc.distributions.shape_utils import change_dist_size

        # A copy, since registering names the variable and ties it to one model.
        copy = change_dist_size(self.distribution, ())
        return pm.modelcontext(None).register_rv(copy, name)

    def __repr__(self) -> str:
        import pymc as pm

        node = self.distribution.owner
        family = type(node.op).__name__.removesuffix("RV").lstrip("_")
        if isinstance(node.op, pm.distributions.truncated.TruncatedRV):
            return "a truncated PyMC distribution on ({:g}, {:g})".format(*self.support)
        if not hasattr(pm, family) or family == "Mixture":
            return f"a PyMC distribution ({family})"
        values = [_evaluated(parameter) for parameter in node.op.dist_params(node)]
        shown = [np.array2string(v, formatter={"float": "{:.6g}".format}) for v in values]
        # PyMC stores these families' rates as scales, which would mislead without their name.
        if family in ("Gamma", "Exponential"):
            shown[-1] = f"scale={shown[-1]}"
        return f"pm.{family}({', '.join(shown)})"
