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
from bayesmodels.graph.densities import is_gaussian, own_operations, restored
from bayesmodels.graph.failures import as_input_errors
from bayesmodels.graph.layout import Slot, columns_of, evaluated, plain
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
from bayesmodels.numerics.banded import Indices
from bayesmodels.numerics.context import numerical_context
from bayesmodels.records import Bic, Floats, Seed
from bayesmodels.smc.latent.conditional import Conditional
from bayesmodels.smc.latent.laplace import IntegratedLikelihood
from bayesmodels.smc.latent.structure import Structure
from bayesmodels.smc.likelihood_mass import check_likelihood_mass
from bayesmodels.smc.optimiser import local_axes, maximise
from bayesmodels.smc.space import Space
from bayesmodels.smc.start import first_particles

SERIES = tuple(each.rv_type for each in (pm.RandomWalk, pm.AR, pm.GARCH11, pm.EulerMaruyama))
STARTS = 128

_NO_MAXIMUM = "the likelihood has no maximum that could be found"
_UNIDENTIFIED = "the data can't identify every parameter, as with latent variables, so pass bic_k"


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

    The likelihood is maximised over the support of the priors, from many starting points. Normal
    group effects are integrated out of it first, unless `k` is given.

    Parameters
    ----------
    model : pm.Model
    n : float, optional
        The sample size. By default: trials for binomial and multinomial data, rows for
        multivariate data, and values otherwise.
    k : float, optional
        The number of parameters. By default the free dimensions that reach the likelihood, other
        than group effects. With other latent variables, mixtures, discrete parameters or
        constraints there is no default.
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
        watched = [] if data_terms else list(_distribution_parameters(model))

        def target_of(effects: Sequence[Variable]) -> Target:
            terms, maximand = [*likelihood, *prior_terms], [*likelihood, *effects]
            target = build_target(model, parameters, terms, flat, None, maximand, watched)
            non_centred = np.isin(np.arange(target.size), columns_of(_slots(target, effects)))
            return replace(target, hierarchical=target.hierarchical & non_centred)

        try:
            n = _sample_size(model, data_terms) if n is None else n
            effects = _centred_effects(model, likelihood) if k is None else []
            if k is None:
                _check_countable(model, [*likelihood, *effects], constraints)
            target = target_of(effects)
            if k is None and watched and (scaled := _scaled_effects(model, target, effects, rng)):
                target = target_of(effects := [*effects, *scaled])
            identified = k is None and not data_terms
            if effects:
                log_likelihood = _integrated_maximum(
                    target, _slots(target, effects), rng, identified
                )
            else:
                log_likelihood = _maximum(target, rng, identified)
        except _Withheld as reason:
            return Bic.withheld(str(reason))
        check_likelihood_mass(model, unproven, target)
    counted = target.size - len(columns_of(_slots(target, effects)))
    return Bic.from_fit(log_likelihood, counted if k is None else k, n)


def _slots(target: Target, variables: Sequence[Variable]) -> tuple[Slot, ...]:
    return tuple(slot for slot in target.slots if slot.name in {each.name for each in variables})


def _centred_effects(model: pm.Model, likelihood: Sequence[Variable]) -> list[Variable]:
    """Normal vectors that have a parameter of their own, which the data don't depend on."""
    direct = {each for term in likelihood for each in direct_parameters(model, term)}
    return [
        variable
        for variable in parameters_of(model, likelihood)
        if variable.ndim
        and is_gaussian(model, variable)
        and not direct.issuperset(direct_parameters(model, variable))
    ]


def _scaled_effects(
    model: pm.Model, target: Target, known: Sequence[Variable], rng: np.random.Generator
) -> list[Variable]:
    """Non-centred effects: normal vectors whose scale the smaller variables can make up for."""
    taken = set(_slots(target, known))
    candidates = [s for s in target.slots if s.gaussian and s.size > 1 and s not in taken]
    if not candidates:
        return []
    space, starts = _starts(target, STARTS // 4, rng)
    point, found = starts[np.argmax(space.log_density(starts))], []
    for slot in sorted(candidates, key=lambda slot: -slot.size):
        others = columns_of(s for s in target.slots if s.size < slot.size and s not in taken)
        directions = _unit_vectors(np.append(others, 0), target.size)
        directions[-1] = 0
        directions[-1, slot.columns] = (space.to_raw(point[None])[0] / space.scale)[slot.columns]
        changes = _changes(space, point, directions)
        if changes[-1].any() and 0 < _rank(changes) == _rank(changes[:-1]):
            found.append(model[slot.name])
            taken.add(slot)
    return found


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
    """`likelihood` includes the effects that are to be integrated out."""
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


def _starts(target: Target, count: int, rng: np.random.Generator) -> tuple[Space, Floats]:
    try:
        _, raw = first_particles(target, count, rng)
    except EvidenceError:
        raise _Withheld(_NO_MAXIMUM) from None
    space = Space.around(target, target.hierarchical, raw)
    # A linear map keeps the maximum, since its Jacobian is constant.
    space = replace(space, heavy=np.zeros_like(space.heavy))
    return space, space.from_raw(raw)


def _integrated_maximum(
    target: Target, effects: tuple[Slot, ...], rng: np.random.Generator, identified: bool
) -> float:
    space, starts = _starts(target, STARTS // 2, rng)
    starts = starts[np.argsort(-space.log_density(starts))[:4]]
    partition = Structure(space, starts[:2], rng).partition(effects) if target.smooth else None
    if partition is None:
        raise _Withheld("its group effects can't be integrated out, so pass bic_k")
    conditional = Conditional.of(target, partition, space.scale)
    rest = conditional.rest
    if identified and all(_is_redundant(space, each, rest) for each in starts):
        raise _Withheld(_UNIDENTIFIED)
    likelihood = IntegratedLikelihood(conditional, space.scale[rest])
    # A few joint steps bring the fixed effects near, and keep the spreads off the plateau at 0.
    climbed = maximise(space, starts, 30, rng)[0]
    points = space.to_raw(np.vstack([climbed, starts]))[:, rest] / likelihood.scale
    heights = np.concatenate([likelihood(point[None])[0] for point in points])
    best = max(map(likelihood.maximum, points[np.argsort(-heights)[:2]]))
    if not np.isfinite(best):
        raise _Withheld(_NO_MAXIMUM)
    return best


def _maximum(target: Target, rng: np.random.Generator, identified: bool) -> float:
    if not target.size:
        _, [logp] = target.density(np.empty((1, 0)), target.hierarchical)
        return float(logp)
    space, starts = _starts(target, STARTS * (4 if target.size < 4 else 1), rng)
    starts = starts[: max(8, 2_000_000 // target.width // 8)]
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
    places, columns = (point, *starts[nearest]), np.arange(target.size)
    if identified and all(_is_redundant(space, each, columns) for each in places):
        raise _Withheld(_UNIDENTIFIED)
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


def _is_redundant(space: Space, point: Floats, columns: Indices) -> bool:
    """Whether some direction among these columns leaves the distribution of the data as it is."""
    return _rank(_changes(space, point, _unit_vectors(columns, len(point)))) < len(columns)


def _unit_vectors(columns: Indices, size: int) -> Floats:
    return np.equal.outer(columns, np.arange(size)).astype(float)


def _changes(space: Space, point: Floats, directions: Floats) -> Floats:
    """In the parameters of the data's distribution, from a small step in each direction."""
    steps = 1e-5 * np.vstack([directions, -directions])
    [values] = space.target.watched(space.to_raw(point + steps), space.non_centred)
    return np.subtract(*np.split(values, 2))


def _rank(jacobian: Floats) -> int:
    """Whatever the units of its rows and columns."""
    if not (jacobian.size and np.isfinite(jacobian).all()):
        return 0
    for axis in (0, 1):
        jacobian = jacobian / np.maximum(abs(jacobian).max(axis=axis, keepdims=True), 1e-300)
    return int(np.linalg.matrix_rank(jacobian, rtol=1e-8))
