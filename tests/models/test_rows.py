"""Rows given equal rows used plus rows dropped, in every test and for every pattern of gaps."""

import itertools

import numpy as np
import pytest

import bayesmodels as bm
from tests.designs import repeated

_, DATA = repeated(14, (2,), seed=3)
DATA = DATA.assign(
    x=np.cos(DATA.index), hit=DATA.y > 0, kind=np.arange(len(DATA)) % 3, n=20, count=3 + DATA.id
).astype({"hit": float})


def complete(*columns):
    return lambda data: len(data.dropna(subset=columns))


def in_pairs(data):
    return 2 * (data.dropna(subset=["y", "a", "id"]).groupby("id").size() == 2).sum()


def at_two_kinds(data):
    return (data.y.notna() & data.kind.isin([0, 2])).sum()


def contrast(data):
    return bm.ANOVA("y ~ a", data, subject="id").contrast("a", {0: -1, 1: 1}).test


# The test, the columns that may have gaps, and an independent count of the rows that it can use.
TESTS = {
    "binomial": (lambda d: bm.BinomialTest.from_outcomes(d.hit), ["hit"], complete("hit")),
    "one sample": (lambda d: bm.TTest(d.y), ["y"], complete("y")),
    "two samples": (lambda d: bm.TTest(d.y[:9], d.y[9:]), ["y"], complete("y")),
    "pairs": (lambda d: bm.TTest(d.x, d.y, paired=True), ["x", "y"], complete("x", "y")),
    "long groups": (
        lambda d: bm.TTest.from_data(d, "y", group="a"),
        ["y", "a"],
        complete("y", "a"),
    ),
    "two of three groups": (
        lambda d: bm.TTest.from_data(d, "y", group="kind", levels=[2, 0]),
        ["y", "kind"],
        at_two_kinds,
    ),
    "subjects' means": (
        lambda d: bm.TTest.from_data(d, "y", subject="id"),
        ["y", "id"],
        complete("y", "id"),
    ),
    "long pairs": (
        lambda d: bm.TTest.from_data(d, "y", group="a", subject="id"),
        ["y", "a", "id"],
        in_pairs,
    ),
    "correlation": (
        lambda d: bm.Correlation.from_data(d, "x", "y"),
        ["x", "y"],
        complete("x", "y"),
    ),
    "contingency": (
        lambda d: bm.ContingencyTest.from_data(d, "a", "kind"),
        ["a", "kind"],
        complete("a", "kind"),
    ),
    "counted": (
        lambda d: bm.ContingencyTest.from_data(d, "a", "kind", "count"),
        ["a", "kind"],
        complete("a", "kind"),
    ),
    "multinomial": (lambda d: bm.MultinomialTest.from_data(d, "kind"), ["kind"], complete("kind")),
    "meta": (lambda d: bm.MetaTTest.from_data(d, "y", "n"), ["y"], complete("y")),
    "anova": (
        lambda d: bm.ANOVA("y ~ a + x", d, subject="id", covariates="x"),
        ["y", "a", "x", "id"],
        complete("y", "a", "x", "id"),
    ),
    "meta-analysis": (lambda d: bm.MetaAnalysis(d.x, 0.3), ["x"], complete("x")),
    "ranks": (
        lambda d: bm.RankTest.from_data(d, "y", group="a", subject="id"),
        ["y", "a", "id"],
        in_pairs,
    ),
    "two rates": (
        lambda d: bm.ProportionTest.from_data(d, "hit", "a"),
        ["hit", "a"],
        complete("hit", "a"),
    ),
    "variances": (
        lambda d: bm.VarianceTest.from_data(d, "x", "kind", levels=[2, 0]),
        ["x", "kind"],
        lambda d: (d.x.notna() & d.kind.isin([0, 2])).sum(),
    ),
    "partial": (
        lambda d: bm.Correlation.from_data(d, "x", "y", controls=["id"]),
        ["x", "y", "id"],
        complete("x", "y", "id"),
    ),
    "contrast": (contrast, ["y", "a", "id"], in_pairs),
    "glm": (
        lambda d: bm.GLM("hit ~ a + x + (1 | id)", d),
        ["hit", "a", "x", "id"],
        complete("hit", "a", "x", "id"),
    ),
    "mixed contrast": (
        lambda d: next(iter(bm.GLM("hit ~ a + (1 | id)", d, factors="a").pairs("a").values())),
        ["hit", "a", "id"],
        complete("hit", "a", "id"),
    ),
    "regression": (lambda d: bm.Regression("y ~ x", d), ["y", "x"], complete("y", "x")),
}


def test_every_test_of_raw_data_is_covered():
    exported = {value for value in vars(bm).values() if isinstance(value, type)}
    classes = {value for value in exported if issubclass(value, bm.HypothesisTest)}
    covered = {type(make(DATA)) for make, *_ in TESTS.values()}
    assert classes - covered == {bm.HypothesisTest, bm.TableTest}


@pytest.mark.parametrize("name", TESTS)
def test_every_row_is_accounted_for(name):
    make, columns, usable = TESTS[name]
    # Each column has no gap, a gap of its own, or one in a row that others may share.
    for places in itertools.product(range(3), repeat=len(columns)):
        data = DATA.copy()
        for index, (column, place) in enumerate(zip(columns, places, strict=True)):
            data[column] = data[column].mask(data.index == (-1, 3 * index + 2, 27)[place])
        description = make(data).describe()
        rows = description.rows
        assert (rows.given, rows.used) == (len(data), usable(data))
        assert rows.given == rows.used + sum(rows.dropped.values())
        assert (
            f"{rows.used} rows used; {rows.given - rows.used} dropped" in description.facts["Data"]
        )


def test_json_gives_the_reasons():
    data = DATA.assign(id=DATA.id.mask(DATA.index == 5))
    rows = bm.TTest.from_data(data, "y", group="a", subject="id").compare().to_dict()["rows"]
    assert rows == {"given": 28, "used": 26, "dropped": {"without id": 1, "without a partner": 1}}
