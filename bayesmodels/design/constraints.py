"""Hypotheses about the order of means, and the contrasts that they stand for."""

from __future__ import annotations

import itertools
import math
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayesmodels import checks, limits
from bayesmodels.data.factors import Factor, Level
from bayesmodels.design.predictors import Predictors
from bayesmodels.errors import InputError
from bayesmodels.records import Floats

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Order:
    """The hypothesis that a factor's marginal means, probabilities or SDs rise along the levels.

    A tuple among the levels ties them: ``Order("dose", [0, (1, 2)])``. Levels that are left
    out are free.

    Examples
    --------
    >>> rising = {"rising": bm.Order("dose", [0.5, 1, 2])}
    >>> result = bm.ANOVA("len ~ dose", teeth, hypotheses=rising).compare()
    >>> round(result.bayes_factor("rising", "dose"), 1)
    6.0

    References
    ----------
    Klugkist, Laudy and Hoijtink (2005), Inequality constrained analysis of variance.
    """

    factor: str
    levels: Sequence[Level]

    def __post_init__(self) -> None:
        levels = self.levels
        if isinstance(levels, str | set | frozenset) or not np.iterable(levels):
            raise InputError(f"Order needs a list of levels, not {checks.shown(levels)}.")
        steps = tuple(tuple(level) if isinstance(level, list) else level for level in levels)
        object.__setattr__(self, "levels", steps)
        if sum(map(len, self._steps)) < 2 or not all(self._steps):
            raise InputError(f"Order needs two or more levels, not {checks.shown(levels)}.")

    @property
    def _steps(self) -> list[tuple[Level, ...]]:
        return [step if isinstance(step, tuple) else (step,) for step in self.levels]

    def positions(self, factor: Factor) -> list[list[int]]:
        """The numbers of the levels at each step."""
        steps = [[factor.position(level) for level in step] for step in self._steps]
        if len(set(itertools.chain(*steps))) < sum(map(len, steps)):
            raise InputError(f"The order {self} names a level twice.")
        limits.within(len(steps) - 1, limits.CONTRASTS, "contrasts")
        return steps

    def apply(self, predictors: Predictors) -> Cone:
        steps = self.positions(factor := predictors.factor(self.factor))
        leader = np.arange(len(factor.levels))
        for step in steps:
            leader[step] = min(step)
        leaders, number = np.unique(leader, return_inverse=True)
        if len(leaders) < 2:
            raise InputError(f"Tying every level of {factor.name!r} leaves the model without it.")
        if len(leaders) < len(leader):
            members = [itertools.compress(factor.levels, leader == first) for first in leaders]
            levels = tuple(" = ".join(map(str, tied)) for tied in members)
            predictors = predictors.with_factor(Factor(factor.name, levels, number[factor.codes]))
        means = predictors.cell_columns([factor.name])[[number[step[0]] for step in steps]]
        # The prior treats levels alike, so all their orders are equally likely.
        return Cone(predictors, np.diff(means, axis=0), -math.lgamma(len(steps) + 1))

    def __str__(self) -> str:
        steps = (" = ".join(map(str, step)) for step in self._steps)
        return f"{self.factor}: {' < '.join(steps)}"


def step_numbers(steps: Sequence[Sequence[int]], levels: int) -> np.ndarray:
    """Each level's step in an order. The levels that it leaves out follow, one a step."""
    numbers = len(steps) + np.arange(levels)
    for number, step in enumerate(steps):
        numbers[list(step)] = number
    return np.unique(numbers, return_inverse=True)[1]


@dataclass(frozen=True)
class Constraint:
    """The hypothesis that some contrasts of the cell means are all positive.

    `function` takes the cell means as a labelled ``xarray.DataArray`` and returns one contrast
    or several, such as ``lambda m: m.sel(dose=2) - m.sel(dose=1)``. They must be linear, with
    weights that sum to zero. `description` stands for the function in print.

    Examples
    --------
    >>> better = {"OJ": bm.Constraint(lambda means: means.sel(supp="OJ") - means.sel(supp="VC"))}
    >>> result = bm.ANOVA("len ~ supp", teeth, hypotheses=better).compare()
    >>> round(result.bayes_factor("OJ", "supp"), 1)
    1.9

    References
    ----------
    Klugkist, Laudy and Hoijtink (2005), Inequality constrained analysis of variance.
    """

    function: Callable[[xr.DataArray], ArrayLike | Sequence[ArrayLike]]
    description: str = "contrasts of the cell means are positive"

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"Constraint needs a function, not {checks.shown(self.function)}.")

    def apply(self, predictors: Predictors) -> Cone:
        weights = self._weights(predictors)
        rows = weights @ predictors.cell_columns(list(predictors.factors))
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
        return Cone(predictors, _irredundant(rows * (np.abs(rows) > 1e-9)), None)

    def _weights(self, predictors: Predictors) -> Floats:
        """Read off by applying the function to each cell's indicator."""
        import xarray as xr

        if not predictors.factors:
            raise InputError("A constraint compares cell means, so the formula needs a factor.")
        coords = {name: list(factor.levels) for name, factor in predictors.factors.items()}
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
            values = np.concatenate(
                [np.asarray(piece).ravel() for piece in pieces] or [np.empty(0)]
            )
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

    def __reduce__(self) -> tuple[object, ...]:
        """Plain pickle cannot hold a lambda."""
        import cloudpickle

        return _unpickled, (cloudpickle.dumps(self.function), self.description)


def _unpickled(function: bytes, description: str) -> Constraint:
    return Constraint(pickle.loads(function), description)


@dataclass(frozen=True, eq=False)
class Cone:
    """A constraint on a design: rows over its fixed columns, and their prior mass if known."""

    predictors: Predictors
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
