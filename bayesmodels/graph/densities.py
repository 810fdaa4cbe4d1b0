"""Which of PyMC's log densities are known to integrate to 1, and what the others lack.

A distribution that isn't listed here is trusted with nothing: its mass is measured.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import pymc as pm
import pytensor.scalar as ps
import pytensor.tensor as pt
from pymc.distributions.distribution import PartialObservedRV
from pymc.logprob.abstract import MeasurableOp
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import Apply, Op, Variable
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RNGConsumerOp

from bayesmodels.errors import InputError

_POSITIVE = (
    pm.Beta, pm.Exponential, pm.Gamma, pm.HalfCauchy, pm.HalfNormal, pm.HalfStudentT,
    pm.InverseGamma, pm.Kumaraswamy, pm.LogNormal, pm.Pareto, pm.Wald, pm.Weibull,
)  # fmt: skip
# Their values fill only a surface in the array that holds them, such as a simplex.
_ON_A_SURFACE = (pm.Dirichlet, pm.LKJCorr, pm.StickBreakingWeights, pm.Wishart, pm.ZeroSumNormal)
# Normalised if the distributions that they are given are.
_COMPOUND = (
    pm.AR, pm.Censored, pm.EulerMaruyama, pm.GARCH11, pm.Mixture, pm.RandomWalk, pm.Truncated,
)  # fmt: skip
_OTHERS = (
    pm.AsymmetricLaplace, pm.Bernoulli, pm.BetaBinomial, pm.Binomial, pm.Categorical, pm.Cauchy,
    pm.DiracDelta, pm.DirichletMultinomial, pm.DiscreteUniform, pm.DiscreteWeibull, pm.ExGaussian,
    pm.Geometric, pm.Gumbel, pm.HyperGeometric, pm.Interpolated, pm.KroneckerNormal, pm.Laplace,
    pm.Logistic, pm.MatrixNormal, pm.Moyal, pm.Multinomial, pm.MvNormal, pm.MvStudentT,
    pm.NegativeBinomial, pm.Normal, pm.Poisson, pm.Rice, pm.SkewNormal, pm.SkewStudentT,
    pm.StudentT, pm.Triangular, pm.TruncatedNormal, pm.Uniform, pm.VonMises,
)  # fmt: skip
_GAUSSIAN = (
    pm.AR, pm.CAR, pm.KroneckerNormal, pm.MatrixNormal, pm.MvNormal, pm.Normal, pm.RandomWalk,
    pm.ZeroSumNormal,
)  # fmt: skip

FLAT = (pm.Flat.rv_type, pm.HalfFlat.rv_type)
_POINT_MASSES = (pm.Censored.rv_type, pm.DiracDelta.rv_type)
# Applied to a random value, these pile mass on single points.
_FLATTENING = (
    ps.Clip, ps.Maximum, ps.Minimum, ps.Floor, ps.Ceil, ps.RoundHalfToEven,
    ps.RoundHalfAwayFromZero, ps.Trunc,
)  # fmt: skip


def _types(families: Iterable[type[pm.Distribution]]) -> set[type]:
    return {family.rv_type for family in families}


@cache
def _cholesky_type() -> type:
    """PyMC has no public name for this operation, nor for a hurdle's."""
    packed = pm.LKJCholeskyCov.dist(1, 2, pm.Exponential.dist(1), compute_corr=False)
    return type(packed.owner.op)


@cache
def _normalised_types() -> set[type]:
    """Exact types, since a subclass may have a density of its own."""
    hurdle = type(pm.HurdleGamma.dist(0.5, 1, 1).owner.op)
    listed = _types((*_POSITIVE, *_ON_A_SURFACE, *_COMPOUND, *_OTHERS))
    return {hurdle, PartialObservedRV, *listed}


def own_nodes(model: pm.Model, variable: Variable) -> Iterator[Apply]:
    """The nodes that define a variable, such as a mixture and its components."""
    others = {other for other in model.basic_RVs if other is not variable}
    for part in ancestors([variable], blockers=others):
        if part.owner and part not in others:
            yield part.owner


def own_operations(model: pm.Model, variable: Variable) -> list[Op]:
    return [core_operation(node) for node in own_nodes(model, variable)]


def core_operation(node: Apply) -> Op:
    """The operation itself, which pymc.dims or vectorising wraps in another."""
    return getattr(node.op, "core_op", node.op)


def _is_random(node: Apply) -> bool:
    return isinstance(node.op, RNGConsumerOp | MeasurableOp)


def _is_derived(op: Op) -> bool:
    """Whether PyMC works the density out from a graph, as for a `CustomDist` with no `logp`."""
    return getattr(op, "inline_logprob", False) and type(op) not in _normalised_types()


def _unfolded(nodes: Iterable[Apply]) -> Iterator[Apply]:
    """The nodes, and those that a truncation or a derived density hides."""
    for node in nodes:
        yield node
        if isinstance(node.op, pm.Truncated.rv_type):
            yield from _unfolded([node.op.base_rv_op.make_node(*node.inputs[:-2])])
        elif _is_derived(node.op):
            yield from _unfolded(v.owner for v in ancestors(node.op.inner_outputs) if v.owner)


def _distributions(model: pm.Model, variable: Variable) -> list[Apply]:
    return [node for node in _unfolded(own_nodes(model, variable)) if _is_random(node)]


def all_operations(model: pm.Model, variable: Variable) -> list[Op]:
    """`own_operations`, and those inside any distribution that a user composed."""
    found, pending = [], list(own_nodes(model, variable))
    while pending:
        found.append(op := core_operation(pending.pop()))
        if isinstance(op, OpFromGraph) and type(op) not in _normalised_types():
            pending += [each.owner for each in ancestors(op.inner_outputs) if each.owner]
    return found


def _is_normalised(node: Apply) -> bool:
    op = core_operation(node)
    if type(op) is _cholesky_type():
        # What its sd_dist puts below zero is lost.
        return type(node.inputs[-1].owner.op) in _types(_POSITIVE)
    if isinstance(op, pm.Truncated.rv_type) and node.default_output().dtype.startswith("int"):
        # PyMC divides by the mass above lower − 1, which is too much unless lower is whole.
        return _is_whole(node.inputs[-2])
    if isinstance(op, pm.Censored.rv_type) and node.inputs[0].dtype.startswith("int"):
        return all(map(_is_whole, node.inputs[1:3]))
    return type(op) in _normalised_types() or _is_derived(op)


def _is_whole(bound: Variable) -> bool:
    if not bound.dtype.startswith("float"):
        return True
    if any(each.owner and _is_random(each.owner) for each in ancestors([bound])):
        return False
    values = bound.eval(mode="FAST_COMPILE")
    return bool((values == np.floor(values)).all())


def is_car(variable: Variable) -> bool:
    return variable.owner is not None and type(variable.owner.op) is pm.CAR.rv_type


def is_gaussian(model: pm.Model, variable: Variable) -> bool:
    """Whether the prior is normal in PyMC's coordinates, given the other variables."""
    kinds = {type(core_operation(node)) for node in _distributions(model, variable)}
    transform = getattr(model.rvs_to_transforms[variable], "name", None)
    if transform == "log":
        return kinds == {pm.LogNormal.rv_type}
    return transform in (None, "zerosum") and kinds <= _types(_GAUSSIAN)


def is_normalised(model: pm.Model, variable: Variable) -> bool:
    """Whether the density, once `restored`, is known to integrate to 1 over its support."""
    return is_car(variable) or all(map(_is_normalised, _distributions(model, variable)))


def is_computed(model: pm.Model, variable: Variable) -> bool:
    """Whether PyMC finds the density by algebra or from a CDF, either of which can fall short."""
    return any(
        _is_derived(node.op) or isinstance(node.op, pm.Truncated.rv_type)
        for node in own_nodes(model, variable)
    )


def restored(variable: Variable, logp: Variable) -> Variable:
    """PyMC's log density of each row of a variable, with any constant that it leaves out."""
    if not is_car(variable):
        return logp
    adjacency = variable.owner.op.dist_params(variable.owner)[1]
    if not isinstance(adjacency.type, pt.TensorType):
        adjacency = adjacency.toarray()
    # PyMC gives a single row the shape of a batch.
    logp = logp.sum() if variable.ndim == 1 else logp
    return logp + pt.log(adjacency.sum(axis=-1) / (2 * math.pi)).sum() / 2


def check_has_constant(model: pm.Model, variable: Variable) -> None:
    """Refuse a density, not declared improper, whose constant can't be restored."""
    for node in _distributions(model, variable):
        op = core_operation(node)
        if isinstance(op, pm.ICAR.rv_type):
            raise InputError(
                f"The pm.ICAR density of {variable.name!r} has no normalising constant. Use a "
                "proper distribution, such as pm.CAR or pm.MvNormal."
            )
        if isinstance(op, pm.CAR.rv_type) and node is not variable.owner:
            raise InputError(
                f"PyMC leaves out the normalising constant of the pm.CAR inside {variable.name!r}. "
                "Write it as a pm.MvNormal with tau = τ·(D − αW), where D holds W's row sums."
            )
        if isinstance(op, FLAT):
            raise InputError(
                f"The density of {variable.name!r} has no normalising constant, because pm.Flat or "
                "pm.HalfFlat is part of it. Put a proper distribution in its place. To condition "
                "a series on its first values, observe the rest as a regression on their lags."
            )


def check_has_density(model: pm.Model, variable: Variable) -> None:
    """Refuse a real free variable that has no density over its coordinates."""
    if not variable.dtype.startswith("float"):
        return
    nodes = _distributions(model, variable)
    transform = model.rvs_to_transforms[variable]
    if isinstance(variable.owner.op, pm.Mixture.rv_type) and transform is not None:
        value = transform.backward(model.rvs_to_values[variable], *variable.owner.inputs)
        if value.ndim > variable.ndim:
            raise InputError(
                f"PyMC gives the mixture {variable.name!r} the bounds of each component at once. "
                "List its components one by one, or pass default_transform=None."
            )
    if any(map(_has_point_masses, nodes)):
        raise InputError(
            f"The prior of {variable.name!r} mixes point masses with a density. Write it as a "
            "pm.Bernoulli or pm.Categorical that selects among constants and continuous variables."
        )
    thin = any(type(core_operation(node)) in _types(_ON_A_SURFACE) for node in nodes)
    if thin and not isinstance(variable.owner.op, PartialObservedRV):
        shapes = model.eval_rv_shapes()
        thin = math.prod(shapes[model.rvs_to_values[variable].name]) >= math.prod(
            shapes[variable.name]
        )
    if thin:
        raise InputError(
            f"The values of {variable.name!r} are bound together, as by a fixed sum or symmetry, "
            "and it has no transform that keeps them so. Declare that distribution as a variable "
            "of its own, with no missing values and with its default transform."
        )


def _has_point_masses(node: Apply) -> bool:
    if isinstance(core_operation(node), _POINT_MASSES):
        return True
    if any(getattr(each, "dtype", "").startswith("int") for each in node.outputs):
        return True
    if not _is_derived(node.op):
        return False
    # pymc.dims passes the distribution that it censors as an input.
    given = {
        inner
        for inner, outer in zip(node.op.inner_inputs, node.inputs, strict=True)
        if outer.name is None and outer.owner and _is_random(outer.owner)
    }
    return any(
        isinstance(getattr(part.owner.op, "scalar_op", None), _FLATTENING)
        and any(v in given or (v.owner and _is_random(v.owner)) for v in ancestors([part]))
        for part in ancestors(node.op.inner_outputs)
        if part.owner
    )
