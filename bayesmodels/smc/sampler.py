"""The stages in order, tried again with more effort from what is known when a check fails."""

from concurrent.futures import Executor

import numpy as np

from bayesmodels.errors import Argument, EvidenceError
from bayesmodels.graph.failures import as_evidence_errors
from bayesmodels.graph.target import Target
from bayesmodels.records import Evidence, Floats
from bayesmodels.smc import checks, settings
from bayesmodels.smc.estimate import Plan, Run, estimate, replicate_points
from bayesmodels.smc.explore import Exploration, deepened, explore
from bayesmodels.smc.latent.collapse import collapsed_forms
from bayesmodels.smc.modes import find_modes
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.particles import resample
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
    reasons, known, exploration = [], None, None
    for number, effort in enumerate(settings.ATTEMPTS, start=1):
        try:
            with as_evidence_errors():
                exploration = (
                    deepened(exploration, effort, report)
                    if exploration
                    else explore(target, effort, rng, report, given)
                )
                run = _attempt(_fitter(exploration, effort, rng, report), error, executor, report)
        except Unrecoverable as failure:
            raise EvidenceError(*failure.parts, estimate=failure.estimate or known) from None
        except EvidenceError as failure:
            reasons.append(str(failure))
            known = failure.estimate or known
        else:
            run.diagnostics["attempts"] = float(number)
            return run
    raise EvidenceError(
        f"The evidence can't be trusted after {len(reasons)} attempts: "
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


def _fitter(
    exploration: Exploration, effort: settings.Effort, rng: np.random.Generator, report: Report
) -> ProposalFitter:
    """For the whole model if that is easy to fit, and else with latent variables integrated out."""
    size, whole = exploration.space.target.size, None
    if size <= settings.PLAIN_DIMENSION:
        whole = ProposalFitter(exploration, effort, rng, report)
        all_real = not len(whole.target.categories)
        # Too few draws alone can make the first fit of many real coordinates poor.
        if effort.single_step_ess < whole.best.efficiency < settings.EASY_ESS and all_real:
            whole.refine()
        if whole.best.efficiency > settings.EASY_ESS:
            return whole
    too_large = size > settings.MAX_DENSE_DIMENSION
    worth_trying = size > settings.FEW_GROUPS and (effort.collapses or too_large)
    if worth_trying and (collapsed := next(collapsed_forms(exploration, report), None)):
        return ProposalFitter(collapsed, effort, rng, report)
    if too_large:
        raise EvidenceError("the latent variables are too far from normal to be integrated out")
    return whole or ProposalFitter(exploration, effort, rng, report)


def _attempt(
    fitter: ProposalFitter, error: tuple[float, float], executor: Executor | None, report: Report
) -> Run:
    exploration, rng = fitter.exploration, fitter.rng
    fitter.refine()
    while modes := find_modes(fitter, exploration, rng, report):
        fitter.add_modes(modes)
    if fitter.modes:
        fitter.refine()
    fitter.validate()
    if (
        not fitter.best.pilot.stages
        and fitter.best.validation.missed_mass() > settings.MAX_MISSED_MASS
    ):
        fitter.temper()
    path, pilot = fitter.best.path, fitter.best.pilot
    typical = pilot.points[resample(pilot.weights, fitter.target.affordable(2048, 256), rng)]
    whole, typical = exploration.in_whole(typical)
    checks.check_representable(whole, typical)
    checks.check_defined(whole, typical, rng)
    plan = Plan(
        path,
        pilot.stages,
        replicate_points(fitter.target, pilot.evaluations, error[0]),
        int(rng.integers(2**63)),
        fitter.best.validation,
    )
    result, kept = estimate(plan, *error, executor, report)
    diagnostics: dict[str, float] = {
        "replicates": result.replicates,
        "particles": result.replicates * plan.points,
        "weight_ess": result.weight_ess,
        "largest_weight": result.largest_weight,
        "missed_mass": plan.validation.missed_mass(result.highest_ratio),
        "temperatures": len(plan.stages) + 1,
        "exploration_temperatures": exploration.temperatures,
        "components": len(fitter.best.fit.components),
        "scouted_modes": len(fitter.modes),
        "non_centred": int(whole.non_centred.sum()),
        "integrated_out": whole.target.size - sum(s.size for s in fitter.target.slots if s.name),
        "leapfrog_steps": sum(stage.moves * stage.leaps for stage in plan.stages),
    }
    diagnostics = {name: float(value) for name, value in diagnostics.items()}
    return Run(result.evidence, diagnostics, plan, kept)
