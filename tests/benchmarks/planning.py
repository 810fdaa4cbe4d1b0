"""Planning and correlations beside their peers, in CPU time, in one run.

Usage: python tests/benchmarks/planning.py (needs pingouin, and R with BayesFactor)
"""

import subprocess
import time
import tracemalloc

import numpy as np
import pingouin

import bayesmodels as bm

STUDIES, LOOKS, R_CALLS = 10_000, range(2, 202), 1_000
R_LOOP = f"""
suppressMessages(library(BayesFactor))
set.seed(1)
n <- sample({LOOKS[0]}:{LOOKS[-1]}, {R_CALLS}, replace = TRUE)
t <- rt({R_CALLS}, 2 * n - 2)
spent <- system.time(for (i in seq_along(n)) suppressMessages(ttest.tstat(t[i], n[i], n[i])))
cat(spent[["user.self"]] + spent[["sys.self"]])
"""


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def sequential_plan():
    design = bm.planning.ttest(0.5, groups=2)
    ours, plan = timed(lambda: design.sequential(LOOKS, simulations=STUDIES, random_seed=0))
    # Only the looks that the studies really took, under both truths, are charged to R.
    looks = STUDIES * float((plan["mean_n"] - LOOKS[0] + 1).sum())
    run = subprocess.run(["Rscript", "-e", R_LOOP], capture_output=True, text=True, check=True)
    theirs = float(run.stdout) / R_CALLS * looks
    print(f"Sequential t-test plan, {STUDIES:,} studies a truth, up to {len(LOOKS)} looks")
    print(f"  {ours:.3f} s; R {theirs:,.0f} s for {looks:,.0f} looks: {theirs / ours:,.0f}×")


def correlations(count=100_000):
    rng = np.random.default_rng(0)
    r = rng.uniform(-0.9, 0.9, count)
    for name, n in (("n = 30", np.full(count, 30)), ("mixed n", rng.integers(5, 300, count))):
        ours, found = timed(lambda n=n: bm.analytic.correlation_log_bf(r, n))
        pairs = list(zip(r.tolist(), n.tolist(), strict=True))
        theirs, peer = timed(lambda pairs=pairs: [pingouin.bayesfactor_pearson(*p) for p in pairs])
        print(f"{count:,} correlations, {name}")
        print(f"  {ours:.3f} s; pingouin {theirs:.3f} s: {theirs / ours:.0f}×")
        print(f"  largest difference in log BF: {np.nanmax(np.abs(np.log(peer) - found)):.0e}")


def memory(count=10_000_000):
    r = np.random.default_rng(0).uniform(-0.5, 0.5, count)
    tracemalloc.start()
    bm.analytic.correlation_log_bf(r, 30)
    extra = tracemalloc.get_traced_memory()[1] - r.nbytes
    tracemalloc.stop()
    print(f"{count:,} correlations need {extra / 1e6:.1f} MB beyond their input and output")


if __name__ == "__main__":
    sequential_plan()
    correlations()
    memory()
