"""Integrate one model, or several."""

import zlib
from collections.abc import Collection, Mapping
from concurrent.futures import Executor
from contextlib import closing

import numpy as np
import pymc as pm

from bayesmodels import checks
from bayesmodels.errors import InputError
from bayesmodels.records import Seed
from bayesmodels.smc import settings
from bayesmodels.smc.parallel import map_in_order, numerical_context
from bayesmodels.smc.problem import Problem
from bayesmodels.smc.progress import Progress
from bayesmodels.smc.roles import naming
from bayesmodels.smc.run import Run


def integrate(
    model: pm.Model,
    *,
    random_seed: Seed = None,
    target_error: float | None = None,
    potentials: Mapping[str, str] | None = None,
    shared: Collection[str] = (),
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Run:
    """The evidence and posterior of a PyMC model, by sequential Monte Carlo.

    The arguments and errors are those of `bayesmodels.evidence`.
    """
    _check_options(target_error, executor, progress)
    entropy = _entropy(random_seed)
    with Progress(progress) as report, numerical_context():
        return Problem.of(model, potentials, shared, target_error, entropy).solve(report, executor)


def integrate_all(
    models: Mapping[str, pm.Model],
    *,
    random_seed: Seed = None,
    target_error: float | None = None,
    potentials: Mapping[str, str] | None = None,
    shared: Collection[str] = (),
    executor: Executor | None = None,
    progress: bool | None = None,
) -> dict[str, Run]:
    """`integrate` for each model, with seeds that depend on its name and not on the others.

    An executor runs whole models. Names in `potentials` and `shared` apply where they occur.
    """
    _check_options(target_error, executor, progress)
    entropy = _entropy(random_seed)
    with Progress(progress) as report, numerical_context():
        # Every model is checked before any is integrated.
        problems = {}
        for name, model in models.items():
            own_entropy = entropy << 32 | zlib.crc32(ascii(name).encode())
            with naming(name):
                problems[name] = Problem.of(model, potentials, shared, target_error, own_entropy)
        runs = {}
        if executor is None or len(problems) == 1:
            for name, problem in problems.items():
                report.subject = name
                with naming(name):
                    runs[name] = problem.solve(report, executor)
            return runs
        with closing(
            map_in_order(Problem.solve, list(problems.values()), executor, report)
        ) as results:
            for name in problems:
                report(f"{len(runs)} of {len(problems)} models done")
                with naming(name):
                    runs[name] = next(results)
        return runs


def _entropy(random_seed: Seed) -> int:
    return int(np.random.default_rng(checks.seed(random_seed)).integers(2**63))


def _check_options(target_error: object, executor: object, progress: object) -> None:
    if target_error is not None:
        checks.between("target_error", target_error, settings.SMALLEST_TARGET_ERROR, 1)
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(
            f"executor must be a concurrent.futures.Executor, not {checks.shown(executor)}. "
            "For Dask, pass client.get_executor()."
        )
    checks.choice("progress", progress, (None, True, False))
