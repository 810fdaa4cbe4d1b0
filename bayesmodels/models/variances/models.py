"""Models of the sample variances, which are gamma once the flat means are integrated out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from bayesmodels.analytic.ordered_variances import OrderedShares
from bayesmodels.analytic.variances import PrecisionShares, SdRatioLikelihood
from bayesmodels.core.parameter_model import ONE_SIDED, DataModel, Variables
from bayesmodels.data.spreads import Spreads
from bayesmodels.design.constraints import step_numbers
from bayesmodels.errors import InputError
from bayesmodels.model import Model
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Alternative, Bic, Evidence, Floats, Potentials

if TYPE_CHECKING:
    import xarray as xr
    from pytensor.tensor import TensorVariable

_SHARED = ("log_sigma_standardised",)


def _observe(spreads: Spreads, shares: Any) -> None:
    """Add the data, given each group's share of the total precision."""
    import pymc as pm

    ratios = pm.math.exp(2 * pm.Flat("log_sigma_standardised")) / (len(spreads.names) * shares)
    sigma = pm.Deterministic("sigma", spreads.pooled * pm.math.sqrt(ratios), dims="group")
    if len(spreads.names) == 2:
        pm.Deterministic("sd_ratio", sigma[0] / sigma[1])
    shapes = spreads.df / 2
    pm.Gamma("variance_ratios", shapes, shapes / ratios, observed=spreads.ratios, dims="group")


def _log_baseline(spreads: Spreads) -> float:
    """The log evidence of equal variances."""
    shapes, ratios = spreads.df / 2, spreads.ratios
    terms = shapes * np.log(shapes * ratios / shapes.sum()) - special.gammaln(shapes)
    return (terms - np.log(ratios)).sum() + math.lgamma(shapes.sum()) - math.log(2)


def _bic(spreads: Spreads, sets: np.ndarray, relative: Floats | float = 1.0) -> Bic:
    """With one free variance for each numbered set of groups, in these proportions."""
    sizes, squares = spreads.sizes, spreads.df * spreads.ratios / relative
    variances = (np.bincount(sets, squares) / np.bincount(sets, sizes))[sets] * relative
    each = np.log(variances) + 2 * math.log(spreads.pooled) + LOG_2PI + 1
    return Bic.from_fit(
        -(sizes * each).sum() / 2, len(sizes) + int(sets.max()) + 1, int(sizes.sum())
    )


def _variables(spreads: Spreads, precisions: Floats) -> Variables:
    sigma = spreads.pooled / np.sqrt(precisions)
    variables: Variables = {
        "sigma": (("draw", "group"), sigma),
        "log_sigma_standardised": ("draw", -np.log(precisions.mean(axis=1)) / 2),
        "group": ("group", list(spreads.names)),
    }
    return variables | (
        {"sd_ratio": ("draw", sigma[:, 0] / sigma[:, 1])} if len(sigma.T) == 2 else {}
    )


@dataclass(frozen=True, eq=False)
class SpreadModel(Model):
    spreads: Spreads
    concentration: float

    @property
    def shared(self) -> Sequence[str]:
        return _SHARED

    @property
    def fit_can_be_checked(self) -> bool:
        return False

    @property
    def prior_in_words(self) -> str:
        return f"the groups' shares of the precision ~ Dirichlet({self.concentration:.6g})"


@dataclass(frozen=True, eq=False)
class VarianceModel(SpreadModel):
    """`direction` is None under equal variances."""

    direction: Alternative | None

    @property
    def meaning(self) -> str:
        if self.direction is None:
            return "equal variances"
        prior = self.prior_in_words
        return prior if self.direction == "two-sided" else f"{self.claim}, with {prior}"

    @property
    def claim(self) -> str:
        return "the SD is {} in {} than in {}".format(self.direction, *self.spreads.names)

    @property
    def has_estimate(self) -> bool:
        return self.direction is not None

    @property
    def _shares(self) -> PrecisionShares:
        shapes, direction = self.spreads.df / 2, self.direction or "two-sided"
        return PrecisionShares(shapes, shapes * self.spreads.ratios, self.concentration, direction)

    def build(self) -> None:
        import pymc as pm
        import pytensor.tensor as pt

        count = len(self.spreads.names)
        pm.modelcontext(None).add_coord("group", self.spreads.names)
        shares = pt.ones(count) / count
        if self.direction == "two-sided":
            shares = pm.Dirichlet("shares", np.full(count, self.concentration), dims="group")
        elif self.direction:
            # A Beta(u, u) share, folded at one half.
            gap = pt.sqrt(pm.Beta("squared_gap", 0.5, np.float64(self.concentration)))
            shares = (1 + gap * np.array([-1, 1] if self.direction == "greater" else [1, -1])) / 2
        _observe(self.spreads, shares)

    def evidence(self) -> Evidence:
        log_bf, error = self._shares.log_bayes_factor() if self.direction else (0.0, 0.0)
        return Evidence.relative_to(_log_baseline(self.spreads), log_bf, error)

    def bic(self) -> Bic:
        if self.direction in ("greater", "less"):
            return Bic.withheld(ONE_SIDED)
        return _bic(self.spreads, np.arange(len(self.spreads.names)) * bool(self.direction))

    def draws(self, size: int, rng: np.random.Generator) -> xr.Dataset:
        import xarray as xr

        if self.direction:
            precisions = self._shares.draw_precisions(size, rng)
        else:
            precisions = self._shares.with_total(np.ones((size, len(self.spreads.names))), rng)
        draws = _variables(self.spreads, precisions)
        shares = precisions / precisions.sum(axis=1, keepdims=True)
        if self.direction == "two-sided":
            draws["shares"] = ("draw", "group"), shares
        elif self.direction:
            draws["squared_gap"] = "draw", (shares[:, 0] - shares[:, 1]) ** 2
        return xr.Dataset(draws)


@dataclass(frozen=True, eq=False)
class OrderedVariances(SpreadModel):
    """The SDs rise along the `steps`. Tied groups count as one, and any others are free."""

    steps: Sequence[Sequence[int]]

    def __post_init__(self) -> None:
        if not self._sets.any():
            raise InputError("Tying every group leaves the null of equal variances.")

    @cached_property
    def _sets(self) -> np.ndarray:
        return step_numbers(self.steps, len(self.spreads.names))

    @cached_property
    def _route(self) -> OrderedShares | PrecisionShares:
        shapes = self.spreads.df / 2
        pooled = (np.bincount(self._sets, each) for each in (shapes, shapes * self.spreads.ratios))
        shares = PrecisionShares(next(pooled), next(pooled), self.concentration, "two-sided")
        return OrderedShares(shares, len(self.steps)) if len(self.steps) > 1 else shares

    @property
    def meaning(self) -> str:
        steps = (" = ".join(self.spreads.names[i] for i in step) for step in self.steps)
        return f"SD: {' < '.join(steps)}, with {self.prior_in_words}"

    @property
    def potentials(self) -> Potentials:
        return {"order": "prior"} if len(self.steps) > 1 else {}

    def build(self) -> None:
        import pymc as pm

        pm.modelcontext(None).add_coord("group", self.spreads.names)
        each = pm.Dirichlet("set_shares", np.full(self._sets.max() + 1, self.concentration))
        if (count := len(self.steps)) > 1:
            pm.Potential("order", pm.math.log((each[1:count] < each[: count - 1]).all() * 1.0))
        _observe(self.spreads, each[self._sets] / each[self._sets].sum())

    def evidence(self) -> Evidence:
        return Evidence.relative_to(_log_baseline(self.spreads), *self._route.log_bayes_factor())

    def bic(self) -> Bic:
        if len(self.steps) > 1:
            return Bic.withheld("a count of parameters ignores an order")
        return _bic(self.spreads, self._sets)

    def draws(self, size: int, rng: np.random.Generator) -> xr.Dataset:
        import xarray as xr

        precisions = self._route.draw_precisions(size, rng)
        draws = _variables(self.spreads, precisions[:, self._sets])
        shares = precisions / precisions.sum(axis=1, keepdims=True)
        return xr.Dataset(draws | {"set_shares": (("draw", "set_shares_dim_0"), shares)})


@dataclass(frozen=True, eq=False)
class SdRatioData(DataModel):
    """Two groups, under any prior on the log of the first's SD over the second's."""

    spreads: Spreads
    shared = _SHARED

    @property
    def fit_can_be_checked(self) -> bool:
        return False

    def observe(self, value: TensorVariable) -> None:
        import pymc as pm

        pm.modelcontext(None).add_coord("group", self.spreads.names)
        _observe(self.spreads, pm.math.invlogit(value * np.array([-2, 2])))

    @cached_property
    def integrated_likelihood(self) -> SdRatioLikelihood:
        return SdRatioLikelihood(self.spreads.df / 2, self.spreads.df / 2 * self.spreads.ratios)

    @property
    def log_baseline(self) -> float:
        return _log_baseline(self.spreads)

    def bic(self, value: float | None, model: Model) -> Bic:
        if value is None:
            return _bic(self.spreads, np.arange(2))
        return _bic(self.spreads, np.zeros(2, dtype=int), np.exp([value, -value]))

    def nuisance_draws(self, values: Floats, rng: np.random.Generator) -> Variables:
        data, shares = self.integrated_likelihood, special.expit(values[:, None] * [-2, 2])
        free = PrecisionShares(data.shapes, data.rates, 1.0, "two-sided")
        return _variables(self.spreads, free.with_total(shares, rng))
