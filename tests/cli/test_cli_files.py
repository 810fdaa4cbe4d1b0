"""The command line and `bm.read` agree, and the remedies that stops name do work."""

import math
import re
from pathlib import Path

import pytest

import bayesmodels as bm
from bayesmodels.cli import commands
from bayesmodels.cli.wording import as_option
from tests.designs import ROOT

FAULTS = ROOT / "tests" / "data" / "faults"
# Each file's response and grouping column.
SAMPLES = {
    FAULTS / "coded_levels.csv": ("y", "cond"),
    FAULTS / "counts_by_cell.csv": ("n", "arm"),
    FAULTS / "labelled.sav": ("y", "g"),
    FAULTS / "minus_level.csv": ("y", "stain"),
    FAULTS / "mistyped_count_label.csv": ("n", "state"),
    FAULTS / "omitted_factor.csv": ("y", "a"),
    FAULTS / "participant_99.csv": ("y", "t"),
    FAULTS / "reused_ids.csv": ("y", "g"),
    FAULTS / "row_names.csv": ("score", "group"),
    FAULTS / "survey_export.csv": ("Q3", "Q1"),
    FAULTS / "three_within.csv": ("y", "A"),
    FAULTS / "trials.csv": ("rt", "cond"),
    FAULTS / "two_codes.csv": ("rating", "group"),
    ROOT / "examples" / "data" / "sleep.csv": ("extra", "group"),
    ROOT / "examples" / "data" / "toothgrowth.csv": ("len", "supp"),
}
# {0} is the file, {1} its response and {2} its grouping column.
COMMANDS = {
    "anova {0} '{1} ~ {2}'": lambda d, y, g: bm.ANOVA(f"{y} ~ {g}", d),
    "regression {0} '{1} ~ {2}'": lambda d, y, g: bm.Regression(f"{y} ~ {g}", d),
    "glm {0} '{2} ~ {1}'": lambda d, y, g: bm.GLM(f"{g} ~ {y}", d),
    "ttest {0} --y {1} --group {2}": lambda d, y, g: bm.TTest.from_data(d, y, group=g),
    "correlation {0} --x {1} --y {2}": bm.Correlation.from_data,
    "contingency {0} --rows {1} --columns {2}": bm.ContingencyTest.from_data,
    "multinomial {0} --counts {1} --y {2}": lambda d, y, g: bm.MultinomialTest.from_data(d, g, y),
    "ranks {0} --y {1} --group {2}": lambda d, y, g: bm.RankTest.from_data(d, y, group=g),
    "variances {0} --y {1} --group {2}": bm.VarianceTest.from_data,
    "proportions {0} --y {1} --group {2}": bm.ProportionTest.from_data,
    "meta {0} --t {1} --n1 {2}": bm.MetaTTest.from_data,
    "binomial {0} --y {2} --success {3}": lambda d, y, g: bm.BinomialTest.from_data(
        d, g, success=first_level(d[g])
    ),
}


def first_level(column):
    return str(column.dropna().iloc[0])


def test_every_command_that_reads_cases_is_compared():
    # `bic` reads a printed table, and `plan` reads nothing.
    assert {line.split()[0] for line in COMMANDS} | {"bic", "plan"} == {
        command.name for command in commands.COMMANDS
    }


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
@pytest.mark.parametrize("command", COMMANDS, ids=lambda line: line.split()[0])
def test_both_interfaces_give_one_result_or_refusal(cli, command, path):
    y, g = SAMPLES[path]
    named = sorted(
        (at, name) for name, key in ((y, "{1}"), (g, "{2}")) if ~(at := command.find(key))
    )
    line = command.format(path, y, g, "unread")
    try:
        data = bm.read(path, columns=[name for _, name in named])
        line = command.format(path, y, g, first_level(data[g]))
        result = COMMANDS[command](data, y, g).compare().to_dict()["hypotheses"]
    except bm.InputError as error:
        options = re.findall(r"--[\w-]+", cli.text(f"{line.split()[0]} --help"))
        assert cli.refusal(line).endswith(error.worded(lambda part: as_option(part, options)))
    else:
        printed = cli.json(line)["hypotheses"]
        assert {h: v["log_bf"] for h, v in printed.items()} == {
            h: v["log_bf"] for h, v in result.items()
        }


@pytest.mark.parametrize(
    ("line", "wrong", "remedy", "hypothesis", "expected"),
    [
        ("anova {}/minus_level.csv 'y ~ stain'", "", "--as-written stain", "stain", 67_644),
        ("anova {}/coded_levels.csv 'y ~ cond'", "--missing=-1", "--missing y=-1", "cond", 90_580),
        ("anova {}/two_codes.csv 'rating ~ group'", "", "--missing rating=98,99", "group", 333.2),
        (
            "contingency {}/survey_export.csv --rows Q1 --columns Q2",
            "",
            "--skip-rows 2 3",
            "H1",
            8.213,
        ),
    ],
)
def test_following_the_remedy(cli, line, wrong, remedy, hypothesis, expected):
    line = line.format(FAULTS)
    assert remedy in cli.refusal(f"{line} {wrong}")
    assert math.exp(cli.log_bf(f"{line} {remedy}", hypothesis)) == pytest.approx(expected, rel=2e-4)


def test_labels_row_names_and_ids(cli):
    found = cli.log_bf(f"anova {FAULTS}/labelled.sav 'y ~ g' --missing Refused", "g")
    assert math.exp(found) == pytest.approx(0.428, abs=5e-4)
    found = cli.log_bf(f"ttest {FAULTS}/row_names.csv --y score --group group")
    assert found == pytest.approx(4.6032, abs=5e-5)
    line = f"anova {FAULTS}/participant_99.csv 'y ~ t' --subject id --missing 99"
    assert "occurs in 'id'" in cli.refusal(line)


def test_an_empty_count_names_its_row(cli):
    Path("cells.csv").write_text("g,o,n\na,x,3\na,y,\nb,x,4\nb,y,5\n")
    line = "contingency cells.csv --rows g --columns o --counts n"
    assert "Row 3 has no count" in cli.refusal(line)


def test_files_names_serve_as_ids(cli):
    header, *rows = Path("sleep.csv").read_text().splitlines()
    for person in range(10):
        Path(f"p{person}.csv").write_text("\n".join([header, *rows[person::10]]))
    options = "--y extra --group group --subject"
    expected = cli.log_bf(f"ttest sleep.csv {options} ID")
    assert cli.log_bf(f"ttest 'p*.csv' {options} file") == pytest.approx(expected)


def test_a_text_predictor_is_a_factor(cli):
    line = "toothgrowth.csv 'len ~ supp + dose'"
    expected = cli.log_bf(f"anova {line} --covariates dose", "supp + dose")
    assert cli.log_bf(f"regression {line}", "supp + dose") == pytest.approx(expected)
