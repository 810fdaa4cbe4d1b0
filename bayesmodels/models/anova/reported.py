"""The full Bayes factor of one reported F."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayesmodels import bic, checks
from bayesmodels.core.scores import Scores
from bayesmodels.design.formula import Formula
from bayesmodels.design.printed import FactorialTable
from bayesmodels.errors import Argument, InputError
from bayesmodels.models.linear.scales import checked_scale
from bayesmodels.models.linear.space_models import Place
from bayesmodels.models.linear.statements import ETA
from bayesmodels.models.linear.table_models import TableModels
from bayesmodels.models.linear.table_test import TableTest
from bayesmodels.records import Bic, Description, Fact, Floats
from bayesmodels.reporting.digest import Digest


@dataclass(frozen=True)
class ReportedF:
    """`units` are subjects or observations, in `groups` of which the effect compares `cells`."""

    f: float
    df1: int
    df2: int
    units: int
    groups: int
    cells: int
    is_repeated: bool

    @classmethod
    def of(
        cls,
        f: float,
        df1: int,
        df2: int,
        n: int | None,
        subjects: int | None,
        groups: int,
        cells: int | None,
    ) -> ReportedF:
        """Refuses degrees of freedom that no balanced design has."""
        bic.from_f(f, df1, df2, n, subjects=subjects, groups=groups)  # Checks most of them.
        df1, df2, units = int(df1), int(df2), int(n or subjects or 0)
        groups = int(groups) if subjects else units - df2
        within = df2 // (units - groups)
        between = df1 // within
        if not subjects and groups <= df1:
            raise InputError(
                f"F({df1}, {df2}) between subjects needs ",
                Argument("n"),
                f" of at least {df1 + df2 + 1}. For repeated measures give ",
                Argument("subjects"),
                " in its place.",
            )
        # One between-subject degree of freedom beside subjects may also be that of their mean.
        fewest = 1 if subjects and between == 1 else between + 1
        if cells is None and fewest < groups:
            raise InputError(
                f"This design has {groups} between-subject cells or coefficients, and the prior "
                "depends on how many of them the effect compares. Give ",
                Argument("cells"),
                ": a factor's number of levels, their product for an interaction"
                f"{', or 1 for a purely within-subject effect' * (fewest == 1)}.",
            )
        cells = groups if cells is None else checks.count("cells", cells, 1)
        if not fewest <= cells <= groups or not (cells == 1 or _can_cross(cells, between)):
            raise InputError(
                Argument("cells", cells),
                f" does not fit F({df1}, {df2}) in a design of {groups} between-subject cells.",
            )
        return cls(float(f), df1, df2, units, groups, cells, bool(subjects))

    @property
    def within(self) -> int:
        """The degrees of freedom of the effect's stratum within one unit."""
        return self.df2 // (self.units - self.groups)

    @property
    def table(self) -> FactorialTable:
        ss, df, cells = np.array([[self.f * self.df1], [self.df1], [self.cells * self.within]])
        formula, size = Formula.of("", [["effect"]]), self.units * self.within
        return FactorialTable(formula, ss, df, cells, float(self.df2), self.df2, size)

    @property
    def bics(self) -> Mapping[str, Bic]:
        statistic = self.f, self.df1, self.df2
        if self.is_repeated:
            return bic.from_f(*statistic, subjects=self.units, groups=self.groups).bics
        return bic.from_f(*statistic, self.units).bics

    def resized(self, n: int) -> ReportedF:
        """With n units, and the same partial η²."""
        df2 = (checks.count("n", n, self.groups + 1) - self.groups) * self.within
        return replace(self, f=self.f * df2 / self.df2, df2=df2, units=n)

    @property
    def assumptions(self) -> str:
        others = ["the subjects"] * self.is_repeated
        others += ["the design's other terms"] * (self.groups > self.cells or self.is_repeated)
        return "; ".join(
            [
                *[f"{self.groups} groups of equal size and variance"] * (self.groups > 1),
                *["no missing cell"] * self.is_repeated,
                *["sphericity"] * (self.within > 1),
                "normal errors",
                *[f"flat priors on {' and on '.join(others)}"] * bool(others),
            ]
        )


def _can_cross(cells: int, df: int) -> bool:
    """Whether some factors have so many cells, and an interaction with so many df."""
    sizes = (k for k in range(2, int(cells**0.5) + 1) if not cells % k and not df % (k - 1))
    return cells == df + 1 or any(_can_cross(cells // k, df // (k - 1)) for k in sizes)


class _FModels(TableModels):
    reported: ReportedF

    def meaning(self, name: str) -> str:
        return "the effect" if self.places[name] else "no effect"

    def bics_at(self, places: Mapping[str, Place]) -> list[Bic]:
        return [self.reported.bics["H1" if place else "H0"] for place in places.values()]

    def unit_information_evidences(self) -> Floats:
        return np.full(len(self), np.nan)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FTest(TableTest):
    """The likelihood is that of F, which is noncentral under H1."""

    reported: ReportedF

    @classmethod
    def of(cls, reported: ReportedF, scale: float) -> Self:
        scales = {"fixed": checked_scale("scale", scale)}
        title = "Bayesian ANOVA"
        return cls(title, reported.table, scales=scales, as_pair=True, reported=reported)

    @cached_property
    def models(self) -> TableModels:
        plain = super().models
        pair = {"H0": "null", "H1": "effect"}
        models = _FModels(self.table, plain.space, pair, plain.inclusion, plain.scales)
        models.reported = self.reported
        return models

    def describe(self) -> Description:
        reported = self.reported
        units = "subjects with repeated measures" if reported.is_repeated else "observations"
        statistic = f"F({reported.df1}, {reported.df2}) = {reported.f:.6g}"
        data = f"a reported {statistic} from {reported.units:,} {units}"
        facts = [
            Fact("Assumed", reported.assumptions, "The analysis assumed {}."),
            *self.models.describe_priors(),
        ]
        return Description.of(self.title, data, facts, ["cohens_f_effect", "sigma"])

    @property
    def _measure(self) -> str:
        return ETA

    @property
    def _sides(self) -> tuple[str, str]:
        return "the effect", "no effect"

    def digest_of(self, scores: Scores) -> Digest:
        own, assumed = super().digest_of(scores), self.reported.assumptions.replace(";", ",")
        return replace(
            own, sample=self.describe().facts["Data"], method=f"{own.method}, assuming {assumed}"
        )

    def at_sample_size(self, n: int) -> Self:
        reported = self.reported.resized(n)
        return replace(self, table=reported.table, reported=reported)
