"""A user's script, which mypy must accept without a cast."""

from dataclasses import dataclass
from typing import assert_type

import pandas as pd
import pymc as pm

import bayesmodels as bm


@dataclass(frozen=True)
class RateTest(bm.HypothesisTest):
    counts: list[int]
    hypotheses: dict[str, bm.Prior]

    def build(self, hypothesis: bm.Prior) -> None:
        pm.Poisson("counts", hypothesis.to_pymc("rate"), observed=self.counts)


def analyse(data: pd.DataFrame, side: bm.Alternative, method: bm.Method) -> float:
    simple = bm.TTest([1.2, 0.4, 2.2], alternative=side).compare(method=method)
    assert_type(simple, bm.Comparison)
    assert_type(simple.evidences["H1"], bm.Evidence)
    assert_type(simple.bayes_factor("H1", "H0"), bm.BayesFactor)
    linear = bm.ANOVA("y ~ a * b", data, subject="id").compare()
    assert_type(linear, bm.LinearComparison)
    print(linear.means("a"), linear.effects("all"), bm.robustness(linear, term="a"))
    own = RateTest([2, 3], {"H0": bm.Point(1), "H1": bm.Uniform(0, 5)}).compare(random_seed=1)
    return own.log_bayes_factor("H1", "H0")


def mistakes() -> None:
    """mypy reports an ignore that isn't needed, so each of these must be an error."""
    bm.TTest([1.2, 0.4], alternative="bigger")  # type: ignore[arg-type]
    bm.BinomialTest(9, 12).compare(method="bridge")  # type: ignore[arg-type]
    bm.BinomialTest(9, 12).compare().means()  # type: ignore[attr-defined]
