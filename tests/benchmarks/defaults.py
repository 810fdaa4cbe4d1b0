"""How often default settings give strong evidence for an effect that isn't there.

    python -m tests.benchmarks.defaults [studies]

Each study breaks an assumption in the way that real ones do.
"""

import math
import sys

import numpy as np
import pandas as pd

import bayesmodels as bm


def trials(subjects, per_cell, slope_sd, second_factor=False):
    """Reaction times whose effect differs between subjects, and is zero on average."""

    def simulate(rng):
        cells = pd.MultiIndex.from_product(
            [range(subjects), [0, 1], [0, 1], range(per_cell // 2)], names=["id", "a", "b", "trial"]
        ).to_frame(index=False)
        base, slope_a, slope_b = rng.normal(0, [[80], [slope_sd], [slope_sd]], (3, subjects))
        means = base[cells.id] + slope_a[cells.id] * (cells.a - 0.5) + slope_b[cells.id] * cells.b
        data = cells.assign(rt=means + rng.gamma(4, 100, len(cells)))
        test = bm.ANOVA("rt ~ a * b" if second_factor else "rt ~ a", data, subject="id")
        return test.compare().effects().log_bf["a"]

    return simulate


def groups(sizes, sds):
    def simulate(rng):
        samples = [rng.normal(0, sd, n) for n, sd in zip(sizes, sds, strict=True)]
        if len(samples) == 2:
            return bm.TTest(*samples).compare().log_bayes_factor("H1", "H0")
        data = {"y": np.concatenate(samples), "a": np.repeat(list("abc"), sizes)}
        return bm.ANOVA("y ~ a", data).compare().log_bayes_factor("a", "null")

    return simulate


def studies(count, tau):
    def simulate(rng):
        n = rng.integers(20, 100, count)
        shift = rng.normal(0, tau, count) * np.sqrt(n / 2)
        t = (shift + rng.normal(size=count)) / np.sqrt(rng.chisquare(2 * n - 2) / (2 * n - 2))
        return bm.MetaTTest(t, n, n).compare().log_bayes_factor("H1", "H0")

    return simulate


SIMULATORS = {
    "25 subjects, 100 trials a cell, slope SD 15 ms": trials(25, 100, 15),
    "25 subjects, 100 trials a cell, slope SD 60 ms": trials(25, 100, 60),
    "15 subjects, 2 × 2, 20 trials a cell, slope SD 60 ms": trials(15, 40, 60, True),
    "groups of 10 and 60, SDs 3 and 1": groups((10, 60), (3, 1)),
    "groups of 10 and 60, SDs 2 and 1": groups((10, 60), (2, 1)),
    "groups of 10 and 60, SDs 1.5 and 1": groups((10, 60), (1.5, 1)),
    "groups of 10 and 60, equal SDs": groups((10, 60), (1, 1)),
    "groups of 20 and 60, SDs 2 and 1": groups((20, 60), (2, 1)),
    "groups of 5 and 50, SDs 3 and 1": groups((5, 50), (3, 1)),
    "groups of 10, 30 and 60, SDs 3, 1 and 1": groups((10, 30, 60), (3, 1, 1)),
    "5 studies, τ = 0.3": studies(5, 0.3),
    "10 studies, τ = 0.15": studies(10, 0.15),
    "10 studies, τ = 0.3": studies(10, 0.3),
    "10 studies, τ = 0.7": studies(10, 0.7),
    "20 studies, τ = 0.3": studies(20, 0.3),
}


def log_bf_or_stop(simulate, seed):
    try:
        return simulate(np.random.default_rng(seed))
    except bm.InputError:
        return math.nan


def main(count=2000):
    print("| Studies without an effect | Stopped | Bayes factor above 10 |\n|---|--:|--:|")
    for index, (name, simulate) in enumerate(SIMULATORS.items()):
        logs = np.array([log_bf_or_stop(simulate, [index, seed]) for seed in range(count)])
        stopped, strong = np.isnan(logs).mean(), (logs > math.log(10)).mean()
        print(f"| {name} | {stopped:.1%} | {strong:.1%} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
