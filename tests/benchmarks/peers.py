"""bayesmodels beside R's BayesFactor and pingouin, on the same data in one run."""

import itertools
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd

import bayesmodels as bm
from bayesmodels import analytic
from tests.benchmarks.measure import process, python_seconds, r_seconds, shown
from tests.designs import between, load, predictors, repeated

SEED = 20270102
RNG = np.random.default_rng(SEED)
X, Y = RNG.normal(0.4, 1, 37), RNG.normal(0, 1, 44)
SAMPLE = 1000


def pingouin_seconds(call):
    if find_spec("pingouin") is None:
        return None
    import pingouin

    return python_seconds(lambda: call(pingouin))


def looped(function, *columns):
    """A loop over every row, timed on a sample of them."""
    rows = list(zip(*(column[:SAMPLE].tolist() for column in columns), strict=True))
    seconds = pingouin_seconds(lambda peer: [getattr(peer, function)(*row) for row in rows])
    return seconds and seconds * len(columns[0]) / SAMPLE


def r_looped(call, data, total):
    seconds = r_seconds(f"for (i in seq_len(nrow(d))) {call}", data[:200])[0]
    return seconds and seconds * total / 200


def single_tests():
    ours = python_seconds(lambda: bm.BinomialTest(31, 47).compare().summary())
    yield "binomial test", "R `proportionBF`", ours, r_seconds("proportionBF(31, 47, 0.5)")[0]
    ours = python_seconds(lambda: bm.TTest(X, Y).compare().bayes_factor("H1", "H0"))
    yield "t-test", "`pingouin.ttest`", ours, pingouin_seconds(lambda peer: peer.ttest(X, Y))
    theirs = pingouin_seconds(lambda peer: peer.bayesfactor_ttest(2.3, 37))
    ours = python_seconds(lambda: analytic.ttest_log_bf(2.3, 37))
    yield "one `ttest_log_bf`", "`pingouin.bayesfactor_ttest`", ours, theirs

    def best(*command):
        return min(process([sys.executable, *command])[0] for _ in range(3))

    theirs = find_spec("pingouin") and best("-c", "import pingouin")
    ours = best("-m", "bayesmodels", "binomial", "9", "12")
    yield "`bayesmodels binomial 9 12`", "`import pingouin`", ours, theirs


def everyday_tests():
    rng = np.random.default_rng(SEED)

    def printed(make, *arguments, **options):
        return python_seconds(lambda: str(make(*arguments, **options).compare()))

    # JASP is not run here. These are its sampler's times on a machine of this kind.
    for n, stated in ((30, 3.5), (500, 100)):
        ours = printed(bm.RankTest, rng.normal(0.4, 1, n), rng.normal(0, 1, n))
        yield f"Mann–Whitney, {n} a group", "JASP's sampler, as stated", ours, stated
    own, errors = ("our t-test", printed(bm.TTest, X, Y)), rng.uniform(0.1, 0.4, 20)
    for name, ours in {
        "meta-analysis, 20 studies": printed(bm.MetaAnalysis, rng.normal(0.3, errors), errors),
        "two rates": printed(bm.ProportionTest, [38, 24], [100, 100]),
        "Kendall's τ": printed(bm.Correlation, X, Y[: len(X)], method="kendall"),
    }.items():
        yield name, own[0], ours, own[1]
    data = pd.DataFrame(rng.normal(size=(200, 100))).add_prefix("x")
    pairs = list(itertools.combinations(data.to_numpy().T, 2))
    theirs = pingouin_seconds(lambda peer: [peer.corr(*pair) for pair in pairs[:200]])
    ours = python_seconds(lambda: str(bm.correlations(data)))
    yield (
        "correlations of 100 variables",
        "`pingouin.corr` loop",
        ours,
        theirs and theirs * len(pairs) / 200,
    )


def arrays():
    t, mixed = RNG.normal(0, 2.5, 300_000), RNG.integers(5, 500, 300_000)
    for name, n in (("one n", np.full(len(t), 41)), ("mixed n", mixed)):
        ours = python_seconds(lambda n=n: analytic.ttest_log_bf(t, n))
        yield (
            f"300,000 t-tests, {name}",
            "pingouin loop",
            ours,
            looped("bayesfactor_ttest", t, n),
        )
    prior, few = bm.Cauchy(0, 0.5**0.5).truncate(0, None), pd.DataFrame({"t": t, "n": mixed})
    ours = python_seconds(lambda: analytic.ttest_log_bf(t[:50_000], mixed[:50_000], prior=prior))
    theirs = r_looped("ttest.tstat(d$t[i], d$n[i], nullInterval = c(0, Inf))", few, 50_000)
    yield "50,000 one-sided t-tests", "R `ttest.tstat` loop", ours, theirs
    n = mixed[:100_000]
    r, successes = np.tanh(t[:100_000] / np.sqrt(n)), RNG.binomial(n, 0.55)
    ours = python_seconds(lambda: analytic.correlation_log_bf(r, n))
    yield "100,000 correlations", "pingouin loop", ours, looped("bayesfactor_pearson", r, n)
    ours = python_seconds(lambda: analytic.binomial_log_bf(successes, n))
    yield "100,000 binomials", "pingouin loop", ours, looped("bayesfactor_binom", successes, n)
    design = bm.planning.ttest(0.3, groups=1)
    ours = python_seconds(lambda: design.sequential(range(5, 205), random_seed=SEED))
    # R need only be called until a study stops, so count those looks alone.
    looks = 10_000 * (float(design.sequential(range(5, 205)).mean_n.sel(truth="H1")) - 4)
    theirs = r_looped("ttest.tstat(d$t[i], d$n[i])", few, looks)
    yield "plan of 10,000 studies, 200 looks", "R `ttest.tstat` loop", ours, theirs


def linear_models():
    def row(name, design, peer, expression, make=bm.ANOVA, **options):
        formula, data = design
        ours = python_seconds(lambda: make(formula, data, **options).compare().summary())
        factors = [c for c in data if c in ("id", "supp", "dose", *"abcde")]
        theirs = r_seconds(expression.format(formula), data, factors)[0]
        return name, peer, ours, theirs

    factorial = "R `anovaBF`", "anovaBF({}, d, progress = FALSE)"
    yield row("ToothGrowth", ("len ~ supp * dose", load("toothgrowth")), *factorial)
    yield (three_way := row("balanced three-way", between((2, 3, 2), 11, SEED), *factorial))
    yield row("balanced four-way", between((2, 3, 2, 2), 7, SEED), *factorial)
    five = between((2, 3, 2, 2, 2), 5, SEED)
    ours = python_seconds(lambda: bm.ANOVA(*five).compare().summary())
    yield "balanced five-way, 7,580 models", "R's three-way", ours, three_way[-1]
    yield row("unbalanced three-way", between((2, 3, 2), 13, SEED, missing=0.25), *factorial)
    slopes = (
        "R `lmBF`, 5 models",
        "for (m in c('', '+a', '+b', '+a+b', '+a*b')) "
        "lmBF(as.formula(paste('y ~ id + id:a + id:b', m)), d, 'id', progress = FALSE)",
    )
    for subjects, missing in ((40, 0), (100, 0), (40, 0.07)):
        name = f"2 × 3 within, {subjects} subjects" + ", 7% missing" * bool(missing)
        yield row(name, repeated(subjects, seed=SEED, missing=missing), *slopes, subject="id")
    subsets = "R `regressionBF`", "regressionBF({}, d, progress = FALSE)"
    for count in (9, 10):
        design = predictors(count, 120, SEED)
        yield row(f"all subsets of {count} predictors", design, *subsets, bm.Regression)


def posteriors():
    """Seconds for 100,000 effective draws of the parameter that mixes worst."""
    import arviz as az

    teeth = load("toothgrowth")
    groups = pd.DataFrame({"y": [*X, *Y], "g": [0] * len(X) + [1] * len(Y)})
    anova = bm.ANOVA("len ~ supp * dose", teeth), "lmBF(len ~ supp * dose, d, progress = FALSE)"
    for name, (test, model), data, factors in (
        ("t-test", (bm.TTest(X, Y), "ttestBF(d$y[d$g == 0], d$y[d$g == 1])"), groups, []),
        ("two-way ANOVA", anova, teeth, ["supp", "dose"]),
    ):

        def draw(test=test):
            result = test.compare()
            return result.posterior(result.names[-1], draws=25_000)

        effective = min(float(ess.min()) for ess in az.ess(draw(), method="mean").values())
        seconds, theirs = r_seconds(
            f"posterior({model}, iterations = 100000, progress = FALSE)",
            data,
            factors,
            "min(coda::effectiveSize(out)[!grepl('^g', colnames(out))])",
        )
        ours = python_seconds(draw) * 1e5 / effective
        yield (
            f"100,000 effective draws, {name}",
            "R `posterior`",
            ours,
            seconds and seconds * 1e5 / theirs,
        )


def main():
    print("| Work | Ours | Peer | Theirs | Ratio |\n|---|--:|---|--:|--:|")
    for part in (single_tests, everyday_tests, arrays, linear_models, posteriors):
        for name, peer, ours, theirs in part():
            ratio = theirs and f"{shown(theirs)} | {float(f'{theirs / ours:.2g}'):,g}×"
            print(
                f"| {name} | {shown(ours)} | {peer} | {ratio or 'not installed |'} |",
                flush=True,
            )
