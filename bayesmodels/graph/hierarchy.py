"""Priors whose location or scale is a parameter, and which can therefore be non-centred."""

from collections.abc import Callable
from dataclasses import dataclass

import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Variable

from bayesmodels.graph.densities import core_operation
from bayesmodels.graph.layout import like, plain
from bayesmodels.graph.roles import direct_parameters

type Expression = Callable[[Variable], Variable]


@dataclass(frozen=True)
class Hierarchy:
    """A variable as a linear function of scores whose prior doesn't share its scale.

    `log_scale` is each coordinate's share of that function's log Jacobian, and `logp` gives
    the terms of the scores' log density.
    """

    value: Expression
    score: Expression
    log_scale: Variable
    logp: Expression

    @classmethod
    def scalar(cls, loc: Variable, scale: Variable, standard: Variable) -> "Hierarchy":
        return cls(
            value=lambda score: loc + scale * score,
            score=lambda value: (value - loc) / scale,
            log_scale=pt.log(scale),
            logp=lambda score: pt.switch(pt.all(scale >= 0), _logp(standard, score), -pt.inf),
        )


def _logp(distribution: Variable, value: Variable) -> Variable:
    return pm.logp(distribution, value, warn_rvs=False)


def hierarchy_of(model: pm.Model, variable: Variable, shape: tuple[int, ...]) -> Hierarchy | None:
    """Its expressions refer to the model's random variables, not yet to their values."""
    if not direct_parameters(model, variable):
        return None
    op, inputs = core_operation(variable.owner), variable.owner.inputs
    if op is not variable.owner.op:
        if not isinstance(op, pm.Normal.rv_type):
            return None
        template = like(variable, pt.zeros(shape))
        inputs = [plain((each + template).transpose(*variable.dims)) for each in inputs[-2:]]
    transform = getattr(model.rvs_to_transforms[variable], "name", None)
    if isinstance(op, pm.LogNormal.rv_type) and transform == "log":
        return Hierarchy.scalar(inputs[-2], inputs[-1], pm.Normal.dist())
    if isinstance(op, pm.ZeroSumNormal.rv_type) and transform == "zerosum":
        return Hierarchy.scalar(pt.constant(0.0), inputs[-2], pm.Normal.dist())
    if transform is not None:
        return None
    for family in (pm.Normal, pm.Cauchy, pm.Laplace, pm.Logistic):
        if isinstance(op, family.rv_type):
            return Hierarchy.scalar(inputs[-2], inputs[-1], family.dist(0, 1))
    if isinstance(op, pm.StudentT.rv_type):
        return Hierarchy.scalar(inputs[-2], inputs[-1], pm.StudentT.dist(inputs[-3], sigma=1))
    if isinstance(op, pm.MvNormal.rv_type):
        return _multivariate(*inputs[-2:])
    if isinstance(op, pm.RandomWalk.rv_type) and variable.ndim == 1:
        return _random_walk(inputs[0], inputs[1], shape[0] - 1)
    return None


def scale_mixture(variable: Variable, log_scale: Variable) -> Hierarchy:
    """A multivariate Student-t as a normal, given the log of the scale that it mixes over."""
    _, loc, matrix = variable.owner.inputs[-3:]
    standard = pm.MvNormal.dist(pt.zeros_like(loc), matrix)
    return Hierarchy.scalar(loc, pt.exp(log_scale), standard)


def mixing_precision(variable: Variable) -> Variable:
    """The distribution of exp(−2 · log_scale) in `scale_mixture`."""
    half_df = variable.owner.inputs[-3] / 2
    return pm.Gamma.dist(half_df, half_df)


def _multivariate(loc: Variable, covariance: Variable) -> Hierarchy:
    factor = pt.linalg.cholesky(covariance)
    return Hierarchy(
        value=lambda score: loc + pt.matvec(factor, score),
        score=lambda value: pt.linalg.solve_triangular(factor, value - loc, lower=True, b_ndim=1),
        log_scale=pt.log(pt.diagonal(factor, axis1=-2, axis2=-1)),
        logp=lambda score: _logp(pm.Normal.dist(), score),
    )


def _random_walk(initial: Variable, innovation: Variable, count: int) -> Hierarchy | None:
    if not isinstance(innovation.owner.op, pm.Normal.rv_type):
        return None
    loc, scale = (pt.broadcast_to(p, (count,)) for p in innovation.owner.inputs[-2:])
    steps = Hierarchy.scalar(loc, scale, pm.Normal.dist())
    return Hierarchy(
        value=lambda score: pt.cumsum(pt.concatenate([score[:1], steps.value(score[1:])])),
        score=lambda value: pt.concatenate([value[:1], steps.score(pt.diff(value))]),
        log_scale=pt.concatenate([[0.0], steps.log_scale]),
        logp=lambda score: pt.concatenate([_logp(initial, score[:1]), steps.logp(score[1:])]),
    )
