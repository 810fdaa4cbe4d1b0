"""Gunel and Dickey's (1974) Bayes factors for association in a table of counts."""

import math
from dataclasses import dataclass

import numpy as np

from bayesmodels.numerics import quadrature
from bayesmodels.numerics.gamma import log_dirichlet_kernel, log_rising, poisson_log_pmf
from bayesmodels.numerics.peak import locate_peak
from bayesmodels.numerics.special import log_beta_kernel, log_sum_exp
from bayesmodels.records import Floats

# How many tables at each end of the range with fixed margins are summed one by one.
_TABLES_SUMMED = 20_000
_KEEPS_MARGINS = np.array([1, -1, -1, 1])


@dataclass(frozen=True)
class TablePrior:
    """One hypothesis, factorised: the total, the rows' shares of it, and the rates within rows.

    Attributes
    ----------
    pooled : bool
        Whether all the rows have the same rates.
    rates, shares : float
        Dirichlet concentrations.
    total : float
        The shape of the gamma prior on the expected total.
    """

    pooled: bool
    rates: float
    shares: float
    total: float

    @classmethod
    def of(cls, shape: tuple[int, ...], concentration: float, independent: bool) -> "TablePrior":
        """Independence has the prior that association has when conditioned on it."""
        rows, columns = shape
        total, excess = rows * columns * concentration, concentration - 1
        if not independent:
            return cls(False, concentration, columns * concentration, total)
        return cls(
            True, rows * excess + 1, columns * excess + 1, total - (rows - 1) * (columns - 1)
        )


def log_average(counts: Floats, concentration: float | Floats, reference: Floats) -> float:
    """Each row's ``∏ (p / reference)^counts`` averaged over a Dirichlet p; summed in logs."""
    before = np.full(counts.shape, concentration)
    after = log_dirichlet_kernel(before + counts, reference)
    return float((log_dirichlet_kernel(before, reference) - after).sum())


def reference_shares(totals: Floats) -> Floats:
    """The shares at which the baseline's likelihood is taken: near the estimate, and above 0."""
    return (totals + 1) / (totals + 1).sum()


def multinomial_log_pmf(counts: Floats, shares: Floats) -> float:
    """Of each row given its total; summed."""
    totals = counts.sum(axis=-1, keepdims=True)
    cells = poisson_log_pmf(counts, totals * shares).sum()
    return float(cells - poisson_log_pmf(totals, totals).sum())


def log_rates_ratio(table: Floats, prior: TablePrior) -> float:
    """The log evidence of the counts given the row totals, relative to the baseline."""
    totals = table.sum(axis=0)
    return log_average(totals if prior.pooled else table, prior.rates, reference_shares(totals))


def log_margin_terms(
    table: Floats, prior: TablePrior, sampling: str, rate: float
) -> tuple[float, float]:
    """What the log evidence holds besides `log_rates_ratio`.

    `sampling` is "rows", "joint" or "poisson", whose gamma prior has this `rate`. Returns a
    baseline that the hypotheses share, in which large counts cancel, and a log ratio to it.
    """
    totals, n = table.sum(axis=1), table.sum()
    baseline, log_ratio = multinomial_log_pmf(table, reference_shares(table.sum(axis=0))), 0.0
    if sampling != "rows":
        baseline += multinomial_log_pmf(totals, reference_shares(totals))
        log_ratio += log_average(totals, prior.shares, reference_shares(totals))
    if sampling == "poisson":
        # The total is negative binomial.
        first, second = (prior.total, n) if rate < 1 else (n, prior.total)
        log_ratio += float(log_beta_kernel(first, second, min(rate, 1) / (1 + rate))) - math.log(n)
    return baseline, log_ratio


def hypergeometric_log_pmf(table: Floats) -> float:
    """The log probability of a table given its margins, under independence."""
    totals = table.sum(axis=0)
    rates = totals / totals.sum()
    return multinomial_log_pmf(table, rates) - multinomial_log_pmf(totals, rates)


def log_share_of_margins(table: Floats, concentration: float) -> float:
    """The log probability of a 2 × 2 table given its margins, under association."""
    cells = table.ravel()
    below, above = min(cells[0], cells[3]), min(cells[1], cells[2])
    if concentration == 1:
        return -math.log(below + above + 1)
    own = log_rising(cells + 1, concentration - 1)
    corner = cells - below * _KEEPS_MARGINS

    def log_weight(position: Floats, _rows: object = None) -> Floats:
        moved = corner + position[..., None] * _KEEPS_MARGINS
        return (log_rising(moved + 1, concentration - 1) - own).sum(axis=-1)

    last = below + above
    if last <= 4 * _TABLES_SUMMED:
        return -float(log_sum_exp(log_weight(np.arange(last + 1))))
    # The weights are smooth between the ends: Euler–Maclaurin turns their sum into an integral.
    outer = np.arange(_TABLES_SUMMED + 1.0)
    ends = log_weight(np.array([outer, last - outer]))
    half = np.geomspace(_TABLES_SUMMED - 0.5, last / 2, 64)
    edges = np.append(half[:-1], last - half[::-1])
    middle = quadrature.integrate(log_weight, edges[None]).log[0]
    peak = max(middle, ends.max())
    heights = np.exp(ends - peak)
    correction = (heights[:, -1] - heights[:, -2]).sum() / 24
    return -peak - math.log(heights[:, :-1].sum() + math.exp(middle - peak) + correction)


def conditional_log_likelihood(table: Floats) -> float:
    """The maximum over the odds ratio of a 2 × 2 table's log probability given its margins."""
    cells = table.ravel()
    if not cells.all():
        return 0.0
    sd = (1 / cells).sum() ** -0.5
    # A wide distribution is smooth enough to be summed at a stride.
    stride = max(1, math.floor(sd / 8))
    shifts = stride * np.arange(-400, 401)
    shifts = shifts[(cells + shifts[:, None] * _KEEPS_MARGINS >= 0).all(axis=1)]
    steps = shifts[:, None] * _KEEPS_MARGINS
    log_weights = (steps * np.log(cells) - log_rising(cells + 1, steps)).sum(axis=1)

    def log_likelihood(tilt: Floats) -> Floats:
        return -log_sum_exp(log_weights + tilt[:, None] * shifts) - math.log(stride)

    best = locate_peak(log_likelihood, -3 / sd, 3 / sd, 1e-6 / sd)
    return float(log_likelihood(np.array([best]))[0])
