"""The evidence and BIC of all models of a GLM, beside lme4's fits of as many.

python -m tests.benchmarks glm
"""

import time

import bayesmodels as bm
from tests.benchmarks.measure import r_seconds, shown
from tests.designs import trials

CASES = [
    ("y", "(1 + a | id) + (1 + a | item)", 40, 24),
    ("y", "(1 + a | id) + (1 + a | item)", 60, 60),
    ("hit", "(1 + a | id) + (1 + a | item)", 40, 24),
    ("hit", "(1 | id) + (1 | item)", 316, 12),
]


def main():
    print("| Model | Subjects × items | Evidence | BIC | lme4 | Log likelihood less lme4's |")
    print("|---|--:|--:|--:|--:|--:|")
    for response, random, subjects, items in CASES:
        data, formula = trials(1, subjects, items), f"{response} ~ a + {random}"
        start = time.process_time()
        result = bm.GLM(formula, data).compare(progress=False)
        middle = time.process_time()
        ours = result.bics["a"].log_likelihood
        times = [middle - start, time.process_time() - middle]
        fit = "lmer({}, d, REML = FALSE)" if response == "y" else "glmer({}, d, binomial)"
        fits = (f"lme4::{fit.format(each)}" for each in (f"{response} ~ {random}", formula))
        peer, theirs = r_seconds(
            f"list({', '.join(fits)})", data, ["id", "item", "a"], "as.numeric(logLik(out[[2]]))"
        )
        cells = [*map(shown, times), *((shown(peer), f"{ours - theirs:.4f}") if peer else "––")]
        name = formula.replace("|", "\\|")
        print(f"| `{name}` | {subjects} × {items} | {' | '.join(cells)} |", flush=True)
