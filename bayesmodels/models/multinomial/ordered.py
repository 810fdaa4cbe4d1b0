"""The hypothesis that some categories' probabilities rise in a given order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.analytic.contingency import log_average, multinomial_log_pmf, reference_shares
from bayesmodels.analytic.ordered_gammas import OrderedGammas
from bayesmodels.data.counts import Counts
from bayesmodels.design.constraints import step_numbers
from bayesmodels.errors import Argument, InputError
from bayesmodels.model import Model
from bayesmodels.records import Bic, Evidence, Floats, Potentials

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class OrderedMultinomial(Model):
    """The Dirichlet prior, given the order and its ties.

    Tied categories form a group, and share its probability equally. The groups are the `steps`
    of the order, and then each category that it leaves out.
    """

    counts: Counts
    concentration: Floats
    steps: Sequence[Sequence[int]]

    def __post_init__(self) -> None:
        if len(self._sizes) < 2:
            raise InputError("Tying every category leaves the null of equal probabilities.")
        if self._prior.min() <= 0:
            raise InputError("These ties need a larger ", Argument("concentration"), ".")

    @cached_property
    def _group(self) -> np.ndarray:
        return step_numbers(self.steps, len(self.concentration))

    @property
    def _sizes(self) -> Floats:
        return np.bincount(self._group).astype(float)

    @property
    def _prior(self) -> Floats:
        return np.bincount(self._group, self.concentration - 1) + 1

    @property
    def _totals(self) -> Floats:
        return np.bincount(self._group, self.counts.values)

    def _in_order(self, shapes: Floats) -> OrderedGammas:
        return OrderedGammas(shapes[: len(self.steps)], self._sizes[: len(self.steps)])

    @property
    def meaning(self) -> str:
        labels = self.counts.levels[0]
        return "θ: " + " < ".join(" = ".join(labels[i] for i in step) for step in self.steps)

    @property
    def potentials(self) -> Potentials:
        return {"order": "prior"} if len(self.steps) > 1 else {}

    def build(self) -> None:
        import pymc as pm

        pm.modelcontext(None).add_coord("category", self.counts.levels[0])
        each = pm.Dirichlet("group_shares", self._prior) / self._sizes
        if (count := len(self.steps)) > 1:
            pm.Potential("order", pm.math.log((each[1:count] > each[: count - 1]).all() * 1.0))
        theta = pm.Deterministic("theta", each[self._group], dims="category")
        observed = self.counts.values.astype(np.int64)
        pm.Multinomial("counts", self.counts.total, theta, observed=observed, dims="category")

    def evidence(self) -> Evidence:
        near = reference_shares(self._totals + self._prior - 1)
        before, after = (
            self._in_order(shapes).log_probability()
            for shapes in (self._prior, self._prior + self._totals)
        )
        baseline = multinomial_log_pmf(self.counts.values, (near / self._sizes)[self._group])
        log_ratio = log_average(self._totals, self._prior, near) + after[0] - before[0]
        return Evidence.relative_to(baseline, log_ratio, before[1] + after[1])

    def bic(self) -> Bic:
        if len(self.steps) > 1:
            return Bic.withheld("a count of parameters ignores an order")
        n = self.counts.total
        fit = multinomial_log_pmf(self.counts.values, (self._totals / self._sizes / n)[self._group])
        return Bic.from_fit(fit, len(self._sizes) - 1, n)

    def draws(self, size: int, rng: np.random.Generator) -> xr.Dataset:
        import xarray as xr

        shapes = self._prior + self._totals
        each = rng.gamma(shapes, 1 / self._sizes, (size, len(shapes)))
        each[:, : len(self.steps)] = self._in_order(shapes).draws(size, rng)
        each /= (each @ self._sizes)[:, None]
        variables = {
            "theta": (("draw", "category"), each[:, self._group]),
            "group_shares": (("draw", "group_shares_dim_0"), each * self._sizes),
        }
        return xr.Dataset(variables, {"category": list(self.counts.levels[0])})
