import pytest

import bayesmodels as bm
from bayesmodels.design.formula import parse


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("y ~ b*a", "y ~ b + a + b:a"),
        ("y~1+a+a", "y ~ a"),
        ("y ~ (a + b + c)**2", "y ~ a + b + c + a:b + a:c + b:c"),
        ("y ~ (a + b + c)^2", "y ~ a + b + c + a:b + a:c + b:c"),
        ("y ~ a*b*c - c:b:a - b:c", "y ~ a + b + c + a:b + a:c"),
        ("`rt (ms)` ~ `a:b` * None", "`rt (ms)` ~ `a:b` + None + `a:b`:None"),
        ("y ~ null + `x^2`", "y ~ `null` + `x^2`"),
    ],
)
def test_spellings(written, meant):
    assert str(parse(written)) == meant


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("a + b", "no 'response ~'"),
        ("y ~ 1", "no predictors"),
        ("y ~ a:b", "needs a"),
        ("y ~ y", "both"),
        ("y ~ a - 1", "intercept"),
        ("y ~ a + (1|id)", "subject="),
        ("y ~ print(a)", "Cannot read"),
        ("y ~ my group", "backticks"),
        ("y ~ `open", "Cannot read"),
        ("y ~ (x:z)^2", "single column"),
        ("y ~ age + b - aeg", "Did you mean 'age'"),
        ("y ~ a ~ b", "Cannot read"),
        ("", "Cannot read"),
        (None, "must be text"),
    ],
)
def test_refusals(written, cause):
    with pytest.raises(bm.InputError, match=cause):
        parse(written)
