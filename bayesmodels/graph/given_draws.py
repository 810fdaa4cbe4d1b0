"""Posterior draws that a user already has, as particles."""

import numpy as np
import pymc as pm
import xarray as xr

from bayesmodels import checks
from bayesmodels.errors import Argument, InputError
from bayesmodels.graph.layout import plain
from bayesmodels.graph.quantities import Quantity
from bayesmodels.graph.target import Target
from bayesmodels.records import Floats

_FEWEST, _MOST = 400, 8192


def as_particles(model: pm.Model, target: Target, tree: object) -> Floats:
    """Fully centred, and evenly thinned. Refused unless they are of this model's variables."""
    draws, rng = _by_name(model, tree), np.random.default_rng(0)
    size = len(next(iter(draws.values())))
    particles = np.empty((size, target.size))
    scales = {slot.mixing_scale for slot in target.slots}
    for slot in (slot for slot in target.slots if slot not in scales):
        variable = model[slot.name]
        if slot.mixing_scale:
            particles[:, slot.mixing_scale.columns] = _log_mixing_scales(
                model, slot.name, draws, rng
            )
        transform = model.rvs_to_transforms[variable]
        value = transform.forward(variable, *variable.owner.inputs) if transform else variable
        values = Quantity(model, slot.from_value(plain(value)).copy())(draws, size, rng).reshape(
            size, -1
        )
        if slot.kind == "integer":
            values = values + rng.uniform(-0.5, 0.5, values.shape)
        particles[:, slot.columns] = values - slot.lowest
    is_finite = np.isfinite(particles).all(axis=1)
    logps = target.density(np.nan_to_num(particles), np.zeros(target.size, dtype=bool))[1]
    is_possible = is_finite & np.isfinite(logps)
    if is_possible.mean() < 0.99:
        raise InputError(Argument("draws"), " holds values that this model rules out.")
    return particles[is_possible]


def _by_name(model: pm.Model, tree: object) -> dict[str, np.ndarray]:
    if not (isinstance(tree, xr.DataTree) and "posterior" in tree.children):
        raise InputError(
            Argument("draws"), f" must be a DataTree with a posterior, not {checks.shown(tree)}."
        )
    posterior, shapes, draws = tree["posterior"].to_dataset(), model.eval_rv_shapes(), {}
    for name in (variable.name for variable in model.free_RVs):
        shape = tuple(map(int, shapes[name]))
        if name not in posterior or posterior[name].shape[2:] != shape:
            raise InputError(Argument("draws"), f" needs the variable {name!r}, of shape {shape}.")
        values = posterior[name].values.reshape(-1, *shape)
        if len(values) < _FEWEST:
            raise InputError(Argument("draws"), f" needs {_FEWEST} or more, not {len(values)}.")
        draws[name] = values[:: 1 + (len(values) - 1) // _MOST]
    return draws


def _log_mixing_scales(
    model: pm.Model, name: str, draws: dict[str, np.ndarray], rng: np.random.Generator
) -> Floats:
    """Given a multivariate Student-t value, the precision that it mixes over is gamma."""
    values = draws[name]
    df, centre, matrix = (
        Quantity(model, each.copy())(draws, len(values), rng)
        for each in model[name].owner.inputs[-3:]
    )
    gaps = (values - centre)[..., None]
    distances = (gaps * np.linalg.solve(matrix, gaps)).sum(axis=(1, 2))
    return -np.log(rng.gamma((df + values.shape[1]) / 2, 2 / (df + distances)))[:, None] / 2
