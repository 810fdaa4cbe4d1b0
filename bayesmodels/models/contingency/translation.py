"""The PyMC models of a contingency table."""

import math

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmodels.analytic.contingency import TablePrior
from bayesmodels.records import Floats


def free_rates(
    prior: TablePrior, shape: tuple[int, ...], dims: tuple[str, str]
) -> pt.TensorVariable:
    """Each group's rates, with one row a group."""
    concentration = np.full(shape, prior.rates)
    if not prior.pooled:
        return pm.Dirichlet("rates", concentration, dims=dims)
    common = pm.Dirichlet("common_rates", concentration[0], dims=dims[1])
    return pm.Deterministic("rates", pt.broadcast_to(common, shape), dims=dims)


def ordered_rates(
    concentration: float, first_is_higher: bool, dims: tuple[str, str]
) -> pt.TensorVariable:
    """Two beta rates in order. The lower is a share of the higher, so samplers meet no wall."""
    a = np.float64(concentration)
    higher, ratio = pm.Beta("higher_rate", 2 * a, a), pm.Beta("rate_ratio", a, 1)
    lower = higher * ratio
    if a != 1:
        # What the two priors above lack of twice the product of two Beta(a, a) densities.
        constant = math.log(2 / a) + 3 * math.lgamma(2 * a) - 3 * math.lgamma(a)
        pm.Potential("order", (a - 1) * pt.log1p(-lower) + (constant - math.lgamma(3 * a)))
    first = pt.stack([higher, lower] if first_is_higher else [lower, higher])
    return pm.Deterministic("rates", pt.stack([first, 1 - first], axis=1), dims=dims)


def observe_counts(
    table: Floats,
    rates: pt.TensorVariable,
    prior: TablePrior,
    plan: str,
    rate: float,
    dims: tuple[str, str],
) -> pt.TensorVariable:
    """The likelihood under "rows", "joint" or "poisson" sampling. Returns the rows' shares."""
    counts, totals = table.astype(np.int64), table.sum(axis=1).astype(np.int64)
    if plan == "rows":
        pm.Multinomial("counts", totals, rates, observed=counts, dims=dims)
        return totals / totals.sum()
    shares = pm.Dirichlet("row_shares", np.full(len(table), prior.shares), dims=dims[0])
    cells = shares[:, None] * rates
    if plan == "poisson":
        total = pm.Gamma("expected_total", np.float64(prior.total), np.float64(rate))
        pm.Poisson("counts", total * cells, observed=counts, dims=dims)
    else:
        pm.Multinomial("counts", totals.sum(), cells.ravel(), observed=counts.ravel(), dims="cell")
    return shares
