"""`evidence` and `compare` for ready-made models."""

import pickle

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats
from smc_exact import intercept_evidence, normal_evidence

import bayesmodels as bm
from bayesmodels.core.whole_models import ModelComparison

Y = np.array([1.0, 2.0, 0.0, 3.0])


def model_of(build):
    with pm.Model() as model:
        build()
    return model


def normal(y=Y):
    return model_of(lambda: pm.Normal("y", pm.Normal("mean"), observed=pm.Data("data", y)))


def flat(jeffreys=True):
    with pm.Model() as model:
        sd = pm.HalfFlat("sd")
        pm.Potential("jeffreys", -pt.log(sd) if jeffreys else 0 * sd)
        pm.Normal("y", pm.Flat("mean"), sd, observed=Y)
    return model


def test_evidence():
    evidence = bm.evidence(
        flat(), shared=["mean", "sd"], potentials={"jeffreys": "prior"}, random_seed=0
    )
    assert abs(evidence.log - intercept_evidence(Y)) < 4 * evidence.se < 0.02


def test_a_comparison_has_bayes_factors_bic_and_posteriors_of_the_data_as_they_were():
    free, null = normal(), model_of(lambda: pm.Normal("values", observed=Y))
    result = bm.compare(
        {"null": null, "free": free}, prior_probs=[3, 1], random_seed=0, bic_n={"null": 9}
    )
    free.set_data("data", np.zeros(4))
    result = pickle.loads(pickle.dumps(result))
    exact = normal_evidence(Y, np.eye(4) + 1) - stats.norm.logpdf(Y).sum()
    assert result.log_bayes_factor("free", "null") == pytest.approx(exact, abs=0.002)
    assert result.summary().loc["free", "posterior_prob"] == pytest.approx(
        1 / (1 + 3 * np.exp(-exact)), abs=1e-3
    )
    assert result.bic_log_bayes_factor("free", "null") == pytest.approx(4 * 1.5**2 / 2 - np.log(2))
    assert float(result.posterior("free").posterior["mean"].mean()) == pytest.approx(1.2, abs=0.03)
    assert "mean ~ Normal(0, 1)" in str(result)


def test_the_same_data_may_be_split_among_variables():
    split = model_of(lambda: (pm.Normal("b", observed=Y[:2]), pm.Normal("a", observed=Y[2:])))
    assert list(ModelComparison.of({"whole": normal(), "split": split}).models) == [
        "whole",
        "split",
    ]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (normal, lambda: normal(Y + 1e-9), "values differ"),
        (normal, lambda: normal(Y[::-1]), "another order"),
        (normal, lambda: normal(Y[:3]), "4 and 3 values"),
        (normal, lambda: model_of(lambda: pm.Normal("y")), "4 and 0 values"),
        (normal, lambda: model_of(lambda: pm.Poisson("y", 1, observed=Y)), "a density"),
        (
            lambda: model_of(lambda: pm.Binomial("y", 10, 0.5, observed=7)),
            lambda: model_of(lambda: pm.BetaBinomial("y", n=20, alpha=1, beta=1, observed=7)),
            "trials differ",
        ),
    ],
)
def test_different_data_are_refused(first, second, message):
    with pytest.raises(bm.InputError, match=f"not of the same observed data.*{message}"):
        bm.compare({"a": first(), "b": second()})


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (normal, "Model 'b': shared names 'mean'"),
        (lambda: flat(jeffreys=False), "Bayes factor is arbitrary"),
    ],
)
def test_shared_priors_must_be_the_same(second, message):
    with pytest.raises(bm.InputError, match=message):
        bm.compare(
            {"a": flat(), "b": second()}, shared=["mean", "sd"], potentials={"jeffreys": "prior"}
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: bm.evidence("model"), "must be a pm.Model"),
        (lambda m: bm.evidence(m, shared=["mean"]), "no improper prior"),
        (lambda m: bm.evidence(m, potentials={"typo": "prior"}), "'typo'"),
        (lambda m: bm.compare({"a": m}), "two or more"),
        (lambda m: bm.compare([m, m]), "two or more"),
        (lambda m: bm.compare({"a": m, "b": None}), "Model 'b'"),
        (lambda m: bm.compare({"a": m, "b": m}, bic_k={"c": 1}), "'c'"),
        (lambda m: bm.compare({"a": m, "b": m}, bic_n=0), "n must be"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(bm.InputError, match=message):
        call(normal())
