"""BIC for any PyMC model, from the maximum of its likelihood alone."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
import pymc as pm
from pymc.distributions.mixture import MixtureRV
from pytensor.graph import Variable
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RNGConsumerOp
from scipy import optimize

from bayesmodels.errors import EvidenceError, InputError
from bayesmodels.graph.batched import GRAPH_LOCK
from bayesmodels.graph.densities import own_operations, restored
from bayesmodels.graph.failures import as_input_errors
from bayesmodels.graph.layout import evaluated, plain
from bayesmodels.graph.observations import observed_values, trials_of
from bayesmodels.graph.roles import (
    check_likelihood_is_exact,
    check_model,
    constraints_among,
    direct_parameters,
    flat_variables,
    has_own_transform,
    parameters_of,
    sort_potentials,
    unproven_likelihoods,
)
from bayesmodels.graph.target import Target, build_target
from bayesmodels.records import Bic, Floats, Seed
from bayesmodels.smc.likelihood_mass import check_likelihood_mass
from bayesmodels.smc.optimiser import local_axes, maximise
from bayesmodels.smc.parallel import numerical_context
from bayesmodels.smc.space import Space
from bayesmodels.smc.start import first_particles

SERIES = tuple(each.rv_type for each in (pm.RandomWalk, pm.AR, pm.GARCH11, pm.EulerMaruyama))
STARTS = 128


class _Withheld(Exception):
    """Its message completes the sentence "BIC does not apply: ..."."""


def model_bic(
    model: pm.Model,
    *,
    n: float | None = None,
    k: float | None = None,
    potentials: Mapping[str, str] | None = None,
    random_seed: Seed = None,
) -> Bic:
    """The BIC of a PyMC model, or the reason why it has none.

    The likelihood is maximised over the support of the priors, from many starting points.

    Parameters
    ----------
    model : pm.Model
    n : float, optional
        The sample size. By default: trials for binomial and multinomial data, rows for
        multivariate data, and values otherwise.
    k : float, optional
        The number of parameters. By default the free dimensions that reach the likelihood; with
        latent variables, mixtures, discrete parameters or constraints there is no default.
    potentials : mapping of str to {"prior", "likelihood"}, optional
        The role of each `pm.Potential`.
    random_seed : int, optional
        Chooses the starting points, which are the same on every call by default.
    """
    for name, value, lowest in (("n", n, 1), ("k", k, 0)):
        if value is not None and not (isinstance(value, Real) and lowest <= value < math.inf):
            raise InputError(f"{name} must be a number of at least {lowest}, but it is {value!r}.")
    rng = np.random.default_rng(0 if random_seed is None else random_seed)
    with GRAPH_LOCK, numerical_context(), as_input_errors():
        check_model(model)
        check_likelihood_is_exact(model)
        prior_terms, data_terms = sort_potentials(model, potentials)
        unproven = unproven_likelihoods(model, potentials)
        likelihood = [*model.observed_RVs, *data_terms]
        flat = flat_variables(model)
        constraints = [
            t for t in constraints_among(model, prior_terms) if parameters_of(model, [t])
        ]
        parameters = parameters_of(model, [*likelihood, *prior_terms])
        try:
            n = _sample_size(model, data_terms) if n is None else n
            if k is None:
                _check_countable(model, likelihood, constraints)
            target = build_target(
                model,
                parameters,
                [*likelihood, *prior_terms],
                flat,
                maximand=likelihood,
                watched=[] if data_terms else list(_distribution_parameters(model)),
            )
            target = replace(target, hierarchical=np.zeros(target.size, dtype=bool))
            log_likelihood = _maximum(target, rng, identified=k is None and not data_terms)
        except _Withheld as reason:
            return Bic.withheld(str(reason))
        check_likelihood_mass(model, unproven, target)
    return Bic.from_fit(log_likelihood, target.size if k is None else k, n)


def _sample_size(model: pm.Model, data_terms: Sequence[Variable]) -> int:
    if data_terms:
        raise _Withheld(f"the potential {data_terms[0].name!r} holds unknown data, so pass bic_n")
    total = 0
    for variable in model.observed_RVs:
        data, trials = observed_values(model, variable), trials_of(model, variable)
        # A row is what has a log density of its own, but each step of a series counts.
        [logp] = model.logp([variable], sum=False)
        ndim = (
            0
            if isinstance(variable.owner.op, SERIES)
            else data.ndim - restored(variable, logp).ndim
        )
        rows = data.shape[: data.ndim - ndim]
        if trials is None:
            if ndim and math.prod(rows) == 1:
                raise _Withheld(f"{variable.name!r} is one multivariate observation, so pass bic_n")
            total += math.prod(rows)
        elif parameters_of(model, [trials]):
            raise _Withheld(f"{variable.name!r} has unknown numbers of trials, so pass bic_n")
        else:
            # Each row has its own number of trials, or one number serves several rows.
            total += round(float(evaluated(trials).mean()) * math.prod(rows))
    if not total:
        raise _Withheld("the model has no observations")
    return total


def _check_countable(
    model: pm.Model, likelihood: Sequence[Variable], constraints: Sequence[Variable]
) -> None:
    direct = {each for term in likelihood for each in direct_parameters(model, term)}
    for variable in parameters_of(model, likelihood):
        if not variable.dtype.startswith("float"):
            raise _Withheld(f"{variable.name!r} is a discrete parameter, so pass bic_k")
        if variable not in direct:
            raise _Withheld(f"{variable.name!r} governs latent variables, so pass bic_k")
        transform = model.rvs_to_transforms[variable]
        if has_own_transform(model, variable) and transform.name in ("ordered", "chain"):
            raise _Withheld(
                f"a count of parameters ignores the order of {variable.name!r}, so pass bic_k"
            )
    if constraints:
        raise _Withheld(
            f"a count of parameters ignores the constraint {constraints[0].name!r}, so pass bic_k"
        )
    for variable in model.observed_RVs:
        operations = own_operations(model, variable)
        # Inflated zeros are a mixture in form alone: their parameters are regular.
        if any(isinstance(op, MixtureRV) for op in operations) and not any(
            isinstance(op, pm.DiracDelta.rv_type) for op in operations
        ):
            raise _Withheld(f"{variable.name!r} is a mixture, so pass bic_k")


def _distribution_parameters(model: pm.Model) -> Iterator[Variable]:
    """Whatever real values the distributions of the data are given."""
    for part in ancestors(model.observed_RVs, blockers=model.free_RVs):
        if part.owner and isinstance(part.owner.op, RNGConsumerOp | pm.SymbolicRandomVariable):
            for given in () if part in model.free_RVs else part.owner.inputs:
                inside = ancestors([given], blockers=model.basic_RVs)
                if getattr(given, "dtype", "").startswith("float") and not any(
                    each.owner
                    and isinstance(each.owner.op, RNGConsumerOp | pm.SymbolicRandomVariable)
                    for each in inside
                    if each not in model.basic_RVs
                ):
                    yield plain(given)


def _maximum(target: Target, rng: np.random.Generator, identified: bool) -> float:
    if not target.size:
        _, [logp] = target.density(np.empty((1, 0)), target.hierarchical)
        return float(logp)
    try:
        _, raw = first_particles(target, STARTS * (4 if target.size < 4 else 1), rng)
    except EvidenceError:
        raise _Withheld("the likelihood has no maximum that could be found") from None
    space = Space.around(target, target.hierarchical, raw)
    # A linear map keeps the maximum, since its Jacobian is constant.
    space = replace(space, heavy=np.zeros_like(space.heavy))
    starts = space.from_raw(raw[: max(8, 2_000_000 // target.width // 8)])
    points, logps = maximise(space, starts, 150, rng)
    _, distinct = np.unique(-logps.round(2), return_index=True)
    optima = []
    for index in distinct[:20]:
        point, logp = _polish(space, points[index], logps[index], rng)
        if np.isfinite(logp) and not _is_spike(space, point, logp):
            optima.append((logp, point))
        elif not target.branches:
            # A mixture always has spikes, and its estimate is the best of its other optima.
            raise _Withheld("the likelihood grows without limit")
        if len(optima) == 3:
            break
    if not optima:
        raise _Withheld("the likelihood grows without limit")
    logp, point = max(optima, key=lambda optimum: optimum[0])
    nearest = np.argsort(abs(starts).max(axis=1))[:2]
    if identified and all(_is_redundant(space, each) for each in (point, *starts[nearest])):
        raise _Withheld(
            "the data can't identify every parameter, as with latent variables, so pass bic_k"
        )
    return float(logp - np.log(space.scale).sum())


def _polish(
    space: Space, point: Floats, logp: float, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Go on in coordinates that fit the optimum, until there's nothing more to gain."""
    target = space.target
    for _ in range(30):
        previous = logp
        if not target.smooth or len(target.categories):
            crowd = np.tile(point, (64, 1))
            points, logps = maximise(space, crowd, 60, rng)
            point, logp = points[np.argmax(logps)], logps.max()
        if target.dimension:
            point, logp = _ascend(space, point, logp)
        if not logp - previous > 1e-7:
            return point, logp
    return point, logp if logp - previous < 1e-3 else math.inf


def _ascend(space: Space, point: Floats, logp: float) -> tuple[Floats, float]:
    axes = local_axes(space, point, logp)
    origin = np.zeros(len(axes))

    def at(offset: Floats) -> Floats:
        return np.concatenate([point[: len(axes)] + axes @ offset, point[len(axes) :]])[None]

    def fall(offset: Floats) -> float:
        return min(logp - space.log_density(at(offset))[0], 1e100)

    def fall_with_slope(offset: Floats) -> tuple[float, Floats]:
        [new_logp], [slope] = space.with_gradient(at(offset))
        return min(logp - new_logp, 1e100), -slope @ axes

    settled = False
    if space.target.gradient is not None:
        result = optimize.minimize(fall_with_slope, origin, jac=True, method="BFGS", tol=1e-6)
        settled = abs(result.jac).max() < 1e-3
        origin = result.x if result.fun < 0 else origin
    if not settled:
        # Kinks, walls and missing gradients stop BFGS short.
        simplex = origin + np.vstack([np.zeros(len(axes)), np.eye(len(axes))])
        options = {
            "initial_simplex": simplex,
            "fatol": 1e-9,
            "adaptive": len(axes) > 2,
            "maxfev": 1500,
        }
        origin = optimize.minimize(fall, origin, method="Nelder-Mead", options=options).x
    return at(origin)[0], logp - fall(origin)


def _is_spike(space: Space, point: Floats, logp: float) -> bool:
    """Whether the optimum is as high as it is only because floating-point numbers ran out."""
    raw, dimension = space.to_raw(point[None]), space.target.dimension
    if not dimension:
        return False
    nudges = np.eye(dimension, len(point)) * raw
    extreme = (abs(raw[0, :dimension]) > 300)[:, None]
    walled = np.ones(dimension, dtype=bool)
    for signed in (nudges, -nudges):
        falls = logp - space.log_density(space.from_raw(raw + 1e-14 * signed))
        # A wall stands on one side only.
        walled &= ~np.isfinite(falls)
        if np.any((falls > 0.5) & np.isfinite(falls)):
            return True
    beyond = raw + extreme * np.sign(nudges)
    return bool(walled.any()) or not np.isfinite(space.log_density(space.from_raw(beyond))).all()


def _is_redundant(space: Space, point: Floats) -> bool:
    """Whether some direction leaves the distribution of the data as it is."""
    steps = 1e-5 * np.eye(len(point))
    [values] = space.target.watched(
        space.to_raw(point + np.vstack([steps, -steps])), space.non_centred
    )
    jacobian = values[: len(point)] - values[len(point) :]
    if not np.isfinite(jacobian).all():
        return True
    for axis in (0, 1):
        jacobian = jacobian / np.maximum(
            abs(jacobian).max(axis=axis, keepdims=True, initial=0), 1e-300
        )
    return jacobian.shape[1] < len(point) or np.linalg.matrix_rank(jacobian, rtol=1e-8) < len(point)
