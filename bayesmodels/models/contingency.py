"""The test of association in a contingency table."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.analytic import contingency
from bayesmodels.analytic.contingency import TablePrior, multinomial_log_pmf
from bayesmodels.analytic.ordered_rates import OrderedRates
from bayesmodels.design.tables import Table, as_table, cross_tabulate
from bayesmodels.errors import InputError
from bayesmodels.models.base import HypothesisTest
from bayesmodels.models.one_parameter import ALTERNATIVES
from bayesmodels.numerics.gamma import poisson_log_pmf
from bayesmodels.records import Bic, Classical, Description, Evidence, Floats

if TYPE_CHECKING:
    import xarray as xr

SAMPLINGS = {
    "poisson": "Poisson: nothing was fixed in advance",
    "joint": "joint multinomial: the total was fixed",
    "rows": "independent multinomial: the row totals were fixed",
    "columns": "independent multinomial: the column totals were fixed",
    "hypergeometric": "hypergeometric: the row and column totals were fixed",
}
INDEPENDENCE = "independence"


def _effect_size(rates: Any, shares: Any, shape: tuple[int, ...], xp: Any) -> Any:
    """The log odds ratio or Cramér's V, in NumPy or PyTensor."""
    if shape == (2, 2):
        log_odds = xp.log(rates[..., 0]) - xp.log(rates[..., 1])
        return log_odds[..., 0] - log_odds[..., 1]
    overall = (shares[..., None] * rates).sum(axis=-2, keepdims=True)
    inertia = (shares[..., None] * (rates - overall) ** 2 / overall).sum(axis=(-2, -1))
    return xp.sqrt(inertia / (min(shape) - 1))


def _draw_dirichlet(concentration: Floats, size: int, rng: np.random.Generator) -> Floats:
    gammas = rng.standard_gamma(concentration, (size, *concentration.shape))
    return gammas / gammas.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, init=False, repr=False, eq=False)
class ContingencyTest(HypothesisTest):
    """A test of association (H1) against independence (H0) in a table of counts.

    Parameters
    ----------
    table : two-dimensional counts
        Without totals. A DataFrame or DataArray keeps its labels.
    sampling : {"rows", "columns", "joint", "poisson", "hypergeometric"}
        What the design fixed: the row totals, the column totals, the grand total, nothing, or
        both margins (2 × 2 only).
    concentration : float
        Of the Dirichlet prior on each cell. Larger values expect a weaker association.
    alternative : {"two-sided", "greater", "less"}
        For a 2 × 2 table. "greater" says that the first column's share is larger in the first
        row than in the second: an odds ratio above 1.
    """

    table: Table
    sampling: str
    concentration: float
    alternative: str
    hypotheses: Mapping[str, str]

    def __init__(
        self,
        table: Any,
        *,
        sampling: str = "rows",
        concentration: float = 1,
        alternative: str | None = None,
    ) -> None:
        alternative = "two-sided" if alternative is None else alternative
        self._assign(
            table=as_table(table),
            sampling=checks.choice("sampling", sampling, SAMPLINGS),
            concentration=checks.positive("concentration", concentration),
            alternative=checks.choice("alternative", alternative, ALTERNATIVES),
            hypotheses={"H0": INDEPENDENCE, "H1": alternative},
        )
        shape = self.table.counts.shape
        if not (least := 1 - 1 / max(shape)) + 1e-12 < self.concentration <= 1e6:
            raise InputError(
                f"concentration must be above {least:.4g} for a {self._size} table, where the "
                f"prior under independence becomes proper, and at most 1e6, not {concentration}."
            )
        fixed_margins, directed = sampling == "hypergeometric", alternative != "two-sided"
        if shape != (2, 2) and (fixed_margins or directed):
            what = f"sampling={sampling!r}" if fixed_margins else f"alternative={alternative!r}"
            raise InputError(f"{what} needs a 2 × 2 table, but this one is {self._size}.")
        if fixed_margins and directed:
            raise InputError("The hypergeometric test is two-sided. Choose another sampling plan.")

    @classmethod
    def from_data(
        cls,
        data: Any,
        rows: str,
        columns: str,
        counts: str | None = None,
        *,
        row_levels: Sequence[Any] | None = None,
        column_levels: Sequence[Any] | None = None,
        **options: Any,
    ) -> Self:
        """From a table with one row an observation, or one row a cell.

        Parameters
        ----------
        rows, columns, counts : str
            Column names. Without `counts`, each row of `data` counts once.
        row_levels, column_levels : sequence, optional
            The levels to use, in order. A one-sided test needs both.
        **options
            As for `ContingencyTest`.
        """
        levels = row_levels, column_levels
        test = cls(cross_tabulate(data, (rows, columns), counts, levels), **options)
        if test.alternative != "two-sided" and (row_levels is None or column_levels is None):
            raise InputError(
                f"This test has a direction, so give the levels of {rows!r} and of {columns!r} in "
                "order: 'greater' means that the first column's share is larger in the first row."
            )
        return test

    @property
    def _size(self) -> str:
        return "{} × {}".format(*self.table.counts.shape)

    @property
    def _counts(self) -> Floats:
        """Turned so that a fixed margin is the rows'."""
        return self.table.counts.T if self.sampling == "columns" else self.table.counts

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
    def _effect_name(self) -> str:
        return "log_odds_ratio" if self._counts.shape == (2, 2) else "cramers_v"

    @cached_property
    def potentials(self) -> Mapping[str, str]:  # type: ignore[override]
        if self.sampling == "hypergeometric":
            return {"given_margins": "likelihood"}
        directed = self.alternative != "two-sided"
        return {"order": "prior"} if directed and self.concentration != 1 else {}

    def _prior(self, hypothesis: str) -> TablePrior:
        return TablePrior.of(self._counts.shape, self.concentration, hypothesis == INDEPENDENCE)

    def _ordered(self, hypothesis: str) -> OrderedRates:
        return OrderedRates(
            self._counts[:: 1 if hypothesis == "greater" else -1], self.concentration
        )

    def _unconditioned_evidence(self, hypothesis: str) -> Evidence:
        counts, prior = self._counts, self._prior(hypothesis)
        baseline, rest = contingency.log_margin_terms(counts, prior, self._plan, self._gamma_rate)
        if hypothesis in ("greater", "less"):
            log_ratio, error = self._ordered(hypothesis).log_rates_ratio()
            return Evidence.relative_to(baseline, rest + log_ratio, error)
        return Evidence.relative_to(baseline, rest + contingency.log_rates_ratio(counts, prior))

    def analytic_evidence(self, hypothesis: str) -> Evidence:
        if self.sampling != "hypergeometric":
            return self._unconditioned_evidence(hypothesis)
        if hypothesis == INDEPENDENCE:
            return Evidence(contingency.hypergeometric_log_pmf(self._counts), 0.0, "analytic")
        log_evidence = contingency.log_share_of_margins(self._counts, self.concentration)
        return Evidence(log_evidence, 0.0, "analytic")

    def build(self, hypothesis: str) -> None:
        import pymc as pm
        import pytensor.tensor as pt

        from bayesmodels.models import contingency_pymc

        counts, prior, dims = self._counts, self._prior(hypothesis), self._dims
        pm.modelcontext(None).add_coords(self._coords(with_cells=self._plan == "joint"))
        if hypothesis in ("greater", "less"):
            rates = contingency_pymc.ordered_rates(prior.rates, hypothesis == "greater", dims)
        else:
            rates = contingency_pymc.free_rates(prior, counts.shape, dims)
        shares = contingency_pymc.observe_counts(
            counts, rates, prior, self._plan, self._gamma_rate, dims
        )
        effect = pt.zeros(()) if prior.pooled else _effect_size(rates, shares, counts.shape, pt)
        pm.Deterministic(self._effect_name, effect)
        if self.sampling == "hypergeometric":
            # Conditioning divides the joint model by its probability of the margins.
            joint = self._unconditioned_evidence(hypothesis).log
            log_factor = np.float64(self.analytic_evidence(hypothesis).log - joint)
            pm.Potential("given_margins", pt.as_tensor(log_factor))

    def _coords(self, with_cells: bool = False) -> dict[str, list[str]]:
        rows, columns = map(list, self.table.levels)
        cells = {"cell": [f"{r}, {c}" for r in rows for c in columns]} if with_cells else {}
        return {"row": rows, "column": columns, **cells}

    def exact_draws(self, hypothesis: str, size: int, rng: np.random.Generator) -> xr.Dataset:
        import xarray as xr

        counts, prior, dims = self._counts, self._prior(hypothesis), ("draw", *self._dims)
        draws: dict[str, Any] = {}
        if hypothesis in ("greater", "less"):
            log_odds = self._ordered(hypothesis).draw(size, rng)
            higher, lower = special.expit(log_odds.T)
            draws = {"higher_rate": ("draw", higher), "rate_ratio": ("draw", lower / higher)}
            by_row = log_odds if hypothesis == "greater" else log_odds[:, ::-1]
            rates = special.expit(by_row[..., None] * [1, -1])
        elif prior.pooled:
            common = _draw_dirichlet(counts.sum(axis=0) + prior.rates, size, rng)
            draws["common_rates"] = dims[::2], common
            rates = np.repeat(common[:, None], len(counts), axis=1)
        else:
            rates = _draw_dirichlet(counts + prior.rates, size, rng)
        shares = counts.sum(axis=1) / counts.sum()
        if self._plan != "rows":
            shares = _draw_dirichlet(counts.sum(axis=1) + prior.shares, size, rng)
            draws["row_shares"] = dims[:2], shares
        if self._plan == "poisson":
            total = rng.gamma(prior.total + counts.sum(), 1 / (1 + self._gamma_rate), size)
            draws["expected_total"] = "draw", total
        effect = np.zeros(size) if prior.pooled else _effect_size(rates, shares, counts.shape, np)
        draws = {self._effect_name: ("draw", effect), "rates": (dims, rates), **draws}
        return xr.Dataset(draws, coords=self._coords())

    def bic(self, name: str) -> Bic:
        hypothesis, counts = self.hypotheses[name], self._counts
        if hypothesis in ("greater", "less"):
            return Bic.withheld("the hypothesis is one-sided or an interval")
        pooled, n, totals = hypothesis == INDEPENDENCE, counts.sum(), counts.sum(axis=1)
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

    def classical(self) -> Mapping[str, Classical]:
        counts = self.table.counts
        counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
        if not (df := (counts.shape[0] - 1) * (counts.shape[1] - 1)):
            return {}
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        chi_squared = float(((counts - expected) ** 2 / expected).sum())
        if self.alternative == "two-sided":
            p_value = float(special.chdtrc(df, chi_squared))
            return {"Pearson's chi-squared test": Classical("χ²", chi_squared, (df,), p_value)}
        z = math.copysign(math.sqrt(chi_squared), counts[0, 0] - expected[0, 0])
        p_value = float(special.ndtr(-z if self.alternative == "greater" else z))
        return {f"z-test of two proportions, {self.alternative}": Classical("z", z, (), p_value)}

    def _direction(self, hypothesis: str) -> str:
        (rows, columns), (row_levels, column_levels) = self.table.names, self.table.levels
        return (
            f"the share of {columns} {column_levels[0]} is {hypothesis} in {rows} {row_levels[0]} "
            f"than in {rows} {row_levels[1]}"
        )

    def describe(self) -> Description:
        table, two_sided = self.table, self.alternative == "two-sided"
        facts = {
            "Data": f"{table.counts.sum():,.0f} observations in a {self._size} table of "
            f"{table.names[0]} by {table.names[1]}; {table.dropped:,} dropped as incomplete",
            "Sampling": SAMPLINGS[self.sampling],
            "Direction": "two-sided"
            if two_sided
            else f"one-sided: {self._direction(self.alternative)}",
        }
        return Description("Bayesian contingency table test", facts, (self._effect_name, "rates"))

    def describe_hypothesis(self, hypothesis: str) -> str:
        if hypothesis == INDEPENDENCE:
            return INDEPENDENCE
        claim = "association" if hypothesis == "two-sided" else self._direction(hypothesis)
        return f"{claim}, with a Dirichlet prior of concentration {self.concentration:.6g}"

    @property
    def prior_scale(self) -> float:
        """The reciprocal of the concentration."""
        return 1 / self.concentration

    def with_prior_scale(self, scale: float) -> Self:
        return type(self)(
            self.table,
            sampling=self.sampling,
            concentration=1 / checks.positive("scale", scale),
            alternative=self.alternative,
        )

    def sequence(self) -> tuple[int, str]:
        if self.table.arrival is None:
            raise InputError(
                "Counts have no order. Use ContingencyTest.from_data with one row an observation."
            )
        return len(self.table.arrival), "observations"

    def after_steps(self, steps: int) -> Self:
        self.sequence()
        return self._replaced(table=self.table.first(checks.count("steps", steps, 1)))

    def at_sample_size(self, n: int) -> Self:
        table = self.table
        counts = np.round(table.counts * (checks.count("n", n, 1) / table.counts.sum()))
        return self._replaced(table=Table(counts, table.names, table.levels))
