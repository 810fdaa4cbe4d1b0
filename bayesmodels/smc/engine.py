"""The evidence of one model or several: the integral with the data over the one without."""

import math
import time
import zlib
from collections.abc import Collection, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import pymc as pm

from bayesmodels import checks
from bayesmodels.errors import Argument, EvidenceError, InputError
from bayesmodels.graph.batched import GRAPH_LOCK
from bayesmodels.graph.failures import as_input_errors
from bayesmodels.graph.given_draws import as_particles
from bayesmodels.graph.roles import assign_roles, improper, naming, parameters_of
from bayesmodels.graph.target import Target, build_target
from bayesmodels.numerics.context import numerical_context
from bayesmodels.progress import Progress
from bayesmodels.records import Evidence, Floats, Seed
from bayesmodels.smc import settings
from bayesmodels.smc.estimate import Run
from bayesmodels.smc.likelihood_mass import check_likelihood_mass
from bayesmodels.smc.parallel import Report, map_in_order
from bayesmodels.smc.sampler import sample
from bayesmodels.smc.start import OutOfTime


def integrate(
    model: pm.Model,
    *,
    random_seed: Seed = None,
    target_error: float | None = None,
    potentials: Mapping[str, str] | None = None,
    shared: Collection[str] = (),
    executor: Executor | None = None,
    progress: bool | None = None,
    time_limit: float | None = None,
    fraction: float | None = None,
    draws: object = None,
) -> Run:
    """The evidence and posterior of a PyMC model, by sequential Monte Carlo.

    The arguments and errors are those of `bayesmodels.evidence`.
    """
    _check_options(target_error, executor, progress)
    entropy, deadline = _entropy(random_seed), _deadline(time_limit)
    with Progress(show=progress) as line, numerical_context():
        problem = Problem.of(
            model, potentials, shared, target_error, entropy, deadline, fraction, draws
        )
        return problem.solve(_headed(line, "SMC"), executor)


def integrate_all(
    models: Mapping[str, pm.Model],
    *,
    random_seed: Seed = None,
    target_error: float | None = None,
    potentials: Mapping[str, str] | None = None,
    shared: Collection[str] = (),
    executor: Executor | None = None,
    progress: bool | None = None,
    time_limit: float | None = None,
    fraction: float | None = None,
    draws: Mapping[str, object] | None = None,
) -> dict[str, Run]:
    """`integrate` for each model, with seeds that depend on its name and not on the others.

    An executor runs whole models. Names in `potentials` and `shared` apply where they occur.
    """
    _check_options(target_error, executor, progress)
    entropy, deadline = _entropy(random_seed), _deadline(time_limit)
    with Progress(show=progress) as line, numerical_context():
        # Every model is checked before any is integrated.
        problems = {}
        for name, model in models.items():
            own_entropy = entropy << 32 | zlib.crc32(ascii(name).encode())
            with naming(name):
                more = deadline, fraction, (draws or {}).get(name)
                problems[name] = Problem.of(
                    model, potentials, shared, target_error, own_entropy, *more
                )
        runs, report = {}, _headed(line, "SMC")
        if executor is None or len(problems) == 1:
            for name, problem in problems.items():
                with naming(name):
                    runs[name] = problem.solve(_headed(line, f"SMC for {name!r}"), executor)
            return runs
        with closing(
            map_in_order(Problem.solve, list(problems.values()), executor, report)
        ) as results:
            for name in problems:
                report(f"{len(runs)} of {len(problems)} models done")
                with naming(name):
                    runs[name] = next(results)
        return runs


def _headed(report: Report, heading: str) -> Report:
    return lambda activity: report(f"{heading}: {activity}") if activity else None


def _deadline(time_limit: float | None) -> float:
    """By the wall clock, which worker processes share."""
    return (
        math.inf if time_limit is None else time.time() + checks.positive("time_limit", time_limit)
    )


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


@dataclass(frozen=True)
class Problem:
    """All that a worker needs to integrate one model.

    `masses` holds the part of the prior that may not integrate to 1. If that part depends on
    flat variables, it's there twice, with those pinned at different values. For a fractional
    Bayes factor, it holds the prior times that power of the likelihood. `shaped` names the flat
    variables that its potentials must make proper.
    """

    joint: Target
    masses: tuple[Target, ...]
    target_error: float | None
    entropy: int
    deadline: float
    given: Floats | None
    shaped: list[str]

    @classmethod
    def of(
        cls,
        model: pm.Model,
        potentials: Mapping[str, str] | None,
        shared: Collection[str],
        target_error: float | None,
        entropy: int,
        deadline: float = math.inf,
        fraction: float | None = None,
        draws: object = None,
    ) -> "Problem":
        with GRAPH_LOCK, as_input_errors():
            roles = assign_roles(model, potentials, shared)
            terms = [*roles.likelihood, *roles.measure, *roles.constraints]
            undrawn = [*roles.flat, *roles.shaped]
            joint = build_target(model, model.free_RVs, terms, undrawn)
            check_likelihood_mass(model, roles.unproven, joint)
            masses = []
            given = None if draws is None or not joint.size else as_particles(model, joint, draws)
            if fraction is not None:
                powers = dict.fromkeys(roles.likelihood, fraction)
                masses.append(build_target(model, model.free_RVs, terms, undrawn, powers=powers))
            elif roles.constraints or roles.unnormalised:
                involved = parameters_of(model, [*roles.constraints, *roles.unnormalised])
                proper = [variable for variable in involved if variable not in roles.flat]
                flat = [variable for variable in involved if variable in roles.flat]
                for value in (0.3, -1.1) if flat else (0.0,):
                    pinned = {each: value * (1 + index / 2) for index, each in enumerate(flat)}
                    masses.append(build_target(model, proper, roles.constraints, undrawn, pinned))
        shaped = [variable.name for variable in roles.shaped]
        return cls(joint, tuple(masses), target_error, entropy, deadline, given, shaped)

    def solve(self, tell: Report, executor: Executor | None = None) -> Run:
        def report(activity: str) -> None:
            tell(activity)
            if time.time() > self.deadline:
                raise OutOfTime(
                    "The ",
                    Argument("time_limit"),
                    " passed before the evidence was known well enough.",
                )

        rng = np.random.default_rng(self.entropy)
        aim = self.target_error or settings.DEFAULT_TARGET_ERROR
        limit = self.target_error or settings.DEFAULT_ERROR_LIMIT
        if not self.masses:
            return sample(self.joint, (aim, limit), rng, executor, report, self.given)
        # Two independent errors add in squares.
        error = math.sqrt(0.5) * aim, math.sqrt(0.5) * limit
        try:
            masses = [sample(each, error, rng, executor, report).evidence for each in self.masses]
        except EvidenceError as failure:
            if self.shaped and time.time() <= self.deadline:
                raise improper(self.shaped) from failure
            raise EvidenceError("The prior couldn't be normalised. ", *failure.parts) from None
        mass, other = masses[0], masses[-1]
        if mass.log == -math.inf:
            raise InputError("The prior potentials rule out every value of the parameters.")
        if abs(mass.log - other.log) > 5 * math.hypot(mass.se, other.se) + 1e-9:
            raise InputError(
                "The prior can't be normalised, because the probability of its constraints "
                "depends on a variable with an improper prior. Constrain standardised effects, "
                "or give that variable a proper prior."
            )

        def over_mass(joint: Evidence) -> Evidence:
            return Evidence(joint.log - mass.log, math.hypot(joint.se, mass.se), "smc")

        left = math.sqrt(limit**2 - mass.se**2)
        error = left if self.target_error else error[0], left
        try:
            run = sample(self.joint, error, rng, executor, report, self.given)
        except EvidenceError as failure:
            failure.estimate = failure.estimate and over_mass(failure.estimate)
            raise
        diagnostics = {**run.diagnostics, "log_prior_mass": mass.log}
        return replace(run, evidence=over_mass(run.evidence), diagnostics=diagnostics)
