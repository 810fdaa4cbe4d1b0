"""Input past a limit is refused before any work, and odd input raises only `InputError`."""

import contextlib
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmodels as bm
from tests.designs import ROOT, repeated

PAST_THE_LIMITS = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
import numpy as np
import bayesmodels as bm
from tests.designs import predictors, repeated

data = repeated(6)[1]
letters = {name: np.arange(4000) // 2**i % 2 for i, name in enumerate("abcdefghijk")}
wide = {"y": np.sin(np.arange(9000)), "g": [f"level {i % 3000}" for i in range(9000)]}
for attempt in (
    lambda: bm.TTest(np.broadcast_to(1.0, 10**9)),
    lambda: bm.ANOVA("y ~ " + "a + " * 10**6 + "a", data),
    lambda: bm.ANOVA("y ~ " + "(" * 500 + "a" + ")" * 500, data),
    lambda: bm.ANOVA("y ~ " + "*".join(f"x{i}" for i in range(60)), data),
    lambda: bm.ANOVA("y ~ (" + "+".join(f"x{i}" for i in range(99)) + ")**99", data),
    lambda: bm.ANOVA("y ~ a*b*c*d*e*f*g", data),
    lambda: bm.ANOVA("y ~ " + "+".join(letters), letters | {"y": wide["y"][:4000]}),
    lambda: bm.ANOVA("y ~ g", wide),
    lambda: bm.Regression(*predictors(21, 50)),
    lambda: bm.BinomialTest(1, 2).compare().posterior("H1", draws=10**9),
):
    try:
        attempt()
    except bm.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_limits_hold_under_a_cap_on_memory_and_time():
    command = [sys.executable, "-c", PAST_THE_LIMITS]
    messages = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert len(messages) == 10
    assert all("exceed the limit" in message for message in messages)


DATA = repeated(4, (2, 2))[1]
PIECES = [*"ab y~+*:-()`^|/1 0.'[]{},=\\\0é", "id", "**", "2", "`a`", "None", "~ a", "y ~ "]
CELLS = st.one_of(
    st.integers(0, 2), st.floats(), st.sampled_from(["a", "A", " a", "", "1", None, True, pd.NA])
)


def analysed_or_refused(make):
    with contextlib.suppress(bm.InputError):
        result = make().compare()
        assert np.isfinite(result.summary().log_evidence).all()
        assert str(result)


@settings(max_examples=10 * settings().max_examples)
@given(st.booleans(), st.lists(st.sampled_from(PIECES), max_size=9))
def test_any_formula(with_response, pieces):
    analysed_or_refused(lambda: bm.ANOVA("y ~ a" * with_response + "".join(pieces), DATA))


@settings(max_examples=2 * settings().max_examples)
@given(
    st.lists(
        st.tuples(st.integers(0, 15), st.sampled_from(["id", "a", "b", "y"]), CELLS), max_size=4
    ),
    st.sets(st.integers(0, 15)),
)
def test_any_table(edits, removed):
    data = DATA.astype(object)
    for row, name, value in edits:
        data.at[row, name] = value
    data = data.drop(list(removed))
    analysed_or_refused(lambda: bm.ANOVA("y ~ a * b", data, subject="id"))
    analysed_or_refused(lambda: bm.ANOVA("y ~ a * b", data, covariates="b"))
    analysed_or_refused(lambda: bm.Regression("y ~ a + id", data))
    analysed_or_refused(lambda: bm.TTest.from_data(data, "y", group="a", subject="id"))
    analysed_or_refused(lambda: bm.Correlation.from_data(data, "y", "id"))
    analysed_or_refused(lambda: bm.ContingencyTest.from_data(data, "a", "b"))
