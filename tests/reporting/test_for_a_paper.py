"""The paragraph and the tables: their numbers, their directions, and users' text in them."""

import html
import io
import re

import docx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmodels as bm
from tests.designs import load

TEETH = load("toothgrowth")
NAMES = {"len": "tooth length", "OJ": "orange juice", "VC": "ascorbic acid", "supp": "supplement"}
HOSTILE = r"a|b *c* <i> \input{x} $5 & 10%_#^~ [l](u)"


def test_the_paragraph_speaks_of_the_data_and_of_the_follow_ups():
    test = bm.ANOVA("len ~ supp * dose", TEETH)
    asked = [
        test.post_hoc("dose"),
        test.simple_effects("supp", "dose"),
        test.contrast(["supp", "dose"], {("VC", 1): 1, ("OJ", 1): -1}),
    ]
    result = test.compare()
    paragraph = result.report(follow_ups=asked, names=NAMES)
    for part in (
        "2.73 times as likely with the supplement × dose interaction as without it",
        "greater for orange juice (M = 20.7, SD = 6.6) than for ascorbic acid (M = 17.0, SD = 8.3)",
        "that tooth length was greater for dose 2 than for dose 0.5",
        "For dose 2, there was weak evidence against an effect",
        "greater for orange juice at dose 1 than for ascorbic acid at dose 1",
    ):
        assert part in paragraph
    for text in (paragraph, result.tables(follow_ups=asked, names=NAMES).to_markdown()):
        assert not re.search(r"\('|effect_|0\.7071|supp\b|\blen\b|OJ", text)
    with pytest.raises(bm.InputError, match="lenght"):
        result.report(names={"lenght": "length"})


def test_an_equivalence_test_estimates_without_its_bounds():
    x = np.random.default_rng(0).normal(size=200)
    sizes = [
        bm.TTest(x, **o).compare().to_dict()["sizes"] for o in ({}, {"equivalence": (-0.2, 0.2)})
    ]
    assert sizes[0] == sizes[1]


def test_a_replication_names_its_original():
    prior = bm.weigh.posterior_as_prior(
        bm.TTest.from_statistic(2.5, 30).compare(), study="Lee (2020)"
    )
    assert "updated by Lee (2020)" in bm.TTest.from_statistic(1, 80, prior=prior).compare().report()


@pytest.mark.parametrize("scale", ["raftery", "jeffreys", "jeffreys1961"])
def test_a_scale_has_the_same_words_everywhere(scale):
    for t in (2.2, 2.9, 3.3, 3.8, 5):
        result = bm.TTest.from_statistic(t, 30).compare()
        word = bm.label(result.bayes_factor("H1", "H0"), scale)
        assert f"is {word} evidence" in result.report(labels=scale)
        assert f"  {word} " in result.to_text(labels=scale)


def test_every_format_has_the_same_cells_and_keeps_text_as_text(tmp_path):
    data = TEETH.assign(supp=TEETH.supp.replace("OJ", HOSTILE))
    tables = bm.ANOVA("len ~ supp * dose", data).compare().tables(paragraph=True)
    word = docx.Document(io.BytesIO(tables.to_docx()))
    cells = [[cell.text for cell in row.cells] for row in word.tables[1].rows]
    assert cells[4] == [HOSTILE, "0.5", "10", "13.2", "4.5", "8.2", "21.5"]
    assert HOSTILE in word.paragraphs[0].text
    row = next(line for line in tables.to_markdown().splitlines() if "| 13.2 |" in line)
    assert [html.unescape(cell.strip()) for cell in row.split("|")[1:-1]] == cells[4]
    assert not re.search(r"[*<\\$_^~]|\]\(", row)
    row = next(line for line in tables.to_latex().splitlines() if "& 13.2 &" in line)
    first, *numbers = re.split(r" (?<!\\)& ", row.removesuffix(r" \\"))
    assert numbers == cells[4][1:]
    assert not re.search(r"\\input|(?<!\\)[$%#_&^~]", first)
    with pytest.raises(bm.InputError, match=r"\.docx"):
        tables.save(tmp_path / "tables.doc")


def visits(order):
    data = pd.DataFrame({"time": np.repeat(["pre", "post", "follow-up"], 8)})
    data["y"] = np.repeat([0, 3, 2], 8) + np.random.default_rng(0).normal(size=24)
    return data.iloc[list(order)]


def test_levels_stand_in_order_of_appearance_unless_one_is_set():
    data, given_order = visits(range(24)), ["post", "follow-up", "pre"]
    ordered = data.assign(time=pd.Categorical(data.time, given_order))
    for test, expected in (
        (bm.ANOVA("y ~ time", data), ["pre", "post", "follow-up"]),
        (bm.ANOVA("y ~ time", data, levels={"time": given_order}), given_order),
        (bm.ANOVA("y ~ time", ordered), given_order),
    ):
        result = test.compare()
        assert list(result.descriptives().index) == list(result.means().index) == expected
        assert [t.get_text() for t in result.plot_data().axes[0].get_xticklabels()] == expected


def numbers_and_directions(data):
    anova = bm.ANOVA("y ~ time", data)
    two = bm.TTest.from_data(data[data.time != "pre"], "y", group="time")
    paragraphs = anova.compare().report(follow_ups=[anova.post_hoc("time")]), two.compare().report()
    # Whether neighbouring rows are alike is the one thing that does depend on their order.
    return [re.sub(r"Checks of .*?\. ", "", text) for text in paragraphs]


@settings(max_examples=5, derandomize=True, deadline=None)
@given(st.permutations(range(24)))
def test_nothing_that_is_claimed_depends_on_the_order_of_rows(order):
    assert numbers_and_directions(visits(order)) == numbers_and_directions(visits(range(24)))
