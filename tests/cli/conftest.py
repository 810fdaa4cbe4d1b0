import json
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest

from bayesmodels.cli import main

DATA = Path(__file__).parents[2] / "examples" / "data"


def _refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


@dataclass
class Terminal:
    """Runs commands in a scratch folder that holds the example data."""

    capsys: pytest.CaptureFixture
    notes: str = ""

    def run(self, line):
        status = main(shlex.split(line))
        printed, self.notes = self.capsys.readouterr()
        return status, printed

    def text(self, line):
        status, printed = self.run(line)
        assert status == 0, self.notes
        return printed

    def json(self, line):
        return json.loads(self.text(f"{line} --json"), parse_constant=_refuse_constant)

    def log_bf(self, line, name="H1"):
        return self.json(line)["hypotheses"][name]["log_bf"]

    def refusal(self, line):
        assert self.run(line) == (2, "")
        assert self.notes.count("error: ") == 1
        return self.notes.splitlines()[-1]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("sleep.csv", "toothgrowth.csv"):
        (tmp_path / name).write_bytes((DATA / name).read_bytes())
    return Terminal(capsys)
