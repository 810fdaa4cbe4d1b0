"""The manual's code and the examples run, and its output and links are current."""

import ast
import re
import runpy
import shlex
import sys
from decimal import Decimal

import pytest

from bayesmodels.cli import main
from tests.designs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# An effect size and its interval, which rest on draws.
SIZE = r"\d\.\d+ \[.*?\]"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A folder that reads like the checkout, in which pages may write files."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.stem)
def test_python_blocks_run_and_give_the_numbers_in_their_comments(page, checkout, capsys):
    namespace = {"__name__": __name__}
    for block in blocks(page, "python"):
        for statement in ast.parse(block).body:
            claim = re.search(
                r"  # (-?\d+\.\d+)(, [a-z]|$)", block.splitlines()[statement.end_lineno - 1]
            )
            if claim and isinstance(statement, ast.Expr):
                digit = 10.0 ** Decimal(claim[1]).as_tuple().exponent
                value = float(eval(ast.unparse(statement), namespace))
                assert value == pytest.approx(float(claim[1]), abs=0.6 * digit), claim.string
            else:
                exec(ast.unparse(statement), namespace)
    if page.parent.name == "worked":
        # The last digits of simulated numbers differ between machines.
        is_simulated = "random_seed" in page.read_text(encoding="utf-8")
        ignored = r"[\s\d,.±%]" if is_simulated else rf"{SIZE}|\s"
        printed = re.sub(ignored, "", capsys.readouterr().out)
        for block in blocks(page, "text"):
            assert re.sub(ignored, "", block) in printed, block


def test_the_readme_shows_what_its_command_prints(checkout, capsys):
    (command,) = re.findall(r"uv run bayesmodels (.*)", "".join(blocks(PAGES[0], "sh")))
    assert not main(shlex.split(command))
    assert re.sub(SIZE, "", blocks(PAGES[0], "text")[0]) in re.sub(
        SIZE, "", capsys.readouterr().out
    )


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.stem)
def test_examples_run(script, checkout, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


def test_links_lead_somewhere_and_every_page_is_listed():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    readme = PAGES[0].read_text(encoding="utf-8")
    paths = (page.relative_to(ROOT).as_posix() for page in PAGES[1:] if page.stem != "index")
    assert [path for path in paths if path not in readme] == []
