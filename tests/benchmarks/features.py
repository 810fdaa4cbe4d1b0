"""Every feature at a usual size and a far larger one, each in a fresh process."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import bayesmodels as bm
from tests.benchmarks.measure import process, shown
from tests.designs import between, predictors, repeated

SEED = 31337
RNG = np.random.default_rng(SEED)


def noise(*shape):
    return RNG.normal(0.1, 1, shape)


def printed(make, *arguments, **options):
    return lambda: str(make(*arguments, **options).compare(random_seed=SEED, progress=False))


def on_anova(action):
    def prepare(per_cell):
        test = bm.ANOVA(*between((2, 3), per_cell, SEED))
        return lambda: action(test.compare(random_seed=SEED))

    return prepare


def on_trials(action):
    def prepare(rows):
        test = bm.ANOVA(*repeated(50, (2, 2), rows // 200, SEED), subject="id", average=False)
        return partial(action, test.compare(random_seed=SEED))

    return prepare


def applied(function, *arguments, **options):
    return lambda: function(*arguments, **options)


def crossed(subjects):
    formula, data = repeated(subjects, (2,), 40, SEED, missing=0.05)
    return printed(bm.ANOVA, formula, data, subject="id", random="trial")


def correlation_matrix(variables):
    data = pd.DataFrame(noise(200, variables)).add_prefix("x")
    return lambda: str(bm.correlations(data))


def own_model(rows):
    import pymc as pm

    with pm.Model() as model:
        pm.Gumbel("y", pm.Normal("location", 0, 3), pm.HalfNormal("scale", 2), observed=noise(rows))
    return applied(bm.evidence, model, random_seed=SEED, progress=False)


def channels(times):
    values = xr.DataArray(noise(30, 64, times), dims=["subject", "channel", "time"])
    return applied(bm.analytic.ttest_along, values, dim="subject")


UP = {"up": bm.Order("a", [0, 1, 2, 3])}
# Name: the unit of size, the two sizes, and what prepares the timed call.
PYTHON = {
    "`BinomialTest`, one-sided": (
        "trials",
        100,
        10**9,
        lambda n: printed(bm.BinomialTest, n // 3, n, alternative="less"),
    ),
    "`TTest`": ("values a group", 50, 10**6, lambda n: printed(bm.TTest, noise(n), noise(n))),
    "`TTest`, unequal variances": (
        "values a group",
        50,
        5000,
        lambda n: printed(bm.TTest, noise(n), noise(n), equal_var=False),
    ),
    "`TTest`, Student-t": (
        "values",
        100,
        1000,
        lambda n: printed(bm.TTest, noise(n), likelihood="student_t"),
    ),
    "`RankTest`": ("values a group", 30, 500, lambda n: printed(bm.RankTest, noise(n), noise(n))),
    "`ProportionTest`": (
        "trials a group",
        100,
        10**6,
        lambda n: printed(bm.ProportionTest, [n // 3, n // 4], [n, n]),
    ),
    "`MetaAnalysis`": ("studies", 20, 1000, lambda n: printed(bm.MetaAnalysis, noise(n), 0.7)),
    "`correlations`": ("variables", 10, 100, correlation_matrix),
    "`Correlation`": ("pairs", 100, 10**6, lambda n: printed(bm.Correlation, noise(n), noise(n))),
    "`ContingencyTest`": (
        "rows and columns",
        3,
        100,
        lambda n: printed(bm.ContingencyTest, RNG.poisson(20, (n, n))),
    ),
    "`MetaTTest`": (
        "studies",
        10,
        1000,
        lambda n: printed(bm.MetaTTest, noise(n), RNG.integers(9, 99, n)),
    ),
    "`ANOVA`, unbalanced 2 × 3 × 2": (
        "rows a cell",
        20,
        10**5,
        lambda n: printed(bm.ANOVA, *between((2, 3, 2), n, SEED, missing=0.2)),
    ),
    "`ANOVA`, unbalanced": (
        "factors",
        3,
        4,
        lambda n: printed(bm.ANOVA, *between((2,) * n, 12, SEED, missing=0.2)),
    ),
    "`ANOVA`, 1,002 trials each": (
        "subjects",
        100,
        1000,
        lambda n: printed(bm.ANOVA, *repeated(n, trials=167, seed=SEED), subject="id"),
    ),
    "the same, 7% missing": (
        "subjects",
        100,
        1000,
        lambda n: printed(
            bm.ANOVA, *repeated(n, trials=180, seed=SEED, missing=0.07), subject="id"
        ),
    ),
    "`ANOVA`, 40 crossed items": ("subjects", 30, 300, crossed),
    "`Order`": (
        "rows a cell",
        20,
        20_000,
        lambda n: printed(bm.ANOVA, *between((4, 2), n, SEED), hypotheses=UP),
    ),
    "`Regression`": (
        "predictors",
        10,
        20,
        lambda n: printed(bm.Regression, *predictors(n, 300, SEED)),
    ),
    "`bm.evidence`, two parameters": ("rows", 100, 10_000, own_model),
    "`means`, `effect_sizes`": (
        "rows a cell",
        20,
        20_000,
        on_anova(lambda r: (r.means(), r.effect_sizes())),
    ),
    "`post_hoc`, `simple_effects`": (
        "rows a cell",
        20,
        20_000,
        on_anova(lambda r: (r.test.post_hoc("b"), r.test.simple_effects("a", "b"))),
    ),
    "`bic_check`, `bic_sweep`": (
        "rows a cell",
        20,
        20_000,
        on_anova(lambda r: (r.bic_check(), bm.bic_sweep(r.test))),
    ),
    "`posterior_summary`": ("rows a cell", 20, 20_000, on_anova(lambda r: r.posterior_summary())),
    "`diagnostics`": ("rows a cell", 20, 2000, on_anova(lambda r: r.diagnostics())),
    "`criteria` (LOO)": ("rows a cell", 20, 200, on_anova(lambda r: r.criteria())),
    "`to_html`, with plots": ("rows a cell", 20, 2000, on_anova(lambda r: r.to_html())),
    "`diagnostics`, single trials": ("rows", 1000, 5000, on_trials(lambda r: r.diagnostics())),
    "`criteria`, single trials": ("rows", 1000, 5000, on_trials(lambda r: r.criteria())),
    "`to_html`, single trials": ("rows", 1000, 5000, on_trials(lambda r: r.to_html())),
    "`robustness`": (
        "rows a cell",
        20,
        20_000,
        on_anova(lambda r: bm.robustness(r.test, term="a:b")),
    ),
    "`sequential`, t-test": (
        "values",
        200,
        2000,
        lambda n: applied(bm.sequential, bm.TTest(noise(n))),
    ),
    "`sequential`, ANOVA": (
        "subjects",
        40,
        400,
        lambda n: applied(bm.sequential, bm.ANOVA(*repeated(n, seed=SEED), subject="id"), term="a"),
    ),
    "`planning.anova`, fixed n": (
        "studies",
        10**4,
        10**5,
        lambda n: applied(
            bm.planning.anova(0.25, {"A": 2, "B": 3}, "A:B").fixed, 30, simulations=n
        ),
    ),
    "`planning.anova`, mixed 2 × 3": (
        "studies",
        10**4,
        10**5,
        lambda n: applied(
            bm.planning.anova(0.25, {"A": 2, "B": 3}, "A:B", within=["B"]).fixed, 30, simulations=n
        ),
    ),
    "`ttest_log_bf`": (
        "tests",
        10**6,
        10**7,
        lambda n: applied(bm.analytic.ttest_log_bf, noise(n), 30),
    ),
    "`ttest_along`, 30 × 64 × time": ("times", 500, 5000, channels),
    "`bic.from_values`": (
        "models",
        10,
        10_000,
        lambda n: lambda: str(bm.bic.from_values(noise(n))),
    ),
}

# Name: the two numbers of rows, and the arguments; FILE is a CSV file.
COMMANDS = {
    "ttest": (120, 10**6, ["FILE", "--y", "y", "--group", "a"]),
    "anova": (120, 10**6, ["FILE", "y ~ a * b", "--subject", "id"]),
    "regression": (120, 10**6, ["FILE", "y ~ a + b + x"]),
    "correlation": (120, 10**6, ["FILE", "--x", "x", "--y", "y"]),
    "contingency": (120, 10**6, ["FILE", "--rows", "a", "--columns", "b"]),
    "meta": (0, 0, ["--t", "2.1", "1.4", "--n1", "20", "35"]),
    "bic": (0, 0, ["--f", "5", "--df", "2", "38", "--subjects", "20"]),
    "plan": (0, 0, ["ttest", "--effect", "0.5", "--groups", "2", "--target", "0.9"]),
}


def _cells(measurements):
    return " | ".join(f"{shown(seconds)} | {megabytes:,.0f}" for seconds, megabytes in measurements)


def _in_python(name, size):
    _, megabytes, output = process([sys.executable, "-m", __name__, name, str(size)])
    return float(output), megabytes


def _by_command(name, rows, arguments):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        if rows:
            subjects = 1000 if rows > 10**4 else 20
            data = repeated(subjects, trials=round(rows / subjects / 6), seed=SEED)[1]
            pd.DataFrame(data).assign(x=noise(len(data))).round(4).to_csv(path, index=False)
        arguments = [path if argument == "FILE" else argument for argument in arguments]
        return process([sys.executable, "-m", "bayesmodels", name, *arguments])[:2]


def main():
    print("| Feature | Sizes | Small | MB | Large | MB |\n|---|---|--:|--:|--:|--:|")
    for name, (unit, *sizes, _) in PYTHON.items():
        cells = _cells(_in_python(name, size) for size in sizes)
        print(f"| {name} | {sizes[0]:,} and {sizes[1]:,} {unit} | {cells} |", flush=True)
    for name, (small, large, arguments) in COMMANDS.items():
        cells = _cells(_by_command(name, rows, arguments) for rows in sorted({small, large}))
        sizes = f"{small:,} and {large:,} rows | {cells}" if large else f"| {cells} | |"
        print(f"| `bayesmodels {name}` | {sizes} |", flush=True)


if __name__ == "__main__":
    _, warm_up, _, prepare = PYTHON[sys.argv[1]]
    prepare(warm_up)()
    call, start = prepare(int(sys.argv[2])), time.process_time()
    call()
    print(time.process_time() - start)
