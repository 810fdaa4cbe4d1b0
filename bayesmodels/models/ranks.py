"""The Mann–Whitney and signed-rank tests of a latent effect size."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, Unpack

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.ranks.blocks import Blocks
from bayesmodels.analytic.ranks.likelihood import RankLikelihood
from bayesmodels.analytic.ranks.recursion import large_blocks
from bayesmodels.core.hypothesis_test import normalise
from bayesmodels.core.tabulated import TabulatedData
from bayesmodels.data import samples as sampling
from bayesmodels.data.factors import Level
from bayesmodels.data.samples import Samples
from bayesmodels.data.table import DataTable, Tabular
from bayesmodels.errors import InputError
from bayesmodels.models import sample_checks
from bayesmodels.models.location import LocationTest
from bayesmodels.numerics.rounding import rounding_noise
from bayesmodels.numerics.tails import z_test
from bayesmodels.priors import Point, Prior
from bayesmodels.records import Classical, Description, Fact, Numbers
from bayesmodels.reporting.digest import Check, Digest
from bayesmodels.reporting.phrases import fill

if TYPE_CHECKING:
    from bayesmodels.core.options import HypothesisOptions


@dataclass(frozen=True, eq=False)
class RankData(TabulatedData):
    blocks: Blocks

    @property
    def n(self) -> int:
        return self.blocks.n

    @cached_property
    def integrated_likelihood(self) -> RankLikelihood:
        return RankLikelihood(self.blocks)

    @property
    def log_baseline(self) -> float:
        return self.blocks.log_null

    def rank_sum_z(self) -> float:
        """The first kind's rank sum, standardised with its ties and without the zeros."""
        counts = self.blocks.counts[bool(self.blocks.zeros) :].astype(float)
        sizes, (first, second) = counts.sum(axis=1), counts.sum(axis=0)
        ranks, n = sizes.cumsum() - (sizes - 1) / 2, first + second
        if self.blocks.is_signed:
            return float(ranks @ (counts[:, 0] - counts[:, 1]) / math.sqrt(sizes @ ranks**2))
        ranks -= (n + 1) / 2
        variance = first * second / (n * (n - 1)) * (sizes @ ranks**2)
        return float(ranks @ counts[:, 0] / math.sqrt(variance))


@dataclass(frozen=True, eq=False, repr=False)
class RankTest(LocationTest):
    """The Mann–Whitney test of two samples, or the signed-rank test of one sample or of pairs.

    The data reveal only the order of latent normal values with an SD of 1. The effect size δ is
    the difference between the groups' latent means, or the mean of the latent differences.

    Parameters
    ----------
    x, y : sequence of numbers
        Missing values are dropped and counted. Paired Series are matched by their index.
    paired : bool
    mu : float
        Is subtracted from x first.
    prior : Prior, default Cauchy(0, √2/2)
        δ under H1.
    alternative : {"two-sided", "greater", "less"}
        "greater" says that x tends to exceed y, or mu.
    hypotheses : mapping of str to Prior, optional
        Any number of priors on δ, in place of `prior` and `alternative`.
    equivalence : pair of float, optional
        Tests δ inside these bounds (H0) against outside them (H1).

    Examples
    --------
    >>> test = bm.RankTest.from_data(teeth, "len", group="supp")
    >>> round(test.compare().bayes_factor("H1", "H0"), 2)
    0.91

    References
    ----------
    Van Doorn, Ly, Marsman and Wagenmakers (2020), Bayesian rank-based hypothesis testing.
    """

    x: Numbers | Samples
    y: Numbers | None = None

    def __post_init__(self) -> None:
        normalise(self, paired=checks.flag("paired", self.paired), mu=checks.finite("mu", self.mu))
        large_blocks(self.data_model.blocks)
        if not isinstance(self.x, Samples):
            normalise(self, x=copy.copy(self.x), y=copy.copy(self.y))
        super().__post_init__()

    @classmethod
    def from_data(
        cls,
        data: Tabular,
        outcome: str,
        *,
        group: str | None = None,
        levels: Sequence[Level] | None = None,
        subject: str | None = None,
        paired: bool | None = None,
        mu: float = 0,
        **options: Unpack[HypothesisOptions],
    ) -> Self:
        """From a long table, as for `TTest.from_data`."""
        table = DataTable.of(data)
        samples = sampling.samples_from_table(table, outcome, group, levels, subject, paired)
        return cls(samples, paired=samples.paired, mu=mu, **options)

    @cached_property
    def samples(self) -> Samples:
        """The values that are used."""
        return sampling.as_samples(self.x, self.y, self.paired)

    @cached_property
    def data_model(self) -> RankData:
        first, *second = self.samples.groups
        if min(map(len, self.samples.groups)) < 1 or len(first) + sum(map(len, second)) < 2:
            raise InputError("Too few values: a rank test needs 2, and one in each group.")
        # Subtraction can part values that are equal as they were written.
        noise = float(rounding_noise(*self.samples.given, np.array([self.mu])))
        noise *= bool(self.mu or self.paired or self.samples.matching)
        if second:
            blocks = Blocks.of_samples(first - self.mu, second[0], noise)
        else:
            blocks = Blocks.of_differences(first - self.mu, noise)
        if len(blocks.counts) < 2 and (second or blocks.zeros):
            raise InputError(
                f"There is no variation: the values are all {'tied' if second else 'zero'}."
            )
        return RankData(blocks)

    def with_hypotheses(self, hypotheses: Mapping[str, Prior]) -> Self:
        data = replace(self.samples, is_sorted=False)
        return replace(self, x=data, y=None, **self.only(hypotheses))

    def continuing(self, earlier: Self) -> Self:
        batch = super().continuing(earlier)
        # The posterior of all the data lies between the two peaks.
        (peak,), _ = batch.data_model.integrated_likelihood.anchor()
        earlier.data_model.integrated_likelihood.prepare(Point(peak).parts[0])
        return batch

    def point_null_tests(self) -> Mapping[str, Classical]:
        if self.classical_null != 0:
            return {}
        kind = "signed-rank" if self.data_model.blocks.is_signed else "rank-sum"
        test = z_test(self.data_model.rank_sum_z(), self.priors.direction)
        return {self.classical_name(f"Wilcoxon's {kind} test, by its normal approximation"): test}

    def summaries(self, samples: Samples) -> tuple[float, list[str]]:
        return self.data_model.rank_sum_z(), [f"Mdn = {np.median(x):.5g}" for x in samples.given]

    def quick_checks(self, samples: Samples) -> list[Check]:
        """Ranks need neither equal variances nor light tails."""
        _, which, counts = np.unique(
            np.concatenate(samples.groups), return_inverse=True, return_counts=True
        )
        ranks = (counts.cumsum() - counts / 2)[which]
        return [
            sample_checks.dependence(
                samples, np.split(ranks, np.cumsum(list(map(len, samples.groups)))[:-1])
            )
        ]

    def own_digest(self) -> Digest:
        own = super().own_digest()
        main = replace(own.main, found=fill("by their ranks, {}", own.main.found))
        return replace(
            own, statements={"": main}, method=fill("{} on a latent normal scale", own.method)
        )

    def describe(self) -> Description:
        samples, blocks = self.samples, self.data_model.blocks
        facts = [
            *self.effect_facts(samples.names, "latent mean"),
            Fact.model("latent normal values, of which only the ranks are seen"),
        ]
        title = f"Bayesian {'signed-rank' if blocks.is_signed else 'Mann–Whitney'} test"
        return Description.of(title, samples.in_words(), facts, ["delta"], samples.rows)
