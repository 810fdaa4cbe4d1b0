"""Every option of every command, beside every way of giving the data, acts or is refused."""

import re
from pathlib import Path

import pytest

from bayesmodels.cli.commands import COMMANDS
from tests.designs import predictors, repeated

TOOTH, SLEEP = "toothgrowth.csv", "sleep.csv --y extra --group group --levels 2 1"
TRIALS = "trials.csv 'y ~ a * b' --subject id"
LINES = [
    "binomial 9 12",
    "binomial trials.csv --y hit",
    "ttest --t 2.5 --n 20 22",
    f"ttest {SLEEP}",
    "ttest wide.csv --columns pre post --paired",
    f"anova {TOOTH} 'len ~ supp * dose'",
    f"anova {TRIALS}",
    "anova wide.csv --within time pre post --between g",
    "anova --f 5 --df 2 38 --subjects 20",
    "meta --mean1 5 4 --sd1 2 --n1 20 --mean2 3 --sd2 2 --n2 20",
    "regression --r-squared 0.3 --n 40 --predictors 2",
    "regression numbers.csv 'y ~ .'",
    "glm trials.csv 'y ~ a * b'",
    "correlation --r 0.3 --n 40",
    "correlation numbers.csv --x x0 --y y",
    "contingency --row 12 5 --row 7 16",
    "contingency trials.csv --rows hit --columns b",
    "multinomial --counts 9 3",
    "multinomial trials.csv --y hit",
    "meta --t 2 -1 --n1 20",
    "meta --effect 0.5 0.1 --se 0.2",
    "ttest --mean 1 0 --sd 2 3 --n 20 22",
    "ranks wide.csv --y pre --group g --levels 1 0",
    "ttest numbers.csv --y x0 x1",
    "correlation numbers.csv --columns x0 x1 y",
    "proportions --successes 9 4 --trials 12 14",
    "proportions trials.csv --y hit --group b",
    "variances --sd 2 1 --n 9 9",
    "variances trials.csv --y y --group b",
    "bic --f 5 --df 1 18 --n 20",
    "bic --values 9 7",
    "plan binomial --effect 0.7 --n 30",
    "plan ttest --effect 0.9 --groups 1",
    "plan correlation --effect 0.5 --looks 20 40 --seed 1",
    "plan anova --effect 0.5 --levels A=2 B=2 --term A --n 9 --seed 1",
]
# A value for each option; those of one command first.
VALUES = {
    "anova": "levels a 1 0; columns post g; between a; within group; scale random=2; "
    "prior Point(1); df 1 18",
    "ttest": "levels 1 2; columns pre g; subject ID; df 5; mean 3 0; sd 1 1",
    "ranks": "levels 0 1; y post; columns pre g; subject post; group pre",
    "proportions": "successes 1 2; trials 20 20; levels 1 0; group a",
    "variances": "sd 1 3; n 5 5; levels 1 0; group a; y trial; order 1 2",
    "meta": "d 1; effect 0.2 0.3; se 0.3; study a; mean1 1; sd1 1; mean2 1; sd2 1",
    "correlation": "columns x0 x1; coefficient kendall; controls 1",
    "multinomial": "null 1 2; levels 0 1 2; counts trial; order 1 0",
    "glm": "family poisson; link probit; trials trial; factors a; keep a; levels a 1 0",
    "contingency": "columns a; counts trial",
    "bic": "df 2 18",
    "plan": "levels 3; n 50; groups 2; term B; within B; correlation 0.2",
    "": "y y; x x1; t 1; n 30; r 0.1; success 0; null 0.2; prior Uniform(0,0.9);"
    "alternative less; equivalence 0.1 0.6; equivalence-units raw;"
    "hypothesis a=Point(0.1) --hypothesis b=Point(0.3); prior-probs 1 3; seed 3;"
    "robustness-scales 2; vary fixed; looks 5; plot out.png; bounds 2; follow H0 H1; term a;"
    "names H1=theory; tables out.md;"
    "labels jeffreys; cells 2; simple-slopes x0; factors x0; levels x0 1 2;"
    "best 0; group group; mu 1; likelihood student_t --method analytic; subject g; random b;"
    "incomplete c; covariates a; scale 1; keep x0; model-prior Point(0.1); bic-n 99;"
    "order b 0 1;"
    "constraint [b=0]>[b=1]; model m=a; post-hoc a; differences a; simple-effects a b;"
    "contrast [a=0]-[a=1];"
    "effects all; r-squared 0.1; predictors 1; rows a; columns a; row 1 2; row-levels 1 2;"
    "column-levels 1 2; sampling joint; concentration 2; n1 30; n2 30; heterogeneity Point(0);"
    "values 1 2; log-likelihoods 1 2; sse 2 1; f 2; k 1 2; extra-parameters 1; subjects 19;"
    "groups 2; null-r-squared 0.1; null-predictors 1; effect 0.6; target 0.5; truth H0;"
    "simulations 200; others B=1; method smc; report out.html; sheet 2; separator tab;"
    "encoding utf-16; header-row 2; skip-rows 2",
}
# These settle a doubt, or set a bound, that is not in play here. Other tests show each at work.
SETTLING = {
    *("--missing", "--as-written", "--negative-brackets", "--unweighted", "--equal-variances"),
    *("--independent", "--decimal", "--target-error"),
}
# All tests share one code for these, which is slow, so one line of each form will do.
SLOW = {"--method", "--report", "--diagnostics", "--apa", "--plot", "--tables", "--details"}


def value_of(command, option):
    for text in (VALUES.get(command, ""), VALUES[""]):
        for entry in map(str.split, text.split(";")):
            if entry and f"--{entry[0]}" == option:
                return " ".join(f"'{word}'" for word in entry[1:])
    return ""


@pytest.fixture(autouse=True)
def files(cli):
    trials = repeated(6, (2, 2), trials=2)[1]
    trials.assign(hit=(trials.y > 0) * 1).to_csv("trials.csv", index=False)
    numbers = predictors(2, 12)[1]
    numbers.to_csv("numbers.csv", index=False)
    wide = numbers.set_axis(["pre", "post", "g"], axis=1).assign(g=[0, 1] * 6)
    wide.to_csv("wide.csv", index=False)


def test_every_command_has_a_line():
    assert {line.split()[0] for line in LINES} == {command.name for command in COMMANDS}


@pytest.mark.parametrize("line", LINES)
def test_every_option_acts_or_is_refused(cli, line):
    command, *words = line.split()
    usage = cli.text(f"{command} {words[0] * (command == 'plan')} --help").split("\n\n")[0]
    options = (
        set(re.findall(r"--[\w-]+", usage))
        - SETTLING
        - {w for w in words if not value_of(command, w)}
    )
    # With one value in each cell of one factor, the error term is the only slope.
    options -= {"--no-random-slopes"} if "wide.csv" in words else set()
    usual = cli.text(line), cli.text(f"{line} --json")
    for option in sorted(options if line in (LINES[0], "bic --values 9 7") else options - SLOW):
        changed = f"{line} {option} {value_of(command, option)}"
        status, printed = cli.run(changed)
        assert "expected" not in cli.notes, f"{option} needs a value here"
        written = list(Path().glob("out.*"))
        assert (
            status or written or printed != usual[0] or cli.text(f"{changed} --json") != usual[1]
        ), option
        for path in written:
            path.unlink()
