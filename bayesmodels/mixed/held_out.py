"""The likelihood of each level of a grouping, with its own effects integrated out."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from bayesmodels.mixed import matrices
from bayesmodels.mixed.cross_products import Coding
from bayesmodels.mixed.curvature import Curvature, ScaledDesign
from bayesmodels.mixed.families import Family
from bayesmodels.mixed.levels import LevelRule, over_levels
from bayesmodels.records import Floats

_NEWTON_STEPS = 3


def level_log_likelihoods(
    family: Family,
    counts: Floats,
    coding: Coding,
    factor: Floats,
    standard: Floats,
    eta: Floats,
    extra: Floats,
    rng: np.random.Generator,
) -> Floats:
    """(levels, draws), from draws of everything.

    `eta` leaves out this grouping, whose Cholesky `factor` and `standard` effects (width, levels,
    draws) are given apart. Those effects only start the search for each level's mode.
    """
    rows, design = np.arange(len(counts)), ScaledDesign([coding], [factor])
    sums = sparse.csr_array((counts, (coding.codes, rows)), (coding.levels, len(rows)))
    standard = standard[:, :, None]

    def on_rows(effects: Floats) -> Floats:
        return design.on_rows(0, effects)[:, 0]

    for _ in range(_NEWTON_STEPS):
        pair = family.derivatives(eta + on_rows(standard), extra)
        slopes, weights = (counts[:, None] * each for each in pair)
        roots = Curvature(design, weights).roots[0][:, :, :, None]
        pulls = design.level_sums(0, slopes[:, None]).swapaxes(0, 1) - standard
        standard = standard + matrices.transposed_times(roots, matrices.times(roots, pulls))
    rule = LevelRule(16, 2.0) if coding.width == 1 else LevelRule(32)
    logs, _ = over_levels(
        rule, roots, standard, eta, on_rows, lambda at: sums @ family.log_likelihood(at, extra), rng
    )
    return (logs + matrices.log_diagonal(roots))[:, 0]
