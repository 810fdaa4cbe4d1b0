"""Rows that the fixed effects can fit perfectly, so that their likelihood has no peak."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesmodels.errors import EvidenceError
from bayesmodels.mixed.generalised import Generalised
from bayesmodels.mixed.quadratic import Quadratic
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats

# The first bump lies near the cone's edge; one much nearer the origin would only waste draws.
_STRETCHES = 0.85 * np.concatenate([1.5 ** np.arange(8), 1.5**7 * 2.0 ** np.arange(1, 12)])


def separated_rows(problem: Generalised, used: np.ndarray) -> np.ndarray:
    """All the rows whose fit some direction improves for ever, while it harms no other row."""
    from scipy.optimize import linprog

    signs, found = problem.family.escapes(), np.zeros(len(problem.counts), dtype=bool)
    if not signs.any():
        return found
    columns = problem.fixed[:, used][:, problem.prior.locations :]
    rows, which = np.unique(np.column_stack([signs * 0 + 1, columns]), axis=0, return_inverse=True)
    rises, falls = (np.bincount(which, signs != sign) == 0 for sign in (1, -1))
    free = rises | falls
    # Only directions that leave every other row as it is can serve.
    values, vectors = np.linalg.eigh(rows[~free].T @ rows[~free])
    directions = vectors[:, values <= 1e-11 * max(values[-1], 1)]
    margins = (rows * (1.0 * rises - falls)[:, None]) @ directions
    margins[np.abs(margins) < 1e-9] = 0
    escaped = np.zeros(len(rows), dtype=bool)
    while margins[~escaped].any():
        left = margins[free & ~escaped]
        best = linprog(-left.sum(axis=0), -left, np.zeros(len(left)), bounds=(-1, 1))
        if not best.success:
            raise EvidenceError(f"The data could not be checked for separation: {best.message}")
        if not (more := ~escaped & (margins @ best.x > 1e-6)).any():
            break
        escaped |= more
    return escaped[which]


@dataclass(frozen=True, eq=False)
class Bumps:
    """A sum of Gaussian bumps in the fixed effects, in place of the separated rows' likelihood.

    That likelihood is near 1 throughout a cone. Each bump is the last one stretched away from the
    origin, so that together they fill the cone; a flat one at the end bounds the weights.

    Attributes
    ----------
    products : ndarray
        (bumps, columns, columns), ending with the response as in `Quadratic`.
    """

    products: Floats

    @classmethod
    def of(
        cls, problem: Generalised, quadratic: Quadratic, rows: np.ndarray, random: Floats
    ) -> Bumps:
        """`random` is each row's mean random part, which the bumps leave out."""
        size = len(quadratic.gaps)
        if not rows.any():
            return cls(np.zeros((1, size, size)))
        root, offset = np.sqrt(quadratic.weights[rows, 0]), problem.offset[rows]
        columns = root[:, None] * quadratic.columns[rows]
        aim = quadratic.pulls[rows, 0] / root + root * (offset - random[rows])
        aim, shift = (
            columns @ np.linalg.lstsq(columns, each, 1e-8)[0] for each in (aim, root * offset)
        )
        bumps = (np.column_stack([columns / by, aim - shift / by]) for by in _STRETCHES)
        return cls(np.array([*(b.T @ b for b in bumps), np.zeros((size, size))]))

    def log_chances(self, log_masses: Floats) -> Floats:
        """Of drawing from each bump, along the first axis: mostly by mass, but for the flat one."""
        if len(log_masses) == 1:
            return 0 * log_masses
        chances = 0.8 * normalised(log_masses[:-1].T).T + 0.1 / (len(log_masses) - 1)
        return np.log(np.vstack([chances, np.full(log_masses.shape[1], 0.1)]))
