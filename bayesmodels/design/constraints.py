"""Hypotheses about the order of means, and the contrasts that they stand for."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.design.columns import Factor
from bayesmodels.design.linear import Design
from bayesmodels.errors import InputError
from bayesmodels.records import Floats


@dataclass(frozen=True, init=False)
class Order:
    """The hypothesis that a factor's marginal means increase along the given levels.

    A tuple among the levels ties them: ``Order("dose", [0, (1, 2)])``. Levels that are left
    out are free.
    """

    factor: str
    levels: tuple[Any, ...]

    def __init__(self, factor: str, levels: Sequence[Any]) -> None:
        if isinstance(levels, str | set | frozenset) or not np.iterable(levels):
            raise InputError(f"Order needs a list of levels, not {checks.shown(levels)}.")
        steps = tuple(tuple(level) if isinstance(level, list) else level for level in levels)
        object.__setattr__(self, "factor", factor)
        object.__setattr__(self, "levels", steps)
        if sum(map(len, self._steps)) < 2 or not all(self._steps):
            raise InputError(f"Order needs two or more levels, not {checks.shown(levels)}.")

    @property
    def _steps(self) -> list[tuple[Any, ...]]:
        return [step if isinstance(step, tuple) else (step,) for step in self.levels]

    def apply(self, design: Design) -> Cone:
        factor = design.factor(self.factor)
        steps = [[factor.position(level) for level in step] for step in self._steps]
        if len(set(itertools.chain(*steps))) < sum(map(len, steps)):
            raise InputError(f"The order {self} names a level twice.")
        limits.within(len(steps) - 1, limits.CONTRASTS, "contrasts")
        leader = np.arange(len(factor.levels))
        for step in steps:
            leader[step] = min(step)
        leaders, number = np.unique(leader, return_inverse=True)
        if len(leaders) < 2:
            raise InputError(f"Tying every level of {factor.name!r} leaves the model without it.")
        if len(leaders) < len(leader):
            members = [itertools.compress(factor.levels, leader == first) for first in leaders]
            levels = tuple(" = ".join(map(str, tied)) for tied in members)
            design = design.with_factor(Factor(factor.name, levels, number[factor.codes]))
        means = design.cell_columns([factor.name])[[number[step[0]] for step in steps]]
        # The prior treats levels alike, so all their orders are equally likely.
        return Cone(design, np.diff(means, axis=0), -math.lgamma(len(steps) + 1))

    def __str__(self) -> str:
        steps = (" = ".join(map(str, step)) for step in self._steps)
        return f"{self.factor}: {' < '.join(steps)}"


@dataclass(frozen=True)
class Constraint:
    """The hypothesis that some contrasts of the cell means are all positive.

    `function` takes the cell means as a labelled ``xarray.DataArray`` and returns one contrast
    or several, such as ``lambda m: m.sel(dose=2) - m.sel(dose=1)``. They must be linear, with
    weights that sum to zero. `description` stands for the function in print.
    """

    function: Callable[[Any], Any]
    description: str = "contrasts of the cell means are positive"

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"Constraint needs a function, not {checks.shown(self.function)}.")

    def apply(self, design: Design) -> Cone:
        weights = self._weights(design)
        rows = weights @ design.cell_columns(list(design.factors))
        sizes = np.abs(weights).sum(axis=1)
        if (np.abs(rows[:, 0]) > 1e-9 * sizes).any():
            raise InputError(
                "A constraint's weights must sum to zero: the overall level of the response has "
                "no prior. Compare means with each other."
            )
        if (np.linalg.norm(rows, axis=1) <= 1e-9 * sizes).any():
            raise InputError(
                "One of the contrasts is always zero under this formula. Does it need an "
                "interaction that the formula lacks?"
            )
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        return Cone(design, _irredundant(rows * (np.abs(rows) > 1e-9)), None)

    def _weights(self, design: Design) -> Floats:
        """Read off by applying the function to each cell's indicator."""
        import xarray as xr

        if not design.factors:
            raise InputError("A constraint compares cell means, so the formula needs a factor.")
        coords = {name: list(factor.levels) for name, factor in design.factors.items()}
        shape = [len(levels) for levels in coords.values()]
        limits.within(cells := math.prod(shape), limits.COLUMNS, "cells in a constraint")
        template = xr.DataArray(np.zeros(shape), coords, list(coords))

        def applied(means: Floats) -> Floats:
            try:
                with np.errstate(all="ignore"):
                    result = self.function(template.copy(data=means.reshape(shape).copy()))
            except (LookupError, ValueError, AttributeError, TypeError) as error:
                raise InputError(
                    f"The constraint failed on the cell means ({error}). They have {coords}."
                ) from error
            pieces = result if isinstance(result, list | tuple) else [result]
            values = np.concatenate([np.ravel(piece) for piece in pieces] or [np.empty(0)])
            if values.dtype.kind != "f" or not values.size or np.isinf(values).any():
                raise InputError("A constraint must return differences such as a - b, not a > b.")
            return values

        limits.within(len(applied(np.zeros(cells))), limits.CONTRASTS, "contrasts")
        weights = np.array([applied(indicator) for indicator in np.eye(cells)]).T
        probes = np.random.default_rng(0).normal(size=(3, cells)) * [[1], [1e3], [1e-3]]
        for probe in (*probes, *-probes):
            slack = 1e-9 * np.abs(weights) @ np.abs(probe)
            if not (np.abs(applied(probe) - weights @ probe) <= slack).all():
                raise InputError(
                    "A constraint must be linear in the cell means, with no constant: otherwise "
                    "it depends on their location or scale, which have no prior."
                )
        return weights

    def __str__(self) -> str:
        return self.description


@dataclass(frozen=True, eq=False)
class Cone:
    """A constraint on a design: rows over its fixed columns, and their prior mass if known."""

    design: Design
    contrasts: Floats
    log_prior_probability: float | None


def _irredundant(rows: Floats) -> Floats:
    """Without rows that the others imply; refused if they cannot all hold."""
    from scipy.optimize import nnls

    on_average = np.vstack([rows.T, np.ones(len(rows))])
    if nnls(on_average, np.append(np.zeros(rows.shape[1]), 1))[1] < 1e-7:
        raise InputError("The contrasts contradict each other: they cannot all be positive.")
    kept = list(range(len(rows)))
    for row in range(len(rows)):
        others = [other for other in kept if other != row]
        if others and nnls(rows[others].T, rows[row])[1] < 1e-9:
            kept = others
    return rows[kept]
