import math
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import bayesmodels as bm
from bayesmodels import planning
from bayesmodels.cli.commands import COMMANDS

SLEEP = "ttest sleep.csv --y extra --group group --levels 2 1 --subject ID"


def jzs(t, n_effective, df):
    """Rouder and others' (2009) integral, at the default scale."""

    def integrand(g):
        spread = 1 + n_effective * g
        return stats.t.pdf(t / spread**0.5, df) / spread**0.5 * stats.invgamma.pdf(g, 0.5, 0, 0.25)

    return math.log(integrate.quad(integrand, 0, np.inf)[0] / stats.t.pdf(t, df))


def test_binomial(cli):
    assert cli.log_bf("binomial 9 12") == pytest.approx(math.log(4096 / (13 * 220)))
    assert "1.432 times as likely under H1" in cli.text("binomial 9 12")
    assert cli.log_bf("binomial 9 12 --null 1/3") == pytest.approx(
        -math.log(13) - stats.binom.logpmf(9, 12, 1 / 3)
    )


def test_hypotheses_and_prior_probabilities(cli):
    line = "binomial 9 12 --hypothesis 'p = .5=Point(value=.5)' --hypothesis 'high=Point(3/4)'"
    rows = cli.json(f"{line} --prior-probs high=1 'p = .5=3'")["hypotheses"]
    odds = 0.75**9 * 0.25**3 / 0.5**12 / 3
    assert list(rows) == ["p = .5", "high"]
    assert rows["high"]["posterior_prob"] == pytest.approx(odds / (1 + odds))
    assert cli.json(f"{line} --prior-probs 3 1")["hypotheses"] == rows


def test_an_impossible_hypothesis_is_still_strict_json(cli):
    assert cli.json("binomial 9 10 --null 1")["hypotheses"]["H0"]["posterior_prob"] == 0


def test_binomial_from_trials_with_a_sequence(cli):
    Path("trials.csv").write_text("answer\n" + "hit\n" * 9 + "miss\n" * 3)
    path = cli.json("binomial trials.csv --y answer --success hit --sequential")["sequential"]
    assert path["n"] == list(range(1, 13))
    assert path["log_bf"][8] == pytest.approx(math.log(2**9 / 10))
    assert path["log_bf"][-1] == pytest.approx(cli.log_bf("binomial 9 12"))
    assert "--success" in cli.refusal("binomial trials.csv --y answer")


def test_sleep_long_wide_and_printed(cli):
    wide = pd.read_csv("sleep.csv").pivot(index="ID", columns="group", values="extra")
    wide.to_excel("wide.xlsx")
    t = stats.ttest_rel(wide[2], wide[1]).statistic
    for line in (SLEEP, "ttest wide.xlsx --columns 2 1 --paired", f"ttest --t {t} --n 10"):
        assert cli.log_bf(line) == pytest.approx(2.848327, abs=1e-6)


def test_independent_columns_of_unequal_length(cli):
    Path("two.csv").write_text("x,y\n1,4\n2,5\n3,7\n2,5\n4,\n")
    t = stats.ttest_ind([1, 2, 3, 2, 4], [4, 5, 7, 5]).statistic
    result = cli.json("ttest two.csv --columns x y --independent")
    assert result["hypotheses"]["H1"]["log_bf"] == pytest.approx(jzs(t, 20 / 9, 7))
    assert "0 dropped" in result["facts"]["Data"]


def test_direction_follows_the_levels(cli):
    Path("d.csv").write_text("y,g\n1,control\n2,control\n3,control\n2,control\n9,trated\n")
    with open("d.csv", "a") as file:
        file.write("4,treated\n5,treated\n7,treated\n5,treated\n")
    line = "ttest d.csv --y y --group g --levels treated control --alternative greater"
    assert math.exp(cli.log_bf(line)) == pytest.approx(16.477, abs=1e-3)
    assert "left out: 1, with 'trated'" in cli.notes


def test_model_options_reach_the_test(cli):
    values = pd.read_csv("sleep.csv")["extra"]
    t = stats.ttest_1samp(values, 1).statistic
    assert cli.log_bf("ttest sleep.csv --y extra --mu 1") == pytest.approx(jzs(t, 20, 19))
    line = "ttest sleep.csv --y extra --group group --likelihood student_t --method analytic"
    assert "no analytic route for 'H0', 'H1'. Use --method auto." in cli.refusal(line)


def test_extra_parts_in_text_and_json(cli):
    line = f"{SLEEP} --classical --bic-check --apa --robustness --robustness-scales 1"
    text, result = cli.text(line), cli.json(line)
    assert "t(9) = 4.06, p = .003" in text
    assert result["apa"] in text
    assert "BIC check, over H0" in text
    assert result["bic_check"]["H1"]["log_ratio"] == pytest.approx(4.056150 - 2.848327, abs=1e-5)
    assert "Robustness: H1 over H0" in text
    wider = cli.log_bf(f"{SLEEP} --prior 'Cauchy(0, 1)'")
    assert result["robustness"]["log_bf"] == pytest.approx([2.848327, wider], abs=1e-6)


def test_correlation(cli):
    assert math.exp(cli.log_bf("correlation --r -0.8 --n 100 --alternative greater")) == (
        pytest.approx(0.012615, rel=1e-4)
    )
    r = pd.read_csv("toothgrowth.csv")[["len", "dose"]].corr().iloc[0, 1]
    assert cli.log_bf("correlation toothgrowth.csv --x dose --y len") == pytest.approx(
        cli.log_bf(f"correlation --r {r} --n 60")
    )


def test_regression(cli):
    r = pd.read_csv("toothgrowth.csv")[["len", "dose"]].corr().iloc[0, 1]
    result = cli.json("regression toothgrowth.csv 'len ~ dose' --scale 1 --coefficients")
    printed = cli.log_bf(f"regression --r-squared {r * r} --n 60 --predictors 1 --scale 1")
    assert result["hypotheses"]["dose"]["log_bf"] == pytest.approx(printed)
    assert printed == pytest.approx(bm.analytic.regression_log_bf(r * r, 60, 1, scale=1))
    assert result["coefficients"]["dose"]["mean"] == pytest.approx(9.76, rel=0.03)


def test_contingency_in_four_forms(cli):
    cells = [("a", "yes", 12), ("a", "no", 5), ("b", "yes", 7), ("b", "no", 16)]
    Path("cells.csv").write_text("g,o,n\n" + "".join(f"{g},{o},{n}\n" for g, o, n in cells))
    Path("cases.csv").write_text("g,o\n" + "".join(f"{g},{o}\n" * n for g, o, n in cells))
    Path("table.csv").write_text("g,yes,no\na,12,5\nb,7,16\n")
    expected = math.log(41 * math.comb(40, 19) / (18 * math.comb(17, 12) * 24 * math.comb(23, 7)))
    for line in (
        "--row 12 5 --row 7 16",
        "cells.csv --rows g --columns o --counts n",
        "cases.csv --rows g --columns o",
        "table.csv --rows g --columns yes no",
    ):
        assert cli.log_bf(f"contingency {line}") == pytest.approx(expected)


def test_meta(cli):
    assert cli.log_bf("meta --t -2.5e0 --n1 20 --n2 30 --heterogeneity Point(0)") == pytest.approx(
        jzs(2.5, 12, 48)
    )
    Path("studies.csv").write_text("t,n\n2.1,20\n-0.4,35\n")
    assert cli.log_bf("meta studies.csv --t t --n1 n") == cli.log_bf("meta --t 2.1 -0.4 --n1 20 35")


def test_plan_for_a_rate_against_enumeration(cli):
    successes = np.arange(51)
    compelling = 1 / 51 / stats.binom.pmf(successes, 50, 0.5) >= 6
    plan = cli.json("plan binomial --effect 0.7 --n 40-50:10 --bounds 6")
    assert plan["compelling"][0][1] == pytest.approx(
        stats.binom.pmf(successes, 50, 0.7) @ compelling
    )


def test_plans_say_what_n_counts(cli):
    needed = planning.ttest(0.8, groups=2).sample_size(0.9)["n_needed"].item()
    text = cli.text("plan ttest --effect 0.8 --groups 2 --target 0.9")
    assert f"{needed} observations per group" in " ".join(text.split())
    line = "plan ttest --effect 0.8 --groups 1 --looks 10-30:10 --simulations 200 --seed 1"
    assert cli.text(line) == cli.text(line)
    line = "plan anova --effect 0.4 --levels A=2 B=2 --term A:B --n 10 --simulations 100 --seed 1"
    assert "per cell" in cli.json(line)["unit"]


REFUSALS = {
    "binomial 13 12": "successes (13) cannot exceed trials (12)",
    "binomial nine 12": "'nine' is not a number",
    "binomial 9": "successes and of trials",
    "binomial 9 12 --priro x": "Did you mean '--prior'",
    "binomial 9 12 --null 0.2 --null 0.3": "--null is given twice",
    "binomial 9 12 --prior 'Normal(0, 1)'": "theta",
    "binomial 9 12 --hypothesis a=Point(0.1) --hypothesis a=Point(0.2)": "names 'a' twice",
    "binomial 9 12 --hypothesis a=Point(0.1)": "--hypothesis two or more times",
    "binomial 9 12 --hypothesis a=Point(0) --hypothesis b=Point(1) --alternative less": "not both",
    "binomial 9 12 --seed -1": "--seed must be",
    "binomial 9 12 --sequential": "Give a file with one row a trial",
    "ttest --t 2 --n 9 --sequential": "needs a file",
    "binomial 9 12 --looks 3": "without --sequential",
    "binomial 9 12 --sheet 1": "no use for --sheet",
    "ttest absent.csv --y y": "Cannot read 'absent.csv'",
    "ttest . --y y": "Cannot read '.'",
    "ttest sleep.csv --y extar": "Did you mean 'extra'",
    "ttest sleep.csv --y extra --group extra": "named twice",
    "ttest sleep.csv --y extra --group group --alternative less": "with --levels",
    "ttest sleep.csv --y extra --group group --paired": "needs --subject",
    "ttest sleep.csv --columns extra ID": "--paired",
    "ttest --t 2 --n 10 12 --paired": "one size",
    "ttest --t 2 --n 10 --mu 1": "no use for --mu",
    "plan ttest --effect 0.5": "--groups",
    "plan binomial --effect 0.7 --looks 10-95:10": "steps end on the last",
    "tetst": "invalid choice",
}


@pytest.mark.parametrize("line", REFUSALS)
def test_bad_input_gives_one_message(cli, line):
    assert REFUSALS[line] in cli.refusal(line)
    assert len(cli.notes.splitlines()) == 1


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_help_has_examples_that_parse(cli, command):
    text = cli.text(f"{command.name} --help")
    examples = re.findall(r"^  bayesmodels (.*)", text.partition("examples:")[2], re.MULTILINE)
    assert examples
    assert all("usage:" in cli.text(f"{example} --help") for example in examples)


def test_documented_commands_use_real_options(cli):
    pages = Path(__file__).parents[2] / "docs"
    text = (pages / "command-line.md").read_text("utf-8").replace("\\\n", " ")
    lines = re.findall(r"^bayesmodels (.*)", text, re.MULTILINE)
    assert lines
    for line in lines:
        words = shlex.split(line, comments=True)
        usage = cli.text(f"{' '.join(words[: 1 + (words[0] == 'plan')])} --help")
        assert {word for word in words if word.startswith("--")} <= set(
            re.findall(r"--[\w-]+", usage)
        )


def test_na_is_not_silently_a_failure(cli):
    Path("trials.csv").write_text("answer\n" + "right\n" * 6 + "NA\n" * 4)
    line = "binomial trials.csv --y answer --success right"
    assert "'NA' in row 8" in cli.refusal(line)
    assert cli.log_bf(f"{line} --missing NA") == cli.log_bf("binomial 6 6")
    assert cli.log_bf(f"{line} --as-written answer") == cli.log_bf("binomial 6 10")
