"""Switch each of the sampler's heuristics off, and see which model suffers.

    python -m tests.benchmarks.smc_ablation [HEURISTIC ...]

A model suffers if a run is refused or over four stated errors off, or if its variance times its
seconds grows threefold. A heuristic's suspects are tried in turn, until one suffers.
"""

import sys
import time
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import pymc as pm
from scipy import special, stats

from bayesmodels import EvidenceError
from bayesmodels.numerics.context import numerical_context
from bayesmodels.smc import explore, modes, settings
from bayesmodels.smc.engine import Problem
from bayesmodels.smc.latent.integral import GroupIntegral
from bayesmodels.smc.proposal import adaptation, fitting
from bayesmodels.smc.proposal.flow import Flow
from bayesmodels.smc.proposal.marginals import Marginals
from bayesmodels.smc.space import Space
from tests.benchmarks.smc_literature import LITERATURE
from tests.benchmarks.smc_problems import PROBLEMS, separated_clusters, sparse_means

SECONDS, SEEDS = 30, 5


def narrow_mode():
    """A mixture whose narrow mode is no mirror image of the wide one."""
    y, signs = np.random.default_rng(0).normal(2, 0.3, 10), np.resize([-1, 1], 10)
    with pm.Model() as model:
        theta = pm.Normal("theta", 0, 3, shape=10)
        places = (theta, 0.1), (signs * theta + 0.5, 0.3)
        parts = [pm.MvNormal.dist(mean, chol=sd * np.eye(10)) for mean, sd in places]
        pm.Mixture("y", [0.4, 0.6], parts, observed=y)
    terms = [stats.norm.logpdf(y, at, np.hypot(3, sd)).sum() for at, sd in ((0, 0.1), (0.5, 0.3))]
    return model, special.logsumexp(terms, b=[0.4, 0.6])


def sixteen_signs():
    """Costly enough that the mode search has fewer starts than there are modes."""
    y, x = np.random.default_rng(0).normal(9, 1, (8000, 4)), np.arange(-4, 4, 1e-4)[:, None]
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", shape=4) ** 2, 1, observed=y)
        pm.Normal("unused", shape=6)
    fits = stats.norm.logpdf(y, y.mean(axis=0)).sum(axis=0) - 4000 * (x**2 - y.mean(axis=0)) ** 2
    return model, special.logsumexp(fits + stats.norm.logpdf(x), axis=0, b=1e-4).sum()


def very_heavy_tails():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mean"), 1, observed=[0.5])
        pm.StudentT("unused", nu=0.2, shape=2)
    return model, stats.norm.logpdf(0.5, 0, 2**0.5)


def product():
    """A ridge along both branches of a hyperbola."""
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", shape=2).prod(), 0.03, observed=0.1)
    values = np.arange(-0.2, 0.4, 1e-5) + 5e-6
    return model, np.log(special.k0(abs(values)) @ stats.norm.pdf(0.1, values, 0.03) * 1e-5 / np.pi)


def plateau():
    """The observation may be a contaminant, which leaves 0.4% of the posterior as the prior."""
    weights, y = [0.996, 0.004], np.zeros(2)
    with pm.Model() as model:
        x = pm.Normal("x", shape=2)
        parts = [pm.MvNormal.dist(at, chol=sd * np.eye(2)) for at, sd in ((x, 0.02), (0 * x, 1))]
        pm.Mixture("y", weights, parts, observed=y)
    terms = [stats.norm.logpdf(y, 0, sd).sum() for sd in (np.hypot(1, 0.02), 1)]
    return model, special.logsumexp(terms, b=weights)


def robust_groups():
    """Under heavy-tailed errors, an outlying group's effect has a second mode among the others'."""
    y = np.append(np.random.default_rng(0).normal(size=50), np.linspace(3, 4, 10))
    with pm.Model() as model:
        pm.StudentT("y", 3, mu=pm.Normal("x", pm.Normal("mean"), shape=60), sigma=0.15, observed=y)
    x, mean = np.arange(-7, 7, 0.005)[:, None], np.arange(-2, 2, 0.01)
    each = stats.t.pdf(y, 3, x, 0.15).T @ stats.norm.pdf(x, mean) * 0.005
    return model, special.logsumexp(np.log(each).sum(axis=0) + stats.norm.logpdf(mean), b=0.01)


MODELS = {
    **{name: partial(problem, 0) for name, problem in PROBLEMS.items()},
    **{name: lambda row=row: (row[0](), row[1]) for name, row in LITERATURE.items()},
    "four_clusters": partial(separated_clusters, 4),
    "sparse_means": partial(sparse_means, 6, 1),
    "robust_groups": robust_groups,
    **{f.__name__: f for f in (narrow_mode, sixteen_signs, very_heavy_tails, product, plateau)},
}


def setting(name, value):
    return patch.object(settings, name, value)


def attempts(**changes):
    return setting("ATTEMPTS", tuple(replace(each, **changes) for each in settings.ATTEMPTS))


def without_fit(kind, behind=fitting._behind_flows):
    def others(*arguments):
        return (fit for fit in behind(*arguments) if type(fit.components[0].flow) is not kind)

    return patch.object(fitting, "_behind_flows", others)


def always_centred(space, points):
    centred = space.forms(points)[0]
    space = Space.around(space.target, np.zeros(space.target.size, dtype=bool), centred)
    return space, space.from_raw(centred)


def about_the_mode_alone(integral, points, found, proposals=GroupIntegral.proposals):
    return proposals(integral, points, found)[:1]


def across_the_longest_axis(component, sample, weights):
    axes = np.linalg.eigh(component.factor @ component.factor.T)[1]
    return (sample.real - component.mean) @ axes[:, -1] > 0


HEURISTICS = {
    "mode search": (patch("bayesmodels.smc.sampler.find_modes", lambda *_: []), "bimodal"),
    "mirror images": (
        patch.multiple(modes, _reflections=lambda *_: (), _swaps=lambda *_: ()),
        "sixteen_signs",
    ),
    "optima of a mixture's components": (
        patch.object(modes, "_branch_optima", lambda *_: []),
        "narrow_mode",
    ),
    "pulling heavy tails in": (setting("HEAVY_TAIL_RATIO", np.inf), "very_heavy_tails"),
    "non-centring": (patch.object(explore, "_respaced", always_centred), "centred_8 centred_30"),
    "integrating latent variables out": (attempts(collapses=False), "horseshoe random_walk"),
    "draws at a group's usual values": (
        patch.object(GroupIntegral, "proposals", about_the_mode_alone),
        "robust_groups processing_tree",
    ),
    "regression on conditioners": (without_fit(Flow), "noncentred_30 centred_30_precise"),
    "normal scores": (without_fit(Marginals), "horseshoe sparse_means"),
    "more than four components": (attempts(components=4), "product"),
    "a choice of cuts to split a component": (
        patch.object(fitting, "_side", across_the_longest_axis),
        "change_point stevens four_clusters",
    ),
    "refitting": (attempts(refits=0), "noncentred_30 horseshoe"),
    "wide components": (setting("WIDE_SHARE", 1e-9), "noncentred_30 noncentred_8"),
    "components from earlier temperatures": (
        patch.object(adaptation, "_early_components", lambda _: []),
        "plateau",
    ),
}


@cache
def problem_of(name):
    model, exact = MODELS[name]()
    problem = Problem.of(model, None, (), None, 1)
    problem.joint.gradient  # noqa: B018 (compiles it, so that no run pays for that)
    return problem, exact


def outcomes(name):
    """Each seed's error, stated error and seconds; None after a refusal."""
    (problem, exact), rows = problem_of(name), []
    for seed in range(1, SEEDS + 1):
        start, run = time.process_time(), replace(problem, entropy=seed)
        try:
            with numerical_context():
                found = replace(run, deadline=time.time() + SECONDS).solve(lambda _: None).evidence
        except EvidenceError:
            return None
        rows.append((found.log - exact, found.se, time.process_time() - start))
    return np.transpose(rows)


usual_outcomes = cache(outcomes)


def harm(name, switched_off):
    _, usual_se, usual_seconds = usual_outcomes(name)
    with switched_off:
        found = outcomes(name)
    if found is None:
        return f"refused, or unfinished after {SECONDS} s"
    error, se, seconds = found
    scores = abs(error) / np.hypot(se, LITERATURE[name][2] if name in LITERATURE else 0)
    if scores[worst := scores.argmax()] > 4:
        return f"{abs(error[worst]):.2g} off, with a stated error of {se[worst]:.4f}"
    waste = se**2 @ seconds / (usual_se**2 @ usual_seconds)
    return f"{waste:.0f} times the work for the same error" if waste > 3 else ""


if __name__ == "__main__":
    print("| Heuristic | Protects | Without it |\n|---|---|---|")
    for heuristic in sys.argv[1:] or HEURISTICS:
        switched_off, suspects = HEURISTICS[heuristic]
        harms = ((name, harm(name, switched_off)) for name in suspects.split())
        name, what = next((pair for pair in harms if pair[1]), ("none", ""))
        print(f"| {heuristic} | {name} | {what} |", flush=True)
