import csv
import math
from pathlib import Path

import openpyxl
import pytest

# Wagenmakers (2007), Table 4, laid out as SPSS exports it around a made-up grand mean.
RECALL = """\
Tests of Between-Subjects Effects,,,,,
Dependent Variable:   recall,,,,,
Source,Type III Sum of Squares,df,Mean Square,F,Sig.
Corrected Model,864.100a,3,288.033,22.057,<.001
Intercept,9000.000,1,9000.000,689.215,<.001
trials,383.100,1,383.100,29.338,<.001
concreteness,376.900,1,376.900,28.863,<.001
trials * concreteness,104.100,1,104.100,7.972,.008
Error,470.100,36,13.058,,
Total,10334.200,40,,,
Corrected Total,1334.200,39,,,
"a. R Squared = .648 (Adjusted R Squared = .618)",,,,,
"""
TERM = "trials * concreteness"
WITHIN = """\
Tests of Within-Subjects Effects
Measure: MEASURE_1
Source,,Type III Sum of Squares,df,Mean Square,F,Sig.
time,Sphericity Assumed,50.000,2,25.000,5.000,.012
,Greenhouse-Geisser,50.000,1.600,31.250,5.000,.020
{}Error(time),Sphericity Assumed,190.000,38,5.000,,
,Greenhouse-Geisser,190.000,30.400,6.250,,
"""


def bic_log_bf(cli, line):
    return cli.json(f"bic {line}")["hypotheses"]["H1"]["bic_log_bf"]


def table(cli, text, options=""):
    Path("table.csv").write_text(text, "utf-8")
    return cli.json(f"bic table.csv {options}")


def refusal(cli, text, options=""):
    Path("table.csv").write_text(text, "utf-8")
    return cli.refusal(f"bic table.csv {options}")


@pytest.mark.parametrize(
    "line",
    [
        "--values 1216.4 1212.0876",
        "--values H0=1216.4 H1=1212.0876",
        f"--log-likelihoods -100 {-100 + 20 * math.log(574.2 / 470.1)} --k 4 5 --n 40",
        "--sse 574.2 470.1 --n 40 --extra-parameters 1",
        "--f 7.97192 --df 1 36 --n 40",
        "--r-squared 0.5299 --null-r-squared 0.4258 --null-predictors 2 --predictors 3 --n 40",
    ],
)
def test_every_form_gives_the_papers_value(cli, line):
    assert bic_log_bf(cli, line) == pytest.approx(4.3124 / 2, abs=1e-4)


def test_t_and_repeated_f(cli):
    assert math.exp(bic_log_bf(cli, "--t 3 --n 6")) == pytest.approx(8.96, abs=0.005)
    line = "--f 5 --df 2 38 --subjects 20"
    assert math.exp(bic_log_bf(cli, line)) == pytest.approx(5.35, abs=0.005)


def assert_recall(result):
    assert math.exp(result["terms"][TERM]["bic_log_bf"]) == pytest.approx(8.638, abs=1e-3)
    interaction = result["effects"]["trials:concreteness"]
    assert math.exp(interaction["log_bf"]) == pytest.approx(5.2401, abs=1e-4)


def test_spss_table_in_csv(cli):
    assert_recall(table(cli, RECALL))
    assert_recall(table(cli, RECALL.replace(",", ";").replace(".", ",")))
    assert "F(1, 36) = 7.97, p = .008" in cli.text("bic table.csv")


def test_spss_table_in_excel(cli):
    book = openpyxl.Workbook()
    for row in csv.reader(RECALL.splitlines()):
        book.active.append([float(c) if c.replace(".", "").isdigit() else c for c in row])
    book.save("output.xlsx")
    assert_recall(cli.json("bic output.xlsx"))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("383.100,1,", "383.000,1,", "do not add up to 'Corrected Total'"),
        ("9000.000,1,", "8990.000,1,", "the intercept and"),
    ],
)
def test_an_unbalanced_table_gives_bic_alone(cli, old, new, reason):
    result = table(cli, RECALL.replace(old, new))
    assert result["hypotheses"] is None
    assert reason in result["note"]
    assert result["terms"][TERM]["bic_log_bf"] == pytest.approx(4.3124 / 2, abs=1e-4)
    assert reason in cli.refusal("bic table.csv --balanced")
    assert "no use for --report" in cli.refusal("bic table.csv --report out.html")


def test_sums_that_always_add_up_prove_no_balance(cli):
    sequential = RECALL.replace("Type III", "Type I")
    assert "--balanced" in table(cli, sequential)["note"]
    assert_recall(table(cli, sequential, "--balanced"))
    one_way = ",Sum of Squares,df\nBetween Groups,20.125,2\nWithin Groups,90.5,27\nTotal,110.625,29"
    result = table(cli, one_way)
    assert result["hypotheses"] is None
    assert result["terms"]["Between Groups"]["n"] == 30


def test_within_subject_tables(cli):
    result = table(cli, WITHIN.format(""))
    assert math.exp(result["terms"]["time"]["bic_log_bf"]) == pytest.approx(5.35, abs=0.005)
    assert result["hypotheses"] is None
    mixed = table(cli, WITHIN.format("time * group,Sphericity Assumed,9.000,2,4.500,.900,.415\n"))
    expected = 21 * math.log(199 / 190) - math.log(21)
    assert mixed["terms"]["time * group"]["bic_log_bf"] == pytest.approx(expected)


def test_a_bare_table_must_say_whether_its_factor_is_between_subjects(cli):
    bare = "Source,SS,df\ntime,50,2\nError,190,38\n"
    assert "add --n 41" in refusal(cli, bare)
    assert table(cli, bare, "--n 41")["terms"]["time"]["n"] == 41
    assert "give 41" in refusal(cli, bare, "--n 20")
    assert table(cli, bare.replace("38", "39"))["terms"]["time"]["n"] == 42
    textbook = "Source,SS,df\nSubjects,99,19\ntime,50,2\nError,190,38\nTotal,339,59\n"
    assert "repeated measures" in refusal(cli, textbook)


def test_one_of_several_tables(cli):
    both = f"{RECALL}\n{WITHIN.format('')}"
    assert "row 3; row 16" in refusal(cli, both)
    assert_recall(table(cli, both, "--header-row 3"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RECALL.replace("470.100,36", "470.100,35"), "degrees of freedom do not add up"),
        (RECALL.replace("104.100,1,", "-104.100,1,"), "'-104.100' in row 8"),
        (RECALL.replace("Error,", "Fehler,"), "one 'Error' row"),
        (WITHIN.format("").replace("Sphericity Assumed", "Linear"), "contrasts"),
        (WITHIN.format("").replace("Error(time)", "Residuals"), "repeated measures"),
        ("Error: id:time\n,Df,Sum Sq\ntime,2,50\nResiduals,38,190\n", "repeated measures"),
        ("y,g\n1,a\n", "no ANOVA table"),
    ],
)
def test_tables_that_are_refused(cli, text, message):
    assert message in refusal(cli, text)


def test_options_must_fit_together(cli):
    assert "exactly one" in cli.refusal("bic --t 2 --f 4 --n 10")
    assert "needs --df" in cli.refusal("bic --f 4 --n 10")
    assert "no use for --k" in cli.refusal("bic --t 2 --n 10 --k 1 2")
    assert "a name for every value" in cli.refusal("bic --values a=1 2")
