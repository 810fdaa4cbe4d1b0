"""The ANOVA table of a balanced design, by error stratum."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesmodels.data.factors import Factor, grid_codes
from bayesmodels.design.coding import contrasts
from bayesmodels.design.predictors import Predictors
from bayesmodels.records import Floats


@dataclass(frozen=True)
class Variation:
    """One row of the table. `norm` is the squared length of each of its design columns."""

    ss: float
    df: int
    norm: float = math.nan


@dataclass(frozen=True)
class StrataTable:
    """Sums of squares of the standardised response.

    `random` follows the design's random terms; `stratum` gives each fixed term's position
    among them, or -1 for the error's stratum.
    """

    fixed: Sequence[Variation]
    random: Sequence[Variation]
    stratum: np.ndarray
    error: Variation


def _rotated(means: Floats, axes: range) -> Floats:
    """Along each axis, the first entry becomes the scaled mean and the rest the contrasts."""
    for axis in axes:
        levels = means.shape[axis]
        basis = np.hstack([np.full((levels, 1), levels**-0.5), contrasts(levels)])
        means = np.moveaxis(np.tensordot(means, basis, (axis, 0)), -1, axis)
    return means


def _squares_by_term(rotated: Floats, axes: range) -> Floats:
    """Squares summed to two entries an axis: without that factor, and with it."""
    squares = rotated**2
    for axis in axes:
        squares = np.add.reduceat(squares, [0, 1], axis=axis)
    return squares


def _equal_counts(codes: np.ndarray, cells: int) -> bool:
    return cells <= len(codes) and np.ptp(np.bincount(codes, minlength=cells)) == 0


def balanced_table(predictors: Predictors, z: Floats) -> StrataTable | None:
    """None unless every group has equally many subjects, and every cell equally many rows."""
    if predictors.covariates or len(predictors.groupings) > 1:
        return None
    size = predictors.size
    if math.prod(len(factor.levels) for factor in predictors.factors.values()) > size:
        return None
    names = predictors.within[predictors.groupings[0].name] if predictors.groupings else ()
    within = [predictors.factors[name] for name in names]
    between = [factor for name, factor in predictors.factors.items() if name not in names]
    group, groups = grid_codes(between, size)
    # Without subjects, each group stands as one.
    unit = (
        predictors.groupings[0] if predictors.groupings else Factor("", tuple(range(groups)), group)
    )
    cell, cells = grid_codes([unit, *within], size)
    if not (_equal_counts(cell, cells) and _equal_counts(group, groups)):
        return None
    units, replicates = len(unit.levels), size // cells
    means = np.bincount(cell, z) / replicates
    pure_error = float(((z - means[cell]) ** 2).sum())
    group_of_unit = np.empty(units, dtype=int)
    group_of_unit[unit.codes] = group
    between_shape, within_shape = ([len(f.levels) for f in part] for part in (between, within))
    scores = means.reshape(units, -1)[np.argsort(group_of_unit, kind="stable")]
    scores = math.sqrt(replicates) * scores.reshape(groups, -1, *within_shape)
    within_axes, all_axes = range(2, scores.ndim), range(len(predictors.factors))
    group_means = scores.mean(axis=1, keepdims=True)
    deviations = _rotated(scores - group_means, within_axes)
    residual = np.array(_squares_by_term(deviations, within_axes).sum(axis=(0, 1)))
    effects = _rotated(group_means.reshape(between_shape + within_shape), all_axes)
    explained = _squares_by_term(effects, all_axes) * (units // groups)
    return _assembled(predictors, [*between, *within], explained, residual, pure_error)


def _assembled(
    predictors: Predictors,
    factors: list[Factor],
    explained: Floats,
    residual: Floats,
    pure_error: float,
) -> StrataTable:
    """Each effect goes to its term if the formula has it, and otherwise to its stratum."""
    size, names = predictors.size, [factor.name for factor in factors]
    within = names[len(names) - residual.ndim :]
    fixed, homes = [], []
    for term in predictors.formula.terms:
        index = tuple(int(name in term) for name in names)
        fixed.append(
            Variation(
                float(explained[index]), predictors.width(term), size / predictors.cells(term)
            )
        )
        homes.append(set(term) & set(within))
        explained[index] = 0
    explained[(0,) * len(names)] = 0
    residual += explained.sum(axis=tuple(range(len(names) - residual.ndim)))
    random, stratum = [], np.full(len(fixed), -1)
    for position, random_term in enumerate(predictors.random_terms):
        index = tuple(int(name in random_term.term) for name in within)
        inside = [home == set(random_term.term) for home in homes]
        stratum[inside] = position
        units = len(random_term.grouping.levels)
        df = units * random_term.width - (not random_term.within)
        df -= sum(source.df for source in itertools.compress(fixed, inside))
        random.append(Variation(float(residual[index]), df, size / (units * random_term.cells)))
        residual[index] = 0
    error_df = size - 1 - sum(source.df for source in (*fixed, *random))
    return StrataTable(
        fixed, random, stratum, Variation(pure_error + float(residual.sum()), error_df)
    )
