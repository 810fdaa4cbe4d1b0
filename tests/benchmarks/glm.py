"""The evidence and BIC of all models of a GLM beside R, and unbalanced ANOVAs beside 0.1.0.

python -m tests.benchmarks glm
"""

import subprocess
import sys
import tempfile
import time

import bayesmodels as bm
from tests.benchmarks.measure import has_r, process, python_seconds, r_seconds, shown
from tests.designs import ROOT, latin_square, load, mixed

MAXIMAL, INTERCEPTS = "(a * b | id) + (a * b | item)", "(1 | id) + (1 | item)"
RELEASE = "05e11aa"
CASES = [
    ("correct", "a * b", MAXIMAL, lambda: load("simulated_crossed")),
    ("log_rt", "a * b", MAXIMAL, lambda: load("simulated_crossed")),
    ("y", "a * b", MAXIMAL, lambda: latin_square(60, 120)),
    ("hit", "a + b", INTERCEPTS, lambda: latin_square(316, 24)),
]
# Each is timed in this version and in the release, which has the same calls.
ANOVAS = {
    "four-way mixed, 7% missing": "bm.ANOVA(*mixed(1, 3, 40, 0.07), subject='id').compare()",
    "robustness, three-way": "bm.robustness(bm.ANOVA(*mixed(1, 2, 40, 0.07), subject='id'))",
    "that of a term": "bm.robustness(bm.ANOVA(*mixed(1, 2, 40, 0.07), subject='id'), term='a')",
    "sequential, three-way": "bm.sequential(bm.ANOVA(*mixed(1, 2, 40, 0.07), subject='id'))",
}
TIMED = """
import sys, time
sys.path[:0] = [{package!r}, {root!r}]
import bayesmodels as bm
from tests.designs import latin_square, mixed
bm.ANOVA(*mixed(1, 2, 12, 0.07), subject="id").compare()
start = time.process_time()
{call}
print(time.process_time() - start)
"""


def timed(call, package=ROOT):
    """CPU seconds and peak megabytes, in a fresh process and after a warm-up."""
    program = TIMED.format(package=str(package), root=str(ROOT), call=call)
    _, megabytes, printed = process([sys.executable, "-c", program])
    return float(printed), megabytes


def beside_lme4():
    print(
        "| Model | Subjects × items | Evidence | BIC | lme4 | Ratios | Log likelihood less lme4's |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for response, fixed, random, make in CASES:
        data, formula = make(), f"{response} ~ {fixed} + {random}"
        start = time.process_time()
        result = bm.GLM(formula, data).compare(progress=False)
        middle = time.process_time()
        ours = [bic.log_likelihood for bic in result.bics.values()]
        times = middle - start, time.process_time() - middle
        fit = (
            "glmer({}, d, binomial)"
            if data[response].nunique() == 2
            else "lmer({}, d, REML = FALSE)"
        )
        sides = (f"{response} ~ {name.replace('null', '1')} + {random}" for name in result.names)
        fits = ", ".join(f"suppressWarnings(lme4::{fit.format(side)})" for side in sides)
        peer, *theirs = r_seconds(
            f"list({fits})", data, ["id", "item", "a", "b"], "sprintf('%.5f', sapply(out, logLik))"
        )
        cells = [*map(shown, times), "–", "–", "–"]
        if peer:
            gaps = [own - other for own, other in zip(ours, theirs, strict=True)]
            ratios = ", ".join(f"{peer / own:.3g}×" for own in times)
            cells[2:] = shown(peer), ratios, f"{min(gaps):.4f} to {max(gaps):.4f}"
        name, size = formula.replace("|", "\\|"), f"{data.id.nunique()} × {data['item'].nunique()}"
        print(f"| `{name}`, {len(ours)} models | {size} | {' | '.join(cells)} |", flush=True)


def beside_brms():
    """One of the five models is timed, with 20,000 draws for bridge sampling."""
    if (
        not has_r()
        or subprocess.run(["Rscript", "-e", "library(brms)"], capture_output=True).returncode
    ):
        return
    data, formula = load("simulated_crossed"), f"correct ~ a * b + {MAXIMAL}"
    start = time.process_time()
    bm.GLM(formula, data).compare(progress=False)
    own = time.process_time() - start
    script = f"""
        rstan::rstan_options(boost_lib = "/usr/include")
        sink(nullfile())
        fit <- brms::brm({formula}, d, brms::bernoulli(), brms::prior(cauchy(0, 0.5), class = b),
            iter = 6000, warmup = 1000, save_pars = brms::save_pars(all = TRUE), seed = 1)
        brms::bridge_sampler(fit)
        sink()"""
    peer = 5 * r_seconds(script, data, ["id", "item", "a", "b"])[0]
    print(f"Five models: {shown(own)}, and {shown(peer)} by brms, or {peer / own:.0f}×.")


def beside_the_release():
    print("| Work | Now | Baseline | Its time | Ratio |\n|---|--:|---|--:|--:|")
    own, balanced = (
        python_seconds(
            lambda moved=moved: bm.ANOVA(*mixed(2, 3, 48, moved=moved), subject="id").compare(
                progress=False
            )
        )
        for moved in (5, 0)
    )
    cells = shown(own), "equal groups", shown(balanced), f"{own / balanced:.0f} times as long"
    print(f"| five-way mixed, unequal groups, 7,580 models | {' | '.join(cells)} |", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "bayesmodels"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for name, call in ANOVAS.items():
            now, then = timed(call)[0], timed(call, folder)[0]
            print(
                f"| {name} | {shown(now)} | 0.1.0 | {shown(then)} | {then / now:.0f}× |", flush=True
            )


def by_size():
    print("| `hit ~ a + (a \\| id) + (a \\| item)` | Evidence | MB |\n|---|--:|--:|")
    for subjects, items in ((125, 200), (250, 200), (500, 200)):
        data = f"latin_square({subjects}, {items})"
        seconds, megabytes = timed(
            f"bm.GLM('hit ~ a + (a | id) + (a | item)', {data}).compare(progress=False)"
        )
        print(f"| {subjects} × {items} | {shown(seconds)} | {megabytes:,.0f} |", flush=True)


def main():
    bm.GLM("hit ~ a + (1 | id)", latin_square(8, 8)).compare()
    for table in (beside_the_release, by_size, beside_lme4, beside_brms):
        table()
        print()
