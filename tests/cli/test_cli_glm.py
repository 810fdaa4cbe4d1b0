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


def test_orders_and_follow_ups_are_those_of_python(cli):
    (data := trials()).to_csv("trials.csv", index=False)
    line, test = "glm trials.csv 'hit ~ a'", bm.GLM("hit ~ a", data)
    found = cli.json(f"{line} --post-hoc a --differences a --contrast '[a=q] - [a=p]'")
    assert found["post_hoc"]["a"][0]["log_bf"] == pytest.approx(test.post_hoc("a").log_bf.item())
    odds_ratio = test.compare().differences("a").odds_ratio.item()
    assert found["differences"]["a"][0]["odds_ratio"] == pytest.approx(odds_ratio)
    rising = test.contrast("a", {"q": 1, "p": -1}, alternative="greater")
    expected = pytest.approx(rising.log_bayes_factor("H1", "H0"), abs=0.03)
    assert cli.log_bf(f"{line} --order a p q", "a: p < q") == expected
