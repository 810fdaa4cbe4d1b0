"""A model's evidence as a ratio: the integral with the data over the integral without."""

import math
from collections.abc import Collection, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np
import pymc as pm

from bayesmodels.errors import EvidenceError, InputError
from bayesmodels.records import Evidence
from bayesmodels.smc import settings
from bayesmodels.smc.batched import GRAPH_LOCK
from bayesmodels.smc.failures import as_input_errors
from bayesmodels.smc.likelihood_mass import check_likelihood_mass
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.roles import assign_roles, parameters_of
from bayesmodels.smc.run import Run
from bayesmodels.smc.sampler import sample
from bayesmodels.smc.target import Target, build_target


@dataclass(frozen=True)
class Problem:
    """All that a worker needs to integrate one model.

    `masses` holds the part of the prior that may not integrate to 1. If that part depends on
    flat variables, it's there twice, with those pinned at different values.
    """

    joint: Target
    masses: tuple[Target, ...]
    target_error: float | None
    entropy: int

    @classmethod
    def of(
        cls,
        model: pm.Model,
        potentials: Mapping[str, str] | None,
        shared: Collection[str],
        target_error: float | None,
        entropy: int,
    ) -> "Problem":
        with GRAPH_LOCK, as_input_errors():
            roles = assign_roles(model, potentials, shared)
            terms = [*roles.likelihood, *roles.measure, *roles.constraints]
            joint = build_target(model, model.free_RVs, terms, roles.flat)
            check_likelihood_mass(model, roles.unproven, joint)
            masses = []
            if roles.constraints or roles.unnormalised:
                involved = parameters_of(model, [*roles.constraints, *roles.unnormalised])
                proper = [variable for variable in involved if variable not in roles.flat]
                flat = [variable for variable in involved if variable in roles.flat]
                for value in (0.3, -1.1) if flat else (0.0,):
                    pinned = {each: value * (1 + index / 2) for index, each in enumerate(flat)}
                    masses.append(build_target(model, proper, roles.constraints, (), pinned))
        return cls(joint, tuple(masses), target_error, entropy)

    def solve(self, report: Report, executor: Executor | None = None) -> Run:
        rng = np.random.default_rng(self.entropy)
        # Two independent errors add in squares.
        share = math.sqrt(0.5) if self.masses else 1.0
        error = (
            share * (self.target_error or settings.DEFAULT_TARGET_ERROR),
            share * (self.target_error or settings.DEFAULT_ERROR_LIMIT),
        )
        if not self.masses:
            return sample(self.joint, error, rng, executor, report)
        try:
            masses = [sample(each, error, rng, executor, report).evidence for each in self.masses]
        except EvidenceError as failure:
            raise EvidenceError(f"The prior couldn't be normalised. {failure}") from None
        mass, other = masses[0], masses[-1]
        if mass.log == -math.inf:
            raise InputError("The prior potentials rule out every value of the parameters.")
        if abs(mass.log - other.log) > 5 * math.hypot(mass.se, other.se) + 1e-9:
            raise InputError(
                "The prior can't be normalised, because the probability of its constraints "
                "depends on a variable with an improper prior. Constrain standardised effects, "
                "or give that variable a proper prior."
            )
        run = sample(self.joint, error, rng, executor, report)
        evidence = Evidence(
            run.evidence.log - mass.log, math.hypot(run.evidence.se, mass.se), "smc"
        )
        diagnostics = {**run.diagnostics, "log_prior_mass": mass.log}
        return replace(run, evidence=evidence, diagnostics=diagnostics)
