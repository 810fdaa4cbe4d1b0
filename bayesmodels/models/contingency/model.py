"""Independence or association in a table of counts, under one sampling plan."""

from __future__ import annotations

from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy import special

from bayesmodels.analytic import contingency
from bayesmodels.analytic.contingency import TablePrior, multinomial_log_pmf
from bayesmodels.analytic.ordered_rates import OrderedRates
from bayesmodels.core.parameter_model import ONE_SIDED, Variables
from bayesmodels.data.counts import Counts
from bayesmodels.model import Model
from bayesmodels.numerics.gamma import draw_dirichlet, poisson_log_pmf
from bayesmodels.records import Bic, Evidence, Floats, Potentials

if TYPE_CHECKING:
    import xarray as xr

type Sampling = Literal["rows", "columns", "joint", "poisson", "hypergeometric"]

INDEPENDENCE = "independence"


def _effect_size(rates: Any, shares: Any, shape: tuple[int, ...], xp: ModuleType) -> Any:
    """The log odds ratio or Cramér's V, in NumPy or PyTensor."""
    if shape == (2, 2):
        log_odds = xp.log(rates[..., 0]) - xp.log(rates[..., 1])
        return log_odds[..., 0] - log_odds[..., 1]
    overall = (shares[..., None] * rates).sum(axis=-2, keepdims=True)
    inertia = (shares[..., None] * (rates - overall) ** 2 / overall).sum(axis=(-2, -1))
    return xp.sqrt(inertia / (min(shape) - 1))


@dataclass(frozen=True, eq=False)
class ContingencyModel(Model):
    """`hypothesis` is "independence", or the direction of an association."""

    table: Counts
    sampling: Sampling
    concentration: float
    hypothesis: str

    @property
    def claim(self) -> str:
        if self.hypothesis not in ("greater", "less"):
            return INDEPENDENCE if self.hypothesis == INDEPENDENCE else "association"
        (rows, columns), (row_levels, column_levels) = self.table.names, self.table.levels
        return (
            f"the share of {columns} {column_levels[0]} is {self.hypothesis} in {rows} "
            f"{row_levels[0]} than in {rows} {row_levels[1]}"
        )

    @property
    def meaning(self) -> str:
        prior = f", with a Dirichlet prior of concentration {self.concentration:.6g}"
        return self.claim + prior * self.has_estimate

    @property
    def has_estimate(self) -> bool:
        return self.hypothesis != INDEPENDENCE

    @property
    def _counts(self) -> Floats:
        """Turned so that a fixed margin is the rows'."""
        return self.table.values.T if self.sampling == "columns" else self.table.values

    @property
    def _dims(self) -> tuple[str, str]:
        return ("column", "row") if self.sampling == "columns" else ("row", "column")

    @property
    def _plan(self) -> str:
        return {"columns": "rows", "hypergeometric": "joint"}.get(self.sampling, self.sampling)

    @property
    def _gamma_rate(self) -> float:
        return self._counts.size * self.concentration / float(self._counts.sum())

    @property
    def effect_name(self) -> str:
        return "log_odds_ratio" if self._counts.shape == (2, 2) else "cramers_v"

    @property
    def potentials(self) -> Potentials:
        if self.sampling == "hypergeometric":
            return {"given_margins": "likelihood"}
        directed = self.hypothesis in ("greater", "less")
        return {"order": "prior"} if directed and self.concentration != 1 else {}

    @property
    def _prior(self) -> TablePrior:
        return TablePrior.of(
            self._counts.shape, self.concentration, self.hypothesis == INDEPENDENCE
        )

    @property
    def _ordered(self) -> OrderedRates:
        return OrderedRates(
            self._counts[:: 1 if self.hypothesis == "greater" else -1], self.concentration
        )

    def _unconditioned_evidence(self) -> Evidence:
        counts, prior = self._counts, self._prior
        baseline, rest = contingency.log_margin_terms(counts, prior, self._plan, self._gamma_rate)
        if self.hypothesis in ("greater", "less"):
            log_ratio, error = self._ordered.log_rates_ratio()
            return Evidence.relative_to(baseline, rest + log_ratio, error)
        return Evidence.relative_to(baseline, rest + contingency.log_rates_ratio(counts, prior))

    def evidence(self) -> Evidence:
        if self.sampling != "hypergeometric":
            return self._unconditioned_evidence()
        if self.hypothesis == INDEPENDENCE:
            return Evidence(contingency.hypergeometric_log_pmf(self._counts), 0.0, "analytic")
        log_evidence = contingency.log_share_of_margins(self._counts, self.concentration)
        return Evidence(log_evidence, 0.0, "analytic")

    def build(self) -> None:
        import pymc as pm
        import pytensor.tensor as pt

        from bayesmodels.models.contingency import translation

        counts, prior, dims = self._counts, self._prior, self._dims
        pm.modelcontext(None).add_coords(self._coords(with_cells=self._plan == "joint"))
        if self.hypothesis in ("greater", "less"):
            rates = translation.ordered_rates(prior.rates, self.hypothesis == "greater", dims)
        else:
            rates = translation.free_rates(prior, counts.shape, dims)
        shares = translation.observe_counts(
            counts, rates, prior, self._plan, self._gamma_rate, dims
        )
        effect = pt.zeros(()) if prior.pooled else _effect_size(rates, shares, counts.shape, pt)
        pm.Deterministic(self.effect_name, effect)
        if self.sampling == "hypergeometric":
            # Conditioning divides the joint model by its probability of the margins.
            joint = self._unconditioned_evidence().log
            log_factor = np.float64(self.evidence().log - joint)
            pm.Potential("given_margins", pt.as_tensor(log_factor))

    def _coords(self, with_cells: bool = False) -> dict[str, list[str]]:
        rows, columns = map(list, self.table.levels)
        cells = {"cell": [f"{r}, {c}" for r in rows for c in columns]} if with_cells else {}
        return {"row": rows, "column": columns, **cells}

    def draws(self, size: int, rng: np.random.Generator) -> xr.Dataset:
        import xarray as xr

        counts, prior, dims = self._counts, self._prior, ("draw", *self._dims)
        draws: Variables = {}
        if self.hypothesis in ("greater", "less"):
            log_odds = self._ordered.draw(size, rng)
            higher, lower = special.expit(log_odds.T)
            draws = {"higher_rate": ("draw", higher), "rate_ratio": ("draw", lower / higher)}
            by_row = log_odds if self.hypothesis == "greater" else log_odds[:, ::-1]
            rates = special.expit(by_row[..., None] * [1, -1])
        elif prior.pooled:
            common = draw_dirichlet(counts.sum(axis=0) + prior.rates, size, rng)
            draws["common_rates"] = dims[::2], common
            rates = np.repeat(common[:, None], len(counts), axis=1)
        else:
            rates = draw_dirichlet(counts + prior.rates, size, rng)
        shares = counts.sum(axis=1) / counts.sum()
        if self._plan != "rows":
            shares = draw_dirichlet(counts.sum(axis=1) + prior.shares, size, rng)
            draws["row_shares"] = dims[:2], shares
        if self._plan == "poisson":
            total = rng.gamma(prior.total + counts.sum(), 1 / (1 + self._gamma_rate), size)
            draws["expected_total"] = "draw", total
        effect = np.zeros(size) if prior.pooled else _effect_size(rates, shares, counts.shape, np)
        draws = {self.effect_name: ("draw", effect), "rates": (dims, rates), **draws}
        return xr.Dataset(draws, coords=self._coords())

    def bic(self) -> Bic:
        counts = self._counts
        if self.hypothesis in ("greater", "less"):
            return Bic.withheld(ONE_SIDED)
        pooled, n, totals = self.hypothesis == INDEPENDENCE, counts.sum(), counts.sum(axis=1)
        if self.sampling == "hypergeometric":
            if pooled:
                return Bic.from_fit(contingency.hypergeometric_log_pmf(counts), 0, int(n))
            return Bic.from_fit(contingency.conditional_log_likelihood(counts), 1, int(n))
        rates = counts.sum(axis=0) / n if pooled else counts / np.maximum(totals, 1)[:, None]
        fit, k = multinomial_log_pmf(counts, rates), rates.size - (1 if pooled else len(counts))
        if self._plan != "rows":
            fit, k = fit + multinomial_log_pmf(totals, totals / n), k + len(counts) - 1
        if self._plan == "poisson":
            fit, k = fit + float(poisson_log_pmf(n, n)), k + 1
        return Bic.from_fit(fit, k, int(n))
