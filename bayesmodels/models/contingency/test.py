"""The test of association in a contingency table."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self, cast

import numpy as np

from bayesmodels import checks
from bayesmodels.core import sizes
from bayesmodels.core.hypotheses import ReadOnly
from bayesmodels.core.hypothesis_test import BuiltInTest, normalise
from bayesmodels.core.scores import Scores
from bayesmodels.data.counts import Counts, tabulate, two_way
from bayesmodels.data.factors import Level
from bayesmodels.data.table import DataTable, Tabular
from bayesmodels.errors import Argument, InputError, keyword
from bayesmodels.models import sample_checks
from bayesmodels.models.contingency.model import INDEPENDENCE, ContingencyModel, Sampling
from bayesmodels.numerics.tails import chi_squared_test, z_test
from bayesmodels.records import ALTERNATIVES, Alternative, Classical, Description, Fact
from bayesmodels.reporting import observed
from bayesmodels.reporting.digest import Digest, Estimate, Statement
from bayesmodels.reporting.phrases import Phrase, fill, level, name
from bayesmodels.reporting.sections import worded

_MOST_CELLS_SIZED = 400
SAMPLINGS: dict[Sampling, str] = {
    "poisson": "Poisson: nothing was fixed in advance",
    "joint": "joint multinomial: the total was fixed",
    "rows": "independent multinomial: the row totals were fixed",
    "columns": "independent multinomial: the column totals were fixed",
    "hypergeometric": "hypergeometric: the row and column totals were fixed",
}


@dataclass(frozen=True, eq=False, repr=False)
class ContingencyTest(BuiltInTest):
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

    Examples
    --------
    >>> round(bm.ContingencyTest([[12, 5], [7, 16]]).compare().bayes_factor("H1", "H0"), 3)
    8.213

    References
    ----------
    Gunel and Dickey (1974), Bayes factors for independence in contingency tables. Jamil and
    others (2017), Default "Gunel and Dickey" Bayes factors for contingency tables.
    """

    table: Tabular
    _: KW_ONLY
    sampling: Sampling = "rows"
    concentration: float = 1
    alternative: Alternative | None = None
    hypotheses: Mapping[str, str] = field(init=False)

    def __post_init__(self) -> None:
        side = "two-sided" if self.alternative is None else self.alternative
        normalise(
            self,
            table=two_way(self.table),
            sampling=checks.choice("sampling", self.sampling, SAMPLINGS),
            concentration=checks.positive("concentration", self.concentration),
            alternative=checks.choice("alternative", side, ALTERNATIVES),
            hypotheses=ReadOnly({"H0": INDEPENDENCE, "H1": side}),
        )
        shape, size = self._counts.values.shape, self._counts.size
        if not (least := 1 - 1 / max(shape)) + 1e-12 < self.concentration <= 1e6:
            raise InputError(
                Argument("concentration"),
                f" must be above {least:.4g} for a {size} table, where the prior under "
                f"independence becomes proper, and at most 1e6, not {self.concentration:g}.",
            )
        fixed_margins, directed = self.sampling == "hypergeometric", side != "two-sided"
        if shape != (2, 2) and (fixed_margins or directed):
            what = ("sampling", self.sampling) if fixed_margins else ("alternative", side)
            raise InputError(Argument(*what), f" needs a 2 × 2 table, but this one is {size}.")
        if fixed_margins and directed:
            raise InputError("The hypergeometric test is two-sided. Choose another sampling plan.")

    @classmethod
    def from_data(
        cls,
        data: Tabular,
        rows: str,
        columns: str,
        counts: str | None = None,
        *,
        row_levels: Sequence[Level] | None = None,
        column_levels: Sequence[Level] | None = None,
        sampling: Sampling = "rows",
        concentration: float = 1,
        alternative: Alternative | None = None,
    ) -> Self:
        """From a table with one row an observation, or one row a cell.

        Parameters
        ----------
        rows, columns, counts : str
            Column names. Without `counts`, each row of `data` counts once.
        row_levels, column_levels : sequence, optional
            The levels to use, in order. A one-sided test needs both.
        sampling, concentration, alternative
            As for `ContingencyTest`.
        """
        levels = {"row_levels": row_levels, "column_levels": column_levels}
        table = tabulate(DataTable.of(data), (rows, columns), counts, levels)
        test = cls(table, sampling=sampling, concentration=concentration, alternative=alternative)
        if test.alternative != "two-sided" and (row_levels is None or column_levels is None):
            raise InputError(
                f"This test has a direction, so give the levels of {rows!r} and of {columns!r} in "
                "order, with ",
                keyword("row_levels"),
                " and ",
                keyword("column_levels"),
                ": 'greater' means that the first column's share is larger in the first row.",
            )
        return test

    @property
    def _counts(self) -> Counts:
        return cast(Counts, self.table)

    def model_of(self, hypothesis: str) -> ContingencyModel:
        checks.choice("hypothesis", hypothesis, (INDEPENDENCE, *ALTERNATIVES))
        return ContingencyModel(self._counts, self.sampling, self.concentration, hypothesis)

    def classical(self) -> Mapping[str, Classical]:
        counts = self._counts.values
        counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
        if not (df := (counts.shape[0] - 1) * (counts.shape[1] - 1)):
            return {}
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        chi_squared = float(((counts - expected) ** 2 / expected).sum())
        if self.alternative not in ("greater", "less"):
            return {"Pearson's chi-squared test": chi_squared_test(chi_squared, df)}
        z = math.copysign(math.sqrt(chi_squared), counts[0, 0] - expected[0, 0])
        return {f"z-test of two proportions, {self.alternative}": z_test(z, self.alternative)}

    def describe(self) -> Description:
        table, model = self._counts, self.model_of(self.hypotheses["H1"])
        data = f"{table.total:,} observations in a {table.size} table of {' by '.join(table.names)}"
        side = "two-sided" if self.alternative == "two-sided" else f"one-sided: {model.claim}"
        facts = [
            Fact("Sampling", SAMPLINGS[self.sampling], "The sampling plan was {}."),
            Fact("Direction", side, "The test was {}."),
        ]
        title = "Bayesian contingency table test"
        return Description.of(title, data, facts, [model.effect_name, "rates"], table.rows)

    def shown_data(self) -> Counts:
        table = self._counts
        if self.sampling != "columns":
            return table
        # Shares are of the totals that the design fixed.
        return Counts(
            table.values.T,
            table.names[::-1],
            table.levels[::-1],
            None,
            None,
            table.shown_orders[::-1],
        )

    def _size(self, scores: Scores) -> Estimate | None:
        """Without a direction, which would confine it."""
        if (cells := self._counts.values.size) > _MOST_CELLS_SIZED:
            return None
        model = self.model_of("two-sided")
        draws = sizes.drawn(scores, model, model.effect_name, cells)
        if cells > 4:
            return Estimate.from_draws("Cramér's V", draws, is_fraction=True)
        return Estimate.from_draws("OR", draws).mapped("OR", np.exp)

    def digest_of(self, scores: Scores) -> Digest:
        table, shown = self._counts, self.shown_data()
        rows, columns = (
            [level(n, x) for x in own[:2]] for n, own in zip(table.names, table.levels, strict=True)
        )
        topic = fill("an association between {} and {}", *map(name, table.names))
        if self.alternative != "two-sided":
            step = 1 if self.alternative == "greater" else -1
            topic = fill("a greater share of {} for {} than for {}", columns[0], *rows[::step])
        plan = SAMPLINGS[self.sampling].replace(": ", " sampling (") + ")"
        method = Phrase(f"{plan} and a Dirichlet prior of concentration {self.concentration:g}")
        found = observed.share_ranking(shown, 0 if table.values.size == 4 else _most_uneven(shown))
        if table.values.size == 4:
            odds = fill("OR is the odds of {} for {} over those for {}", columns[0], *rows)
            found, method = (
                fill("{}{}", found, worded("", f"; {odds}")),
                fill("{}, where {}", method, odds),
            )
        return Digest(
            {"": Statement(topic, "independence", found, self._size(scores))},
            observed.counts_section(shown),
            sample_checks.of_counts(table),
            sample=f"{table.total:,} observations",
            method=method,
            basis="under H1" if self.alternative == "two-sided" else "under a two-sided prior",
            words=observed.count_words(table),
        )

    @property
    def prior_scale(self) -> float:
        """The reciprocal of the concentration."""
        return 1 / self.concentration

    def with_prior_scale(self, scale: float) -> Self:
        return replace(self, concentration=1 / checks.positive("scale", scale))

    def sequence(self) -> tuple[int, str]:
        return len(self._counts.order), "observations"

    def after_steps(self, steps: int) -> Self:
        return replace(self, table=self._counts.first(checks.count("steps", steps, 1)))

    def at_sample_size(self, n: int) -> Self:
        return replace(self, table=self._counts.resized(checks.count("n", n, 1)))


def _most_uneven(counts: Counts) -> int:
    """The column that departs most from independence."""
    values = counts.values
    expected = np.outer(values.sum(axis=1), values.sum(axis=0)) / counts.total
    return int(
        ((values - expected) ** 2 / np.maximum(expected, 1e-300)).sum(axis=0).round(9).argmax()
    )
