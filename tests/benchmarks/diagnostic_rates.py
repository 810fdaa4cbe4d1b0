"""Print how often `diagnostics()` raises an alarm: the table of docs/diagnostics.md.

python -m tests.benchmarks.diagnostic_rates
"""

import numpy as np

import bayesmodels as bm
from tests.designs import between, predictors, repeated

REPEATS = 200


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


CASES = {
    "Right: two groups of 20": lambda seed: bm.TTest(*normal(seed, 2, 20) + np.array([[0.5], [0]])),
    "Right: 2 × 3 ANOVA, 5 a cell": lambda seed: bm.ANOVA(*between((2, 3), 5, seed)),
    "Right: 15 subjects × 3 conditions": lambda seed: bm.ANOVA(
        *repeated(15, (3,), seed=seed), subject="id"
    ),
    "Right: 3 predictors, 30 rows": lambda seed: bm.Regression(*predictors(3, 30, seed)),
    "One of 20 values lies 6 SD out": lambda seed: bm.TTest(np.append(normal(seed, 19), 6)),
    "Two groups of 20, with SDs 3 and 1": lambda seed: bm.TTest(
        *normal(seed, 2, 20) * np.array([[3], [1]])
    ),
    "40 log-normal values": lambda seed: bm.TTest(np.exp(normal(seed, 40))),
}


def main():
    print("| Data | Flagged |\n|---|--:|")
    for name, make in CASES.items():
        results = (make(seed).compare(random_seed=REPEATS + seed) for seed in range(REPEATS))
        passed = [result.diagnostics(result.ranked()[0]).passed for result in results]
        print(f"| {name} | {1 - np.mean(passed):.1%} |", flush=True)


if __name__ == "__main__":
    main()
