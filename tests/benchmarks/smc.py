"""Print the tables of docs/smc.md.

    python -m tests.benchmarks.smc [accuracy] [first_call] [large] [literature] [coverage]
        [--runs 10] [--peer-runs 2] [--models NAME ...]

The seeds played no part in tuning. In `accuracy`, every run has data of its own.
"""

import argparse
import json
import logging
import multiprocessing
import resource
import sys
import time
import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pymc as pm
from threadpoolctl import threadpool_limits

import bayesmodels as bm
from bayesmodels.numerics.context import numerical_context
from bayesmodels.smc.engine import Problem
from tests.benchmarks.measure import process
from tests.benchmarks.smc_held_out import HELD_OUT
from tests.benchmarks.smc_literature import LITERATURE
from tests.benchmarks.smc_literature_held_out import HELD_OUT_LITERATURE
from tests.benchmarks.smc_problems import PROBLEMS

FIRST_SEED = 2000
CHAINS = 4
PUBLISHED = LITERATURE | HELD_OUT_LITERATURE

ONE_CALL = """
import json, logging, time
import pymc as pm
import bayesmodels as bm
from tests.benchmarks.smc_problems import *
logging.disable()
model, exact = {problem}
start = time.process_time()
result = {call}
print(json.dumps([time.process_time() - start, {report}]))
"""
OURS = "bm.evidence(model, random_seed=0, progress=False)"
PEER = f"pm.sample_smc(model=model, chains={CHAINS}, cores=1, random_seed=0, progressbar=False)"


def ours(problem, seed):
    model, exact = problem(seed)
    start = time.process_time()
    evidence = bm.evidence(model, random_seed=seed, progress=False)
    return evidence.log - exact, evidence.se, time.process_time() - start


def peer(problem, seed):
    """The error of each chain of `pm.sample_smc` at its defaults, and the seconds for one."""
    model, exact = problem(seed)
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        result = pm.sample_smc(
            model=model,
            chains=CHAINS,
            cores=1,
            random_seed=seed,
            progressbar=False,
            compute_convergence_checks=False,
        )
    seconds = (time.process_time() - start) / CHAINS
    stages = result.sample_stats["log_marginal_likelihood"].values.reshape(CHAINS, -1)
    last = [np.hstack(list(chain)).astype(float) for chain in stages]
    return [(values[np.isfinite(values)][-1] - exact, seconds) for values in last]


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def chosen(models, options):
    return {name: models[name] for name in options.models or models if name in models}


def accuracy(options):
    print("| Model | RMSE | Seconds | `sample_smc` RMSE | Seconds |\n|---|--:|--:|--:|--:|")
    scores = []
    for name, problem in chosen(PROBLEMS | HELD_OUT, options).items():
        seeds = range(FIRST_SEED, FIRST_SEED + options.runs)
        errors, stated, seconds = np.array([ours(problem, seed) for seed in seeds]).T
        scores += list(abs(errors) / stated)
        chains = np.array([peer(problem, seed) for seed in seeds[: options.peer_runs]])
        # The peer's quickest call leaves out the compilation that its cache can spare it.
        peer_error, peer_seconds = rms(chains[..., 0]), chains[..., 1].min()
        print(
            f"| {name}{' †' * (name in HELD_OUT)} | {rms(errors):.4f} | {seconds.mean():.1f} "
            f"| {peer_error:.2g} | {peer_seconds:.1f} |",
            flush=True,
        )
    print(
        f"\nThe 95% interval covered the truth in {np.sum(np.array(scores) < 1.96)} of "
        f"{len(scores)} runs. The worst error was {max(scores):.1f} stated errors."
    )


def in_fresh_process(problem, call, report):
    script = ONE_CALL.format(problem=problem, call=call, report=report)
    _, megabytes, output = process([sys.executable, "-c", script])
    return *json.loads(output.splitlines()[-1]), megabytes


def first_call(options):
    """The best of three fresh processes, so the peer's compilation cache is warm."""
    print("| Model | `bm.evidence` | `sample_smc`, four chains |\n|---|--:|--:|")
    for name in ("beta_binomial", "t_test", "stevens"):
        seconds = [
            min(in_fresh_process(f"{name}({FIRST_SEED})", call, 0)[0] for _ in range(3))
            for call in (OURS, PEER)
        ]
        print(f"| {name} | {seconds[0]:.2f} s | {seconds[1]:.2f} s |", flush=True)


def large(options):
    print("| Model | Error | Stated error | Seconds | Peak memory |\n|---|--:|--:|--:|--:|")
    for name, problem in {
        "Regression, 100 predictors": f"regression({FIRST_SEED}, 100)",
        "Centred hierarchy, 200 groups": f"hierarchical({FIRST_SEED}, 200, True)",
        "Non-centred hierarchy, 4,998 groups": f"hierarchical({FIRST_SEED}, 4998, False)",
    }.items():
        report = "result.log - exact, result.se"
        seconds, error, stated, megabytes = in_fresh_process(problem, OURS, report)
        print(
            f"| {name} | {error:+.4f} | {stated:.4f} | {seconds:.0f} | {megabytes:.0f} MB |",
            flush=True,
        )


def nuts_seconds(model, draws=500):
    """For `pm.sample` with four chains of 5,000 draws, scaled up from one short chain."""
    marks, start = [], time.process_time()
    with warnings.catch_warnings(action="ignore"):
        pm.sample(
            draws,
            chains=1,
            model=model,
            random_seed=0,
            nuts_sampler="pymc",
            quiet=True,
            compute_convergence_checks=False,
            callback=lambda **_: marks.append(time.process_time()),
        )
    tuning, drawing = marks[-draws - 1] - marks[0], marks[-1] - marks[-draws - 1]
    return marks[0] - start + CHAINS * (tuning + drawing * 5000 / draws)


def with_posterior(model):
    start = time.process_time()
    result = bm.evidence(model, random_seed=FIRST_SEED, progress=False)
    result.posterior()
    seconds = time.process_time() - start
    return result.log, result.se, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measured(measure, name):
    return measure(PUBLISHED[name][0]())


def forked(measure, name):
    """In a process that has imported the libraries, and compiled nothing."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(measured, (measure, name))


def literature(options):
    """One run each, with compilation and 4,000 posterior draws."""
    import arviz  # noqa: F401 (or both contestants would import it on the clock)

    print("| Model | Error | Stated error | Seconds | Memory | `pm.sample` | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in chosen(PUBLISHED, options):
        log, stated, seconds, megabytes = forked(with_posterior, name)
        error, peer_seconds = log - PUBLISHED[name][1], forked(nuts_seconds, name)
        print(
            f"| {name}{' †' * (name in HELD_OUT_LITERATURE)} | {error:+.4f} | {stated:.4f} "
            f"| {seconds:.1f} | {megabytes:.0f} MB | {peer_seconds:.0f} "
            f"| {seconds / peer_seconds:.2f} |",
            flush=True,
        )


def coverage(options):
    """Every second run has ``target_error=0.05``. A model is compiled once for all its runs."""
    print("| Model | Covered | At 0.05 | Refused | Largest error, in stated errors |")
    print("|---|--:|--:|--:|--:|")
    for name, (build, exact, own_error) in chosen(PUBLISHED, options).items():
        problem, scores = Problem.of(build(), None, (), None, 0), np.full(options.runs, np.nan)
        for run in range(options.runs):
            again = replace(problem, entropy=FIRST_SEED + run, target_error=run % 2 * 0.05 or None)
            with numerical_context(), suppress(bm.EvidenceError):
                found = again.solve(lambda _: None).evidence
                scores[run] = (found.log - exact) / np.hypot(found.se, own_error)
        covered = abs(scores) < 1.96
        print(
            f"| {name} | {covered.sum()} of {len(covered)} | {covered[1::2].sum()} "
            f"| {np.isnan(scores).sum()} | {np.nanmax(abs(scores)):.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, first_call, large, literature, coverage)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--peer-runs", type=int, default=2)
    parser.add_argument("--models", nargs="*")
    options = parser.parse_args()
    logging.disable()
    with threadpool_limits(1):
        for part in options.parts:
            parts[part](options)
            print()
