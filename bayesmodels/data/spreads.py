"""The standard deviations of several independent groups."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bayesmodels import checks, limits
from bayesmodels.data.columns import as_numbers
from bayesmodels.data.factors import Factor, Level, cell_means
from bayesmodels.data.responses import check_not_binary
from bayesmodels.data.samples import side_by_side
from bayesmodels.data.table import DataTable, complete_rows
from bayesmodels.errors import Argument, InputError, NotApplicable
from bayesmodels.numerics.rounding import rounding_noise
from bayesmodels.records import Floats, Numbers, RowCount


@dataclass(frozen=True, eq=False)
class Spreads:
    """From raw data, they keep the `values` in the order of collection.

    `factor` has the groups as its levels, and the values' groups as its codes. Its name is empty
    unless they come from a table.
    """

    sds: Floats
    sizes: Floats
    factor: Factor
    rows: RowCount | None = None
    values: Floats | None = None
    response: str = "value"

    @classmethod
    def of_statistics(cls, sds: Numbers, ns: Numbers) -> Spreads:
        sds, sizes = as_numbers(sds, "sds"), as_numbers(ns, "ns")
        if len(sds) != len(sizes) or len(sds) < 2:
            raise InputError(
                Argument("sds"), " and ns need a value for each of two or more groups."
            )
        limits.within(len(sds), limits.STUDIES, "groups")
        checks.every("sds", sds, sds > 1e-100 * np.nanmax(sds, initial=0), "above 0")
        checks.counts("ns", sizes, 2)
        return cls(sds, sizes, Factor("", _numbered(len(sds)), np.zeros(0, dtype=int)))

    @classmethod
    def of_samples(cls, samples: Sequence[Numbers]) -> Spreads:
        names: tuple[Level, ...] = tuple(str(getattr(each, "name", None) or "") for each in samples)
        names = names if all(names) and len(set(names)) == len(names) else _numbered(len(names))
        given = [
            as_numbers(each, _named("", name)) for each, name in zip(samples, names, strict=True)
        ]
        if len(given) < 2:
            raise InputError("A test of variances needs two or more samples, each an argument.")
        present, size = [values[~np.isnan(values)] for values in given], sum(map(len, given))
        order = side_by_side(present)
        groups = np.repeat(np.arange(len(given)), list(map(len, present)))
        rows = RowCount(size).dropping("missing", size - len(order))
        check_not_binary("The response", values := np.concatenate(present)[order])
        return cls._of(values, Factor("", names, groups[order]), rows, "value")

    @classmethod
    def of_table(
        cls, table: DataTable, outcome: str, group: str, levels: Sequence[Level] | None
    ) -> Spreads:
        values, factor = table.numbers(outcome), table.factor(group)
        faults = {f"without {group}": factor.codes < 0}
        if levels is not None:
            factor = factor.reordered(factor.positions("levels", levels))
            faults[f"at other levels of {group}"] = factor.codes < 0
        kept, rows = complete_rows(table.size, faults | {f"without {outcome}": np.isnan(values)})
        if len(factor.levels) < 2:
            raise InputError(f"A test of variances needs two or more levels of {group!r}.")
        check_not_binary(repr(outcome), values[kept])
        return cls._of(values[kept], replace(factor, codes=factor.codes[kept]), rows, str(outcome))

    @classmethod
    def _of(cls, values: Floats, factor: Factor, rows: RowCount, response: str) -> Spreads:
        groups, names = factor.codes, [_named(factor.name, level) for level in factor.levels]
        limits.within(len(names), limits.STUDIES, "groups")
        sizes = np.bincount(groups, minlength=len(names)).astype(float)
        if sizes.min() < 2:
            raise InputError(f"Too few values: {names[sizes.argmin()]} needs 2 or more.")
        deviations = values - cell_means(values, groups, len(names))[groups]
        unit = abs(deviations).max() or 1.0
        sds = unit * np.sqrt(np.bincount(groups, (deviations / unit) ** 2) / (sizes - 1))
        if sds.min() <= rounding_noise(values[groups == sds.argmin()]):
            raise InputError(f"There is no variation in {names[sds.argmin()]}, up to rounding.")
        return cls(sds, sizes, factor, rows, values, response)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(_named(self.factor.name, level) for level in self.factor.levels)

    @property
    def df(self) -> Floats:
        return self.sizes - 1

    @property
    def pooled(self) -> float:
        """The pooled SD."""
        unit = self.sds.max()
        return float(unit * np.sqrt(np.average((self.sds / unit) ** 2, weights=self.df)))

    @property
    def ratios(self) -> Floats:
        """Each variance over the pooled one."""
        return (self.sds / self.pooled) ** 2

    def in_order(self) -> tuple[Floats, np.ndarray]:
        """The values and their groups."""
        if self.values is None:
            raise NotApplicable("A statistic has no raw data in the order of collection.")
        return self.values, self.factor.codes

    def first(self, steps: int) -> Spreads:
        values, groups = (each[:steps] for each in self.in_order())
        return self._of(
            values, replace(self.factor, codes=groups), RowCount(len(values)), self.response
        )

    def excess_kurtosis(self) -> tuple[float, float]:
        """Within the groups, and about how often normal values would give more."""
        (values, groups), n = self.in_order(), self.sizes
        scores = (values - cell_means(values, groups, len(n))[groups]) / self.sds[groups]
        kurtoses = np.bincount(groups, scores**4) * n / self.df**2
        excess = float(np.average(kurtoses - 3 * self.df / (n + 1), weights=n))
        return excess, float(special.ndtr(-math.log1p(excess / 3) * math.sqrt(n.sum() * 9 / 24)))


def _numbered(count: int) -> tuple[int, ...]:
    return tuple(range(1, count + 1))


def _named(factor: str, level: Level) -> str:
    return f"{factor or 'group' * isinstance(level, int)} {level}".strip()
