"""Priors as text, output files, and how the process ends."""

import argparse
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

import bayesmodels as bm
from bayesmodels.cli import main
from bayesmodels.cli.prior_syntax import parse_prior

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "prior",
    [
        bm.Normal(0.3, 0.15).truncate(0, None),
        bm.Cauchy(0, 1).outside(-0.1, 0.1),
        bm.LogOdds(bm.Logistic(0, 1)),
        bm.Mixture({bm.Point(0): 1, bm.StudentT(3, -1e-9, 2): 3}),
        bm.UnitInformation(),
    ],
    ids=repr,
)
def test_a_printed_prior_reads_back(prior):
    assert parse_prior(repr(prior)) == prior


def test_priors_allow_arithmetic_and_keywords():
    assert parse_prior(" bm.cauchy(0, scale=sqrt(2)/2)") == bm.Cauchy(0, 2**0.5 / 2)


@pytest.mark.parametrize(
    "text",
    [
        *("open('marker', 'w')", "Point(0).__class__", "Point(0).sample(5)", "Point(9**9**9)"),
        *("Cauchy(0)", "Cauchy(0, -1)", "Cauchy(0, 1/0)", "Point(*[1])", "Point('\\d')", "0.7"),
        *("", "(" * 500, "-" * 1900 + "1", "Mixture({Point(0): 1, Point(0): 2})", "Point(**{})"),
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_refused_and_never_run(cli, text):
    with pytest.raises(argparse.ArgumentTypeError):
        parse_prior(text)
    assert not Path("marker").exists()


def test_a_column_keeps_its_name_though_an_argument_has_it_too(cli):
    rows = "".join(f"{y},{x},{2 * x}\n" for x, y in enumerate([3, 1, 4, 1, 5, 9, 2, 6]))
    Path("named.csv").write_text(f"y,x,random_seed\n{rows}")
    assert "random_seed is confounded" in cli.refusal("regression named.csv 'y ~ x + random_seed'")
    assert "--seed must be" in cli.refusal("binomial 9 12 --seed -1")


def test_names_cannot_steer_the_terminal(cli):
    Path("odd.csv").write_text("y,g\n1,\x1b[2J\n2,\x1b[2J\n4,\x1b[2J\n3,b\n5,b\n9,b\n")
    outputs = [
        cli.text("anova odd.csv 'y ~ g' --post-hoc g --means"),
        cli.text("ttest odd.csv --y y --group g --apa"),
        cli.refusal("binomial 9 12 --report \x1b[2J/out.html"),
        cli.refusal("\x1b[2J"),
    ]
    assert not any("\x1b" in output for output in outputs)


def test_an_ascii_terminal(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert (
        main(["binomial", "9", "12", "--hypothesis=é=Point(0.5)", "--hypothesis=b=Point(1)"]) == 0
    )
    assert b"\\xe9 theta = 0.5" in b" ".join(sys.stdout.buffer.getvalue().split())


def fail_with(monkeypatch, owner, name, error):
    def fail(*args, **kwargs):
        raise error

    monkeypatch.setattr(owner, name, fail)


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (bm.EvidenceError("No trust."), 1, "error: No trust."),
        (KeyboardInterrupt, 130, "interrupted"),
    ],
)
def test_a_failed_run_keeps_the_old_report(cli, monkeypatch, error, status, message):
    Path("out.html").write_text("old")
    fail_with(monkeypatch, bm.Comparison, "to_html", error)
    assert cli.run("binomial 9 12 --report out.html") == (status, "")
    assert cli.notes == f"bayesmodels: {message}\n"
    assert Path("out.html").read_text() == "old"


def test_a_failed_write_keeps_the_old_report(cli, monkeypatch):
    Path("out.html").write_text("old")
    before = sorted(os.listdir())
    fail_with(monkeypatch, Path, "write_bytes", OSError(28, "No space left on device"))
    assert cli.run("bic --t 3 --n 6 --report out.html") == (1, "")
    assert "Cannot write 'out.html': No space" in cli.notes
    assert (Path("out.html").read_text(), sorted(os.listdir())) == ("old", before)


def test_a_report_replaces_the_file_behind_a_link(cli):
    Path("real.html").touch(0o600)
    Path("out.html").symlink_to("real.html")
    cli.text("bic --t 3 --n 6 --report out.html")
    assert "bayesmodels bic --t 3 --n 6 --report out.html" in Path("real.html").read_text("utf-8")
    assert Path("out.html").is_symlink()
    assert Path("real.html").stat().st_mode & 0o777 == 0o600


def test_a_plot(cli):
    cli.text("binomial 9 12 --robustness --plot out.svg")
    assert "<svg" in Path("out.svg").read_text("utf-8")


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_no_output_overwrites_the_input(cli, monkeypatch, link):
    link("sleep.csv", "out.html")
    assert "is the input" in cli.refusal("ttest sleep.csv --y extra --report out.html")
    with open("sleep.csv") as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert "is the input" in cli.refusal("ttest - --y extra --report out.html")


def test_destinations_are_checked_first(cli):
    os.mkdir("folder.html")
    for path, message in {
        "toothgrowth.csv": "ends in .html",
        "absent/out.html": "does not exist",
        "folder.html": "cannot be written",
    }.items():
        assert message in cli.refusal(f"ttest absent.csv --y y --report {path}")


def test_ctrl_c_before_main_starts():
    program = "import signal, sys; sys.argv = ['bayesmodels']; import bayesmodels"
    command = [sys.executable, "-c", f"{program}; signal.raise_signal(signal.SIGINT)"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert (done.returncode, done.stderr) == (130, "bayesmodels: interrupted\n")


def test_version(cli):
    assert cli.text("--version") == f"bayesmodels {bm.__version__}\n"


def test_a_closed_pipe_is_quiet_and_nothing_slow_is_loaded():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-X", "importtime", "-m", "bayesmodels", "binomial", "9", "12"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, cwd=ROOT)
    os.close(writer)
    lines = done.stderr.splitlines()
    assert done.returncode == 141
    assert all(line.startswith("import time:") for line in lines)
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert not loaded & {"pandas", "scipy.stats", "xarray", "matplotlib", "pymc", "arviz"}


def test_a_report_holds_the_follow_ups_and_diagnostics(cli):
    line = "ttest sleep.csv --y extra --robustness --diagnostics --seed 1 --report out.html"
    assert cli.json(line)["diagnostics"]["H1"]["r_hat"] < 1.01
    page = Path("out.html").read_text("utf-8")
    assert "Robustness: H1 over H0" in page
    assert page.count("Verdict of the diagnostics") == 1
