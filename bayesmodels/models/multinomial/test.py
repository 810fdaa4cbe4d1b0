"""The test of whether counts fall into categories with stated probabilities."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.contingency import log_average, multinomial_log_pmf, reference_shares
from bayesmodels.core import sizes
from bayesmodels.core.hypotheses import ReadOnly
from bayesmodels.core.hypothesis_test import BuiltInTest, normalise
from bayesmodels.core.scores import Scores
from bayesmodels.data.columns import as_numbers
from bayesmodels.data.counts import Counts, one_way, tabulate
from bayesmodels.data.factors import Factor, Level
from bayesmodels.data.table import DataTable, Tabular
from bayesmodels.design.constraints import Order
from bayesmodels.errors import Argument, InputError, keyword
from bayesmodels.model import Model
from bayesmodels.models import sample_checks
from bayesmodels.models.multinomial.ordered import OrderedMultinomial
from bayesmodels.numerics.gamma import draw_dirichlet
from bayesmodels.numerics.tails import chi_squared_test
from bayesmodels.records import Bic, Classical, Description, Evidence, Fact, Floats, Numbers
from bayesmodels.reporting import observed
from bayesmodels.reporting.digest import Digest, Estimate, Statement
from bayesmodels.reporting.phrases import Phrase, fill, level
from bayesmodels.reporting.style import Style

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

_MOST_SIZED = 400
_USUAL: dict[str, Order | str] = {"H0": "fixed", "H1": "free"}

type ByCategory = Numbers | Mapping[str, float] | Mapping[int, float]


@dataclass(frozen=True, eq=False)
class MultinomialModel(Model):
    """The probabilities are `weights`, or else are free under a Dirichlet prior of `weights`."""

    counts: Counts
    weights: Floats
    is_free: bool

    @property
    def meaning(self) -> str:
        shown = ", ".join(f"{weight:.4g}" for weight in self.weights[:12])
        shown += ", ..." * (len(self.weights) > 12)
        return f"θ ~ Dirichlet({shown})" if self.is_free else f"θ = {shown}"

    @property
    def has_estimate(self) -> bool:
        return self.is_free

    def build(self) -> None:
        import pymc as pm
        import pytensor.tensor as pt

        pm.modelcontext(None).add_coord("category", self.counts.levels[0])
        if self.is_free:
            theta = pm.Dirichlet("theta", self.weights, dims="category")
        else:
            theta = pm.Deterministic("theta", pt.as_tensor(self.weights), dims="category")
        observed = self.counts.values.astype(np.int64)
        pm.Multinomial("counts", self.counts.total, theta, observed=observed, dims="category")

    def evidence(self) -> Evidence:
        counts = self.counts.values
        if not self.is_free:
            return Evidence(multinomial_log_pmf(counts, self.weights), 0.0, "analytic")
        near = reference_shares(counts + self.weights - 1)
        log_ratio = log_average(counts, self.weights, near)
        return Evidence.relative_to(multinomial_log_pmf(counts, near), log_ratio)

    def bic(self) -> Bic:
        counts, n = self.counts.values, self.counts.total
        shares, k = (counts / n, len(counts) - 1) if self.is_free else (self.weights, 0)
        return Bic.from_fit(multinomial_log_pmf(counts, shares), k, n)

    def draws(self, size: int, rng: np.random.Generator) -> xr.Dataset:
        import xarray as xr

        theta = np.tile(self.weights, (size, 1))
        if self.is_free:
            theta = draw_dirichlet(self.weights + self.counts.values, size, rng)
        labels = list(self.counts.levels[0])
        return xr.Dataset({"theta": (("draw", "category"), theta)}, {"category": labels})


@dataclass(frozen=True, eq=False, repr=False)
class MultinomialTest(BuiltInTest):
    """A test of stated probabilities θ for some categories (H0) against any others (H1).

    Parameters
    ----------
    counts : sequence or mapping
        One for each category, without a total. A mapping or a Series keeps its labels.
    null : sequence or mapping, optional
        The categories' weights under H0, in order or by label. They are normalised, and are equal
        by default.
    concentration : float, sequence or mapping
        Of H1's Dirichlet prior, for all categories or for each. 1 is uniform.
    hypotheses : mapping of str to Order, optional
        Orders of the probabilities, which are compared with H0 and H1.

    Examples
    --------
    >>> peas = bm.MultinomialTest([315, 108, 101, 32], null=[9, 3, 3, 1])
    >>> round(peas.compare().bayes_factor("H0", "H1"))
    3246

    References
    ----------
    Good (1967), A Bayesian significance test for multinomial distributions. Sarafoglou and
    others (2023), Evaluating multinomial order restrictions.
    """

    counts: ByCategory | Counts
    _: KW_ONLY
    null: ByCategory | None = None
    concentration: float | ByCategory = 1
    hypotheses: Mapping[str, Order | str] | None = None

    def __post_init__(self) -> None:
        normalise(self, counts=one_way(self.counts))
        if self.null is not None:
            null = self._by_category("null", self.null)
            checks.every("null", null, (null >= 0) & null.any(), "0 or more, and not all 0")
            normalise(self, null=null)
        alpha = self.concentration
        is_common = not np.iterable(alpha)
        given = (
            as_numbers([alpha], "concentration")
            if is_common
            else self._by_category("concentration", alpha)
        )
        checks.every("concentration", given, (given >= 1e-6) & (given <= 1e9), "from 1e-6 to 1e9")
        normalise(self, concentration=float(given[0]) if is_common else given)
        normalise(self, hypotheses=ReadOnly(_USUAL | self._orders()))
        assert list(self.models.values())  # Making them checks the orders.

    def _orders(self) -> dict[str, Order]:
        if not isinstance(self.hypotheses, Mapping | None):
            raise InputError(Argument("hypotheses"), " must map names to orders.")
        orders = {}
        for name, hypothesis in (self.hypotheses or {}).items():
            if isinstance(hypothesis, Order) and name not in _USUAL:
                orders[name] = hypothesis
            elif _USUAL.get(name) != hypothesis:
                raise InputError(
                    Argument("hypotheses"), " must map names other than H0 and H1 to orders."
                )
        if orders and not self._counts.is_labelled:
            raise InputError(
                "An order names categories, so the counts need labels: {'low': 9, 'high': 14}, "
                "or --counts low=9 high=14."
            )
        return orders

    @classmethod
    def from_data(
        cls,
        data: Tabular,
        outcome: str,
        counts: str | None = None,
        *,
        levels: Sequence[Level] | None = None,
        null: ByCategory | None = None,
        concentration: float | ByCategory = 1,
        hypotheses: Mapping[str, Order] | None = None,
    ) -> Self:
        """From a table with one row an observation, or one row a category.

        Parameters
        ----------
        outcome, counts : str
            Column names. Without `counts`, each row of `data` counts once.
        levels : sequence, optional
            All the categories, in order, those that never occurred included. By default they are
            the labels of `null`, or else those that occur.
        null, concentration, hypotheses
            As for `MultinomialTest`. Weights that are given in order need `levels`.
        """
        for values in (null, concentration):
            if levels is None and (labels := getattr(values, "keys", None)):
                levels = list(labels())
        if levels is None and (null is not None or np.iterable(concentration)):
            raise InputError(
                "Give the weights by label, or their order with ", keyword("levels"), "."
            )
        table = DataTable.of(data)
        if levels is not None:
            table = table.with_factor(table.factor(outcome).among(levels))
        tally = tabulate(table, [outcome], counts, {"levels": levels})
        return cls(tally, null=null, concentration=concentration, hypotheses=hypotheses)

    @property
    def _counts(self) -> Counts:
        return cast(Counts, self.counts)

    def _by_category(self, name: str, given: object) -> Floats:
        labels = self._counts.levels[0]
        if hasattr(given, "items") and self._counts.is_labelled:
            category = Factor(self._counts.names[0], labels, np.arange(len(labels)))
            by_position = {category.position(label): value for label, value in given.items()}
            given = [by_position[position] for position in sorted(by_position)]
        elif isinstance(given, Mapping):
            raise InputError(Argument(name), " has labels, so the counts need them too.")
        if len(values := as_numbers(given, name)) != len(labels):
            raise InputError(
                Argument(name), f" needs one value for each of {checks.listed(labels)}."
            )
        return values

    def _weights(self, given: object) -> Floats:
        return np.ones(len(self._counts.values)) * (1.0 if given is None else np.asarray(given))

    def model_of(self, hypothesis: Order | str) -> Model:
        if isinstance(hypothesis, Order):
            (name,), (labels,) = self._counts.names, self._counts.levels
            if self._counts.rows and hypothesis.factor != name:
                raise checks.unknown("factor", hypothesis.factor, [name])
            steps = hypothesis.positions(Factor(hypothesis.factor, labels, np.arange(len(labels))))
            return OrderedMultinomial(self._counts, self._weights(self.concentration), steps)
        if checks.choice("hypothesis", hypothesis, ("fixed", "free")) == "free":
            return MultinomialModel(self._counts, self._weights(self.concentration), True)
        return MultinomialModel(self._counts, self._null_shares, False)

    @property
    def _null_shares(self) -> Floats:
        null = self._weights(self.null)
        return null / null.sum()

    def classical(self) -> Mapping[str, Classical]:
        counts, expected = self._counts.values, self._counts.total * self._null_shares
        if (possible := expected > 0).sum() < 2:
            return {}
        statistic = float(((counts - expected)[possible] ** 2 / expected[possible]).sum())
        statistic = math.inf if counts[~possible].any() else statistic
        return {"Pearson's chi-squared test": chi_squared_test(statistic, int(possible.sum()) - 1)}

    def describe(self) -> Description:
        counts = self._counts
        data = f"{counts.total:,} observations in {counts.size} categories"
        facts = [Fact.parameter("θ, the probabilities of the categories")]
        return Description.of("Bayesian multinomial test", data, facts, ["theta"], counts.rows)

    def shown_data(self) -> Counts:
        return self._counts

    def plot_of(self, style: Style, title: str) -> Figure:
        from bayesmodels.reporting.plots.shares import plot_shares

        return plot_shares(self._counts, style, title, self._null_shares)

    def digest_of(self, scores: Scores) -> Digest:
        counts, null = self._counts, self._null_shares
        shares, size = counts.values / counts.total, None
        if null.all() and len(null) <= _MOST_SIZED:
            theta = sizes.drawn(scores, self.model_of("free"), "theta", len(null))
            size = Estimate.from_draws(
                "Cohen's w", np.sqrt(((theta - null) ** 2 / null).sum(axis=1))
            )
        ends = [
            Phrase(
                level(counts.names[0] if counts.rows else "category", counts.levels[0][i]),
                observed.aside(
                    f"{observed.percent(shares[i])} against {observed.percent(null[i])}"
                ),
            )
            for i in (np.argmax(shares - null), np.argmin(shares - null))
        ]
        found = fill("{} was furthest above its expected share, and {} furthest below", *ends)
        kind = "equal" if self.null is None else "the expected"
        statement = Statement(
            "free probabilities",
            f"{kind} probabilities",
            found if abs(shares - null).max() > 1e-12 else "",
            size,
        )
        alpha = self._weights(self.concentration)
        prior = (
            f"of concentration {alpha[0]:g}"
            if not np.ptp(alpha)
            else "with the concentrations given"
        )
        return Digest(
            {"": statement},
            observed.counts_section(counts),
            sample_checks.of_counts(counts),
            sample=f"{counts.total:,} observations",
            method=f"a Dirichlet prior {prior}",
            basis="under H1",
            words=observed.count_words(counts),
        )

    @property
    def prior_scale(self) -> float:
        """The reciprocal of the mean concentration."""
        return 1 / float(self._weights(self.concentration).mean())

    def with_prior_scale(self, scale: float) -> Self:
        factor = self.prior_scale / checks.positive("scale", scale)
        return replace(self, concentration=self._weights(self.concentration) * factor)

    def sequence(self) -> tuple[int, str]:
        return len(self._counts.order), "observations"

    def after_steps(self, steps: int) -> Self:
        return replace(self, counts=self._counts.first(checks.count("steps", steps, 1)))

    def at_sample_size(self, n: int) -> Self:
        return replace(self, counts=self._counts.resized(checks.count("n", n, 1)))
