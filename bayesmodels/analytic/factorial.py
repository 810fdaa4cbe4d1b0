"""Balanced designs, from their ANOVA table alone and without sampling.

Given the error precision, the integral over every g factorises by stratum and then by term.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesmodels.analytic import precision, zellner_siow
from bayesmodels.numerics.special import LOG_2PI, log_sum_exp
from bayesmodels.records import Floats

_VALUES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Stratum:
    """A random term: the fixed terms inside it, its residual, and its column norm and scale."""

    terms: np.ndarray
    ss: float
    df: float
    norm: float
    scale: float


def _inflations(df: float, largest: float, norm: float, scale: float) -> tuple[Floats, Floats]:
    """Values of c·g that reach past `largest`, with their log weights under g's prior."""
    unit = norm * scale**2 / 2
    nodes, log_weights = zellner_siow.rule(int(df), math.ceil(math.log(max(1.0, largest / unit))))
    return unit * nodes, log_weights


def _log_normal(squares: Floats, df: float, variance: Floats) -> Floats:
    return -squares / variance - df / 2 * np.log(variance)


def log_term(squares: Floats, df: float, norm: float, scale: float, base: Floats) -> Floats:
    """A term's factor when it is in the model, for each half scaled sum of squares and base."""
    added, log_weights = _inflations(df, squares.max() + base.max(), norm, scale)
    variance = base[:, None] + added
    constant = log_weights - df / 2 * np.log(variance)
    return log_sum_exp(constant - squares[:, None, None] / variance)


def log_evidences(
    ss: Floats,
    df: Floats,
    norms: Floats,
    scales: Floats,
    ss_error: float,
    df_error: float,
    membership: np.ndarray,
    strata: Sequence[Stratum] = (),
) -> Floats:
    """Each model's log Bayes factor over the intercept alone.

    Parameters
    ----------
    ss, df, norms, scales : ndarray
        For each fixed term: its sum of squares, degrees of freedom, squared column norm (rows
        over the cells of its factors), and prior scale.
    ss_error, df_error : float
        What the full model leaves over.
    membership : ndarray
        Boolean, (models, terms).
    strata
        The random terms, which are in every model.
    """
    half_df = (df.sum() + df_error + sum(stratum.df for stratum in strata)) / 2
    total = ss.sum() + ss_error + sum(stratum.ss for stratum in strata)
    in_error = np.ones(len(ss), dtype=bool)
    patterns = []
    for stratum in strata:
        in_error[stratum.terms] = False
        patterns.append(_distinct_rows(membership[:, stratum.terms]))

    def log_factors(terms: np.ndarray, scaled: Floats, base: Floats) -> Floats:
        """(2·terms, τ, base): each term's factor when in, then when out. Nothing cancels."""
        table = np.empty((2, len(terms), len(scaled), len(base)))
        for row, j in enumerate(terms):
            table[0, row] = log_term(scaled * ss[j], df[j], norms[j], scales[j], base)
            table[1, row] = _log_normal(scaled[:, None] * ss[j], df[j], base)
        return table.reshape(2 * len(terms), len(scaled), len(base))

    def log_stratum(stratum: Stratum, switches: Floats, scaled: Floats) -> Floats:
        squares = scaled.max() * (stratum.ss + ss[stratum.terms].sum())
        width = stratum.df + df[stratum.terms].sum()
        added, log_weights = _inflations(
            width, 1 + 2 * squares / (stratum.df + 1), stratum.norm, stratum.scale
        )
        own = log_weights + _log_normal(scaled[:, None] * stratum.ss, stratum.df, 1 + added)
        factors = log_factors(stratum.terms, scaled, 1 + added)
        pieces = np.array_split(switches, math.ceil(len(switches) * own.size / _VALUES_AT_ONCE))
        return np.vstack([log_sum_exp(np.tensordot(piece, factors, 1) + own) for piece in pieces])

    error_switches = _switches(membership[:, in_error])

    def log_kernel(precisions: Floats) -> Floats:
        scaled = precisions * (half_df / total)
        factors = log_factors(in_error.nonzero()[0], scaled, np.ones(1))[:, :, 0]
        values = error_switches @ factors - scaled * ss_error
        for stratum, (distinct, which) in zip(strata, patterns, strict=True):
            values += log_stratum(stratum, _switches(distinct), scaled)[which]
        return values

    return precision.integrate(log_kernel, half_df, ss_error / total)[0]


def _switches(membership: np.ndarray) -> Floats:
    return np.hstack([membership, ~membership]).astype(float)


def _distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not rows.shape[1]:
        return rows[:1], np.zeros(len(rows), dtype=int)
    return np.unique(rows, axis=0, return_inverse=True)


def numerical_error(terms: int, rows: float | Floats, log_bfs: Floats) -> Floats:
    """A bound on the error of `log_evidences`: that of each rule, and rounding."""
    return (terms + 1) * zellner_siow.ERROR + 1e-15 * (rows + np.abs(log_bfs))


def maximum_log_likelihoods(
    ss: Floats,
    ss_error: float,
    rows: int,
    membership: np.ndarray,
    strata: Sequence[Stratum] = (),
    stratum_sizes: Sequence[int] = (),
) -> Floats:
    """The mixed model's ML: each stratum has its own variance, but none below the error's."""
    left_out = ~membership * ss
    squares = np.array([stratum.ss + left_out[:, stratum.terms].sum(1) for stratum in strata])
    squares = squares.reshape(len(strata), len(membership))
    for stratum in strata:
        left_out[:, stratum.terms] = 0
    sizes = np.reshape(stratum_sizes, (-1, 1))
    error_squares, error_size = ss_error + left_out.sum(axis=1), rows - sizes.sum()
    variance = error_squares / error_size
    for _ in strata:
        pooled = squares <= variance * sizes
        variance = (error_squares + (squares * pooled).sum(0)) / (
            error_size + (sizes * pooled).sum(0)
        )
    log_determinant = (sizes * np.log(np.maximum(squares / sizes, variance))).sum(axis=0)
    return -(log_determinant + error_size * np.log(variance) + rows * (1 + LOG_2PI)) / 2
