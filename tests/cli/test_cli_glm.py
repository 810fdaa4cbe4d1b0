import pytest

import bayesmodels as bm
from tests.designs import trials


def test_numbers_are_covariates_and_words_are_factors_as_in_python(cli):
    data = trials().assign(x=lambda d: d["item"] / 2, ok=lambda d: d.hit.map({0: "no", 1: "yes"}))
    data.to_csv("trials.csv", index=False)
    found = cli.json("glm trials.csv 'ok ~ a + x + (1 | id)' --keep x")["hypotheses"]["a + x"]
    result = bm.GLM("hit ~ a + x + (1 | id)", data, keep="x").compare()
    assert found["log_bf"] == pytest.approx(result.log_bayes_factor("a + x", "x"))
    assert "a success is ok = yes" in cli.text("glm trials.csv 'ok ~ a'")
