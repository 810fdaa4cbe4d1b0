"""What a reader sees: the printed result, the paragraph, JSON and the page."""

import json
import math
import subprocess
import sys
from decimal import Decimal
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesmodels as bm
from bayesmodels.reporting import formats
from tests.designs import load, predictors

HOSTILE = "<script>alert(1)</script> $x^$ \x1b[31m\u202e{{ 7*7 }}"


def words(text):
    return " ".join(str(text).split())


@pytest.mark.parametrize(
    ("value", "se", "shown"),
    [
        (17.2589, 0, "17.26"),
        (17.2589, 0.004, "17.3"),
        (17.2589, 0.1, "17"),
        (9.9999, 0, "10.00"),
        (12345.6, 0, "12,350"),
        (12345.6, 0.1, "1.2 × 10^4"),
        (0.00123456, 0, "0.001235"),
        (1.23456e-7, 0, "1.235 × 10^-7"),
    ],
)
def test_a_bayes_factor_has_the_digits_that_its_error_supports(value, se, shown):
    assert words(formats.factor(math.log(value), se)) == shown


@given(st.floats(-1e5, 1e5))
def test_any_printed_bayes_factor_reads_back(log):
    text = words(formats.factor(log)).replace(" × 10^", "e").replace(",", "")
    assert float(Decimal(text).ln()) == pytest.approx(log, abs=6e-4)


def test_the_printed_result_holds_all_that_a_reader_needs():
    test = bm.TTest.from_data(load("sleep"), "extra", group="group", levels=[2, 1], subject="ID")
    text = words(test.compare().to_text(classical=True))
    for part in (
        "10 pairs, matched by ID; 20 rows used; 0 dropped",
        "two-sided",
        "H1 δ ~ Cauchy(0, 0.707)",
        "17.26 positive evidence for",
        "17.26 times as likely under H1 as under H0; P(H1 | data) = 0.945",
        "extra was greater for group 2 than for group 1",
        "analytic, error <0.001%",
        "t(9) = 4.06, p = .003",
    ):
        assert part in text


def test_evidence_for_the_null_is_turned_round():
    text = words(bm.BinomialTest(220, 400).compare())
    assert "0.4614 weak against" in text
    assert "2.167 times as likely under H0 as under H1" in text


def test_bic_is_flagged_where_it_strays_and_explained_where_it_is_withheld():
    assert "overstates the evidence by a factor of 3.0" in words(
        bm.TTest.from_statistic(3, 6).compare()
    )
    assert "BIC changes the verdict" in words(bm.TTest.from_statistic(2.5, 6).compare())
    assert "*" not in str(bm.BinomialTest(220, 400).compare())
    one_sided = bm.BinomialTest(9, 12, alternative="greater").compare()
    assert "BIC does not apply to H1: the hypothesis is one-sided" in words(one_sided)


def test_only_an_impossible_hypothesis_gives_infinity_or_certainty():
    huge = words(bm.BinomialTest(1900, 2000).compare())
    assert "5.235 × 10^427" in huge
    assert "P(H1 | data) >0.999" in huge
    assert "∞" not in huge
    impossible = words(bm.BinomialTest(9, 10, null=1).compare())
    assert "The data are impossible under H0" in impossible
    assert "P(H1 | data) = 1." in impossible


def test_a_large_model_space_prints_its_best_models_and_every_effect():
    result = bm.Regression(*predictors(12, 80)).compare()
    text = str(result)
    assert "8 most probable of the 4,095" in words(text)
    chance = result.summary().posterior_prob["null"]
    assert f"probability of null is {chance:.3f}, which is the highest" in words(text)
    assert all(f"\n  x{index} " in text for index in range(12))
    assert max(map(len, text.splitlines())) <= 88
    assert len(text.splitlines()) < 90


def test_bic_alone_prints_and_reports():
    result = bm.bic.from_values([1211.0, 1216.4])
    assert "14.88 times as likely under H0 as under H1" in words(result)
    assert "Full Bayes" not in str(result)
    assert "14.9 times as likely under H0" in result.report()
    assert result.to_html().count("<img") == 1


def test_printing_loads_nothing_slow():
    code = (
        "import sys, bayesmodels as bm; r = bm.TTest([1, 2, 4], [3, 5, 9]).compare();"
        "r.to_text(True); r.to_dict(); r.report();"
        "assert not {'pymc', 'arviz', 'matplotlib', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_dictionary_is_strict_json_and_matches_the_summary():
    result = bm.ANOVA("len ~ supp * dose", load("toothgrowth")).compare()
    found = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert found["hypotheses"] == result.summary().to_dict("index")
    assert found["effects"]["supp:dose"]["log_bf"] == pytest.approx(1.00296, abs=1e-5)
    impossible = bm.BinomialTest(9, 10, null=1).compare().to_dict()
    assert json.loads(json.dumps(impossible, allow_nan=False))["hypotheses"]["H1"]["log_bf"] is None


def test_the_paragraph_gives_priors_evidence_and_estimate():
    paragraph = bm.BinomialTest(9, 12).compare().report()
    for part in ("Beta(1, 1)", "BF₁₀ = 1.43,", "95% CrI [.46, .91]"):
        assert part in paragraph
    assert "BF₀₁ = 2.17" in bm.BinomialTest(220, 400).compare().report()


def test_the_paragraph_keeps_its_direction_when_the_prior_outweighs_the_data():
    paragraph = bm.BinomialTest(9, 12).compare(prior_probs=[9, 1]).report()
    assert "1.43 times as likely with a rate other than 0.5 as" in paragraph
    assert "probability of H1 from .100 to .137" in paragraph


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_everywhere():
    hypotheses = {HOSTILE: bm.Point(0.5), f"_{HOSTILE}": bm.Beta(1, 1)}
    result = bm.BinomialTest(9, 12, hypotheses=hypotheses).compare()
    pages = result.to_html(HOSTILE), result._repr_html_(), result.diagnostics()._repr_html_()
    for output in (str(result), result.report(), str(result.diagnostics()), *pages):
        assert "\x1b" not in output
        assert "\u202e" not in output
        assert r"\x1b[31m" in output
    for page in map(Page, pages):
        assert "script" not in page.tags
        assert "<script>alert(1)</script>" in page.text
        assert "{{ 7*7 }}" in page.text


def test_the_page_is_whole_and_needs_no_other_file():
    result = bm.ANOVA("len ~ supp * dose", load("toothgrowth")).compare()
    page = Page(result.to_html("bayesmodels anova teeth.csv"))
    assert len(page.links) >= 3
    assert all(link.startswith("data:image/png") for link in page.links)
    parts = ("57.68", "For a paper", "7.837\u00a0×\u00a01014", "no misfit", "anova teeth.csv")
    places = [page.text.index(part) for part in parts]
    assert places == sorted(places)
    assert page.tags.index("table") < page.tags.index("img") < page.tags.index("details")
