"""The test of whether groups differ in variance."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.analytic.equal_variances import bartlett_statistic, pooling_misleads
from bayesmodels.analytic.variances import PrecisionShares
from bayesmodels.core.hypotheses import ReadOnly
from bayesmodels.core.hypothesis_test import BuiltInTest, normalise
from bayesmodels.core.parameter_model import ONE_SIDED
from bayesmodels.data import descriptives
from bayesmodels.data.factors import Factor, Level
from bayesmodels.data.spreads import Spreads
from bayesmodels.data.table import DataTable, Tabular
from bayesmodels.errors import Argument, InputError, keyword
from bayesmodels.labels import BayesFactor
from bayesmodels.model import Model
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.numerics.tails import chi_squared_test, sided_p_value
from bayesmodels.records import (
    ALTERNATIVES,
    Alternative,
    Bic,
    Classical,
    Description,
    Evidence,
    Fact,
    Numbers,
)

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

EQUAL = "equal"


@dataclass(frozen=True, eq=False)
class VarianceModel(Model):
    """Of the sample variances, which are gamma once the flat means are integrated out.

    `direction` is None under equal variances.
    """

    spreads: Spreads
    concentration: float
    direction: Alternative | None

    @property
    def meaning(self) -> str:
        if self.direction is None:
            return "equal variances"
        prior = f"the groups' shares of the precision ~ Dirichlet({self.concentration:.6g})"
        return prior if self.direction == "two-sided" else f"{self.claim}, with {prior}"

    @property
    def claim(self) -> str:
        return "the SD is {} in {} than in {}".format(self.direction, *self.spreads.names)

    @property
    def shared(self) -> Sequence[str]:
        return ["log_sigma_standardised"]

    @property
    def has_estimate(self) -> bool:
        return self.direction is not None

    @property
    def fit_can_be_checked(self) -> bool:
        return False

    @property
    def _shares(self) -> PrecisionShares:
        shapes, direction = self.spreads.df / 2, self.direction or "two-sided"
        return PrecisionShares(shapes, shapes * self.spreads.ratios, self.concentration, direction)

    def build(self) -> None:
        import pymc as pm
        import pytensor.tensor as pt

        spreads, count = self.spreads, len(self.spreads.names)
        pm.modelcontext(None).add_coord("group", spreads.names)
        shares = pt.ones(count) / count
        if self.direction == "two-sided":
            shares = pm.Dirichlet("shares", np.full(count, self.concentration), dims="group")
        elif self.direction:
            # A Beta(u, u) share, folded at one half.
            gap = pt.sqrt(pm.Beta("squared_gap", 0.5, np.float64(self.concentration)))
            shares = (1 + gap * np.array([-1, 1] if self.direction == "greater" else [1, -1])) / 2
        ratios = pt.exp(2 * pm.Flat("log_sigma_standardised")) / (count * shares)
        sigma = pm.Deterministic("sigma", spreads.pooled * pt.sqrt(ratios), dims="group")
        if count == 2:
            pm.Deterministic("sd_ratio", sigma[0] / sigma[1])
        shapes = spreads.df / 2
        pm.Gamma("variance_ratios", shapes, shapes / ratios, observed=spreads.ratios, dims="group")

    def evidence(self) -> Evidence:
        shapes, ratios = self.spreads.df / 2, self.spreads.ratios
        terms = shapes * np.log(shapes * ratios / shapes.sum()) - special.gammaln(shapes)
        baseline = (terms - np.log(ratios)).sum() + math.lgamma(shapes.sum()) - math.log(2)
        log_bf, error = self._shares.log_bayes_factor() if self.direction else (0.0, 0.0)
        return Evidence.relative_to(baseline, log_bf, error)

    def bic(self) -> Bic:
        if self.direction in ("greater", "less"):
            return Bic.withheld(ONE_SIDED)
        sizes, squares = self.spreads.sizes, self.spreads.df * self.spreads.ratios
        variances = squares / sizes if self.direction else squares.sum() / sizes.sum()
        each = np.log(variances) + 2 * math.log(self.spreads.pooled) + LOG_2PI + 1
        k = len(sizes) + np.size(variances)
        return Bic.from_fit(-(sizes * each).sum() / 2, k, int(sizes.sum()))

    def draws(self, size: int, rng: np.random.Generator) -> xr.Dataset:
        import xarray as xr

        count, total = len(self.spreads.names), self.spreads.df.sum() / 2
        if self.direction:
            precisions = self._shares.draw_precisions(size, rng)
        else:
            precisions = np.tile(rng.gamma(total, 1 / total, (size, 1)), count)
        sigma, by_group = self.spreads.pooled / np.sqrt(precisions), ("draw", "group")
        shares = precisions / precisions.sum(axis=1, keepdims=True)
        draws = xr.Dataset({"sigma": (by_group, sigma)}, {"group": list(self.spreads.names)})
        draws["log_sigma_standardised"] = "draw", -np.log(precisions.mean(axis=1)) / 2
        if count == 2:
            draws["sd_ratio"] = "draw", sigma[:, 0] / sigma[:, 1]
        if self.direction == "two-sided":
            draws["shares"] = by_group, shares
        elif self.direction:
            draws["squared_gap"] = "draw", (shares[:, 0] - shares[:, 1]) ** 2
        return draws


@dataclass(frozen=True, eq=False, repr=False, init=False)
class VarianceTest(BuiltInTest):
    """A test of equal variances (H0) against unequal ones (H1), in independent normal groups.

    It stops where the data have heavier tails than a normal, and its verdict rests on that.

    Parameters
    ----------
    *samples : sequences of numbers
        Two or more. Missing values are dropped and counted.
    concentration : float
        Of H1's Dirichlet prior on the groups' shares of the total precision. Larger values expect
        smaller differences.
    alternative : {"two-sided", "greater", "less"}
        For two groups. "greater" says that the first varies more.

    Examples
    --------
    >>> test = bm.VarianceTest.from_statistic([2.1, 1.3], [30, 35])
    >>> round(test.compare().log_bayes_factor("H1", "H0"), 3)
    1.494

    References
    ----------
    Dablander, van den Bergh, Wagenmakers and Ly (2024), Default Bayes factors for testing the
    (in)equality of several population variances.
    """

    _spreads: Spreads
    concentration: float
    alternative: Alternative

    def __init__(
        self,
        *samples: Numbers,
        concentration: float = 0.5,
        alternative: Alternative | None = None,
        _spreads: Spreads | None = None,
    ) -> None:
        side = checks.choice("alternative", alternative or "two-sided", ALTERNATIVES)
        normalise(
            self,
            _spreads=Spreads.of_samples(samples) if _spreads is None or samples else _spreads,
            concentration=checks.between("concentration", concentration, 1e-3, 1e6),
            alternative=side,
            hypotheses=ReadOnly({"H0": EQUAL, "H1": side}),
        )
        if side != "two-sided" and len(self._spreads.names) > 2:
            raise InputError(Argument("alternative", side), " needs just two groups.")
        if self._spreads.values is not None:
            self._check_tails()

    def _check_tails(self) -> None:
        """Heavy tails make sample variances noisier, as if of fewer values (Box, 1953)."""
        excess, p = self._spreads.excess_kurtosis()
        if p > 0.05:
            return
        sizes = 1 + self._spreads.df / (1 + excess / 2)
        fewer = Spreads(self._spreads.sds, sizes, self._spreads.names)
        normal, corrected = (
            VarianceModel(each, self.concentration, self.alternative)._shares.log_bayes_factor()[0]
            for each in (self._spreads, fewer)
        )
        if pooling_misleads(p, normal, corrected):
            raise InputError(
                f"The values have heavier tails than a normal (excess kurtosis {excess:.2g}), and "
                f"that changes the verdict: the Bayes factor is {BayesFactor(normal):.3g} if they "
                f"are taken for normal, and about {BayesFactor(corrected):.3g} if not. Transform "
                "them, as by logs. To take them for normal, give the groups' SDs and sizes."
            )

    @classmethod
    def from_statistic(
        cls,
        sds: Numbers,
        ns: Numbers,
        *,
        concentration: float = 0.5,
        alternative: Alternative | None = None,
    ) -> Self:
        """From each group's standard deviation, with n − 1 in its divisor, and its size."""
        spreads = Spreads.of_statistics(sds, ns)
        return cls(_spreads=spreads, concentration=concentration, alternative=alternative)

    @classmethod
    def from_data(
        cls,
        data: Tabular,
        outcome: str,
        group: str,
        *,
        levels: Sequence[Level] | None = None,
        concentration: float = 0.5,
        alternative: Alternative | None = None,
    ) -> Self:
        """From a long table. `levels` are the groups to use, in order; a direction needs them."""
        if levels is None and alternative in ("greater", "less"):
            raise InputError(
                f"This test has a direction, so give the levels of {group!r} in order with ",
                keyword("levels"),
                ": 'greater' means that the first varies more.",
            )
        spreads = Spreads.of_table(DataTable.of(data), outcome, group, levels)
        return cls(_spreads=spreads, concentration=concentration, alternative=alternative)

    def model_of(self, hypothesis: Alternative) -> VarianceModel:
        checks.choice("hypothesis", hypothesis, (EQUAL, *ALTERNATIVES))
        direction = None if hypothesis == EQUAL else hypothesis
        return VarianceModel(self._spreads, self.concentration, direction)

    def classical(self) -> Mapping[str, Classical]:
        df, ratios = self._spreads.df, self._spreads.ratios
        if len(df) > 2:
            statistic = float(bartlett_statistic(ratios, df))
            return {"Bartlett's test": chi_squared_test(statistic, len(df) - 1)}
        f = float(ratios[0] / ratios[1])
        p_value = sided_p_value(special.fdtr(*df, f), special.fdtrc(*df, f), self.alternative)
        return {f"F-test, {self.alternative}": Classical("F", f, tuple(map(float, df)), p_value)}

    def describe(self) -> Description:
        spreads, model = self._spreads, self.model_of(self.alternative)
        each = zip(spreads.names[:12], spreads.sizes, spreads.sds, strict=False)
        sample = "; ".join(f"{name}: n = {n:,.0f}, SD {sd:.4g}" for name, n, sd in each)
        side = "two-sided" if self.alternative == "two-sided" else f"one-sided: {model.claim}"
        facts = [
            Fact("Sample", sample + "; ..." * (len(spreads.names) > 12), "The groups were {}."),
            Fact("Direction", side, "The test was {}."),
            Fact.model("normal groups; flat priors on their means and on the log of the precision"),
        ]
        data = f"{spreads.sizes.sum():,.0f} values in {len(spreads.names):,} groups"
        parameters = ["sd_ratio", "sigma"] if len(spreads.names) == 2 else ["sigma"]
        return Description.of("Bayesian test of variances", data, facts, parameters, spreads.rows)

    @property
    def prior_scale(self) -> float:
        """The reciprocal of the concentration."""
        return 1 / self.concentration

    def with_prior_scale(self, scale: float) -> Self:
        # Whether the tails matter is for the test's own prior to settle.
        summary = replace(self._spreads, values=None)
        return replace(self, _spreads=summary, concentration=1 / checks.positive("scale", scale))

    def descriptives(self) -> pd.DataFrame:
        values, groups = self._spreads.in_order()
        return descriptives.by_cell(values, [Factor("group", self._spreads.names, groups)])

    def sequence(self) -> tuple[int, str]:
        return len(self._spreads.in_order()[0]), "observations"

    def after_steps(self, steps: int) -> Self:
        return replace(self, _spreads=self._spreads.first(checks.count("steps", steps, 1)))

    def at_sample_size(self, n: int) -> Self:
        sizes = self._spreads.sizes
        resized = np.round(sizes * (checks.count("n", n, 4) / sizes.sum()))
        return replace(self, _spreads=Spreads.of_statistics(self._spreads.sds, resized))
