"""Refusals of designs that cannot be analysed, each with its cause and the way out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bayesmodels import checks
from bayesmodels.data.factors import AS_CATEGORICAL, Factor, grid_codes
from bayesmodels.design.formula import Term, label
from bayesmodels.errors import Argument, InputError
from bayesmodels.numerics.rounding import rounding_noise
from bayesmodels.records import Floats

_MOST_NUMERIC_LEVELS = 20
# The share of a column's variance that the earlier columns must leave unexplained.
_SMALLEST_TOLERANCE = 1e-10


def check_varies(name: str, spread: float, values: Floats) -> None:
    if spread <= rounding_noise(values):
        raise InputError(f"There is no variation in {name!r}: all its values are the same.")


def check_not_continuous(factor: Factor) -> None:
    """Numbers with many levels, or many lone ones, in unequal counts, were not designed."""
    counts = np.bincount(factor.codes[factor.codes >= 0], minlength=1)
    designed = counts.min() >= max(2, 0.75 * counts.max())
    scattered = len(counts) > 5 and 3 * (counts == 1).sum() >= len(counts)
    if scattered or (len(counts) > _MOST_NUMERIC_LEVELS and not designed):
        raise InputError(
            f"{factor.name!r} looks continuous: it has {len(counts):,} different numbers in "
            f"{counts.sum():,} rows, which leaves few or no error degrees of freedom for a factor. "
            "Name it in ",
            Argument("covariates"),
            " or, if it is a factor, in ",
            AS_CATEGORICAL,
            ".",
        )


def check_not_stray_text(factor: Factor) -> None:
    """A covariate that was read as text would otherwise pass for a factor."""
    words = [x for x in factor.levels if not re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", str(x))]
    if len(factor.levels) - len(words) > max(len(words), 1 if words else 5):
        found = f"has {checks.listed(words, 3)} among numbers" if words else "holds numbers as text"
        raise InputError(
            f"{factor.name!r} {found}. Correct the column or, if it is a factor, name it in ",
            Argument("factors"),
            ".",
        )


def check_levels(factors: Iterable[Factor]) -> None:
    for factor in factors:
        if len(factor.levels) < 2:
            raise InputError(
                f"{factor.name!r} has only the level {checks.listed(factor.levels)} in the "
                "complete rows. A factor needs two or more."
            )


def check_cells(terms: Sequence[Term], factors: Mapping[str, Factor]) -> None:
    for term in terms:
        crossed = [factors[name] for name in term if name in factors]
        if len(crossed) < 2 or any(set(term) < set(other) for other in terms):
            continue
        codes, cells = grid_codes(crossed, len(crossed[0].codes))
        counts = np.bincount(codes, minlength=cells)
        if not counts.all():
            empty = np.unravel_index(counts.argmin(), [len(f.levels) for f in crossed])
            cell = ", ".join(
                f"{factor.name} = {checks.shown(factor.levels[index])}"
                for factor, index in zip(crossed, empty, strict=True)
            )
            raise InputError(
                f"The cell {cell} is empty, so {label(term)} cannot be estimated. Drop that "
                "interaction or, if the factors are confounded, combine them into one."
            )


def check_error_df(rows: int, columns: int) -> None:
    if rows <= columns:
        raise InputError(
            f"There are no error degrees of freedom: {rows} rows for {columns} coefficients. "
            "Each cell needs more than one row, or the formula fewer terms."
        )


def check_replication(grouping: Factor, between_columns: int) -> None:
    if len(grouping.levels) <= between_columns:
        raise InputError(
            f"{grouping.name!r} is confounded with the groups: it has {len(grouping.levels)} "
            "levels, and each group needs more than one. Check that it is the id column."
        )


def check_rank(root: Floats, spans: Mapping[Term, np.ndarray]) -> None:
    """From R of the fixed columns' QR decomposition, name a term that the earlier ones fix."""
    explained = np.diag(root) ** 2 <= _SMALLEST_TOLERANCE * (root**2).sum(axis=0)
    for term, span in spans.items():
        if explained[span].any():
            first = span[explained[span].argmax()]
            sizes = np.linalg.norm(root, axis=0)
            weights = np.abs(np.linalg.solve(root[:first, :first], root[:first, first]))
            involved = np.append(weights * sizes[:first], np.zeros(len(root))) > 1e-4 * sizes[first]
            others = [label(t) for t, s in spans.items() if t != term and involved[s].any()]
            raise InputError(
                f"{label(term)} is confounded (collinear) with {', '.join(others) or 'the mean'}, "
                "so their effects cannot be told apart. Drop one of them."
            )


def check_residual(residual_spread: float, resolution: float) -> None:
    if residual_spread <= resolution:
        raise InputError(
            "There is no variation left for the error: the full model is a perfect fit, or has "
            "no error degrees of freedom. Check for repeated rows, or a predictor that is "
            "computed from the response."
        )
