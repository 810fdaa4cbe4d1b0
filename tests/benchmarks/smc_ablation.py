"""Switch each of the sampler's heuristics off, and see which model suffers.

    python -m tests.benchmarks.smc_ablation [HEURISTIC ...]

A model suffers if it's refused, if it's over four stated errors off, or if its variance times its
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
from bayesmodels.smc import explore, modes, settings
from bayesmodels.smc.engine import Problem
from bayesmodels.smc.latent.integral import GroupIntegral
from bayesmodels.smc.parallel import numerical_context
from bayesmodels.smc.proposal import adaptation, fitting
from bayesmodels.smc.proposal.flow import Flow
from bayesmodels.smc.proposal.marginals import Marginals
from bayesmodels.smc.space import Space
from tests.benchmarks.smc_literature import LITERATURE
from tests.benchmarks.smc_problems import PROBLEMS, separated_clusters, sparse_means

SECONDS = 20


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


def cauchy_tails():
    with pm.Model() as model:
        pm.Cauchy("y", pm.Cauchy("x", 0, 1, shape=6)[:2], 1, observed=[0, 30])
    return model, stats.cauchy.logpdf([0, 30], 0, 2).sum()


MODELS = {
    **{name: partial(problem, 0) for name, problem in PROBLEMS.items()},
    **{name: lambda row=row: (row[0](), row[1]) for name, row in LITERATURE.items()},
    "four_clusters": partial(separated_clusters, 4),
    "sparse_means": partial(sparse_means, 6, 1),
    "narrow_mode": narrow_mode,
    "cauchy_tails": cauchy_tails,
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
        "four_clusters bimodal",
    ),
    "optima of a mixture's components": (
        patch.object(modes, "_branch_optima", lambda *_: []),
        "narrow_mode",
    ),
    "pulling heavy tails in": (setting("HEAVY_TAIL_RATIO", np.inf), "cauchy_tails"),
    "non-centring": (patch.object(explore, "_respaced", always_centred), "centred_8 centred_30"),
    "integrating latent variables out": (attempts(collapses=False), "horseshoe random_walk"),
    "draws at a group's usual values": (
        patch.object(GroupIntegral, "proposals", about_the_mode_alone),
        "processing_tree",
    ),
    "regression on conditioners": (without_fit(Flow), "noncentred_30 centred_30_precise"),
    "normal scores": (without_fit(Marginals), "horseshoe sparse_means"),
    "several components": (attempts(components=4), "change_point four_clusters"),
    "a choice of cuts to split a component": (
        patch.object(fitting, "_side", across_the_longest_axis),
        "change_point stevens four_clusters",
    ),
    "refitting": (attempts(refits=0), "noncentred_30 horseshoe"),
    "wide components": (setting("WIDE_SHARE", 1e-9), "stevens centred_8 horseshoe"),
    "components from earlier temperatures": (
        patch.object(adaptation, "_early_components", lambda _: []),
        "stevens centred_8 u_shaped_hyperprior cauchy_tails",
    ),
}


@cache
def problem_of(name):
    model, exact = MODELS[name]()
    problem = Problem.of(model, None, (), None, 1)
    problem.joint.gradient  # noqa: B018 (compiles it, so that no run pays for that)
    return problem, exact


def outcome(name):
    """The error, the stated error and the seconds; None for a refusal."""
    problem, exact = problem_of(name)
    start = time.process_time()
    try:
        with numerical_context():
            found = replace(problem, deadline=time.time() + SECONDS).solve(lambda _: None).evidence
    except EvidenceError:
        return None
    return found.log - exact, found.se, time.process_time() - start


usual_outcome = cache(outcome)


def harm(name, switched_off):
    _, usual_se, usual_seconds = usual_outcome(name)
    with switched_off:
        found = outcome(name)
    if found is None:
        return f"refused, or unfinished after {SECONDS} s"
    error, se, seconds = found
    if abs(error) > 4 * np.hypot(se, LITERATURE[name][2] if name in LITERATURE else 0):
        return f"{error:+.3f} off, with a stated error of {se:.4f}"
    waste = se**2 * seconds / (usual_se**2 * usual_seconds)
    return f"{waste:.0f} times the work for the same error" if waste > 3 else ""


if __name__ == "__main__":
    print("| Heuristic | Protects | Without it |\n|---|---|---|")
    for heuristic in sys.argv[1:] or HEURISTICS:
        switched_off, suspects = HEURISTICS[heuristic]
        harms = ((name, harm(name, switched_off)) for name in suspects.split())
        name, what = next((pair for pair in harms if pair[1]), ("none", ""))
        print(f"| {heuristic} | {name} | {what} |", flush=True)
