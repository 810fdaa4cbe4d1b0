"""The likelihood of each level of a grouping, with its own effects integrated out."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from bayesmodels.mixed import matrices
from bayesmodels.mixed.cross_products import Coding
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
    rows, columns = np.arange(len(counts)), coding.columns
    sums = sparse.csr_array((counts, (coding.codes, rows)), (coding.levels, len(rows)))
    pairs = (columns[:, :, None] * columns[:, None]).reshape(len(rows), -1)
    by_pair = coding.spread(columns).T, Coding(coding.codes, coding.levels, pairs).matrix.T

    def on_rows(effects: Floats) -> Floats:
        return coding.matrix @ np.einsum("abn,bln->lan", factor, effects).reshape(coding.size, -1)

    for _ in range(_NEWTON_STEPS):
        slopes, weights = family.derivatives(eta + on_rows(standard), extra)
        pulls = (by_pair[0] @ (counts[:, None] * slopes)).reshape(coding.levels, coding.width, -1)
        own = (by_pair[1] @ (counts[:, None] * weights)).reshape(*pulls.shape[:2], *pulls.shape[1:])
        precisions = np.einsum("lbcn,ban,cdn->adln", own, factor, factor, optimize=True)
        matrices.diagonal(precisions)[...] += 1
        roots = matrices.inverse_roots(precisions)
        half = matrices.times(roots, np.einsum("ban,lbn->aln", factor, pulls) - standard)
        standard = standard + matrices.transposed_times(roots, half)
    rule = LevelRule(16, 2.0) if coding.width == 1 else LevelRule(32)
    logs, _ = over_levels(
        rule, roots, standard, eta, on_rows, lambda at: sums @ family.log_likelihood(at, extra), rng
    )
    return logs + matrices.log_diagonal(roots)
