"""The stages in order, tried again with more effort when a check fails."""

from concurrent.futures import Executor

import numpy as np

from bayesmodels.errors import Argument, EvidenceError
from bayesmodels.graph.failures import as_evidence_errors
from bayesmodels.graph.target import Target
from bayesmodels.records import Evidence, Floats
from bayesmodels.smc import checks, settings
from bayesmodels.smc.estimate import Plan, Run, estimate, replicate_points
from bayesmodels.smc.explore import explore, resume
from bayesmodels.smc.modes import find_modes
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.proposal.adaptation import ProposalFitter
from bayesmodels.smc.start import Unrecoverable

_ADVICE = (
    "Try priors that rule out absurd values, an ordered transform for exchangeable components, "
    "the other of the centred and non-centred forms, or summing latent variables out. If only "
    "the standard error is too large, pass a larger "
)


def sample(
    target: Target,
    error: tuple[float, float],
    rng: np.random.Generator,
    executor: Executor | None,
    report: Report,
    given: Floats | None = None,
) -> Run:
    """Integrate a target, perhaps from some `given` posterior particles.

    `error` is the standard error to aim for, and the most to accept.
    """
    if not target.size:
        with as_evidence_errors():
            return _exact(target)
    efforts = settings.ATTEMPTS if target.hierarchical.any() else settings.ATTEMPTS[:2]
    reasons, known = [], None
    for number, effort in enumerate(efforts, start=1):
        try:
            with as_evidence_errors():
                run = _attempt(target, effort, error, rng, executor, report, given)
        except Unrecoverable as failure:
            raise EvidenceError(*failure.parts, estimate=failure.estimate or known) from None
        except EvidenceError as failure:
            reasons.append(str(failure))
            known = failure.estimate or known
        else:
            run.diagnostics["attempts"] = float(number)
            return run
    raise EvidenceError(
        f"The evidence can't be trusted after {len(efforts)} attempts: "
        f"{'; then '.join(dict.fromkeys(reasons))}. {_ADVICE}",
        Argument("target_error"),
        ".",
        estimate=known,
    )


def _exact(target: Target) -> Run:
    _, [log] = target.density(np.empty((1, 0)), target.hierarchical)
    if not log < np.inf:
        raise EvidenceError(f"The model's log density is {log}. Check its parameters and data.")
    return Run(Evidence(float(log), 0.0, "smc"), {"replicates": 0.0})


def _attempt(
    target: Target,
    effort: settings.Effort,
    error: tuple[float, float],
    rng: np.random.Generator,
    executor: Executor | None,
    report: Report,
    given: Floats | None,
) -> Run:
    exploration = (
        explore(target, effort, rng, report)
        if given is None
        else resume(target, given, effort, rng)
    )
    fitter = ProposalFitter(exploration, effort, rng, report)
    fitter.refine()
    while modes := find_modes(fitter, exploration, rng, report):
        fitter.add_modes(modes)
    if fitter.modes:
        fitter.refine()
    fitter.validate()
    if checks.missed_mass(fitter.best) > settings.MAX_MISSED_MASS / 2:
        fitter.temper()
    path, pilot = fitter.best.path, fitter.best.pilot
    checks.check_representable(fitter.best, rng)
    checks.check_defined(fitter.best)
    checks.check_coverage(fitter.best)
    plan = Plan(
        path,
        pilot.stages,
        replicate_points(error[0]) // target.thinning,
        int(rng.integers(2**63)),
        checks.tail_of(fitter.best),
    )
    result = estimate(plan, checks.rare_weights(fitter.best), *error, executor, report)
    diagnostics: dict[str, float] = {
        "replicates": result.replicates,
        "particles": result.replicates * plan.points,
        "weight_ess": result.weight_ess,
        "largest_weight": result.largest_weight,
        "missed_mass": checks.missed_mass(fitter.best),
        "temperatures": len(plan.stages) + 1,
        "exploration_temperatures": len(exploration.history),
        "components": len(fitter.best.fit.components),
        "scouted_modes": len(fitter.modes),
        "non_centred": int(path.space.non_centred.sum()),
    }
    return Run(result.evidence, {name: float(value) for name, value in diagnostics.items()}, plan)
