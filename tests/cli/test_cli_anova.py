from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesmodels as bm
from bayesmodels.cli.means_syntax import parse_contrast

TOOTH = "anova toothgrowth.csv 'len ~ supp * dose'"
FULL = "supp + dose + supp:dose"


def log_bfs(result):
    return {name: row["log_bf"] for name, row in result["hypotheses"].items()}


def assert_same(found, test):
    assert log_bfs(found) == pytest.approx(test.compare().summary()["log_bf"].to_dict(), abs=1e-9)


@pytest.fixture
def tooth(cli):
    return pd.read_csv("toothgrowth.csv")


@pytest.fixture
def mixed(cli):
    index = pd.MultiIndex.from_product([range(8), [*"pq"], [*"xyz"]], names=["id", "A", "B"])
    long = index.to_frame(index=False).assign(group=lambda d: np.where(d["id"] < 4, "u", "v"))
    long["rt"] = np.random.default_rng(0).normal(size=48).round(3) + 2 * (long["A"] == "q")
    long.to_csv("long.csv", index=False)
    wide = long.pivot(index=["id", "group"], columns=["A", "B"], values="rt")
    wide.set_axis(list(map("_".join, wide.columns)), axis=1).to_csv("wide.csv")
    return long


def test_toothgrowth(cli):
    result = cli.json(TOOTH)
    assert log_bfs(result)[FULL] == pytest.approx(34.29510, abs=1e-5)
    interaction = result["effects"]["supp:dose"]
    assert interaction["log_bf"] == pytest.approx(1.00296, abs=1e-5)
    assert interaction["bic_log_bf"] == pytest.approx(0.15353, abs=1e-5)


def test_awkward_names_and_levels(cli, tooth):
    renamed = tooth.replace({"OJ": "NA", "VC": "None"}).set_axis(["rt-ms", "a:b", "größe"], axis=1)
    renamed.to_csv("odd.csv", sep=";", decimal=",", index=False, encoding="cp1252")
    result = cli.json("anova odd.csv '`rt-ms` ~ `a:b` * größe' --means --as-written a:b")
    assert max(log_bfs(result).values()) == pytest.approx(34.29510, abs=1e-5)


def test_design_options(cli, tooth):
    line = f"{TOOTH} --scale 1 dose:supp=0.3 --keep supp --model-prior 'Beta(2, 3)'"
    options = {"scales": {"fixed": 1, "supp:dose": 0.3}, "keep": ["supp"]}
    test = bm.ANOVA("len ~ supp * dose", tooth, model_prior=bm.Beta(2, 3), **options)
    assert_same(result := cli.json(line), test)
    assert [row["prior_prob"] for row in result["hypotheses"].values()] == pytest.approx(
        test.compare().prior_probs
    )
    test = bm.ANOVA("len ~ supp + dose", tooth, covariates=["dose"])
    assert_same(cli.json("anova toothgrowth.csv 'len ~ supp + dose' --covariates dose"), test)


def test_long_and_wide_repeated_measures_agree(cli, mixed):
    test = bm.ANOVA("rt ~ group * A * B", mixed, subject="id")
    assert_same(cli.json("anova long.csv 'rt ~ group * A * B' --subject id"), test)
    within = "--within A p q --within B x y z"
    assert_same(cli.json(f"anova wide.csv {within} --between group"), test)
    swapped = "--within B x y z --within A p q --columns p_x q_x p_y q_y p_z q_z --subject id"
    assert_same(cli.json(f"anova wide.csv 'rt ~ group * A * B' {swapped}"), test)
    assert "q_x is x, q" in cli.notes
    plain = bm.ANOVA("rt ~ A", mixed, random=["id"], random_slopes=False)
    assert_same(cli.json("anova long.csv 'rt ~ A' --random id --no-random-slopes"), plain)


def test_orders_and_constraints(cli, tooth):
    def steeper(means):
        step = means.sel(dose=2) - means.sel(dose=1)
        return step.sel(supp="VC") - step.sel(supp="OJ")

    rule = "[dose=2, supp=VC] - [dose=1, supp=VC] > [supp=OJ, dose=2.0] - [dose=1, supp=OJ]"
    hypotheses = {
        "dose: 0.5 < 1 = 2": bm.Order("dose", [0.5, (1, 2)]),
        "steeper": bm.Constraint(steeper),
        "additive": "supp + dose",
    }
    line = f"{TOOTH} --order dose 0.5 1=2 --constraint 'steeper={rule}' --model additive=dose+supp"
    assert_same(cli.json(line), bm.ANOVA("len ~ supp * dose", tooth, hypotheses=hypotheses))


def test_a_chain_of_inequalities_is_an_order(cli):
    found = log_bfs(cli.json(f"{TOOTH} --constraint 'up=[dose=0.5] < [dose=1] < [dose=2]'"))
    assert found["up"] - found[FULL] == pytest.approx(np.log(6), abs=5e-3)


def test_contrast_arithmetic():
    factors, weights = parse_contrast("2 * [a b=`x, ]`] - ([a b = y] + [a b=-1] * 3) / 2")
    assert (factors, weights) == (["a b"], {"x, ]": 2, "y": -0.5, "-1": -1.5})


def test_follow_ups_in_text_and_json(cli, tooth):
    line = (
        f"{TOOTH} --post-hoc dose --simple-effects supp dose --contrast '[dose=2] - [dose=1]' "
        "--alternative greater --means dose --effect-sizes --effects all --robustness "
        "--robustness-scales 1 --term dose:supp"
    )
    result, text = cli.json(line), cli.text(line)
    pair = result["post_hoc"]["dose"][2]
    assert pair["levels"] == {"first": 1, "second": 2}
    assert pair["log_bf"] == pytest.approx(
        cli.json(f"{TOOTH} --contrast [dose=1]-[dose=2]")["contrasts"]["[dose=1]-[dose=2]"][
            "hypotheses"
        ]["H1"]["log_bf"]
    )
    tooth[tooth["dose"] == 1].to_csv("one.csv", index=False)
    assert result["simple_effects"]["supp by dose"][1]["log_bf"] == pytest.approx(
        cli.log_bf("ttest one.csv --y len --group supp"), abs=1e-6
    )
    assert (
        result["contrasts"]["[dose=2] - [dose=1]"]["facts"]["Direction"]
        == "one-sided: δ is greater than 0"
    )
    means = [row["mean"] for row in result["means"]["dose"]]
    assert means == pytest.approx(tooth.groupby("dose")["len"].mean().tolist(), abs=0.3)
    assert 0.6 < result["effect_sizes"]["partial_eta_squared"]["dose"]["mean"] < 0.8
    over_all = result["effects_over_all_models"]["supp:dose"]["log_bf"]
    assert result["robustness"]["log_bf"][0] == pytest.approx(over_all)
    for heading in ("Post hoc", "Simple effects", "Planned contrast", "Means by", "Effect sizes"):
        assert f"\n{heading}" in text


def test_a_continuous_column_is_not_taken_for_a_factor(cli):
    rows = (f"{np.sin(i):.3f},{20 + i * 7 % 23}\n" for i in range(30))
    Path("age.csv").write_text("y,age\n" + "".join(rows) + "1,71\n0,72\n2,73\n")
    assert "--covariates or, if it is a factor, in --as-written" in cli.refusal(
        "anova age.csv 'y ~ age'"
    )
    assert "age" in log_bfs(cli.json("anova age.csv 'y ~ age' --as-written age"))


REFUSALS = {
    "--constraint '[dose=1] > 3'": "Compare means with each other",
    "--constraint '[dose=1] * [dose=2] > 0'": "only be multiplied by numbers",
    "--constraint '[dose=1] / 0 > [dose=2]'": "other than 0",
    "--constraint '[dose=1] - [dose=2]'": "< or > should stand before the end",
    "--constraint '[dose=3] > [dose=2]'": "no level of 'dose' called '3'",
    "--constraint '[does=1] > [dose=2]'": "Did you mean 'dose'",
    "--constraint 'print(1) > 0'": "should stand before 'p'",
    f"--constraint '{'(' * 50}'": "nested parentheses",
    "--contrast '[dose=1] - [supp=VC]'": "same factors",
    "--contrast '[dose=1] + [dose=2]'": "sum to zero",
    "--order dose 1 2 --effects": "without --order",
    "--simple-effects dose": "other factors",
    "--alternative less": "use --order",
    "--prior 'Cauchy(0, 1)'": "use --scale",
    "--scale 1 fixed=2": "names 'fixed' twice",
    "--scale age=1": "no term 'age'",
    "--covariates age": "not among the formula's predictors",
    "--columns a b": "without --within",
    "--within time pre post": "not in the formula",
}


@pytest.mark.parametrize("options", REFUSALS)
def test_bad_options(cli, options):
    assert REFUSALS[options] in cli.refusal(f"{TOOTH} {options}")


def test_tables_and_named_figures_are_saved(cli):
    line = "anova toothgrowth.csv 'len ~ supp * dose' --names supp=supplement"
    cli.text(f"{line} --apa --tables t.md t.docx --plot data.svg effects=e.pdf")
    assert "| supplement × dose | 2.726 |" in Path("t.md").read_text(encoding="utf-8")
    starts = [Path(name).read_bytes()[:2] for name in ("t.docx", "data.svg", "e.pdf")]
    assert starts == [b"PK", b"<?", b"%P"]
    assert "'forest'" in cli.refusal(f"{line} --plot forest=f.png --tables late.md")
    assert not Path("late.md").exists()
